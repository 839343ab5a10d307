"""From a table's numbers and label columns to samples and genes, long or wide."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from ..core.labels import (
    Axis,
    gene_axis,
    heads_genes,
    heads_samples,
    heads_time,
    name_genes,
)
from ..core.limits import require_room
from ..core.naming import lookup, quoted
from ..core.notices import note
from . import headings as says
from .draft import Draft

_BLOCK, _THREADS = 32, 2


def from_frame(
    frame: pd.DataFrame, named: set[str], genes_in: Axis | None, variable: str | None
) -> Draft:
    """Arrange a DataFrame like a file; the columns `named` describe its rows."""
    unnamed = isinstance(frame.columns, pd.RangeIndex)
    frame = frame.infer_objects().rename(columns=str)
    if frame.index.names != [None]:
        frame = frame.reset_index(allow_duplicates=True)
    elif frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(names="", allow_duplicates=True)
    is_label = np.array(
        [
            dtype.kind not in "biuf" or name in named or says.describes_rows(name)
            for name, dtype in frame.dtypes.items()
        ],
        bool,
    )
    known = says.describes_rows, says.heads_group, says.heads_design, named.__contains__
    for name in frame.columns[is_label & (np.cumsum(~is_label) > 0)]:
        if not any(fits(name) for fits in known):
            raise ValueError(
                f"Column {name!r} is not numeric. Convert it, or pass ignore={name!r}."
            )
    numbers = frame.loc[:, ~is_label].astype(float)
    if unnamed:
        numbers.columns = pd.RangeIndex(numbers.shape[1])
    return arrange(numbers, frame.loc[:, is_label], genes_in, variable)


def arrange(
    numbers: pd.DataFrame,
    labels: pd.DataFrame,
    genes_in: Axis | None,
    variable: str | None,
) -> Draft:
    """Find the genes in a table whose columns are split into numbers and labels."""
    labels = labels.loc[:, [not says.heads_remarks(name) for name in labels]]
    for name in filter(
        says.may_head_group, numbers.columns.drop_duplicates(keep=False)
    ):
        if _is_numbering(numbers[name]):  # Otherwise a gene, such as E. coli's rep.
            labels = labels.assign(**{name: numbers[name]})
            numbers = numbers.drop(columns=name)
    _check_columns(numbers, labels)
    labels = labels.loc[:, ~labels.columns.duplicated(keep="last")]
    if (listing := _long_gene_column(numbers, labels)) is not None:
        return _from_long(_value_column(numbers, variable), labels, listing)
    if variable is not None:
        raise ValueError(
            "`variable` picks the values of a long table, but no column lists the "
            "genes again for each sample. Leave it out."
        )
    heading = _row_heading(labels)
    names = None if heading is None else labels[heading].fillna("").astype(str)
    if names is not None and says.is_summary(last := names.iloc[-1]):
        raise ValueError(f"the last row, {last!r}, sums up the others. Remove it.")
    if (genes_in or _orientation(numbers, labels, names)) == "rows":
        return _from_gene_rows(numbers, names)
    notes = labels.reset_index(drop=True)
    return Draft(_matrix(numbers, 1), _column_names(numbers), _samples(names), notes)


def _matrix(numbers: pd.DataFrame, axis: int) -> np.ndarray:
    """Stack the columns in the one copy that a large table needs."""
    columns = [column.to_numpy() for _, column in numbers.items()]
    matrix = np.empty(numbers.shape if axis else numbers.shape[::-1])
    slots = matrix.T if axis else matrix

    def fill(first: int) -> None:  # One column at a time would miss the cache.
        slots[first : first + _BLOCK] = np.array(columns[first : first + _BLOCK])

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(fill, range(0, len(columns), _BLOCK)))
    matrix.flags.writeable = False
    return matrix


def _samples(names: pd.Series | None) -> np.ndarray | None:
    """The samples' labels, unless these only name groups such as conditions."""
    if names is None or (says.heads_group(names.name) and not names.is_unique):
        return None
    return names.astype(str).to_numpy()


def _check_columns(numbers: pd.DataFrame, labels: pd.DataFrame) -> None:
    if not len(numbers):
        raise ValueError("the table has no rows of data.")
    if numbers.empty:
        raise ValueError(f"there is no column of numbers, only {quoted(labels)}.")
    if says.is_summary(last := numbers.columns[-1]) and numbers.shape[1] > 2:
        raise ValueError(
            f"the last column, {last!r}, sums up the others. Pass ignore={last!r}."
        )
    repeated = labels.columns[labels.columns.duplicated()]
    if repeated := list(filter(says.describes_rows, repeated)):
        raise ValueError(f"the header repeats {quoted(repeated)}. Keep one.")


def _is_numbering(column: pd.Series) -> bool:
    """Whether a column holds just 1, 2, 3 ..., each more than once."""
    levels, uses = np.unique(column, return_counts=True)
    return uses.min() > 1 and np.array_equal(levels, np.arange(len(levels)) + 1)


def _column_names(numbers: pd.DataFrame) -> np.ndarray | None:
    unnamed = isinstance(numbers.columns, pd.RangeIndex)
    return None if unnamed else numbers.columns.to_numpy(object)


