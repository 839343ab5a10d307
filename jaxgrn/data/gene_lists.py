"""Lists of genes as users have them: one to a line, or one column of a table."""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import TextIO

import pandas as pd

from ..core.labels import heads_genes, matcher
from ..core.naming import quoted
from .edge_files import names_edges
from .files import unprotected
from .headings import heads_regulators
from .layout import Layout

_heads_symbols = matcher(r"(.*[ _.])?(gene[ _.]?)?symbols?|(.*[ _.])?gene[ _.]?names?")
_heads_names = matcher(r"(tf|regulator|target)([ _.]?names?)?|name")
_has_heading_word = matcher(
    r"(\D*[\W_])?((gene|tf|symbol|name|id|regulator|target|factor)s?|list|hgnc|ensembl"
    r"|source)([\W_]\D*)?"
)
_is_default_heading = matcher(r"x|v1|0|column ?1")  # From R, pandas and Excel.
_HAS_ID = r"\d{4}|\d{3}[WC]\b"


def listed_table(text: TextIO, layout: Layout) -> pd.DataFrame:
    """A file's cells under their headings, which are "" if it has none."""
    text.seek(0)
    lines = [line for line in text if line.strip(' \t\n\xa0,;"')]
    remarks = [line for line in lines if line.lstrip(' "').startswith("#")]
    lines = [line for line in lines if not line.lstrip(' "').startswith("#")]
    if layout.separator == " " or not any(set(x) & set("\t,;") for x in lines):
        rows = [[line.strip(" \t\n\xa0,;").strip('"').strip()] for line in lines]
    else:
        rows = list(map(layout.split, lines))
    if len(rows) == 1 and len(rows[0]) > 1:
        raise ValueError(f"give one gene per line, not {quoted(rows[0])}.")
    if remarks and lines and len(named := layout.split(remarks[-1])) > 1:
        is_header = len(named) == len(rows[0]) and layout.separator != " "
        rows = [[named[0].lstrip("# "), *named[1:]]] * is_header + rows
    return tabulated(rows)


def tabulated(rows: list[list[str]]) -> pd.DataFrame:
    """Find the header below any title, and drop the columns that number the rows."""
    if not rows:
        raise ValueError("the file lists no genes. Give one name per line.")
    width = min(len(row) for row in rows[len(rows) // 2 :])
    if width > 1:
        is_titled = len(rows[0]) == 1 and len(rows) > 1 and rows[1][0] != "1"
        if is_titled and (rest := [row for row in rows if len(row) > 1]):
            rows = rows[rows.index(rest[0]) :]
        if len(rows[0]) == width - 1:  # R writes no name above its row labels.
            rows = [["", *rows[0]], *rows[1:]]
    table = pd.DataFrame(
        dict(enumerate(zip_longest(*rows, fillvalue=""))), dtype=object
    )
    headings = [""] * table.shape[1]
    while len(table) and _is_header(*table[:2].to_numpy().tolist()):
        headings, table = table.iloc[0].tolist(), table[1:]
        if width > 1:
            break
    table = less_numbering(table.set_axis(headings, axis=1))
    if table.empty:
        raise ValueError("the file lists no genes. Give one name per line.")
    return table


def _is_header(row: list[str], below: Sequence[str] = ()) -> bool:
    """Made-up genes are called gene_A or V1 too, but then so is the next."""
    if any(map(heads_genes, row)) or any(map(heads_regulators, row)):
        return True
    if names_edges(row) and not names_edges(below):
        return not any(re.fullmatch(r"(?i)(gene|node).?\d+", cell) for cell in below)
    return any(
        (_has_heading_word(cell) and not _has_heading_word(under))
        or (_is_default_heading(cell) and _form(cell) != _form(under))
        for cell, under in zip(row, below, strict=False)
    )


def _form(name: str) -> str:
    return re.sub(r"[a-z]", "a", re.sub(r"\d+", "0", name))


def less_numbering(table: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that are empty, or that count the rows beside another."""
    counts = [[str(n + first) for n in range(len(table))] for first in (0, 1)]
    table = table.loc[:, (table != "").any().to_numpy()]
    kept = [cells.tolist() not in counts for _, cells in table.items()]
    return table.loc[:, kept] if any(kept) else table


def names_in(table: pd.DataFrame, column: int) -> list[str]:
    cells = table.iloc[:, column]
    return unprotected(cells[cells != ""]).tolist()


def symbols(table: pd.DataFrame) -> list[str]:
    """The symbols in a table of genes, with the id wherever a symbol is missing."""
    if table.shape[1] == 1:
        return names_in(table, 0)
    column = naming_column(table)
    if column is None or names_edges(table.columns):
        raise ValueError(
            f"give one gene per line, not {quoted(table.iloc[0])}, or head the column "
            "of names 'symbol'."
        )
    names = table.iloc[:, column]
    ids = table.iloc[:, _headed(table, heads_genes, but=column) or 0]
    return unprotected(names.where(~names.isin(["", "NA", "-"]), ids)).tolist()


def naming_column(table: pd.DataFrame) -> int | None:
    """Where the symbols are, by the headings or by the ids that stand beside them."""
    for fits in _heads_symbols, _heads_names, heads_regulators, heads_genes:
        if (column := _headed(table, fits)) is not None:
            return column
    pair = [table.iloc[:, column] for column in range(2)]
    shares = [cells.str.contains(_HAS_ID).mean() for cells in pair]
    ids = int(shares[1] > shares[0])
    is_paired = shares[ids] > 0.5 and shares[0] != shares[1] and pair[ids].is_unique
    return 1 - ids if is_paired or (pair[0] == pair[1]).mean() > 0.2 else None


def _headed(
    table: pd.DataFrame, fits: Callable[[object], bool], but: int | None = None
) -> int | None:
    return next((n for n, x in enumerate(table.columns) if fits(x) and n != but), None)
