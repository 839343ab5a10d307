"""With genes in rows: the columns that describe the genes, and are no samples."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.orientation import spread_out
from . import headings as says
from .findings import Findings, beside, beyond

_N_GENES, _N_AT_EDGE = 1000, 40
_FEWEST_GENES = 8


class _Conduct(NamedTuple):
    """How each column differs from the usual sample."""

    other_kind: np.ndarray  # Fractions among counts, signs among levels, and the like.
    other_range: np.ndarray
    strays: np.ndarray  # It ranks the genes as no sample does.
    tracks: np.ndarray
    averages: np.ndarray


def find_gene_facts(
    numbers: pd.DataFrame, in_sheet: Collection[str] = (), keep: Collection[str] = ()
) -> Findings:
    """Judge each column by its numbers, its place and its heading.

    The columns `in_sheet` and `keep` are samples. The former count against the rest.
    """
    names = list(map(str, numbers.columns))
    is_listed = np.array([name in in_sheet for name in names], bool)
    is_sample = is_listed | np.array([name in keep for name in names], bool)
    listed = is_listed.sum() > 1
    known = _known(names) & ~is_sample
    rest = np.flatnonzero(~known)
    ends = [*rest[:_N_AT_EDGE], *rest[-_N_AT_EDGE:]]
    judged = np.union1d(ends, rest[spread_out(len(rest), _N_AT_EDGE)]).astype(int)
    if len(numbers) < _FEWEST_GENES or len(judged) < 3:
        return Findings(known, np.zeros_like(known))
    rows = spread_out(len(numbers), _N_GENES)
    values = numbers.iloc[:, judged].iloc[rows].to_numpy(float, na_value=np.nan)
    found = np.zeros((len(_Conduct._fields), len(names)), bool)
    found[:, judged] = _conduct(values, is_listed[judged])
    conduct = _Conduct(*(found & ~is_sample))
    signs = conduct.strays | conduct.averages
    strength = np.where(conduct.other_kind | conduct.other_range, 2, signs)

    # A poor sample is still named like the good ones, and so are a group's members.
    families = np.array([_family(name) for name in names], object)
    sizes = Counter(families)
    has_kin = np.array([sizes[family] > 1 for family in families])
    plain_families = set(families[(strength == 0) & ~known])
    strength[[family in plain_families for family in families]] = 0
    strength[has_kin & ~conduct.other_kind] = 0
    is_plain = (strength == 0) & ~known
    if not is_plain.any():
        return Findings(known, np.zeros_like(known))
    all_alike = listed or has_kin[is_plain].mean() >= 0.75
    inner = np.flatnonzero(is_plain & (is_listed if listed else has_kin))
    inner = inner if all_alike and len(inner) else np.flatnonzero(is_plain)
    places = np.arange(len(names))
    at_edge = (places < inner[0]) | (places > inner[-1])
    score = np.where(strength > 0, strength + at_edge + all_alike, 0)
    # Samples in other units, such as TPM beside counts, are the user's choice.
    score[has_kin & conduct.tracks & (score > 2) & (not listed)] = 2
    sure = known | (score > 2)
    sure |= (score == 2) & at_edge & ~has_kin & beside(sure)
    sure |= beyond(sure, inner[0], inner[-1]) & ~is_sample & (~has_kin | (strength > 0))
    return Findings(sure, (score == 2) & ~sure)


def _known(names: list[str]) -> np.ndarray:
    """Headings that no sample has, and the letters that stand beside them."""
    known = np.array([says.heads_gene_annotation(name) for name in names], bool)
    is_letter = np.array([name in ("t", "B", "F", "LR") for name in names], bool)
    if any(map(says.heads_statistic, names)):
        known |= is_letter & beside(known)
        # Samples A, B, C ... may stand beside the statistics too.
        known &= ~is_letter | ("A" not in names)
    return known & (not known.all())


def _family(name: str) -> str:
    """What the names of replicates share: ctrl_1 and ctrl_2, or ctrl_A and ctrl_B."""
    return re.sub(r"\d+|(?<=[ _.-])[A-Za-z]$|^[ACGT]{8,}", "#", name)


def _conduct(values: np.ndarray, is_sample: np.ndarray) -> _Conduct:
    values = np.where(np.isfinite(values), values, np.nan)
    table = pd.DataFrame(values)
    ranks = table.rank(pct=True).fillna(0.5).to_numpy()
    ranks = ranks - ranks.mean(axis=0)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)
    agreement = ranks.T @ ranks
    distance = _distances(values)
    core = _core(1 - agreement + distance, is_sample)

    def usual(measure: np.ndarray) -> float:
        return float(np.median(measure[core]))

    n_known = np.maximum(table.count().to_numpy(), 1)
    n_filled = (np.abs(values) > 0).sum(axis=0)
    whole = ((values % 1 == 0) & (values != 0)).sum(axis=0) / np.maximum(n_filled, 1)
    negative = (values < 0).sum(axis=0) / n_known
    zero, above_one = 1 - n_filled / n_known, (values > 1).sum(axis=0) / n_known
    np.fill_diagonal(agreement, np.nan)
    likeness = np.nanmedian(agreement[:, core], axis=1)
    lag = np.arctanh(min(usual(likeness), 0.999)) - np.arctanh(
        likeness.clip(-0.999, 0.999)
    )
    # A failed or shallow sample is mostly zeros, which annotation seldom is.
    is_dense = zero < 0.2
    lags = (usual(likeness) > 0.6) & (lag * np.sqrt(len(values) - 3) > 3)
    tracks = likeness > max(0.5, usual(likeness) - 0.2)
    other_kind = (n_filled >= _FEWEST_GENES) & (
        ((usual(whole) == 1) & (whole < 0.5))
        | ((usual(whole) < 0.2) & (whole == 1))
        | ((usual(negative) == 0) & (negative > 0.2))
        | ((usual(negative) > 0.3) & (negative + above_one == 0) & (n_filled >= 12))
        | ((usual(above_one) > 0.5) & (above_one == 0) & (whole < 1) & ~tracks)
        | ((usual(zero) > 0.1) & (zero == 0) & (n_known >= 50) & lags & ~tracks)
    )
    far = is_dense & ~tracks & (np.median(distance[:, core], axis=1) > 0.8)
    strays = is_dense & lags & (likeness < usual(likeness) / 2)
    # Ratios need not agree on anything, nor do the samples of several kinds of cell.
    if usual(negative) > 0.3 or (strays & ~(other_kind | far)).sum() > 3:
        strays = np.zeros_like(strays)
    far &= usual(negative) <= 0.3
    is_like = ~(other_kind | far | strays)
    return _Conduct(
        other_kind, far, strays, tracks, _averages(values, is_like & is_dense)
    )


def _distances(values: np.ndarray) -> np.ndarray:
    """The Kolmogorov-Smirnov distance between each two columns."""
    known = values[~np.isnan(values)]
    grid = np.quantile(known if known.size else [0], np.linspace(0, 1, 50))
    below = (values[:, :, None] <= grid).sum(axis=0)
    shares = below / np.maximum(below[:, -1:], 1)
    return np.abs(shares[:, None] - shares).max(axis=2)


def _core(unlikeness: np.ndarray, is_sample: np.ndarray) -> np.ndarray:
    """The columns that are most alike, and so are samples."""
    if is_sample.sum() > 1:
        return np.flatnonzero(is_sample)
    size = max(2, (len(unlikeness) + 2) // 3 + (len(unlikeness) > 4))
    centre = np.sort(unlikeness, axis=1)[:, size - 1].argmin()
    return np.argsort(unlikeness[centre], kind="stable")[:size]


def _averages(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Columns that lie far closer to the mean of the others than a sample can."""
    averages = np.zeros(len(among), bool)
    alike = np.nan_to_num(values[:, among])
    if (n_alike := alike.shape[1]) > 3:
        others = (alike.sum(axis=1, keepdims=True) - alike) / (n_alike - 1)
        # On this scale, nearly logarithmic, neither depth nor a sum adds scatter.
        scatter = (np.arcsinh(alike) - np.arcsinh(others)).std(axis=0)
        averages[among] = scatter < 0.35 * np.median(scatter)
    return averages
