"""Setting aside the columns and rows of a table that measure no gene in a sample."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.naming import quoted
from ..core.notices import note
from . import headings as says
from .clues import Clues
from .draft import Draft
from .findings import Findings
from .gene_facts import find_gene_facts
from .sample_facts import find_sample_facts


def gene_facts(numbers: pd.DataFrame, clues: Clues) -> Findings:
    """The columns that are no samples, if the genes are in rows."""
    names, listed = list(map(str, numbers.columns)), set()
    if clues.sheet is not None and clues.sheet.share_of(names) > 0:
        rows = clues.sheet.match(names).rows
        listed = {name for name, row in zip(names, rows, strict=True) if row >= 0}
    return find_gene_facts(numbers, listed, clues.keep)


def less_gene_facts(numbers: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Leave out such columns as Length and padj, and say so."""
    _refuse_doubts(numbers.columns[found.doubtful], "a sample")
    if not found.sure.any():
        return numbers
    note(
        f"Set aside {_all(numbers.columns[found.sure])}, as describing the genes. If "
        "one is a sample, name it in `keep`."
    )
    return numbers.loc[:, ~found.sure]


def less_sample_facts(draft: Draft, clues: Clues) -> Draft:
    """Move such numbers as age and nCount_RNA from the genes to the notes."""
    if draft.genes is None or clues.n_genes == len(draft.genes):
        return draft
    names = np.array(list(map(str, draft.genes)), object)
    genes = clues.keep | clues.regulators
    found = find_sample_facts(draft.values, names.tolist(), genes)
    _refuse_doubts(names[found.doubtful], "a gene")
    if not found.sure.any():
        return draft
    note(
        f"Set aside {_all(names[found.sure])}, as describing the samples. If one is a "
        "gene, name it in `keep`."
    )
    # A counter's tallies of the reads that it could not place are no labels.
    is_fact = found.sure.copy()
    is_fact[is_fact] = [not says.is_tally(name) for name in names[is_fact]]
    facts = pd.DataFrame(draft.values[:, is_fact], columns=names[is_fact])
    values = draft.values.compress(~found.sure, axis=1)
    values.flags.writeable = False
    notes = pd.concat([draft.notes, facts], axis="columns")
    return replace(draft, values=values, genes=names[~found.sure], notes=notes)


def _refuse_doubts(names: Collection[str], kind: str) -> None:
    if doubts := list(map(str, names)):
        option = doubts if len(doubts) > 1 else doubts[0]
        raise ValueError(
            f"{quoted(doubts)} could be {kind} or annotation. Pass keep={option!r} for "
            f"{kind}, or ignore={option!r} to leave it out."
        )


def _all(names: Collection[str]) -> str:
    """Every name, since one that is not shown could be a real sample or gene."""
    return ", ".join(repr(str(name)) for name in names)
