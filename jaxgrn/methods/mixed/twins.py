"""Regulators so alike that data can seldom tell which of them acts on a target."""

from typing import Any

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int32

from ..._xla.axes import cross, positions


def are_twins(correlations: Any, n_samples: int) -> Any:
    """From 0.95 with up to 100 samples to 0.99 with 500, which tell more apart."""
    return correlations**2 >= 1 - min(max(10 / n_samples, 0.02), 0.1)


def twin_groups(x: Float[Array, "sample source batch"]) -> Int32[Array, "source batch"]:
    """For regulators of length one: the first that each is joined to through twins."""
    close = are_twins(cross(x, x), len(x))

    def spread(state: tuple) -> tuple:
        groups = state[0]
        return jnp.where(close, groups[:, None], groups[None]).min(0), groups

    alone = positions(close[0])
    return lax.while_loop(lambda x: (x[0] != x[1]).any(), spread, (alone, alone - 1))[0]
