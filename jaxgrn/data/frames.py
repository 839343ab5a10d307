"""From a table's numbers and label columns to samples and genes, long or wide."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd

from ..core.axes import counts_rows
from ..core.labels import Axis, count_up, heads_samples, heads_time
from ..core.naming import did_you_mean, quoted
from ..core.notices import note
from . import headings as says
from .annotation import gene_facts, less_gene_facts, less_sample_facts
from .clues import Clues
from .draft import Draft
from .gene_ids import chosen_ids
from .layout import is_value
from .long_tables import from_long, long_gene_column, value_column
from .row_labels import row_heading, row_samples
from .sheets import distinct_headings
from .sides import side_of_genes

_BLOCK, _THREADS = 32, 2


def from_frame(
    frame: pd.DataFrame,
    named: set[str],
    genes_in: Axis | None,
    variable: str | None,
    clues: Clues,
) -> Draft:
    """Arrange a DataFrame like a file; the columns `named` describe its rows."""
    unnamed = isinstance(frame.columns, pd.RangeIndex)
    frame = frame.infer_objects().rename(columns=str)
    if frame.index.names != [None]:
        frame = frame.reset_index(allow_duplicates=True)
    elif frame.index.dtype.kind not in "iu" or _are_ids(frame):
        frame = frame.set_axis(frame.index.map(str))
        frame = frame.reset_index(names="", allow_duplicates=True)
    is_label = np.array(
        [
            dtype.kind not in "biuf" or name in named or says.describes_rows(name)
            for name, dtype in frame.dtypes.items()
        ],
        bool,
    )
    known = says.describes_rows, says.heads_group, says.heads_design, named.__contains__
    for name, column in frame.loc[:, is_label & (np.cumsum(~is_label) > 0)].items():
        if column.dtype == object and not any(fits(name) for fits in known):
            cells = column.dropna().iloc[:100]
            if 2 * sum(map(is_value, cells)) > len(cells):  # Numbers, held as text.
                raise ValueError(
                    f"Column {name!r} is not numeric. Convert it, or pass "
                    f"ignore={name!r}."
                )
    numbers = frame.loc[:, ~is_label].astype(float)
    if unnamed:
        numbers.columns = pd.RangeIndex(numbers.shape[1])
    return arrange(numbers, frame.loc[:, is_label], genes_in, variable, clues)


def _are_ids(frame: pd.DataFrame) -> bool:
    """Whether an index of whole numbers is all that could name the rows."""
    is_numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    return is_numeric and not counts_rows(frame.index)


def arrange(
    numbers: pd.DataFrame,
    labels: pd.DataFrame,
    genes_in: Axis | None,
    variable: str | None,
    clues: Clues,
) -> Draft:
    """Find the genes in a table whose columns are split into numbers and labels."""
    for name in filter(
        says.may_head_group, numbers.columns.drop_duplicates(keep=False)
    ):
        if name not in clues.keep and _is_numbering(
            numbers[name]
        ):  # Otherwise a gene, such as E. coli's rep.
            labels = labels.assign(**{name: numbers[name]})
            numbers = numbers.drop(columns=name)
    _check_columns(numbers, labels)
    labels = _with_distinct_headings(labels)
    if (listing := long_gene_column(numbers, labels)) is not None:
        return from_long(value_column(numbers, variable), labels, listing)
    if variable is not None:
        raise ValueError(
            "`variable` picks the values of a long table, but no column lists the "
            "genes again for each sample. Leave it out."
        )
    if (ids := _numeric_ids(numbers, labels, genes_in, clues)) is not None:
        labels = pd.concat([ids, labels], axis="columns")
        numbers = numbers.iloc[:, 1:]
    heading = row_heading(labels)
    names = None if heading is None else _as_names(labels[heading])
    if names is not None and says.is_summary(last := names.iloc[-1]):
        raise ValueError(f"the last row, {last!r}, sums up the others. Remove it.")
    facts = cache(lambda: gene_facts(numbers, clues))
    axis = genes_in or side_of_genes(numbers, labels, names, clues, facts)
    if axis == "rows":
        if heading is not None:
            names = chosen_ids(labels[heading], labels, clues)
        draft = _from_gene_rows(less_gene_facts(numbers, facts()), names, clues)
    else:
        genes, notes = _column_names(numbers), labels.reset_index(drop=True)
        draft = Draft(_matrix(numbers, 1), genes, row_samples(names), notes)
    if unknown := clues.ignore.difference(
        () if axis == "columns" or names is None else names
    ):
        name, others = min(unknown), map(str, [*labels, *numbers])
        raise ValueError(
            f"`ignore` names {name!r}, which is no column{did_you_mean(name, others)}."
        )
    return less_sample_facts(draft, clues)


def _as_names(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), "").astype(str)


def _with_distinct_headings(labels: pd.DataFrame) -> pd.DataFrame:
    """Tell the headings apart, less a column that only numbers rows with names."""
    is_kept = [
        heading != "" or not (again and count_up(_as_names(column).tolist()))
        for (heading, column), again in zip(
            labels.items(), labels.columns.duplicated(keep="last"), strict=True
        )
    ]
    labels = labels.loc[:, is_kept]
    return labels.set_axis(distinct_headings(labels.columns), axis="columns")


def _numeric_ids(
    numbers: pd.DataFrame, labels: pd.DataFrame, genes_in: Axis | None, clues: Clues
) -> pd.Series | None:
    """The first column as text, if it holds the only ids, such as Entrez's."""
    first = numbers.iloc[:, 0]
    if labels.shape[1] or numbers.shape[1] < 3 or first.name in clues.keep:
        return None
    if not (first.is_unique and ((first % 1 == 0) & (first.abs() < 2**53)).all()):
        return None
    ids = first.astype(int).astype(str).rename(str(first.name))
    is_headed = isinstance(first.name, str)
    if not (
        says.heads_ids(str(first.name))
        or 2 * clues.regulators_in(ids) > len(clues.regulators)
        or ((is_headed or genes_in == "rows") and gene_facts(numbers, clues).sure[0])
    ):
        return None
    note(
        f"Read the first column ({quoted(ids)}) as the names of the rows. If it holds "
        "measurements, name it in `keep`."
    )
    return ids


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


def _from_gene_rows(
    numbers: pd.DataFrame, names: pd.Series | None, clues: Clues
) -> Draft:
    if names is not None and (is_ignored := names.isin(clues.ignore)).any():
        numbers, names = numbers[~is_ignored], names[~is_ignored]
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
