"""CLR: mutual information, measured against each gene's background."""

import itertools

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from .._xla.axes import cross, fold
from .._xla.counting import entropy
from ..core.samples import Samples, Shape
from ..core.settings import require_count
from .base import Method
from .contract import Cost, Repeats, Stream, Traits, Weights
from .encoding import mid_ranks

_PRESENT = 1e-20  # Marks a candidate whose mutual information is zero.


class Clr(Method[Array]):
    """Context likelihood of relatedness, after Faith et al. 2007. It is undirected.

    A pair's mutual information becomes a z-score among the source's pairs, and another
    among the target's. The weight is their length as a vector, negatives taken as zero.

    Args:
        n_bins: Bins for each gene's ranks. They overlap, as quadratic B-splines,
            which makes the estimate far steadier than plain counts.
    """

    n_bins: int = eqx.field(static=True, default=6)

    traits = Traits(by_target=True, symmetric=True, resolution=2e-4)

    def __check_init__(self) -> None:
        require_count("n_bins", self.n_bins, 3, 30)

    def cost(self, shape: Shape) -> Cost:
        cells = self.n_bins**2 * shape.sources
        held = 8 * cells + 4 * self.n_bins * shape.samples
        time = cells * (0.3 + shape.samples / 80)
        shape = shape.at_least(6, self.name)
        return Cost(shape, held, time, tiled=True, expansion=16 * self.n_bins)

    def encode(self, samples: Samples) -> Samples:
        return samples.encode(lambda x: mid_ranks(x).astype(x.dtype) / (2 * len(x)))

    def weigh(
        self, state: Array, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        n, n_sources, n_targets, *_ = samples.shape
        x, y = (_splines(side, self.n_bins) for side in (state, samples.targets))
        table = cross(*(side.reshape(n, -1, side.shape[-1]) for side in (x, y)))
        table = table.reshape(self.n_bins, n_sources, self.n_bins, n_targets, -1)
        table = table.swapaxes(1, 2).reshape(self.n_bins**2, n_sources, n_targets, -1)
        tables = fold(jnp.add, x), fold(jnp.add, y), table
        source, target, joint = (entropy(counts, n) for counts in tables)
        return jnp.maximum(source[:, None] + target[None] - joint, _PRESENT)

    def pool(self, state: Array, total: Weights) -> Weights:
        present = (total > 0).astype(total.dtype)

        def excess(axis: int) -> Array:
            def mean(x: Array) -> Array:
                sums = fold(jnp.add, x, axis) / fold(jnp.add, present, axis).clip(1)
                return jnp.expand_dims(sums, axis)

            deviation = (total - mean(total)) * present
            # The floor keeps rounding from passing for a difference.
            return deviation.clip(0) ** 2 / jnp.maximum(mean(deviation**2), 1e-4**2)

        return jnp.sqrt(excess(0) + excess(1) + _PRESENT) * present


def _splines(
    x: Float[Array, "sample gene batch"], n_bins: int
) -> Float[Array, "sample bin gene batch"]:
    """How much of each value in (0, 1) is in each bin, by de Boor's recursion."""
    knots = [0.0, 0.0, *(k / (n_bins - 2) for k in range(n_bins - 1)), 1.0, 1.0]
    basis = [((a <= x) & (x < b)).astype(x.dtype) for a, b in itertools.pairwise(knots)]
    for degree in 1, 2:
        spans = zip(knots, knots[degree:], strict=False)
        rises = [(x - a) / (b - a or 1) for a, b in spans]
        basis = [
            rises[i] * basis[i] + (1 - rises[i + 1]) * basis[i + 1]
            for i in range(len(basis) - 1)
        ]
    return lax.optimization_barrier(jnp.stack(basis, 1))
