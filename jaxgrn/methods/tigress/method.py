"""TIGRESS: least-angle regression with stability selection."""

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..._xla.axes import cross, fold, positions
from ..._xla.random import branch, permutations, uniform
from ...core.samples import Samples, Shape
from ...core.settings import require_count, require_range
from ..base import Method
from ..contract import Cost, Repeats, Stream, Traits, Weights
from .lars import least_angle


class Tigress(Method[Array]):
    """How often, and how early, a regulator enters a sparse regression of the target.

    After Haury et al. 2012. The samples are split in half at random, each regulator is
    scaled by a uniform draw from `[alpha, 1]`, and least-angle regression runs on both
    halves. Entering at step l of L earns (L - l + 1/2) / (L - 1/2), and the weight is
    the mean over all fits. Identical regulators win equally often.

    Args:
        n_fits: Fits per target, two to a split.
        n_steps: Regulators that enter each fit.
        alpha: The least scale; 1 turns the reweighting off.
    """

    n_fits: int = eqx.field(static=True, default=1000)
    n_steps: int = eqx.field(static=True, default=3)
    alpha: float = eqx.field(static=True, default=0.3)

    traits = Traits(by_target=True, stochastic=True)

    def __check_init__(self) -> None:
        require_count("n_fits", self.n_fits, 2, 10**6)
        require_count("n_steps", self.n_steps, 1, 20)
        require_range("alpha", self.alpha, 0.01, 1)

    def cost(self, shape: Shape) -> Cost:
        per_source = self.n_steps + shape.samples / 50
        return Cost(
            shape.at_least(6, self.name),
            bytes=8 * (self.n_steps + 2) * shape.sources,
            nanoseconds=2 * per_source * shape.sources,
            repeats=self.n_fits // 2,
            width=max(256, shape.sources),  # Enough to pay for each Gram matrix.
            tiled=True,
            expansion=360,  # A standardised copy for each fit in flight.
        )

    def weigh(
        self, state: Array, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        x, y = state, samples.targets
        (n, n_sources, x_batch), (_, n_targets, batch) = x.shape, y.shape
        n_fits, lanes = 2 * len(repeats), n_targets * batch

        split = branch(stream, repeats)
        first = permutations(split, n) < n // 2
        halves = jnp.concatenate([first, ~first], 1)
        draws = jnp.tile(branch(split[None], -1, samples.source_ids[:, None]), (1, 2))
        reweighting = 1 - (1 - self.alpha) * uniform(draws).astype(x.dtype)
        z, scale = _standardised(x, halves, reweighting)

        z = z.reshape(n, n_sources * n_fits, x_batch)
        correlations = cross(z, y).reshape(n_sources, n_fits, lanes)
        gram = cross(z, x).reshape(n_sources, n_fits, n_sources, x_batch)
        gram = lax.optimization_barrier(gram * scale.swapaxes(0, 1)[None])
        fit = jnp.arange(n_fits, dtype=jnp.int32)[:, None]
        dataset = jnp.tile(jnp.arange(batch, dtype=jnp.int32) % x_batch, n_targets)

        def gram_column(chosen: Array) -> Array:
            index = (fit * n_sources + chosen) * x_batch + dataset[None]
            table = gram.reshape(n_sources, -1).at[:, lax.optimization_barrier(index)]
            return table.get(mode="promise_in_bounds", wrap_negative_indices=False)

        allowed = jnp.broadcast_to(samples.candidates, (n_sources, n_targets, batch))
        allowed = lax.optimization_barrier(allowed.reshape(n_sources, 1, lanes))
        priority = lax.optimization_barrier(branch(draws, 0)[..., None])
        steps = min(self.n_steps, n_sources)
        path = least_angle(correlations, gram_column, allowed, priority, steps)

        # Whole points, so that the sum does not depend on the order of the fits.
        real = jnp.tile(repeats < self.n_fits // 2, 2)[:, None]
        source = positions(correlations).swapaxes(0, 1)
        points = jnp.zeros_like(source)
        for step, entry in enumerate(path):
            entered = lax.optimization_barrier(jnp.where(real, entry.predictor, -1))
            award = 2 * (self.n_steps - step) - 1
            points = jnp.where(source == entered[:, None], award, points)
        return (
            fold(jnp.add, points).reshape(n_sources, n_targets, batch).astype(x.dtype)
        )

    def pool(self, state: Array, total: Weights) -> Weights:
        return total / ((2 * self.n_steps - 1) * 2 * (self.n_fits // 2))


def _standardised(
    x: Float[Array, "sample source batch"],
    halves: Array,
    length: Float[Array, "source fit"],
) -> tuple[Float[Array, "sample source fit batch"], Float[Array, "source fit batch"]]:
    """Each regulator within each half, centred and of this length; and its scale."""
    member = halves.astype(x.dtype)
    mean = jnp.einsum(
        "nf,nsb->sfb", member / member.sum(0)[None], x, precision="highest"
    )
    z = jnp.where(halves[:, None, :, None], x[:, :, None] - mean[None], 0)
    squares = fold(jnp.add, z * z)
    varies = squares > 1e-10 * len(x) * mean**2 + 1e-20
    scale = length[..., None] * lax.rsqrt(jnp.where(varies, squares, 1))
    scale = lax.optimization_barrier(jnp.where(varies, scale, 0))
    return lax.optimization_barrier(z * scale[None]), scale
