"""From sums of squares to evidence: the noise, the criterion and the test of fit.

A value's standard deviation is noise / 3 * sqrt(level^2 + floor^2), so that `noise`
means what it does in `simulate`.
"""

import dataclasses
from typing import Any, Self

import numpy as np
from jaxtyping import Float
from scipy import special

from .observations import LEAST_FLOOR, Observations

N_RATES = 2
LEAST_NOISE = 1e-3  # Above the solver's error, so that exact data can be fitted too.
MOST_FLOOR = 3.0  # Above every level, so the noise is then all but additive.

_FLOORS = np.geomspace(LEAST_FLOOR, MOST_FLOOR, 31)
_WORTH_A_REFIT = 4.0  # In deviance.
_TREND_TERMS = 5


@dataclasses.dataclass(frozen=True)
class Likelihood:
    """Normal errors on the stabilised scale, of a known or an estimated size."""

    observations: Observations
    noise: float | None
    floor: float

    @property
    def _count(self) -> int:
        return max(int(self.observations.noisy.sum()), N_RATES + 1)

    def variance(self, cost: Any, fitted: int = N_RATES) -> Any:
        """The variance of a residual, given the sum of their squares."""
        if self.noise is None:
            return np.maximum(cost / (self._count - fitted), (LEAST_NOISE / 3) ** 2)
        return np.full_like(cost, (max(self.noise, LEAST_NOISE) / 3) ** 2)

    def deviance(self, cost: Any) -> Any:
        """Minus twice the log likelihood of the values as they were measured."""
        variance = self.variance(np.where(np.isfinite(cost), cost, 1), fitted=0)
        values = self.observations.values[self.observations.noisy]
        stretch = np.log(values**2 + self.floor**2).sum()
        return cost / variance + self._count * np.log(2 * np.pi * variance) + stretch

    def aic(self, cost: Any) -> Any:
        return self.deviance(cost) + 2 * (N_RATES + (self.noise is None))

    def cutoff(self, level: float) -> float:
        """How many variances the cost rises at the ends of one rate's interval."""
        if self.noise is None:
            return float(special.fdtri(1, self._count - N_RATES, level))
        return float(special.chdtri(1, 1 - level))

    def with_best_floor(self, levels: Float[np.ndarray, "time gene"]) -> Self:
        """With the floor that suits this trajectory, unless the present one will do."""

        def deviance(likelihood: Self) -> float:
            residuals = self.observations.residuals(levels, likelihood.floor)
            return likelihood.deviance(np.sum(residuals**2))

        others = (dataclasses.replace(self, floor=floor) for floor in _FLOORS.tolist())
        best = min(others, key=deviance)
        return best if deviance(self) - deviance(best) > _WORTH_A_REFIT else self

    def p_fit(self, levels: Float[np.ndarray, "time gene"]) -> float:
        """The chance of so poor a fit if this trajectory were the truth.

        An estimated noise level swallows any misfit, so the test is for a trend in the
        residuals. If the level is known, their size is tested too.
        """
        data = self.observations
        residuals = data.residuals(levels, self.floor)
        counted = data.noisy | (data.matching(levels) > 2 * LEAST_FLOOR)
        trends = [
            _trend(data.rows[kept], gene[kept])
            for gene, kept in zip(residuals.T, counted.T, strict=True)
            if kept.any()
        ]
        explained, terms = np.sum([(0, 0), *trends], 0)
        cost, left = np.sum(residuals[counted] ** 2), counted.sum() - terms
        chances = []
        if left > 0:
            rest = max((cost - explained) / left, (LEAST_NOISE / 3) ** 2)
            chances.append(special.fdtrc(terms, left, explained / terms / rest))
        if self.noise is not None:
            freedom = self._count - N_RATES
            chances.append(special.chdtrc(freedom, cost / self.variance(cost)))
        return min(1.0, len(chances) * float(min(chances))) if chances else np.nan


def _trend(rows: np.ndarray, residuals: np.ndarray) -> tuple[float, int]:
    """The sum of squares that a polynomial in time explains, and its size."""
    times, order = np.unique(rows, return_inverse=True)
    terms = min(_TREND_TERMS, len(times), max(1, len(rows) // 3))
    basis = np.polynomial.legendre.legvander(2 * order / len(times) - 1, terms - 1)
    return float(np.sum((residuals @ np.linalg.qr(basis)[0]) ** 2)), terms
