"""Growing trees with exact splits, and crediting those splits.

The lanes of a tree share its bootstrap, and at each step the candidate regulators. A
path from root to leaf still meets fresh candidates at every node, so no edge's expected
importance changes.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32, UInt32

from ..._xla.axes import along, fold, positions, rows
from ..._xla.random import branch, uniform
from ..._xla.sorting import sort
from .nodes import ROW, Nodes, OneNode, SmallNodes
from .planting import Forest
from .splitting import Candidates, Rules, best_split, draw_sources

_stored = lax.optimization_barrier

_CLOSED = -1


class _State(NamedTuple):
    step: Int32[Array, ""]
    # A row's node: where it would start if rows were grouped by node, above its size.
    labels: Int32[Array, "tree row lane"]
    depths: Int32[Array, "tree row lane"] | None
    failures: Int32[Array, "tree #row lane"]
    importance: Float[Array, "tree source lane"]


def grow(forest: Forest, rules: Rules) -> Float[Array, "tree source lane"]:
    """The drop in squared error that each regulator earns in each tree."""
    n_trees, n_rows, n_lanes = shape = forest.y.shape
    small = forest.layout.small
    present = forest.real if rules.credit_all_rows else forest.draws > 0
    size = present.sum(ROW, jnp.int32, keepdims=True)
    state = _State(
        jnp.int32(0),
        jnp.broadcast_to(jnp.where(present, size, _CLOSED), shape),
        None if rules.max_depth is None else jnp.zeros(shape, jnp.int32),
        jnp.zeros((n_trees, 1, n_lanes), jnp.int32),
        jnp.zeros((n_trees, len(forest.allowed), n_lanes), forest.y.dtype),
    )
    origin = None
    if small < n_rows:
        state = _split_large_nodes(state, forest, rules, small)
        state, forest, origin = _grouped_by_node(state, forest)

    def step(state: _State) -> _State:
        return _step(state, SmallNodes(state.labels, small - 1), forest, rules, origin)

    state = state._replace(step=jnp.int32(2**30), failures=jnp.zeros_like(state.labels))
    return lax.while_loop(lambda s: _any_open(s.labels), step, state).importance


def _any_open(labels: Int32[Array, "tree row lane"]) -> Bool[Array, ""]:
    return fold(jnp.maximum, labels.reshape(-1, labels.shape[-1])).max() >= 0


def _split_large_nodes(
    state: _State, forest: Forest, rules: Rules, small: int
) -> _State:
    def with_next_node(state: _State) -> tuple[_State, Array]:
        large = jnp.where(state.labels & 0xFFFF > small, state.labels, _CLOSED)
        return state, fold(jnp.maximum, large, 1)[:, None]

    def step(carry: tuple[_State, Array]) -> tuple[_State, Array]:
        state, node = carry
        # Siblings start one by one, so that their roots get different candidates.
        begun = (state.step >= forest.sibling)[None, None]
        nodes = OneNode(state.labels, _stored(jnp.where((node >= 0) & begun, node, -2)))
        return with_next_node(_step(state, nodes, forest, rules, None))

    return lax.while_loop(lambda c: _any_open(c[1]), step, with_next_node(state))[0]


def _grouped_by_node(state: _State, forest: Forest) -> tuple[_State, Forest, Array]:
    """Put the rows of each node side by side, and tell where each came from."""
    labels = jnp.moveaxis(state.labels, ROW, 0)
    keys = sort(labels & -(2**16) | positions(labels))[-forest.layout.used_rows :]
    origin = _stored(jnp.moveaxis(keys & 0xFFFF, 0, ROW))

    def moved(x: Array) -> Array:
        return _stored(along(x, origin, ROW))

    own = forest.own and (jax.tree.map(moved, forest.own[0]), forest.own[1])
    forest = forest._replace(draws=moved(forest.draws), y=moved(forest.y), own=own)
    labels, depths = jax.tree.map(moved, (state.labels, state.depths))
    return state._replace(labels=labels, depths=depths), forest, origin


def _step(
    state: _State, nodes: Nodes, forest: Forest, rules: Rules, origin: Array | None
) -> _State:
    """Split these nodes, credit the winners, and close what cannot be split."""
    streams = _stored(branch(forest.streams, state.step))
    sources, candidates = _draw_candidates(streams, forest, rules, origin)
    split = best_split(nodes, forest.draws, forest.y, candidates, rules)

    labels = state.labels
    size = labels & 0xFFFF
    credit = jnp.where(split.found, split.gain, 0)
    if isinstance(nodes, SmallNodes):  # Every row of a node holds its whole gain.
        credit = credit / size.astype(credit.dtype)
    slots = jnp.arange(len(sources), dtype=jnp.int32)[:, None, None, None]
    earned = fold(
        jnp.add, jnp.where(split.slot[None] == slots, _stored(credit)[None], 0), 2
    )
    tree = jnp.arange(len(streams), dtype=jnp.int32)[None]
    importance = state.importance.at[tree, sources].add(
        earned,
        mode="promise_in_bounds",
        unique_indices=True,
        wrap_negative_indices=False,
    )

    n_left = nodes.total(lambda left: left.astype(jnp.int32), split.left)
    child = jnp.where(
        split.left, labels - size + n_left, labels + (n_left << 16) - n_left
    )
    closes = child & 0xFFFF < 2
    depths = state.depths
    if depths is not None:
        depths = depths + (nodes.active & split.found).astype(jnp.int32)
        closes |= depths == rules.max_depth
    n_sources = len(forest.allowed)
    tries, exhaustive = rules.tries(n_sources), rules.n_candidates >= n_sources
    retries = split.mixed & ~split.found & (state.failures < tries * (not exhaustive))
    after = jnp.where(split.found & ~closes, child, jnp.where(retries, labels, _CLOSED))
    failures = jnp.where(retries, state.failures + 1, 0)
    labels = jnp.where(nodes.active, after, labels)
    return _State(state.step + 1, _stored(labels), depths, failures, importance)


def _draw_candidates(
    streams: UInt32[Array, " tree"], forest: Forest, rules: Rules, origin: Array | None
) -> tuple[Int32[Array, "slot tree"], Candidates]:
    """The regulators that each tree tries in this step."""
    n_sources, n_trees, n_rows, n_datasets = forest.features.rank.shape
    sources = draw_sources(streams, forest.source_ids, forest.allowed.any(1), rules)
    usable = rows(forest.allowed, sources)
    if rules.n_candidates < n_sources:
        spare = usable[-1] & ~fold(jnp.logical_and, usable[:-1])
        usable = jnp.concatenate([usable[:-1], spare[None]])
    which = _stored(sources * n_trees + jnp.arange(n_trees, dtype=jnp.int32)[None])

    def taken(x: Array) -> Array:
        x = _stored(rows(x.reshape(-1, n_rows, n_datasets), which))
        x = x if n_datasets == 1 else forest.in_lanes(x)
        if origin is None:
            return x
        return _stored(along(x, origin, ROW))

    own = forest.own and (
        forest.own[0],
        sources[..., None, None] == forest.own[1][None, None, None],
    )
    luck = uniform(branch(streams[None], rows(forest.source_ids, sources), 0))
    return sources, Candidates(
        jax.tree.map(taken, forest.features),
        _stored(usable[:, :, None]),
        luck[..., None, None].astype(forest.y.dtype),
        own,
    )