def _row_heading(labels: pd.DataFrame) -> str | None:
    """Of several label columns, the one that names the rows."""
    if genes := list(filter(heads_genes, labels)):
        # Symbols follow ids and are easier to read, but may be missing or repeated.
        whole = (n for n in genes[::-1] if labels[n].nunique() == len(labels))
        return next(whole, genes[0])
    others = [name for name in labels if labels[name].dtype.kind != "f"]
    return min(
        (name for name in others if not heads_time(name) or _lists_genes(labels)),
        key=lambda name: (
            not says.heads_sample_ids(name),
            says.heads_group(name) or says.heads_design(name),
            str(labels[name].iloc[0]).isdigit(),
        ),
        default=None,
    )


def _lists_genes(labels: pd.DataFrame) -> bool:
    """Whether the corner cell Time is the name of the header, not of its column."""
    corner, first = labels.columns[0], labels.iloc[:, 0]
    return (
        heads_time(corner)
        and first.dtype.kind == "O"
        and not first.map(says.is_time).any()
    )


def _orientation(
    numbers: pd.DataFrame, labels: pd.DataFrame, names: pd.Series | None
) -> Axis:
    if names is None:
        return "columns"
    rows, columns = names.tolist(), list(map(str, numbers.columns))
    axis = gene_axis(names.name, rows, columns)
    if heads_time(names.name):
        if not all(map(says.is_time, columns)):
            raise ValueError(
                f"{names.name!r} heads {quoted(rows)}, which are not times. Give them "
                "as numbers."
            )
        axis = "rows"
    elif says.heads_design(names.name) and labels.shape[1] == 1:
        # Target heads the perturbed genes in a screen, but the measured ones in qPCR.
        axis = axis if set(rows).isdisjoint(columns) else "columns"
    elif not heads_genes(names.name) and any(
        heads_time(name) or says.heads_design(name) or says.heads_group(name)
        for name in labels
    ):
        axis = "columns"
    if axis is None:
        raise ValueError(
            f"the labels do not show whether the genes are the rows ({quoted(rows)}) "
            f"or the columns ({quoted(columns)}). Pass genes_in='rows' or "
            "genes_in='columns', or head the first column Gene or Sample."
        )
    if axis == "rows":
        note(
            f"Read with genes in rows ({quoted(rows)}), as the labels suggest. Pass "
            "genes_in='rows' or genes_in='columns' to say so yourself."
        )
    return axis


def _from_gene_rows(numbers: pd.DataFrame, names: pd.Series | None) -> Draft:
    values, samples = _matrix(numbers, 0), _column_names(numbers)
    if names is None:
        return Draft(values, None, samples, transposed=True)
    genes = names.to_numpy(object)
    is_note = np.array([heads_time(n) or heads_samples(n) for n in genes])
    notes = pd.DataFrame(values[:, is_note], columns=genes[is_note])
    if heads_time(names.name):
        notes["time"], samples = samples, None
    if is_note.any():
        values, genes = values[:, ~is_note], genes[~is_note]
    return Draft(values, genes, samples, notes, transposed=True)


def _long_gene_column(numbers: pd.DataFrame, labels: pd.DataFrame) -> str | None:
    """The column that lists the genes over and over, in a table of one value a row."""
    listings = list(filter(heads_genes, labels))
    if len(listings) > 1:  # Ids and symbols: the one that tells more genes apart.
        listings = [max(listings[::-1], key=lambda name: labels[name].nunique())]
    if not listings and any(map(says.heads_values, numbers.columns)):
        listings = list(filter(says.may_head_genes, labels))
    for name in listings:
        keys = [key for key in labels if key != name and not heads_genes(key)]
        if (
            (any(map(says.describes_rows, keys)) or (keys and numbers.shape[1] == 1))
            and 2 * labels[name].nunique() <= len(labels)
            and not name_genes(labels[name], numbers.columns)
        ):
            return name
    return None


def _value_column(numbers: pd.DataFrame, variable: str | None) -> pd.Series:
    columns = {str(name): column for name, column in numbers.items()}
    if variable is not None:
        return lookup(variable, columns, "`variable`")
    if len(columns) > 1:
        raise ValueError(
            f"this is a long table with several columns of numbers: {quoted(columns)}. "
            f"Name the measurements, as in variable={list(columns)[-1]!r}."
        )
    return numbers.iloc[:, 0]


def _from_long(values: pd.Series, labels: pd.DataFrame, listing: str) -> Draft:
    if len(lines := labels.index[labels[listing].isna()]):
        raise ValueError(f"line {lines[0]} names no gene. Fill in {listing!r}.")
    column, genes = pd.factorize(labels[listing])
    # What never varies within a gene describes the gene; what never repeats is a count.
    keys = [
        name
        for name in labels
        if labels[name].groupby(column).nunique(dropna=False).max() > 1
        and labels[name].duplicated().any()
    ]
    row = np.zeros(len(labels), int)
    if keys:
        row = labels.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    if len(again := np.flatnonzero(pd.Index(row * len(genes) + column).duplicated())):
        raise ValueError(
            f"line {labels.index[again[0]]} gives {genes[column[again[0]]]!r} a second "
            f"value for the same {quoted(keys) or 'sample'}. Add a column 'replicate'."
        )
    require_room(row.max() + 1, len(genes))
    matrix = np.full((row.max() + 1, len(genes)), np.nan)
    matrix[row, column] = values
    notes = labels[keys].iloc[np.unique(row, return_index=True)[1]]
    heading = _row_heading(notes)
    samples = _samples(None if heading is None else notes[heading])
    return Draft(matrix, genes.to_numpy(object), samples, notes.reset_index(drop=True))
