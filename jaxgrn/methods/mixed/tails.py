"""How much further chance reaches between two genes that a few samples dominate.

Under shuffling, the excess kurtosis of an inner product is that of one gene times that
of the other, over the number of samples. Uncorrected, pairs of rarely detected genes
would fill the top of the data and of the nulls, and hide all other edges.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float

from ..._xla.axes import fold

_WIDENING = 0.75  # Of the variance, for each unit of excess kurtosis.


def heaviness(x: Float[Array, "sample gene batch"]) -> Float[Array, "gene batch"]:
    """Each gene's excess kurtosis over the root of the samples, or 0 if it has none."""
    squares = x * x
    shares = squares / fold(jnp.add, squares).clip(1e-30)[None]
    return (fold(jnp.add, shares * shares) - 3 / len(x)).clip(0) * len(x) ** 0.5


def widening(
    sources: Float[Array, "source #batch"], targets: Float[Array, "1 target #batch"]
) -> Float[Array, "source target #batch"]:
    """The factor of variance that gives each edge about the same far tail."""
    return 1 + _WIDENING * sources[:, None] * targets
