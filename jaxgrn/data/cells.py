"""Single cells: AnnData, and the pseudotime that orders cells into series."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.expression import dense
from ..core.labels import heads_group, heads_time
from ..core.naming import count, lookup, quoted
from ..core.notices import note
from ..core.settings import require_room
from .draft import Draft
from .files import FilePath, parsing
from .layout import is_value, numbers
from .tables import open_table


def load_h5ad(file: Path) -> Any:
    try:
        import anndata
    except ImportError:
        raise ValueError(
            "reading .h5ad files needs anndata: pip install 'jaxgrn[anndata]'."
        ) from None
    file.stat()  # A missing file is not a damaged one.
    with parsing("not an AnnData file, or damaged. Save it again with `write_h5ad`."):
        return anndata.read_h5ad(file)


def from_anndata(cells: Any, layer: str | None, *, find_times: bool) -> Draft:
    """Take `X`, a layer or "raw", with `obs` as the notes on each sample."""
    layers = {"X": cells.X, **cells.layers, "raw": cells.raw and cells.raw.X}
    layers = {n: matrix for n, matrix in layers.items() if n and matrix is not None}
    if layer is None and "X" not in layers:
        raise ValueError(f"there is no X. Set `variable` to one of {quoted(layers)}.")
    matrix = lookup(layer or "X", layers, "`variable`")
    is_raw = (layer or "").lower() == "raw" and "raw" not in cells.layers
    require_room(*matrix.shape)
    matrix = matrix[:] if cells.isbacked else matrix
    notes = cells.obs.reset_index(drop=True)
    clocks = list(filter(heads_time, notes))
    keys = [*clocks, *filter(heads_group, notes)]
    if find_times and clocks and notes.duplicated(keys).any():
        note(
            f"Many cells share each {clocks[0]!r}, so they were read as independent "
            "samples. To order them in time, pass `pseudotime`."
        )
        notes = notes.drop(columns=clocks)
    return Draft(
        np.asarray(dense(matrix)),
        (cells.raw if is_raw else cells).var_names,
        cells.obs_names.to_numpy(),
        notes,
    )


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


def along_pseudotime(draft: Draft, pseudotime: pd.DataFrame) -> Draft:
    """Make each branch a series, averaging the cells that share a time."""
    if draft.design is not None:
        raise ValueError("`pseudotime` cannot order a screen. Pass design='none'.")
    pseudotime = pseudotime.dropna(how="all").dropna(how="all", axis="columns")
    cells = pd.Index([] if draft.samples is None else draft.samples)
    if cells.has_duplicates or pseudotime.index.has_duplicates or pseudotime.empty:
        raise ValueError("`pseudotime` needs cells with times, each named only once.")
    if len(unknown := pseudotime.index.difference(cells)):
        raise ValueError(
            f"the pseudotime names cells that the data lacks: {quoted(unknown)}. The "
            f"data's cells are {quoted(cells) or 'unnamed'}."
        )
    if n_left := len(cells) - len(pseudotime):
        note(f"Left out {count(n_left, 'cell')} with no pseudotime.")
    values, times = [], []
    for _, branch in pseudotime.items():
        branch = branch.dropna().sort_values(kind="stable")
        levels = draft.values[cells.get_indexer(branch.index)].astype(float)
        moments, starts, sizes = np.unique(
            branch, return_index=True, return_counts=True
        )
        values.append(np.add.reduceat(levels, starts) / sizes[:, None])
        times.append(moments)
    return Draft(
        np.concatenate(values),
        draft.genes,
        times=np.concatenate(times),
        series=np.repeat(np.arange(len(times)), list(map(len, times))),
    )
