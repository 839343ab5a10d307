"""A prior that favours sources with many targets, as real networks have."""

import jax.numpy as jnp

from .._xla.axes import fold
from .contract import Weights


def hub_prior(evidence: Weights, power: float = 2.0) -> Weights:
    """Each edge's relative chance, from minus the log probabilities of no edge.

    Nulls keep this prior, and no target has a say in its own, so p stays honest.
    """
    chances = -jnp.expm1(-evidence)
    others = (fold(jnp.add, chances, 1)[:, None] - chances).clip(0)
    return (1 + 2 * others) ** power
