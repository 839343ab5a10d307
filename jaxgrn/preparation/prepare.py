"""`prepare`: from an `Expression` to what is inferred on, and what its nulls keep."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.expression import Expression
from ..core.guides import CONTROL, SEVERAL, UNASSIGNED, Guides
from ..core.matrices import columns, count_nonzero, dense
from ..core.screens import FEW_EXPERIMENTS, experiments
from ..core.timeline import Timeline
from . import counts, depth, measurements, replicates
from .correction import Correction, less_screen_effects
from .counts import CountModel
from .courses import series_covariates
from .covariates import Covariates, choose, refuse
from .groups import binned, means, n_groups
from .labels import FROM_NAMES, Label, from_names, read_labels
from .measurements import Measurements
from .record import Record


@dataclass
class Preparation:
    """What methods are given, less a `correction` that is made block by block."""

    data: Measurements
    usable: np.ndarray  # For each gene, whether it is neither flat nor too rare.
    record: Record
    correction: Correction | None = None
    strata: np.ndarray | None = None  # Nulls move samples only within these.
    timeline: Timeline | None = None
    # While it is being made: the labels that may be covariates, and a model of counts.
    labels: list[Label] = field(default_factory=list)
    model: CountModel | None = None

    def changes(self, given: Expression) -> bool:
        """Whether methods or nulls see anything but the data as they were given."""
        is_cut = self.timeline != (given.times and Timeline.of(given.times))
        is_new = self.data.values is not given.values or self.strata is not None
        return is_cut or is_new or self.correction is not None

    def survey(self) -> np.ndarray:
        """Some genes that speak for all, as [sample, gene]."""
        values = self.data.values
        return columns(values, depth.surveyed_genes(values, self.usable))


def prepare(
    expression: Expression, normalize: Any, covariates: Any, tests_cells: bool = False
) -> Preparation:
    """Correct what is not the network. `tests_cells` is for the test of guides."""
    record, data = Record(), Measurements.of(expression)
    read_labels(data.obs, covariates)  # A misspelt name is refused before any work.
    if tests_cells and data.guides is None:
        data = replace(data, guides=_guides_in_sparse_screen(expression))
    if data.guides is not None:
        lost = np.isin(data.guides.cells, [UNASSIGNED, SEVERAL][: 1 + tests_cells])
        data, record.unassigned = data.rows(~lost), int(lost.sum())
    data, record.counts = measurements.as_counts(data, normalize)
    guesses = str(normalize).lower() == "auto"
    if record.counts or guesses:
        failed = measurements.has_failed(data, bool(record.counts))
        names = data.obs.index + 1 if expression.samples is None else data.obs.index
        data, record.failed = data.rows(~failed), list(map(str, names[failed]))

    found = Preparation(data, measurements.moving(data.values), record)
    found.labels, record.unused = read_labels(data.obs, covariates)
    if record.counts:
        _log_counts(found, expression.genes)
    if not found.usable.any():
        return found
    groups = len(covariates) > 0 and covariates != "none"
    if data.times is not None:
        _in_series(found, guesses)
    elif data.guides is not None:
        _in_cell_screen(found, guesses, tests_cells)
    elif _is_bulk_screen(data):
        _in_bulk_screen(found, guesses)
    else:
        if "auto" in np.atleast_1d(covariates):
            found.labels += from_names(data.obs.index)
        if groups:
            _join_replicates(found)
        _in_samples(found, guesses)
    for name in FROM_NAMES, replicates.ALIKE:
        record.unused.pop(name, None)
    return found


def _guides_in_sparse_screen(data: Expression) -> Guides | None:
    """Mostly zero genes have no usual level, so even a few cells need the controls."""
    detected = count_nonzero(data.values)
    if data.design is None or count_nonzero(data.design.T).max() != 1:
        return None
    if np.median(detected[detected > 0]) > data.values.shape[0] / 2:
        return None
    guides = Guides.of_design(data.design, data.genes, any_size=True)
    if guides is None:
        raise ValueError(
            "Most values are zero, as in single cells, and the knockdown test then needs "
            "control cells and one strength of perturbation. Call the cells with "
            "non-targeting guides 'control' in the `design`."
        )
    return guides


def _is_bulk_screen(data: Measurements) -> bool:
    if data.design is None or data.times is not None or data.guides is not None:
        return False
    return bool(count_nonzero(data.design).any())


def _log_counts(found: Preparation, genes: tuple[str, ...]) -> None:
    data = found.data
    values, n = data.values, data.values.shape[0]
    rare = found.usable & ~counts.are_common(count_nonzero(values), n)
    found.usable &= ~rare
    found.record.rare = [gene for gene, x in zip(genes, rare, strict=True) if x]
    found.record.fewest_detections = counts.fewest_detections(n)
    model = CountModel.of(values)
    if not _is_bulk_screen(data):
        found.model = model
        found.data = replace(data, values=model.logs(values))
        return
    values, trials = dense(values).astype(float), experiments(data.design)
    alone = dense(data.design) == 0
    if trials.max() < FEW_EXPERIMENTS and not trials.all():
        alone = np.broadcast_to(trials[:, None] == 0, alone.shape)
    levels = (values * alone).sum(0) / (model.depths @ alone).clip(1e-9)
    found.data = replace(data, values=counts.fold_changes(values, levels))


def _depth(found: Preparation, chosen: Covariates, guesses: bool) -> np.ndarray | None:
    """Each sample's depth on a log scale, from the counts or from what it left behind."""
    if found.model is not None:
        return np.log(found.model.depths)
    if not guesses or found.record.counts or found.usable.sum() < depth.FEWEST_GENES:
        return None
    amount = depth.hidden_depth(found.survey(), chosen.strata)
    if amount is None or not measurements.jumps(found.data, amount):
        return None
    found.record.hidden_depth = True
    return amount


