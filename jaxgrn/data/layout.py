"""How a delimited text file is laid out, judged from its first lines."""

import csv
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from statistics import mode
from typing import NamedTuple, TextIO

import pandas as pd

from ..core.labels import matcher

_N_HEAD_LINES, _N_HEAD_CELLS = 40, 100
_WIDE = 200
MAX_LINE = 2**26

_is_plain = matcher(r"[-+\u2212]?(([.,]?\d[\d.,]*)(e[+-]?\d+)?|inf)|nan?|#?n/a|null")
_groups_thousands = matcher(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_is_spaced = matcher(r"[+-]?[1-9]\d{0,2}([\s'\u2019]\d{3})+([.,]\d+)?")
# What programs and people write where a measurement is missing.
MISSING = [
    *("", "-", ".", "?", "NA", "na", "N/A", "n/a", "n.a.", "ND", "nd", "n.d.", "N.D."),
    *("NaN", "nan", "NAN", "-nan", "NULL", "null", "None", "<NA>"),
    *("#N/A", "#DIV/0!", "#NUM!", "#VALUE!"),
]


def is_value(cell: object) -> bool:
    """Whether a cell is a number, however it is spelt, or NA."""
    return _is_plain(cell) or _is_spaced(cell)


class Row(NamedTuple):
    """A line's number, from 1, and its stripped cells up to the last filled one."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Layout:
    """The separator and decimal mark of a file, and its first filled rows."""

    separator: str
    decimal: str
    rows: list[Row]
    n_fields: int
    decimal_is_sure: bool = False
    may_be_padded: bool = True

    @classmethod
    def of(cls, text: TextIO, separator: str | None = None) -> "Layout":
        top = enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1)
        filled = (pair for pair in top if pair[1].strip(' \t\n,;"'))
        lines = dict(map(_whole, islice(filled, _N_HEAD_LINES)))
        if not lines:
            raise ValueError("the file has no data.")
        separator = separator or _separator(list(lines.values())[len(lines) // 2 :])
        split = {number: _split(line, separator) for number, line in lines.items()}
        rows = [Row(number, _trimmed(cells)) for number, cells in split.items()]
        marks = _decimal_marks(rows[1:] or rows)
        decimal = "," if "," in marks or (not marks and separator == ";") else "."
        n_fields = max(map(len, split.values()))
        # Looking out for padding takes a quarter of the time that a wide table needs.
        padded = n_fields < _WIDE or any(f"{separator} " in x for x in lines.values())
        return cls(separator, decimal, rows, n_fields, len(marks) == 1, padded)

    @property
    def width(self) -> int:
        """The usual number of cells in a row, below any title."""
        return mode(len(row.cells) for row in self.rows[len(self.rows) // 2 :])

    def split(self, line: str) -> list[str]:
        """A line's stripped cells, up to the last filled one."""
        return _trimmed(_split(line, self.separator))

    def parse(
        self, text: TextIO, first_line: int, text_columns: Iterable[int]
    ) -> pd.DataFrame:
        """Read from `first_line` on, by line and column number, less empty rows."""
        # NA is also a gene. The outer columns keep it too, and lose their spaces, which
        # tells a row of NA from a blank one.
        verbatim = sorted({*text_columns, 0, self.width - 1})
        text.seek(0)
        for _ in range(first_line - 1):
            text.readline()
        with warnings.catch_warnings():
            # Text among numbers is reported by the caller, with its line.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            try:
                table = pd.read_csv(
                    text,
                    sep=r"\s+" if self.separator == " " else self.separator,
                    decimal=self.decimal,
                    header=None,
                    names=range(self.n_fields),
                    # The space hides a cell from `na_values`, and is taken off below.
                    converters=dict.fromkeys(verbatim, lambda cell: " " + cell.strip()),
                    keep_default_na=False,
                    na_values=MISSING,
                    skipinitialspace=self.may_be_padded,
                    skip_blank_lines=False,
                )
            except pd.errors.ParserError as error:
                raise ValueError(
                    f"the rows are uneven, or a quote is left open. Counting from line "
                    f"{first_line}: {str(error).rpartition('error: ')[2]}"
                ) from None
        table.index += first_line
        for column in verbatim:
            cells = table[column].astype(object).str[1:]
            table[column] = cells.mask(cells == "")
        # Looking through every column of a large table takes a while.
        is_full = table[self.width - 1].notna().all()
        return table if is_full else table.dropna(how="all")


def _whole(line: tuple[int, str]) -> tuple[int, str]:
    if len(line[1]) == MAX_LINE:
        raise ValueError(
            f"line {line[0]} is over the limit of {MAX_LINE:,} characters. Give a "
            "table with a line for each row."
        )
    return line


def _separator(lines: list[str]) -> str:
    # Commas come after the marks whose files use them as decimal points.
    for mark in "\t;,|":
        n_split = sum(mark in line and len(_split(line, mark)) > 1 for line in lines)
        if 2 * n_split >= len(lines):
            return mark
    return " "


def _decimal_marks(rows: list[Row]) -> set[str]:
    """The marks that the numbers prove; 1,234 and 1.234 alone prove nothing."""
    marks: set[str] = set()
    marked = ((c for c in row.cells if "." in c or "," in c) for row in rows)
    sample = (cell for cells in marked for cell in islice(cells, _N_HEAD_CELLS))
    for cell in filter(is_value, sample):
        found = [mark for mark in cell if mark in ".,"]
        if not _groups_thousands(cell):
            marks.add(found[-1])
        elif len(found) > 1:
            marks |= {".", ","} - set(found)
    return marks


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        raise ValueError(
            f"a cell is over the limit of {csv.field_size_limit():,} characters. Part "
            "the cells with tabs or commas, and close every quote."
        ) from None


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def numbers(
    cells: pd.Series, name: str, decimal: str, *, decimal_is_sure: bool = False
) -> pd.Series:
    """Convert a parsed column to numbers, or name the line that holds none."""
    if cells.dtype.kind in "iuf":
        return cells.astype(float)
    # Python would read the label 1_2 as 12.
    if decimal == "." and not any("_" in str(cell) for cell in cells.to_numpy()):
        with suppress(ValueError):
            return cells.astype(float)
    # pandas parses in chunks, so part of a column may be numbers already.
    is_text = cells.map(lambda cell: isinstance(cell, str | bool)).astype(bool)
    text = (
        cells[is_text]
        .map(str)
        .astype(object)
        .str.strip()
        .str.replace("\N{MINUS SIGN}", "-")
    )
    text = text[~text.isin(MISSING)]
    if decimal == ",":  # Swapped, so that a point among decimal commas is refused.
        text = text.str.translate(str.maketrans(",.", ".,"))
    grouped = text.str.fullmatch(
        r"[+-]?[1-9]\d{0,2}([,' \xa0\u202f\u2019]\d{3})+(\.\d*)?"
    )
    if not decimal_is_sure:
        grouped &= ~text.str.fullmatch(r"[+-]?\d+,\d+")
    text = text.mask(grouped, text[grouped].str.replace(r"[^-\d.]", "", regex=True))
    if len(bad := text.index[pd.to_numeric(text, errors="coerce").isna()]):
        cell = str(cells[bad[0]]).strip()
        remedy = "Correct it, or empty the cell if the value is missing."
        if _groups_thousands(cell):
            remedy = "Say which mark is the decimal one: decimal=',' or decimal='.'."
        elif is_value(cell):
            remedy = f"Use one decimal mark throughout; it was taken to be {decimal!r}."
        raise ValueError(
            f"line {bad[0]} has {cell!r} under {name!r}, not a number. {remedy}"
        )
    return cells.mask(is_text).astype(float).fillna(text.astype(float))
