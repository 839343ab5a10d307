"""Splitting a text file or an Excel sheet into its header, labels and numbers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from ..core.labels import heads_genes, heads_samples, heads_time
from ..core.naming import quoted
from ..core.notices import note
from . import headings as says
from . import workbooks
from .files import FilePath, about, open_text, unprotected
from .gene_lists import listed_table, symbols
from .layout import MISSING, Layout, Row, is_value, numbers


@contextmanager
def open_table(
    path: FilePath, sheet: str | None = None
) -> Iterator[tuple[TextIO, Layout]]:
    """Open a text file or workbook; errors about its contents get its name."""
    file = Path(path).expanduser()
    if file.suffix.lower() in workbooks.SUFFIXES:
        with about(path):
            yield workbooks.read_sheet(file, sheet)
    else:
        with open_text(path) as text:
            yield text, Layout.of(text)


def read_gene_list(path: FilePath) -> list[str]:
    """Read gene names, one per line or as the symbols in a table, repeats included.

    Blank lines, # comments and a heading are skipped.
    """
    with open_table(path) as (text, layout):
        return symbols(listed_table(text, layout))


def parse_table(
    text: TextIO,
    layout: Layout,
    header: bool | None,
    named: set[str],
    clock: str | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a file's measurements and the columns that describe its rows, by line.

    The columns `named` are among the latter, and the one called `clock` holds times.
    """
    names, body = _split_header(layout, header)
    if not body:
        raise ValueError("the file has a header but no data.")
    names = unprotected(pd.Series(names, dtype=object)).tolist()
    as_text = set(_label_columns(names, body, named))
    table = layout.parse(text, body[0].line, as_text)
    headings = [*names, *[""] * layout.n_fields]
    measured, labels = {}, {}
    for (column, cells), name in zip(table.items(), headings, strict=False):
        is_wanted = name in named or (name and column not in as_text)
        if not is_wanted and cells.isna().all():
            continue
        if column in as_text:
            labels[column] = _label(
                cells, name, layout, heads_time(name) or name == clock
            )
        elif cells.dtype.kind in "iuf":
            measured[column] = cells.to_numpy()
        elif not _is_prose(cells.dropna()):
            measured[column] = _numbers(cells, name, layout).to_numpy()
        else:
            labels[column] = _label(cells, name, layout, False)
    values = pd.DataFrame(measured, table.index, copy=False)
    values.columns = [headings[c] for c in measured] if names else range(len(measured))
    described = pd.DataFrame(labels, table.index)
    return values, described.rename(columns=headings.__getitem__)


def _label(cells: pd.Series, name: str, layout: Layout, is_clock: bool) -> pd.Series:
    cells = unprotected(cells.astype(object).str.strip())
    is_numeric = is_clock and all(map(_is_entry, cells.dropna()))
    return _numbers(cells, name, layout) if is_numeric else cells


def _numbers(cells: pd.Series, name: str, layout: Layout) -> pd.Series:
    return numbers(cells, name, layout.decimal, decimal_is_sure=layout.decimal_is_sure)


def _is_entry(cell: Any) -> bool:
    """Whether a cell holds a number, or says that one is missing."""
    return is_value(cell) or str(cell).strip() in MISSING


def _is_prose(cells: pd.Series) -> bool:
    """Whether a column has some text and not one number."""
    written = cells[~cells.isin(MISSING)]
    return not written.empty and not any(map(is_value, written))


def _split_header(layout: Layout, header: bool | None) -> tuple[list[str], list[Row]]:
    """Return the column names, if there are any, and the first rows of data."""
    rows, width = layout.rows, layout.width
    is_data = _data_test(rows)
    first = next(
        place
        for place, row in enumerate(rows)
        if len(row.cells) == width or (len(row.filled) > 2 and is_data(row))
    )
    top, above = rows[first], rows[first - 1].cells if first else []
    if header is False:
        return [], rows[first:]
    if is_data(top) and len(above) >= max(width - 1, min(width, 2)):
        first -= 1
    elif is_data(top) and not (header or _numbers_are_names(rows, first)):
        return [], rows[first:]
    names = rows[first].cells.copy()
    if names[0].startswith("#"):  # As numpy.savetxt writes a header.
        names[0] = names[0].lstrip("# ")
        names = names[1:] if layout.separator == " " and not names[0] else names
    body = rows[first + 1 :]
    if len(names) == width - 1:  # R writes no name above its row labels.
        if names and not _labelled_by_r(names[0], body):
            raise ValueError(
                f"the header on line {rows[first].line} has {len(names)} names for "
                f"{width} columns. Add the missing name."
            )
        names.insert(0, "")
    return names, body


