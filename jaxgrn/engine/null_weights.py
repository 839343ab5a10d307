"""`null_weights`: what a few edges weigh in each of the nulls behind their scores."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import lax
from jaxtyping import Array, Float, Int32

from ..batch.sorting import slack
from ..data.edges import as_pairs
from ..data.inputs import gene_indices
from ..methods.base import Method
from ..methods.external import raise_host_errors
from ..nulls.base import Null, Reordering
from .driver import Driver
from .inference import nulls_for, record
from .kernels import Comparison
from .problem import Problem
from .progress import Progress
from .runtime import has_double, kernel, precision

_MAX_WEIGHTS = 10**8


def null_weights(
    data: Any,
    method: Method | str,
    edges: Any,
    *,
    n_nulls: int | None = None,
    null: str | Null | Callable = "auto",
    regulators: Any = None,
    targets: Any = None,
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
    problem, pairs = Problem.of(data, method, regulators, targets), as_pairs(edges)
    places = _places(problem, pairs)
    most = _MAX_WEIGHTS // len(pairs)
    scheme, n_nulls = nulls_for(problem, data, null, n_nulls, most)

    driver = Driver(problem, seed, memory, progress)
    iw = np.abs(driver.weights())
    comparison = driver.comparison(iw, scheme, n_nulls)
    weights = _draw(driver, comparison, places, n_nulls)
    labels = dict(zip(("source", "target"), np.array(pairs, object).T, strict=True))
    labels["iw"] = iw[places]
    labels["es"] = _share_beaten(iw[places], weights, problem.method.resolution)
    return xr.DataArray(
        weights.astype(float),
        {name: ("edge", values) for name, values in labels.items()},
        ("edge", "null"),
        "null_weight",
        record(problem, seed) | {"null": scheme.name, "n_nulls": n_nulls},
    )


def _places(problem: Problem, pairs: list[tuple[str, str]]) -> np.ndarray:
    """Where each pair is among the problem's distinct edges."""
    numbers, places = problem.matrix(np.arange(len(problem.edges))), []
    for source, target in pairs:
        ends = gene_indices(problem.data, [source, target], "edges")
        cell = numbers[np.ix_(problem.sources == ends[0], problem.targets == ends[-1])]
        if not cell.size or np.isnan(cell.item()):
            raise ValueError(
                f"{source!r} -> {target!r} is not inferred. An edge runs from one of "
                "the `regulators` to another gene among the `targets`, and both must "
                "vary."
            )
        places.append(cell.item())
    return np.array(places, np.int32)


def _draw(
    driver: Driver, comparison: Comparison, places: np.ndarray, n_nulls: int
) -> np.ndarray:
    firsts = range(0, n_nulls, comparison.plan.batch)
    tasks, chunks = (np.array(first, np.int32) for first in firsts), []
    with (
        # As in `Driver.scores`: other rounding could turn a tie into a win.
        precision(double=has_double() and not isinstance(comparison.null, Reordering)),
        Progress("Nulls", n_nulls, driver.progress) as bar,
    ):
        for first, chunk in zip(
            firsts, driver.workers.run(_chunk, (comparison, places), tasks), strict=True
        ):
            chunks.append(chunk[:, : n_nulls - first])
            bar.advance(chunks[-1].shape[1])
    raise_host_errors(comparison.method)
    weights = np.hstack(chunks)
    if not np.isfinite(weights).all():
        raise ValueError(
            f"The method {comparison.method.name!r} gave NaN or infinite weights for a "
            "null. Make it return 0 where a weight is undefined."
        )
    return weights


@kernel
def _chunk(
    comparison: Comparison, places: Int32[Array, " edge"], first: Int32[Array, ""]
) -> Float[Array, "edge null"]:
    numbers = first + jnp.arange(comparison.plan.batch, dtype=jnp.int32)
    return comparison.null_weights(lax.optimization_barrier(numbers))[places]


def _share_beaten(iw: np.ndarray, nulls: np.ndarray, resolution: float) -> np.ndarray:
    own = iw.astype(np.float32)[:, None]
    margin = np.asarray(slack(jnp.asarray(own), resolution))
    return (1 + (nulls < own - margin).mean(1) - (nulls > own + margin).mean(1)) / 2
