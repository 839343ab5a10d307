"""Samples in groups, which are numbered from 0 with none left empty."""

import numpy as np
import pandas as pd

from ..core.matrices import Matrix

_LEAST_BIN = 25


def crossed(*labels: np.ndarray) -> np.ndarray:
    """The groups of samples that agree in all of these labels."""
    groups = np.zeros(len(labels[0]), int)
    for codes in labels:
        groups = pd.factorize(groups * len(groups) + pd.factorize(codes)[0])[0]
    return groups


def n_groups(groups: np.ndarray) -> int:
    return int(groups.max()) + 1


def means(values: Matrix, groups: np.ndarray) -> Matrix:
    """Each group's mean, as [group, gene]; sparse if the values are."""
    if not groups.any() and isinstance(values, np.ndarray):
        return values.mean(0, keepdims=True)
    from scipy.sparse import csr_array

    shares = 1 / np.bincount(groups)[groups]
    return csr_array((shares, (groups, np.arange(len(groups))))) @ values


def less_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return values - means(values, groups)[groups]


def standardised(values: np.ndarray) -> np.ndarray:
    """Columns with a mean of 0 and a deviation of 1, or else all 0."""
    values = values - values.mean(0)
    spread = values.std(0)
    return np.divide(values, spread, out=np.zeros_like(values), where=spread > 0)


def indicators(groups: np.ndarray) -> np.ndarray:
    return np.equal.outer(groups, np.arange(n_groups(groups))).astype(float)


def coins(totals: np.ndarray) -> np.ndarray:
    """1 or -1 for each sample, as if tossed, but the same in any order of samples."""
    return np.rint(1001 * totals) % 2 * 2 - 1


def binned(
    groups: np.ndarray, amount: np.ndarray, among: np.ndarray | None = None
) -> np.ndarray:
    """Cut each group into runs of a like amount, with even shares of those `among`.

    There are about as many runs as samples in each, so that both grow with the data.
    """
    among = np.ones(len(groups), bool) if among is None else among
    order = np.lexsort((amount, groups))
    totals = np.bincount(groups, among).astype(int)
    n_bins = (totals // np.sqrt(totals).clip(_LEAST_BIN)).clip(1).astype(int)
    before = np.cumsum(among[order]) - among[order]
    # Equal amounts share a bin, or the order of the samples would matter.
    is_first = np.append(True, (np.diff(amount[order]) != 0) | np.diff(groups[order]))
    before = np.maximum.accumulate(np.where(is_first, before, 0))
    own = groups[order]
    rank = before - (np.cumsum(totals) - totals)[own]
    bins = np.empty(len(groups), int)
    bins[order] = np.minimum(rank * n_bins[own] // totals[own].clip(1), n_bins[own] - 1)
    return crossed(groups, bins)
