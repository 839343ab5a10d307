"""Random numbers addressed by label, so that no draw depends on how work is cut up.

JAX's own generator costs more than inferring a small network. An integer hash is a
few vector instructions, and gives the same bits on every device.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float32, Int32, PRNGKeyArray, UInt32

from .sorting import sort

Stream = UInt32[Array, "..."]


def _mix(x: Stream) -> Stream:
    """A bijection of 32-bit words in which every input bit flips half the output."""
    x = (x ^ (x >> 16)) * np.uint32(0x21F0AAAD)
    x = (x ^ (x >> 15)) * np.uint32(0x735A2D97)
    return x ^ (x >> 15)


def _salt(label: ArrayLike) -> Stream:
    return _mix(jnp.asarray(label).astype(jnp.uint32) + np.uint32(0x9E3779B9))


def branch(stream: ArrayLike, *labels: ArrayLike) -> Stream:
    """32 random bits for each broadcast combination of a stream and integer labels."""
    bits = jnp.asarray(stream, jnp.uint32)
    for label in labels:
        bits = _mix(jnp.add(*jnp.broadcast_arrays(bits, _salt(label))))
    return bits


def draws_at(stream: Stream, places: Array) -> Stream:
    """Each stream's draws at these places, whose axes come first."""
    salt = _salt(places).reshape(places.shape + (1,) * stream.ndim)
    stream = jax.lax.expand_dims(stream, range(places.ndim))
    return _mix(jnp.add(*jax.lax.optimization_barrier((stream, salt))))


def sequence(stream: Stream, n: int) -> UInt32[Array, "n ..."]:
    """The first `n` draws of each stream."""
    return draws_at(stream, jnp.arange(n, dtype=jnp.uint32))


def uniform(bits: Stream) -> Float32[Array, "..."]:
    """Turn random bits into a number in [0, 1)."""
    return (bits >> 8).astype(jnp.int32).astype(jnp.float32) * 2.0**-24


def normal(bits: Stream) -> Float32[Array, "..."]:
    """Turn random bits into a standard normal number."""
    return 2**0.5 * jax.lax.erf_inv(2 * uniform(bits) - (1 - 2.0**-24))


def below(bits: Stream, limit: ArrayLike) -> Int32[Array, "..."]:
    """Turn random bits into a whole number in [0, limit)."""
    return (uniform(bits) * jnp.asarray(limit, jnp.float32)).astype(jnp.int32)


def permutations(
    stream: Stream, n: int, last: Array | None = None
) -> Int32[Array, "n ..."]:
    """One uniformly random order of `range(n)` for each stream.

    The numbers that `last` marks come at the end, in their own order.
    """
    low = np.int32(2 ** (n - 1).bit_length() - 1)
    bits = sequence(stream, n).astype(jnp.int32)
    if last is not None:
        bits = jnp.where(last, np.int32(2**31 - 1), bits >> 1)
    position = jax.lax.broadcasted_iota(jnp.int32, bits.shape, 0)
    return sort((bits & ~low) | position) & low


def from_key(key: PRNGKeyArray) -> UInt32[Array, ""]:
    """The stream that stands for a JAX key."""
    return branch(0, *jax.random.key_data(key))


def to_key(stream: UInt32[Array, ""], label: ArrayLike = 0) -> PRNGKeyArray:
    """A JAX key for users' own code, distinct for each label."""
    words = jnp.stack([stream, jnp.asarray(label).astype(jnp.uint32)])
    return jax.random.wrap_key_data(words, impl="threefry2x32")
