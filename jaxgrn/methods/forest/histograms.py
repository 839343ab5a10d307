"""The best cut of each node, from the sums of its rows in each bin.

All sums are of integers, so they are exact, and the same in any order.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float32, Int32

from ..._xla.axes import fold, positions
from ..._xla.lists import IN_RANGE
from .bins import BINS
from .splitting import TIED

_stored = lax.optimization_barrier

# A row adds its draws to the low bits of a count, and one to the high bits.
ONE_ROW = 2**24
_DRAWS = ONE_ROW - 1
_TRACE = 1e-6  # Marks a cut that is allowed, even if it explains nothing.


class Cut(NamedTuple):
    """How each node is split."""

    possible: Bool[Array, " node"]  # Whether any candidate parts the node's rows.
    found: Bool[Array, " node"]  # Whether that explains anything.
    slot: Int32[Array, " node"]
    last: Int32[Array, " node"]  # The last bin that goes left.
    gain: Float32[Array, " node"]  # The drop in squared error.
    divisible: Bool[Array, "2 node"]  # Whether each child is large enough to split.


class _Mean(NamedTuple):
    """Each node's mean, whose whole part can be taken off without rounding."""

    weight: Float32[Array, " node"]
    whole: Int32[Array, " node"]
    fraction: Float32[Array, " node"]

    @classmethod
    def of(cls, count: Array, total: Array) -> Self:
        count = jnp.maximum(count & _DRAWS, 1)
        whole, weight = _stored(lax.div(total, count)), count.astype(jnp.float32)
        rest = (total - whole * count).astype(jnp.float32)
        return _stored(cls(weight, whole, rest / weight))

    def merit(
        self, count: Array, total: Array, min_leaf: int
    ) -> Float32[Array, "slot node"]:
        """The gain, over the node's weight, of sending these sums left."""
        count = count & _DRAWS
        weight = count.astype(jnp.float32)
        excess = (total - count * self.whole[None]).astype(jnp.float32)
        excess -= weight * self.fraction[None]
        other = self.weight[None] - weight
        merit = (excess**2 + _TRACE) / (weight * other)
        return jnp.where(jnp.minimum(weight, other) >= min_leaf, merit, 0)


def best_cut(sums: Int32[Array, "bin slot node sum"], min_leaf: int) -> Cut:
    """Cut each node. Of equally good regulators, the first slot wins.

    The sums are a count and a total, and perhaps a second pair to credit the cut by.
    """
    counts, totals, *credited = _stored(jnp.unstack(sums, axis=-1))
    in_all = fold(jnp.add, counts[:, 0])
    mean = _Mean.of(in_all, fold(jnp.add, totals[:, 0]))
    best = count = total = jnp.int32(0)
    for place in range(len(sums) - 1):
        count, total = count + counts[place], total + totals[place]
        # The bits of a positive float order alike. The last make way for the place.
        merit = mean.merit(count, total, min_leaf).view(jnp.int32)
        best = jnp.maximum(best, merit & -BINS | place)
    best = _stored(best)
    top = fold(jnp.maximum, best)
    ticket = (len(best) - 1 - positions(best)) * BINS + (best & BINS - 1)
    ticket = fold(jnp.maximum, jnp.where(best >= top[None] - TIED, ticket, 0))
    slot, last = _stored((len(best) - 1 - ticket // BINS, ticket & BINS - 1))

    def chosen(x: Array) -> Int32[Array, "bin node"]:
        return _stored(
            x.at[positions(x[:, 0]), slot[None], positions(slot)[None]].get(**IN_RANGE)
        )

    def up_to(last: Array, x: Array) -> Array:
        return fold(jnp.add, jnp.where(positions(x) <= last[None], x, 0))

    counts = chosen(counts)
    left = up_to(last, counts)
    children = jnp.stack([left, in_all - left])
    # The number of rows wraps around, but not before there are 256 draws.
    one_row = (children > ONE_ROW) & (children < ONE_ROW + 256)
    divisible = ~one_row & (children & _DRAWS >= 2 * min_leaf)
    gain = (top & -BINS).view(jnp.float32) * mean.weight
    possible, found = gain > 0, gain > 4 * _TRACE
    if credited:  # Rows outside the bootstrap go by the middle of the gap.
        filled = (positions(counts) <= last[None]) & (counts != 0)
        last = (last + fold(jnp.maximum, jnp.where(filled, positions(counts), 0))) // 2
        pair = list(map(chosen, credited))
        mean = _Mean.of(*(fold(jnp.add, x) for x in pair))
        count, total = (up_to(last, x)[None] for x in pair)
        gain = mean.merit(count, total, 1)[0] * mean.weight
    return Cut(possible, found, slot, last, gain, divisible)
