"""Regulators so alike that data can seldom tell which of them acts on a target."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int32

from ..._xla.axes import cross, positions

TWIN_CORRELATION = 0.95


def twin_groups(x: Float[Array, "sample source batch"]) -> Int32[Array, "source batch"]:
    """For regulators of length one: the first that each is joined to through twins."""
    close = jnp.abs(cross(x, x)) >= TWIN_CORRELATION

    def spread(state: tuple) -> tuple:
        groups = state[0]
        return jnp.where(close, groups[:, None], groups[None]).min(0), groups

    alone = positions(close[0])
    return lax.while_loop(lambda x: (x[0] != x[1]).any(), spread, (alone, alone - 1))[0]
