"""The settings of `Mixed` that suit some data, from a vote of a few hundred targets."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Integer

from .effects import EFFECT
from .method import N_SHAPES, Mixed, saturated

# More cells are no less noisy, so their penalty stays that of this many.
MOST_SAMPLES = 2048
MOST_TARGETS = 512

_PENALTIES = 10 ** (np.arange(-10, 25) / 8)
# Edges rank best under a heavier penalty than the one that predicts best.
_DENSE_PENALTY, _SPARSE_PENALTY = 4, 12
_N_EFFECTS = 4
_FEWEST_FOR_A_BULK = 20  # Regulators.
_CLEAR, _FAINT = 2, 1  # Leads in log likelihood that win a vote.
_PLAIN_SAMPLES = 300  # A curve counts only if this many samples would show it.
NO_BACKGROUND = Mixed(_SPARSE_PENALTY * _PENALTIES[-1], _N_EFFECTS)

Genes = Float[np.ndarray, "sample gene"]
Votes = Float[np.ndarray, " target"]


def suited(
    sources: Genes, targets: Genes, own: Integer[np.ndarray, " target"], freedom: float
) -> Mixed:
    """Choose between a dense background alone, and large effects on top of one.

    Args:
        own: Each target's place among the sources, or -1.
        freedom: The degrees of freedom of the samples.
    """
    survey = _Survey.of(sources, targets, own, freedom)
    likelihoods = np.array([survey.dense(penalty) for penalty in _PENALTIES])
    penalty = _PENALTIES[best := likelihoods.sum(1).argmax()]
    level = survey.sources - survey.sources.min(0)
    level /= level.max(0).clip(1e-30)
    line = survey.explained(survey.sources, penalty)
    rising, falling = (
        np.max(
            [line, *(survey.explained(unit_columns(x), penalty) for x in saturated(y))],
            0,
        )
        for y in (level, 1 - level)
    )
    lead = likelihoods[best].clip(0) - survey.single(rising[0], freedom)
    is_dense = np.sum(lead > _CLEAR) > np.sum(lead < -_CLEAR)

    # Outliers bend responses either way. Saturation bends them one way only.
    n = min(freedom, _PLAIN_SAMPLES)
    bend = survey.single(rising[1], n) - survey.single(falling[1], n)
    up, down = np.mean(bend > _FAINT), np.mean(bend < -_FAINT)
    saturates = up > max(3 * down, down + 0.15)
    if is_dense and not saturates and sources.shape[1] >= _FEWEST_FOR_A_BULK:
        return Mixed(_rounded(_DENSE_PENALTY * penalty))
    return Mixed(_rounded(_SPARSE_PENALTY * penalty), _N_EFFECTS, bool(up >= 0.05))


class _Survey(NamedTuple):
    """Genes of length one, and the principal axes of the regulators."""

    sources: Genes
    targets: Genes
    own: Integer[np.ndarray, " target"]
    freedom: float
    axes: Float[np.ndarray, "sample axis"]  # Each as long as its singular value.
    variances: Float[np.ndarray, "axis 1"]
    along: Float[np.ndarray, "axis target"]

    @classmethod
    def of(cls, x: Genes, y: Genes, own: np.ndarray, freedom: float) -> Self:
        x, y = unit_columns(x), unit_columns(y)
        is_long = len(x) >= x.shape[1]
        variances, vectors = np.linalg.eigh(x.T @ x if is_long else x @ x.T)
        variances = variances.clip(0)
        axes = x @ vectors if is_long else vectors * np.sqrt(variances)
        return cls(x, y, own, freedom, axes, variances[:, None], axes.T @ y)

    def dense(self, penalty: float) -> Votes:
        """The log likelihood of a dense background, over that of none."""
        left, kept = self._left(penalty)
        volume = np.log1p(self.variances / penalty).sum() + np.log(kept)
        return -(volume + self.freedom * np.log(left / kept)) / 2

    def explained(
        self, columns: Genes, penalty: float
    ) -> Float[np.ndarray, "2 target"]:
        """The share that the best column explains: alone, and after the background."""
        (left, kept), along = self._left(penalty), self.axes.T @ columns
        shrunk = along / (self.variances + penalty)
        alone = columns.T @ self.targets
        after = (alone - shrunk.T @ self.along) ** 2 / kept
        squares = (
            1 - (along * shrunk).sum(0)[:, None] + (self.own >= 0) * after / penalty
        )
        shares = np.stack([alone**2, after / (squares * left)])
        return shares.max(1, initial=0, where=self._others)

    def single(self, explained: Votes, n: float) -> Votes:
        """The log likelihood of one effect that had to be found, or 0 if none is."""
        cost = np.log(N_SHAPES * self.sources.shape[1] * np.sqrt(1 + EFFECT * n))
        return (-n / 2 * np.log1p(-explained.clip(max=0.999)) - cost).clip(0)

    @property
    def _others(self) -> np.ndarray:
        return np.arange(self.sources.shape[1])[:, None] != self.own

    def _left(self, penalty: float) -> tuple[Votes, Votes]:
        """What the background leaves; and what to divide by if a target is in it."""
        left = 1 - (self.along**2 / (self.variances + penalty)).sum(0)
        return left, 1 - (self.own >= 0) * left / penalty


def unit_columns(x: Genes) -> Genes:
    x = x - x.mean(0)
    x /= np.abs(x).max(0).clip(1e-300)
    return x / np.linalg.norm(x, axis=0).clip(1)


def _rounded(penalty: float) -> float:
    return float(f"{penalty:.2g}")
