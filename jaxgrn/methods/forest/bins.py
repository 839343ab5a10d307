"""Putting the rows of a node in bins, by each of its candidate regulators."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int32, Integer, UInt32

from ..._xla.axes import count_cells, pick, rows
from ..._xla.lists import IN_RANGE
from ..._xla.random import below
from .planting import Ranked

_stored = lax.optimization_barrier

_BITS = 4
BINS = 2**_BITS
_WIDTH = 2**16 // BINS  # Of a bin, on a scale of 16 bits.
_PER_WORD = 31 // _BITS
_FARTHEST = 2**29  # On a linear scale.

# A column is one gene of one dataset. The last is flat, and so is never cut.
Scales = Integer[Array, "column sample"]
# Updates a total with each piece of the rows: their node, lane, sample and terms.
OverRows = Callable[[Callable[..., Array], Array], Array]


def scales_of(genes: Ranked, linear: bool) -> Scales:
    """Each sample's place on the scale that is cut: its value, or else its quantile."""
    value, rank = (x.reshape(len(x), -1) for x in genes)
    places = (value * _FARTHEST).astype(jnp.int32) if linear else _quantiles(rank)
    return jnp.pad(places.T, [(0, 1), (0, 0)])


def _quantiles(rank: Int32[Array, "sample gene"]) -> Integer[Array, "sample gene"]:
    """Quantiles in which a common value, such as zero, takes up about two bins.

    That parts it from its neighbours wherever the edges fall, and leaves the other bins
    to the other values.
    """
    n, n_genes = rank.shape
    gene = jnp.arange(n_genes, dtype=jnp.int32)[None]
    counts = count_cells(rank * n_genes + gene, rank.size).reshape(rank.shape)

    def narrowed(_: int, most: Array) -> Array:
        total = jnp.minimum(counts, most).sum(0, jnp.int32, keepdims=True)
        return 2 * total // (BINS - 1) + 1

    most = lax.fori_loop(0, 16, narrowed, jnp.full((1, n_genes), n, jnp.int32))
    spans = jnp.minimum(counts, most).astype(jnp.float32)
    ends = lax.cumsum(spans)
    quantile = (ends - spans / 2) / ends[-1:]
    # Bins are narrower in the tails, where a few samples can hold much of the variance.
    place = jnp.arccos(1 - 2 * quantile) / jnp.pi
    return pick((place * (BINS - 1) * _WIDTH).astype(jnp.uint16), rank)


class EvenBins(NamedTuple):
    """Bins of equal width, whose edges are shifted at random in each level.

    So any gap between two values can be cut, in time.
    """

    shift: Int32[Array, " lane"]
    # A sample's bins for several slots share a word, which one gather then fetches.
    words: Int32[Array, "word lane sample"]
    slots: int

    @classmethod
    def of(
        cls,
        scales: Scales,
        columns: Int32[Array, "slot lane"],
        streams: UInt32[Array, " lane"],
    ) -> Self:
        slots, shift = len(columns), _stored(below(streams, _WIDTH))
        n_words = math.ceil(slots / _PER_WORD)
        per_word = math.ceil(slots / n_words)
        columns = jnp.pad(columns, [(0, n_words * per_word - slots), (0, 0)])
        parts = _stored(list(columns.reshape(per_word, n_words, -1)))

        def field(number: int) -> Array:
            place = rows(scales, parts[number]).astype(jnp.int32) + shift[None, :, None]
            return place >> 16 - _BITS << _BITS * number

        words = functools.reduce(jnp.bitwise_or, map(field, range(per_word)))
        return cls(shift, _stored(words), slots)

    def bins(self, node: Array, lane: Array, sample: Array) -> Int32[Array, "slot row"]:
        n_words, n_lanes, n = self.words.shape
        first = jnp.arange(n_words, dtype=jnp.int32)[:, None] * (n_lanes * n)
        words = _stored(
            rows(self.words.ravel(), _stored(first + (lane * n + sample)[None]))
        )
        fields = jnp.arange(math.ceil(self.slots / n_words), dtype=jnp.int32)
        bins = words[None] >> _BITS * fields[:, None, None] & BINS - 1
        return _stored(bins.reshape(-1, len(sample)))[: self.slots]

    def limit(self, node: Array, lane: Array, slot: Array, last: Array) -> Array:
        """The highest place in the `last` bin that goes left."""
        return (last + 1) * _WIDTH - 1 - rows(self.shift, lane)


class TwoBins(NamedTuple):
    """The sides of one random cut, anywhere in a regulator's range within the node."""

    scales: Scales
    columns: Int32[Array, "slot lane"]
    cuts: Int32[Array, "node slot"]

    @classmethod
    def of(
        cls,
        scales: Scales,
        columns: Int32[Array, "slot lane"],
        luck: Float[Array, "node slot"],
        over_rows: OverRows,
    ) -> Self:
        def widen(
            ends: Array, node: Array, lane: Array, sample: Array, _: Array
        ) -> Array:
            place = _places(scales, columns, lane, sample)
            return ends.at[node].max(jnp.stack([-place, place], 1), **IN_RANGE)

        ends = over_rows(
            widen, jnp.full((len(luck), 2, len(columns)), -_FARTHEST, jnp.int32)
        )
        low, high = -ends[:, 0], ends[:, 1]
        cuts = low + ((high - low).astype(jnp.float32) * luck).astype(jnp.int32)
        return cls(scales, columns, _stored(jnp.minimum(cuts, high - 1)))

    def bins(self, node: Array, lane: Array, sample: Array) -> Int32[Array, "slot row"]:
        place = _places(self.scales, self.columns, lane, sample)
        return _stored((place > rows(self.cuts, node)).astype(jnp.int32).T)

    def limit(self, node: Array, lane: Array, slot: Array, last: Array) -> Array:
        return self.cuts.at[node, slot].get(**IN_RANGE)


def _places(
    scales: Scales, columns: Array, lane: Array, sample: Array
) -> Int32[Array, "row slot"]:
    return _stored(
        scales.at[_stored(rows(columns.T, lane)), sample[:, None]].get(**IN_RANGE)
    )


Bins = EvenBins | TwoBins
