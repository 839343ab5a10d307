"""Nulls for time courses, which keep each gene's own dynamics."""

import itertools
import math
from typing import ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int32, UInt32

from .._xla.axes import rows
from .._xla.random import below, branch, permutations
from ..core.expression import Expression
from ..core.samples import Shape
from ..core.timeline import Timeline
from .base import Reordering

# `Nudge` stays within this many arrangements, so that p <= 0.05 means beating them all.
FEW_ARRANGEMENTS = 38
_ENOUGH_ARRANGEMENTS = 28  # With fewer, p <= 0.05 is out of reach of 100 nulls.


class _InTime(Reordering):
    def for_data(self, data: Expression, genes: list[str]) -> Self:
        if data.times is None:
            raise ValueError(
                f"The {self.name!r} null needs time series, and these data have no "
                "times. Give them `times`, or use the 'permute' or 'auto' null."
            )
        return self


class Series(_InTime):
    """Give each gene its own order of whole series.

    Exact, even where all genes follow one stimulus, but it takes five series with the
    same time points for p to reach 0.01.
    """

    def for_data(self, data: Expression, genes: list[str]) -> Self:
        if data.times is not None and Timeline.of(data.times).orders == 1:
            raise ValueError(
                "The 'series' null swaps series that have the same time points, and "
                f"no two do here ({data.describe()}). Use the 'auto' null."
            )
        return super().for_data(data, genes)

    def arrangements(self, shape: Shape) -> float:
        return _timeline(shape).orders

    def rows(
        self,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        shape: Shape,
    ) -> Int32[Array, "sample gene null"]:
        timeline = _timeline(shape)
        return _rearranged(timeline, _shuffled(timeline, branch(genes, numbers)))


class Shift(_InTime):
    """`Series`, then rotate each gene in time by one offset for all its series.

    It works on one series, but where genes share the timing of a stimulus, p gets too
    small as series are added.
    """

    exact: ClassVar = False

    def arrangements(self, shape: Shape) -> float:
        return _timeline(shape).orders * _timeline(shape).longest

    def rows(
        self,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        shape: Shape,
    ) -> Int32[Array, "sample gene null"]:
        timeline, stream = _timeline(shape), branch(genes, numbers)
        offset = below(stream, timeline.longest)
        return _rearranged(timeline, _shuffled(timeline, stream), offset)


class Nudge(_InTime):
    """`Series`, with the least rotation in time that lets p reach 0.05.

    For fewer than five series. Small offsets keep most of the timing that genes share
    with a stimulus. Where even all offsets are too few, as in one series, time is also
    reversed. The arrangements are visited in turn, so p has almost no sampling error.
    """

    exact: ClassVar = False

    def arrangements(self, shape: Shape) -> float:
        timeline = _timeline(shape)
        if timeline.orders > math.factorial(7):
            raise ValueError(
                f"The 'nudge' null is for a few series, not {len(timeline.lengths)}. "
                "Use the 'series' null, which is exact."
            )
        return timeline.orders * math.prod(self._moves(timeline))

    def _moves(self, timeline: Timeline) -> tuple[int, int]:
        """The number of offsets, and of directions of time."""
        orders, length = timeline.orders, timeline.longest
        directions = 2 if orders * length < _ENOUGH_ARRANGEMENTS and length > 2 else 1
        fixed = orders * directions
        offsets = max(1, (max(FEW_ARRANGEMENTS, length) // fixed - 1) | 1)
        if fixed * offsets < _ENOUGH_ARRANGEMENTS:
            offsets += 2
        return min(offsets, length), directions

    def rows(
        self,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        shape: Shape,
    ) -> Int32[Array, "sample gene null"]:
        timeline, total = _timeline(shape), int(self.arrangements(shape))
        offsets, directions = self._moves(timeline)
        # A stride near the golden section spreads any run of nulls over all of them.
        strides = itertools.count(round(0.382 * total))
        stride = next(s for s in strides if math.gcd(s, total) == 1)
        turn = (below(genes, total) + numbers % total * stride) % total
        turn, offset = jnp.divmod(lax.optimization_barrier(turn), offsets)
        order, backwards = jnp.divmod(turn, directions)
        series = jnp.asarray(_every_order(timeline).T)[:, order]
        if (steady := np.equal(timeline.lengths, 1)).any():
            shuffled = _shuffled(timeline, branch(genes, numbers))
            series = jnp.where(steady[:, None, None], shuffled, series)
        return _rearranged(timeline, series, offset - offsets // 2, backwards == 1)


def _timeline(shape: Shape) -> Timeline:
    assert shape.timeline is not None  # `for_data` has seen to it.
    return shape.timeline


def _ungrouped(timeline: Timeline) -> np.ndarray:
    """Where each series stands when they are listed group by group."""
    return np.argsort(np.concatenate(timeline.alike))


def _every_order(timeline: Timeline) -> np.ndarray:
    orders = itertools.product(
        *(
            itertools.permutations(group)
            if timeline.lengths[group[0]] > 1
            else [tuple(group)]
            for group in timeline.alike
        )
    )
    return np.array([sum(order, ()) for order in orders])[:, _ungrouped(timeline)]


def _shuffled(
    timeline: Timeline, stream: UInt32[Array, "gene null"]
) -> Int32[Array, "series gene null"]:
    orders = [
        rows(jnp.asarray(group), permutations(branch(stream, -1, number), len(group)))
        for number, group in enumerate(timeline.alike)
    ]
    return jnp.concatenate(orders)[_ungrouped(timeline)]


def _rearranged(
    timeline: Timeline,
    series: Int32[Array, "series gene null"],
    offset: Int32[Array, "gene null"] | None = None,
    backwards: Bool[Array, "gene null"] | None = None,
) -> Int32[Array, "sample gene null"]:
    """The samples of these series, rotated by `offset`."""
    own, step = jnp.asarray(timeline.series), jnp.asarray(timeline.steps)[:, None, None]
    start = lax.optimization_barrier(rows(jnp.asarray(timeline.starts), series))
    if offset is not None:
        lengths = jnp.asarray(timeline.lengths, jnp.int32)[:, None, None]
        length = rows(lengths, own)
        if backwards is not None:
            step = jnp.where(backwards[None], length - 1 - step, step)
        step = step + rows(lax.optimization_barrier(offset[None] % lengths), own)
        step = jnp.where(step < length, step, step - length)
    return rows(start, own) + step
