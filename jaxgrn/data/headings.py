"""What a file's headings and labels say, beyond which axis holds the genes."""

import re

from ..core.labels import ID, UNIT, heads_genes, heads_samples, heads_time, matcher

_NUMBER = r"-?\d+([.,]\d+)?"
_RAISING = r"over[ _.-]?express(ed|ion)|oe|crispra|activated"
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)"

# Headings: what a column of labels is called.
heads_sample_ids = matcher(rf"(sample|cell|barcode)s?({ID})?")
heads_labels = matcher(r"id|name|label|index|row|unnamed: \d+")
heads_regulators = matcher(r"(tf|regulator|target|transcription[ _]factor)s|regulator")
heads_remarks = matcher(r"(remark|note|comment|description|annotation)s?")
heads_raising = matcher(rf"({_RAISING})([ _.]?genes?)?")
heads_design = matcher(
    r"(perturbation|perturbed|knock(ed)?[ _.-]?(down|out)|kd|ko|crispri|sirna|shrna"
    rf"|(guide[ _.]?|gene[ _.]?)?target(ed)?|{_RAISING})s?([ _.]?genes?)?({ID})?"
    r"|design"
)
heads_values = matcher(r"(value|expr|expression|level|count|abundance|tpm|c[tq])s?")
heads_gene_facts = matcher(r"chr|chromosome|start|end|(gene[ _.]?)?length")
# These also name genes or samples, so what is under them has to decide.
may_head_genes = matcher(r"variable|target([ _.]?name)?|name|id")
may_head_group = matcher(
    r"(rep|run|cond|exp|group|treatment|genotype|strain|tissue|donor|subject|patient"
    rf"|animal|mouse)({ID})?"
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
is_duration = matcher(rf"{_NUMBER} ?{UNIT}")
is_time = matcher(rf"((t|tp|time|zt|ct|{UNIT})[ _]?)?{_NUMBER} ?{UNIT}?")
# Letter case and the second digit spare real names, such as sep-1 and Oct-4.
is_date = re.compile(
    rf"\s*(\d\d?[-. ]+{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d( [\d:]+)?"
    r"|\d\d?[/.]\d\d?[/.]20\d\d)\s*"
).fullmatch
is_summary = matcher(r"(grand )?totals?|sum|mean|average")
