"""Sparse Bayesian regression as a sum of single effects (Wang et al. 2020).

Each effect picks one column, or none. Its posterior is exact given the mean of the
others, so a few sweeps over the effects fit every target at once in matrix products.
"""

import math
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..._xla.axes import cross, fold, in_lanes
from ..encoding import residualise

Targets = Float[Array, "sample target batch"]

_SWEEPS = 4
# Prior variances of a coefficient, as shares of the variance that is to be explained.
_EFFECT, _OFFSET = 0.2, 0.03
_OFFSET_LOG_ODDS = -0.85
_IMPOSSIBLE = -1e30

_stored = lax.optimization_barrier


class Columns(NamedTuple):
    """Candidate predictors of length one, laid out for both products."""

    values: Float[Array, "sample column #batch"]
    transposed: Float[Array, "column sample #batch"]

    @classmethod
    def of(cls, values: Array) -> Self:
        return cls(values, _stored(values.swapaxes(0, 1)))


class _Group(NamedTuple):
    """Columns, and what each target's past leaves of their squares."""

    columns: Columns
    squares: Float[Array, "#column #target #batch"]

    @classmethod
    def of(cls, columns: Columns, past: Targets | None) -> Self:
        squares = jnp.ones((1, 1, 1), columns.values.dtype)
        if past is not None:
            squares = _stored((squares - cross(columns.values, past) ** 2).clip(1e-4))
        return cls(columns, squares)

    def posterior(self, residual: Targets, noise: Array, prior: float) -> tuple:
        """Were each column alone: its overlap, how that shrinks, and its evidence."""
        overlap = _stored(cross(self.columns.values, residual))
        ridge, gain = _stored((noise[None] / prior, 0.5 / noise[None]))
        shrunk = 1 / (self.squares + ridge)
        cost = jnp.log(shrunk * ridge) / 2
        if len(shrunk) == 1:
            shrunk, cost = _stored((shrunk, cost))
        return overlap, shrunk, cost + overlap * overlap * shrunk * gain


def evidence(
    columns: Columns,
    response: Targets,
    past: Targets | None,
    offsets: Float[Array, "sample series #batch"] | None,
    prior: Float[Array, "source target #batch"],
    n_effects: int,
) -> Float[Array, "source target batch"]:
    """Minus the log of the probability that no effect picks each source.

    Args:
        columns: Several shapes of each source, of which an effect picks one.
        response: What is to be explained, of length one.
        past: A column of each target's own that is always in its model.
        offsets: Columns that may each be in or out, and do not compete.
        prior: The relative chance of each source; 0 rules it out.
        n_effects: The most sources of one target.
    """
    shape = len(prior), *response.shape[1:]
    # With regulators in common, every target of every dataset is just a lane.
    if columns.values.shape[2] == 1:
        response, past, prior = jax.tree.map(
            lambda x: in_lanes(x, shape[1:])[:, None], (response, past, prior)
        )
    response = residualise(past, response)
    response *= lax.rsqrt(fold(jnp.add, response**2).clip(1e-8))[None]
    sources = _Group.of(columns, past)
    series = None if offsets is None else _Group.of(Columns.of(offsets), past)
    n_shapes = len(columns.transposed) // len(prior)
    chance = prior / (n_shapes * fold(jnp.add, prior).clip(1e-30))[None]
    log_prior = jnp.where(
        prior > 0, jnp.log(jnp.where(prior > 0, chance, 1)), _IMPOSSIBLE
    )
    log_prior = _stored(jnp.tile(_stored(log_prior), (n_shapes, 1, 1)))

    def refit(state: tuple, effect: tuple, competing: bool) -> tuple:
        (residual, variance), (fit, own_variance) = state, effect
        noise = (fold(jnp.add, residual**2) + variance).clip(1e-6) / len(residual)
        group = sources if competing else series
        assert group is not None
        residual += fit
        overlap, shrunk, odds = group.posterior(
            residual, noise, _EFFECT if competing else _OFFSET
        )
        if competing:
            odds = _stored(odds + log_prior)
            top = _stored(lax.stop_gradient(fold(jnp.maximum, odds).clip(0)))
            share = _stored(jnp.exp((odds - top[None]).clip(-40)))
            scale = _stored(1 / (fold(jnp.add, share) + jnp.exp(-top)))
        else:
            share, scale = jax.nn.sigmoid(odds + _OFFSET_LOG_ODDS), jnp.ones_like(noise)
        mean = _stored(share * overlap * shrunk)
        fit = residualise(past, cross(group.columns.transposed, mean) * scale[None])
        second = group.squares * shrunk * (mean * overlap + share * noise[None])
        second = scale * fold(jnp.add, second)
        new_variance = (second - fold(jnp.add, fit**2)).clip(0)
        return (residual - fit, variance - own_variance + new_variance), (
            (fit, new_variance),
            odds,
        )

    def refit_effect(number: Array, carried: tuple) -> tuple:
        state, *every = carried
        effect = _stored(jax.tree.map(lambda x: x[number], every[0]))
        state, new = refit(state, effect, competing=True)
        return state, *jax.tree.map(
            lambda x, y: lax.dynamic_update_index_in_dim(x, y, number, 0),
            tuple(every),
            new,
        )

    def sweep(_: int, carried: tuple) -> tuple:
        state, offset, effects, odds = carried
        if series is not None:
            state, (offset, _) = refit(state, offset, competing=False)
        state, effects, odds = lax.fori_loop(
            0, n_effects, refit_effect, (state, effects, odds)
        )
        return state, offset, effects, odds

    nothing = jnp.zeros_like(response), jnp.zeros_like(response[0])
    effects = jax.tree.map(lambda x: jnp.repeat(x[None], n_effects, 0), nothing)
    no_odds = jnp.zeros(
        (n_effects, len(log_prior), *response.shape[1:]), response.dtype
    )
    start = (response, nothing[1]), nothing, effects, no_odds
    odds: Array = lax.fori_loop(0, _SWEEPS, sweep, start)[3]
    by_source = _log_sum(odds.reshape(n_effects, n_shapes, len(prior), -1))
    padded = fold(jnp.add, _stored(_surprise(by_source)))
    return padded[:, : math.prod(shape[1:])].reshape(shape)


def _log_sum(x: Float[Array, "effect n *rest"]) -> Float[Array, "effect *rest"]:
    top = lax.stop_gradient(fold(jnp.maximum, x, 1))
    total = fold(jnp.add, _stored(jnp.exp((x - top[:, None]).clip(-60))), 1)
    return _stored(top + jnp.log(total))


def _surprise(odds: Float[Array, "effect source lane"]) -> Array:
    """-log(1 - probability), given log odds against picking none; exact near 1 too."""
    total = _stored(jnp.logaddexp(_log_sum(odds), 0))[:, None]
    leads = odds - total > -0.5  # Of one source at most.
    others = jnp.logaddexp(_log_sum(_stored(jnp.where(leads, _IMPOSSIBLE, odds))), 0)
    minor = -jnp.log1p(-_stored(jnp.exp((odds - total).clip(-60, -0.5))))
    return jnp.where(leads, total - _stored(others)[:, None], minor)
