"""Weighing ridge coefficients against their bulk, and against those of like targets."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..._xla.axes import fold, rows
from ..contract import Weights

# On a source's usual size, in the test; and the most that counts in the ranking.
_SOURCE_LIMITS, _MOST_IN_RANKING = (1.0, 1.25), 2.0
_LEAST = 1e-12
_NEIGHBOURS = 16
_TARGETS_AT_ONCE = 256


def against_bulk(scores: Weights) -> Weights:
    """Divide each by its target's usual magnitude, and by its source's within limits.

    A source's is never taken to be less than chance gives, or an unrelated target
    would stand out in the data alone; nor much more, or a hub would hide itself.
    """
    of_target, of_source = _usual_sizes(scores)
    return scores / of_target / of_source.clip(*_SOURCE_LIMITS)


def ranking_factor(scores: Weights) -> Weights:
    """What ranks edges better, but would not be fair to test.

    It widens the limits of `against_bulk`, and favours targets that the regulators
    explain well. And it grows with how far the source stands out for the targets whose
    scores are most like this one's, as in an operon.
    """
    scores = lax.stop_gradient(scores)
    of_target, of_source = _usual_sizes(scores)
    typical = _mean_size(jnp.where(of_target > _LEAST, of_target, 0), 1).clip(_LEAST)
    factor = jnp.sqrt(of_target / typical) / of_source.clip(max=_MOST_IN_RANKING)
    squares = (scores / of_target * factor) ** 2
    nearby = jax.vmap(_among_neighbours, 2, 2)(
        *(x.astype(jnp.float32) for x in (scores, squares))
    )
    support = jnp.sqrt(1 + nearby).astype(scores.dtype)
    return support * factor * of_source.clip(*_SOURCE_LIMITS)


def _usual_sizes(
    scores: Weights,
) -> tuple[Float[Array, "1 target batch"], Float[Array, "source 1 batch"]]:
    """Each target's mean magnitude; and each source's, as a multiple of those."""
    of_target = _mean_size(scores, 0).clip(_LEAST)
    return of_target, _mean_size(scores / of_target, 1).clip(1e-3)


def _mean_size(x: Weights, axis: int) -> Weights:
    """Of the candidates, which alone are not zero."""
    count = fold(jnp.add, (x != 0).astype(x.dtype), axis).clip(1)
    return jnp.expand_dims(fold(jnp.add, jnp.abs(x), axis) / count, axis)


def _among_neighbours(
    scores: Float[Array, "source target"], values: Float[Array, "source target"]
) -> Float[Array, "source target"]:
    profiles = scores / jnp.linalg.norm(scores, axis=0)[None].clip(1e-30)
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
