"""`Timeline`: which samples follow one another in time."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Self

import numpy as np


@dataclasses.dataclass(frozen=True)
class Timeline:
    """How consecutive samples form time series."""

    lengths: tuple[int, ...]
    groups: tuple[int, ...]  # Series of one group have the same times and condition.
    # Set where several timelines must be rotated by the same offsets.
    period: int | None = None
    paired: bool = False  # Whether each sample already joins two points in time.

    @classmethod
    def of(cls, times: Sequence[np.ndarray]) -> Self:
        """The timeline of series sampled at these times."""
        seen: dict[tuple[str, ...], int] = {}
        rounded = (tuple(f"{time:.12g}" for time in series) for series in times)
        groups = tuple(seen.setdefault(series, len(seen)) for series in rounded)
        return cls(tuple(len(series) for series in times), groups)

    @property
    def longest(self) -> int:
        """The number of offsets that a rotation chooses from."""
        return self.period or max(self.lengths)

    @property
    def series(self) -> np.ndarray:
        """For each sample, its series."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    @property
    def starts(self) -> np.ndarray:
        """For each series, its first sample."""
        return np.cumsum((0, *self.lengths[:-1]), dtype=np.int32)

    @property
    def steps(self) -> np.ndarray:
        """For each sample, its place in its series."""
        return np.arange(sum(self.lengths), dtype=np.int32) - self.starts[self.series]

    @property
    def alike(self) -> list[np.ndarray]:
        """The series of each group."""
        groups = np.array(self.groups)
        return [np.flatnonzero(groups == g).astype(np.int32) for g in np.unique(groups)]

    @property
    def orders(self) -> int:
        """The ways to reorder whole series within their groups.

        Steady states are shuffled too, but do not count: they tell nothing of series.
        """
        return math.prod(
            math.factorial(min(len(group), 20))
            for group in self.alike
            if self.lengths[group[0]] > 1
        )

    def transitions(
        self, lag: int, steady: bool = False
    ) -> tuple[np.ndarray, np.ndarray, Self]:
        """Pairs of samples `lag` steps apart within a series, and their timeline.

        With `steady`, a series of one point is a steady state, paired with itself.
        """
        lags = np.where(steady & (np.array(self.lengths) == 1), 0, lag)
        later = np.flatnonzero(self.steps >= lags[self.series])
        lengths = self.lengths - lags
        kept = (
            tuple(np.compress(lengths > 0, x).tolist()) for x in (lengths, self.groups)
        )
        return (
            later - lags[self.series[later]],
            later,
            type(self)(next(kept), next(kept), paired=True),
        )
