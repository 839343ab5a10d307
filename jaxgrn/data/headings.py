"""What a file's headings and labels say, beyond which axis holds the genes."""

import re

from ..core.labels import (
    ID,
    UNIT,
    heads_genes,
    heads_replicate,
    heads_samples,
    heads_time,
    matcher,
)

_NUMBER = r"-?\d+([.,]\d+)?"
_RAISING = r"over[ _.-]?express(ed|ion)|oe|crispra|activated"
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)"

# Headings: what a column of labels is called.
heads_sample_ids = matcher(rf"(sample|cell|barcode)s?({ID})?")
heads_ids = re.compile(r".*([ _.][iI][dD]|[a-z]I[dD])").fullmatch
heads_labels = matcher(r"id|name|label|index|row|unnamed: \d+")
heads_regulators = matcher(r"(tf|regulator|target|transcription[ _]factor)s|regulator")
heads_remarks = matcher(r"(remark|note|comment|description|annotation)s?")
heads_raising = matcher(rf"({_RAISING})([ _.]?genes?)?")
heads_design = matcher(
    r"(perturbation|perturbed|knock(ed)?[ _.-]?(down|out)|kd|ko|crispri|sirna|shrna"
    rf"|(guide[ _.]?|gene[ _.]?)?target(ed)?|{_RAISING})s?([ _.]?genes?)?({ID})?"
    r"|design"
)
heads_guides = matcher(
    rf"(.*[ _.])?(guide|s?grna)s?([ _.].*)?|feature[ _.]?call|gene({ID})?"
)
heads_values = matcher(r"(value|expr|expression|level|count|abundance|tpm|c[tq])s?")
heads_gene_facts = matcher(r"chr|chromosome|start|end|(gene[ _.]?)?length")
heads_condition = matcher(r"cond(ition)?s?")
heads_processing = matcher(rf"(batch|plate|run)s?({ID})?")
# A few headings that settle a table too small for its numbers to show anything.
heads_statistic = matcher(
    r"base_?mean[ab]?|log2?[ _.]?(fold[ _.]?change|fc|cpm)|lfcse|stat|aveexpr|fdr|padj"
    r"|(adj[ _.]?)?[pq][ _.-]?val(ue)?"
)
_heads_gene_number = matcher(
    r"((gene|transcript|exon|effective|eff)[ _.]?)?length|width|gc([ _.]?content)?"
    r"|(entrez|ncbi)[ _.]?(gene)?[ _.]?(id)?"
)
# The summary rows of HTSeq, STAR and featureCounts.
is_tally = matcher(
    r"__\w+|n_(unmapped|multimapping|nofeature|ambiguous)|unassigned_\w+|no_feature"
    r"|ambiguous|too_low_aqual|not_aligned|alignment_not_unique"
)
_heads_quality = matcher(
    r"n(count|feature)_\w+|(n|total|log1p|pct)_\w*(counts|genes|umis?)\w*"
    r"|percent[ _.]\w+|lib(rary)?[ _.]?size|(\w+_)?pseudotime[ _.]?\d*"
)
# These also name genes or samples, so what is under them has to decide.
may_head_genes = matcher(r"variable|target([ _.]?name)?|name|id")
may_head_sample_annotation = matcher(
    r"age|rin|pmi|bmi|sex|gender|lane|depth|weight|cluster|stage|[hd]pf"
)
_may_head_time = matcher(r"t|tp|zt|h|hrs?|mins?|[hd]p[a-z]")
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


def may_head_time(name: object) -> bool:
    """Whether a column that is known to hold labels could give the times."""
    return heads_time(name) or _may_head_time(name)


def heads_gene_annotation(name: object) -> bool:
    return heads_gene_facts(name) or heads_statistic(name) or _heads_gene_number(name)


def heads_sample_annotation(name: object) -> bool:
    return is_tally(name) or _heads_quality(name)


def heads_group(name: object) -> bool:
    """Whether a column of labels tells series apart."""
    return heads_samples(name) or may_head_group(name) or heads_replicate(name)


def describes_rows(name: object) -> bool:
    """Whether a column is no measurement, even if it holds numbers."""
    tests = heads_time, heads_samples, heads_genes, heads_remarks
    return any(fits(name) for fits in tests)


# The labels themselves.
is_time = matcher(
    rf"((t|tp|time|zt|ct|{UNIT})[ _]?)?{_NUMBER}([ _]?({UNIT}|[hd]p[a-z]))?"
)
# Letter case and the second digit spare real names, such as sep-1 and Oct-4.
is_date = re.compile(
    rf"\s*(\d\d?[-. ]+{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d( [\d:]+)?"
    r"|\d\d?[/.]\d\d?[/.]20\d\d)\s*"
).fullmatch
is_summary = matcher(r"(grand )?totals?|sum|mean|average")