def _labelled_by_r(first_name: str, body: list[Row]) -> bool:
    """Whether the column that a short header leaves unnamed can be the first."""
    labels = [row.cells[0] for row in body]
    heads_them = (
        (heads_genes(first_name) or says.heads_sample_ids(first_name))
        and not any(map(is_value, labels))
        and all(map(is_value, _cells(body, 1)))
    )
    return not heads_them and "0" not in labels and len(set(labels)) == len(labels)


def _data_test(rows: list[Row]) -> Callable[[Row], bool]:
    """Return a test of whether a row has numbers where the last of `rows` do."""
    last = rows[len(rows) // 2 :][-5:]
    numeric = {
        column
        for row in last
        for column, cell in enumerate(row.cells)
        if is_value(cell) and cell not in MISSING
    }

    def is_data(row: Row) -> bool:
        fits = [_is_entry(c) for n, c in enumerate(row.cells) if c and n in numeric]
        # The first may be a corner cell, above a column of numeric labels.
        return bool(fits) and (all(fits[1:] or fits) or 2 * sum(fits) > len(fits))

    return is_data


def _numbers_are_names(rows: list[Row], first: int) -> bool:
    """Tell a header of numeric ids or times from a first row of measurements."""
    top, below = rows[first], rows[first + 1 :]
    corner = top.filled[0]
    if _heads_labels(corner) or heads_time(corner):
        return True
    if below and (
        (not top.cells[0] and below[0].cells[0])
        or (not is_value(corner) and is_value(below[0].filled[0]))
        or len(top.cells) == len(below[0].cells) - 1
    ):
        return True
    ids = [cell for cell in top.filled if is_value(cell)]
    if all(map(str.isdigit, ids)):
        whole = all(cell.isdigit() for row in below for cell in row.filled[1:])
        if not whole and len(set(ids)) == len(ids):
            note(
                f"Line {top.line} was read as names ({quoted(ids)}), as it alone is "
                "all whole numbers. Pass header=True or header=False to say so."
            )
            return True
    elif first == 0:
        return False
    raise ValueError(
        f"no line names every column, and line {top.line} ({quoted(top.filled)}) "
        "could be names or data. Add a header, or pass header=True if that line "
        "holds names and header=False if it holds data."
    )


def _heads_labels(name: str) -> bool:
    return heads_genes(name) or heads_samples(name) or says.heads_labels(name)


def _label_columns(names: list[str], body: list[Row], named: set[str]) -> list[int]:
    """Return the columns that describe the rows rather than measure a gene."""
    labels = []
    for column, name in enumerate(names or [""] * len(body[0].cells)):
        cells = _cells(body, column)
        # Under a name, one number is enough to make it a gene with some bad cells.
        is_text = not all(map(_is_entry, cells)) and not (
            name and any(is_value(cell) and cell[-1].isdigit() for cell in cells)
        )
        if (
            is_text
            or name in named
            or says.describes_rows(name)
            or _heads_labels(name)
            or (says.heads_gene_facts(name) and heads_genes(names[0]))
            or not (name or cells)
        ):
            labels.append(column)
        elif name or not names:
            break
        elif all(map(str.isdigit, cells)) and not any(names[:column]):
            labels.append(column)
        else:
            raise ValueError(
                f"column {column + 1} holds numbers ({quoted(cells)}) but the header "
                "has no name for it. Add its name: a gene, Time or Sample."
            )
    for column, name in enumerate(names):
        if (
            name in named
            or says.describes_rows(name)
            or (
                says.heads_design(name) and not all(map(is_value, _cells(body, column)))
            )
        ):
            labels.append(column)
    return sorted(set(labels))


def _cells(rows: list[Row], column: int) -> list[str]:
    return [cell for row in rows for cell in row.cells[column : column + 1] if cell]
