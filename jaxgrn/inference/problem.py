"""One dataset and one method, checked on the host before anything is compiled."""

import dataclasses
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ..core.expression import Expression
from ..core.matrices import extremes, floats
from ..core.naming import lookup, quoted
from ..core.notices import note
from ..core.samples import varies
from ..data.inputs import as_expression, gene_indices
from ..engine.dataset import Dataset, Edges
from ..engine.planning import Budget, check_edges
from ..methods.base import Method
from ..methods.catalogue import automatic
from ..methods.contract import Cost
from ..methods.knockdown.cells import CellKnockdown
from ..methods.knockdown.method import Knockdown
from ..methods.mixed.method import Mixed
from ..methods.names import method_named
from ..nulls.permute import Permute, Unperturbed
from ..preparation.preparation import Preparation
from ..preparation.prepare import prepare
from .context import context_of, correction_of, guided, renumbered
from .survey import suited_to

_DECADES, _SCREEN_DECADES = 290, 15


@dataclasses.dataclass(frozen=True)
class Problem:
    """What is to be inferred. Flat genes are left out of all but the labels."""

    data: Expression
    method: Method
    sources: np.ndarray  # Places in the dataset's names, flat or not.
    targets: np.ndarray
    moving: np.ndarray  # For each gene, whether it is neither flat nor too rare.
    acting: np.ndarray  # Whether it can be a source: it moves, or a guide targets it.
    cost: Cost
    dataset: Dataset
    preparation: Preparation

    @classmethod
    def of(
        cls,
        data: Any,
        method: Method | str,
        regulators: Any = None,
        targets: Any = None,
        edge_inputs: Mapping[str, Any] | None = None,
        normalize: str = "auto",
        covariates: Any = "auto",
        null: Any = None,
    ) -> Self:
        data = as_expression(data, regulators)
        given, by_name = method_named(method, auto=Knockdown), isinstance(method, str)
        is_screen = data.times is None and data.design is not None
        tests = is_screen and type(given) is Knockdown
        targets = gene_indices(data, targets, "targets")
        span = np.stack(extremes(data.values))
        _check_magnitudes(data, np.abs(span).max(0), varies(span))
        prepared = prepare(data, normalize, covariates, tests)
        guides, moving = prepared.data.guides, prepared.usable
        if tests and guides:
            names, sources, acting = guided(data, guides, regulators)
            moving = np.append(moving, np.zeros(len(names) - len(moving), bool))
            method = CellKnockdown()
        else:
            # A null of the user's own may count on the order that they gave.
            if not isinstance(null, str | Permute | None) and null not in (
                Permute,
                Unperturbed,
            ):
                prepared.strata = None
            prepared.sort_by_stratum()
            if regulators is None and guides:
                regulators = [g for g in data.genes if g in guides.targets] or None
            names, acting = np.array(data.genes, object), moving
            sources, guides = gene_indices(data, regulators, "regulators"), None
        live = sources[acting[sources]], targets[moving[targets]]
        ids = gene_ids(list(names))
        context = context_of(
            prepared, ids, live[0], guides and renumbered(guides, names)
        )
        shape = context.shape(prepared.data.values.shape[0], *map(len, live))
        method = method_named(method, auto=lambda: automatic(shape))
        cost = method.cost(shape)
        if said := str(prepared.record):
            note(said)
        if not (shape.sources and shape.targets) or len(np.union1d(*live)) < 2:
            raise ValueError(
                f"There is no edge to infer ({data.describe()}): it takes a regulator "
                "and a different target that both vary."
                + f" These genes are flat or too rare: {quoted(names[~moving])}."
                * (not moving.all())
            )
        check_edges(shape)
        cells = np.ix_(acting[sources], moving[targets])
        inputs = {
            name: _per_edge(name, x, names[sources], names[targets])[cells][..., None]
            for name, x in dict(edge_inputs or {}).items()
        }
        mirrored = method.traits.symmetric and np.array_equal(sources, targets)
        dataset = Dataset(
            prepared.data.values,
            None if context.design is None else prepared.data.design,
            correction_of(prepared, context),
            names,
            np.flatnonzero(moving),
            *live,
            Edges.of(ids[live[0]], ids[live[1]], mirrored),
            dataclasses.replace(context, sources=None, design=None, inputs=inputs),
        )
        if by_name and isinstance(method, Mixed):
            # A job that cannot fit in the least memory is refused before the survey.
            Budget.of(cost, 1, len(np.union1d(*live)), True, null is not None)
            method = suited_to(dataset)
            cost = method.cost(shape)
        problem = cls(
            data, method, sources, targets, moving, acting, cost, dataset, prepared
        )
        return problem.reading(method.traits.obs)

    def reading(self, labels: Sequence[str]) -> Self:
        """With these columns of `obs` too: numbers as they are, and text as codes."""
        context, known = self.dataset.context, dict(self.preparation.data.obs.items())
        obs = dict(context.obs)
        for name in labels:
            if not known:
                raise ValueError(
                    f"The method or the null reads the sample label {name!r}, and "
                    "these data have none. Give them `obs`."
                )
            column = lookup(name, known, "column of `obs`")
            if column.isna().any():
                raise ValueError(f"`obs` has gaps in {name!r}. Fill or drop them.")
            if column.dtype.kind == "f":
                obs[name] = column.to_numpy(float)
            elif column.dtype.kind in "iu":
                obs[name] = column.to_numpy(int)
            else:
                obs[name] = pd.factorize(column.astype(str), sort=True)[0]
        context = dataclasses.replace(context, obs=obs)
        return dataclasses.replace(
            self, dataset=dataclasses.replace(self.dataset, context=context)
        )

    @property
    def labels(self) -> dict[str, np.ndarray]:
        names = self.dataset.names
        return {"source": names[self.sources], "target": names[self.targets]}

    @cached_property
    def edges(self) -> Edges:
        """The dataset's edges, among all regulators and targets, flat or not."""
        edges = self.dataset.edges
        cells = np.zeros((len(self.sources), len(self.targets)), bool)
        cells[np.ix_(self.acting[self.sources], self.moving[self.targets])] = (
            edges.cells
        )
        return edges._replace(cells=cells)

    def laid_out(self, matrices: np.ndarray, blank: float) -> np.ndarray:
        """Restore the flat genes to [..., source, target], `blank` where no edge is."""
        for axis, genes in (-2, self.sources), (-1, self.targets):
            if not self.moving[genes].all():
                matrices = matrices.take(np.cumsum(self.moving[genes]) - 1, axis)
        cells, mirrored = self.edges
        return np.where(cells | cells.T if mirrored else cells, matrices, blank)


def _per_edge(name: str, given: Any, sources: Any, targets: Any) -> np.ndarray:
    """A user's [source, target] matrix, matched by name if it has names."""
    if isinstance(given, xr.DataArray):
        given = given.transpose("source", "target").to_pandas()
    if isinstance(given, pd.DataFrame):
        given = given.rename(index=str, columns=str)
        straight, turned = (
            x.index.isin(sources).sum() * x.columns.isin(targets).sum()
            for x in (given, given.T)
        )
        if not straight or turned > straight:
            raise ValueError(
                f"The edge input {name!r} names none of the edges, or is transposed. "
                "Label its rows with regulators and its columns with targets."
            )
        given = given.reindex(index=sources, columns=targets)
    if np.shape(given) != (len(sources), len(targets)):
        raise ValueError(
            f"The edge input {name!r} has shape {np.shape(given)}. Make it [source, "
            f"target], {len(sources), len(targets)}, or a DataFrame with gene names."
        )
    return np.nan_to_num(floats(given, name))


def _check_magnitudes(data: Expression, sizes: np.ndarray, moving: np.ndarray) -> None:
    """Refuse numbers whose squares or differences the kernels could not hold."""
    power = _DECADES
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
