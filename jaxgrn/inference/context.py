"""From prepared data to what the engine reads beside their values."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..core.expression import Expression
from ..core.guides import SEVERAL, Guides
from ..core.samples import Roles
from ..core.screens import baseline
from ..core.strata import Pools, Strata
from ..data.inputs import gene_indices
from ..preparation.preparation import Preparation


def guided(
    data: Expression, guides: Guides, regulators: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The genes and then the unmeasured targets; the sources; and those with cells."""
    names = pd.Index(data.genes).union(pd.Index(guides.targets), sort=False)
    places = names.get_indexer(guides.targets)
    if regulators is not None:
        genes = Expression(np.zeros((1, len(names))), names)
        sources = gene_indices(genes, regulators, "regulators")
    acting = np.isin(np.arange(len(names)), places[guides.cells[guides.cells >= 0]])
    return names.to_numpy(object), places if regulators is None else sources, acting


def renumbered(guides: Guides, names: np.ndarray) -> Guides:
    """With each cell's target numbered by its place among the names."""
    places = pd.Index(names).get_indexer(guides.targets)
    cells = np.where(guides.cells < 0, guides.cells, places[guides.cells.clip(0)])
    return guides._replace(cells=cells)


def context_of(
    prepared: Preparation, ids: np.ndarray, sources: np.ndarray, guides: Guides | None
) -> Roles:
    """All that is known of the samples. `guides` is for the test of single cells."""
    data, strata, kept = prepared.data, prepared.strata, np.flatnonzero(prepared.usable)
    if guides:
        numbers = pd.Index(sources).get_indexer(guides.cells)
        cells = np.select(
            [guides.cells < 0, numbers < 0], [guides.cells, SEVERAL], numbers
        )
        strata = np.zeros(len(cells), int) if strata is None else strata
        return Roles(ids, strata=Pools.of(cells, strata, guides.sign))
    design = None if data.design is None else data.design[:, kept]
    return dataclasses.replace(
        Roles.of(ids, kept.searchsorted(sources), None, data.times, design),
        strata=None if strata is None else Strata.of(strata),
        timeline=prepared.timeline,
    )


def correction_of(prepared: Preparation, context: Roles) -> Callable:
    """What is done to the dense columns of some genes before a method sees them."""
    data, kept = prepared.data, np.flatnonzero(prepared.usable)
    if prepared.correction or not context.screen:
        return prepared.correction or (lambda values, genes: values)
    usual = np.zeros(data.values.shape[1])  # A screen's genes are taken as changes.
    usual[kept] = baseline(data.values, data.design, kept)
    return lambda values, genes: np.subtract(values, usual[genes], out=values)
