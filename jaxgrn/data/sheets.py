"""Sample sheets: reading one, and joining its rows to the samples."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.labels import count_up, heads_genes
from ..core.naming import count, quoted
from ..core.notices import note
from ..core.orientation import spread_out
from . import formats
from . import headings as says
from .draft import Draft
from .files import FilePath, about, is_path, unprotected
from .layout import MISSING, numbers
from .matching import Names, Pairing, exact_pairing, loose_pairings
from .tables import open_table

# "None" and "-" are treatments too, so among text only these stand for a gap.
_NO_LABEL = ["", "NA", "N/A", "#N/A", "NaN", "nan", "<NA>"]


class Match(NamedTuple):
    """The sheet's row for each name or -1, by one column, and any column as good."""

    rows: np.ndarray
    column: str = ""
    is_exact: bool = True
    rival: str | None = None


class Sheet:
    """A table with a row for each sample. A column with no heading is called ""."""

    def __init__(self, table: pd.DataFrame, decimal: str | None = None) -> None:
        """`decimal` is the mark of a table that is still all text."""
        table = table.set_axis(distinct_headings(table.columns), axis="columns")
        self.written = table.reset_index(drop=True)
        self._decimal = decimal
        self._keys: dict[str, tuple[Names, np.ndarray]] = {}

    def __len__(self) -> int:
        return len(self.written)

    def labels(self, rows: np.ndarray) -> pd.DataFrame:
        """These rows, typed on their own, so that a line of units spoils no column."""
        table = self.written.iloc[rows].reset_index(drop=True)
        return table if self._decimal is None else typed(table, self._decimal)

    def match(self, names: Sequence[str], among: Iterable[str] | None = None) -> Match:
        """Find the column, and the rule, that give the most names a row each."""
        codes, distinct = pd.factorize(np.array([n.strip() for n in names], object))
        ours = Names(distinct.tolist())
        columns = [
            column
            for column in (self.written if among is None else among)
            if 2 * self.written[column].nunique() >= min(len(distinct), len(self))
        ]
        found = [(c, exact_pairing(ours, self._key(c)[0])) for c in columns]
        if not any((pairing.places >= 0).all() for _, pairing in found):
            found += [
                (column, pairing)
                for column in filter(self._may_name, columns)
                for pairing in loose_pairings(ours, self._key(column)[0])
            ]
        if not found:
            return Match(np.full(len(names), -1))

        def rank(entry: tuple[str, Pairing]) -> tuple[int, ...]:
            return *entry[1].rank, says.heads_sample_ids(entry[0])

        def rows(column: str, pairing: Pairing) -> np.ndarray:
            return np.append(self._key(column)[1], -1)[pairing.places][codes]

        best = max(found, key=rank)
        chosen, tied = rows(*best), (x for x in found if rank(x) == rank(best))
        rival = next((x[0] for x in tied if (rows(*x) != chosen).any()), None)
        return Match(chosen, best[0], best[1].looseness == 0, rival)

    def share_of(self, labels: Sequence[str]) -> float:
        """The share of these labels that are the names of the sheet's samples."""
        if not labels or count_up(labels):
            return 0
        among = [
            c for c in self.written if not (says.heads_design(c) or heads_genes(c))
        ]
        some = [labels[place] for place in spread_out(len(labels), 200)]
        return float((self.match(some, among).rows >= 0).mean())

    def _key(self, column: str) -> tuple[Names, np.ndarray]:
        """A column's names, and the row of each; -1 if it has rows that differ."""
        if column not in self._keys:
            text = _as_text(self.written[column])
            if not text.is_unique:
                text = text[~self.written.astype(str).duplicated()]
            rows = np.where(text.duplicated(keep=False), -1, text.index)
            is_first = ~text.duplicated().to_numpy()
            self._keys[column] = Names(text[is_first].tolist()), rows[is_first]
        return self._keys[column]

    def _may_name(self, column: str) -> bool:
        """Whether a loose match could be more than chance, unlike s1 with row 1."""
        names = sorted(self._key(column)[0].exact, key=lambda name: (len(name), name))
        return says.heads_sample_ids(column) or not count_up(names)


def read_sheet(source: FilePath | pd.DataFrame) -> Sheet:
    """Read a sample sheet from a DataFrame, or from a file of any table format."""
    if is_path(source):
        with about(source):
            loaded = formats.load(Path(source).expanduser())
        if loaded is None:
            return _from_text(source)
        source = loaded if isinstance(loaded, pd.DataFrame) else loaded.obs
    if not isinstance(source, pd.DataFrame):
        raise TypeError(
            "`obs` must be a file or a DataFrame with one row per sample, not "
            f"{type(source).__name__}."
        )
    if isinstance(source.index, pd.RangeIndex) and source.index.name is None:
        return Sheet(source)
    # `set_index(..., drop=False)` leaves the names in a column too.
    levels = ["" if n is None or n in source else n for n in source.index.names]
    return Sheet(source.reset_index(names=levels, allow_duplicates=True))


