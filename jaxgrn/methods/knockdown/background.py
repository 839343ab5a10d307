"""Each gene's usual level and noise in a screen."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from ..._xla.axes import along, cross
from ..._xla.sorting import sort

Genes = Float[Array, "sample gene batch"]
Experiments = tuple[int, ...] | None

_TRIM = 3.0  # In deviations. Beyond it, a change is taken for a response.
_KEPT_VARIANCE = 0.9733  # Of a normal variable within the trim.
_EFFICIENCY = 0.7  # The trimmed variance is as steady as this share of the samples.
_MEDIAN_ERROR = 1.57  # The variance of a median, over that of a mean.
_MEDIAN_SQUARE = 0.4549  # Of a standard normal variable.


class Noise(NamedTuple):
    """Each gene's noise, as [1, gene, batch], and what holds for all genes."""

    variance: Genes
    freedom: Genes  # The variance's degrees of freedom.
    floor: Genes  # The smallest change that matters.
    unit: Genes  # Of the others. One for all genes keeps their squares within float32.

    @classmethod
    def of_each(
        cls, changes: Genes, design: Array, floor: Array, few: Experiments
    ) -> Self:
        """From the replicates of a `few` experiments, or else from all samples."""
        changes = lax.stop_gradient(changes)
        largest = jnp.abs(changes).max(0, keepdims=True)
        unit, alone = jnp.where(largest > 0, largest, 1), design == 0
        changes, alone = changes / unit, jnp.broadcast_to(alone, changes.shape)
        found = (
            _replicated(changes, few) if few else _trimmed(changes, alone, floor / unit)
        )
        return cls(*found, floor / unit, largest)

    def moderated(self, floor: Array) -> "Noise":
        """Bring all genes to one unit, and pull their variances together."""
        unit = self.unit.max(1, keepdims=True)
        variance = self.variance * (self.unit / unit) ** 2
        return Noise(*_moderated(variance, self.freedom), floor / unit, unit)

    def z_score(self, t: Float[Array, "n gene batch"]) -> Float[Array, "n gene batch"]:
        """The normal score with the tail of Student's t (Wallace 1959)."""
        freedom = self.freedom
        ratio = t * t / freedom + 1e-12  # Any less, and its gradient overflows at 0.
        return t * jnp.sqrt((1 - 0.5 / freedom) * jnp.log1p(ratio) / ratio)


def centred(values: Genes, design: Array, few: Experiments) -> tuple[Genes, Genes]:
    """Each gene's changes from its usual level, and that level."""
    if few is None:
        usual = _median(values, jnp.broadcast_to(design == 0, values.shape))
    else:
        usual = values[np.equal(few, 0)].sum(0, keepdims=True) / max(few.count(0), 1)
    return values - usual, usual


def level_variance(n_samples: int, few: Experiments) -> float:
    """The usual level's own variance, as a share of a sample's."""
    return _MEDIAN_ERROR / n_samples if few is None else 1 / max(few.count(0), 1)


def _median(x: Genes, among: Array) -> Float[Array, "1 gene batch"]:
    """Of the values `among` each gene's, or 0 if there are none."""
    ordered = sort(jnp.where(among, lax.stop_gradient(x), jnp.inf))
    count = among.sum(0, jnp.int32, keepdims=True)
    low, high = (along(ordered, (count - k).clip(0) // 2, 0) for k in (1, 0))
    return jnp.where(count > 0, low / 2 + high / 2, 0)


def _trimmed(changes: Genes, alone: Array, floor: Array) -> tuple[Array, Array]:
    """The variance without the responses, and its degrees of freedom."""
    squares = changes**2
    variance = _median(squares, alone) / _MEDIAN_SQUARE
    # In sparse counts most values are the lowest, and the rest are noise too.
    sparse = (variance == 0) & (changes.min(0, keepdims=True) == 0)
    for _ in range(3):
        kept = alone & (
            sparse | (squares <= jnp.maximum(_TRIM**2 * variance, floor**2))
        )
        count = kept.sum(0, changes.dtype, keepdims=True).clip(2)
        total = jnp.where(kept, squares, 0).sum(0, keepdims=True)
        variance = total / (count - 1) / _KEPT_VARIANCE
    return variance, _EFFICIENCY * (count - 1)


def _replicated(changes: Genes, few: tuple[int, ...]) -> tuple[Array, Array]:
    """The variance within experiments, and its degrees of freedom."""
    member = np.equal.outer(few, np.unique(few))
    means = cross(
        jnp.asarray(member / member.sum(0), changes.dtype)[..., None], changes
    )
    freedom = len(few) - member.shape[1]
    variance = ((changes - means[member.argmax(1)]) ** 2).sum(
        0, keepdims=True
    ) / freedom
    return variance, jnp.full_like(variance, freedom)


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
