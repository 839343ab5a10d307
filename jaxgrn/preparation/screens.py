"""Preparing a perturbation screen, of single cells or in bulk."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.guides import CONTROL, SEVERAL, UNASSIGNED, Guides
from ..core.matrices import count_nonzero, dense, is_sparse
from ..core.naming import count, quoted
from ..core.screens import FEW_EXPERIMENTS, experiments
from .correction import basis_of
from .counts import CountModel, fold_changes
from .covariates import Covariates, choose
from .groups import indicators, less_means, means
from .measurements import Measurements, moving
from .preparation import Preparation
from .record import Record

_MANY_CELLS = 500
_DESIGNED = "part of the design"


def with_guides(
    data: Measurements, genes: Sequence[str], record: Record, tests: bool
) -> Measurements:
    """With guides only if the samples are cells, less those of no use to the method."""
    if data.design is None or data.times is not None:
        return data
    n, detected, guides = len(data.obs), count_nonzero(data.values), data.guides
    share = np.median(detected[detected > 0]) / n if detected.any() else 1
    if guides is None:
        # A gene that is mostly zero has no usual level, however few the cells are.
        is_single = count_nonzero(data.design.T).max() == 1
        if not (tests and record.counts and is_single and share <= 0.5):
            return data
        if not (guides := Guides.of_design(data.design, genes, any_size=True)):
            raise ValueError(
                "Most counts are zero, as in single cells, and the knockdown test then "
                "needs control cells and one strength of perturbation. Call the cells "
                "with non-targeting guides 'control' in the `design`."
            )
    if guides.fit(genes) and not _are_cells(data, bool(record.counts)):
        return replace(data, guides=None)
    if tests:
        record.test = _describe_test(guides, genes)
    lost = np.isin(guides.cells, [UNASSIGNED, SEVERAL] if tests else [UNASSIGNED])
    record.unassigned = int(lost.sum())
    return replace(data, guides=guides).rows(~lost)


def _are_cells(data: Measurements, are_counts: bool) -> bool:
    """Whether these are not just many replicates in bulk."""
    if is_sparse(data.values) or (are_counts and len(data.obs) >= _MANY_CELLS):
        return True
    # Scaling moves a gene's zeros, but they are still its lowest values.
    at_floor = (data.values == data.values.min(0)).mean(0)
    return at_floor[at_floor < 1].sum() > 0.1 * np.sum(at_floor < 1)


def _describe_test(guides: Guides, genes: Sequence[str]) -> str:
    unmeasured = sorted(set(guides.targets).difference(genes))
    if unmeasured and not guides.controls:
        raise ValueError(
            f"No cell is called a control, and {quoted(unmeasured)} name no measured "
            "gene. Label the cells with non-targeting guides 'control', and any with "
            "no guide 'unassigned'."
        )
    called = f" ({quoted(guides.controls)})" * bool(guides.controls)
    controls = count(int(np.sum(guides.cells == CONTROL)), "control cell")
    others = f" These targets were not measured: {quoted(unmeasured)}."
    return f"Tested each target against {controls}{called}.{others * bool(unmeasured)}"


def is_bulk(data: Measurements) -> bool:
    if data.design is None or data.times is not None or data.guides is not None:
        return False
    return bool(count_nonzero(data.design).any())


def correct_cells(found: Preparation, tests: bool) -> None:
    assert found.data.guides is not None
    is_control = found.data.guides.cells == CONTROL
    if is_control.all() or not is_control.any():
        raise ValueError(
            "Every control cell has failed, or every other cell. Check the `design`."
        )

    def is_matched(groups: np.ndarray) -> np.ndarray:
        return np.bincount(groups, is_control)[groups] > 0

    def objection(groups: np.ndarray) -> str | None:
        return _DESIGNED if is_matched(groups)[~is_control].mean() < 0.25 else None

    chosen = Covariates.none(len(is_control))
    if found.labels:
        chosen = choose(found.labels, found.survey(), 1 / 3, is_control, objection)
    if (depth := found.depth(chosen)) is not None:
        chosen = chosen.with_amount(depth, is_control)
    found.correct(chosen, reflect=False, power=1.0 if tests else 0.5)
    if tests:
        guides, matched = found.data.guides, is_matched(chosen.strata)
        cells = np.where(matched, guides.cells, UNASSIGNED)
        found.data = replace(found.data, guides=guides._replace(cells=cells))
        found.record.unmatched = int(np.sum(~matched))


def correct_bulk(found: Preparation) -> None:
    trials = experiments(found.data.design)
    are_levels = found.data.values.min() >= 0  # A hub may move all fold changes.
    measured = found.data
    if found.record.counts:
        found.data = _as_changes(measured, trials, np.zeros_like(trials))

    def objection(strata: np.ndarray) -> str | None:
        pairs = np.unique(np.stack([strata, trials]), axis=1)
        has_controls = np.bincount(strata, trials == 0) > 0
        is_mixed = has_controls | (np.bincount(pairs[0]) >= min(5, trials.max()))
        is_apart = strata.any() and is_mixed[strata].mean() < 0.5
        return _DESIGNED if is_apart else None

    chosen = Covariates.none(len(trials))
    if found.labels:
        chosen = choose(found.labels, found.survey(), objection=objection)
    if are_levels and (depth := found.depth(chosen)) is not None:
        chosen = chosen.joined(numbers=depth[:, None])
    found.record.took(chosen)
    if found.record.counts and chosen.strata.any():
        found.data = _as_changes(measured, trials, chosen.strata)
    found.usable &= moving(found.data.values)
    if not chosen.is_empty:
        values = _less_effects(dense(found.data.values).astype(float), chosen, trials)
        found.data = replace(found.data, values=values)
        found.strata = chosen.strata if chosen.strata.any() else None


def _as_changes(
    data: Measurements, trials: np.ndarray, strata: np.ndarray
) -> Measurements:
    """Fold changes of counts over the samples of a stratum that leave a gene alone."""
    counts, alone = dense(data.values).astype(float), dense(data.design) == 0
    if trials.max() < FEW_EXPERIMENTS:
        alone &= ((trials == 0) | (np.bincount(strata, trials == 0) == 0)[strata])[
            :, None
        ]
    depths = CountModel.of(counts).depths[:, None]
    levels = means(counts * alone, strata) / means(depths * alone, strata).clip(1e-9)
    return replace(data, values=fold_changes(counts, levels[strata]))


def _less_effects(
    changes: np.ndarray, chosen: Covariates, trials: np.ndarray
) -> np.ndarray:
    """Take covariates out of a bulk screen, and leave its responses and levels in."""
    terms = np.hstack([indicators(chosen.strata), chosen.numbers])
    basis = basis_of(terms, np.zeros_like(trials))
    contrasts = less_means(basis, trials)
    if np.linalg.svd(contrasts, compute_uv=False).min(initial=1) > 0.3:
        return changes - basis @ np.linalg.lstsq(contrasts, changes)[0]
    # No experiment spans the strata, so take what most samples agree on (Huber 1964).
    fit = np.median(changes, 0)
    for _ in range(20):
        limit = 2 * np.median(abs(changes - fit), 0)
        tame = fit + (changes - fit).clip(-limit, limit)
        fit = tame.mean(0) + (effects := basis @ (basis.T @ tame))
    return changes - effects
