"""Contingency tables of binned genes, and their entropies."""

import functools
import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int32, UInt32

from .axes import count_cells, fold, positions

_SQRT_HALF_BITS = 0x3F3504F3
_WORD = 32
# Popcounts that vector units do in the time of one scattered increment.
_SCATTER_COST = 12
MOST_MASKED_CELLS = 4 * _WORD * _SCATTER_COST  # Larger tables are filled by scattering.


def contingency(
    x: Int32[Array, "sample source #batch"],
    ys: Sequence[Int32[Array, "sample target batch"]],
    bins: int,
) -> Int32[Array, "bins joint source target batch"]:
    """Count the samples in each bin of a source and each joint bin of the `ys`.

    The last of the `ys` varies fastest along the joint axis.
    """
    n, n_sources, _ = x.shape
    _, n_targets, batch = ys[0].shape
    joint = bins ** len(ys)
    if bins * joint > MOST_MASKED_CELLS:
        cell = functools.reduce(
            lambda cell, y: cell * bins + y[:, None], ys, x[:, :, None]
        )
        lanes = n_sources * n_targets * batch
        cell = cell.reshape(n, lanes) * lanes + jnp.arange(lanes, dtype=jnp.int32)[None]
        table = count_cells(cell, bins * joint * lanes)
        return table.reshape(bins, joint, n_sources, n_targets, batch)

    def intersect(a: Array, b: Array) -> Array:
        return (a[:, :, None] & b[:, None]).reshape(len(a), -1, n_targets, batch)

    left = members(x, bins)[:, :, None, :, None]
    right = functools.reduce(intersect, [members(y, bins) for y in ys])
    right = lax.optimization_barrier(right)[:, None, :, None]
    return fold(jnp.add, lax.population_count(left & right).astype(jnp.int32))


def members(
    codes: Int32[Array, "sample *gene"], bins: int
) -> UInt32[Array, "word bins *gene"]:
    """The samples in each bin, as bit masks."""
    n, *genes = codes.shape
    words = math.ceil(n / _WORD)
    width = math.ceil(n / words)
    padding = [(0, width * words - n)] + [(0, 0)] * len(genes)
    codes = lax.optimization_barrier(jnp.pad(codes, padding, constant_values=-1))
    codes = jnp.broadcast_to(
        codes.reshape(width, words, 1, *genes), (width, words, bins, *genes)
    )
    inside = codes == lax.broadcasted_iota(jnp.int32, codes.shape, 2)
    bit = jnp.uint32(1) << positions(codes).astype(jnp.uint32)
    return fold(jnp.bitwise_or, jnp.where(inside, bit, 0))


def log_of_count(x: Float[Array, "..."]) -> Float[Array, "..."]:
    """The logarithm of positive numbers, and something finite for zero.

    In float32 it is a polynomial, twice as fast as a `log` that handles every case.
    """
    if x.dtype != jnp.float32:
        return jnp.log(jnp.where(x > 0, x, 1))
    bits = lax.bitcast_convert_type(x, jnp.int32)
    doublings = (bits - _SQRT_HALF_BITS) >> 23
    rest = lax.bitcast_convert_type(bits - (doublings << 23), jnp.float32)
    t = rest - 1
    nodes = 0.0607 + 0.3536 * np.polynomial.chebyshev.chebpts1(9)  # The range of t.
    coefficients = np.polyfit(nodes, np.log1p(nodes) / nodes, 8).tolist()
    series = functools.reduce(lambda total, term: total * t + term, coefficients)
    return doublings.astype(jnp.float32) * math.log(2) + t * series


def log_gamma(x: Float[Array, "..."]) -> Float[Array, "..."]:
    """Stirling's series, to 1e-6, for positive numbers. XLA's own is not vectorised."""
    z = x + 3
    series = (1 / 12 - (1 / 360 - 1 / (1260 * z * z)) / (z * z)) / z
    shift = log_of_count(x * (x + 1) * (x + 2))
    return (z - 0.5) * log_of_count(z) - z + math.log(math.tau) / 2 + series - shift


def entropy(counts: Float[Array, "cell *rest"], n: int) -> Float[Array, " *rest"]:
    """The plug-in entropy, in bits, of `n` samples counted along the first axis."""
    information = counts * log_of_count(counts)
    total = fold(jnp.add, lax.optimization_barrier(information))
    return (math.log(n) - total / n) / math.log(2)


def histogram(
    codes: Int32[Array, "sample *gene"], bins: int
) -> Int32[Array, "bins *gene"]:
    """The number of samples in each bin."""
    if bins > _SCATTER_COST:
        lane = jnp.arange(codes[0].size, dtype=jnp.int32).reshape(codes[:1].shape)
        counts = count_cells(codes * lane.size + lane, bins * lane.size)
        return counts.reshape(bins, *codes.shape[1:])
    return fold(jnp.add, lax.population_count(members(codes, bins)).astype(jnp.int32))
