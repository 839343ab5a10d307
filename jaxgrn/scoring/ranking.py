"""Whether each edge ranks lower or higher in a null network than in the real one."""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int32

from ..batch.axes import count_cells, rows
from ..batch.sorting import doubled_ranks, merge, slack, sort

Verdicts = tuple[Bool[Array, "edge null"], Bool[Array, "edge null"]]

MAX_SORTED_EDGES = 2**14
_FRACTION_BITS, _DOUBLINGS = 11, 32
_N_BINS = 2**_FRACTION_BITS * _DOUBLINGS


class SortedRanks(eqx.Module):
    """Exact mean ranks."""

    ranks: Int32[Array, " edge"]
    resolution: ArrayLike

    @classmethod
    def of(cls, weights: Float[Array, " edge"], resolution: ArrayLike) -> Self:
        return cls(doubled_ranks(weights, slack(weights, resolution)), resolution)

    def compare(self, nulls: Float[Array, "edge null"]) -> Verdicts:
        # A weight's doubled rank is the number of these bounds that it has passed, so
        # two of them tell whether it ranks above or below its rank in the real network.
        ordered = sort(nulls)
        margin = slack(ordered, self.resolution)
        bounds = merge(ordered - margin, ordered + margin)
        return nulls < rows(bounds, self.ranks - 1), nulls > rows(bounds, self.ranks)


class BinnedRanks(eqx.Module):
    """Mean ranks of float32 magnitudes cut to 12 bits, found by counting.

    In a large network, sorting would cost many times what inference does. A verdict
    can differ from the exact one only if the edge has nearly the same rank in both.
    """

    ranks: Int32[Array, " edge"]
    top: Float[Array, ""]

    @classmethod
    def of(cls, weights: Float[Array, " edge"]) -> Self:
        top = 64 * jnp.where(weights.any(), weights.max(), 1)
        return cls(_counted_ranks(weights[:, None], top)[:, 0], top)

    def compare(self, nulls: Float[Array, "edge null"]) -> Verdicts:
        ranks = _counted_ranks(nulls, self.top)
        return ranks < self.ranks[:, None], ranks > self.ranks[:, None]


def _counted_ranks(
    weights: Float[Array, "edge null"], top: Float[Array, ""]
) -> Int32[Array, "edge null"]:
    def leading_bits(x: Array) -> Array:
        return x.view(jnp.int32) >> (23 - _FRACTION_BITS)

    bins = (leading_bits(weights) - leading_bits(top) + _N_BINS).clip(0, _N_BINS - 1)
    batch = weights.shape[1]
    cells = lax.optimization_barrier(
        bins * batch + jnp.arange(batch, dtype=jnp.int32)[None]
    )
    counts = count_cells(cells, _N_BINS * batch).reshape(_N_BINS, batch)
    ranks = 2 * lax.associative_scan(jnp.add, counts) - counts
    return lax.optimization_barrier(
        rows(lax.optimization_barrier(ranks).ravel(), cells)
    )
