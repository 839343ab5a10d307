"""ES, ERS, NW and p, from sums that grow one chunk of nulls at a time."""

from typing import Any, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int32

from .._xla.axes import fold
from .._xla.binning import MAX_SORTED
from .._xla.sorting import slack
from .ranking import BinnedRanks, SortedRanks, Verdicts


def verdicts(
    weights: Float[Any, " edge"], nulls: Float[Any, "edge null"], resolution: ArrayLike
) -> Verdicts:
    """Which nulls each weight beats, and which beat it."""
    margin = slack(weights, resolution)
    return nulls < (weights - margin)[:, None], nulls > (weights + margin)[:, None]


def share_beaten(lead: Any, n_nulls: Any) -> Any:
    """ES or ERS from the wins less the losses. A tie counts as half a win."""
    return (n_nulls + lead) / (2 * n_nulls)


class Tally(NamedTuple):
    """What is kept of the nulls, for each edge, on the device or the host."""

    wins: Int32[Any, " edge"]  # Nulls whose weight the data's exceeds.
    losses: Int32[Any, " edge"]
    rank_wins: Int32[Any, " edge"]
    rank_losses: Int32[Any, " edge"]
    total: Float[Any, " edge"]
    squares: Float[Any, " edge"]
    largest: Float[Any, " edge"]

    def plus(self, other: "Tally") -> "Tally":
        """The tally of both sets of nulls."""
        larger = self.largest.clip(other.largest)
        sums = (a + b for a, b in zip(self[:-1], other[:-1], strict=True))
        return Tally._make((*sums, larger))

    def moments(self, n_nulls: int) -> tuple[Any, Any]:
        """The mean and standard deviation of the null weights."""
        mean = self.total / n_nulls
        return mean, (self.squares / n_nulls - mean**2).clip(0) ** 0.5

    def scores(self, n_nulls: int) -> dict[str, Any]:
        """Each score, and under `<score>_se` its Monte Carlo standard error."""
        nw, deviation = self.moments(n_nulls)
        scores = {"nw": nw, "nw_se": deviation / n_nulls**0.5}
        wins, losses, rank_wins, rank_losses = (n.astype(nw.dtype) for n in self[:4])
        for name, won, lost in ("es", wins, losses), ("ers", rank_wins, rank_losses):
            lead = (won - lost) / n_nulls
            variance = ((won + lost) / n_nulls - lead**2).clip(0)
            scores[name] = share_beaten(won - lost, n_nulls)
            scores[f"{name}_se"] = (variance / n_nulls) ** 0.5 / 2
        p = (1 + n_nulls - wins) / (n_nulls + 1)
        return scores | {"p": p, "p_se": (p * (1 - p) / n_nulls) ** 0.5}


class Observed(eqx.Module):
    """The weights inferred from the real data, ready to be compared with nulls."""

    weights: Float[Array, " edge"]
    ranks: SortedRanks | BinnedRanks
    resolution: ArrayLike

    @classmethod
    def of(
        cls,
        weights: Float[Array, " edge"],
        resolution: ArrayLike = 0,
        exact: bool = False,
    ) -> Self:
        """Weights within `resolution`, or a few rounding errors, count as equal."""
        if exact or len(weights) <= MAX_SORTED:
            return cls(weights, SortedRanks.of(weights, resolution), resolution)
        return cls(weights, BinnedRanks.of(weights, resolution), resolution)

    def tally(
        self, nulls: Float[Array, "edge null"], counted: Bool[Array, " null"]
    ) -> Tally:
        """Compare with a chunk of nulls, of which the uncounted are padding."""
        by_weight = verdicts(self.weights, nulls, self.resolution)
        outcomes = *by_weight, *self.ranks.compare(nulls)
        counts = ((won & counted[None]).sum(1, dtype=jnp.int32) for won in outcomes)
        nulls = jnp.where(counted[None], nulls, 0).T
        nulls = nulls if len(nulls) == 1 else lax.optimization_barrier(nulls)
        total, squares = fold(jnp.add, nulls), fold(jnp.add, nulls * nulls)
        return Tally._make((*counts, total, squares, fold(jnp.maximum, nulls)))
