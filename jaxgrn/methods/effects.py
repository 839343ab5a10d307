"""Sparse Bayesian regression as a sum of single effects (Wang et al. 2020).

Each effect picks one column, or none. Its posterior is exact given the mean of the
others, so a few sweeps over the effects fit every target at once in matrix products.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..batch.axes import cross, fold, product
from ..batch.encoding import beyond

Targets = Float[Array, "sample target batch"]

_SWEEPS = 4
# Prior variances of a coefficient, as shares of the variance that is to be explained.
_EFFECT, _OFFSET = 0.2, 0.03
_OFFSET_LOG_ODDS = -0.85
_IMPOSSIBLE = -1e30


class _Columns(NamedTuple):
    """Candidate predictors of length one, and what a target's past leaves of them."""

    values: Float[Array, "sample column #batch"]
    squares: Float[Array, "column target batch"]

    def posterior(self, residual: Targets, noise: Array, prior: float) -> tuple:
        """Were each column alone: its coefficient's mean, variance, and evidence."""
        overlap = lax.optimization_barrier(cross(self.values, residual))
        shrunk = 1 / (self.squares + noise[None] / prior)
        mean, variance = overlap * shrunk, noise[None] * shrunk
        return (
            mean,
            variance,
            (jnp.log(variance / prior) + overlap * mean / noise[None]) / 2,
        )


def evidence(
    columns: Float[Array, "sample shape*source #batch"],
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

    def described(values: Array) -> _Columns:
        squares = fold(jnp.add, values * values)[:, None]
        shared = 0 if past is None else cross(values, past) ** 2
        return _Columns(values, (squares - shared).clip(1e-4))

    response = beyond(past, response)
    response *= lax.rsqrt(fold(jnp.add, response**2).clip(1e-8))[None]
    sources, series = (
        described(columns),
        None if offsets is None else described(offsets),
    )
    n_shapes = columns.shape[1] // len(prior)
    chance = prior / (n_shapes * fold(jnp.add, prior).clip(1e-30))[None]
    log_prior = jnp.where(
        prior > 0, jnp.log(jnp.where(prior > 0, chance, 1)), _IMPOSSIBLE
    )
    log_prior = jnp.tile(log_prior, (n_shapes, 1, 1))

    def refit(state: tuple, effect: tuple, competing: bool) -> tuple:
        (residual, doubt), (fit, own_doubt) = state, effect
        noise = (fold(jnp.add, residual**2) + doubt).clip(1e-6) / len(residual)
        group = sources if competing else series
        assert group is not None
        residual += fit
        mean, variance, odds = group.posterior(
            residual, noise, _EFFECT if competing else _OFFSET
        )
        if competing:
            odds = lax.optimization_barrier(odds + log_prior)
            top = lax.stop_gradient(fold(jnp.maximum, odds).clip(0))
            share = lax.optimization_barrier(jnp.exp((odds - top[None]).clip(-40)))
            share /= (fold(jnp.add, share) + jnp.exp(-top))[None]
        else:
            share = jax.nn.sigmoid(odds + _OFFSET_LOG_ODDS)
        fit = beyond(
            past, product(group.values, lax.optimization_barrier(share * mean))
        )
        second = fold(jnp.add, group.squares * share * (mean**2 + variance))
        new_doubt = (second - fold(jnp.add, fit**2)).clip(0)
        return (residual - fit, doubt - own_doubt + new_doubt), ((fit, new_doubt), odds)

    def sweep(_: int, carried: tuple) -> tuple:
        state, offset, effects, odds = carried
        if series is not None:
            state, (offset, _) = refit(state, offset, competing=False)
        state, (effects, odds) = lax.scan(
            lambda s, e: refit(s, e, True), state, effects
        )
        return state, offset, effects, odds

    nothing = jnp.zeros_like(response), jnp.zeros_like(response[0])
    effects = jax.tree.map(lambda x: jnp.repeat(x[None], n_effects, 0), nothing)
    no_odds = jnp.zeros(
        (n_effects, len(log_prior), *response.shape[1:]), response.dtype
    )
    start = (response, nothing[1]), nothing, effects, no_odds
    odds: Array = lax.fori_loop(0, _SWEEPS, sweep, start)[3]
    by_shape = odds.reshape(n_effects, n_shapes, *prior.shape[:2], -1)
    return fold(jnp.add, _surprise(_log_sum(by_shape, 1).swapaxes(0, 1)), 1)


def _log_sum(x: Array, axis: int) -> Array:
    top = lax.stop_gradient(fold(jnp.maximum, x, axis))
    gaps = (x - jnp.expand_dims(top, axis)).clip(-60)
    return top + jnp.log(fold(jnp.add, jnp.exp(gaps), axis))


def _surprise(odds: Float[Array, "source ..."]) -> Float[Array, "source ..."]:
    """-log(1 - probability), given log odds against picking none; exact near 1 too."""
    total = jnp.logaddexp(_log_sum(odds, 0), 0)[None]
    leads = odds - total > -0.5  # Of one source at most.
    others = jnp.logaddexp(_log_sum(jnp.where(leads, _IMPOSSIBLE, odds), 0), 0)[None]
    minor = -jnp.log1p(-jnp.exp((odds - total).clip(-60, -0.5)))
    return jnp.where(leads, total - others, minor)
