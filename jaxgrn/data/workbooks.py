"""Excel sheets, handed on as tab-separated text so that one reader finds the layout."""

import csv
import io
import warnings
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from ..core.naming import lookup, quoted
from .files import parsing
from .layout import Layout, is_value

SUFFIXES = ".xlsx", ".xlsm"
SHEET_ROWS = 2**20  # The limit of the format.

_UNREADABLE = (
    "not an Excel workbook, or one that is damaged or has a password. Save it again "
    "as .xlsx."
)


def read_sheet(file: Path, sheet: str | None) -> tuple[TextIO, Layout]:
    """Return the sheet called `sheet`, or else the only one that holds a table."""
    import openpyxl  # Slow to import.

    with warnings.catch_warnings(), file.open("rb") as stream:
        warnings.filterwarnings("ignore", module="openpyxl")  # About cell styles.
        with parsing(_UNREADABLE):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        with closing(book):
            rows = _rows(_choose(book.worksheets, sheet))
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [" ".join(c.split()) if isinstance(c, str) else c for c in row] for row in rows
    )
    text.seek(0)
    layout = Layout.of(text, "\t")
    if any(isinstance(cell, float) for row in rows for cell in row):
        # These were written with points, which says nothing about typed commas.
        layout = replace(layout, decimal=".", decimal_is_sure=False)
    return text, layout


def _rows(sheet: Any, limit: int = SHEET_ROWS + 1) -> list[tuple]:
    sheet.reset_dimensions()  # Some programs record a size that cuts the table short.
    with parsing(_UNREADABLE):
        rows = list(islice(sheet.iter_rows(values_only=True), limit))
    if len(rows) > SHEET_ROWS:
        raise ValueError(_UNREADABLE)
    return rows


def _choose(sheets: list[Any], name: str | None) -> Any:
    if not sheets:
        raise ValueError(_UNREADABLE)
    if name is not None:
        return lookup(str(name), {sheet.title: sheet for sheet in sheets}, "`sheet`")
    tables = [s for s in sheets if s.sheet_state == "visible" and _holds_table(s)]
    if len(tables) > 1:
        raise ValueError(
            f"several sheets hold tables: {quoted(sheet.title for sheet in tables)}. "
            f"Choose one, as in sheet={tables[0].title!r}."
        )
    return (tables or sheets)[0]


def _holds_table(sheet: Any) -> bool:
    n_numbers = [sum(map(is_value, row)) for row in _rows(sheet, 100)]
    return sum(n > 1 for n in n_numbers) > 1 or sum(map(bool, n_numbers)) > 5
