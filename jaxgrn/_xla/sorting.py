"""Sorting and ranking along the first axis.

XLA's CPU sort is scalar. Batcher's merge exchange compares fixed rows instead, so it
sorts a whole batch with vector instructions.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int32, Real

from .axes import fold, rows

_MIN_LANES = 16  # Narrower batches do not fill a vector.
_MAX_COUNTED = 32  # Up to here, comparing all pairs beats sorting.
_MAX_UNROLLED = 40  # Up to here, a loop over stages costs more than they do.
_CACHE_BYTES, _BLOCK = 2**22, 64  # Larger arrays are sorted this many lanes at a time.
_FUSED = 2  # Stages per pass over memory.


def sort(x: Real[Array, "n ..."]) -> Real[Array, "n ..."]:
    """Sort ascending. There must be no NaN."""
    bits = (len(x) - 1).bit_length()
    return _sorted(x, [2**bit for bit in reversed(range(bits))])


def merge(a: Real[Array, "n ..."], b: Real[Array, "n ..."]) -> Real[Array, "2*n ..."]:
    """Merge two sorted arrays."""
    return _sorted(jnp.stack([a, b], 1).reshape(2 * len(a), *a.shape[1:]), [1])


def doubled_ranks(
    x: Real[Array, "n ..."], margin: Float[Array, "n ..."] | int = 0
) -> Int32[Array, "n ..."]:
    """Twice the mean rank, less one: 1, 3, 5, ... if nothing is tied.

    A value is tied with all that it is within their `margin` of.
    """
    x, margin = lax.stop_gradient((x, margin))
    return count_below(x - margin, x, "right") + count_below(x + margin, x, "left")


def count_below(
    bounds: Real[Array, "n ..."], x: Real[Array, "n ..."], side: str
) -> Int32[Array, "n ..."]:
    """How many bounds are below each value; on the `"right"` side, or equal to it."""
    if len(x) <= _MAX_COUNTED:
        below = jnp.less_equal if side == "right" else jnp.less
        return fold(jnp.add, below(bounds[:, None], x[None]).astype(jnp.int32))
    return _search(sort(bounds), x, side)


def tie_bounds(
    weights: Float[Array, "n ..."], resolution: ArrayLike
) -> Float[Array, "2*n ..."]:
    """Both ends of each weight's `slack`, in order.

    A weight's doubled rank is the number of these that it has passed.
    """
    if isinstance(weights, np.ndarray):  # NumPy is quickest along the last axis.
        ordered = np.sort(weights.T)
        both = np.empty((len(ordered), 2 * len(weights)))
        margin = slack(ordered, resolution)
        np.subtract(ordered, margin, out=both[:, ::2])
        np.add(ordered, margin, out=both[:, 1::2])
        both.sort(kind="stable")  # They are in order already, except within ties.
        return both.T
    ordered = sort(weights)
    margin = slack(ordered, resolution)
    return merge(ordered - margin, ordered + margin)


def weight_ranks(
    weights: Float[Array, "n ..."], resolution: ArrayLike
) -> Int32[Array, "n ..."]:
    """`doubled_ranks`, in which weights within their `slack` are tied."""
    if isinstance(weights, np.ndarray):  # One network. Keys in order are found faster.
        order, ranks = weights[:, 0].argsort(), np.empty(weights.shape, int)
        bounds = tie_bounds(weights, resolution)[:, 0]
        ranks[order, 0] = bounds.searchsorted(weights[order, 0])
        return ranks
    if len(weights) <= _MAX_COUNTED:
        return doubled_ranks(weights, slack(weights, resolution))
    weights = lax.stop_gradient(weights)
    return _search(tie_bounds(weights, resolution), weights, "left")


def _search(ordered: Array, x: Array, side: str) -> Array:
    search = functools.partial(jnp.searchsorted, side=side)
    flat = (a.reshape(len(a), -1) for a in (ordered, x))
    return jax.vmap(search, 1, 1)(*flat).reshape(x.shape).astype(jnp.int32)


def slack(weights: Any, resolution: ArrayLike) -> Any:
    """How far another weight may be from each of these and still tie with it."""
    precision = jnp.finfo(weights.dtype)
    relative = 1e-12 if precision.bits == 64 else 16 * float(precision.eps)
    return relative * abs(weights) + (resolution + 4 * float(precision.tiny))


def _sorted(x: Array, strides: list[int]) -> Array:
    """Sort rows that are already in order at twice the first stride."""
    builtin = functools.partial(lax.sort, dimension=0, is_stable=False)
    if len(x) < 2 or math.prod(x.shape[1:]) < _MIN_LANES:
        return builtin(x)

    def network(x: Array) -> Array:
        exchange = functools.partial(_merge_exchange, strides=strides)
        if x.nbytes <= _CACHE_BYTES or x.shape[1] % _BLOCK or x.shape[1] == _BLOCK:
            return exchange(x)
        blocks = x.reshape(len(x), -1, _BLOCK).swapaxes(0, 1)
        return lax.map(exchange, blocks).swapaxes(0, 1).reshape(x.shape)

    flat = x.reshape(len(x), -1)
    return lax.platform_dependent(flat, cpu=network, default=builtin).reshape(x.shape)


def _merge_exchange(x: Array, strides: list[int]) -> Array:
    """Algorithm 5.2.2M of Knuth's The Art of Computer Programming."""
    n = len(x)
    stages = []
    for stride in strides:
        stages.append((stride, 0, stride))
        span = 2 ** ((n - 1).bit_length() - 1)
        while span > stride:
            stages.append((stride, stride, span - stride))
            span //= 2
    # Two passes to a step let the loop swap its buffers, with no copy.
    per_step = _FUSED if n <= _MAX_UNROLLED else 2 * _FUSED
    table = np.array(stages + stages[-1:] * (-len(stages) % per_step), np.int32)
    row = np.arange(n, dtype=np.int32)

    def partners(stages: Any, xp: Any) -> Any:
        stride, phase, distance = (stages[:, part, None] for part in range(3))
        here = row[None]
        other = xp.where(here & stride == phase, here + distance, here - distance)
        return xp.where((other >= 0) & (other < n), other, here)

    def exchange(x: Array, partners: Any) -> Array:
        for number, partner in enumerate(partners, 1):
            theirs, first = rows(x, partner), (row < partner)[:, None]
            x = jnp.where((x < theirs) == first, x, theirs)
            if number % _FUSED == 0:
                x = lax.optimization_barrier(x)
        return x

    def step(x: Array, stages: Any) -> tuple[Array, None]:
        return exchange(x, lax.optimization_barrier(partners(stages, jnp))), None

    if n <= _MAX_UNROLLED:
        return exchange(x, partners(table, np))
    return lax.scan(step, x, table.reshape(-1, per_step, 3))[0]
