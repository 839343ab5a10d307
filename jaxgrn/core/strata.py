"""Which samples are alike but for the network, and so may trade places in a null."""

import math
from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import Bool, Int32

from .guides import CONTROL

MANY_ORDERS = math.factorial(20)
_BUNDLE = 32


class Strata(eqx.Module):
    """Runs of neighbouring samples."""

    start: Int32[Any, " sample"]  # Of its stratum.
    size: Int32[Any, " sample"]
    orders: int = eqx.field(static=True)  # The ways to shuffle them, if these are few.

    @classmethod
    def of(cls, groups: np.ndarray) -> Self:
        """From each sample's stratum, in rising order."""
        sizes = np.bincount(groups)
        arrays = _starts(sizes)[groups], sizes[groups]
        ways = math.prod(math.factorial(min(n, 20)) for n in np.sort(sizes)[-64:])
        return cls(*(x.astype(np.int32) for x in arrays), min(ways, MANY_ORDERS))  # type: ignore[call-arg,arg-type]


class Pools(eqx.Module):
    """A pool is one target's cells in one stratum, followed by that stratum's controls.

    The perturbed cells fill the seats of bundles, of which each belongs to one source.
    """

    listed: Int32[Any, " cell"]  # Each pool's own cells, then each stratum's controls.
    run: Int32[Any, " cell"]  # For each of those: its pool, or after them its stratum.
    source: Int32[Any, " pool"]
    controls: Int32[Any, " pool"]  # The run that holds them.
    start: Int32[Any, " run"]
    size: Int32[Any, " run"]
    pool: Int32[Any, "seat bundle"]
    place: Int32[Any, "seat bundle"]  # Of the seat's cell, in its pool.
    taken: Bool[Any, "seat bundle"]
    sign: float = eqx.field(static=True)

    @classmethod
    def of(cls, sources: np.ndarray, strata: np.ndarray, sign: float) -> Self:
        """From each cell's source by number, or its code if it has none."""
        is_control, n_strata = sources == CONTROL, strata.max() + 1
        own = np.flatnonzero((sources >= 0) & np.isin(strata, strata[is_control]))
        keys, pool = np.unique(sources[own] * n_strata + strata[own], False, True)
        source, stratum = np.divmod(keys, n_strata)
        cells = np.append(own, np.flatnonzero(is_control))
        run = np.append(pool, len(keys) + strata[is_control])
        order = np.argsort(run, kind="stable")
        size = np.bincount(run, minlength=len(keys) + n_strata)
        start, pool = _starts(size), np.sort(pool)

        n_cells = np.bincount(source[pool])
        n_seats = -(-n_cells // _BUNDLE) * _BUNDLE
        number = np.arange(len(own))
        seats = number + (_starts(n_seats) - _starts(n_cells))[source[pool]]

        def seated(x: np.ndarray) -> np.ndarray:
            table = np.zeros(n_seats.sum(), x.dtype)
            table[seats] = x
            return table.reshape(-1, _BUNDLE).T

        arrays = [cells[order], run[order], source, len(keys) + stratum, start, size]
        arrays += seated(pool), seated(number - start[pool])
        return cls(*(x.astype(np.int32) for x in arrays), seated(number >= 0), sign)  # type: ignore[call-arg,arg-type]


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(sizes) - sizes
