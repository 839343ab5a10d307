"""The best split of each node, among the candidate regulators."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32, UInt32

from ..._xla.axes import fold, pick, positions
from ..._xla.random import branch, uniform
from .nodes import Features, Nodes, Targets

_stored = lax.optimization_barrier

TIED = 256  # Merits this close are equal: about 2 parts in 100,000 of the gain.
_PURE = 1e-13  # Squared error, of a total of one, that is only rounding.
_BEYOND = 2.0  # Outside the range of any gene of length one.
# A node that no candidate can split draws again, until it has probably tried them all.
_TRIES_PER_REGULATOR = 10


class Rules(NamedTuple):
    """How trees are grown and credited."""

    n_candidates: int
    random_cuts: bool
    credit_all_rows: bool
    max_depth: int | None
    min_leaf: int

    def tries(self, n_sources: int) -> int:
        """How often a node may draw its candidates again."""
        return math.ceil(_TRIES_PER_REGULATOR * n_sources / self.n_candidates)


def draw_sources(
    streams: UInt32[Array, " tree"],
    source_ids: UInt32[Array, " source"],
    allowed: Bool[Array, " source"],
    rules: Rules,
) -> Int32[Array, "slot tree"]:
    """The regulators that each tree tries next, in random order.

    There is one to spare, for the lane whose own gene is drawn and is no candidate.
    """
    tickets = branch(streams[:, None], source_ids[None])
    shuffled = jnp.where(allowed[None], uniform(tickets), -1)
    return _stored(lax.top_k(shuffled, min(rules.n_candidates + 1, len(allowed)))[1].T)


class Candidates(NamedTuple):
    """The regulators that one step tries, in random order."""

    features: Features
    usable: Bool[Array, "slot tree 1 lane"]
    luck: Float[Array, "slot tree 1 1"]
    # Each lane's own past, and the slot, if any, where it stands in for its gene.
    own: tuple[Features, Bool[Array, "slot tree 1 lane"]] | None


class Split(NamedTuple):
    mixed: Bool[Array, "tree #row lane"]  # Whether the target varies in the node.
    found: Bool[Array, "tree #row lane"]
    slot: Int32[Array, "tree #row lane"]
    gain: Float[Array, "tree #row lane"]
    left: Bool[Array, "tree row lane"]


def best_split(
    nodes: Nodes,
    draws: Float[Array, "tree row #lane"],
    y: Float[Array, "tree row lane"],
    candidates: Candidates,
    rules: Rules,
) -> Split:
    """Split each node. Of equally good regulators, the first slot wins."""
    targets = Targets.of(nodes, draws, y, rules.min_leaf)
    mixed = targets.error > _PURE
    offer = _random_cuts if rules.random_cuts else _every_cut
    merit, limit, sends_left = offer(
        nodes, targets, candidates.features, candidates.luck, rules
    )
    if candidates.own is not None:
        past, is_own = candidates.own
        luck = fold(jnp.add, jnp.where(is_own, candidates.luck, 0))[None]
        own_merit, own_limit, own_left = offer(nodes, targets, past, luck, rules)
        merit, limit = (
            jnp.where(is_own, own_merit, merit),
            jnp.where(is_own, own_limit, limit),
        )

    merit = _stored(jnp.where(candidates.usable, merit, 0))
    best = nodes.largest(fold(jnp.maximum, merit))
    ticket = (len(merit) - 1 - positions(merit)) << 16 | limit & 0xFFFF
    ticket = jnp.where(merit >= best[None] - TIED, ticket, 0)
    ticket = nodes.largest(fold(jnp.maximum, ticket))
    slot, limit = _stored((len(merit) - 1 - (ticket >> 16), ticket & 0xFFFF))
    left = sends_left(slot, limit)
    if candidates.own is not None:
        left = jnp.where(_chosen(is_own, slot), own_left(slot, limit), left)

    found = mixed & (best > 0)
    if rules.credit_all_rows:
        targets = Targets.of(nodes, jnp.ones_like(draws), y, 1)
        best = _merit(nodes, targets, left[None])[0]
    return Split(mixed, found, slot, targets.gain(best), left)


def _merit(
    nodes: Nodes, targets: Targets, left: Bool[Array, "slot tree row lane"]
) -> Array:
    def side(part: int) -> Callable[[Array, Array], Array]:
        return lambda left, packed: jnp.where(left, targets.unpacked(packed)[part], 0)

    return targets.merit(
        *(nodes.total(side(i), left, targets.packed[None]) for i in (0, 1))
    )


def _extreme(nodes: Nodes, x: Array, among: Array, sign: int) -> Array:
    """The largest or, with a sign of -1, the smallest value in each node."""
    return sign * nodes.largest(_stored(jnp.where(among, sign * x, -_BEYOND)), -_BEYOND)


Offer = tuple[Array, Array, Callable[[Array, Array], Array]]


def _every_cut(
    nodes: Nodes, targets: Targets, features: Features, luck: Array, rules: Rules
) -> Offer:
    """Try every gap between distinct values."""

    def sends_left(slot: Array, limit: Array) -> Array:
        left = _chosen(features.rank, slot) <= limit
        if not rules.credit_all_rows:
            return left
        # Rows outside the bootstrap go by the middle of the gap.
        value, drawn = _chosen(features.value, slot), targets.packed != 0
        low = _extreme(nodes, value, drawn & left, 1)
        high = _extreme(nodes, value, drawn & ~left, -1)
        return _stored(jnp.where(drawn, left, value < (low + high) / 2))

    return *nodes.cuts(targets, features), sends_left


def _random_cuts(
    nodes: Nodes, targets: Targets, features: Features, luck: Array, rules: Rules
) -> Offer:
    """Try one cut, anywhere in the regulator's range within the node."""
    drawn = (targets.packed != 0)[None]
    low, high = (_extreme(nodes, features.value, drawn, sign) for sign in (-1, 1))
    cut = low + (high - low) * luck
    cut = _stored(jnp.where(cut < high, cut, low))
    merit = _merit(nodes, targets, features.value <= cut)

    def sends_left(slot: Array, limit: Array) -> Array:
        return _chosen(features.value, slot) <= _chosen(cut, slot)

    return merit, jnp.zeros(merit.shape, jnp.int32), sends_left


def _chosen(x: Array, slot: Int32[Array, "tree #row lane"]) -> Array:
    """What each node's chosen slot holds."""
    if len(x) > 32:
        return _stored(pick(x, slot))
    chosen = x[0]
    for number in range(1, len(x)):
        chosen = jnp.where(slot == number, x[number], chosen)
    return _stored(chosen)
