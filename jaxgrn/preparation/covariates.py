"""Choosing the covariates: which labels cut the samples into strata, and which add."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ..core.naming import count, quoted
from .correction import Correction, basis_of
from .groups import binned, crossed, indicators, less_means, n_groups
from .labels import Label

_LEAST_FREEDOM = 2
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
        correction = Correction.of(self.strata, self.numbers, reflect=False)
        return correction(levels, np.arange(levels.shape[1]))

    def with_amount(self, amount: np.ndarray, among: np.ndarray) -> "Covariates":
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
        objection: Says why some strata will not do.
    """
    n, chosen = len(levels), Covariates.none(len(levels))
    among = np.ones(n, bool) if among is None else among
    for label in sorted(labels, key=_priority):
        is_optional, least = (
            label.kind == "other",
            n * (keep if label.kind == "other" else 1 / 3),
        )
        if label.numeric:
            trial = (
                chosen.with_amount(label.values, among)
                if label.values.ndim == 1
                else chosen.joined(numbers=label.values)
            )
        else:
            trial = chosen.joined(label.values)
        cost, reason = chosen.freedom - trial.freedom, objection(trial.strata)
        is_dear = is_optional and cost > _CHEAP * n and not label.numeric
        if is_dear and not matters(chosen.residuals(levels), label.values):
            reason = reason or "no effect on the genes"
        elif not label.numeric and n_groups(label.values) <= _MOST_TERMS:
            is_crowded = trial.freedom < least
            trial = (
                chosen.joined(numbers=indicators(label.values)) if is_crowded else trial
            )
        if is_optional and cost and trial.freedom < max(least, _LEAST_FREEDOM):
            reason = reason or "would leave too little to infer from"
        if reason and label.kind != "named":
            chosen.unused[label.name] = reason
            continue
        chosen.used.append(label.name)
        if reason or (cost and trial.freedom < _LEAST_FREEDOM):
            refuse(chosen.used, reason or f"in {count(n, 'sample')}")
        chosen = trial
    return chosen


def refuse(names: list[str], why: str) -> None:
    raise ValueError(
        f"The covariates {quoted(names)} leave nothing to infer from ({why}). Name "
        "fewer in `covariates`, or pass covariates='none'."
    )


def matters(residuals: np.ndarray, groups: np.ndarray) -> bool:
    """Whether groups differ beyond chance, much in one gene or a little in many."""
    from scipy.special import fdtrc  # Slow to import, and needed only with labels.

    n, k = len(groups), n_groups(groups)
    residuals = with_depth_apart(residuals)
    total = (residuals**2).sum(0)
    varies = total > 1e-20 * total.max()
    within = (less_means(residuals, groups) ** 2).sum(0)[varies].clip(1e-300)
    if not 1 < k < n or not varies.any():
        return False
    ratio = (total[varies] - within).clip(0) / (k - 1) / (within / (n - k))
    p = fdtrc(k - 1, n - k, ratio)
    many = np.mean(p <= 0.1) > 0.1 + 2.5 * np.sqrt(0.09 / len(p))
    return bool(many or p.min() * len(p) <= 0.01)


def with_depth_apart(residuals: np.ndarray) -> np.ndarray:
    """Move what many genes share to a column of its own, where it hides nothing."""
    if residuals.shape[1] < 20:
        return residuals
    residuals = residuals / residuals.std(0).clip(1e-300)
    shared = residuals.mean(1, keepdims=True)
    slopes = shared.T @ residuals / (shared.T @ shared).clip(1e-300)
    return np.hstack([residuals - shared @ slopes, shared])


def _priority(label: Label) -> tuple:
    size = 0 if label.numeric else n_groups(label.values)
    kind = ("named", "nuisance", "other").index(label.kind)
    return kind, label.numeric, label.numbers_replicates, size, label.name
