"""Single effects, each of which picks one column or none (Wang et al. 2020)."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, PyTree

from ..._xla.axes import fold, in_lanes
from ..hubs import IMPOSSIBLE, log_prior

Targets = Float[Array, "sample target batch"]
LogOdds = Float[Array, "column target batch"]

stored = lax.optimization_barrier


class Columns(NamedTuple):
    """Candidate predictors, laid out for both products."""

    values: Float[Array, "sample column #batch"]
    transposed: Float[Array, "column sample #batch"]

    @classmethod
    def of(cls, values: Array) -> Self:
        return cls(values, stored(values.swapaxes(0, 1)))


def evidence(
    fit: Callable[[Columns, PyTree, LogOdds], Float[Array, "effect column *lane"]],
    columns: Columns,
    targets: PyTree[Targets],
    prior: Float[Array, "source target #batch"],
) -> Float[Array, "source target batch"]:
    """Minus the log of the probability that no effect picks each source.

    Args:
        fit: From the columns, the targets and the prior log odds of each column against
            none, to each effect's posterior log odds.
        columns: Several shapes of each source, of which an effect picks one.
        targets: What is to be explained.
        prior: The relative chance of each source; 0 rules it out.
    """
    shape = len(prior), *jax.tree.leaves(targets)[0].shape[1:]
    # With regulators in common, every target of every dataset is just a lane.
    if columns.values.shape[2] == 1:
        targets, prior = jax.tree.map(
            lambda x: in_lanes(x, shape[1:])[:, None], (targets, prior)
        )
    n_shapes = len(columns.transposed) // len(prior)
    odds = fit(columns, targets, log_prior(prior, n_shapes))
    by_source = _log_sum(odds.reshape(len(odds), n_shapes, len(prior), -1))
    padded = fold(jnp.add, stored(_surprise(by_source)))
    return padded[:, : math.prod(shape[1:])].reshape(shape)


def chances(odds: LogOdds) -> tuple[LogOdds, Float[Array, "target batch"]]:
    """The probability of each column, as a share and a factor for all the shares."""
    top = stored(lax.stop_gradient(fold(jnp.maximum, odds).clip(0)))
    share = stored(jnp.exp((odds - top[None]).clip(-40)))
    return share, stored(1 / (fold(jnp.add, share) + jnp.exp(-top)))


def _log_sum(x: Float[Array, "effect n *rest"]) -> Float[Array, "effect *rest"]:
    top = lax.stop_gradient(fold(jnp.maximum, x, 1))
    total = fold(jnp.add, stored(jnp.exp((x - top[:, None]).clip(-60))), 1)
    return stored(top + jnp.log(total))


def _surprise(odds: Float[Array, "effect source lane"]) -> Array:
    """-log(1 - probability), given log odds against picking none; exact near 1 too."""
    total = stored(jnp.logaddexp(_log_sum(odds), 0))[:, None]
    leads = odds - total > -0.5  # Of one source at most.
    others = jnp.logaddexp(_log_sum(stored(jnp.where(leads, IMPOSSIBLE, odds))), 0)
    minor = -jnp.log1p(-stored(jnp.exp((odds - total).clip(-60, -0.5))))
    return jnp.where(leads, total - stored(others)[:, None], minor)
