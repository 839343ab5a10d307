"""One dataset, dense or sparse, from which dense blocks are cut; and its edges."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from ..core.matrices import columns
from ..core.samples import Roles, Samples, Shape


class Block(NamedTuple):
    """Some genes, dense."""

    values: Float[Any, "sample gene"]
    roles: Roles

    def samples(self) -> Samples:
        return self.roles.samples(self.values[..., None])


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Genes are numbered by their column in `values`."""

    values: Any
    design: Any
    correct: Callable[[np.ndarray, np.ndarray], np.ndarray]  # Dense columns, by gene.
    names: np.ndarray
    moving: np.ndarray  # The genes that are not flat.
    sources: np.ndarray  # Those of them that have each role.
    targets: np.ndarray
    edges: "Edges"
    context: Roles  # The ids of all genes, and all that is known of samples and edges.

    @property
    def shape(self) -> Shape:
        sizes = self.values.shape[0], len(self.sources), len(self.targets)
        return self.context.shape(*sizes)

    def whole(self, bystanders: bool = False) -> Block:
        """The whole network; with `bystanders`, the genes that have no role too."""
        genes = self.moving if bystanders else np.union1d(self.sources, self.targets)
        places = (
            None if np.array_equal(g, genes) else genes.searchsorted(g).astype(np.int32)
            for g in (self.sources, self.targets)
        )
        return self._block(genes, *places, inputs=self.context.inputs)

    def block(self, sources: np.ndarray, targets: np.ndarray) -> Block:
        """The regulators and targets at these places."""
        genes = np.concatenate([self.sources[sources], self.targets[targets]])
        places = np.split(np.arange(len(genes), dtype=np.int32), [len(sources)])
        cells = np.ix_(sources, targets)
        inputs = {name: x[cells] for name, x in self.context.inputs.items()}
        return self._block(genes, *places, inputs=inputs)

    def columns(self, genes: np.ndarray) -> Float[np.ndarray, "sample gene"]:
        """These genes, dense and corrected."""
        # A guide's target that was not measured has no column, and needs no values.
        held = genes.clip(max=self.values.shape[1] - 1)
        return self.correct(columns(self.values, held), held)

    def _block(self, genes: np.ndarray, *places: Any, inputs: dict) -> Block:
        roles = dataclasses.replace(
            self.context,
            ids=self.context.ids[genes],
            sources=places[0],
            targets=places[1],
            design=None if self.design is None else columns(self.design, genes),
            inputs=inputs,
        )
        return Block(self.columns(genes), roles)


class Edges(NamedTuple):
    """The distinct edges of a network, in the order of its flattened weights."""

    cells: np.ndarray  # [source, target]: True for each.
    mirrored: bool  # Whether each stands for its reverse too.

    @classmethod
    def of(cls, sources: np.ndarray, targets: np.ndarray, mirrored: bool) -> "Edges":
        """From the genes' ids."""
        compare = np.less if mirrored else np.not_equal
        return cls(compare.outer(sources, targets), mirrored)

    @property
    def flat(self) -> np.ndarray:
        return np.flatnonzero(self.cells).astype(np.int32)

    def matrix(self, per_edge: np.ndarray, blank: float = np.nan) -> np.ndarray:
        """Lay values out as [source, target], `blank` where there is no edge."""
        matrix = np.full(self.cells.shape, blank, per_edge.dtype)
        for view in [matrix, matrix.T][: 1 + self.mirrored]:
            view[self.cells] = per_edge.ravel()
        return matrix
