"""Measured trajectories without their noise, by Kalman smoothing."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from ...core.timeline import Timeline

Genes = Float[Array, "sample gene batch"]

# The models that are averaged: how much of the signal lasts from one point to the next,
# and the signal's share of the variance.
_LASTING, _SIGNAL = (0.7, 0.9), (0.15, 0.4, 0.65, 0.85, 0.95, 0.99)


def smoothed(x: Genes, timeline: Timeline) -> Genes:
    """Each gene's expected signal, were it autoregressive under white noise."""
    lasting, signal = (grid.ravel() for grid in np.meshgrid(_LASTING, _SIGNAL))
    # The variances depend on the place in the series, and not on the data.
    ahead = np.tile(signal, (max(timeline.lengths) + 1, 1))
    for step, variance in enumerate(ahead[:-1]):
        known = variance * (1 - signal) / (variance + 1 - signal)
        ahead[step + 1] = lasting**2 * known + (1 - lasting**2) * signal
    steps = timeline.steps
    kept = lasting * (steps > 0)[:, None]
    kept_next = np.roll(kept, -1, 0)
    spread = ahead[steps] + 1 - signal
    gain = ahead[steps] / spread
    back = gain * (1 - signal) * kept_next / ahead[steps + 1]
    kept, kept_next, spread, gain, back = (
        jnp.asarray(table[..., None, None], x.dtype)
        for table in (kept, kept_next, spread, gain, back)
    )

    mean = x.mean(0, keepdims=True)
    change = (x - mean)[:, None]
    filtered = _recurrence(kept * (1 - gain), gain * change)
    errors = (change - kept * jnp.roll(filtered, 1, 0)) ** 2 / spread
    misfit = len(x) * jnp.log(errors.sum(0).clip(1e-12)) + jnp.log(spread).sum(0)
    signals = _recurrence(back, (1 - back * kept_next) * filtered, reverse=True)
    return mean + (jax.nn.softmax(-misfit / 2, 0)[None] * signals).sum(1)


def _recurrence(factors: Array, terms: Array, reverse: bool = False) -> Array:
    """Each value is a factor times the last, plus a term."""

    def advance(last: Array, new: tuple[Array, Array]) -> tuple[Array, Array]:
        value = new[0] * last + new[1]
        return value, value

    start = jnp.zeros_like(terms[0])
    return lax.scan(advance, start, (factors, terms), reverse=reverse)[1]
