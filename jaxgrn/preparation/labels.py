"""What each column of `obs` is, and which of them the caller asked for."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..core.labels import heads_replicate, heads_time, matcher
from ..core.naming import lookup, quoted
from ..core.settings import is_several

# Not columns of `obs`.
FROM_NAMES, NEAR_COPIES, ALL_LABELS = "sample names", "near-copies", "all labels"
_FEW_LEVELS, _MOST_LEVELS = 12, 50  # Of numbers that are labels, and not amounts.

# These need no evidence. Any other label is a covariate if the genes show its effect.
_heads_nuisance = matcher(
    r"(?!n(um|umber)?[ _.])(.*[ _.-])?(batch|donor|plate|patient|subject|individual"
    r"|lane|flow ?cell|run|chip|library|project|study|site|sex|gender|tissue|cluster"
    r"|leiden|louvain|subpop|ident|(cell|sub)?type)(e?s)?"
    r"([ _.-]?(id|name|no|number|\d.*))?"
)
_heads_pseudotime = matcher(r".*(pseudo|latent)[ _.-]?time.*")


@dataclass(frozen=True)
class Label:
    """One column that describes the samples."""

    name: str
    values: np.ndarray  # Codes from 0 for categories, or else numbers.
    # Named by the caller, a known nuisance, or some other label that may matter.
    kind: Literal["named", "nuisance", "other"]
    numeric: bool = False
    blank: np.ndarray | None = None  # The samples that have no category.

    @property
    def numbers_replicates(self) -> bool:
        return self.kind == "other" and heads_replicate(self.name)


def wanted_names(covariates: Any, obs: pd.DataFrame) -> list[str]:
    """The columns that `covariates` names, as `obs` spells them, and any "auto"."""
    given = list(covariates) if is_several(covariates) else [covariates]
    if not all(isinstance(name, str) for name in given):
        raise TypeError(
            "`covariates` takes names of columns of `obs`, 'auto', or [] for none. Put "
            "the values themselves in `obs`."
        )
    names = [name for name in given if name.lower() not in ("auto", "none")]
    if names and obs.columns.empty:
        raise ValueError(
            f"`covariates` names {quoted(names)}, and these data have no sample "
            "labels. Give them a sample sheet as `obs`."
        )
    named = [lookup(name, {n: n for n in obs}, "column of `obs`") for name in names]
    return named + ["auto"] * ("auto" in map(str.lower, given))


def read_labels(
    obs: pd.DataFrame, wanted: list[str]
) -> tuple[list[Label], dict[str, str]]:
    """The columns that may be covariates, and why each of the others is not."""
    labels, unused = [], {}
    for name, column in obs.items():
        if name in wanted:
            found: Label | str = _named(name, column)
        else:
            found = (
                _guessed(name, column) if "auto" in wanted else "not in `covariates`"
            )
        if isinstance(found, str):
            unused[name] = found
        else:
            labels.append(found)
    return labels, unused


def from_names(samples: pd.Index) -> list[Label]:
    """The conditions in names such as ctrl_1, ctrl_2, drug_1 and drug_2."""
    if isinstance(samples, pd.RangeIndex):
        return []
    pattern = r"(?i)^(.*?[a-z].*?)(?:[ _.-]*rep(?:licate)?)?[ _.-]*\d+$"
    stems = samples.astype(str).str.extract(pattern, expand=False)
    if stems.hasnans or not 1 < stems.nunique() <= 0.75 * len(stems):
        return []
    return [Label(FROM_NAMES, stems.factorize()[0], "other")]


def _named(name: str, column: pd.Series) -> Label:
    if not _is_measurement(name, column, is_named=True):
        return _categories(name, column, "named")
    numbers = column.to_numpy(float, na_value=np.nan)
    if (gaps := ~np.isfinite(numbers)).any():
        raise ValueError(
            f"The covariate {name!r} has no value for {quoted(column.index[gaps])}. "
            "Fill those in, or drop those samples."
        )
    return Label(name, numbers, "named", numeric=True)


def _guessed(name: str, column: pd.Series) -> Label | str:
    n_levels = column.nunique(dropna=False)
    if n_levels == 1:
        return "the same in every sample"
    is_amount = _is_measurement(name, column, is_named=False)
    if is_amount and (heads_time(name) or _heads_pseudotime(name)):
        # Samples with no time, as on no trajectory, are put before the start.
        times = column.to_numpy(float, na_value=np.nan)
        start = times[np.isfinite(times)].min(initial=0) - 1
        return Label(name, np.where(np.isfinite(times), times, start), "nuisance", True)
    if is_amount:
        return "numbers, which count only if named in `covariates`"
    if n_levels == len(column):
        return "different in every sample"
    return _categories(name, column, "nuisance" if _heads_nuisance(name) else "other")


def _is_measurement(name: str, column: pd.Series, is_named: bool) -> bool:
    """Whether a column holds amounts, and not categories that are numbered."""
    if column.dtype.kind not in "iuf":
        return False
    sizes = column.value_counts()
    levels = sizes.index.to_numpy(float)
    if _heads_nuisance(name) and (levels == np.rint(levels)).all():
        return False
    if is_named or not len(levels):
        return len(levels) > 2
    if sizes[sizes > 1].sum() < 0.8 * sizes.sum():
        return True
    counts_up = levels.min() in (0, 1) and (np.diff(np.sort(levels)) == 1).all()
    is_few = len(levels) <= np.clip(sizes.sum() / 8, _FEW_LEVELS, _MOST_LEVELS)
    return not (is_few or counts_up)


def _categories(name: str, column: pd.Series, kind: Any) -> Label:
    codes, levels = pd.factorize(column)
    # "B cell " is "B cell", but genotypes AA and Aa differ.
    names = np.append(pd.Index(levels).astype(str).str.strip().to_numpy(object), "")
    return Label(name, pd.factorize(names[codes])[0], kind, blank=names[codes] == "")
