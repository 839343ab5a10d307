"""The genes' names: which column of ids to take, and what becomes of repeats."""

from collections import Counter
from dataclasses import replace
from typing import Any

import pandas as pd

from ..core.axes import gene_names
from ..core.naming import count, quoted
from ..core.notices import note
from . import headings as says
from .clues import Clues
from .draft import Draft


def chosen_ids(usual: pd.Series, others: pd.DataFrame, clues: Clues) -> pd.Series:
    """The `usual` ids, unless another column holds more of the regulators.

    A gene with no name in that column takes one from a column that names them all.
    """
    columns = [usual, *(column for _, column in others.items())]
    ids = max(columns, key=clues.regulators_in)
    if ids is not usual:
        note(f"Named the genes by {str(ids.name)!r}, as the regulators are named.")
    ids = ids.astype(object)
    is_blank = ids.isna() | ids.isin(["", "-", "---"])
    is_blank |= (ids == "NA") & ids.duplicated(keep=False)  # A single NA is a gene.
    if is_blank.any():
        whole = (c for c in columns if c.dtype.kind != "f" and c.nunique() == len(c))
        if (spare := next((c for c in whole if c.name != ids.name), None)) is not None:
            note(
                f"Named {count(is_blank.sum(), 'gene')} with no {str(ids.name)!r} by "
                f"their ids: {quoted(spare[is_blank])}."
            )
            ids = ids.mask(is_blank, spare)
    return ids.where(ids.notna(), "").astype(str)


def with_gene_names(draft: Draft, genes: Any) -> Draft:
    """Give each gene a name of its own: one of `genes`, or else the data's."""
    n_genes = draft.values.shape[1]
    if genes is not None and len(genes) != n_genes:
        raise ValueError(
            f"`genes` has {len(genes):,} names for {n_genes:,} genes. Give one each, "
            "or set `genes_in` if the table is the other way round."
        )
    if genes is None and draft.genes is not None:
        genes = draft.genes
        if dates := list(filter(says.is_date, genes)):
            raise ValueError(
                f"some gene names are dates: {quoted(dates)}. Excel does this to names "
                "such as SEPT2 and MARCH1. Type them again in cells formatted as Text, "
                "or give all the names as `genes`."
            )
    genes = None if genes is None else _told_apart(list(genes))
    return replace(draft, genes=gene_names(genes, draft.values.shape))


def _told_apart(genes: list[Any]) -> list[Any]:
    """Number each repeat, as AnnData's `var_names_make_unique` does."""
    names = [name.strip() if isinstance(name, str) else name for name in genes]
    texts = [name for name in names if isinstance(name, str) and name]
    taken = set(texts)
    if len(taken) == len(texts):
        return names
    uses, renamed = Counter[str](), []
    for place, name in enumerate(names):
        if not (isinstance(name, str) and name):
            continue
        while uses[name] and f"{name}-{uses[name]}" in taken:
            uses[name] += 1
        if uses[name]:
            names[place] = f"{name}-{uses[name]}"
            taken.add(names[place])
            renamed.append(names[place])
        uses[name] += 1
    note(
        "Some gene names repeat. Each gene was kept: the first has the name, and the "
        f"later ones are {quoted(renamed)}."
    )
    return names
