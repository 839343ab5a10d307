"""Which of a table's label columns names its rows."""

import numpy as np
import pandas as pd

from ..core.labels import heads_genes, heads_time
from . import headings as says


def row_heading(labels: pd.DataFrame) -> str | None:
    """Of several label columns, the one that names the rows."""
    if genes := list(filter(heads_genes, labels)):
        # Symbols follow ids and are easier to read, but may be missing or repeated.
        whole = (n for n in genes[::-1] if labels[n].nunique() == len(labels))
        return next(whole, genes[0])
    others = [
        name
        for name in labels
        if labels[name].dtype.kind != "f" and not says.heads_remarks(name)
    ]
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


def row_samples(names: pd.Series | None) -> np.ndarray | None:
    """The samples' labels, unless these only name groups such as conditions."""
    if names is None:
        return None
    may_repeat = not names.name or says.heads_design(names.name)
    if not (may_repeat or names.is_unique):
        return None
    return names.astype(str).to_numpy()
