"""Indexing and reducing the first axis in ways that XLA vectorises on a CPU."""

import functools
import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int32, Integer, Shaped

_FAN_IN = 32
_VECTOR = 16
_MOST_FLAT = 2**31 - 1  # One flat index is quicker than several, if it fits an int32.


def fold(combine: Callable[[Array, Array], Array], x: Array, axis: int = 0) -> Array:
    """Reduce an axis by combining whole slices, in a fixed order."""
    n = x.shape[axis]

    def slices(first: int) -> list[Array]:
        return [lax.index_in_dim(x, i, axis, keepdims=False) for i in range(first, n)]

    if n == 1:
        return slices(0)[0]
    if n <= _FAN_IN:
        return lax.optimization_barrier(functools.reduce(combine, slices(0)))
    ways = min(16, math.isqrt(n))
    width = n // ways
    parts = [
        lax.slice_in_dim(x, w * width, (w + 1) * width, 1, axis) for w in range(ways)
    ]
    shorter = lax.optimization_barrier(functools.reduce(combine, parts))
    folded = functools.reduce(
        combine, slices(ways * width), fold(combine, shorter, axis)
    )
    return lax.optimization_barrier(folded)


def in_lanes(x: Array, lanes: tuple[int, ...]) -> Shaped[Array, "... lane"]:
    """Broadcast the last axes to `lanes`, and join them, padded to whole vectors."""
    first = x.shape[: -len(lanes)]
    x = lax.optimization_barrier(jnp.broadcast_to(x, (*first, *lanes)))
    padding = [(0, 0)] * len(first) + [(0, -math.prod(lanes) % _VECTOR)]
    return lax.optimization_barrier(jnp.pad(x.reshape(*first, -1), padding))


def rows(
    x: Shaped[Array, "n *rest"], index: Integer[Array, " *index"]
) -> Shaped[Array, "..."]:
    """`x[index]`, for indices known to be in range."""
    if isinstance(x, np.ndarray):
        return x.T.take(index, -1).T
    return x.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def pick(x: Array, index: Int32[Array, "..."]) -> Array:
    """For each lane of `x[n, ...]`, its entry in row `index`. Lanes broadcast."""
    if x.size > _MOST_FLAT:
        return x[index, *jnp.indices(x.shape[1:], jnp.int32, sparse=True)]
    lanes = math.prod(x.shape[1:])
    lane = jnp.arange(lanes, dtype=jnp.int32).reshape(x.shape[1:])
    return rows(x.ravel(), jnp.add(*jnp.broadcast_arrays(index * lanes, lane)))


def along(x: Array, index: Int32[Array, "..."], axis: int) -> Array:
    """`take_along_axis` with broadcasting, for indices known to be in range."""
    if x.size > _MOST_FLAT:
        return jnp.take_along_axis(x, index, axis, mode="promise_in_bounds")
    step = math.prod(x.shape[axis:][1:])
    first = lax.index_in_dim(
        jnp.arange(x.size, dtype=jnp.int32).reshape(x.shape), 0, axis
    )
    first = lax.optimization_barrier(first)
    return rows(x.ravel(), jnp.add(*jnp.broadcast_arrays(index * step, first)))


def at_itself(
    itself: Bool[Array, "source target 1"], x: Float[Array, "source target batch"]
) -> Float[Array, "1 target batch"]:
    """Each target's entry as its own source, or 0 if it is no source."""
    own = along(x, itself.argmax(0, keepdims=True).astype(jnp.int32), 0)
    return lax.optimization_barrier(jnp.where(itself.any(0, keepdims=True), own, 0))


def count_cells(cells: Int32[Array, "..."], n_cells: int) -> Int32[Array, " n_cells"]:
    """How often each cell is named. Integer sums are the same in any order."""
    counts = jnp.zeros(n_cells, jnp.int32).at[lax.optimization_barrier(cells.ravel())]
    return counts.add(1, mode="promise_in_bounds", wrap_negative_indices=False)


def positions(x: Shaped[Array, "n *rest"]) -> Int32[Array, "n *rest"]:
    """The row number of every entry."""
    return lax.broadcasted_iota(jnp.int32, x.shape, 0)


def choose(
    eligible: Bool[Array, "n *rest"], priority: Integer[Array, "n *#rest"]
) -> Int32[Array, " *rest"]:
    """The eligible row of highest priority, which is 32 arbitrary bits; 0 if none."""
    low = 2 ** (len(eligible) - 1).bit_length() - 1
    ticket = (priority.astype(jnp.int32) & (2**31 - 1 - low)) | positions(priority)
    return fold(jnp.maximum, jnp.where(eligible, ticket, 0)) & low


def cross(
    x: Float[Array, "sample i #batch"], y: Float[Array, "sample j #batch"]
) -> Float[Array, "i j batch"]:
    """The inner product of every column of `x` with every column of `y`."""
    if x.shape[2] == 1:
        return jnp.tensordot(x[..., 0], y, (0, 0), precision="highest")
    if len(x) <= _FAN_IN and y.shape[1] <= 16:  # Too small for a matrix product.
        return fold(jnp.add, x[:, :, None] * y[:, None])
    return jnp.einsum("sib,sjb->ijb", x, y, precision="highest")


def product(
    a: Float[Array, "i j #batch"], b: Float[Array, "j k #batch"]
) -> Float[Array, "i k batch"]:
    """The matrix product, for each member of the batch."""
    if a.shape[2] == 1:
        return jnp.tensordot(a[..., 0], b, 1, precision="highest")
    return cross(a.swapaxes(0, 1), b)
