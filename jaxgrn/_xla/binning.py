"""Ranking many numbers by counting them into bins, which is far cheaper than a sort."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Float32, Int32

from .axes import count_cells, fold, rows

_stored = lax.optimization_barrier

MAX_SORTED = 1024  # A network with more distinct edges is ranked in bins.
_RUN = 16
_FINEST = 32  # Floats in the narrowest bin. Closer ones differ only by rounding.


def binned_ranks(
    x: Float32[Array, "n lane"], zero: ArrayLike
) -> Float32[Array, "n lane"]:
    """`sorting.doubled_ranks` of magnitudes, with those tied that share a bin.

    Values up to `zero` have one bin. The others of a lane have about a bin each, evenly
    spaced on the scale of a float's bits, which is nearly logarithmic. If that leaves
    one crowded, each is cut again into as many parts as it has values.
    """
    n = len(x)
    n_bins = int(np.clip(2 ** n.bit_length(), 2**12, 2**16))
    x = _stored(x.T)
    bits, positive = x.view(jnp.int32), x > zero
    top = fold(jnp.maximum, bits, 1)[:, None]
    low = fold(jnp.minimum, jnp.where(positive, bits, 2**31 - 1), 1)[:, None]
    low = jnp.minimum(low, top - _FINEST * n_bins)
    gain = _stored((n_bins - 2) / (top - low).astype(jnp.float32))

    def places(x: Array) -> Array:
        place = (x.view(jnp.int32) - low).astype(jnp.float32) * gain + 1.5
        return jnp.where(x > zero, place, 0)

    cells, counts, ranks = _counted(places(x), n_bins)
    fullest = fold(jnp.maximum, fold(jnp.maximum, counts.at[0, :, 0].set(0)), 1)
    crowded = fullest > 16 + n // 512

    def refined() -> Array:
        own, place = rows(counts.ravel(), cells).astype(jnp.float32), places(_stored(x))
        part = jnp.floor(place % 1 * jnp.minimum(own, 1 / (_FINEST * gain)))
        spread = ((ranks - own) / 2 + part) * min(1, n_bins / n)
        return jnp.where(crowded[:, None], _counted(spread, n_bins)[2], ranks)

    return lax.cond(crowded.any(), refined, lambda: ranks).T


def _counted(
    places: Float32[Array, "lane n"], n_bins: int
) -> tuple[Int32[Array, "lane n"], Int32[Array, "run lane column"], Array]:
    """Each value's cell, the count in every cell, and each value's doubled rank."""
    bins, lanes = places.astype(jnp.int32).clip(0, n_bins - 1), len(places)
    # Neighbouring bins go down a column, so that a product sums them in every column.
    columns, lane = n_bins // _RUN, jnp.arange(lanes, dtype=jnp.int32)[:, None]
    cells = ((bins & _RUN - 1) * lanes + lane) * columns + lax.div(bins, np.int32(_RUN))
    cells = _stored(cells)
    counts = count_cells(cells, lanes * n_bins).reshape(_RUN, lanes, columns)
    passed = np.vstack([2 * np.tri(_RUN) - np.eye(_RUN), [2] * _RUN], dtype=np.float32)
    sums = jnp.tensordot(passed, counts.astype(jnp.float32), 1, precision="highest")
    totals = sums[-1].astype(jnp.int32)
    before = _stored(lax.cumsum(totals, 1) - totals)
    ranks = _stored(sums[:-1] + before[None].astype(jnp.float32))
    return cells, counts, _stored(rows(ranks.ravel(), cells))
