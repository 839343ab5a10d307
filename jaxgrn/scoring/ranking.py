"""Whether each edge ranks lower or higher in a null network than in the real one."""

from typing import Self

import equinox as eqx
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int32

from .._xla.axes import rows
from .._xla.binning import binned_ranks
from .._xla.sorting import tie_bounds, weight_ranks

Verdicts = tuple[Bool[Array, "edge null"], Bool[Array, "edge null"]]


class SortedRanks(eqx.Module):
    """Exact mean ranks."""

    ranks: Int32[Array, " edge"]
    resolution: ArrayLike

    @classmethod
    def of(cls, weights: Float[Array, " edge"], resolution: ArrayLike) -> Self:
        return cls(weight_ranks(weights, resolution), resolution)

    def compare(self, nulls: Float[Array, "edge null"]) -> Verdicts:
        # Two bounds tell whether a weight ranks above or below its real rank.
        bounds = tie_bounds(nulls, self.resolution)
        return nulls < rows(bounds, self.ranks - 1), nulls > rows(bounds, self.ranks)


class BinnedRanks(eqx.Module):
    """Mean ranks of float32 magnitudes in fine bins, found by counting.

    In a large network, sorting would cost many times what inference does. A verdict
    can differ from the exact one only if the edge has nearly the same rank in both.
    """

    ranks: Float[Array, " edge"]
    resolution: ArrayLike

    @classmethod
    def of(cls, weights: Float[Array, " edge"], resolution: ArrayLike) -> Self:
        return cls(binned_ranks(weights[:, None], resolution)[:, 0], resolution)

    def compare(self, nulls: Float[Array, "edge null"]) -> Verdicts:
        ranks = binned_ranks(nulls, self.resolution)
        return ranks < self.ranks[:, None], ranks > self.ranks[:, None]
