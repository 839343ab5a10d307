"""A sweep's datasets and nulls, as they are made on the device.

At each kinetic point every pair of motif and gate is compared with the same nulls,
which are therefore inferred once.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Int32

from .._xla.axes import pick, rows
from .._xla.random import below, branch, draws_at
from ..core.samples import Roles
from ..engine.groups import Group
from ..engine.kernels import single, stored
from ..nulls.base import Resampling
from ..simulation.noise import add_noise

SCORES = "iw", "nw", "es", "ers", "p"
N_MEMBERS = 36  # The built-in pairs of motif and gate, which come first.

Trajectories = Float[Any, "circuit time gene point"]


class Points(NamedTuple):
    """The simulations of a block of kinetic points."""

    levels: Trajectories
    draws: Trajectories
    # The levels less their first, for a device whose float32 would lose faint signals.
    changes: Trajectories | None


class Circuits(Group):
    """All circuits at some points, with one level of noise, over one interval."""

    reported: Int32[Any, " dataset"]  # The circuits that are scored.
    points: Points
    noise: Float[Any, ""]
    first_time: Int32[Any, ""]
    hidden: Float[Any, " time"] | None
    n_times: int = eqx.field(static=True)

    @property
    def times(self) -> Int32[Array, " time"]:
        return stored(self.first_time + jnp.arange(self.n_times, dtype=jnp.int32))

    def observed(self, datasets: Int32[Array, " n"]) -> Array:
        measured = stored(self._measured(self.reported[datasets], exactly=True))
        return self.with_hidden(jnp.moveaxis(measured, 0, 2))

    def pool(self) -> tuple["Circuits", Trajectories]:
        # A null mixes all motifs and gates, so it has no faint signals to lose.
        members = jnp.arange(N_MEMBERS, dtype=jnp.int32)
        return self, stored(single(self._measured(members, exactly=False)))

    def with_hidden(self, values: Float[Array, "time gene n point"]) -> Array:
        """As [time, gene, batch], with any hidden node as a last gene."""
        values = stored(values).reshape(*values.shape[:2], -1)
        if self.hidden is None:
            return values
        hidden = jnp.broadcast_to(
            self.hidden[self.times, None, None], values[:, :1].shape
        )
        return jnp.concatenate([values, hidden.astype(values.dtype)], 1)

    def _measured(self, circuits: Array, exactly: bool) -> Trajectories:
        def cells(x: Array) -> Array:
            index = circuits[:, None] * x.shape[1] + self.times[None]
            return rows(x.reshape(-1, *x.shape[2:]), stored(index))

        levels, draws, changes = self.points
        if exactly and changes is not None:
            return cells(changes) + cells(levels) * (
                add_noise(1, self.noise, cells(draws)) - 1
            )
        return add_noise(cells(levels), self.noise, cells(draws))


class AcrossCircuits(Resampling):
    """Take each cell from any built-in circuit, at the same time, gene and point."""

    def draw(self, values: Any, roles: Roles, stream: Array, numbers: Array) -> Array:
        circuits, noisy = values
        genes = jnp.arange(noisy.shape[2], dtype=jnp.int32)
        cells = circuits.times[:, None] * len(genes) + genes[None]
        bits = draws_at(branch(stream[None], numbers[:, None]), cells)
        members = stored(below(bits, N_MEMBERS))
        return circuits.with_hidden(pick(noisy[:, :, :, None], members))
