"""The null of a screen of single cells."""

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int32, UInt32

from .._xla.axes import rows
from .._xla.random import branch, rotated
from ..core.samples import Samples
from ..core.strata import Pools
from .base import Reordering


class Controls(Reordering):
    """Deal each target's guides anew among its own cells and controls like them.

    Whole cells move, and only their numbers are handed on, as `samples.obs["dealt"]`.
    """

    hold_regulators: bool = eqx.field(static=True, default=True, kw_only=True)

    def reorder(
        self,
        encoded: Samples,
        stream: UInt32[Array, ""],
        numbers: Int32[Array, " null"],
    ) -> Samples:
        pools = encoded.strata
        assert isinstance(pools, Pools)
        pool, place = pools.pool.reshape(-1, 1), pools.place.reshape(-1, 1)
        controls = rows(pools.controls, pool)
        n_own, n_controls = rows(pools.size, pool), rows(pools.size, controls)
        # Draws follow the target's name, and the controls' place among all controls.
        source = rows(encoded.source_ids, rows(pools.source, pool))
        label = branch(source, controls - len(pools.source))
        drawn = rotated(branch(stream, numbers), place, n_own + n_controls, label)
        drawn = lax.optimization_barrier(jnp.where(numbers[None] < 0, place, drawn))
        first = jnp.where(
            drawn < n_own, rows(pools.start, pool), rows(pools.start, controls) - n_own
        )
        dealt = rows(pools.listed, first + drawn).reshape(*pools.pool.shape, -1)
        return encoded.replace(obs={"dealt": dealt})
