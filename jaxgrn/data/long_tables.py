"""Long tables, which have one value to a row."""

import numpy as np
import pandas as pd

from ..core.labels import heads_genes, name_genes
from ..core.limits import require_room
from ..core.naming import lookup, quoted
from . import headings as says
from .draft import Draft
from .row_labels import row_heading, row_samples


def long_gene_column(numbers: pd.DataFrame, labels: pd.DataFrame) -> str | None:
    """The column that lists the genes over and over, in a table of one value a row."""
    listings = list(filter(heads_genes, labels))
    if len(listings) > 1:  # Ids and symbols: the one that tells more genes apart.
        listings = [max(listings[::-1], key=lambda name: labels[name].nunique())]
    if not listings and any(map(says.heads_values, numbers.columns)):
        listings = list(filter(says.may_head_genes, labels))
    for name in listings:
        keys = [key for key in labels if key != name and not heads_genes(key)]
        keys = [key for key in keys if not says.heads_remarks(key)]
        if (
            (any(map(says.describes_rows, keys)) or (keys and numbers.shape[1] == 1))
            and 2 * labels[name].nunique() <= len(labels)
            and not name_genes(labels[name], numbers.columns)
        ):
            return name
    return None


def value_column(numbers: pd.DataFrame, variable: str | None) -> pd.Series:
    columns = {str(name): column for name, column in numbers.items()}
    if variable is not None:
        return lookup(variable, columns, "`variable`")
    if len(columns) > 1:
        raise ValueError(
            f"this is a long table with several columns of numbers: {quoted(columns)}. "
            f"Name the measurements, as in variable={list(columns)[-1]!r}."
        )
    return numbers.iloc[:, 0]


def from_long(values: pd.Series, labels: pd.DataFrame, listing: str) -> Draft:
    if len(lines := labels.index[labels[listing].isna()]):
        raise ValueError(f"line {lines[0]} names no gene. Fill in {listing!r}.")
    column, genes = pd.factorize(labels[listing])
    # What never varies within a gene describes the gene; what never repeats is a count.
    keys = [
        name
        for name in labels
        if labels[name].groupby(column).nunique(dropna=False).max() > 1
        and labels[name].duplicated().any()
        and not says.heads_remarks(name)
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
    of_samples = [
        name
        for name in labels
        if name != listing
        and labels[name].groupby(row).nunique(dropna=False).max() == 1
    ]
    notes = labels[of_samples].iloc[np.unique(row, return_index=True)[1]]
    heading = row_heading(notes[keys])
    samples = row_samples(None if heading is None else notes[heading])
    return Draft(matrix, genes.to_numpy(object), samples, notes.reset_index(drop=True))
