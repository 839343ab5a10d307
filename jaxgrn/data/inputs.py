"""From what users pass to the public calls to an `Expression` and gene positions."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from ..core.expression import Expression
from ..core.naming import a_few, did_you_mean, quoted
from .objects import from_object, needs_reading
from .reading import read


def as_expression(data: Any) -> Expression:
    """Accept an array, sparse matrix, DataFrame, DataArray, AnnData or file path."""
    return read(data) if needs_reading(data) else from_object(data)


def gene_indices(data: Expression, names: Any, role: str) -> np.ndarray:
    """Return the columns of `names`, in their order and without repeats.

    `names` is gene names, positions from 0, just one of either, or None for all genes.
    `role` is what messages call them: "regulators" or "targets".
    """
    if names is None:
        return np.arange(len(data.genes))
    if hasattr(names, "__array__"):
        names = np.ravel(names).tolist()
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    names = [names] if is_one else list(names)
    if not names:
        raise ValueError(f"`{role}` is empty. Name some genes, or pass None for all.")
    if any(isinstance(name, bool | np.bool_) for name in names):
        raise ValueError(
            f"`{role}` takes names or positions, not a mask; use `np.flatnonzero`."
        )
    if all(isinstance(name, Integral) for name in names):
        return _checked_positions(list(dict.fromkeys(names)), len(data.genes), role)
    names = list(dict.fromkeys(str(name).strip() for name in names))
    columns = {gene: column for column, gene in enumerate(data.genes)}
    if unknown := [name for name in names if name not in columns]:
        raise ValueError(_explain_unknown(unknown, len(names), data, role))
    return np.array([columns[name] for name in names])


def _checked_positions(positions: list[int], n_genes: int, role: str) -> np.ndarray:
    if outside := [str(place) for place in positions if not 0 <= place < n_genes]:
        raise ValueError(
            f"`{role}` has positions outside 0 to {n_genes - 1}: {a_few(outside)}. "
            "If these are gene ids, pass them as strings."
        )
    return np.array(positions, dtype=int)


def _explain_unknown(
    unknown: list[str], n_names: int, data: Expression, role: str
) -> str:
    matched = f"{n_names - len(unknown):,} of {n_names:,} `{role}` match a gene"
    row_labels = set(data.samples or ())
    if in_rows := [name for name in unknown if name in row_labels]:
        return (
            f"{matched}, but {len(in_rows):,} match row labels ({quoted(in_rows)}), so "
            "the table looks transposed. Read the file with genes_in='rows', or in "
            "Python pass `data.T`."
        )
    hints = (f"{name!r}{did_you_mean(name, data.genes)}" for name in unknown)
    return (
        f"{matched}. Unknown: {a_few(hints, len(unknown))}. Correct or remove them; "
        f"the data's genes are {quoted(data.genes)}."
    )
