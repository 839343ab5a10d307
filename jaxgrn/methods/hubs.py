"""A prior that favours sources with many targets, as real networks have."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from .._xla.axes import fold
from .contract import Weights

IMPOSSIBLE = -1e30  # As log odds.


def hub_prior(evidence: Weights, power: float = 2.0) -> Weights:
    """Each edge's relative chance, from minus the log probabilities of no edge.

    Nulls keep this prior, and no target has a say in its own, so p stays honest.
    """
    chances = -jnp.expm1(-evidence)
    others = (fold(jnp.add, chances, 1)[:, None] - chances).clip(0)
    return (1 + 2 * others) ** power


def log_prior(prior: Weights, n_shapes: int) -> Float[Array, "column target batch"]:
    """The log odds of each shape of each source against none; a 0 rules it out."""
    chance = prior / (n_shapes * fold(jnp.add, prior).clip(1e-30))[None]
    odds = jnp.where(prior > 0, jnp.log(jnp.where(prior > 0, chance, 1)), IMPOSSIBLE)
    tiled = jnp.tile(lax.optimization_barrier(odds), (n_shapes, 1, 1))
    return lax.optimization_barrier(tiled)
