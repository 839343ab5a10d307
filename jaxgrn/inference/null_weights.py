"""`null_weights`: what a few edges weigh in each of the nulls behind their scores."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from ..data.edges import as_pairs
from ..data.inputs import gene_indices
from ..engine.driver import Driver
from ..methods.base import Method
from ..nulls.base import Null
from ..scoring.tally import share_beaten, verdicts
from .confidence import nulls_for, record
from .problem import Problem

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
    weights = driver.null_weights(iw, scheme, n_nulls, places)
    own = iw[places].astype(np.float32)
    won, lost = verdicts(own, weights, driver.resolution)
    labels = dict(zip(("source", "target"), np.array(pairs, object).T, strict=True))
    labels["iw"] = iw[places]
    labels["es"] = share_beaten(won.sum(1) - lost.sum(1), n_nulls)
    return xr.DataArray(
        weights,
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
