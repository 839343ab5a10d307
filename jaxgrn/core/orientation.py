"""Which axis of a table holds the genes, from its labels, numbers and shape."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from .labels import (
    UNIT,
    Axis,
    count_up,
    heads_genes,
    heads_samples,
    heads_time,
    matcher,
    name_genes,
)

_N_LOOKED_AT = 200
_FEWEST_LEVELS = 10

_is_gene_id = matcher(
    r"(g|gene[ _]?|ens[a-z]*[gt]|fbgn|wbgene)\d+(\.\d+)?|.*\d[._]?g\d{4,}[.\d]*|.+_at"
)
_is_gene_symbol = re.compile(r"[A-Z]{2}[A-Z\d-]{0,8}|[A-Z][a-z]+\d\w*|[a-z]{3}[A-Z]")
_is_sample = matcher(
    r"(sample|cell|rep|exp|cond|condition|patient|day|time|gsm|[se]rr)[ _.-]?\d.*"
    r"|(wt|ko|ctrl|control|treated)([ _.\d-].*)?|[st][ _]?\d+|[acgt]{12}.*"
    rf"|.+[ _.-]rep\w*|[\d.]+ ?{UNIT}"
)
_is_accession = matcher(r".*\d{4}.*")
_is_twice_numbered = matcher(r".+_\d+_\d+")


class Verdict(NamedTuple):
    """The genes' axis if the evidence settles it, and whether it points to the rows."""

    axis: Axis | None
    may_be_rows: bool = False


def gene_axis(
    heading: object, rows: Sequence[str], columns: Sequence[str], numbers: pd.DataFrame
) -> Verdict:
    """Weigh the evidence on which axis of `numbers` holds the genes.

    `heading` is what the row labels are called: the corner cell, or an index's name.
    """
    # A screen's samples are named for the perturbed genes, and only they may repeat.
    if name_genes(rows, columns) and not _outnumber(columns, rows):
        if not (count_up(rows) and count_up(columns)):
            return Verdict("columns")
    elif name_genes(columns, rows) and not (heads_samples(heading) or count_up(rows)):
        return Verdict("rows", True)
    if heads_genes(heading) or any(map(heads_time, rows)):
        return Verdict("rows", True)
    if any(map(heads_time, columns)):
        return Verdict("columns")
    # Each score is positive for genes in rows, and 1 is as much as one hint.
    in_rows, in_columns = _gene_likeness(rows), _gene_likeness(columns)
    # The corner cell may name the header, and a writer may number any rows.
    said = heads_samples(heading) or (count_up(rows) and not count_up(columns))
    names = 2 * (in_rows - in_columns)
    direct = names + _levels(numbers)
    if said:
        return Verdict(None, True) if names > 1 and direct > 3 else Verdict("columns")
    shape = float(np.clip(np.log10(max(len(rows), 1) / max(len(columns), 1)), -2, 2))
    longer, likeness = (rows, in_rows) if shape > 0 else (columns, in_columns)
    # Genes mostly outnumber samples, but not cells or simulated samples.
    if len(longer) < 100 or likeness < -0.75 or len(_families(longer)) == 1:
        shape = 0
    total = direct + float(np.clip(shape / 1.5, -1, 1))
    # Samples in rows is the convention, so it takes more evidence to overrule it.
    if min(direct, total) > 1:
        return Verdict("rows", True)
    if max(direct, total) < -0.5:
        return Verdict("columns")
    return Verdict(None, total > 0.75 or shape > 1.3)


def spread_out(length: int, most: int) -> np.ndarray:
    """At most this many positions, from all along an axis."""
    return np.linspace(0, length - 1, min(length, most)).astype(int)


def _levels(numbers: pd.DataFrame) -> float:
    """How much more the rows differ in level than the columns do, from -2.4 to 2.4."""
    rows, columns = (spread_out(length, _N_LOOKED_AT) for length in numbers.shape)
    values = numbers.iloc[:, columns].iloc[rows].to_numpy(float, na_value=np.nan)
    # A failed sample differs in level as much as any gene.
    values = values[np.ix_(values.any(axis=1), values.any(axis=0))]
    known = values[np.isfinite(values)]
    # Ratios and z-scores have lost their levels.
    if (
        min(values.shape) < 2
        or not known.size
        or (known < 0).mean() > 0.4
        or np.ptp(known) == 0
    ):
        return 0
    ranks = pd.Series(values.ravel()).rank(pct=True).fillna(0.5).to_numpy()
    ranks = ranks.reshape(values.shape)
    by_row, by_column = ranks.mean(axis=1), ranks.mean(axis=0)
    noise = np.var(ranks - by_row[:, None] - by_column)
    of_rows = max(0, by_row.var() - noise / (len(by_column) - 1))
    of_columns = max(0, by_column.var() - noise / (len(by_row) - 1))
    lead = (of_rows - of_columns) / max(ranks.var(), 1e-12)
    if len(by_row if lead > 0 else by_column) < _FEWEST_LEVELS:
        return 0
    return 2.4 * float(np.clip(2 * lead, -1, 1))


def _outnumber(these: Sequence[str], those: Sequence[str]) -> bool:
    """Whether `these` are `those` genes again, with repeats or controls."""
    return len(these) > len(those) and name_genes(these, those)


def _gene_likeness(labels: Sequence[str]) -> float:
    """From -1 for labels that read as samples to 1 for ones that read as genes."""
    sizes = _families(labels)
    in_replicate = len(sizes) > 1 and 1 < min(sizes) <= max(sizes) <= 2 * min(sizes)

    def score(label: str) -> float:
        if _is_sample(label):
            return -1
        if _is_gene_id(label):
            return 1
        if _is_twice_numbered(label):
            return -0.4
        if in_replicate:
            return -0.4
        if _is_gene_symbol.fullmatch(label):
            return 0.5
        return 0.3 * (_is_accession(label) and not sizes)

    return fmean([score(labels[n]) for n in spread_out(len(labels), 200)] or [0])


def _families(labels: Sequence[str]) -> list[int]:
    """If the labels run like CK1, CK2, DR1, DR2, how many share each stem."""
    families = defaultdict(list)
    for label in labels[:1000]:
        stem = label.rstrip("0123456789")
        families[stem].append(label[len(stem) :])
    counted = all(map(count_up, families.values()))
    return list(map(len, families.values())) if counted else []