def _from_text(path: FilePath) -> Sheet:
    with open_table(path) as (text, layout):
        rows = layout.rows
        width = max(len(row.cells) for row in rows[len(rows) // 2 :])
        place = next(n for n, row in enumerate(rows) if _is_header(row.cells, width))
        if place + 1 == len(rows):
            raise ValueError(
                "the sheet has no samples. Give a header, then a row each."
            )
        headings = unprotected(pd.Series(rows[place].cells, dtype=object)).tolist()
        headings[0] = headings[0].lstrip("# ")
        if len(headings) == width - 1:  # R writes no name above its row labels.
            headings.insert(0, "")
        table = layout.parse(text, rows[place + 1].line, range(layout.n_fields))
        table = table.apply(unprotected)
        table.columns = [*headings, *[""] * (table.shape[1] - len(headings))]
        is_blank = (table.columns == "") & table.isna().all().to_numpy()
        return Sheet(table.loc[:, ~is_blank], layout.decimal)


def _is_header(cells: list[str], width: int) -> bool:
    """Whether a line is wide enough for a header; a title is one cell."""
    return len(cells) >= max(width - 1, min(width, 2))


def distinct_headings(headings: Iterable[object]) -> list[str]:
    """Headings as text, with a number added to any that repeats."""
    distinct: list[str] = []
    for place, heading in enumerate(map(str, headings), 1):
        name = heading.strip()
        distinct.append(f"{name or 'column'} {place}" if name in distinct else name)
    return distinct


def typed(labels: pd.DataFrame, decimal: str) -> pd.DataFrame:
    """Labels from a text file, with each column of numbers as numbers."""
    labels = labels.copy()
    for name, column in labels.items():
        is_name = says.heads_sample_ids(name) or says.heads_design(name)
        if column.dtype != object or is_name:
            continue
        labels[name] = column = column.mask(column.isin(_NO_LABEL))
        written = column[column.notna() & ~column.isin(MISSING)].drop_duplicates()
        if written.empty or written.astype(str).str.match(r"0\d").any():
            continue  # 007 is a name.
        with suppress(ValueError):
            values = numbers(column, str(name), decimal)
            is_whole = ((values % 1 == 0) & (values.abs() < 2**53)).all()
            labels[name] = values.astype(int) if is_whole else values
    return labels


def with_sheet(draft: Draft, sheet: Sheet) -> Draft:
    """Add the sheet's columns to the samples' own."""
    own = draft.notes.reset_index(drop=True)
    rows, samples = _sheet_rows(draft, sheet), draft.samples
    table = sheet.labels(rows)
    if samples is None:
        naming = [c for c in table if not c or says.heads_sample_ids(c)]
        ids = (_as_text(sheet.written[column].iloc[rows]) for column in naming)
        named = (x for x in ids if x.is_unique and not count_up(x.tolist()))
        samples = next((x.to_numpy() for x in named), None)
    shared = [name for name in table if name and name in own]
    if clash := [c for c in shared if not _as_text(own[c]).equals(_as_text(table[c]))]:
        note(
            f"The sample sheet's {quoted(clash)} replaced the data's own, which differ."
        )
    own = own.drop(columns=[name for name in table if name in own])
    return replace(
        draft, samples=samples, notes=pd.concat([own, table], axis="columns")
    )


def _sheet_rows(draft: Draft, sheet: Sheet) -> np.ndarray:
    names = [] if draft.samples is None else list(map(str, draft.samples))
    match = sheet.match(names) if names else Match(np.full(1, -1))
    # Numbered rows have no names, unless a column of names holds those numbers.
    is_named = bool(names) and not count_up(names)
    is_naming = not match.column or says.heads_sample_ids(match.column)
    if (match.rows >= 0).all() and (is_named or (is_naming and match.is_exact)):
        return _accepted(match, names, sheet)
    # Cells take the row of the sample that they came from.
    for column in draft.notes:
        if column and (column in sheet.written or says.heads_sample_ids(column)):
            among = [column] if column in sheet.written else None
            by_label = sheet.match(_as_text(draft.notes[column]).tolist(), among)
            if (by_label.rows >= 0).all() and by_label.is_exact and not by_label.rival:
                return by_label.rows
    if is_named:
        raise ValueError(_explain_absent(match, names, sheet))
    if len(sheet) != draft.n_samples:
        raise ValueError(
            f"the sample sheet has {count(len(sheet), 'row')} for "
            f"{count(draft.n_samples, 'sample')}, which have no names to match. Give "
            "it a header and one row each, in their order, or name the samples."
        )
    return np.arange(len(sheet))


def _accepted(match: Match, names: list[str], sheet: Sheet) -> np.ndarray:
    if match.rival is not None:
        columns = quoted(dict.fromkeys([match.column, match.rival]))
        raise ValueError(
            f"the sample names match the sheet's {columns} in more than one way. Head "
            "one column 'sample', and write the names in it as the data has them."
        )
    if not match.is_exact:
        example = str(sheet.written[match.column][match.rows[0]])
        note(
            f"Matched the samples to the sheet's {match.column or 'first column'!r} by "
            f"the part of their names that they share: {names[0]!r} is {example!r}."
        )
    return match.rows


def _explain_absent(match: Match, names: list[str], sheet: Sheet) -> str:
    absent = [name for name, row in zip(names, match.rows, strict=True) if row < 0]
    for column in sheet.written:
        text = _as_text(sheet.written[column])
        if repeated := sorted(set(text[text.duplicated()]).intersection(absent)):
            return (
                f"the sample sheet has rows that differ for {quoted(repeated)}. Keep "
                "one row for each sample."
            )
    if len(absent) == len(names):
        return (
            f"no column of the sample sheet ({quoted(sheet.written)}) holds the "
            f"samples' names ({quoted(names)}). Add one, or set `genes_in` if those "
            "are genes."
        )
    return (
        f"the sample sheet has no row for {quoted(absent)}. Add a row for each, below "
        "a header, or leave out a column that is no sample with `ignore`."
    )


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f" and (column.dropna() % 1 == 0).all():
        column = column.map("{:.0f}".format, na_action="ignore")
    return column.astype(object).where(column.notna(), "").map(str).str.strip()
