"""Gene-by-gene transformations that a reordering of samples commutes with."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int32

from .._xla.axes import fold
from .._xla.sorting import doubled_ranks
from ..core.samples import FLAT

ROUNDING = 1e-12  # Values this close, in proportion, are equal.


def unit_length(x: Float[Array, "sample *gene"]) -> Float[Array, "sample *gene"]:
    """Centre each gene and scale it to length one. A flat gene becomes zero."""
    # Measuring from the first sample keeps the digits of a faint signal, and dividing
    # by the span keeps squares from overflowing.
    change = x - x[:1]
    span = lax.stop_gradient(fold(jnp.maximum, jnp.abs(change)))[None]
    moves = span > FLAT / 4 * jnp.abs(x[:1])
    x = change * jnp.where(moves, 1 / jnp.where(moves, span, 1), 0)
    x = x - fold(jnp.add, x)[None] / len(x)
    return x * lax.rsqrt(jnp.where(moves, fold(jnp.add, x * x)[None], 1))


def within_range(x: Float[Array, "sample *gene"]) -> Float[Array, "sample *gene"]:
    """From 0 at each gene's lowest to 1 at its highest."""
    x = unit_length(x)
    x -= fold(jnp.minimum, x)[None]
    return x / fold(jnp.maximum, x).clip(1e-6)[None]


def residualise(
    past: Float[Array, "sample *gene"] | None, x: Float[Array, "sample *gene"]
) -> Float[Array, "sample *gene"]:
    """What each gene's own past, of length one, leaves unexplained of `x`."""
    return x if past is None else x - past * fold(jnp.add, past * x)[None]


def mid_ranks(x: Float[Array, "sample *gene"]) -> Int32[Array, "sample *gene"]:
    """Doubled mean ranks, in which values equal but for rounding are equal."""
    return doubled_ranks(x, ROUNDING * jnp.abs(x))