def _join_replicates(found: Preparation) -> None:
    """Average the replicates of each condition, or else make it a covariate."""
    survey, labels = found.survey(), found.labels
    unit = replicates.labelled_replicates(labels, survey - survey.mean(0))
    known = (
        x for x in labels if x.kind != "other" and not (unit and x.name == unit.name)
    )
    residuals = choose(known, survey).residuals(survey)
    if not (unit := unit or replicates.near_copies(found.data.values, residuals)):
        return
    units, others = unit.values, [x for x in labels if x.name != unit.name]
    if not replicates.is_unit(units, residuals):
        found.labels = [*others, replace(unit, kind="nuisance")]
        return
    record, data = found.record, found.data
    record.replicates = unit.name, len(units), n_groups(units)
    found.labels = []
    for label in others:
        if mean := replicates.averaged(label, units):
            found.labels.append(mean)
        else:
            record.unused[label.name] = "differs among replicates"
    values = means(data.values, units)
    obs = data.obs.iloc[np.unique(units, return_index=True)[1]]
    values = values.tocsc() if hasattr(values, "tocsc") else values
    found.data = replace(data, values=values, obs=obs, design=None)
    found.usable &= measurements.moving(values)
    found.strata = np.bincount(units)  # A mean of more replicates is less noisy.
    found.model = found.model and found.model.of_units(units)


def _in_samples(found: Preparation, guesses: bool) -> None:
    n, sizes = found.data.values.shape[0], found.strata
    everyone, chosen = np.ones(n, bool), Covariates.none(n)
    if found.labels:
        # Most labels of conditions describe the very differences that show the network.
        chosen = choose(found.labels, found.survey(), 1 / 3 if sizes is None else 3 / 4)
    if (amount := _depth(found, chosen, guesses)) is not None:
        with_depth = chosen.with_amount(amount, everyone)
        if with_depth.freedom >= (4 if found.model else 2):
            chosen = with_depth
    if sizes is not None:
        chosen = chosen.joined(binned(chosen.strata, sizes, everyone))
    _correct(found, chosen, reflect=True)


def _in_cell_screen(found: Preparation, guesses: bool, tests_cells: bool) -> None:
    assert found.data.guides is not None
    cells = found.data.guides.cells
    is_control = cells == CONTROL
    if not is_control.any():
        raise ValueError("Every control cell has failed. Check the `design`.")

    def objection(strata: np.ndarray) -> str | None:
        has_controls = np.bincount(strata, is_control)[strata] > 0
        is_apart = has_controls[~is_control].mean() < 0.9
        return "goes with the guides" if is_apart else None

    chosen = Covariates.none(len(cells))
    if found.labels:
        chosen = choose(found.labels, found.survey(), 1 / 3, is_control, objection)
    if (amount := _depth(found, chosen, guesses)) is not None:
        chosen = chosen.with_amount(amount, is_control)
    _correct(found, chosen, reflect=False, power=1.0 if tests_cells else 0.5)


def _in_bulk_screen(found: Preparation, guesses: bool) -> None:
    data = found.data
    trials = experiments(data.design)

    def objection(strata: np.ndarray) -> str | None:
        pairs = np.unique(np.stack([strata, trials]), axis=1)
        has_controls = np.bincount(strata, trials == 0) > 0
        is_mixed = has_controls | (np.bincount(pairs[0]) >= min(5, trials.max()))
        is_apart = strata.any() and is_mixed[strata].mean() < 0.9
        return "goes with the perturbations" if is_apart else None

    chosen = Covariates.none(len(trials))
    if found.labels:
        chosen = choose(found.labels, found.survey(), objection=objection)
    # Changes from a wild type are no levels, and a hub may move all of them.
    are_levels = found.survey().min() >= 0
    if (amount := _depth(found, chosen, guesses and are_levels)) is not None:
        chosen = chosen.joined(numbers=amount[:, None])
    found.record.took(chosen)
    if not chosen.is_empty:
        values = dense(data.values).astype(float)
        values = less_screen_effects(values, chosen.strata, chosen.numbers, trials)
        found.data = replace(data, values=values)
        found.strata = chosen.strata if chosen.strata.any() else None


def _in_series(found: Preparation, guesses: bool) -> None:
    assert found.data.times is not None
    timeline = Timeline.of(found.data.times)
    chosen, found.timeline = series_covariates(found.labels, timeline, found.survey)
    if found.model is None and (amount := _depth(found, chosen, guesses)) is not None:
        chosen = chosen.joined(numbers=amount[:, None])
    _correct(found, chosen, reflect=False, power=0)  # Weights would bend each course.
    found.strata = None


def _correct(
    found: Preparation, chosen: Covariates, reflect: bool, power: float = 0.5
) -> None:
    found.record.took(chosen)
    found.strata = None
    if chosen.is_empty and found.model is None:
        return
    correction = Correction.of(chosen.strata, chosen.numbers, reflect)
    values, variances = found.data.values, np.zeros(len(found.usable))
    variances[found.usable] = correction.variances(values, np.flatnonzero(found.usable))
    jitter = found.model.jitter(values, variances) if found.model else ()
    found.correction = replace(
        correction, counts=found.model, power=power, jitter=jitter
    )
    found.strata, found.usable = correction.exchangeable, variances > 0
    found.strata = found.strata if found.strata.any() else None
    if chosen.used and not found.usable.any():
        refuse(chosen.used, "they explain every gene")
