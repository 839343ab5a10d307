"""ES, ERS, NW and p, from sums that grow one chunk of nulls at a time."""

from typing import Any, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32

from ..batch.axes import rows
from ..batch.sorting import doubled_ranks, merge, sort


class Tally(NamedTuple):
    """Sums over nulls for each edge. Tallies of different nulls add up."""

    wins: Int32[Array, " edge"]  # Nulls whose weight the data's exceeds.
    losses: Int32[Array, " edge"]
    rank_wins: Int32[Array, " edge"]
    rank_losses: Int32[Array, " edge"]
    total: Float[Array, " edge"]
    squares: Float[Array, " edge"]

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
            scores[name] = (n_nulls + won - lost) / (2 * n_nulls)
            scores[f"{name}_se"] = (variance / n_nulls) ** 0.5 / 2
        p = (1 + n_nulls - wins) / (n_nulls + 1)
        return scores | {"p": p, "p_se": (p * (1 - p) / n_nulls) ** 0.5}


class Observed(eqx.Module):
    """The weights inferred from the real data, ready to be compared with nulls."""

    weights: Float[Array, " edge"]
    ranks: Int32[Array, " edge"]
    resolution: float = eqx.field(static=True)

    @classmethod
    def of(cls, weights: Float[Array, " edge"], resolution: float = 0.0) -> Self:
        """Weights within `resolution`, or a few rounding errors, count as equal."""
        ranks = doubled_ranks(weights, _slack(weights, resolution))
        return cls(weights, ranks, resolution)

    def tally(
        self, nulls: Float[Array, "edge null"], counted: Bool[Array, " null"]
    ) -> Tally:
        """Compare with a chunk of nulls, of which the uncounted are padding."""
        weights = self.weights[:, None]
        slack = _slack(weights, self.resolution)
        # A weight's doubled rank is the number of these bounds that it has passed, so
        # two of them tell whether it ranks above or below its rank in the real network.
        ordered = sort(nulls)
        margin = _slack(ordered, self.resolution)
        bounds = merge(ordered - margin, ordered + margin)
        outcomes = (
            nulls < weights - slack,
            nulls > weights + slack,
            nulls < rows(bounds, self.ranks - 1),
            nulls > rows(bounds, self.ranks),
        )
        counts = ((won & counted[None]).sum(1, dtype=jnp.int32) for won in outcomes)
        nulls = lax.optimization_barrier(jnp.where(counted[None], nulls, 0))
        return Tally(*counts, nulls.sum(1), (nulls * nulls).sum(1))


def _slack(weights: Array, resolution: float) -> Array:
    precision = jnp.finfo(weights.dtype)
    relative = 1e-12 if precision.bits == 64 else 16 * float(precision.eps)
    return relative * jnp.abs(weights) + max(resolution, 4 * float(precision.tiny))
