"""What a table's labels say: which column is time, and which axis holds the genes."""

import re
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from statistics import fmean
from typing import Any, Literal

import pandas as pd

Axis = Literal["rows", "columns"]

UNIT = r"(s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"
ID = r"[ _.]?(ids?|names?|no|number)"


def matcher(pattern: str) -> Callable[[object], bool]:
    """Return a test of whether a whole label fits `pattern`, in any letter case."""
    compiled = re.compile(pattern, re.IGNORECASE)
    return lambda label: compiled.fullmatch(str(label).strip()) is not None


# Headings: what a column of labels is called.
heads_time = matcher(rf"time([ _]?points?)?([ _]*[(\[].*[)\]]|[ _.]{UNIT})?")
heads_genes = matcher(
    rf"((gene|hgnc)?[ _.]?symbol|(ensembl[ _.]?)?gene|ensembl|entrez|probe|transcript"
    rf"|feature|locus|orf)s?({ID})?|id_ref"
)
heads_samples = matcher(
    rf"(sample|cell|barcode|((bio|tech)\w*[ _.]?)?replicate|condition|experiment|series"
    rf"|dose|batch|plate)s?({ID})?"
)

# The labels themselves.
# WT1 and NT5 are genes, so only the longer words may run into a number.
is_control = matcher(
    r"|-|n/?a|none|(wt|nt)([ _.-]+(rep)?\d+)?"
    r"|((neg(ative)?[ _.-]?)?(control|ctrl)|wild[ _.-]?type|ntc|mock|scrambled?"
    r"|non[ _.-]?target(ing)?([ _.-]?control)?|un(treated|perturbed))[ _.-]*(rep)?\d*"
)
_is_gene_id = matcher(r"(g|gene[ _]?|ens[a-z]*[gt]|fbgn|wbgene|at\dg)\d+(\.\d+)?")
_is_gene_symbol = re.compile(r"[A-Z]{2}[A-Z\d-]*|[A-Z][a-z]+\d\w*|[a-z]{3}[A-Z]")
_is_sample = matcher(
    r"(sample|cell|rep|exp|cond|condition|patient|day|time|gsm|[se]rr)[ _.-]?\d.*"
    r"|(wt|ko|ctrl|control|treated)([ _.\d-].*)?|[st][ _]?\d+|[acgt]{12}.*"
    rf"|.+_\d+_\d+|.+[ _.-]rep\w*|[\d.]+ ?{UNIT}"
)


def gene_axis(
    heading: object, rows: Sequence[str], columns: Sequence[str]
) -> Axis | None:
    """Return the axis whose labels are genes, or None if they do not show it.

    `heading` is what the row labels are called: the corner cell, or an index's name.
    """
    # A screen's samples are named for the perturbed genes, and only they may repeat.
    if name_genes(rows, columns) and not _outnumber(columns, rows):
        return "columns"
    if name_genes(columns, rows) and not (heads_samples(heading) or _count_up(rows)):
        return "rows"
    if heads_genes(heading) or any(map(heads_time, rows)):
        return "rows"
    if heads_samples(heading) or any(map(heads_time, columns)) or _count_up(rows):
        return "columns"
    lead = _gene_likeness(rows) - _gene_likeness(columns)
    # Samples in rows is the convention, so it takes more evidence to overrule it.
    return "rows" if lead > 0.5 else "columns" if lead < -0.25 else None


def perturbed_by(label: Any, genes: Container[str]) -> list[str]:
    """The names in a label such as "A+B", less those that stand for no gene."""
    text = "" if pd.isna(label) else str(label).strip()
    names = [text] if text in genes else [name.strip() for name in text.split("+")]
    return [name for name in names if name in genes or not is_control(name)]


def name_genes(labels: Collection[Any], genes: Iterable[str]) -> bool:
    """Whether some labels are among these genes, and all the others are controls."""
    known = set(genes)
    fit = all(known.issuperset(perturbed_by(label, known)) for label in labels)
    return fit and any(perturbed_by(label, known) for label in labels)


def _outnumber(these: Sequence[str], those: Sequence[str]) -> bool:
    """Whether `these` are `those` genes again, with repeats or controls."""
    return len(these) > len(those) and name_genes(these, those)


def _count_up(labels: Sequence[str]) -> bool:
    return any(
        all(label == str(number) for number, label in enumerate(labels, first))
        for first in (0, 1)
    )


def _gene_likeness(labels: Sequence[str]) -> float:
    """From -1 for labels that read as samples to 1 for ones that read as genes."""

    def score(label: str) -> float:
        if _is_sample(label):
            return -1
        return 1 if _is_gene_id(label) else 0.5 * bool(_is_gene_symbol.fullmatch(label))

    return fmean([score(label) for label in labels[:200]] or [0])
