"""ES and ERS for weights that another tool has inferred."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from ..scoring.tally import Observed, Tally
from .memory import shrinking_to_fit, working_memory
from .runtime import kernel, precision, run_tasks


def edge_scores(weights: Any, null_weights: Any) -> tuple[Any, Any]:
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
        tally = _tally(weights, null_weights, candidates)
    else:
        tally = _tally_in_chunks(weights, null_weights, candidates)
    scores = tally.scores(len(null_weights))
    es, ers = (scores[name].reshape(weights.shape) for name in ("es", "ers"))
    return xp.where(candidates, es, xp.nan), xp.where(candidates, ers, xp.nan)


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


_tally_chunk = kernel(_tally)


@shrinking_to_fit
def _tally_in_chunks(
    weights: np.ndarray, nulls: np.ndarray, candidates: np.ndarray
) -> Tally:
    with precision(double=True):
        size = int(np.clip(working_memory()[0] / (80 * weights.size), 1, 1024))
        chunks = (nulls[first : first + size] for first in range(0, len(nulls), size))
        parts = run_tasks(
            lambda chunk: _tally_chunk(weights, chunk, candidates), chunks
        )
        total = functools.reduce(Tally.plus, parts)
    return total._replace(total=np.zeros(weights.size), squares=np.zeros(weights.size))
