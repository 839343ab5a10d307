"""Drawing each tree's bootstrap, and laying its samples out in lanes."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32, UInt32

from ..._xla import axes
from ..._xla.axes import count_cells, positions, rows
from ..._xla.random import below, branch, sequence
from ..._xla.sorting import sort
from ...core.samples import Samples
from ..encoding import mid_ranks, unit_length
from .nodes import RUN, Features

_stored = lax.optimization_barrier

MAX_SAMPLES = 30_000  # A rank and a row number share one 32-bit key.

Ranked = tuple[Float[Array, "sample gene batch"], Int32[Array, "sample gene batch"]]


class Layout(NamedTuple):
    """The static sizes of a forest's arrays."""

    used_rows: int  # Room for the samples that one tree needs.
    small: int  # Nodes of up to this many rows are split all at once.
    # A small network has too few targets to fill the lanes, so several trees share
    # them. They then share one order of all samples, not of one bootstrap's.
    siblings: int
    scanned_rows: int

    @classmethod
    def of(cls, n_samples: int, n_sources: int, only_drawn: bool) -> Self:
        used = n_samples
        if only_drawn:  # The distinct samples of a bootstrap, and 3.2 deviations more.
            used = min(used, math.ceil(0.633 * n_samples + math.sqrt(n_samples)))
        if used <= 24:
            return cls(used, used, 1, used)
        siblings = 5 if n_sources < 48 else 1
        scanned = used if siblings == 1 else n_samples
        runs = math.ceil(scanned / RUN)
        small = min(round(0.58 * math.sqrt(used)), 48)
        return cls(used, small, siblings, runs * 4 * math.ceil(scanned / runs / 4))


class Forest(NamedTuple):
    """A block of trees and their samples."""

    layout: Layout
    streams: UInt32[Array, " tree"]
    sibling: Int32[Array, " lane"]
    draws: Float[Array, "tree row #lane"]  # How often each row is in the bootstrap.
    real: Bool[Array, "tree row 1"]  # False for padding.
    y: Float[Array, "tree row lane"]
    features: Features  # Of every regulator, with an axis of datasets for lanes.
    in_lanes: Callable[[Array], Array]  # Spreads that axis over the lanes.
    allowed: Bool[Array, "source lane"]
    source_ids: UInt32[Array, " source"]
    # Each lane's own past, which stands in for the regulator with this number.
    own: tuple[Features, Int32[Array, " lane"]] | None


def ranked(x: Float[Array, "sample gene batch"]) -> Ranked:
    """What a tree needs of a regulator: its values, and their ranks."""
    return unit_length(x), mid_ranks(x) // 2


def plant(
    sources: Ranked,
    samples: Samples,
    streams: UInt32[Array, " tree"],
    layout: Layout,
    resample: bool,
) -> Forest:
    """Set up one tree, or one set of siblings, for each stream.

    The targets are of length one, or a pair of those and their own `ranked` past.
    """
    n, _, n_targets, *_ = samples.shape
    lanes = layout.siblings, n_targets, samples.batch

    def flat(x: Array) -> Array:
        return axes.in_lanes(x, lanes)

    def in_lanes(x: Array) -> Array:
        return flat(x[..., None, :, :])

    sibling = jnp.arange(layout.siblings, dtype=jnp.int32)
    draws = jnp.ones((n, len(streams), layout.siblings), jnp.int32)
    if resample:
        draws = _bootstraps_within(
            branch(streams[:, None], -1, sibling[None]), n, layout.used_rows
        )
    draws = jnp.pad(draws, [(0, max(layout.scanned_rows - n, 0)), (0, 0), (0, 0)])
    undrawn = (draws == 0).all(2).astype(jnp.int32)
    kept = sort(undrawn << 16 | positions(undrawn))[: layout.scanned_rows].T & 0xFFFF
    draws = jnp.take_along_axis(draws.swapaxes(0, 1), kept[..., None], 1)
    draws = draws if layout.siblings == 1 else flat(draws[..., None, None])
    real, kept = (kept < n)[..., None], jnp.minimum(kept, n - 1)

    features = Features.of(*(jnp.moveaxis(rows(x, kept), 2, 0) for x in sources))
    y, own = samples.targets, None
    if isinstance(y, tuple):
        y, past = y
        past = Features.of(*(rows(in_lanes(x), kept)[None] for x in past))
        is_own = samples.itself[..., 0]
        number = jnp.where(is_own.any(0), is_own.argmax(0).astype(jnp.int32), -1)
        own = past, in_lanes(number[:, None])
    return Forest(
        layout=layout,
        streams=streams,
        sibling=flat(sibling[:, None, None]),
        draws=draws.astype(y.dtype),
        real=real,
        y=rows(in_lanes(y), kept),
        features=_stored(features),
        in_lanes=lambda x: in_lanes(x[..., None, :]),
        allowed=in_lanes(permitted(samples)),
        source_ids=samples.source_ids,
        own=own,
    )


def permitted(samples: Samples) -> Bool[Array, "source target #batch"]:
    """What may split each target: its candidates, and its own past if it has one."""
    allowed = samples.candidates
    if isinstance(samples.targets, tuple):
        allowed |= samples.itself & allowed.any(0).any(1)[None, :, None]
    return allowed


def bootstraps(
    streams: UInt32[Array, " *tree"], n: int
) -> Int32[Array, "sample *tree"]:
    """How often each sample is drawn."""
    which = jnp.arange(streams.size, dtype=jnp.int32).reshape(1, *streams.shape)
    cells = below(sequence(streams, n), n) * streams.size + which
    return count_cells(cells, n * streams.size).reshape(n, *streams.shape)


def _bootstraps_within(
    streams: UInt32[Array, "tree sibling"], n: int, room: int
) -> Int32[Array, "sample tree sibling"]:
    """Bootstraps of at most `room` distinct samples. The rare other one is redone."""

    def overflows(state: tuple[Array, Array]) -> Array:
        return (state[1] > 0).sum(0) > room

    def redraw(state: tuple[Array, Array]) -> tuple[Array, Array]:
        streams = jnp.where(overflows(state), branch(state[0], -1), state[0])
        return streams, bootstraps(streams, n)

    return lax.while_loop(
        lambda s: overflows(s).any(), redraw, (streams, bootstraps(streams, n))
    )[1]
