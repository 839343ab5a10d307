"""Quantile levels, and the BDe score of many parent sets at once.

The score's gamma functions unroll into a product over samples: the chance of each
sample's level, given the earlier samples with the same parents' levels. Those are
counted in bit masks, so the cost does not grow with the size of the table. Many
samples are counted in the table itself.
"""

import math
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int32, UInt32

from ..._xla.axes import along, count_cells, fold, rows
from ..._xla.counting import log_gamma, log_of_count, members
from ..._xla.sorting import count_below
from ...core.samples import Samples
from ..encoding import ROUNDING

_stored = lax.optimization_barrier

_IMPOSSIBLE = -1e30
_MOST_MASKED = 192
# A code's mask for one level, and where two others start.
_LEVEL, _NEXT, _TOP = 7, 3, 6


def quantile_levels(
    x: Float[Array, "sample *gene"], n_levels: int
) -> Int32[Array, "sample *gene"]:
    """Banjo's levels: quantiles, or the distinct values if they are that few."""
    x = lax.stop_gradient(x)
    floor = x - ROUNDING * jnp.abs(x)
    at_most = count_below(floor, x, "right")
    # Climb through the distinct values; a gene still left over has too many.
    number, ceiling = jnp.zeros_like(at_most), jnp.zeros_like(at_most[:1])
    for _ in range(n_levels):
        ceiling = fold(jnp.minimum, jnp.where(at_most > ceiling, at_most, len(x)))[None]
        number += (at_most > ceiling).astype(jnp.int32)
    quantile = jnp.where(number > 0, (n_levels * at_most - 1) // len(x), 0)
    return jnp.where(ceiling == len(x), number, quantile)


def transitions_in_levels(samples: Samples, n_levels: int) -> Samples:
    """Code each gene's level and its top level; for a target, its next level too."""

    def coded(x: Array) -> Array:
        levels = quantile_levels(x, n_levels)
        return levels | fold(jnp.maximum, levels)[None] << _TOP

    paired, past, *_ = samples.encode(coded).lagged()
    both = past | (paired.targets & _LEVEL) << _NEXT
    return paired.replace(targets=both.astype(samples.dtype))


class Families(NamedTuple):
    """Scores sets of regulators, called slots, as parents of each target."""

    # For each sample, the earlier samples at the same level.
    alike: UInt32[Array, "word slot sample #target #batch"]
    alike_before: UInt32[Array, "word sample target batch"]
    alike_after: UInt32[Array, "word sample target batch"]
    levels: Int32[Array, "slot sample #target #batch"]
    before: Int32[Array, "sample target batch"]
    after: Int32[Array, "sample target batch"]
    most_levels: int
    n_levels: Float[Array, "slot #target #batch"]
    own_levels: Float[Array, "target batch"]
    allowed: Bool[Array, "slot target #batch"]
    prior_size: float
    max_parents: Int32[Array, "#target #batch"]
    self_forced: bool

    @classmethod
    def of_samples(
        cls,
        x: Int32[Array, "sample source #batch"],
        samples: Samples,
        n_levels: int,
        prior_size: float,
        max_parents: Array,
        self_forced: bool,
    ) -> Self:
        y = samples.targets.astype(jnp.int32)
        sample = jnp.arange(len(y), dtype=jnp.int32)
        earlier = members((sample[:, None] >= sample[None]).astype(jnp.int32), 1)[:, 0]

        def alike(levels: Array) -> Array:
            masks = members(levels, n_levels)[:, :, None]
            mine = masks[:, 0]
            for level in range(1, n_levels):
                mine = jnp.where(levels[None] == level, masks[:, level], mine)
            return _stored(mine & earlier[..., None, None])

        return cls(
            alike(x & _LEVEL).swapaxes(1, 2)[:, :, :, None],
            alike(y & _LEVEL),
            alike(y >> _NEXT & _LEVEL),
            (x & _LEVEL).swapaxes(0, 1)[:, :, None],
            y & _LEVEL,
            y >> _NEXT & _LEVEL,
            n_levels,
            ((x[0] >> _TOP) + 1).astype(samples.dtype)[:, None],
            ((y[0] >> _TOP) + 1).astype(samples.dtype),
            samples.candidates,
            prior_size,
            max_parents,
            self_forced,
        )

    def of(self, slots: Int32[Array, "slot target batch"]) -> Self:
        """Keep each target's own choice of regulators."""
        return self._replace(
            alike=_stored(along(self.alike, slots[None, :, None], 1)),
            levels=_stored(along(self.levels, slots[:, None], 0)),
            n_levels=along(self.n_levels, slots, 0),
            allowed=along(self.allowed, slots, 0),
        )

    def scores(self, sets: np.ndarray) -> Float[Array, "set target batch"]:
        """The log score of each row of slots, in which one past the last is padding."""
        with_self = self._scores(sets, True)
        return (
            with_self
            if self.self_forced
            else jnp.maximum(with_self, self._scores(sets, False))
        )

    def _scores(self, sets: np.ndarray, with_self: bool) -> Array:
        size = (sets < len(self.allowed)).sum(1, np.int32)[:, None, None] + with_self
        states = self.own_levels[None] if with_self else 1
        possible = size <= self.max_parents[None]
        for n_levels, allowed in zip(
            _members(self.n_levels, sets, 1),
            _members(self.allowed, sets, True),
            strict=True,
        ):
            states, possible = states * n_levels, possible & allowed
        n, *lanes = self.after.shape
        prior = jnp.broadcast_to(self.prior_size / states, (len(sets), *lanes))
        priors = _stored((prior[:, None], (prior / self.own_levels[None])[:, None]))
        score = self._by_sample
        if tabulates(n, self.most_levels, sets.shape[1]):
            score = self._by_table
        return jnp.where(possible, score(sets, with_self, *priors), _IMPOSSIBLE)

    def _by_table(
        self, sets: np.ndarray, with_self: bool, prior: Array, cell_prior: Array
    ) -> Float[Array, "set target batch"]:
        def by_lane(x: Array) -> Array:
            return _stored(jnp.moveaxis(x, -3, -1))  # Samples are the long axis here.

        base, shape = self.most_levels, prior[:, 0].shape
        cell = by_lane(self.after * base + self.before * with_self)[None]
        for parent in _members(by_lane(self.levels), sets, 0):
            cell = cell * base + parent
        width = math.prod(shape)
        lane = jnp.arange(width, dtype=jnp.int32).reshape(*shape, 1)
        cells = _stored(cell * width + _stored(lane))
        counts = count_cells(cells, base ** (2 + sets.shape[1]) * width)

        def rising(start: Array, steps: Array) -> Array:
            start, steps = start.reshape(1, width), steps.reshape(-1, width)
            terms = log_gamma(start + steps.astype(start.dtype))
            terms = jnp.where(steps > 0, terms - _stored(log_gamma(start)), 0)
            return fold(jnp.add, _stored(terms)).reshape(shape)

        given = fold(jnp.add, counts.reshape(base, -1))
        return rising(cell_prior, counts) - rising(prior, given)

    def _by_sample(
        self, sets: np.ndarray, with_self: bool, prior: Array, cell_prior: Array
    ) -> Float[Array, "set target batch"]:
        def count(counts: Array, word: tuple[Array, ...]) -> tuple[Array, None]:
            alike, before, after = _stored(word)
            same = before[None] if with_self else ~jnp.zeros_like(before[None])
            for parent in _members(alike, sets, np.uint32(2**32 - 1)):
                same &= parent
            both = lax.population_count(same) << 16 | lax.population_count(
                same & after[None]
            )
            return counts + both.astype(jnp.int32), None

        n, *lanes = self.alike_after.shape[1:]
        start = jnp.zeros((len(sets), n, *lanes), jnp.int32)
        counts = _stored(lax.scan(count, start, self[:3], unroll=n <= 32)[0])
        given = counts >> 16
        if not with_self:  # With no parent at all, every earlier sample is alike.
            empty = (sets == len(self.allowed)).all(1)[:, None, None, None]
            given = jnp.where(
                empty, lax.broadcasted_iota(jnp.int32, counts.shape, 1), given
            )
        seen, given = (counts & 0xFFFF).astype(prior.dtype), given.astype(prior.dtype)
        chances = _stored(log_of_count(_stored((cell_prior + seen) / (prior + given))))
        return fold(jnp.add, chances, 1)


def tabulates(n_samples: int, n_levels: int, n_parents: int) -> bool:
    """Whether a table is cheaper than masks, whose cost grows as samples squared."""
    return n_samples > max(_MOST_MASKED, n_levels ** (n_parents + 2) / 4)


def _members(x: Array, sets: np.ndarray, neutral: ArrayLike) -> list[Array]:
    """Each set's first row of `x`, its second and so on; `neutral` for padding."""
    x = _stored(jnp.concatenate([x, jnp.full_like(x[:1], neutral)]))
    return [rows(x, jnp.asarray(slots)) for slots in sets.T]
