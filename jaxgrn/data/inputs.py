"""From what users pass to the public calls to an `Expression` and gene positions."""

import re
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..core.expression import Expression
from ..core.naming import N_SHOWN, a_few, did_you_mean, quoted
from ..core.notices import note
from .objects import from_object, needs_reading
from .reading import read
from .regulators import LISTS, Finder, best_column, flat, is_table, possible_names

# A list fits if it matches this share of its own names, or else of the genes.
_SHARE_OF_NAMES, _SHARE_OF_GENES = 0.05, 0.01


def as_expression(data: Any, regulators: Any = None) -> Expression:
    """Accept an array, sparse matrix, DataFrame, DataArray, AnnData or file path.

    `regulators`, in any form that `gene_indices` takes, show which labels are genes.
    """
    # Looking through a generator would use it up.
    names = [] if isinstance(regulators, Iterator) else possible_names(regulators)
    names_rows = isinstance(data, pd.DataFrame) and (
        data.index.isin(names).sum() > data.columns.isin(names).sum()
    )
    if names_rows or needs_reading(data):
        return read(data, regulators=names)
    return from_object(data)


def gene_indices(data: Expression, names: Any, role: str) -> np.ndarray:
    """Return the columns of `names`, in their order and without repeats.

    `names` is gene names, positions from 0, just one of either, or None for all genes.
    `role` is what messages call them. As "regulators" or "targets" they may also be a
    file or a DataFrame, and those that the data lacks are left out with a warning.
    """
    if names is None:
        return np.arange(len(data.genes))
    is_gene = isinstance(names, str) and names in data.genes
    if role in LISTS and not is_gene and is_table(names):
        names = best_column(names, data.genes, role)
    names = flat(names, role)
    if all(isinstance(name, Integral) for name in names):
        return _checked_positions(list(dict.fromkeys(names)), len(data.genes), role)
    names = list(dict.fromkeys(str(name).strip() for name in names))
    if role in LISTS:
        return _those_found(names, data, role)
    columns = {gene: column for column, gene in enumerate(data.genes)}
    if unknown := [name for name in names if name not in columns]:
        raise ValueError(_explain_unknown(unknown, len(names), data, role))
    return np.array([columns[name] for name in names])


def _those_found(names: list[str], data: Expression, role: str) -> np.ndarray:
    find = Finder(data.genes)
    found = find(names)
    unknown = [name for name in names if name not in found]
    enough = min(_SHARE_OF_NAMES * len(names), _SHARE_OF_GENES * len(data.genes))
    if len(found) < max(enough, len(set(unknown).intersection(data.samples or ()))):
        raise ValueError(_explain_unknown(unknown, len(names), data, role))
    if recased := [*found.keys() - find.in_same_case(found)]:
        example = min(recased)
        note(
            f"Matched {len(recased):,} `{role}` in another letter case, such as "
            f"{example!r} to {data.genes[found[example]]!r}."
        )
    if unknown:
        # In a long list, the nearest gene to an absent one is just another gene.
        shown = _hinted(unknown, data) if len(unknown) <= N_SHOWN else quoted(unknown)
        note(
            f"{len(found):,} of {len(names):,} `{role}` match a gene. Left out the "
            f"other {len(unknown):,}: {shown}."
        )
    return np.array(list(dict.fromkeys(found.values())))


def _hinted(unknown: list[str], data: Expression) -> str:
    hints = (f"{name!r}{did_you_mean(name, data.genes)}" for name in unknown)
    return a_few(hints, len(unknown))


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
    remedy = "Correct or remove them"
    if role in LISTS and n_names > N_SHOWN:
        remedy = "Check the species, and use one kind of name in both"
    elif role in LISTS and n_names == 1 and re.search(r"/|\.[a-z]{2,4}$", unknown[0]):
        remedy = "No file has that name either"
    return (
        f"{matched}. Unknown: {_hinted(unknown, data)}. {remedy}; the data's genes are "
        f"{quoted(data.genes)}."
    )
