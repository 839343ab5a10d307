"""How a delimited text file is laid out, judged from its first lines."""

import csv
import gzip
import os
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple, TextIO

import pandas as pd

from .labels import matcher

FilePath = str | os.PathLike[str]

_N_HEAD_LINES = 40

is_value = matcher(r"[+-]?(([.,]?\d[\d.,]*)(e[+-]?\d+)?|inf)|nan?|#?n/a|null")
_groups_thousands = matcher(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+")


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    """Open a UTF-8 file, gzipped or not; errors about its contents get its name."""
    file = Path(path).expanduser()
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    try:
        with opener(file, "rt", encoding="utf-8-sig") as text:
            yield text
    except UnicodeDecodeError:
        raise ValueError(
            f"{path}: not UTF-8 text. Save it as 'CSV UTF-8' or tab-separated UTF-8."
        ) from None
    except (ValueError, csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None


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

    @classmethod
    def of(cls, text: TextIO) -> "Layout":
        filled = (pair for pair in enumerate(text, 1) if pair[1].strip(' \t\n,;"'))
        lines = dict(islice(filled, _N_HEAD_LINES))
        if not lines:
            raise ValueError("the file has no data.")
        separator = _separator(list(lines.values())[len(lines) // 2 :])
        split = {number: _split(line, separator) for number, line in lines.items()}
        rows = [Row(number, _trimmed(cells)) for number, cells in split.items()]
        decimal = _decimal_mark(rows[1:] or rows, separator)
        return cls(separator, decimal, rows, max(map(len, split.values())))

    @property
    def width(self) -> int:
        """The usual number of cells in a row, below any title."""
        return mode(len(row.cells) for row in self.rows[len(self.rows) // 2 :])

    def parse(
        self, text: TextIO, first_line: int, text_columns: Iterable[int]
    ) -> pd.DataFrame:
        """Read from `first_line` on, by line and column number, less empty rows."""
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
                    dtype=dict.fromkeys(text_columns, object),
                    keep_default_na=False,  # NA is also a gene.
                    na_values=[""],
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
            except pd.errors.ParserError as error:
                raise ValueError(
                    f"the rows are uneven, or a quote is left open. Counting from line "
                    f"{first_line}: {str(error).rpartition('error: ')[2]}"
                ) from None
        table.index += first_line
        return table.dropna(how="all")


def _separator(lines: list[str]) -> str:
    # Commas come after the marks whose files use them as decimal points.
    for mark in "\t;,|":
        n_split = sum(mark in line and len(_split(line, mark)) > 1 for line in lines)
        if 2 * n_split >= len(lines):
            return mark
    return " "


def _decimal_mark(rows: list[Row], separator: str) -> str:
    """The mark that the numbers prove; 1,234 and 1.234 alone prove nothing."""
    cells = [cell for row in rows for cell in row.cells if is_value(cell)]
    proof = "".join(cell for cell in cells if not _groups_thousands(cell))
    usual = "," if separator == ";" else "."
    return "," if "," in proof else "." if "." in proof else usual


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def numbers(cells: pd.Series, name: str, decimal: str) -> pd.Series:
    """Convert a parsed column to numbers, or name the line that holds none."""
    text = cells.dropna().astype(str).str.strip().str.replace("\N{MINUS SIGN}", "-")
    if decimal == ",":  # Swapped, so that a point among decimal commas is refused.
        text = text.str.translate(str.maketrans(",.", ".,"))
    if len(bad := text.index[pd.to_numeric(text, errors="coerce").isna()]):
        cell = str(cells[bad[0]]).strip()
        remedy = "Fill in or drop missing values, and remove notes and text columns."
        if is_value(cell) and {",", "."} & set(cell):
            remedy = (
                "Save without thousands separators; if that is the decimal mark, "
                f"pass decimal={'.' if decimal == ',' else ','!r}."
            )
        raise ValueError(
            f"line {bad[0]} has {cell!r} under {name!r}, not a number. {remedy}"
        )
    return text.astype(float).reindex(cells.index)
