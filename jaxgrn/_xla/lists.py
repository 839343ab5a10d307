"""Lists whose length changes as a kernel runs, at a cost that follows that length.

A list is the start of an array of fixed size. A CPU goes through it a piece at a time,
and an accelerator takes the whole array at once.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int32, PyTree

from .axes import positions, rows
from .runtime import on_cpu

Carry = TypeVar("Carry")
Table = TypeVar("Table", bound=tuple)
Count = Int32[Array, ""]

IN_RANGE: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}

_stored = lax.optimization_barrier


class Pieces(NamedTuple):
    """The static sizes of a list."""

    size: int  # Of one piece.
    room: int  # Of the array: a whole number of pieces.

    @classmethod
    def of(cls, longest: int, size_on_cpu: int) -> Self:
        size = size_on_cpu if on_cpu() else longest
        return cls(size, size * math.ceil(longest / size))

    def padded(self, x: Array) -> Array:
        """A list's array, with a piece to spare."""
        extra = self.room + self.size - len(x)
        return jnp.pad(x, [(0, extra)] + [(0, 0)] * (x.ndim - 1))

    def loop(
        self, length: Count, body: Callable[[Count, Carry], Carry], carry: Carry
    ) -> Carry:
        """Call `body` with the start of each piece that is in use."""
        return lax.while_loop(
            lambda state: state[0] < length,
            lambda state: (state[0] + self.size, body(*state)),
            (jnp.int32(0), carry),
        )[1]

    def read(self, arrays: PyTree, start: Count) -> PyTree:
        def piece(x: Array) -> Array:
            return lax.dynamic_slice_in_dim(
                x, start, self.size, allow_negative_indices=False
            )

        return _stored(jax.tree.map(piece, arrays))

    def write(self, arrays: PyTree, start: Count, pieces: PyTree) -> PyTree:
        def written(x: Array, piece: Array) -> Array:
            return lax.dynamic_update_slice_in_dim(
                x, piece, start, 0, allow_negative_indices=False
            )

        return jax.tree.map(written, arrays, _stored(pieces))


def without_zeros(pieces: Pieces, table: Table, length: Count) -> tuple[Table, Count]:
    """Drop the rows whose first array holds 0, once there are enough to repay it.

    The others keep their order, and the rest of the last piece holds zeros.
    """

    def count(start: Count, total: Array) -> Array:
        return total + (pieces.read(table[0], start) != 0).astype(jnp.int32)

    def move(start: Count, carry: tuple[Table, Count]) -> tuple[Table, Count]:
        table, end = carry
        piece = pieces.read(table, start)
        before, n_kept = numbered(piece[0] != 0)
        own = positions(before)
        # Dropped rows go last, so they fill the rest of the piece.
        place = jnp.where(piece[0] != 0, before, n_kept + own - before)
        origin = own.at[_stored(place)].set(own, unique_indices=True, **IN_RANGE)
        piece = jax.tree.map(lambda x: rows(x, origin), piece)
        return pieces.write(table, end, piece), end + n_kept

    kept = pieces.loop(length, count, jnp.zeros(pieces.size, jnp.int32)).sum(
        dtype=jnp.int32
    )
    repays = length - kept > length // 5 + pieces.size // 4
    table, _ = pieces.loop(jnp.where(repays, length, 0), move, (table, jnp.int32(0)))
    zeros = jnp.zeros(pieces.size, jnp.int32)
    length = jnp.where(repays, kept, length)
    first = pieces.write(table[0], length, zeros)
    return type(table)(first, *table[1:]), length


def numbered(flags: Bool[Array, " n"]) -> tuple[Int32[Array, " n"], Count]:
    """How many flags are set before each one, and in all."""
    ones = _stored(flags.astype(jnp.int32))
    totals = _stored(lax.cumsum(ones))
    return totals - ones, totals[-1]
