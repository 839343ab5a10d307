"""Numbers that stand among the genes but describe the samples, such as their age."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from ..core.orientation import spread_out
from . import headings as says
from .findings import Findings, beside, beyond

_N_SAMPLES, _N_GENES, _N_AT_EDGE = 300, 300, 40
_FEWEST = 8


def find_sample_facts(
    values: np.ndarray | pd.DataFrame, names: Sequence[str], genes: Collection[str] = ()
) -> Findings:
    """Judge each column of [sample, gene] by its numbers, its place and its name.

    `genes` are names that are known to be genes.
    """
    is_gene = np.array([name in genes for name in names], bool)
    known = np.array([says.heads_sample_annotation(name) for name in names], bool)
    known &= ~is_gene
    places = np.arange(len(names))
    hinted = [
        place
        for place, name in enumerate(names)
        if says.may_head_sample_annotation(name)
    ]
    ends = np.union1d(places[:_N_AT_EDGE], places[-_N_AT_EDGE:])
    judged = np.union1d(np.union1d(ends, hinted), spread_out(len(names), _N_GENES))
    judged = np.setdiff1d(judged, places[known]).astype(int)
    if len(judged) < 2:
        return Findings(known & (not known.all()), np.zeros_like(known))
    rows = spread_out(len(values), _N_SAMPLES)
    if isinstance(values, pd.DataFrame):
        some = values.iloc[:, judged].iloc[rows].to_numpy(float, na_value=np.nan)
    else:
        some = values[np.ix_(rows, judged)]
    other_kind, unusual, has_kin, is_stranger, is_hinted = np.zeros(
        (5, len(names)), bool
    )
    is_hinted[hinted] = True
    has_kin[judged], is_stranger[judged] = _styles([names[n] for n in judged])
    other_kind[judged], unusual[judged] = _conduct(
        some, is_stranger[judged], len(names)
    )
    # Any one of these signs also fits some real gene: MALAT1, GFP, or tomato's RIN.
    odd = (other_kind & ~has_kin) | (
        is_stranger.astype(int) + is_hinted + (unusual | other_kind) > 1
    )
    odd &= ~is_gene
    is_plain = ~(known | odd | is_stranger | is_hinted) | is_gene
    if not is_plain.any():
        return Findings(known, np.zeros_like(known))
    first, last = places[is_plain][[0, -1]]
    at_edge = (places < first) | (places > last)
    sure = known | (odd & (at_edge | (is_hinted & (unusual | other_kind))))
    sure |= beyond(sure, first, last)
    sure |= is_hinted & at_edge & beside(sure)
    return Findings(sure, is_hinted & at_edge & ~sure)


def _styles(names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Which names are numbered like others, and which are written like few others."""
    stems = [
        re.split(r"\d", name)[0] if re.search(r"\d", name) else None for name in names
    ]
    sizes = Counter(stems)
    has_kin = np.array([stem is not None and sizes[stem] > 2 for stem in stems])
    is_stranger = np.zeros(len(names), bool)
    styles: list[Callable[[str], object]] = [
        lambda name: (name[:1].isupper(), name.isupper()),
        lambda name: bool(re.search(r"[ _%]", name)),
        lambda name: len(re.findall(r"\d", name)) > 3,
        lambda name: bool(re.search(r"\d", name)) or has_kin.mean() < 0.7,
    ]
    for style in styles:
        seen = list(map(style, names))
        usual, uses = Counter(seen).most_common(1)[0]
        if uses >= max(3, 0.7 * len(names)):
            is_stranger |= np.array([one != usual for one in seen])
    return has_kin, is_stranger & ~has_kin


def _conduct(
    values: np.ndarray, is_stranger: np.ndarray, n_genes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Which columns hold another kind of number, and which are merely unusual."""
    values = np.where(np.isfinite(values), values, 0).clip(-1e15, 1e15)
    n_samples, n_columns = values.shape
    other_kind = np.zeros(n_columns, bool)
    if n_columns - is_stranger.sum() < 4 or n_samples < 4:
        return other_kind, other_kind
    n_filled = (values != 0).sum(axis=0)
    n_distinct = 1 + (np.diff(np.sort(values, axis=0), axis=0) != 0).sum(axis=0)
    # A rare gene has too few values to show their kind.
    varies = (n_filled >= min(_FEWEST, n_samples)) & (n_distinct > 1)
    varies &= (n_distinct > 4) | (n_filled > 0.4 * n_samples)
    peers, unusual = varies & ~is_stranger, np.zeros(n_columns, bool)
    if peers.sum() >= 4:
        fractions = (values % 1 != 0).sum(axis=0) / np.maximum(n_filled, 1)
        n_odd = min(max(2, 0.02 * peers.sum()), peers.sum() / 4)
        if (fractions[peers] == 0).sum() <= n_odd:
            other_kind = varies & (fractions == 0)
        elif (fractions[peers] > 0).sum() <= n_odd:
            other_kind = varies & (fractions > 0.5)
        decimals = np.sum(
            [(np.abs(values - values.round(n)) > 1e-6).any(axis=0) for n in range(3)], 0
        )
        unusual = varies & (
            decimals < np.quantile(decimals[peers], 0.2, method="lower")
        )
    if n_samples < _FEWEST or peers.sum() < _FEWEST:  # Too few to rule out chance.
        unusual, other_kind = unusual | other_kind, np.zeros(n_columns, bool)
    # Mitochondrial genes tower over the rest, but not over their sum, as depth does.
    genes, level = np.abs(values[:, ~is_stranger]), np.median(values, axis=0)
    is_logged = genes.max() < 25 and (genes % 1 != 0).any()
    ceiling = 2 * genes.max() if is_logged else 0.9 * n_genes * genes.mean()
    is_code = (values.min(axis=0) == 1) & (values.max(axis=0) == n_distinct)
    is_code &= varies & (3 * n_distinct <= n_samples) & (n_distinct <= 12)
    return other_kind, unusual | (level > ceiling) | is_code
