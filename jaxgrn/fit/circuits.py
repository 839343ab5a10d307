"""Pairs of motif and gate, stacked so that many are solved in one batch."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Int

from ..simulation.five_node import EQUILIBRATION_TIME, Network
from ..simulation.gates import GATES, Gate
from ..simulation.motifs import MOTIFS, Motif
from ..simulation.profiles import Profile

# Built-in circuits are then within a part in 100,000 of their resting state.
_BUILT_IN_WAIT = 50.0


class Circuit(NamedTuple):
    motif: Motif
    gate: Gate

    @property
    def name(self) -> str:
        return f"{self.motif.name}/{self.gate.name}"

    @property
    def wait(self) -> float:
        """How long the circuit must be left before it is at rest."""
        zero: Any = np.zeros(())
        if self.gate.rule(zero, zero) == 0:
            return 0.0  # Nothing is made until the stimulus comes.
        return _BUILT_IN_WAIT if self.is_built_in else EQUILIBRATION_TIME

    @property
    def is_built_in(self) -> bool:
        motif, gate = self
        table = getattr(gate.rule, "table", None)
        return (
            gate.name in GATES
            and np.array_equal(table, GATES[gate.name])  # type: ignore[arg-type]
            and set(motif.edges) == set(MOTIFS.get(motif.name, ()))
        )


def pairs(
    motifs: Iterable[str | Motif] = MOTIFS, gates: Iterable[str | Gate] = GATES
) -> list[Circuit]:
    """Every motif with every gate."""
    product = itertools.product(map(Motif.of, motifs), map(Gate.of, gates))
    return [Circuit(*pair) for pair in product]


def _own(network: Network) -> tuple[Any, Any]:
    return network.weights, network.rule


class Stack(eqx.Module):
    """Networks under one stimulus, with their motifs and gates along a last axis."""

    networks: Network

    @property
    def size(self) -> int:
        return self.networks.weights.shape[-1]

    def take(self, index: Any) -> "Stack":
        """The networks at these positions."""
        chosen = jax.tree.map(
            lambda x: x[..., index] if eqx.is_array(x) else x, _own(self.networks)
        )
        return Stack(eqx.tree_at(_own, self.networks, chosen))

    def padded(self) -> "Stack":
        """With the last repeated, so that any choice of circuits compiles as one."""
        size = self.size + -self.size % (len(MOTIFS) * len(GATES))
        return self.take(np.arange(size).clip(max=self.size - 1))

    def map(self, function: Callable[..., Any], *arrays: Any) -> Any:
        """`function(network, *arrays)` over the last axis of all of them."""

        def one(own: tuple[Any, Any], *rest: Any) -> Any:
            return function(eqx.tree_at(_own, self.networks, own), *rest)

        batched = eqx.filter_vmap(one, in_axes=eqx.if_array(-1), out_axes=-1)
        return batched(_own(self.networks), *arrays)


def stacks(
    circuits: Sequence[Circuit], stimulated: str, profile: str | Profile
) -> Iterator[tuple[Int[np.ndarray, " circuit"], Stack]]:
    """The circuits that can share a batch, with their positions in the list.

    All truth tables can. A gate that is a function of its own is batched apart.
    """
    table = type(Gate.of("OR").rule)
    groups: dict[int | None, list[int]] = {}
    for position, (_, gate) in enumerate(circuits):
        kind = None if isinstance(gate.rule, table) else id(gate.rule)
        groups.setdefault(kind, []).append(position)
    for positions in groups.values():
        networks = [Network(*circuits[i], stimulated, profile) for i in positions]
        stacked = jax.tree.map(
            lambda *xs: np.stack(xs, -1) if eqx.is_array(xs[0]) else xs[0],
            *map(_own, networks),
        )
        yield np.array(positions), Stack(eqx.tree_at(_own, networks[0], stacked))
