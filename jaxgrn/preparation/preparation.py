"""`Preparation`: the data on their way to a method, and the steps that all share."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.expression import Expression
from ..core.matrices import columns, count_nonzero
from ..core.timeline import Timeline
from . import counts, depth
from .correction import Correction
from .counts import CountModel
from .covariates import Covariates, refuse
from .labels import Label
from .measurements import Measurements, jumps
from .record import Record


@dataclass
class Preparation:
    """What methods are given, but for a `correction` that is made block by block."""

    data: Measurements
    usable: np.ndarray  # For each gene, whether it is neither flat nor too rare.
    record: Record
    labels: list[Label]  # Those that may be covariates.
    seeks_depth: bool  # Whether to look for it in values that are not counts.
    model: CountModel | None = None
    correction: Correction | None = None
    strata: np.ndarray | None = None  # Nulls move samples only within these.
    timeline: Timeline | None = None

    def changes(self, given: Expression) -> bool:
        """Whether methods or nulls see anything but the data as they were given."""
        is_cut = self.timeline != (given.times and Timeline.of(given.times))
        is_new = self.data.values is not given.values or self.strata is not None
        return is_cut or is_new or bool(self.correction or self.record.test)

    def sort_by_stratum(self) -> None:
        """Make each stratum a run of samples, which is quick to shuffle."""
        if self.strata is not None:
            order = np.argsort(self.strata, kind="stable")
            self.data, self.strata = self.data.reordered(order), self.strata[order]
            self.correction = self.correction and self.correction.reordered(order)

    def survey(self) -> np.ndarray:
        """Some genes that speak for all, as [sample, gene]."""
        values = self.data.values
        return columns(values, depth.surveyed_genes(values, self.usable))

    def leave_out_rare(self, genes: np.ndarray) -> None:
        fewest = counts.fewest_detections(self.data.values.shape[0])
        rare = self.usable & (count_nonzero(self.data.values) < fewest)
        self.usable &= ~rare
        self.record.rare, self.record.fewest_detections = list(genes[rare]), fewest

    def log_counts(self) -> None:
        self.model = CountModel.of(self.data.values)
        self.data = replace(self.data, values=self.model.logs(self.data.values))

    def depth(self, chosen: Covariates) -> np.ndarray | None:
        """Each sample's depth on a log scale, from counts or from its traces."""
        if self.model is not None:
            return np.log(self.model.depths)
        too_few = self.usable.sum() < depth.FEWEST_GENES
        if not self.seeks_depth or self.record.counts or too_few:
            return None
        amount = depth.hidden_depth(self.survey(), chosen.strata)
        if amount is None or not jumps(self.data, amount):
            return None
        self.record.hidden_depth = True
        return amount

    def correct(self, chosen: Covariates, reflect: bool, power: float) -> None:
        """Settle on these covariates. See `Correction` for the other arguments."""
        self.record.took(chosen)
        if chosen.is_empty and self.model is None:
            return
        correction = Correction.of(chosen.strata, chosen.numbers, reflect)
        values, genes = self.data.values, np.flatnonzero(self.usable)
        variances = np.zeros(len(self.usable))
        variances[genes] = correction.variances(values, genes)
        if chosen.used and not variances.any():
            refuse(chosen.used, "they explain every gene")
        jitter = self.model.jitter(values, variances) if self.model else ()
        self.correction = replace(
            correction, counts=self.model, power=power, jitter=jitter
        )
        self.usable = variances > 0
        if self.timeline is None and correction.exchangeable.any():
            self.strata = correction.exchangeable
