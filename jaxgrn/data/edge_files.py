"""Text files of edges: gold standards, predictions and jaxgrn's own tables."""

from collections.abc import Collection
from typing import Any, TextIO

import numpy as np
import pandas as pd

from ..core.labels import matcher
from ..core.naming import a_few, quoted
from .files import FilePath, open_text, protected, unprotected, write_text
from .layout import Layout, Row, is_value, numbers

ENDS = ["source", "target"]
SIGNS = {"+": 1, "-": -1, "+-": 0, "?": 0}

heads_source = matcher(r"source|regulator|tf|from|(gene|node)[ _]?1")
heads_target = matcher(r"target([ _]?gene)?|to|(gene|node)[ _]?2")


def names_edges(headings: Collection[object]) -> bool:
    """Whether a table has a column of sources and one of targets."""
    return any(map(heads_source, headings)) and any(map(heads_target, headings))


def write_edges(table: pd.DataFrame, path: FilePath, **options: Any) -> None:
    """`write_text`, such that no gene name can run as a spreadsheet formula."""
    names = {end: protected(table[end]) for end in ENDS}
    write_text([table.assign(**names)], path, **options)


def read_network(path: FilePath) -> pd.DataFrame:
    """Read a gold standard or an edge table as `source`, `target` and `weight`.

    The weight is the column `iw`, else the third column, else 1. A third column of
    + and - gives weight 1 and a `sign`. Repeated edges are merged; self-edges and
    pairs of weight 0 are kept, as are the other columns of a file with a header.
    """
    with open_text(path) as text:
        return parse_network(text, Layout.of(text))


def parse_network(text: TextIO, layout: Layout) -> pd.DataFrame:
    header, first_line = _find_header(layout.rows)
    table = layout.parse(text, first_line, range(layout.n_fields))
    names = {column: name for column, name in enumerate(header) if name}
    table = table.loc[:, table.notna().any() | table.columns.isin(names)]
    if names and table.columns[0] not in names:  # Row numbers.
        table = table.iloc[:, 1:]
    table = _name_ends(table.rename(columns=names))
    for name in table.columns.drop(ENDS):
        table[name] = _typed(table[name].str.strip(), layout.decimal)
    return _merge_repeats(_weigh(table, layout.decimal))


def as_network(frame: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame of edges, as `read_network` would give it from a file."""
    # pandas gives this heading to the row numbers that it once wrote.
    frame = frame.drop(columns="Unnamed: 0", errors="ignore")
    table = _name_ends(frame.set_axis(range(1, len(frame) + 1)))
    return _merge_repeats(_weigh(table, "."))


def _find_header(rows: list[Row]) -> tuple[list[str], int]:
    """Return the column names, if there are any, and the line of the first edge."""
    rows = [row for row in rows if len(row.filled) > 1]  # One cell is a title.
    if not rows:
        raise ValueError("a network needs two columns, the source and the target.")

    def is_weighted(row: Row) -> bool:
        return any(cell in SIGNS or is_value(cell) for cell in row.filled[2:])

    def names_genes(row: Row) -> bool:
        """Made-up networks do have genes called Gene1 and Gene2, but they recur."""
        return any(
            set(row.filled[:2]) & set(other.cells) for other in rows if other != row
        )

    start = next(filter(is_weighted, rows), rows[0])
    above = [row for row in rows if row.line < start.line]
    for row in above or rows:
        known = names_edges(row.cells)
        fits = [row] == above[-1:] and len(row.cells) == len(start.cells)
        if (known or fits) and not (is_weighted(row) or names_genes(row)):
            # R writes no name above its row numbers.
            last = rows[-1].cells
            numbered = len(last) == len(row.cells) + 1 and last[0].isdigit()
            return [""] * numbered + row.cells, row.line + 1
    return [], rows[0].line


def _name_ends(table: pd.DataFrame) -> pd.DataFrame:
    """Put the gene names first, as `source` and `target`."""
    if table.empty or table.shape[1] < 2:
        raise ValueError("there are no edges.")
    table = table.rename(columns=lambda name: str(name).lower())
    if table.columns.has_duplicates:
        raise ValueError(f"the header repeats a name: {quoted(table.columns)}.")
    source = next(filter(heads_source, table.columns), None)
    target = next(filter(heads_target, table.columns), None)
    if source is None or target is None:
        source, target = table.columns[:2]
    pairs = table[[source, target]]
    if len(lines := table.index[(pairs.isna() | pairs.isin(list(SIGNS))).any(axis=1)]):
        raise ValueError(f"line {lines[0]} needs both a source and a target.")
    ends = {
        end: unprotected(table[name].astype(str).str.strip())
        for end, name in zip(ENDS, (source, target), strict=True)
    }
    # Beside TF and target, a column called source names a database.
    others = table.drop(columns=[source, target, *ENDS], errors="ignore")
    return pd.DataFrame(ends).join(others)


def _typed(cells: pd.Series, decimal: str) -> pd.Series:
    """Return `cells` as booleans or numbers if they all are, or else as they were."""
    if cells.str.lower().isin(["true", "false"]).all():
        return cells.str.lower() == "true"
    try:
        values = numbers(cells, "", decimal)
    except ValueError:
        return cells
    is_sign = cells.name == "sign" and values.isin([-1, 0, 1]).all()
    return values.astype(int) if is_sign else values


def _weigh(table: pd.DataFrame, decimal: str) -> pd.DataFrame:
    others = table.columns.drop(ENDS).tolist()
    if not others:
        return table.assign(weight=1.0)
    name = next((name for name in ("iw", "weight") if name in others), others[0])
    weight = table[name] if name == "iw" else table.pop(name)
    if weight.isin(SIGNS).any():
        table["sign"] = weight.astype(object).map(SIGNS)
        weight = table["sign"] * 0 + 1
    elif weight.dtype.kind not in "bif":
        weight = numbers(weight, "weight", decimal)
    if len(lines := weight.index[~np.isfinite(weight)]):
        raise ValueError(f"line {lines[0]} needs a weight, or + or -, like the others.")
    table = table.drop(columns="weight", errors="ignore")  # Graphs have it beside iw.
    table.insert(2, "weight", weight.astype(float))
    return table


def _merge_repeats(table: pd.DataFrame) -> pd.DataFrame:
    distinct = table.drop_duplicates([*ENDS, "weight"])
    if len(clashes := distinct[distinct.duplicated(ENDS)]):
        edges = a_few(clashes["source"] + " -> " + clashes["target"])
        raise ValueError(f"edges repeat with different weights: {edges}. Keep one.")
    if "sign" in table and len(distinct) < len(table):
        agreed = table.groupby(ENDS)["sign"].transform("nunique") == 1
        distinct = distinct.assign(sign=table["sign"].where(agreed, 0))
    return distinct.reset_index(drop=True)
