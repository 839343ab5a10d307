"""Growing trees of many samples, a level at a time.

A level adds every row to the bins of its node, cuts each node, and passes the rows on
to the children. Rows that have reached a leaf leave the list, so a tree costs its
samples times their mean depth. The targets of a tree share its bootstrap and each
level's candidates, as in `growing.py`.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float32, Int32, UInt32

from ..._xla.axes import pick, positions, rows
from ..._xla.lists import IN_RANGE, Count, Pieces, numbered, without_zeros
from ..._xla.random import branch, uniform
from .bins import BINS, Bins, EvenBins, OverRows, TwoBins
from .histograms import Cut, best_cut
from .listing import Grove, Rows
from .splitting import draw_sources

_stored = lax.optimization_barrier

# Not a power of two, or the bins of one node would compete for a place in the cache.
_NODES_AT_ONCE = 72
# Histograms have room for one node in so many rows. A wider level takes more passes.
ROWS_PER_NODE = 16


class _Candidates(NamedTuple):
    """The regulators that one level tries, in random order."""

    streams: UInt32[Array, " lane"]
    sources: Int32[Array, "slot lane"]
    columns: Int32[Array, "slot lane"]


class _Level(NamedTuple):
    """What cutting the nodes of a level yields. Nodes are numbered from 1."""

    # The column and the highest place that goes left, and the number of each child.
    ways: Int32[Array, "node 4"]
    # A child's lane, its depth, and how often it has failed to split.
    children: Int32[Array, "node 3"]
    n_children: Count
    importance: Int32[Array, "source lane"]


def grow_by_level(grove: Grove, table: Rows) -> Float32[Array, "source lane"]:
    """The drop in squared error that each regulator earns in each lane."""
    (n_sources, n_lanes), n_rows = grove.allowed.shape, grove.pieces.room
    nodes = Pieces.of(n_rows // ROWS_PER_NODE + 1, _NODES_AT_ONCE)
    room = n_rows // 2 + nodes.room + 2  # A node has at least two rows.
    # One piece more takes the rows of all other nodes.
    shape = (
        nodes.room // nodes.size + 1,
        2 if grove.rules.random_cuts else BINS,
        min(grove.rules.n_candidates, n_sources),
        nodes.size,
        table.terms.shape[1],
    )
    roots = jnp.zeros((room, 3), jnp.int32)
    level = _Level(
        jnp.zeros((room, 4), jnp.int32),
        roots.at[1 : n_lanes + 1, 0].set(positions(grove.tree)),
        jnp.int32(n_lanes),
        jnp.zeros((n_sources, n_lanes), jnp.int32),
    )

    def descend(state: tuple) -> tuple:
        step, table, length, sums, level = state
        table, length = without_zeros(grove.pieces, table, length)
        sums, level = _split(grove, _draw(grove, step), table, length, sums, level)
        return (
            step + 1,
            _passed_on(grove, table, length, level.ways),
            length,
            sums,
            level,
        )

    state = jnp.int32(0), table, jnp.int32(n_rows), jnp.zeros(shape, jnp.int32), level
    level = lax.while_loop(lambda s: s[-1].n_children > 0, descend, state)[-1]
    return level.importance.astype(jnp.float32) * grove.importance_unit[None]


def _draw(grove: Grove, step: Count) -> _Candidates:
    """Each lane's candidates. The spare stands in for one that it may not use."""
    streams = _stored(branch(grove.streams, step))
    drawn = draw_sources(streams, grove.source_ids, grove.allowed.any(1), grove.rules)
    drawn = _stored(rows(drawn.T, grove.tree).T)
    first, spare = drawn[: grove.rules.n_candidates], drawn[-1:]
    sources = _stored(jnp.where(pick(grove.allowed, first), first, spare))
    usable, flat = pick(grove.allowed, sources), len(grove.scales) - 1
    columns = jnp.where(usable, pick(grove.columns, sources), flat)
    return _stored(_Candidates(rows(streams, grove.tree), sources, columns))


