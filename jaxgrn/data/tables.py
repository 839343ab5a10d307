"""Reading expression tables and gene lists from text files."""

import warnings
from collections import defaultdict
from dataclasses import replace
from typing import Any, TextIO

import pandas as pd

from .expression import Expression
from .files import unprotected
from .labels import (
    Axis,
    gene_axis,
    heads_genes,
    heads_labels,
    heads_samples,
    heads_time,
    is_summary,
)
from .layout import FilePath, Layout, Row, is_value, numbers, open_text
from .naming import lookup, quoted

_AXES: dict[str, Axis] = {"rows": "rows", "columns": "columns"}


def read(
    path: FilePath,
    *,
    genes_in: Axis | None = None,
    header: bool | None = None,
    decimal: str | None = None,
) -> Expression:
    """Read a CSV, TSV or DREAM time-series file, gzipped or not.

    A column called Time gives the times, and a new series starts where they go back.
    The options are only needed for an ambiguous file, whose error asks for one.

    Args:
        path: a UTF-8 text file.
        genes_in: "rows" or "columns"; by default, as the labels show.
        header: whether a first row of numbers holds names rather than measurements.
        decimal: the decimal mark, "." or ",".
    """
    if genes_in is not None:
        genes_in = lookup(genes_in, _AXES, "`genes_in`")
    if decimal not in (None, ".", ","):
        raise ValueError(f"`decimal` must be '.' or ',', got {decimal!r}.")
    with open_text(path) as text:
        layout = Layout.of(text)
        table = _parse(text, replace(layout, decimal=decimal or layout.decimal), header)
        if is_summary(last := table.index[-1]):
            raise ValueError(f"the last row, {last!r}, sums up the others. Remove it.")
        if genes_in is None and (genes_in := _orientation(table)) == "rows":
            warnings.warn(
                f"{path}: read with genes in rows ({quoted(table.index)}), as its "
                "labels suggest. Pass genes_in='rows' or 'columns' to say so yourself.",
                stacklevel=2,
            )
        if genes_in == "rows":
            if heads_time(table.index.name):  # The header is the row of times.
                table.columns = pd.Index(table.columns, name="time")
                table.columns = table.columns.str.replace(",", ".")
            table = table.T
        if isinstance(table.columns, pd.RangeIndex):
            return Expression(table.to_numpy())
        table.columns = unprotected(table.columns.to_series())
        return Expression(table, [name for name in table if not heads_time(name)])


def read_gene_list(path: FilePath) -> list[str]:
    """Read gene names, one per line, skipping blank lines and # comments."""
    with open_text(path) as text:
        names = [line.strip(" \t\n\xa0,;").strip('"') for line in text]
        names = [name for name in names if name and not name.startswith("#")]
        if names and heads_genes(names[0]):
            del names[0]
        if not names:
            raise ValueError("the file lists no genes. Give one name per line.")
        if crowded := [name for name in names if set(name) & set("\t,;")]:
            raise ValueError(f"give one gene per line, not {quoted(crowded)}.")
    return names


def _parse(text: TextIO, layout: Layout, header: bool | None) -> pd.DataFrame:
    """Return the file's numbers, labelled by its header and its row labels, if any."""
    names, body = _split_header(layout, header)
    if not body:
        raise ValueError("the file has a header but no data.")
    labels = _label_columns(names, body)
    table = layout.parse(text, body[0].line, labels)
    name_of: dict[Any, str] = defaultdict(str, enumerate(names))
    unnamed = [column for column in table.columns.tolist() if not name_of[column]]
    empty = table[unnamed].isna().all()
    table = table.drop(columns=empty.index[empty])
    # Of several label columns, the one that names genes says the most.
    labels = [column for column in reversed(labels) if column in table]
    labels.sort(key=lambda column: not heads_genes(name_of[column]))
    row_labels, table = table[labels], table.drop(columns=labels)
    for column in table.select_dtypes(exclude="number").columns.tolist():
        table[column] = numbers(table[column], name_of[column], layout.decimal)
    return pd.DataFrame(
        table.to_numpy(float),
        pd.Index(row_labels[labels[0]].fillna("").str.strip(), name=name_of[labels[0]])
        if labels
        else None,
        [name_of[column] for column in table.columns.tolist()] if names else None,
        copy=False,
    )


def _split_header(layout: Layout, header: bool | None) -> tuple[list[str], list[Row]]:
    """Return the column names, if there are any, and the first rows of data."""
    rows, width = layout.rows, layout.width
    first = next(
        place
        for place, row in enumerate(rows)
        if len(row.cells) == width or (len(row.filled) > 2 and _is_data(row))
    )
    top, above = rows[first], rows[first - 1].cells if first else []
    if header is False:
        return [], rows[first:]
    if _is_data(top) and len(above) >= max(width - 1, min(width, 2)):
        first -= 1
    elif _is_data(top) and not (header or _numbers_are_names(rows, first)):
        return [], rows[first:]
    names = rows[first].cells.copy()
    if names[0].startswith("#"):  # As numpy.savetxt writes a header.
        names[0] = names[0].lstrip("# ")
        names = names[1:] if layout.separator == " " and not names[0] else names
    body = rows[first + 1 :]
    if len(names) == width - 1:  # R writes no name above its row labels.
        labels = [row.cells[0] for row in body]
        if "0" in labels or len(set(labels)) < len(labels):  # These are not R's.
            raise ValueError(
                f"the header on line {rows[first].line} has {len(names)} names for "
                f"{width} columns. Add the missing name."
            )
        names.insert(0, "")
    return names, body


def _is_data(row: Row) -> bool:
    """Whether `row` is all numbers, but for a label at its start."""
    return all(map(is_value, row.filled[1:] or row.filled))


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
            warnings.warn(
                f"Line {top.line} was read as names ({quoted(ids)}), as it alone is "
                "all whole numbers. Pass header=True or False to say so yourself.",
                stacklevel=5,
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
    return heads_genes(name) or heads_samples(name) or heads_labels(name)


def _label_columns(names: list[str], body: list[Row]) -> list[int]:
    """Return the columns that describe the rows rather than measure a gene."""
    labels = []
    for column, name in enumerate(names or [""] * len(body[0].cells)):
        cells = [cell for row in body for cell in row.cells[column:][:1] if cell]
        # Under a name, one number is enough to make it a gene with some bad cells.
        is_text = not all(map(is_value, cells)) and not (
            name and any(is_value(cell) and cell[-1].isdigit() for cell in cells)
        )
        if heads_time(name) and not (is_text and all(map(is_value, names[1:]))):
            continue
        if is_text or _heads_labels(name) or not (name or cells):
            labels.append(column)
        elif name or not names:
            break
        elif all(map(str.isdigit, cells)):
            labels.append(column)
        else:
            raise ValueError(
                f"column {column + 1} holds numbers ({quoted(cells)}) but the header "
                "has no name for it. Add its name: a gene, Time or Sample."
            )
    for column, name in enumerate(names):
        if heads_samples(name) or heads_genes(name):
            labels.append(column)
    return sorted(set(labels))


def _orientation(table: pd.DataFrame) -> Axis:
    if isinstance(table.index, pd.RangeIndex):
        return "columns"
    if heads_time(table.index.name):
        return "rows"
    rows, columns = table.index.tolist(), list(map(str, table.columns))
    if (axis := gene_axis(table.index.name, rows, columns)) is None:
        raise ValueError(
            f"the labels do not show whether the genes are the rows ({quoted(rows)}) "
            f"or the columns ({quoted(columns)}). Pass genes_in='rows' or "
            "genes_in='columns', or head the first column Gene or Sample."
        )
    return axis
