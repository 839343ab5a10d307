"""Random numbers addressed by label, so that no draw depends on how work is cut up.

JAX's own generator costs more than inferring a small network. An integer hash is a
few vector instructions, and gives the same bits on every device.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float32, Int32, PRNGKeyArray, UInt32

from .axes import pick, positions
from .sorting import sort

Stream = UInt32[Array, "..."]

# A sorted key holds a position and random bits. Past here too few bits are left.
MOST_SORTED = 2048
_ROUNDS = 4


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
    stream: Stream, n: int, held: Bool[Array, "n ..."] | None = None
) -> Int32[Array, "n ..."]:
    """A random order of `range(n)` for each stream. `held` numbers keep their place."""
    place = jax.lax.broadcasted_iota(jnp.int32, (n, *stream.shape), 0)
    if held is None:
        return _by_sorting(stream, n) if n <= MOST_SORTED else rotated(stream, place, n)
    # Held numbers take the last places, and the others the first, both in order.
    n_held = jax.lax.associative_scan(jnp.add, held.astype(jnp.int32))
    n_free, own = n - n_held[-1:], positions(held)
    slot = jax.lax.optimization_barrier(
        jnp.where(held, n_free + n_held - 1, own - n_held)
    )
    if n <= MOST_SORTED:
        return pick(_by_sorting(stream, n, held), slot)
    listed = jnp.put_along_axis(jnp.zeros_like(own), slot, own, 0, inplace=False)
    dealt = rotated(stream, jnp.where(held, 0, slot), n_free.clip(1))
    return jnp.where(held, place, pick(listed, dealt))


def permutations_within(
    stream: Stream,
    start: Int32[Array, " n"],
    size: Int32[Array, " n"],
    common: Stream | None = None,
) -> Int32[Array, "n ..."]:
    """Likewise within runs of `range(n)`, given the start and size of each one's.

    With a `common` stream, long orders cost a quarter: each is that stream's, stirred
    once more. It is as random, and all but unrelated to the others.
    """
    n, lanes = len(start), (1,) * stream.ndim
    start, size = (x.reshape(n, *lanes) for x in (start, size))
    if n > MOST_SORTED:
        place, rounds = positions(start) - start, _ROUNDS
        if common is not None:
            place, rounds = rotated(common, place, size, start), 1
        return start + rotated(stream, place, size, start, rounds)
    # A key is a random point in its run, as a fixed-point number, and then a position.
    bits = (n - 1).bit_length()
    fraction = 31 - 2 * bits
    point = (start << fraction) + below(sequence(stream, n), size << fraction)
    point = jnp.minimum(point, ((start + size) << fraction) - 1)
    return sort(point << bits | positions(point)) & (1 << bits) - 1


def _by_sorting(stream: Stream, n: int, last: Array | None = None) -> Array:
    low = np.int32(2 ** (n - 1).bit_length() - 1)
    bits = sequence(stream, n).astype(jnp.int32)
    if last is not None:
        bits = jnp.where(last, np.int32(2**31 - 1), bits >> 1)
    return sort((bits & ~low) | positions(bits)) & low


def rotated(
    stream: Stream,
    place: Array,
    n: ArrayLike,
    label: Array | None = None,
    rounds: int = _ROUNDS,
) -> Int32[Array, "n ..."]:
    """Where a keyed bijection of `range(n)` takes each place, with no sort.

    The numbers fill a square grid, whose last row may be short. Each row is rotated by
    a random amount of its own, then each column, several times: a Feistel network.
    Places with different labels get different bijections.
    """
    n = jnp.asarray(n, jnp.int32)
    bits = (32 - jax.lax.clz(n)) >> 1
    width, full_rows, rest = 1 << bits, n >> bits, n & (1 << bits) - 1
    row, column = place >> bits, place & width - 1
    salt = np.uint32(0) if label is None else jax.lax.optimization_barrier(_salt(label))

    def rotate(x: Array, length: Array, line: Array, key: Stream) -> Array:
        x = x + below(_mix(key[None] + (line.astype(jnp.uint32) + salt)), length)
        return jnp.where(x < length, x, x - length)

    keys = jax.lax.optimization_barrier(sequence(stream, 2 * rounds))
    for across, down in zip(keys[::2], keys[1::2], strict=True):
        column = rotate(column, jnp.where(row < full_rows, width, rest), row, across)
        row = rotate(row, full_rows + (column < rest).astype(jnp.int32), column, down)
        row, column = jax.lax.optimization_barrier((row, column))
    return row << bits | column


def from_key(key: PRNGKeyArray) -> UInt32[Array, ""]:
    """The stream that stands for a JAX key."""
    return branch(0, *jax.random.key_data(key))


def to_key(stream: UInt32[Array, ""], label: ArrayLike = 0) -> PRNGKeyArray:
    """A JAX key for users' own code, distinct for each label."""
    words = jnp.stack([stream, jnp.asarray(label).astype(jnp.uint32)])
    return jax.random.wrap_key_data(words, impl="threefry2x32")
