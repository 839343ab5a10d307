"""Single cells: AnnData, and the pseudotime that orders cells into series."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.guides import stem
from ..core.limits import require_room
from ..core.matrices import Matrix, checked, is_sparse
from ..core.naming import count, lookup, quoted
from ..core.notices import note
from .clocks import as_times
from .clues import Clues
from .draft import Draft
from .files import FilePath
from .gene_ids import chosen_ids
from .headings import heads_design, heads_guides
from .layout import is_value, numbers
from .options import is_file
from .tables import open_table


def from_anndata(cells: Any, layer: str | None, clues: Clues) -> Draft:
    """Take `X`, a layer or "raw", with `obs` as the notes on each sample."""
    layers = {"X": cells.X, **cells.layers, "raw": cells.raw and cells.raw.X}
    layers = {n: matrix for n, matrix in layers.items() if n and matrix is not None}
    if layer is None and "X" not in layers:
        raise ValueError(f"there is no X. Set `variable` to one of {quoted(layers)}.")
    matrix = lookup(layer or "X", layers, "`variable`")
    is_raw = (layer or "").lower() == "raw" and "raw" not in cells.layers
    if hasattr(matrix, "to_memory"):  # Sparse, and still on disk.
        matrix = matrix.to_memory()
    if is_sparse(matrix):
        matrix = checked(matrix, layer or "X")
    else:
        require_room(*matrix.shape)
        matrix = np.asarray(matrix)
    source = cells.raw if is_raw else cells
    genes = source.var_names
    if not clues.regulators:  # In a screen they are the guides' targets.
        named = (x for n, x in cells.obs.items() if heads_design(n) or heads_guides(n))
        targets = {stem(str(label)) for column in named for label in column.unique()}
        clues = replace(clues, regulators=frozenset(targets))
    if clues.regulators:
        ids = source.var.select_dtypes(["object", "string", "category"])
        genes = chosen_ids(pd.Series(genes), ids.reset_index(drop=True), clues).tolist()
    notes = cells.obs.reset_index(drop=True)
    return Draft(matrix, genes, cells.obs_names.to_numpy(), notes)


def read_pseudotime(path: FilePath) -> pd.DataFrame:
    """Read BEELINE's PseudoTime file as [cell, branch], NaN off a branch."""
    with open_table(path) as (text, layout):
        starts = (
            row.line
            for row in layout.rows
            if len(row.cells) > 1
            and row.cells[0]
            and all(map(is_value, row.filled[1:]))
        )
        if (first := next(starts, None)) is None:
            raise ValueError("give each cell's name, then its time on each branch.")
        table = layout.parse(text, first, [0])
        branches = {
            branch: numbers(table[branch], f"branch {branch}", layout.decimal)
            for branch in table.columns[1:]
        }
        return pd.DataFrame(branches).set_axis(table[0].str.strip())


def along_pseudotime(draft: Draft, source: FilePath) -> Draft:
    """Make each branch a series, averaging the cells that share a time.

    `source` is a column of the notes, or else BEELINE's file.
    """
    if draft.design is not None:
        raise ValueError("`pseudotime` cannot order a screen. Pass design='none'.")
    if isinstance(source, os.PathLike) or (
        source not in draft.notes and is_file(source)
    ):
        cells = pd.Index([] if draft.samples is None else draft.samples)
        pseudotime = read_pseudotime(source)
    else:
        cells = pd.RangeIndex(draft.n_samples)
        pseudotime = pd.DataFrame({source: as_times(draft.column(source))})
    # Scanpy gives an infinite time to a cell that the root does not reach.
    pseudotime = pseudotime.where(np.isfinite(pseudotime))
    pseudotime = pseudotime.dropna(how="all").dropna(how="all", axis="columns")
    if cells.has_duplicates or pseudotime.index.has_duplicates or pseudotime.empty:
        raise ValueError("`pseudotime` needs cells with times, each named only once.")
    if len(unknown := pseudotime.index.difference(cells)):
        raise ValueError(
            f"the pseudotime names cells that the data lacks: {quoted(unknown)}. The "
            f"data's cells are {quoted(cells) or 'unnamed'}."
        )
    if n_left := len(cells) - len(pseudotime):
        note(f"Left out {count(n_left, 'cell')} with no pseudotime.")
    # One entry for each cell on each branch, by branch and then by time.
    clock = pseudotime.to_numpy(float).T
    series, places = np.nonzero(~np.isnan(clock))
    order = np.lexsort((clock[series, places], series))
    series, places = series[order], places[order]
    times = clock[series, places]
    is_first = np.append(True, (series[1:] != series[:-1]) | (times[1:] != times[:-1]))
    ordered = draft.rows(cells.get_indexer(pseudotime.index)[places])
    return Draft(
        _mean_values(ordered.values, np.flatnonzero(is_first)),
        draft.genes,
        notes=_shared_notes(ordered.notes, np.cumsum(is_first) - 1),
        times=times[is_first],
        series=series[is_first],
    )


def _mean_values(values: Matrix, starts: np.ndarray) -> Matrix:
    """The mean of each run of rows."""
    bounds = np.append(starts, values.shape[0])
    sizes = np.diff(bounds)
    if not is_sparse(values):
        return np.add.reduceat(values, starts, dtype=float) / sizes[:, None]
    from scipy.sparse import csr_array

    runs = csr_array((np.ones(bounds[-1]), np.arange(bounds[-1]), bounds))
    means = runs @ values
    means.data /= np.repeat(sizes, np.diff(means.indptr))
    return means


def _shared_notes(notes: pd.DataFrame, groups: np.ndarray) -> pd.DataFrame:
    """For each group, a measurement's mean, or the label that all its cells share."""

    def shared(column: pd.Series) -> pd.Series:
        cells = column.groupby(groups)
        if column.dtype.kind == "f":
            return cells.mean()
        return cells.first().where(cells.nunique(dropna=False) == 1)

    return pd.DataFrame({name: shared(column) for name, column in notes.items()})
