"""Drawing each tree's bootstrap, and putting the rows of all trees in one list."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float32, Int32, UInt32

from ..._xla.axes import fold, positions, rows
from ..._xla.lists import Pieces
from ..._xla.random import branch
from ...core.samples import Samples
from .bins import Scales, scales_of
from .histograms import ONE_ROW
from .planting import bootstraps, permitted
from .splitting import Rules

_ROWS_AT_ONCE = 1024
_FULL = 2.0**30  # What an integer sum may reach.


class Rows(NamedTuple):
    """The samples of every tree. A lane is one tree of one target of one dataset."""

    node: Int32[Array, " row"]  # 0 once the row has reached a leaf.
    lane: Int32[Array, " row"]
    sample: Int32[Array, " row"]
    terms: Int32[Array, "row sum"]  # What the row adds to a bin.


class Grove(NamedTuple):
    """What stays the same while a block of trees grows."""

    rules: Rules
    pieces: Pieces  # Of the rows.
    scales: Scales
    columns: Int32[Array, "source lane"]  # Where each regulator is in the scales.
    allowed: Bool[Array, "source lane"]
    source_ids: UInt32[Array, " source"]
    streams: UInt32[Array, " tree"]
    tree: Int32[Array, " lane"]
    # Importance is counted in whole units, and so is the target.
    importance_unit: Float32[Array, " lane"]
    per_gain: Float32[Array, " lane"]  # The first in one squared unit of the second.


def listed(
    scales: Scales, samples: Samples, streams: UInt32[Array, " tree"], rules: Rules
) -> tuple[Grove, Rows]:
    """Set up one tree for each stream and target, with all its rows in its root.

    The targets are of length one, or a pair of those and their own `ranked` past.
    """
    n, n_sources, n_targets, *_ = samples.shape
    lanes = len(streams), n_targets, samples.batch

    def in_lanes(x: Array) -> Array:
        return jnp.broadcast_to(x[:, None], (len(x), *lanes)).reshape(len(x), -1)

    y, n_columns = samples.targets, len(scales) - 1
    columns = jnp.arange(n_columns, dtype=jnp.int32).reshape(n_sources, 1, -1)
    if isinstance(y, tuple):
        y, past = y
        own = jnp.arange(y[0].size, dtype=jnp.int32).reshape(y[:1].shape)
        columns = jnp.where(samples.itself, n_columns + own, columns)
        scales = jnp.concatenate([scales[:-1], scales_of(past, rules.random_cuts)])
    tree = jnp.repeat(positions(streams), math.prod(lanes[1:]))
    draws = jnp.ones((n, len(streams)), jnp.int32)
    if not rules.random_cuts:
        draws = bootstraps(branch(streams, -1), n)
    draws, y = rows(draws.T, tree), in_lanes(y).T.astype(jnp.float32)

    weight = jnp.maximum(draws, int(rules.credit_all_rows)).astype(jnp.float32)
    # The small terms are for a flat target.
    unit = fold(jnp.add, weight * jnp.abs(y), 1) / _FULL + 1e-15
    importance_unit = fold(jnp.add, weight * y**2, 1) / _FULL + 1e-20
    y = jnp.round(y / unit[:, None]).astype(jnp.int32)
    terms = [jnp.where(draws > 0, draws + ONE_ROW, 0), draws * y]
    if rules.credit_all_rows:
        terms += [jnp.ones_like(y), y]
    pieces, lane = Pieces.of(y.size, _ROWS_AT_ONCE), positions(y)
    table = Rows(
        jnp.where(weight > 0, lane + 1, 0),
        lane,
        lax.broadcasted_iota(jnp.int32, y.shape, 1),
        jnp.stack(terms, -1),
    )
    grove = Grove(
        rules=rules,
        pieces=pieces,
        scales=lax.optimization_barrier(scales),
        columns=in_lanes(columns),
        allowed=in_lanes(permitted(samples)),
        source_ids=samples.source_ids,
        streams=streams,
        tree=tree,
        importance_unit=importance_unit,
        per_gain=unit**2 / importance_unit,
    )
    return grove, Rows(*(pieces.padded(lax.collapse(x, 0, 2)) for x in table))
