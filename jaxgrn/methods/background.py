"""Each gene's usual level and noise in a screen, where most samples leave it alone."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

Genes = Float[Array, "sample gene batch"]

_TRIM = 3.0  # In deviations. Beyond it, a change is taken for a response.
_KEPT_VARIANCE = 0.9733  # Of a normal variable within the trim.
_EFFICIENCY = 0.7  # The trimmed variance is as steady as this share of the samples.
_MEDIAN_SQUARE = 0.4549  # Of a standard normal variable.


class Background(NamedTuple):
    """Changes from the usual level. The rest is the same in every row."""

    changes: Genes
    variance: Genes
    freedom: Genes  # The variance's degrees of freedom.
    floor: Genes  # The smallest change that matters.

    def z_score(self, t: Float[Array, "n gene batch"]) -> Float[Array, "n gene batch"]:
        """The normal score with the tail of Student's t (Wallace 1959)."""
        freedom = self.freedom[:1]
        ratio = t * t / freedom + 1e-20
        return t * jnp.sqrt((1 - 0.5 / freedom) * jnp.log1p(ratio) / ratio)


def background(
    values: Genes, design: Float[Array, "sample gene 1"], floor: Float[Array, "1 batch"]
) -> Background:
    """Robust estimates from the samples that do not perturb each gene."""
    alone = jnp.broadcast_to(design == 0, values.shape)

    def median(x: Array) -> Array:
        x = jnp.where(alone, lax.stop_gradient(x), jnp.nan)
        return jnp.nan_to_num(jnp.nanmedian(x, 0, keepdims=True))

    changes = values - median(values)
    # One scale for all genes keeps their squares within float32.
    unit = lax.stop_gradient(jnp.abs(changes).max((0, 1), keepdims=True))
    changes, floor = changes / unit, floor[None] / unit
    squares = changes**2
    variance = median(squares) / _MEDIAN_SQUARE
    # Where most values are equal, as in sparse counts, nothing can be trimmed.
    variance = jnp.where(variance > 0, variance, jnp.inf)
    for _ in range(3):
        kept = alone & (squares <= _TRIM**2 * variance)
        count = kept.sum(0, values.dtype, keepdims=True).clip(2)
        total = jnp.where(kept, squares, 0).sum(0, keepdims=True)
        variance = jnp.where(jnp.isinf(variance), variance, total / (count - 1))
        variance /= _KEPT_VARIANCE
    variance = jnp.where(jnp.isinf(variance), total / (count - 1), variance)
    freedom = _EFFICIENCY * (count - 1)
    rest = *_moderated(lax.stop_gradient(variance), freedom), floor
    return Background(changes, *(jnp.broadcast_to(x, changes.shape) for x in rest))


def _moderated(variance: Array, freedom: Array) -> tuple[Array, Array]:
    """Pull the variances together as far as their scatter allows (Smyth 2004)."""
    varies = variance > 1e-24
    n_genes = varies.sum(1, variance.dtype, keepdims=True).clip(1)

    def mean(x: Array) -> Array:
        return jnp.where(varies, x, 0).sum(1, keepdims=True) / n_genes

    logs = jnp.log(variance.clip(1e-24)) + 1 / freedom
    centre = mean(logs)
    excess = mean((logs - centre) ** 2 - 2 / freedom - 2 / freedom**2)
    prior = jnp.minimum(2 / excess.clip(1e-9), (n_genes - 1) * mean(freedom))
    pooled = jnp.exp(centre - 1 / prior.clip(1))
    variance = (prior * pooled + freedom * variance) / (prior + freedom)
    return variance.clip(1e-24), (prior + freedom).clip(1)
