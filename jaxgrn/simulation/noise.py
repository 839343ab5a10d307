"""Measurement noise: one normal draw per cell, scaled to any level."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt32

from .five_node import TIMES
from .motifs import GENES


def landscape_key(seed: int, names: Sequence[str]) -> UInt32[np.ndarray, "2"]:
    """The key data of one landscape's noise, the same in every process."""
    identity = json.dumps([seed, *(name.casefold() for name in names)])
    digest = hashlib.blake2b(identity.encode(), digest_size=8).digest()
    return np.frombuffer(digest, "<u4")


def unit_normal(
    key_data: UInt32[Array, "2"], k_a: Float[Array, ""], k_b: Float[Array, ""]
) -> Float[Array, "time gene"]:
    """The standard normal draw of one point, whichever grid it lies in."""
    key = jax.random.wrap_key_data(key_data, impl="threefry2x32")
    for k in (k_a, k_b):
        # In float32, so that a typed 0.1 and a computed one are the same point.
        bits = jax.lax.bitcast_convert_type(k.astype(jnp.float32), jnp.uint32)
        key = jax.random.fold_in(key, bits)
    return jax.random.normal(key, (len(TIMES), len(GENES)), k_a.dtype)


def add_noise(values: Any, noise: Any, draws: Any) -> Any:
    """Scale `values` so that the fraction `noise` is three standard deviations.

    Takes arrays or DataArrays, which broadcast.
    """
    return values * (1 + noise / 3 * draws)