def _split(
    grove: Grove,
    candidates: _Candidates,
    table: Rows,
    length: Count,
    sums: Int32[Array, "piece bin slot node sum"],
    level: _Level,
) -> tuple[Array, _Level]:
    """Cut the last level's children, as many at a time as the sums have room for."""
    parents, n_parents, size = level.children, level.n_children, sums.shape[3]
    nodes = Pieces(size, (len(sums) - 1) * size)
    # XLA copies an array of zeros faster than it writes a constant.
    empty = _stored(jnp.zeros_like(sums[:1]))

    def clear(start: Count, sums: Array) -> Array:
        return nodes.write(sums, lax.div(start, jnp.int32(size)), empty)

    def one_pass(skipped: Count, carry: tuple) -> tuple:
        sums, level = carry
        first, count = skipped + 1, jnp.minimum(n_parents - skipped, nodes.room)

        def over_rows(add: Callable[..., Array], total: Array) -> Array:
            def piece(start: Count, total: Array) -> Array:
                node, *rest = grove.pieces.read(table, start)
                here = (node >= first) & (node < first + count)
                return add(total, jnp.where(here, node - first, nodes.room), *rest)

            return grove.pieces.loop(length, piece, total)

        def cut_piece(start: Count, level: _Level) -> _Level:
            cut = best_cut(rows(sums, start // size), grove.rules.min_leaf)
            lane, *history = nodes.read(parents, first + start).T
            node = start + positions(lane)
            real = node < count
            cut = cut._replace(possible=cut.possible | ~real, found=cut.found & real)
            level, numbers = _with_children(grove, level, cut, lane, *history)
            source, column = (
                x.at[cut.slot, lane].get(**IN_RANGE) for x in candidates[1:]
            )
            limit = bins.limit(node, lane, cut.slot, cut.last)
            # A node that is to try again sends all of its rows left.
            ways = jnp.stack([column, jnp.where(cut.found, limit, 2**30), *numbers], 1)
            return _credited(grove, level, cut, source, lane)._replace(
                ways=nodes.write(level.ways, first + start, ways)
            )

        lanes = lax.dynamic_slice_in_dim(parents[:, 0], first, nodes.room + 1)
        bins = _bins(grove, candidates, lanes, over_rows)
        sums = _filled(nodes.loop(count, clear, sums), bins, over_rows)
        return sums, nodes.loop(count, cut_piece, level)

    level = level._replace(n_children=jnp.int32(0))
    return Pieces(nodes.room, len(parents)).loop(n_parents, one_pass, (sums, level))


def _bins(
    grove: Grove,
    candidates: _Candidates,
    lane: Int32[Array, " node"],
    over_rows: OverRows,
) -> Bins:
    streams, sources, columns = candidates
    if not grove.rules.random_cuts:
        return EvenBins.of(grove.scales, columns, streams)
    luck = uniform(branch(streams[None], rows(grove.source_ids, sources), 0))
    return TwoBins.of(grove.scales, columns, rows(luck.T, lane), over_rows)


def _filled(sums: Array, bins: Bins, over_rows: OverRows) -> Array:
    """Add each row to one bin for each slot."""
    _, n_bins, slots, size, n_sums = sums.shape

    def add(
        sums: Array, node: Array, lane: Array, sample: Array, terms: Array
    ) -> Array:
        first = node + lax.div(node, jnp.int32(size)) * (n_bins * slots - 1) * size
        which = bins.bins(node, lane, sample)
        cells = (which * slots + positions(which)) * size + _stored(first)[None]
        terms = jnp.broadcast_to(terms.reshape(1, -1), (slots, terms.size))
        cells, terms = _stored((cells, terms))
        return sums.at[cells.ravel()].add(terms.reshape(-1, n_sums), **IN_RANGE)

    return over_rows(add, sums.reshape(-1, n_sums)).reshape(sums.shape)


def _with_children(
    grove: Grove, level: _Level, cut: Cut, lane: Array, depth: Array, failures: Array
) -> tuple[_Level, Int32[Array, "2 node"]]:
    """List the children that may be split in turn, and give each its number, or 0."""
    rules = grove.rules
    depth = depth + cut.found.astype(jnp.int32)
    opens = cut.divisible & cut.found[None]
    if rules.max_depth is not None:
        opens &= depth[None] < rules.max_depth
    # Even a node that has tried every regulator may be cut when the bins have shifted.
    n_sources = len(grove.allowed)
    hopeless = rules.random_cuts and rules.n_candidates >= n_sources
    retries = ~cut.possible & (failures < rules.tries(n_sources) * (not hopeless))
    opens = jnp.stack([opens[0] | retries, opens[1]], 1)
    before, count = numbered(opens.ravel())
    numbers = _stored(jnp.where(opens.ravel(), level.n_children + 1 + before, 0))
    about = jnp.stack([lane, depth, jnp.where(retries, failures + 1, 0)], 1)
    children = level.children.at[numbers].set(jnp.repeat(about, 2, 0), **IN_RANGE)
    level = level._replace(children=children, n_children=level.n_children + count)
    return level, numbers.reshape(-1, 2).T


def _credited(
    grove: Grove, level: _Level, cut: Cut, source: Array, lane: Array
) -> _Level:
    units = cut.gain * rows(grove.per_gain, lane)
    credit = jnp.where(cut.found, units + 0.5, 0).astype(jnp.int32)
    importance = level.importance.at[source, lane].add(credit, **IN_RANGE)
    return level._replace(importance=importance)


def _passed_on(grove: Grove, table: Rows, length: Count, ways: Array) -> Rows:
    """Send each row to a child of its node."""

    def piece(start: Count, nodes: Array) -> Array:
        node, sample = grove.pieces.read((nodes, table.sample), start)

        def way(number: Array | int) -> Array:
            return rows(ways.ravel(), 4 * node + number)

        place = grove.scales.at[way(0), sample].get(**IN_RANGE).astype(jnp.int32)
        child = way(2 + (place > way(1)).astype(jnp.int32))
        return grove.pieces.write(nodes, start, child)

    return table._replace(node=grove.pieces.loop(length, piece, table.node))
