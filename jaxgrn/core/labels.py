"""What a table's labels say: which column is time, and which axis holds the genes."""

import re
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from statistics import fmean
from typing import Any, Literal

import pandas as pd

Axis = Literal["rows", "columns"]

_UNIT = r"(s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"
_ID = r"[ _.]?(ids?|names?|no|number)"
_NUMBER = r"-?\d+([.,]\d+)?"
_RAISING = r"over[ _.-]?express(ed|ion)|oe|crispra|activated"
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)"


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
heads_sample_ids = matcher(rf"(sample|cell|barcode)s?({_ID})?")
heads_samples = matcher(
    rf"(sample|cell|barcode|((bio|tech)\w*[ _.]?)?replicate|condition|experiment|series"
    rf"|dose|batch|plate)s?({_ID})?"
)
heads_labels = matcher(r"id|name|label|index|row|unnamed: \d+")
heads_regulators = matcher(r"(tf|regulator|target|transcription[ _]factor)s|regulator")
heads_remarks = matcher(r"(remark|note|comment|description|annotation)s?")
heads_raising = matcher(rf"({_RAISING})([ _.]?genes?)?")
heads_design = matcher(
    r"(perturbation|perturbed|knock(ed)?[ _.-]?(down|out)|kd|ko|crispri|sirna|shrna"
    rf"|(guide[ _.]?|gene[ _.]?)?target(ed)?|{_RAISING})s?([ _.]?genes?)?({_ID})?"
    r"|design"
)
heads_values = matcher(r"(value|expr|expression|level|count|abundance|tpm|c[tq])s?")
heads_gene_facts = matcher(r"chr|chromosome|start|end|(gene[ _.]?)?length")
# These also name genes or samples, so what is under them has to decide.
may_head_genes = matcher(r"variable|target([ _.]?name)?|name|id")
may_head_group = matcher(
    r"(rep|run|cond|exp|group|treatment|genotype|strain|tissue|donor|subject|patient"
    rf"|animal|mouse)({_ID})?"
)
# The variables of a MATLAB or NumPy file that stand in for an option.
VARIABLE_NAMES = {
    "genes": lambda name: heads_genes(name) or name == "names",
    "times": lambda name: heads_time(name) or name in ("t", "times"),
    "design": heads_design,
}


def heads_group(name: object) -> bool:
    """Whether a column of labels tells series apart."""
    return heads_samples(name) or may_head_group(name)


def describes_rows(name: object) -> bool:
    """Whether a column is no measurement, even if it holds numbers."""
    tests = heads_time, heads_samples, heads_genes, heads_remarks
    return any(fits(name) for fits in tests)


# The labels themselves.
is_duration = matcher(rf"{_NUMBER} ?{_UNIT}")
is_time = matcher(rf"((t|tp|time|zt|ct|{_UNIT})[ _]?)?{_NUMBER} ?{_UNIT}?")
# Letter case and the second digit spare real names, such as sep-1 and Oct-4.
is_date = re.compile(
    rf"\s*(\d\d?[-. ]+{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d( [\d:]+)?"
    r"|\d\d?[/.]\d\d?[/.]20\d\d)\s*"
).fullmatch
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
