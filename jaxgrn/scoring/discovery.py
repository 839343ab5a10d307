"""q, a false discovery rate from the nulls of all edges pooled.

One edge's nulls cannot give a p small enough to survive thousands of tests. So a first
share of the nulls, the pilot, puts every edge on one scale, and the rest fill one
histogram on that scale. The data and those nulls are then treated exactly alike.
"""

from typing import Any, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float32, Int32

from .._xla.axes import count_cells
from .tally import Tally

# Bins are the leading bits of a float: 512 to each doubling of z + 4, from 1 to 4096.
_DROPPED_BITS = 14
N_BINS = 12 * 2 ** (23 - _DROPPED_BITS)
_ONE = 0x3F800000
# False edges added to those expected from an approximate null, whose tail is short.
_DOUBT = 0.1


def pilot_size(n_nulls: int) -> int:
    """How many of the nulls set the scale."""
    return min(n_nulls // 2, 2048)


class Scale(eqx.Module):
    """Standardises each edge by the mean and spread of its own nulls."""

    mean: Float32[Any, " edge"]
    gain: Float32[Any, " edge"]

    @classmethod
    def common(cls, weights: np.ndarray) -> Self:
        """One scale for all edges, on which these weights fill the bins."""
        gain = np.full(len(weights), 2000 / max(weights.max(), 1e-30), np.float32)
        return cls(np.zeros_like(gain), gain)

    @classmethod
    def of(cls, pilot: Tally, n_nulls: int) -> Self:
        """Estimate the scale from the pilot.

        The spread counts the reach of the upper tail beside the deviation, or edges
        with long tails would crowd the pool. A share of the typical spread steadies
        edges whose nulls barely vary.
        """
        mean, deviation = pilot.moments(n_nulls)
        spread = deviation + (pilot.largest - mean).clip(0) / 3
        spread = np.hypot(spread, 0.2 * spread.mean() or 1.0)
        return cls(mean.astype(np.float32), (1 / spread).astype(np.float32))

    def bins(self, weights: Float32[Any, "edge null"]) -> Int32[Array, "edge null"]:
        """The histogram bin of each standardised weight."""
        z = (weights - self.mean[:, None]) * self.gain[:, None]
        bits = (z + 4).clip(1, 4095).view(np.int32)
        return (bits - _ONE) >> _DROPPED_BITS

    def histogram(
        self, nulls: Float32[Array, "edge null"], counted: Bool[Array, " null"]
    ) -> Int32[Array, " bin"]:
        """Pool a chunk of nulls."""
        bins = jnp.where(counted[None], self.bins(nulls), N_BINS)
        return count_cells(bins, N_BINS + 1)[:-1]

    def q_values(
        self, weights: np.ndarray, histogram: np.ndarray, resolution: Any, exact: bool
    ) -> dict[str, np.ndarray]:
        """Benjamini-Hochberg on the pooled p, and the standard error of that count."""
        # Nulls that tie with an edge but for rounding must count against it.
        weights = (weights * (1 - 2e-6) - resolution).astype(np.float32)
        bins = np.asarray(self.bins(weights[:, None]))[:, 0]
        false = 1 + np.cumsum(histogram[::-1])[::-1]
        called = np.cumsum(np.bincount(bins, minlength=N_BINS)[::-1])[::-1]
        expected = false / (1 + histogram.sum()) * len(bins)
        rate = (expected + (0 if exact else _DOUBT)) / np.maximum(called, 1)
        q = np.minimum.accumulate(rate).clip(max=1)[bins]
        return {"q": q, "q_se": q / np.sqrt(false[bins])}
