"""Several methods combined by rank."""

import dataclasses
from collections.abc import Iterable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from .._xla.memory import working_memory
from .._xla.sorting import weight_ranks
from ..core.samples import Samples, Shape, map_samples, transposed
from ..core.settings import is_several
from .base import Method
from .contract import Cost, Repeats, Stream, Traits, Weights
from .names import method_named
from .weighing import Prepared, Tiles, oriented, surveyed, totals


class _Views(eqx.Module):
    """The data as each member encodes them. A null reorders them in step."""

    members: tuple[Any, ...]
    shape: Shape = eqx.field(static=True)  # Of the data, but for their genes.
    reversed: bool = eqx.field(static=True)  # Whether the first member is.

    @property
    def candidates(self) -> Array:
        first = self.members[0].candidates
        return transposed(first) if self.reversed else first


class _State(NamedTuple):
    members: tuple[Any, ...]
    resolutions: tuple[Array, ...]
    candidates: Array


class Consensus(Method[_State]):
    """The mean, over several methods, of an edge's rank as a share of the candidates.

    The best edge of every method gets nearly 1. The sign comes from the members' mean
    correlation, each lagged as that member is.

    Args:
        *methods: Names or methods, one by one or in a list.
    """

    methods: tuple[Method, ...]

    def __init__(self, *methods: Method | str | Iterable[Method | str]) -> None:
        groups: Iterable = (m if is_several(m) else [m] for m in methods)
        self.methods = tuple(method_named(m) for group in groups for m in group)
        if len(self.methods) < 2:
            raise ValueError("A consensus needs at least two methods.")

    @property
    def traits(self) -> Traits:
        members = [method.traits for method in self.methods]
        return Traits(
            by_target=all(
                t.by_target and not (t.reversed or t.first_pass) for t in members
            ),
            stochastic=any(t.stochastic for t in members),
            float32=True,
            signs=self._signs,
            obs=tuple(name for t in members for name in t.obs),
        )

    def cost(self, shape: Shape) -> Cost:
        costs = [method.cost(shape) for method in self.methods]
        if len({c.shape.timeline and c.shape.timeline.groups for c in costs}) > 1:
            raise ValueError(
                "Some series are too short for some methods of the consensus. Remove "
                "those series, so that every method sees the same nulls."
            )
        shortest = min((c.shape for c in costs), key=lambda s: s.samples)
        shape = shape._replace(samples=shortest.samples, timeline=shortest.timeline)
        ranking = 100 * shape.sources
        time = sum(c.nanoseconds * c.repeats + ranking for c in costs)
        # Ranking is fast only for many datasets at once, so cheap members get those.
        cheap = time < 20 * ranking
        width = 64 * shape.targets if cheap else min(c.width for c in costs)
        expansion = sum(c.expansion for c in costs)
        return Cost(shape, 64 * shape.sources, time, width=width, expansion=expansion)

    def encode(self, samples: Samples) -> _Views:
        views = tuple(surveyed(method, samples) for method in self.methods)
        if samples.timeline is not None:  # All must rotate by the same offsets.
            period = min(view.timeline.longest for view in _flat(views))
            views = map_samples(
                lambda x: x.replace(
                    timeline=dataclasses.replace(x.timeline, period=period)
                ),
                views,
            )
        shape = samples.shape._replace(sources=0, targets=0)
        return _Views(views, shape, self.methods[0].traits.reversed)

    def init(self, samples: _Views) -> _State:
        pairs = list(zip(self.methods, samples.members, strict=True))
        return _State(
            tuple(method.init(view) for method, view in pairs),
            tuple(
                jnp.float32(m.traits.resolution * m.traits.unit(x)) for m, x in pairs
            ),
            samples.candidates,
        )

    def weigh(
        self, state: _State, samples: _Views, stream: Stream, repeats: Repeats
    ) -> tuple[Any, ...]:
        n_sources, n_targets, _ = samples.candidates.shape
        shape = samples.shape._replace(sources=n_sources, targets=n_targets)
        size = _flat(samples)[0].batch, *working_memory()
        members = map(Prepared, samples.members, state.members)
        return tuple(
            totals(method, own, stream, Tiles.of(method.cost(shape), *size))
            for method, own in zip(self.methods, members, strict=True)
        )

    def pool(self, state: _State, total: tuple[Any, ...]) -> Weights:
        candidates, shares = state.candidates, []
        for method, own, resolution, part in zip(
            self.methods, *state[:2], total, strict=True
        ):
            weights = jnp.abs(oriented(method, method.pool(own, part)))
            # Non-candidates rank above all others, so that they add to no rank.
            flat = jnp.where(candidates, weights, 1e38).reshape(-1, weights.shape[2])
            ranks = weight_ranks(flat, resolution.astype(flat.dtype))
            ranks = ranks.reshape(weights.shape).astype(weights.dtype)
            # A rank must not hide a member's failure.
            shares.append(jnp.where(jnp.isfinite(weights), ranks, jnp.nan))
        n_candidates = candidates.sum((0, 1), keepdims=True).clip(1).astype(flat.dtype)
        return jnp.where(candidates, sum(shares) / (2 * len(shares) * n_candidates), 0)

    def _signs(self, samples: Samples) -> Weights:
        each = [oriented(m, m.traits.signs(samples)) for m in self.methods]
        return jnp.stack(each).mean(0)


def _flat(views: Any) -> list:
    return jax.tree.leaves(views, lambda x: isinstance(x, Samples))
