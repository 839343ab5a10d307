"""Weighing ridge coefficients against their bulk, and against those of like targets."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..._xla.axes import fold, rows
from ..contract import Weights

_NEIGHBOURS = 16
_TARGETS_AT_ONCE = 256


def against_bulk(coefficients: Weights) -> Weights:
    """Divide each by the mean of its source's and its target's usual magnitudes."""
    sizes = jnp.abs(coefficients)
    present = (sizes > 0).astype(sizes.dtype)
    of_target, of_source = (
        fold(jnp.add, sizes, axis) / fold(jnp.add, present, axis).clip(1)
        for axis in (0, 1)
    )
    return 2 * coefficients / (of_source[:, None] + of_target[None]).clip(1e-30)


def support(coefficients: Weights) -> Weights:
    """A factor of 1 or more: how far a source stands out among a target's neighbours.

    Those are the targets whose coefficients are most like its own, as in an operon.
    """
    coefficients = lax.stop_gradient(coefficients)
    squares = against_bulk(coefficients) ** 2
    nearby = jax.vmap(_among_neighbours, 2, 2)(
        *(x.astype(jnp.float32) for x in (coefficients, squares))
    )
    return jnp.sqrt(1 + nearby).astype(coefficients.dtype)


def _among_neighbours(
    coefficients: Float[Array, "source target"], values: Float[Array, "source target"]
) -> Float[Array, "source target"]:
    profiles = coefficients / jnp.linalg.norm(coefficients, axis=0)[None].clip(1e-30)
    profiles, values = lax.optimization_barrier((profiles.T, values.T))
    n = len(profiles)

    def mean(target: Array) -> Array:
        likeness = jnp.abs(jnp.matmul(profiles, profiles[target], precision="highest"))
        likeness = jnp.where(jnp.arange(n, dtype=jnp.int32) == target, 0, likeness)
        likeness = jnp.pad(likeness, (0, max(0, _NEIGHBOURS + 1 - n)))
        # Without the barrier, XLA on a CPU sorts every row.
        top, nearest = lax.optimization_barrier(lax.top_k(likeness, _NEIGHBOURS + 1))
        # The last has no weight, so a tie for its place changes nothing.
        shares = top - top[-1]
        shares /= shares.sum().clip(1e-3)
        return (shares[:, None] * rows(values, nearest.clip(max=n - 1))).sum(0)

    size = min(n, _TARGETS_AT_ONCE)
    targets = jnp.arange(-(-n // size) * size, dtype=jnp.int32).clip(max=n - 1)
    return lax.map(mean, targets, batch_size=size)[:n].T
