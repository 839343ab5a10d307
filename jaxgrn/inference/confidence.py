"""`infer` and `confidence`: from an expression table to labelled results."""

import contextlib
import itertools
import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from ..core.settings import require_count
from ..engine import planning, provenance
from ..engine.driver import Driver
from ..engine.memory import check_room
from ..methods.base import Method
from ..nulls.base import Null
from ..nulls.choice import resolve_null
from ..scoring.rules import DEFAULT_Q, DEFAULT_RULE
from .problem import Problem

MAX_NULLS = 10**9
_DIMS = ("source", "target")


def infer(
    data: Any,
    method: Method | str = "auto",
    *,
    regulators: Any = None,
    targets: Any = None,
    seed: int = 0,
    memory: float | None = None,
    progress: bool = True,
) -> xr.DataArray:
    """Weigh every edge once, with no nulls. See `confidence` for the arguments.

    Returns:
        Magnitudes as [source, target]; NaN for self-edges and flat genes.
    """
    problem = Problem.of(data, method, regulators, targets)
    check_room(problem.shape, with_nulls=False)
    weights = Driver(problem, seed, memory, progress).weights()
    matrix, attrs = problem.matrix(np.abs(weights)), record(problem, seed)
    return xr.DataArray(matrix, problem.labels, _DIMS, "iw", attrs)


def confidence(
    data: Any,
    method: Method | str = "auto",
    *,
    n_nulls: int | None = None,
    null: str | Null | Callable = "auto",
    regulators: Any = None,
    targets: Any = None,
    seed: int = 0,
    memory: float | None = None,
    progress: bool = True,
    store: str | os.PathLike | None = None,
) -> xr.Dataset:
    """Weigh every edge, and compare it with its weights in shuffled copies of the data.

    Args:
        data: An `Expression`, or samples by genes as an array, DataFrame or AnnData.
        method: A name, such as `"tigress"`, or a `Method`.
        n_nulls: By default 1,000, or as few as 100 where the method is costly.
        null: A scheme's name, a `Null`, or a JAX function `(key, values) -> values`.
            `"auto"` keeps p honest for time courses and for competing regulators.
        regulators: The genes that may be sources; all by default.
        targets: The genes that may be targets; all by default.
        seed: Fixes the result.
        memory: Bytes of working memory for each core or device.
        progress: Whether to show the time remaining, if the job takes a while.
        store: A folder for checkpoints. A run that stops resumes from it.

    Returns:
        Variables over [source, target], NaN for self-edges and flat genes: the weight
        `iw`, its `sign`, the mean null weight `nw`, the edge score `es`, the edge rank
        score `ers`, `p`, the false discovery rate `q`, the Monte Carlo error of each
        score (`es_se` and so on), and `selected` where q is at most 0.05.
    """
    problem = Problem.of(data, method, regulators, targets)
    scheme, n_nulls = nulls_for(problem, data, null, n_nulls, MAX_NULLS)
    min_p = max(1 / (n_nulls + 1), 1 / scheme.arrangements(problem.shape))

    driver = Driver(problem, seed, memory, progress)
    with _checkpoint(store, problem, scheme, n_nulls, int(seed)) as checkpoint:
        weights = driver.weights()
        iw = np.abs(weights)
        scores = {"iw": iw, "sign": driver.signs(weights)}
        scores |= driver.scores(iw, scheme, n_nulls, checkpoint)
    if problem.method.analytic:
        exact = np.zeros_like(iw)
        scores |= driver.significance() | {"p_se": exact, "q_se": exact}
        min_p = 0.0

    first = "iw", "sign", "nw", "es", "ers", "p", "q"
    matrices = {
        name: problem.matrix(scores[name]) for name in dict.fromkeys([*first, *scores])
    }
    attrs = record(problem, seed) | {
        "null": scheme.name,
        "null_settings": provenance.settings(scheme),
        "n_nulls": n_nulls,
        "min_p": min_p,
    }
    attrs |= _check_nulls(iw, scores["nw"], scheme)
    variables = {name: (_DIMS, matrix) for name, matrix in matrices.items()}
    selected = _DIMS, matrices["q"] <= DEFAULT_Q, {"rule": DEFAULT_RULE}
    return xr.Dataset(variables | {"selected": selected}, problem.labels, attrs)


def nulls_for(
    problem: Problem, data: Any, null: Any, n_nulls: int | None, most: int
) -> tuple[Null, int]:
    """The scheme and the number of nulls, checked against the problem."""
    if n_nulls is None:
        n_nulls = planning.default_nulls(problem.method, problem.shape)
    require_count("n_nulls", n_nulls, 1, most)
    if isinstance(null, str) and null.lower() == "ensemble" and _is_simulated(data):
        null = _study_ensemble(data)
    scheme = resolve_null(null, problem.shape)
    scheme = scheme.for_data(problem.data, list(problem.genes[problem.moving]))
    check_room(problem.shape, with_nulls=True)
    return scheme, int(n_nulls)


def _checkpoint(
    store: str | os.PathLike | None,
    problem: Problem,
    null: Null,
    n_nulls: int,
    seed: int,
) -> contextlib.AbstractContextManager:
    if store is None:
        return contextlib.nullcontext()
    from ..engine.checkpoint import (
        open_checkpoint,  # Other runs are spared importing Zarr.
    )

    data = problem.data
    run = {
        "data": (data.values, data.genes, data.times, data.design),
        "regulators": problem.sources,
        "targets": problem.targets,
        "method": problem.method,
        "null": null,
    }
    identity = {name: provenance.fingerprint(value) for name, value in run.items()}
    return open_checkpoint(
        store, identity | {"n_nulls": n_nulls, "seed": seed}, len(problem.edges)
    )


def record(problem: Problem, seed: int) -> dict[str, Any]:
    """What a result says about how it was made."""
    return {
        "data": problem.data.describe(),
        "genes": list(problem.data.genes),
        "flat_genes": list(itertools.compress(problem.data.genes, ~problem.moving)),
        "method": problem.method.name,
        "method_settings": provenance.settings(problem.method),
        "seed": int(seed),
        **provenance.environment(),
    }


def _check_nulls(iw: np.ndarray, nw: np.ndarray, scheme: Null) -> dict[str, float]:
    """The first paper's check: a pool must not carry the data's weights over."""
    varies = np.ptp(iw) > 0 and np.ptp(nw) > 0
    r = float(np.corrcoef(iw, nw)[0, 1]) if varies else np.nan
    if scheme.name in ("ensemble", "pooled") and r > max(0.3, 3 / np.sqrt(len(iw))):
        warnings.warn(
            f"Weights and mean null weights correlate at {r:.2f} across edges, so the "
            f"{scheme.name!r} nulls keep some of the network. Prefer null='auto'.",
            stacklevel=3,
        )
    return {"iw_nw_correlation": r}


def _is_simulated(data: Any) -> bool:
    labels = {"motif", "gate", "stimulated", "profile", "k_a", "k_b"}
    return isinstance(data, xr.DataArray) and labels <= set(data.coords)


def _study_ensemble(point: xr.DataArray) -> Null:
    from .ensemble import study_ensemble  # Other data are spared importing diffrax.

    return study_ensemble(point)
