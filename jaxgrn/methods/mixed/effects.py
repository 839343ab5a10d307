"""A few large effects on top of the background, found one after another.

Each effect picks one column, or none, given the mean of the effects before it: one
sweep of SuSiE (Wang et al. 2020), with a dense background as in Cui et al. 2024.
"""

import functools
import math
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int32

from ..._xla.axes import cross, fold, product
from ...core.samples import Samples
from ..contract import Weights
from ..hubs import log_prior
from .background import Background, Columns, Overlaps
from .tails import widening
from .twins import twin_groups

# The prior variance of an effect, as a share of the variance that is to be explained.
EFFECT = 0.2
# With this many regulators, their bulk counts for half as a measure of the noise.
_HALF_BULK = 30
_WIDEST_ODDS = 60.0  # In logs. Wider ones are scaled to this, to fit float32.
_PLAUSIBLE = 20  # A twin that is this many times less likely begins to lose weight.

Each = Float[Array, "1 target batch"]
_stored = lax.optimization_barrier


class Effects(NamedTuple):
    """What it takes to fit effects, beside the background."""

    sources: Float[Array, "sample source #batch"]
    squares: Float[Array, "column 1 #batch"]
    gram: tuple[Array, ...]  # The columns' inner products, or their two thin factors.
    twins: Int32[Array, "source #batch"]

    @classmethod
    def of(cls, columns: Columns, background: Background) -> Self:
        x, weighted = columns[:, : len(background.release)], background.weighted
        is_narrow = columns.shape[1] < 2 * len(columns)
        gram = (
            (cross(weighted, columns),)
            if is_narrow
            else (columns, weighted.swapaxes(0, 1))
        )
        return cls(x, fold(jnp.add, weighted * columns)[:, None], gram, twin_groups(x))

    def times_gram(self, coefficients: Overlaps) -> Overlaps:
        return functools.reduce(lambda x, y: product(y, x), self.gram, coefficients)


def evidence(
    effects: Effects,
    background: Background,
    samples: Samples,
    prior: Float[Array, "source target #batch"],
    penalty: Float[Array, ""],
    n_effects: int,
) -> Weights:
    """Minus the log of the probability that no effect picks a source, with its sign."""
    y, n_sources = samples.targets, len(prior)
    fit = background.overlaps(y, samples.itself)
    fitted = fold(jnp.add, cross(effects.sources, y) * fit.shared[:n_sources]) / penalty
    total = (1 - fitted[None] + fit.own**2).clip(1e-6)
    freed = _stored(fit.freed)
    squares = _stored((effects.squares + freed**2).clip(1e-6))
    n_shapes = len(squares) // n_sources
    prior_odds = log_prior(prior, n_shapes)
    present = (prior > 0).astype(y.dtype)
    # From a sum of magnitudes to the deviation of a normal bulk, as far as it is one.
    count = fold(jnp.add, present)[None]
    to_bulk = jnp.pi / 2 * count**2 / (count**4 + float(_HALF_BULK) ** 4)
    standard = _stored(present * lax.rsqrt(squares[:n_sources]))
    heaviness = jnp.tile(background.heaviness, (n_shapes, 1))
    wider = _stored(widening(heaviness, samples.inputs["heaviness"]))

    def by_source(x: Overlaps) -> Weights:
        return fold(jnp.add, x.reshape(n_shapes, n_sources, *x.shape[1:]))

    def add_effect(effect: Array, state: tuple) -> tuple:
        overlaps, left, found, signs = state
        bulk = fold(jnp.add, jnp.abs(overlaps[:n_sources]) * standard)[None]
        noise = _stored(jnp.maximum(left / len(y), to_bulk * bulk**2))
        # `worth` counts the samples, or fewer where the bulk is wider than chance.
        worth, room = _stored((left / noise, EFFECT * total / noise))
        explained = (overlaps**2 / (squares * left)).clip(max=1 - 1e-4)
        gain = -worth * jnp.log1p(-explained) / wider
        odds = (gain - jnp.log1p(room * squares)) / 2 + prior_odds
        top = lax.stop_gradient(fold(jnp.maximum, odds := _stored(odds)).clip(0))[None]
        scale = _stored(_WIDEST_ODDS / top.clip(_WIDEST_ODDS))
        share = _stored(jnp.exp(((odds - top) * scale).clip(-_WIDEST_ODDS)))
        none = jnp.exp(-top * scale)
        surprise, whole = _surprise(by_source(share), none, scale, effects.twins)
        share /= whole
        mean = _stored(share * overlaps / squares)
        left -= fold(jnp.add, mean * overlaps)[None]

        def rest() -> Overlaps:
            own = freed * fold(jnp.add, freed * mean)[None]
            return overlaps - effects.times_gram(mean) - own

        overlaps = lax.cond(effect < n_effects - 1, rest, lambda: overlaps)
        left = jnp.maximum(left, 1e-4 * total)
        return overlaps, left, found + surprise, signs + by_source(mean)

    nothing = jnp.zeros((n_sources, *y.shape[1:]), y.dtype)
    start = fit.overlaps, total, nothing, nothing
    found, signs = lax.fori_loop(0, n_effects, add_effect, start)[2:]
    return jnp.where(signs < 0, -found, found)


def _surprise(
    shares: Weights, none: Each, scale: Each, twins: Int32[Array, "source #batch"]
) -> tuple[Weights, Each]:
    """-log(1 - probability) of each source's group of twins; and the sum of the shares.

    Twins would split a certain effect into doubtful ones, so each that the data cannot
    rule out has the evidence of them all.
    """

    def pooled(shares: Array, twins: Array) -> Array:
        return jax.ops.segment_sum(shares, twins, len(twins))[twins]

    if twins.shape[1] == 1:
        groups = _stored(pooled(shares, twins[:, 0]))
    else:
        groups = jax.vmap(pooled, -1, -1)(shares, twins)
    whole = _stored(fold(jnp.add, shares)[None] + none)
    # Subtracting the leading group from the whole would leave only rounding.
    leads = groups > 0.6 * whole
    rest = _stored(fold(jnp.add, jnp.where(leads, 0, shares))[None] + none)
    minor = -jnp.log1p(-(groups / whole).clip(max=0.6))
    surprise = jnp.where(leads, jnp.log(whole) - jnp.log(rest), minor)
    behind = (jnp.log(shares) - jnp.log(groups)) / scale
    plausible = jnp.exp((behind + math.log(_PLAUSIBLE)).clip(-_WIDEST_ODDS, 0))
    return surprise / scale * plausible, whole
