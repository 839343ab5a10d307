"""Regulators so alike that data can seldom tell which of them acts on a target."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int32

from ..._xla.axes import cross, positions

# Twins leave at most this share of each other's variance unexplained. It is
# `_APART / samples`, since more samples tell closer genes apart, within these limits.
_APART, _LIMITS = 10, (0.02, 0.1)


def twin_groups(x: Float[Array, "sample source batch"]) -> Int32[Array, "source batch"]:
    """For regulators of length one: the first that each is joined to through twins."""
    close = cross(x, x) ** 2 >= 1 - float(np.clip(_APART / len(x), *_LIMITS))

    def spread(state: tuple) -> tuple:
        groups = state[0]
        return jnp.where(close, groups[:, None], groups[None]).min(0), groups

    alone = positions(close[0])
    return lax.while_loop(lambda x: (x[0] != x[1]).any(), spread, (alone, alone - 1))[0]
