"""ES, ERS, NW and p, from sums that grow one chunk of nulls at a time.

Several datasets may share their nulls, and do so at each of several points, such as
those of a kinetic grid. So whatever is kept of an edge is [dataset, edge, point].
"""

import abc
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Float, Int32, PyTree

from .._xla.axes import fold, rows
from .._xla.binning import MAX_SORTED, binned_ranks
from .._xla.sorting import slack, tie_bounds, weight_ranks

Scores = Iterator[tuple[str, Float[Any, "#dataset edge point"]]]

_FINER = 50  # Float64 weights are ranked this much more finely: faint signals need it.


class Chunk(NamedTuple):
    """The weights of some nulls, of which the uncounted are padding."""

    weights: Float[Any, "edge null point"]
    counted: Bool[Any, " null"] = None
    numbers: Int32[Any, " null"] = None


class Reducer(eqx.Module):
    """Keeps what some scores need of the nulls, and forgets the rest."""

    # Weights closer than this are tied, however small they are. A run sets it.
    resolution: Any = eqx.field(default=0.0, kw_only=True)

    def start(
        self, weights: Float[Any, "dataset edge point"], factors: Any = None
    ) -> PyTree:
        """What it must know of the data's weights, and of any `Traits.factor`."""
        return None

    @abc.abstractmethod
    def update(self, own: Any, chunk: Chunk) -> PyTree:
        """The sums of one chunk."""

    def merge(self, a: Any, b: Any) -> PyTree:
        """The sums of two sets of nulls, on the device or the host."""
        return jax.tree.map(operator.add, a, b)

    def after_stage(self, own: Any, sums: Any, n_nulls: int) -> tuple[Any, Any]:
        """A chance to learn from the nulls so far, on the host, before more come."""
        return own, sums

    @abc.abstractmethod
    def finish(self, own: Any, sums: Any, n_nulls: Any) -> Scores:
        """Each score, and under `<score>_se` its Monte Carlo standard error."""


class Wins(NamedTuple):
    wins: Int32[Any, "dataset edge point"]  # Nulls that the data beat.
    lead: Int32[Any, "dataset edge point"]  # Those, less the nulls that beat the data.

    @classmethod
    def of(cls, won: Any, lost: Any, counted: Any) -> "Wins":
        """From each null's outcome, as [dataset, edge, null, point]."""
        if counted is not None:
            won, lost = (x & counted[None, None, :, None] for x in (won, lost))
        if won.shape[3] == 1:
            wins = won.sum(2, dtype=np.int32)
            return cls(wins, wins - lost.sum(2, dtype=np.int32))
        lead = jnp.where(won, np.int32(1), jnp.where(lost, np.int32(-1), 0))
        return cls(fold(jnp.add, won.astype(jnp.int32), 2), fold(jnp.add, lead, 2))

    def share(self, name: str, n_nulls: Any) -> Scores:
        """The share of nulls beaten. A tie counts as half a win."""
        yield name, (n_nulls + self.lead) / (2 * n_nulls)
        variance = (2 * self.wins - self.lead) / n_nulls - (self.lead / n_nulls) ** 2
        yield f"{name}_se", (variance.clip(0) / n_nulls) ** 0.5 / 2


class EdgeScore(Reducer):
    """ES and p: how often an edge weighs more in the data than in a null.

    Args:
        least_p: The inverse of the number of distinct nulls, if they are few.
    """

    least_p: float = eqx.field(static=True, default=0.0)

    def start(self, weights: Any, factors: Any = None) -> Any:
        return weights

    def update(self, own: Any, chunk: Chunk) -> Wins:
        own, nulls = own[:, :, None], chunk.weights[None]
        margin = slack(own, self.resolution)
        return Wins.of(nulls < own - margin, nulls > own + margin, chunk.counted)

    def finish(self, own: Any, sums: Wins, n_nulls: Any) -> Scores:
        p = ((n_nulls + 1.0 - sums.wins) / (n_nulls + 1)).clip(self.least_p)
        yield "p", p
        yield "p_se", (p * (1 - p) / n_nulls) ** 0.5
        del p
        yield from sums.share("es", n_nulls)


class RankScore(Reducer):
    """ERS: the same for an edge's mean rank within its own network.

    In a large network sorting would cost many times what inference does, so float32
    magnitudes are counted into fine bins, unless the ranks must be `exact`. An outcome
    can then differ only if the edge has nearly the same rank in the data and the null.
    """

    exact: bool = eqx.field(static=True, default=False)

    def start(self, weights: Any, factors: Any = None) -> Any:
        return self._ranks(weights.swapaxes(0, 1)).swapaxes(0, 1)

    def update(self, own: Any, chunk: Chunk) -> Wins:
        nulls, counted, _ = chunk
        if self._binned(nulls) or own.size > len(nulls):
            ranks, own = self._ranks(nulls)[None], own[:, :, None]
            return Wins.of(ranks < own, ranks > own, counted)
        # For one dataset, two bounds tell whether a weight ranks above its real rank.
        bounds = tie_bounds(nulls[..., 0], self.resolution)
        low, high = (rows(bounds, x)[..., None] for x in (own.ravel() - 1, own.ravel()))
        return Wins.of((nulls < low)[None], (nulls > high)[None], counted)

    def finish(self, own: Any, sums: Wins, n_nulls: Any) -> Scores:
        return sums.share("ers", n_nulls)

    def _binned(self, weights: Any) -> bool:
        return not self.exact and len(weights) > MAX_SORTED

    def _ranks(self, weights: Float[Any, "edge *network"]) -> Any:
        resolution = self.resolution / (_FINER if weights.dtype == np.float64 else 1)
        rank = binned_ranks if self._binned(weights) else weight_ranks
        return rank(weights.reshape(len(weights), -1), resolution).reshape(
            weights.shape
        )


class Moments(NamedTuple):
    total: Float[Any, "1 edge point"]
    squares: Float[Any, "1 edge point"]
    largest: Float[Any, "1 edge point"]

    def mean_and_deviation(self, n_nulls: Any) -> tuple[Any, Any]:
        mean = self.total / n_nulls
        return mean, (self.squares / n_nulls - mean**2).clip(0) ** 0.5


class NullWeight(Reducer):
    """NW: an edge's mean weight in the nulls."""

    def update(self, own: Any, chunk: Chunk) -> Any:
        x = jnp.where(chunk.counted[:, None, None], chunk.weights.swapaxes(0, 1), 0)
        x = x if len(x) == 1 else lax.optimization_barrier(x)
        sums = fold(jnp.add, x), fold(jnp.add, x * x), fold(jnp.maximum, x)
        return Moments._make(each[None] for each in sums)

    def merge(self, a: Any, b: Any) -> Any:
        return Moments(
            a.total + b.total, a.squares + b.squares, a.largest.clip(b.largest)
        )

    def finish(self, own: Any, sums: Any, n_nulls: Any) -> Scores:
        mean, deviation = sums.mean_and_deviation(n_nulls)
        yield "nw", mean
        yield "nw_se", deviation / n_nulls**0.5
