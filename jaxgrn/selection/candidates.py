"""Networks of rising density, from a method or from the user."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Float

from .._xla.runtime import kernel
from ..core.matrices import count_nonzero
from ..core.naming import quoted
from ..data.edges import ENDS
from ..engine.dataset import Block
from ..engine.observed import exactly
from ..engine.run import observe
from ..inference.problem import Problem
from ..methods.lasso.method import Lasso
from ..methods.regression import Coefficients, Regression
from . import lasso_path

_WHOLE_PATH, _FIRST_SLOTS = 128, 32


class Candidates(NamedTuple):
    """Networks among the genes that vary, each with its diagonal."""

    networks: Float[np.ndarray, "candidate source target"]
    signed: bool
    penalties: np.ndarray | None = None


def from_method(
    problem: Problem, sizes: np.ndarray, seed: int, progress: bool
) -> Candidates:
    """A network for each of these numbers of links, as far as the method has them."""
    method = problem.method
    if isinstance(method, Lasso) and method.penalty is None:
        return _along_path(problem, method, sizes)
    if isinstance(method, Regression):
        found = exactly(_coefficients, method, problem.dataset.whole())
        weights, own = (np.array(x[..., 0]) for x in found)
        return Candidates(_strongest(weights, _diagonal(own, problem), sizes), True)
    observed = observe(method, problem.dataset, seed=seed, progress=progress)
    weights = problem.dataset.edges.matrix(np.abs(observed.infer()["iw"]), 0)
    # Against a diagonal of -1, weights must be shares, as a forest's are.
    return Candidates(_strongest(weights / max(weights.max(), 1), -1, sizes), False)


@kernel
def _coefficients(method: Regression, block: Block) -> Coefficients:
    samples = method.encode(block.samples())
    return method.coefficients(method.init(samples), samples)


def _diagonal(own: np.ndarray, problem: Problem) -> np.ndarray:
    """A gene that is never perturbed is its own response, so has -1."""
    return np.where(
        count_nonzero(problem.preparation.data.design)[problem.moving], own, -1
    )


def _with_diagonal(networks: np.ndarray, diagonal: Any) -> np.ndarray:
    genes = np.arange(networks.shape[-1])
    networks[..., genes, genes] = diagonal
    return networks


def _strongest(weights: np.ndarray, diagonal: Any, sizes: np.ndarray) -> np.ndarray:
    """Keep the heaviest links, and all that tie with the last."""
    size = np.abs(_with_diagonal(weights, 0))
    ranked = -np.sort(-size[size > 0])
    _check_any(len(ranked))
    cuts = np.unique(ranked[sizes.clip(max=len(ranked)) - 1])[::-1, None, None]
    return _with_diagonal(np.where(size >= cuts * (1 - 1e-9), weights, 0), diagonal)


def _along_path(problem: Problem, method: Lasso, sizes: np.ndarray) -> Candidates:
    """The first model of each size, as one penalty falls for all targets."""
    n_genes = problem.cost.shape.sources
    most = Lasso(0.0, method.max_regulators).slots(problem.cost.shape)
    slots = most if most <= _WHOLE_PATH else _FIRST_SLOTS
    while True:
        paths = lasso_path.follow(problem, slots, lambda _: 0.0)
        ends, active, *_ = paths.segments
        links = ((active >= 0) & (active < n_genes)).sum(-1)
        knots, of_event = np.unique(-ends[:-1], return_inverse=True)
        totals = np.bincount(of_event.ravel(), np.diff(links, axis=0).ravel()).cumsum()
        _check_any(totals.max())
        record = np.maximum.accumulate(totals)
        first = np.unique(np.searchsorted(record, sizes.clip(max=record[-1])))
        # Half way to the next knot, where no coefficient of the model is zero.
        penalties = -(knots[first] + np.append(knots, 0)[first + 1]) / 2
        if slots == most or ends[-1].max() <= penalties[-1]:
            break
        slots = min(2 * slots, most)
    found = paths.at(penalties)
    networks = _with_diagonal(found[:, :-1], _diagonal(found[:, -1], problem))
    return Candidates(networks, True, penalties)


def _check_any(n_links: float) -> None:
    if not n_links:
        raise ValueError(
            "The method found no link, so there is nothing to choose from."
        )


def from_stack(stack: Any, problem: Problem) -> Candidates:
    """The user's networks. One with nothing on its diagonal gets -1 there."""
    genes = list(problem.data.genes)
    if isinstance(stack, xr.DataArray) and set(ENDS) <= set(stack.coords):
        stack = stack.transpose(..., *ENDS)
        stack = stack.isel({end: _places(stack[end].values, genes) for end in ENDS})
    elif isinstance(stack, list | tuple):
        stack = [_in_order(network, genes) for network in stack]
    try:
        networks = np.array(stack, float)
    except (TypeError, ValueError):
        networks = np.empty(0)
    if networks.shape[1:] != (len(genes),) * 2 or not len(networks):
        raise ValueError(
            f"Candidates come from a method, or are numbers as [candidate, source, "
            f"target] for these {len(genes):,} genes; got shape {networks.shape}."
        )
    if np.isinf(networks).any():
        raise ValueError("The candidates have infinite weights. Make them finite.")
    networks[np.isnan(networks)] = 0
    if not problem.moving.all():
        networks = networks[:, problem.moving][:, :, problem.moving]
    diagonal = np.diagonal(networks, 0, 1, 2).copy()
    signed = bool(_with_diagonal(networks, 0).min() < 0)
    diagonal[~diagonal.any(1)] = -1
    return Candidates(_with_diagonal(networks, diagonal), signed)


def _in_order(network: Any, genes: list[str]) -> Any:
    if isinstance(network, xr.DataArray) and set(ENDS) == set(network.dims):
        network = network.transpose(*ENDS).to_pandas()
    if not isinstance(network, pd.DataFrame) or isinstance(
        network.index, pd.RangeIndex
    ):
        return network
    return network.iloc[_places(network.index, genes), _places(network.columns, genes)]


def _places(labels: Any, genes: list[str]) -> np.ndarray:
    places = pd.Index(map(str, labels)).get_indexer(genes)
    if (places < 0).any():
        missing = np.array(genes)[places < 0]
        raise ValueError(f"The candidates lack the genes {quoted(missing)}. Add them.")
    return places
