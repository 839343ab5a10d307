"""Least-angle regression in Gram space, for many regressions at once."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32, UInt32

from ..._xla.axes import choose, fold, pick, positions


class Entry(NamedTuple):
    """One step of the path, for every regression."""

    predictor: Int32[Array, " *lane"]  # -1 once nothing is left to explain.
    level: Float[Array, " *lane"]  # The active predictors' correlation as it enters.


def least_angle(
    correlations: Float[Array, "predictor *lane"],
    gram_column: Callable[[Int32[Array, " *lane"]], Float[Array, "predictor *lane"]],
    allowed: Bool[Array, "predictor *#lane"],
    priority: UInt32[Array, "predictor *#lane"],
    steps: int,
) -> list[Entry]:
    """The first predictors to enter the path of Efron et al. 2004.

    When the active predictors' shared correlation with the residual is C, every other
    predictor's is `unexplained + C * slope`, where `unexplained` is its correlation
    with the least-squares residual. It enters at the C where this reaches +-C. A copy
    of an active predictor has nothing unexplained, so it never enters.

    Args:
        correlations: Each predictor times the response; neither is longer than one.
        gram_column: Every predictor times the one chosen in each lane.
        allowed: The predictors that may enter.
        priority: Settles ties.
        steps: The number of predictors to enter.
    """
    eps = float(jnp.finfo(correlations.dtype).eps)
    noise = 32 * eps
    unexplained, slope = correlations, jnp.zeros_like(correlations)
    basis: list[tuple[Array, Array]] = []
    path: list[Entry] = []
    while True:
        gap = jnp.maximum(1 - jnp.where(unexplained < 0, -slope, slope), noise)
        size = jnp.abs(unexplained)
        levels = jnp.where(allowed & (size > noise), size / gap, 0)
        levels = lax.optimization_barrier(levels)
        level = fold(jnp.maximum, levels)
        chosen = choose(levels >= level[None] * (1 - noise), priority)
        path.append(Entry(jnp.where(level > 0, chosen, -1), level))
        if len(path) == steps:
            return path

        # One step of Gram-Schmidt, on inner products alone.
        column = gram_column(chosen)
        for earlier, pivot in basis:
            share = lax.optimization_barrier(pick(earlier, chosen) / pivot)
            column = column - earlier * share[None]
        column = lax.optimization_barrier(column)
        pivot = jnp.maximum(pick(column, chosen), eps)
        basis.append((column, pivot))
        own = pick(unexplained, chosen)
        fitted, turned = lax.optimization_barrier(
            (
                jnp.where(level > 0, own / pivot, 0),
                jnp.where(level > 0, (jnp.sign(own) - pick(slope, chosen)) / pivot, 0),
            )
        )
        unexplained = unexplained - column * fitted[None]
        slope = slope + column * turned[None]
        allowed = allowed & (positions(column) != chosen[None])
