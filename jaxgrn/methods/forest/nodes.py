"""The nodes that one step splits, and sums over their rows.

A lane is one target of one dataset, and arrays are `[..., tree, row, lane]`. A large
node is split alone, by a scan in an order that all lanes share. Small nodes are split
all at once, by comparing each row with its neighbours. Neither sorts or scatters.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32

from ..._xla.axes import along, fold, pick, positions, rows
from ..._xla.sorting import sort

_stored = lax.optimization_barrier

ROW = -2
RUN = 56  # The most rows that one unrolled scan covers.
_PLACES = 64


class Features(NamedTuple):
    """Regulators on the rows of each tree. Lanes may share them."""

    value: Float[Array, "slot tree row #lane"]
    rank: Int32[Array, "slot tree row #lane"]  # Equal values have equal ranks.
    # The rows by rising value, each with its rank above it; negative inside a tie.
    order: Int32[Array, "slot tree row #lane"]

    @classmethod
    def of(cls, value: Array, rank: Array) -> Self:
        by_row = jnp.moveaxis(rank, ROW, 0)
        keys = sort(by_row << 16 | positions(by_row))
        tied = jnp.concatenate([keys[1:] >> 16 == keys[:-1] >> 16, keys[:1] >= 0])
        order = jnp.where(tied, keys | -(2**31), keys)
        return cls(value, rank, jnp.moveaxis(order, 0, ROW))


class Targets(NamedTuple):
    """The target in the nodes being split."""

    # A row's weighted residual from its node's mean, in units, above its count in the
    # low byte: one integer sum then adds up both, exactly. Other rows are zero.
    packed: Int32[Array, "tree row lane"]
    unit: Float[Array, "tree #row lane"]
    weight: Float[Array, "tree #row lane"]  # The node's total count.
    error: Float[Array, "tree #row lane"]  # Its squared error.
    least: Float[Array, "tree #row lane"]  # The least product of its children's counts.

    @classmethod
    def of(cls, nodes: "Nodes", draws: Array, y: Array, min_leaf: int) -> Self:
        weight = nodes.total(lambda draws: draws, draws)
        mean = _stored(nodes.total(jnp.multiply, draws, y) / jnp.maximum(weight, 1))
        error = nodes.total(lambda w, y, mean: w * (y - mean) ** 2, draws, y, mean)
        # No sum over a run or a small node exceeds 2**23 units (Cauchy-Schwarz).
        unit = _stored(jnp.sqrt(jnp.minimum(weight, 255) * error + 1e-20) * 2.0**-23)
        residuals = (draws * (y - mean) * _stored(1 / unit)).astype(jnp.int32)
        packed = jnp.where(nodes.active, residuals << 8 | draws.astype(jnp.int32), 0)
        least = min_leaf * jnp.maximum(weight - min_leaf, min_leaf)
        return cls(_stored(packed), unit, weight, error, _stored(least))

    def unpacked(self, sums: Int32[Array, "..."]) -> tuple[Array, Array]:
        """The count and the residual in a sum of packed rows."""
        return (sums & 0xFF).astype(self.unit.dtype), (sums >> 8).astype(
            self.unit.dtype
        )

    def merit(self, count: Array, total: Array) -> Int32[Array, "..."]:
        """The worth of sending these sums left, or zero if a side is too small.

        It is the bits of a positive float, which order alike and compare faster.
        """
        sizes = count * (self.weight[None] - count)
        worth = jnp.where(sizes >= self.least[None], (total**2 + 1) / sizes, 0)
        return worth.astype(jnp.float32).view(jnp.int32)

    def gain(self, merit: Int32[Array, "tree #row lane"]) -> Array:
        """The drop in squared error."""
        return (
            merit.view(jnp.float32).astype(self.unit.dtype) * self.unit**2 * self.weight
        )


class OneNode(NamedTuple):
    """One node in each lane."""

    labels: Int32[Array, "tree row lane"]
    node: Int32[Array, "tree 1 lane"]

    @property
    def active(self) -> Bool[Array, "tree row lane"]:
        return self.labels == self.node

    def total(self, term: Callable[..., Array], *columns: Array) -> Array:
        """Each node's sum of a function of its rows."""

        def masked(labels: Array, node: Array, *parts: Array) -> Array:
            values = term(*parts)
            return jnp.where(_like(labels == node, values), values, 0)

        return _over_rows(jnp.add, masked, self.labels, self.node, *columns)

    def largest(self, x: Array, floor: float = 0) -> Array:
        """Each node's largest value. Rows of no node must hold `floor`."""
        return _over_rows(jnp.maximum, lambda x: x, x)

    def cuts(self, targets: Targets, features: Features) -> tuple[Array, Array]:
        """Each regulator's best merit, and the highest rank that it sends left."""
        n_slots, n_trees, n_rows, _ = features.order.shape
        n_lanes, runs = self.active.shape[-1], math.ceil(n_rows / RUN)
        # The same place in every run at once, as [place, slot, tree, run, lane].
        order = features.order.reshape(n_slots, n_trees, runs, n_rows // runs, -1)
        order = jnp.moveaxis(order, 3, 0)
        tree = lax.broadcasted_iota(jnp.int32, order.shape, 2)
        index, order = _stored((tree * n_rows + (order & 0xFFFF), order))

        def in_order() -> list[Array]:
            packed = targets.packed.reshape(-1, n_lanes)
            if index.shape[-1] == 1:
                return [rows(packed, place[..., 0]) for place in index]
            return [pick(packed, place) for place in index]

        def before_each_run(totals: Array) -> Array:
            earlier = jnp.tri(runs, k=-1, dtype=totals.dtype)[None, None, :, :, None]
            return fold(jnp.add, earlier * totals[:, :, None], 3)

        totals = targets.unpacked(_stored(_pairwise(jnp.add, in_order())))
        starts = list(map(before_each_run, _stored(totals))) if runs > 1 else None
        index = _stored(index)  # Or the two passes would share one stored copy.
        best = sums = jnp.int32(0)
        for place, (packed, key) in enumerate(zip(in_order(), order, strict=True)):
            sums += packed
            left = targets.unpacked(sums)
            merit = targets.merit(*(map(jnp.add, left, starts) if starts else left))
            # The merit's last bits make way for the place.
            best = jnp.maximum(best, jnp.where(key >= 0, merit & -_PLACES | place, 0))
        best = _stored(best)
        run = lax.broadcasted_iota(jnp.int32, best.shape, 2)
        place = _stored(run * len(index) + (best & _PLACES - 1))
        limit = along(features.order, place, ROW) >> 16
        return best & -_PLACES, limit


class SmallNodes(NamedTuple):
    """Every node of each lane, where a node's rows are within `reach` of each other."""

    labels: Int32[Array, "tree row lane"]
    reach: int

    @property
    def active(self) -> Bool[Array, "tree row lane"]:
        return self.labels >= 0

    def _neighbours(self, x: Array) -> list[Array]:
        n_rows, axis = x.shape[ROW], x.ndim + ROW
        if n_rows <= 2 * self.reach + 1:
            x = _stored(x)
            return [lax.index_in_dim(x, row, axis) for row in range(n_rows)]
        widths = [(0, 0)] * axis + [(self.reach, self.reach), (0, 0)]
        x = _stored(jnp.pad(x, widths))
        shifts = range(2 * self.reach + 1)
        return [lax.slice_in_dim(x, shift, shift + n_rows, 1, axis) for shift in shifts]

    def total(self, term: Callable[..., Array], *columns: Array) -> Array:
        """Give each row its node's sum of a function of the rows."""
        return _stored(_pairwise(jnp.add, self._within_node(term(*columns), 0)))

    def largest(self, x: Array, floor: float = 0) -> Array:
        """Give each row its node's largest value, which is at least `floor`."""
        return _stored(_pairwise(jnp.maximum, self._within_node(x, floor)))

    def _within_node(self, x: Array, otherwise: float) -> list[Array]:
        labels = _like(self.labels, x)
        pairs = zip(self._neighbours(labels), self._neighbours(x), strict=True)
        return [
            jnp.where(theirs == labels, value, otherwise) for theirs, value in pairs
        ]

    def cuts(self, targets: Targets, features: Features) -> tuple[Array, Array]:
        """The merit of cutting each regulator just above each row, and that rank."""
        packed = self._neighbours(targets.packed[None])

        def sum_below(keys: Array, limit: Array) -> Array:
            pairs = zip(self._neighbours(keys), packed, strict=True)
            return _pairwise(
                jnp.add, [jnp.where(key < limit, x, 0) for key, x in pairs]
            )

        # Neighbours in earlier nodes have lower keys too, so they are taken off again.
        floor = (self.labels & -(2**16))[None]
        keys = _stored(floor | features.rank)
        sums = sum_below(keys, keys + 1) - _stored(sum_below(floor, floor))
        return targets.merit(*targets.unpacked(sums)), features.rank


def _like(x: Array, other: Array) -> Array:
    return lax.expand_dims(x, range(other.ndim - x.ndim))


def _over_rows(combine: Callable, term: Callable[..., Array], *columns: Array) -> Array:
    """Reduce a function of the rows, without storing it first."""
    n_rows = max(x.shape[ROW] for x in columns)
    ways = max(w for w in range(1, 17) if n_rows % w == 0)
    parts = [
        [x] * ways if x.shape[ROW] == 1 else jnp.split(x, ways, ROW) for x in columns
    ]
    x = _stored(_pairwise(combine, list(map(term, *parts))))
    return jnp.expand_dims(fold(combine, x, x.ndim + ROW), ROW)


def _pairwise(combine: Callable, terms: list[Array]) -> Array:
    """Reduce as a tree, whose branches the processor overlaps."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return combine(_pairwise(combine, terms[:half]), _pairwise(combine, terms[half:]))


Nodes = OneNode | SmallNodes
