"""Excel sheets, handed on as tab-separated text so that one reader finds the layout."""

import csv
import io
import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile

from .layout import Layout, is_value
from .naming import lookup, quoted

SUFFIXES = ".xlsx", ".xlsm"


def read_sheet(file: Path, sheet: str | None) -> tuple[TextIO, Layout]:
    """Return the sheet called `sheet`, or else the only one that holds a table."""
    import openpyxl  # Slow to import.

    with warnings.catch_warnings(), file.open("rb") as stream:
        warnings.filterwarnings("ignore", module="openpyxl")  # About cell styles.
        try:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            with closing(book):
                rows = list(_rows(_choose(book.worksheets, sheet)))
        except (BadZipFile, KeyError, SyntaxError, OSError):
            raise ValueError(
                "not an Excel workbook, or one that is damaged or has a password. Save "
                "it again as .xlsx."
            ) from None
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


def _rows(sheet: Any, limit: int | None = None) -> Any:
    sheet.reset_dimensions()  # Some programs record a size that cuts the table short.
    return sheet.iter_rows(max_row=limit, values_only=True)


def _choose(sheets: list[Any], name: str | None) -> Any:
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
