"""What a table's labels say: which column is time, and which axis holds the genes."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal

Axis = Literal["rows", "columns"]

_UNIT = r"(s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?)"
_ID = r"[ _.]?(ids?|names?|no|number)"


def matcher(pattern: str) -> Callable[[object], bool]:
    """Return a test of whether a whole label fits `pattern`, in any letter case."""
    compiled = re.compile(pattern, re.IGNORECASE)
    return lambda label: compiled.fullmatch(str(label).strip()) is not None


# Headings: what a column of labels is called.
heads_time = matcher(rf"time([ _]?points?)?([ _]*[(\[].*[)\]]|[ _.]{_UNIT})?")
heads_genes = matcher(
    rf"((gene|hgnc)?[ _.]?symbol|(ensembl[ _.]?)?gene|ensembl|entrez|probe|transcript"
    rf"|feature|locus|orf)s?({_ID})?|id_ref"
)
heads_samples = matcher(
    rf"(sample|cell|barcode|replicate|condition|experiment|series)s?({_ID})?"
)
heads_labels = matcher(r"id|name|label|index|row|unnamed: \d+")

# The labels themselves.
is_summary = matcher(r"(grand )?totals?|sum|mean|average")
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
    rf"|.+_\d+_\d+|.+[ _.-]rep\w*|[\d.]+ ?{_UNIT}"
)


def gene_axis(
    heading: object, rows: Sequence[str], columns: Sequence[str]
) -> Axis | None:
    """Return the axis whose labels are genes, or None if they do not show it.

    `heading` is what the row labels are called: the corner cell, or an index's name.
    """
    if set(rows) <= set(columns):  # A screen's rows are named for the perturbed genes.
        return "columns"
    if heads_genes(heading) or any(map(heads_time, rows)):
        return "rows"
    if heads_samples(heading) or any(map(heads_time, columns)) or _count_up(rows):
        return "columns"
    lead = _gene_likeness(rows) - _gene_likeness(columns)
    # Samples in rows is the convention, so it takes more evidence to overrule it.
    return "rows" if lead > 0.5 else "columns" if lead < -0.25 else None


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
