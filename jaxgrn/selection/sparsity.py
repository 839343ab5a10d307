"""`select_sparsity`: from a perturbation screen to one network."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from ..core.matrices import count_nonzero
from ..core.naming import lookup
from ..core.settings import require_count
from ..data.edges import ENDS
from ..data.inputs import as_expression
from ..engine.run import observe
from ..inference.confidence import confidence, record
from ..inference.problem import Problem
from ..methods.base import Method
from ..methods.knockdown.cells import CellKnockdown
from ..methods.knockdown.method import Knockdown
from . import grnic
from .candidates import Candidates, from_method, from_stack

MAX_GENES = 3000
_CELLS = 4 * 10**7  # Candidates times genes squared, beyond which they are thinned.
_FEWEST, _MOST_CELLS = 41, 4 * 10**8
_CRITERIA = {name: name for name in ("auto", "grnic", "agreement")}


def select_sparsity(
    data: Any,
    method: Any = "auto",
    *,
    criterion: str = "auto",
    links_per_gene: tuple[float, float] = (1, 5),
    max_candidates: int | None = None,
    normalize: str = "auto",
    covariates: Any = "auto",
    seed: int = 0,
    progress: bool = True,
) -> xr.Dataset:
    """Choose one of a series of networks, after SPA (Secilmis et al. 2022).

    Args:
        data: Steady states with a `design`, best as `jg.fold_changes`.
        method: A method or its name, or networks as [candidate, source, target].
        criterion: `"grnic"` balances the error of predicting the data against the
            number of regulators. `"agreement"` takes the best F1 against the network of
            `Knockdown`, and is the default if half the genes are perturbed, singly.
        links_per_gene: The sparsest and the densest candidate of a method.
        max_candidates: Thin them evenly to this many. By default, only past 200 genes.
        normalize: As for `confidence`.
        covariates: Likewise.
        seed: Fixes a random method, and the shuffled control.
        progress: Whether to show the time remaining.

    Returns:
        `selected`, and its weights `iw` and `sign`, as [source, target]; the links of
        all `candidates`; and over them `grnic`, its terms `K` and `L`, the control
        `L_shuffled`, and `agreement` if it decided. `attrs["chosen"]` is the pick.
    """
    data = as_expression(data)
    criterion = lookup(criterion, _CRITERIA, "criterion")
    require_count("seed", seed, 0)
    _check_screen(data)
    inferred = isinstance(method, Method | str | type)
    options: dict[str, Any] = {"normalize": normalize, "covariates": covariates}
    options["regulators"] = range(len(data.genes))
    problem = Problem.of(data, method if inferred else "correlation", **options)
    if isinstance(problem.method, CellKnockdown):  # It weighs responses, not links.
        if method != "auto":
            raise ValueError("On single cells, choose a regression such as 'lasso'.")
        problem = Problem.of(data, "lasso", **options)
    changes, roles = problem.dataset.whole()
    if (screen := roles.screen) is None or roles.design is None:
        raise ValueError("No perturbed gene varies. Check the data against the design.")
    if criterion == "auto":
        criterion = "agreement" if screen.single and screen.broad else "grnic"
    if criterion == "agreement":
        accepted = _accepted(data, options, seed)

    attrs = record(problem, seed) | {"criterion": criterion}
    if inferred:
        sizes, step = _sizes(problem.cost.shape.sources, links_per_gene, max_candidates)
        candidates = from_method(problem, sizes, seed, progress)
        attrs["link_step"] = step
    else:
        candidates = from_stack(method, problem)
        attrs |= {"method": "given", "method_settings": ""}
    links = problem.laid_out(candidates.networks != 0, False)
    errors = grnic.prediction_errors(candidates, changes, roles.design, seed)
    curves = grnic.curves(links.any(2).sum(1), errors)
    n_links, cost = np.count_nonzero(links, (1, 2)), curves["grnic"]
    if criterion == "agreement":
        curves["agreement"] = _agreement(links, n_links, accepted)
        cost = -curves["agreement"]
    chosen = int(np.lexsort([n_links, cost.round(12)])[0])
    return _labelled(problem, candidates, links, curves, attrs | {"chosen": chosen})


def _check_screen(data: Any) -> None:
    if (
        data.design is None
        or data.times is not None
        or not count_nonzero(data.design).any()
    ):
        raise ValueError(
            "Choosing a sparsity needs steady states with a `design` that says which "
            "genes each sample perturbs. For other data, run `jg.confidence` and "
            "choose edges with `jg.select`."
        )
    if len(data.genes) > MAX_GENES:
        raise MemoryError(
            f"Choosing a sparsity takes at most {MAX_GENES:,} genes, not "
            f"{len(data.genes):,}. Keep the perturbed genes, or use `jg.confidence`."
        )


def _sizes(n_genes: int, span: Any, most: int | None) -> tuple[np.ndarray, float]:
    """The candidates' numbers of links, and the step between them."""
    pair = isinstance(span, tuple | list) and len(span) == 2
    if not (pair and all(isinstance(x, Real) for x in span) and 0 < span[0] <= span[1]):
        raise ValueError(f"`links_per_gene` must be a range like (1, 5), got {span!r}.")
    low, high = (max(1, round(min(x, n_genes - 1) * n_genes)) for x in span)
    if most is None:
        most = max(_FEWEST, _CELLS // n_genes**2)
    require_count("max_candidates", most, 2, _MOST_CELLS // n_genes**2)
    sizes = np.linspace(low, high, min(most, high - low + 1)).round().astype(int)
    return sizes, max(1, (high - low) / (most - 1))


def _accepted(data: Any, options: dict[str, Any], seed: int) -> np.ndarray:
    """The knockdown test's network. On single cells it takes nulls."""
    test = Problem.of(data, Knockdown(), **options)
    if test.method.traits.test is None:
        return confidence(data, Knockdown(), seed=seed, **options)["selected"].values
    q = test.edges.matrix(observe(test.method, test.dataset).infer()["q"])
    return q <= Knockdown().fdr


def _agreement(
    links: np.ndarray, n_links: np.ndarray, accepted: np.ndarray
) -> np.ndarray:
    if not accepted.any():
        warnings.warn(
            "No response stands out from the noise, so the sparsest candidate was "
            "chosen, and its links may all be false.",
            stacklevel=3,
        )
    return 2 * links[:, accepted].sum(1) / (n_links + accepted.sum()).clip(1)


def _labelled(
    problem: Problem,
    candidates: Candidates,
    links: np.ndarray,
    curves: dict[str, np.ndarray],
    attrs: dict[str, Any],
) -> xr.Dataset:
    network, n_links = candidates.networks[attrs["chosen"]], links.sum((1, 2))
    weights = network
    if not candidates.signed:
        weights = weights * np.sign(np.corrcoef(problem.dataset.whole().values.T))
    weights = problem.laid_out(weights, np.nan)
    over = {"links": n_links, "links_per_gene": n_links / len(network)}
    if candidates.penalties is not None:
        over["penalty"] = candidates.penalties
    return xr.Dataset(
        {
            "selected": (ENDS, links[attrs["chosen"]]),
            "iw": (ENDS, np.abs(weights)),
            "sign": (ENDS, np.sign(weights)),
            "candidates": (["candidate", *ENDS], links),
        }
        | {name: ("candidate", curve) for name, curve in curves.items()},
        problem.labels | {name: ("candidate", x) for name, x in over.items()},
        attrs,
    )
