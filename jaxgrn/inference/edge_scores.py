"""ES and ERS for weights that another tool has inferred."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._xla.runtime import run_tasks
from ..scoring.reducers import Chunk, EdgeScore, RankScore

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
    top = float(xp.finfo(weights.dtype).max) / 4
    reducers = EdgeScore(), RankScore(exact=True)

    def by_edge(x: Any) -> Any:
        """As [edge, network, 1]. Non-candidates rank last in every network alike."""
        x = xp.asarray(x, weights.dtype).reshape(len(x), -1)
        if traced or not -top < x.min() <= x.max() < top:
            x = xp.nan_to_num(x).clip(-top, top)
        return xp.where(candidates.reshape(1, -1), x, -2 * top).T[..., None]

    def sums(some: slice) -> list:
        chunk = Chunk(by_edge(null_weights[some]))
        return [r.update(x, chunk) for r, x in zip(reducers, own, strict=True)]

    observed = by_edge(weights[None]).swapaxes(0, 1)
    own, n_nulls = [r.start(observed) for r in reducers], len(null_weights)
    size = max(1, _CHUNK_WEIGHTS // weights.size)
    chunks = (slice(first, first + size) for first in range(0, n_nulls, size))
    parts = [sums(slice(None))] if traced else run_tasks(sums, chunks)
    totals = functools.reduce(reducers[0].merge, parts)
    shares = (next(total.share("", n_nulls))[1] for total in totals)
    return tuple(xp.where(candidates, x.reshape(weights.shape), xp.nan) for x in shares)
