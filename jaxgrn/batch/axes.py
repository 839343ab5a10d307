"""Indexing and reducing the first axis in ways that XLA vectorises on a CPU."""

import functools
import math
from collections.abc import Callable

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32, Integer, Shaped

_FAN_IN = 32


def fold(
    combine: Callable[[Array, Array], Array], x: Shaped[Array, "n *rest"]
) -> Shaped[Array, " *rest"]:
    """Reduce the first axis by combining whole slices, in a fixed order."""
    if len(x) <= _FAN_IN:
        return lax.optimization_barrier(functools.reduce(combine, _slices(x)))
    ways = min(8, math.isqrt(len(x)))
    width, x = len(x) // ways, lax.optimization_barrier(x)
    parts = [x[way * width : (way + 1) * width] for way in range(ways)]
    folded = fold(combine, lax.optimization_barrier(functools.reduce(combine, parts)))
    return functools.reduce(combine, _slices(x[ways * width :]), folded)


def _slices(x: Array) -> list[Array]:
    return [lax.index_in_dim(x, row, keepdims=False) for row in range(len(x))]


def rows(
    x: Shaped[Array, "n *rest"], index: Integer[Array, " *index"]
) -> Shaped[Array, "..."]:
    """`x[index]`, for indices known to be in range."""
    return x.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def pick(
    x: Shaped[Array, "n *#rest"], index: Int32[Array, "..."]
) -> Shaped[Array, "..."]:
    """For each lane, its entry in row `index`, which may have extra leading axes."""
    lanes = math.prod(x.shape[1:])
    lane = jnp.arange(lanes, dtype=jnp.int32).reshape(x.shape[1:])
    return rows(x.ravel(), jnp.add(*jnp.broadcast_arrays(index * lanes, lane)))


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
