"""Which genes respond to each guide target, in a screen of single cells."""

import functools

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..._xla.axes import rows
from ...core.samples import Inputs, Samples, Shape
from ...core.strata import Pools
from ..base import Method
from ..contract import Cost, FirstPass, Repeats, Stream, Traits, Weights
from ..encoding import unit_length


def _moments(samples: Samples) -> tuple[Weights, ...]:
    """The mean, variance and third moment of each sum, over all ways to deal cells."""
    pools, n_sources = samples.strata, len(samples.source_ids)
    assert isinstance(pools, Pools)
    cells, n_pools = rows(samples.targets, pools.listed), len(pools.source)
    own, others = (
        n.astype(cells.dtype)[:, None, None]
        for n in (pools.size[:n_pools], pools.size[pools.controls])
    )
    n = own + others

    def pooled(x: Array) -> Array:
        sums = _run_sums(x, pools.run, len(pools.size))
        return (sums[:n_pools] + sums[pools.controls]) / n

    mean, square, cube = (pooled(cells**power) for power in (1, 2, 3))
    pairs = own * others / (n - 1)
    third = cube - 3 * mean * square + 2 * mean**3
    parts = (
        own * mean,
        pairs * (square - mean**2),
        pairs * (others - own) / (n - 2).clip(1) * third,
    )
    return tuple(_run_sums(x, pools.source, n_sources) for x in parts)


def _scales(samples: Samples, moments: tuple[Weights, ...]) -> Inputs:
    mean, variance, third = moments
    varies = variance > 1e-6
    gain = jnp.where(varies, lax.rsqrt(jnp.where(varies, variance, 1)), 0)
    return {"mean": mean, "gain": gain, "skew": third * gain**3}


class CellKnockdown(Method[None]):
    """What `Knockdown` is on single cells: each target's cells against the controls.

    The weight is the sum over a target's cells, as a normal score. That takes the exact
    mean, variance and skew of the sum when guides are dealt at random within strata.
    """

    traits = Traits(
        by_target=True,
        signed=True,
        float32=True,
        comparable=True,
        resolution=1e-3,
        first_pass=FirstPass(_moments, _scales),
    )

    @property
    def name(self) -> str:
        return "knockdown"

    def cost(self, shape: Shape) -> Cost:
        return Cost(shape, shape.samples / 4 + 16 * shape.sources, shape.samples / 2)

    def encode(self, samples: Samples) -> Samples:
        targets = unit_length(samples.targets) * len(samples.targets) ** 0.5
        return samples.replace(sources=None, targets=targets)

    def weigh(
        self, state: None, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        pools, scale = samples.strata, samples.inputs
        assert isinstance(pools, Pools)
        own = rows(pools.listed, pools.start[pools.pool] + pools.place)[..., None]
        dealt, genes = samples.obs.get("dealt", own), samples.targets[..., 0]
        seats = (
            jnp.where(taken[:, None, None], rows(genes, cells), 0)
            for cells, taken in zip(dealt, pools.taken, strict=True)
        )
        bundles = lax.optimization_barrier(functools.reduce(jnp.add, seats))
        sums = _run_sums(bundles, pools.source[pools.pool[0]], len(samples.source_ids))
        z = (sums.swapaxes(1, 2) - scale["mean"]) * scale["gain"]
        return pools.sign * _unskewed(z, scale["skew"])


def _unskewed(z: Weights, skew: Weights) -> Weights:
    """The signed root deviance of a Poisson count with this skew and z-score."""
    x = (skew * z).clip(-1 + 1e-6)
    safe = jnp.where(abs(x) < 0.05, 1, x)
    shrink = 2 * ((1 + safe) * jnp.log1p(safe) - safe) / safe**2
    return z * jnp.sqrt(jnp.where(abs(x) < 0.05, 1 - x / 3 + x * x / 6, shrink))


def _run_sums(
    x: Float[Array, "row *rest"], runs: Array, n_runs: int
) -> Float[Array, "run *rest"]:
    return jax.ops.segment_sum(x, runs, n_runs, indices_are_sorted=True)
