"""`null_weights`: what a few edges weigh in each of the nulls behind their scores."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Int32

from ..data.edges import as_pairs
from ..data.inputs import gene_indices
from ..engine.run import Sink, run
from ..methods.base import Method
from ..nulls.base import Null
from ..scoring.reducers import Chunk, EdgeScore, NullWeight, Reducer, Scores
from .confidence import record, with_nulls
from .problem import Problem

_MAX_WEIGHTS = 10**8
_STAGE_WEIGHTS = 2**17


def null_weights(
    data: Any,
    method: Method | str,
    edges: Any,
    *,
    n_nulls: int | None = None,
    null: str | Null | Callable = "auto",
    regulators: Any = None,
    targets: Any = None,
    normalize: str = "auto",
    covariates: str | Sequence[str] = "auto",
    edge_inputs: Mapping[str, Any] | None = None,
    seed: int = 0,
    memory: float | None = None,
    progress: bool = True,
) -> xr.DataArray:
    """Weigh some edges in the very nulls that `confidence` compares them with.

    Give the arguments that `confidence` had. It keeps only sums, so the nulls are
    inferred again, which takes about as long as it did.

    Args:
        edges: A (source, target) pair of names, a list of pairs, or rows of an edge
            table.

    Returns:
        Magnitudes as [edge, null]. Each edge has the coordinates `source`, `target`,
        `iw`, its weight in the data, and `es`, the share of these nulls that it beats.
    """
    problem = Problem.of(
        data, method, regulators, targets, edge_inputs, normalize, covariates, null
    )
    places = _places(problem, pairs := as_pairs(edges))
    most = _MAX_WEIGHTS // len(pairs)
    problem, scheme, n_nulls = with_nulls(problem, data, null, n_nulls, most)

    step = max(64, _STAGE_WEIGHTS // 2 ** len(pairs).bit_length())
    # The mean null weight is not shown, but tells of nulls that have none.
    reducers, kept = (_Keep(places, step), EdgeScore(), NullWeight()), _Kept(places)
    stages = *range(step, n_nulls, step), n_nulls
    options = {"seed": seed, "memory": memory, "progress": progress}
    run(problem.method, scheme, reducers, kept, problem.dataset, stages, **options)
    labels = dict(zip(("source", "target"), np.array(pairs, object).T, strict=True))
    labels |= {name: kept.scores[name] for name in ("iw", "es")}
    return xr.DataArray(
        np.hstack(kept.stages, dtype=float)[:, :n_nulls],
        {name: ("edge", values) for name, values in labels.items()},
        ("edge", "null"),
        "null_weight",
        record(problem, seed) | {"null": scheme.name, "n_nulls": n_nulls},
    )


class _Keep(Reducer):
    """Some edges' weights in each null of the current stage."""

    places: Int32[Any, " kept"]
    step: int = eqx.field(static=True)

    def update(self, own: Any, chunk: Chunk) -> Any:
        weights = chunk.weights[self.places, :, 0]
        columns = jnp.where(chunk.counted, chunk.numbers % self.step, self.step)
        empty = jnp.zeros((len(self.places), self.step), weights.dtype)
        return empty.at[:, columns].set(weights, mode="drop")

    def after_stage(self, own: Any, sums: Any, n_nulls: int) -> tuple[Any, Any]:
        return own, np.zeros_like(sums)

    def finish(self, own: Any, sums: Any, n_nulls: Any) -> Scores:
        return iter(())


class _Kept(Sink):
    def __init__(self, places: np.ndarray) -> None:
        self.places = places
        self.scores: dict[str, np.ndarray] = {}
        self.stages: list[np.ndarray] = []

    def write(self, scores: dict[str, np.ndarray]) -> None:
        self.scores |= {name: x[self.places] for name, x in scores.items()}

    def save(self, stage: int, next_null: int, sums: list, last: bool) -> None:
        if last:
            self.stages[stage:] = [np.array(sums[0])]


def _places(problem: Problem, pairs: list[tuple[str, str]]) -> np.ndarray:
    """Where each pair is among the problem's distinct edges."""
    edges, places = problem.edges, []
    numbers = edges.matrix(np.arange(edges.cells.sum(), dtype=np.int32), -1)
    for source, target in pairs:
        ends = gene_indices(problem.data, [source, target], "edges")
        cell = numbers[np.ix_(problem.sources == ends[0], problem.targets == ends[-1])]
        if not cell.size or cell.item() < 0:
            raise ValueError(
                f"{source!r} -> {target!r} is not inferred. An edge runs from one of "
                "the `regulators` to another gene among the `targets`, and both must "
                "vary."
            )
        places.append(cell.item())
    return np.array(places, np.int32)
