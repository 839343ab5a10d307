"""Networks to score: edges, or a labelled matrix, in a file or a DataFrame."""

from typing import NamedTuple

import pandas as pd

from .edge_files import as_network, heads_target, names_edges, parse_network
from .files import FilePath, unprotected
from .headings import is_summary
from .layout import MISSING, Row, is_value, numbers
from .tables import open_table

_TRUTHS = {"true": "1", "false": "0"}


class Network(NamedTuple):
    """A table of `source`, `target` and `weight`, or else a [source, target] matrix."""

    table: pd.DataFrame
    lists_edges: bool


def from_file(path: FilePath) -> Network:
    with open_table(path) as (text, layout):
        if (header := _matrix_header(layout.rows)) is None:
            return Network(parse_network(text, layout), True)
        table = layout.parse(text, header.line + 1, [0])
        corner, *names = header.cells
        if table[0].isna().any() or table.loc[:, len(names) + 1 :].notna().any(
            axis=None
        ):
            raise ValueError("a matrix needs a gene's name for each row and column.")
        if totals := list(filter(is_summary, [table[0].iloc[-1], *names[-1:]])):
            raise ValueError(f"{totals[0]!r} sums up the other genes. Remove it.")
        matrix = pd.DataFrame(
            {
                column: numbers(_as_numbers(table[column]), name, layout.decimal)
                for column, name in enumerate(names, 1)
            }
        )
    rows, columns = (unprotected(pd.Series(x, dtype=object)) for x in (table[0], names))
    matrix = matrix.set_axis(rows).set_axis(columns, axis=1).rename_axis(corner)
    return Network(_sources_in_rows(matrix), False)


def from_frame(frame: pd.DataFrame) -> Network:
    if frame.index.nlevels == 2:  # As from `result.to_dataframe()`.
        frame = frame.dropna(subset=frame.filter(["iw"]).columns).reset_index()
        return Network(as_network(frame), True)
    is_text = [kind.kind not in "biuf" for kind in frame.infer_objects().dtypes]
    is_numbered = frame.index.dtype.kind in "iu"
    if is_numbered and sum(is_text) == 1 and is_text[0]:  # Read without `index_col`.
        frame = frame.set_index(frame.columns[0])
    elif sum(is_text) > 1 or (is_numbered and names_edges(frame.columns)):
        return Network(as_network(frame), True)
    return Network(_sources_in_rows(frame), False)


def _sources_in_rows(matrix: pd.DataFrame) -> pd.DataFrame:
    return matrix.T if heads_target(matrix.index.name) else matrix


def _as_numbers(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "iuf":
        return cells
    return cells.astype(object).map(lambda x: _TRUTHS.get(str(x).lower(), x))


def _matrix_header(rows: list[Row]) -> Row | None:
    """The line of names, if numbers follow each name below, where edges have a gene."""
    # A title has one cell. So has a row of a matrix in which every value is missing.
    start = next((n for n, row in enumerate(rows) if len(row.cells) > 1), len(rows))
    if len(rows) < start + 2:
        return None
    header, *body = rows[start:]
    second = [row.cells[1] for row in body if len(row.cells) > 1]
    n_entries = sum(is_value(x) or x in MISSING or x.lower() in _TRUTHS for x in second)
    if 2 * n_entries <= len(second):
        return None
    if len(header.cells) == max(len(row.cells) for row in body) - 1 and header.cells[0]:
        header = Row(header.line, ["", *header.cells])  # As R writes it.
    if all(is_value(row.cells[0]) for row in body):
        # With numbers for names, edges look the same but for the top line.
        is_named = not is_value(header.cells[0]) and all(
            map(is_value, header.cells[1:])
        )
        return header if is_named else None
    return header
