"""Choosing the covariates: which labels cut the samples into strata, and which add."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ..core.naming import count, quoted
from .correction import basis_of
from .groups import binned, crossed, indicators, less_means, n_groups, standardised
from .labels import FROM_NAMES, Label

_LEAST_FREEDOM, _TESTABLE = 2, 8
_CLOSE = 0.93  # A share of the freedom that is as good as all of it.
_MOST_TERMS = 200  # Of one label that adds its effect to the others'.
_CHEAP = 0.01  # A label that takes this share of the freedom is not worth a test.


@dataclass
class Covariates:
    """The strata and the numeric terms so far, and what became of each label."""

    strata: np.ndarray
    numbers: np.ndarray  # [sample, term]
    used: list[str] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)

    @classmethod
    def none(cls, n_samples: int) -> "Covariates":
        return cls(np.zeros(n_samples, int), np.zeros((n_samples, 0)))

    @property
    def is_empty(self) -> bool:
        return not (self.strata.any() or self.numbers.size)

    @property
    def freedom(self) -> int:
        n_terms = basis_of(self.numbers, self.strata).shape[1]
        return len(self.strata) - n_groups(self.strata) - n_terms

    def residuals(self, levels: np.ndarray) -> np.ndarray:
        basis, levels = (
            basis_of(self.numbers, self.strata),
            less_means(levels, self.strata),
        )
        return levels - basis @ (basis.T @ levels)

    def with_amount(
        self, amount: np.ndarray, among: np.ndarray | None = None
    ) -> "Covariates":
        """Add a straight line, and strata of like amounts for all that is not one."""
        return self.joined(binned(self.strata, amount, among), amount[:, None])

    def joined(
        self, strata: np.ndarray | None = None, numbers: np.ndarray | None = None
    ) -> "Covariates":
        return Covariates(
            self.strata if strata is None else crossed(self.strata, strata),
            self.numbers if numbers is None else np.hstack([self.numbers, numbers]),
            self.used,
            self.unused,
        )


def choose(
    labels: Iterable[Label],
    levels: np.ndarray,
    keep: float = 1 / 3,
    among: np.ndarray | None = None,
    objection: Callable[[np.ndarray], str | None] = lambda _: None,
) -> Covariates:
    """Take the labels that are named or known, then any other that the genes show.

    Args:
        levels: Some genes, as [sample, gene].
        keep: The share of the degrees of freedom that those others must leave.
        among: The samples that every stratum of an amount should have some of.
        objection: Says why a label's groups will not do.
    """
    n, chosen = len(levels), Covariates.none(len(levels))
    for label in (labels := sorted(labels, key=_priority)):
        is_optional, trial = label.kind == "other", _with(chosen, label, among)
        cost, reason = chosen.freedom - trial.freedom, None
        if is_optional and cost > _CHEAP * n:
            # A handful of samples cannot show that a label has no effect.
            is_small = trial.freedom < _TESTABLE and not label.numbers_replicates
            if not (is_small or matters(chosen, trial, levels)):
                reason = "no effect on the genes"
            elif trial.freedom < max(keep * n, _LEAST_FREEDOM):
                reason = "would leave too little to infer from"
        elif not cost and label.name == FROM_NAMES:  # The sheet has said as much.
            continue
        elif not cost and label.values.ndim == 2:
            chosen.unused[label.name] = "evened out by averaging"
            continue
        if not label.numeric:
            reason = objection(label.values) or reason
        if reason and is_optional:
            chosen.unused[label.name] = reason
            continue
        chosen.used.append(label.name)
        if reason or (cost and trial.freedom < _LEAST_FREEDOM):
            why = (
                f"{label.name!r} is {reason}" if reason else f"in {count(n, 'sample')}"
            )
            refuse(chosen.used, why)
        chosen = trial
    for label in labels:  # Any that were only added may yet interact with the others.
        if label.name in chosen.used and not label.numeric and chosen.numbers.size:
            cut = chosen.joined(label.values)
            if cut.freedom >= keep * n and matters(chosen, cut, levels):
                chosen = cut
    return chosen


def _with(chosen: Covariates, label: Label, among: np.ndarray | None) -> Covariates:
    """Cut the strata by a label, or just add its effect if that spares much freedom."""
    if label.values.ndim == 2:
        return chosen.joined(numbers=label.values)
    if label.numeric:
        return chosen.with_amount(label.values, among)
    cut = chosen.joined(label.values)
    if cut.freedom >= _CLOSE * chosen.freedom or not chosen.strata.any():
        return cut
    if n_groups(label.values) > _MOST_TERMS:
        return cut
    added = chosen.joined(numbers=indicators(label.values))
    return cut if cut.freedom >= _CLOSE * added.freedom else added


def refuse(names: list[str], why: str) -> None:
    raise ValueError(
        f"The covariates {quoted(names)} leave nothing to infer from ({why}). Name "
        "fewer in `covariates`, or pass covariates='none'."
    )


def matters(before: Covariates, after: Covariates, levels: np.ndarray) -> bool:
    """Whether more covariates explain much of one gene, or a little of many."""
    from scipy.special import fdtrc  # Slow to import, and needed only with labels.

    left = after.freedom
    spent, residuals = before.freedom - left, with_depth_apart(before.residuals(levels))
    total = (residuals**2).sum(0)
    varies = total > 1e-20 * total.max()
    if min(spent, left) < 1 or not varies.any():
        return False
    within = (after.residuals(residuals) ** 2).sum(0)[varies].clip(1e-300)
    ratio = (total[varies] - within).clip(0) / spent / (within / left)
    p = fdtrc(spent, left, ratio)
    many = np.mean(p <= 0.1) > 0.1 + 2.5 * np.sqrt(0.09 / len(p))
    return bool(many or p.min() * len(p) <= 0.01)


def with_depth_apart(residuals: np.ndarray) -> np.ndarray:
    """Move what many genes share to a column of its own, where it hides nothing."""
    if residuals.shape[1] < 20:
        return residuals
    residuals = standardised(residuals)
    shared = residuals.mean(1, keepdims=True)
    slopes = shared.T @ residuals / (shared.T @ shared).clip(1e-300)
    return np.hstack([residuals - shared @ slopes, shared])


def _priority(label: Label) -> tuple:
    size = 0 if label.numeric else n_groups(label.values)
    kind = ("named", "nuisance", "other").index(label.kind)
    return kind, label.numeric, label.numbers_replicates, size, label.name
