"""q, a false discovery rate from the nulls of all edges pooled.

One edge's nulls cannot give a p small enough to survive thousands of tests. So a first
share of the nulls, the pilot, puts every edge on one scale, and the rest fill one
histogram on that scale. The data and those nulls are then treated exactly alike.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32, Int32

from .._xla.axes import count_cells
from .reducers import Chunk, Moments, NullWeight, Scores

# Bins are the leading bits of a float: 512 to each doubling of z + 4, from 1 to 4096.
_DROPPED_BITS = 14
N_BINS = 12 * 2 ** (23 - _DROPPED_BITS)
_ONE = 0x3F800000
# False edges added to those expected from an approximate null, whose tail is short.
_PSEUDOCOUNT = 0.1


class _Scale(NamedTuple):
    """The data's weights, and how to standardise each edge."""

    weights: Float32[Any, "1 edge 1"]
    mean: Float32[Any, "1 edge 1"]
    gain: Float32[Any, "1 edge 1"]

    def bins(self, weights: Float32[Any, "edge null"]) -> Int32[Any, "edge null"]:
        """The histogram bin of each standardised weight."""
        z = (weights - self.mean[0]) * self.gain[0]
        return ((z + 4).clip(1, 4095).view(np.int32) - _ONE) >> _DROPPED_BITS


class Pool(NamedTuple):
    moments: Moments
    histogram: Int32[Any, " bin"]


class DiscoveryRate(NullWeight):
    """NW and q, for one dataset.

    Args:
        exact: False if unrelated genes look a little unlike their nulls.
        shares_tail: Whether to give each edge's p in the pool too, as `pooled_p`.
    """

    exact: bool = eqx.field(static=True)
    shares_tail: bool = eqx.field(static=True, default=False)

    def start(self, weights: Array, factors: Any = None) -> _Scale:
        """One scale for all edges, on which weights less any factors fill the bins."""
        gain = jnp.ones_like(weights) if factors is None else 1 / factors
        gain *= 2000 / (weights * gain).max().clip(1e-30)
        return _Scale(weights, jnp.zeros_like(weights), gain)

    def update(self, own: _Scale, chunk: Chunk) -> Pool:
        bins = jnp.where(chunk.counted[None], own.bins(chunk.weights[..., 0]), N_BINS)
        return Pool(super().update(own, chunk), count_cells(bins, N_BINS + 1)[:-1])

    def merge(self, a: Pool, b: Pool) -> Pool:
        return Pool(super().merge(a.moments, b.moments), a.histogram + b.histogram)

    def after_stage(self, own: _Scale, sums: Pool, n_nulls: int) -> tuple[_Scale, Pool]:
        """After the pilot, give each edge its own nulls' scale, and empty the pool.

        The spread counts the reach of the upper tail beside the deviation, or edges
        with long tails would crowd the pool. A share of the typical spread steadies
        edges whose nulls barely vary.
        """
        mean, spread = sums.moments.mean_and_deviation(n_nulls)
        spread += (sums.moments.largest - mean).clip(0) / 3
        gain = 1 / np.hypot(spread, 0.2 * spread.mean(dtype=spread.dtype) or 1.0)
        scale = _Scale(own.weights, *(np.asarray(x, np.float32) for x in (mean, gain)))
        return scale, Pool(sums.moments, 0 * sums.histogram)

    def finish(self, own: _Scale, sums: Pool, n_nulls: Any) -> Scores:
        """Benjamini-Hochberg on the pooled p, and the standard error of that count."""
        # Nulls that tie with an edge but for rounding must count against it.
        bins = own.bins(own.weights[0] * (1 - 2e-6) - self.resolution)[None]
        false = 1 + np.cumsum(sums.histogram[::-1])[::-1]
        called = np.cumsum(np.bincount(bins.ravel(), minlength=N_BINS)[::-1])[::-1]
        p = false / (1 + sums.histogram.sum())
        if self.shares_tail:
            yield "pooled_p", p[bins]
        expected = p * bins.size
        rate = (expected + (0 if self.exact else _PSEUDOCOUNT)) / np.maximum(called, 1)
        q = np.minimum.accumulate(rate).clip(max=1)
        yield "q", q[bins]
        yield "q_se", (q / np.sqrt(false))[bins]
        yield from super().finish(own, sums.moments, n_nulls)


def pilot_size(n_nulls: int) -> int:
    """How many of the nulls set the scale."""
    return min(n_nulls // 2, 2048)
