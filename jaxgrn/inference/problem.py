"""One dataset and one method, checked on the host before anything is compiled."""

import dataclasses
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.expression import Expression
from ..core.naming import quoted
from ..core.samples import Roles, Shape, varies
from ..data.inputs import as_expression, gene_indices
from ..data.screens import as_changes
from ..methods.base import Method
from ..methods.catalogue import method_named

_DECADES, _SCREEN_DECADES = 290, 15


@dataclasses.dataclass(frozen=True)
class Problem:
    """What is to be inferred. Flat genes are left out of all but the labels."""

    data: Expression
    method: Method
    sources: np.ndarray  # Columns of the data, flat or not.
    targets: np.ndarray
    moving: np.ndarray  # For each gene, whether it is not flat.
    roles: Roles  # Among the moving genes.
    shape: Shape  # After the method's preparation.

    @classmethod
    def of(cls, data: Any, method: Method | str, regulators: Any, targets: Any) -> Self:
        data = as_expression(data)
        sources = gene_indices(data, regulators, "regulators")
        targets = gene_indices(data, targets, "targets")
        moving = varies(data.values)
        _check_magnitudes(data, moving)
        live = [genes[moving[genes]] for genes in (sources, targets)]
        place = np.cumsum(moving, dtype=np.int32) - 1
        everything = np.flatnonzero(moving)
        columns = [None if np.array_equal(g, everything) else place[g] for g in live]
        design = None if data.design is None else data.design[:, moving]
        ids = gene_ids(data.genes)[moving]
        roles = Roles.of(ids, columns[0], columns[1], data.times, design)
        sizes = len(data.values), len(live[0]), len(live[1])
        shape = Shape(*sizes, roles.timeline, roles.screen)
        method = method_named(method, shape)
        shape = method.check(shape)
        if not (shape.sources and shape.targets) or len(np.union1d(*live)) < 2:
            flat = np.array(data.genes)[~moving]
            raise ValueError(
                f"There is no edge to infer ({data.describe()}): it takes a regulator "
                "and a different target that both vary."
                + (f" These genes are flat: {quoted(flat)}." if len(flat) else "")
            )
        return cls(data, method, sources, targets, moving, roles, shape)

    @cached_property
    def values(self) -> np.ndarray:
        """The moving genes; in a screen, as changes from the unperturbed state."""
        values, design = self.data.values[:, self.moving], self.roles.design
        return values if design is None else as_changes(values, design)

    @cached_property
    def genes(self) -> np.ndarray:
        return np.array(self.data.genes, object)

    @property
    def labels(self) -> dict[str, np.ndarray]:
        return {"source": self.genes[self.sources], "target": self.genes[self.targets]}

    @property
    def symmetric(self) -> bool:
        """Whether each pair of genes has one weight, not two."""
        return self.method.symmetric and np.array_equal(self.sources, self.targets)

    @cached_property
    def edges(self) -> np.ndarray:
        """Where each distinct edge is in the flattened weights of the moving genes."""
        ids, sources, targets = self.roles.ids, self.roles.sources, self.roles.targets
        compare = np.less if self.symmetric else np.not_equal
        pairs = compare.outer(
            *(ids if g is None else ids[g] for g in (sources, targets))
        )
        return np.flatnonzero(pairs).astype(np.int32)

    def matrix(self, per_edge: np.ndarray) -> np.ndarray:
        """Lay values out as [source, target], with NaN where there is no edge."""
        return np.append(per_edge, np.nan)[self._edge_in_cell]

    def laid_out(self, matrices: np.ndarray, blank: float) -> np.ndarray:
        """Restore the flat genes to [..., source, target], `blank` where no edge is."""
        for axis, genes in (-2, self.sources), (-1, self.targets):
            if not self.moving[genes].all():
                matrices = matrices.take(np.cumsum(self.moving[genes]) - 1, axis)
        return np.where(self._edge_in_cell < 0, blank, matrices)

    @cached_property
    def _edge_in_cell(self) -> np.ndarray:
        rows, columns = (
            np.flatnonzero(self.moving[g]) for g in (self.sources, self.targets)
        )
        cells = (rows[:, None] * len(self.targets) + columns).ravel()[self.edges]
        numbers = np.full((len(self.sources), len(self.targets)), -1)
        numbers.ravel()[cells] = np.arange(len(cells))
        return np.maximum(numbers, numbers.T) if self.symmetric else numbers


def _check_magnitudes(data: Expression, moving: np.ndarray) -> None:
    """Refuse numbers whose squares or differences the kernels could not hold."""
    sizes, power = np.abs(data.values).max(0), _DECADES
    if data.design is not None:  # A screen's genes share their units, in float32 too.
        moving = moving & (sizes == sizes[moving].max(initial=0))
        power = _SCREEN_DECADES
    outside = moving & ((sizes > 10.0**power) | (sizes < 10.0**-power))
    if outside.any():
        raise ValueError(
            f"The largest value of {quoted(np.array(data.genes)[outside])} is "
            f"{sizes[outside][0]:.3g}, outside the range from 1e-{power} to 1e{power}. "
            "Correct it, or express the data in other units."
        )


def gene_ids(names: Sequence[str]) -> np.ndarray:
    """A distinct number for each name, so that draws follow genes and not columns."""
    ids: dict[str, int] = {}
    taken: set[int] = set()
    for name in sorted(names):
        number = zlib.crc32(name.encode(errors="replace"))
        while number in taken:
            number = (number + 1) % 2**32
        taken.add(ids.setdefault(name, number))
    return np.array([ids[name] for name in names], np.uint32)
