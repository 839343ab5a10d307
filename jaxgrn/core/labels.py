"""What a table's labels say: which column is time, and which names are controls."""

import re
from collections.abc import Callable, Collection, Container, Iterable, Sequence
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
heads_time = matcher(
    rf"time([ _.]?points?)?([ _]*[(\[].*[)\]]|[ _.](in[ _.])?({UNIT}|[hd]p[a-z]))?"
    r"|(hours?|days?|weeks?|minutes|seconds)([ _.](post|after)[ _.]\w+)?|[hd]pi"
)
heads_genes = matcher(
    rf"((gene|hgnc)?[ _.]?symbol|(ensembl[ _.]?)?gene|ensembl|entrez|probe|transcript"
    rf"|feature|locus|orf)s?({ID})?|id_ref"
)
heads_replicate = matcher(rf"((bio|tech)\w*[ _.]?)?rep(licate|eat)?s?({ID}| ?#)?")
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


def count_up(labels: Sequence[str]) -> bool:
    """Whether labels only number their rows, from 0 or from 1."""
    return any(
        all(label == str(number) for number, label in enumerate(labels, first))
        for first in (0, 1)
    )
