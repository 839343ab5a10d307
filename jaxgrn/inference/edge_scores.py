"""ES and ERS for weights that another tool has inferred."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from .._xla.runtime import run_tasks
from .._xla.sorting import slack
from ..scoring.tally import Observed, Tally, share_beaten, verdicts

_CHUNK_WEIGHTS = 2**16


def edge_scores(weights: Any, null_weights: Any) -> tuple[Any, ...]:
    """The edge score and edge rank score of each weight. A larger weight is stronger.

    It works under `jit` and `vmap`. Outside them it computes in float64, chunk by
    chunk, so `null_weights` may be a memory-mapped file.

    Args:
        weights: `[source, target]`. NaN marks an edge that is no candidate, as does
            the diagonal of a square matrix. Pass signed weights as magnitudes.
        null_weights: `[null, source, target]`, where NaN counts as zero.

    Returns:
        `es` and `ers`, as `[source, target]`, with NaN for non-candidates.
    """
    traced = any(isinstance(x, jax.core.Tracer) for x in (weights, null_weights))
    xp: Any = jnp if traced else np
    weights, null_weights = xp.asarray(weights, float), xp.asarray(null_weights)
    if (
        weights.ndim != 2
        or null_weights.shape[1:] != weights.shape
        or not null_weights.size
    ):
        raise ValueError(
            "`weights` must be [source, target] and `null_weights` [null, source, "
            f"target], but their shapes are {weights.shape} and {null_weights.shape}."
        )
    if null_weights.dtype.kind in "OSU":
        raise ValueError("`null_weights` must be numbers. Convert them with `astype`.")
    candidates = ~xp.isnan(weights)
    if len(weights) == weights.shape[1]:
        candidates &= ~xp.eye(len(weights), dtype=bool)
    if traced:
        scores = _tally(weights, null_weights, candidates).scores(len(null_weights))
        pair = (scores[name].reshape(weights.shape) for name in ("es", "ers"))
        return tuple(jnp.where(candidates, x, jnp.nan) for x in pair)
    found = np.full((2, *weights.shape), np.nan)
    if candidates.any():
        leads = _leads_on_host(weights, null_weights, np.flatnonzero(candidates))
        found[:, candidates] = share_beaten(leads, len(null_weights))
    return tuple(found)


def _tally(
    weights: Float[Array, "source target"],
    nulls: Float[Array, "null source target"],
    candidates: Bool[Array, "source target"],
) -> Tally:
    def flattened(x: Array) -> Array:
        # Non-candidates rank last in every network alike, so they change no order.
        top = float(jnp.finfo(weights.dtype).max) / 4
        x = jnp.nan_to_num(x.astype(weights.dtype)).clip(-top, top)
        return jnp.where(candidates[None], x, -2 * top).reshape(len(x), -1).T

    observed = Observed.of(flattened(weights[None])[:, 0], exact=True)
    return observed.tally(flattened(nulls), jnp.ones(len(nulls), bool))


def _leads_on_host(
    weights: np.ndarray, nulls: np.ndarray, edges: np.ndarray
) -> Int[np.ndarray, "2 edge"]:
    """Wins less losses, by weight and by rank. NumPy sorts float64 far faster."""

    def flattened(x: np.ndarray) -> np.ndarray:
        x = x.reshape(len(x), -1).take(edges, 1).astype(float, copy=False)
        top = np.finfo(float).max / 4
        return x if abs(x).max() < top else np.nan_to_num(x).clip(-top, top)

    def bounds(x: np.ndarray) -> np.ndarray:
        """As `tie_bounds`. They are in order already, except within ties."""
        ordered = np.sort(x)
        margin = slack(ordered, 0)
        both = np.stack([ordered - margin, ordered + margin], -1).reshape(len(x), -1)
        return (
            np.sort(both, kind="stable")
            if (both[:, 2::2] < both[:, 1:-1:2]).any()
            else both
        )

    def leads(first: int) -> np.ndarray:
        x = flattened(nulls[first : first + size])
        passed, by_weight = bounds(x), verdicts(own, x.T, 0)
        by_rank = (x < passed.take(ranks - 1, 1)).T, (x > passed.take(ranks, 1)).T
        return np.array(
            [
                (won.view(np.int8) - lost.view(np.int8)).sum(1, np.int32)
                for won, lost in (by_weight, by_rank)
            ]
        )

    own, size = flattened(weights[None])[0], max(1, _CHUNK_WEIGHTS // len(edges))
    order, ranks = np.argsort(own), np.empty(len(own), int)
    ranks[order] = np.searchsorted(bounds(own[None])[0], own[order])
    return sum(run_tasks(leads, range(0, len(nulls), size)), np.zeros(1, int))
