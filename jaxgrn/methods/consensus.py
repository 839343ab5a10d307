"""Several methods combined by rank."""

import dataclasses
from collections.abc import Iterable

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, UInt32

from .._xla.sorting import weight_ranks
from ..core.samples import Samples, Shape
from ..core.settings import is_several
from .base import Blocks, Method, Workload
from .wrappers import as_method


class Consensus(Method):
    """The mean, over several methods, of an edge's rank as a share of the candidates.

    The best edge of every method gets nearly 1. The sign comes from the members' mean
    correlation, each lagged as that member is.

    Args:
        *methods: Names or methods, one by one or in a list.
    """

    methods: tuple[Method, ...]

    def __init__(self, *methods: Method | str | Iterable[Method | str]) -> None:
        groups: Iterable = (m if is_several(m) else [m] for m in methods)
        self.methods = tuple(as_method(m) for group in groups for m in group)
        if len(self.methods) < 2:
            raise ValueError("A consensus needs at least two methods.")

    @property
    def stochastic(self) -> bool:  # type: ignore[override]
        return any(method.stochastic for method in self.methods)

    @property
    def coarse(self) -> bool:
        return True

    @property
    def runs_alone(self) -> bool:
        return any(method.runs_alone for method in self.methods)

    def check(self, shape: Shape) -> Shape:
        shapes = [method.check(shape) for method in self.methods]
        if len({s.timeline and s.timeline.groups for s in shapes}) > 1:
            raise ValueError(
                "Some series are too short for some methods of the consensus. Remove "
                "those series, so that every method sees the same nulls."
            )
        shortest = min(shapes, key=lambda s: s.samples)
        return shape._replace(samples=shortest.samples, timeline=shortest.timeline)

    def workload(self, shape: Shape) -> Workload:
        loads = [method.workload(shape) for method in self.methods]
        ranking = 100 * shape.sources
        cost = sum(w.lane_nanoseconds * w.repeats + ranking for w in loads)
        # Ranking is fast only for many datasets at once, so cheap members get those.
        cheap = cost < 20 * ranking
        lanes = 64 * shape.targets if cheap else min(w.lanes for w in loads)
        return Workload(64 * shape.sources, cost, lanes=lanes)

    def prepare(self, samples: Samples) -> Samples:
        parts = [method.prepare(samples) for method in self.methods]
        if samples.timeline is not None:
            period = min(part.timeline.longest for part in parts if part.timeline)
            parts = [_rotating_by(period, part) for part in parts]
        return samples.replace(parts=tuple(parts)).encode(jnp.zeros_like)

    def partial_weights(
        self,
        samples: Samples,
        stream: UInt32[Array, ""],
        blocks: Blocks,
        span: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Float[Array, "source target batch"]:
        candidates, shares = samples.candidates, []
        for method, part in zip(self.methods, samples.parts, strict=True):
            own_blocks = method.fit_blocks(part.shape, part.batch, *blocks.budget)
            weights = jnp.abs(method.weights(part, stream, own_blocks))
            # Non-candidates rank above all others, so that they add to no rank.
            flat = jnp.where(candidates, weights, 1e38).reshape(-1, part.batch)
            ranks = weight_ranks(flat, method.resolution_in(part))
            ranks = ranks.reshape(weights.shape).astype(weights.dtype)
            # A rank must not hide a member's failure.
            shares.append(jnp.where(jnp.isfinite(weights), ranks, jnp.nan))
        n_candidates = (
            candidates.sum((0, 1), keepdims=True).clip(1).astype(samples.dtype)
        )
        return jnp.where(candidates, sum(shares) / (2 * len(shares) * n_candidates), 0)

    def signs(self, samples: Samples) -> Float[Array, "source target batch"]:
        return jnp.stack([method.signs(samples) for method in self.methods]).mean(0)

    def count_blocks(self, shape: Shape, blocks: Blocks) -> tuple[int, int]:
        return 1, 1


def _rotating_by(period: int, samples: Samples) -> Samples:
    assert samples.timeline is not None
    return samples.replace(
        timeline=dataclasses.replace(samples.timeline, period=period),
        parts=tuple(_rotating_by(period, part) for part in samples.parts),
        mirrored=samples.mirrored,
    )
