"""Sparse Bayesian regression as a sum of single effects (Wang et al. 2020).

Each effect's posterior is exact given the mean of the others, so a few sweeps over the
effects fit every target at once in matrix products.
"""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..._xla.axes import cross, fold
from .effects import Columns, LogOdds, Targets, chances, stored

_SWEEPS = 4
_EFFECT = 0.2  # A coefficient's prior variance, as a share of the response's.


def susie(
    columns: Columns, response: Targets, log_prior: LogOdds, n_effects: int
) -> Float[Array, "effect column target batch"]:
    """Each effect's log odds of each column, for data of length one."""

    def refit(step: Array, carried: tuple) -> tuple:
        (residual, variance), *every = carried
        number = step % n_effects
        fit, own_variance = stored(jax.tree.map(lambda x: x[number], every[0]))
        noise = (fold(jnp.add, residual**2) + variance).clip(1e-6) / len(residual)
        residual += fit
        overlap = stored(cross(columns.values, residual))
        ridge, gain = stored((noise[None] / _EFFECT, 0.5 / noise[None]))
        shrunk = 1 / (1 + ridge)
        shrunk, cost = stored((shrunk, jnp.log(shrunk * ridge) / 2))
        odds = stored(cost + overlap * overlap * shrunk * gain + log_prior)
        share, scale = chances(odds)
        mean = stored(share * overlap * shrunk)
        fit = cross(columns.transposed, mean) * scale[None]
        second = scale * fold(jnp.add, shrunk * (mean * overlap + share * noise[None]))
        new_variance = (second - fold(jnp.add, fit**2)).clip(0)
        return (residual - fit, variance - own_variance + new_variance), *jax.tree.map(
            lambda x, y: lax.dynamic_update_index_in_dim(x, y, number, 0),
            tuple(every),
            ((fit, new_variance), odds),
        )

    response *= lax.rsqrt(fold(jnp.add, response**2).clip(1e-8))[None]
    nothing = jnp.zeros_like(response), jnp.zeros_like(response[0])
    effects = jax.tree.map(lambda x: jnp.repeat(x[None], n_effects, 0), nothing)
    odds = jnp.zeros((n_effects, len(log_prior), *response.shape[1:]), response.dtype)
    start = (response, nothing[1]), effects, odds
    return lax.fori_loop(0, _SWEEPS * n_effects, refit, start)[2]
