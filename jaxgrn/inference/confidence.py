"""`infer` and `confidence`: from an expression table to labelled results."""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from .._xla.memory import shrinking_to_fit
from ..core.settings import require_count
from ..core.strata import Pools
from ..engine import planning, provenance
from ..engine.run import observe, run
from ..methods.base import Method
from ..nulls.base import Null
from ..nulls.choice import among_controls, resolve_null
from ..nulls.pooled import Ensemble
from ..scoring.discovery import DiscoveryRate, pilot_size
from ..scoring.reducers import EdgeScore, RankScore
from .problem import Problem
from .result import DIMS, Result

MAX_NULLS = 10**9


@shrinking_to_fit
def infer(
    data: Any,
    method: Method | str = "auto",
    *,
    regulators: Any = None,
    targets: Any = None,
    normalize: str = "auto",
    covariates: str | Sequence[str] = "auto",
    edge_inputs: Mapping[str, Any] | None = None,
    seed: int = 0,
    memory: float | None = None,
    progress: bool = True,
) -> xr.DataArray:
    """Weigh every edge once, with no nulls. See `confidence` for the arguments.

    Returns:
        Magnitudes as [source, target]; NaN for self-edges and flat genes.
    """
    problem = Problem.of(
        data, method, regulators, targets, edge_inputs, normalize, covariates
    )
    observed = observe(problem.method, problem.dataset, None, seed, memory, progress)
    matrix = problem.edges.matrix(np.abs(observed.infer()["iw"]))
    return xr.DataArray(matrix, problem.labels, DIMS, "iw", record(problem, seed))


def confidence(
    data: Any,
    method: Method | str = "auto",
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
    store: str | os.PathLike | None = None,
) -> xr.Dataset:
    """Weigh every edge, and compare it with its weights in shuffled copies of the data.

    Args:
        data: An `Expression`, or samples by genes as an array, DataFrame or AnnData.
        method: A name, such as `"tigress"`, or a `Method`.
        n_nulls: By default 1,000, or fewer for a costly method or a large network.
        null: A scheme's name, a `Null`, or a JAX function `(key, values) -> values`.
            `"auto"` keeps p honest for time courses and for competing regulators.
        regulators: The genes that may be sources; all by default.
        targets: The genes that may be targets; all by default. Ranks, q and some
            methods' weights depend on the whole network, and so on this choice.
        normalize: `"auto"` recognises counts and corrects for depth, `"counts"` takes
            the values as counts, and `"none"` leaves them as they are.
        covariates: Columns of `obs` whose effects leave the data, and which the nulls
            keep. `"auto"` finds batches, cell types and the like, and may be listed
            beside other names. `[]` uses none, and takes replicates as independent.
        edge_inputs: [source, target] matrices by name, for a method or a null that
            reads them.
        seed: Fixes the result.
        memory: Bytes of working memory for each core or device.
        progress: Whether to show the time remaining, if the job takes a while.
        store: A folder for checkpoints and the result. A run that stops resumes from
            it, and a large result is read from it lazily.

    Returns:
        Variables over [source, target], NaN for self-edges and flat genes: the weight
        `iw`, its `sign`, the mean null weight `nw`, the edge score `es`, the edge rank
        score `ers`, `p`, the false discovery rate `q`, the Monte Carlo error of each
        score (`es_se` and so on), and `selected` where q is at most 0.05.
    """
    problem = Problem.of(
        data, method, regulators, targets, edge_inputs, normalize, covariates, null
    )
    problem, scheme, n_nulls = with_nulls(problem, data, null, n_nulls, MAX_NULLS)
    require_count("seed", seed, 0)
    traits, least_p = problem.method.traits, 1 / scheme.arrangements(problem.cost.shape)
    shared = planning.shares_tail(problem.cost.shape, traits.comparable)
    reducers = EdgeScore(least_p), DiscoveryRate(scheme.exact, shared), RankScore()
    n_compared = n_nulls * (int(problem.dataset.edges.cells.sum()) if shared else 1)
    pilot = 0 if traits.comparable else pilot_size(n_nulls)
    attrs = record(problem, seed) | {
        "null": scheme.name,
        "null_settings": provenance.settings(scheme),
        "n_nulls": n_nulls,
        "min_p": 0.0 if traits.test else max(1 / (n_compared + 1), least_p),
    }

    def fill(result: Result) -> None:
        options = {"seed": seed, "memory": memory, "progress": progress}
        stages = pilot, n_nulls
        run(
            problem.method, scheme, reducers, result, problem.dataset, stages, **options
        )

    if store is None:
        fill(result := Result(problem, scheme, attrs))
        return result.dataset()
    from .stored import StoredResult  # Other runs are spared importing Zarr.

    return StoredResult(problem, scheme, attrs, store).completed(fill)


def with_nulls(
    problem: Problem, data: Any, null: Any, n_nulls: int | None, most: int
) -> tuple[Problem, Null, int]:
    """The problem with all that its null reads, the scheme, and the number of nulls."""
    if n_nulls is None:
        n_nulls = planning.default_nulls(problem.cost, problem.method.traits.comparable)
    require_count("n_nulls", n_nulls, 1, most)
    if isinstance(null, str) and null.lower() == "ensemble" and _is_simulated(data):
        null = _study_ensemble(data)
    scheme, names = resolve_null(null, problem.cost.shape), problem.dataset.names
    scheme = scheme.for_data(problem.data, list(names[problem.moving]))
    if isinstance(problem.dataset.context.strata, Pools):
        scheme = among_controls(scheme)
    if isinstance(scheme, Ensemble) and problem.preparation.changes(problem.data):
        raise ValueError(
            "An ensemble's datasets are not corrected as the data are. Pass "
            "normalize='none' and covariates='none', or use the 'auto' null."
        )
    return problem.reading(scheme.obs), scheme, int(n_nulls)


def record(problem: Problem, seed: int) -> dict[str, Any]:
    """What a result says about how it was made."""
    done = problem.preparation.record
    rare = set(done.rare)
    flat = itertools.compress(problem.data.genes, ~problem.moving)
    return {
        "data": problem.data.describe(),
        "genes": list(problem.data.genes),
        "flat_genes": [gene for gene in flat if gene not in rare],
        **done.attrs,
        "method": problem.method.name,
        "method_settings": provenance.settings(problem.method),
        "seed": int(seed),
        **provenance.environment(),
    }


def _is_simulated(data: Any) -> bool:
    labels = {"motif", "gate", "stimulated", "profile", "k_a", "k_b"}
    return isinstance(data, xr.DataArray) and labels <= set(data.coords)


def _study_ensemble(point: xr.DataArray) -> Null:
    from .ensemble import study_ensemble  # Other data are spared importing diffrax.

    return study_ensemble(point)
