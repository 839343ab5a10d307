"""Which nodes regulate which."""

from collections.abc import Iterable, Sequence

import equinox as eqx
import numpy as np
from jaxtyping import Float

from ..core.naming import lookup

GENES = ("A", "B", "C", "D", "E")
GATE_NODE = GENES.index("C")

_GATE_EDGES = ("A->C", "B->C")
_COMMON_EDGES = (*_GATE_EDGES, "C->D", "C->E")
MOTIFS = {
    "FI": _COMMON_EDGES,
    "FF": (*_COMMON_EDGES, "A->B"),
    "UFB": (*_COMMON_EDGES, "A->B", "B->A"),
    "SFB": (*_COMMON_EDGES, "C->B"),
    "DFB": (*_COMMON_EDGES, "C->A", "C->B"),
    "FFFB": (*_COMMON_EDGES, "A->B", "C->A"),
}


class Motif(eqx.Module):
    """A network on the nodes A to E.

    Args:
        edges: Every edge, as `"A->B"` or `("A", "B")`. The gate has two inputs, so
            the parents of C must be exactly A and B.
        name: The label in results.
    """

    adjacency: Float[np.ndarray, "source target"]
    name: str = eqx.field(static=True)

    def __init__(
        self, edges: Iterable[str | Sequence[str]], *, name: str = "custom"
    ) -> None:
        self.name = name
        self.adjacency = np.zeros((len(GENES), len(GENES)))
        for edge in [edges] if isinstance(edges, str) else edges:
            self.adjacency[_endpoints(edge)] = 1
        into_gate = tuple(edge for edge in self.edges if edge.endswith("C"))
        if into_gate != _GATE_EDGES:
            raise ValueError(
                f"The edges into C must be exactly {_GATE_EDGES}, the gate's inputs, "
                f"got {into_gate}. To silence an input, set its k to 0."
            )

    @property
    def edges(self) -> list[str]:
        """The edges, each as `"source->target"`."""
        return [f"{GENES[i]}->{GENES[j]}" for i, j in np.argwhere(self.adjacency)]

    @classmethod
    def of(cls, motif: "str | Motif") -> "Motif":
        """The built-in motif of this name; a `Motif` is returned as it is."""
        if isinstance(motif, Motif):
            return motif
        name = lookup(motif, {name: name for name in MOTIFS}, "motif")
        return cls(MOTIFS[name], name=name)


def _endpoints(edge: str | Sequence[str]) -> tuple[int, int]:
    nodes = edge.split("->") if isinstance(edge, str) else edge
    if len(nodes) != 2:
        raise ValueError(f"Write an edge as 'A->B' or ('A', 'B'), got {edge!r}.")
    positions = {gene: position for position, gene in enumerate(GENES)}
    source, target = (lookup(str(node).strip(), positions, "node") for node in nodes)
    return source, target
