"""Depth in values that are not counts: what nearly every gene rises and falls with."""

import numpy as np

from ..core.matrices import Matrix, count_nonzero
from .groups import coins, less_means, standardised

FEWEST_GENES = 20
_SURVEYED_VALUES, _SURVEYED_GENES = 2**22, 1000
_NEARLY_ALL, _MOST_PAIRS = 0.9, 0.6


def surveyed_genes(values: Matrix, usable: np.ndarray) -> np.ndarray:
    """The best-measured genes, few enough to hold dense, in an order of their own."""
    most = np.clip(_SURVEYED_VALUES // values.shape[0], 200, _SURVEYED_GENES)
    order = np.lexsort((-values.sum(0, dtype=float), -count_nonzero(values)))
    return order[usable[order]][:most]


def is_shared(levels: np.ndarray, groups: np.ndarray) -> bool:
    """Whether nearly every gene rises with the sum of the others, within groups."""
    scores = less_means(levels, groups)
    lengths = np.linalg.norm(scores, axis=0)
    scores = scores[:, lengths > 0] / lengths[lengths > 0]
    rising = scores.sum(1) @ scores - 1 > 0
    if len(rising) < FEWEST_GENES or rising.mean() < _NEARLY_ALL:
        return False
    # One partner each would do that too, but leaves half of all pairs negative.
    return np.mean(scores.T @ scores > 0) - 1 / len(rising) >= _MOST_PAIRS


def looks_linear(levels: np.ndarray) -> bool:
    """Whether these are amounts, such as estimated counts, and too large for logs."""
    return levels.min() >= 0 and levels.max() > 100


def are_abundances(levels: np.ndarray) -> bool:
    """Whether many genes differ tenfold in level, and most have a long upper tail."""
    low, high = np.quantile(np.median(levels, 0), [0.05, 0.95])
    skews = (standardised(levels) ** 3).mean(0)
    return len(skews) >= FEWEST_GENES and high > 10 * low and np.median(skews) > 1


def hidden_depth(levels: np.ndarray, groups: np.ndarray) -> np.ndarray | None:
    """Each sample's depth on a log scale, if these genes plainly show one."""
    detected = levels > levels.min(0)  # Scaling moves a gene's zeros, but keeps them.
    if is_shared(levels, groups):
        return _level(levels, groups)
    if detected.mean() < 0.8 and is_shared(detected.astype(float), groups):
        return np.log1p(detected.sum(1))
    return None


def _level(levels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean over genes, in which markers, being far from it, have little say."""
    signs, levels = coins(levels.sum(1)), less_means(levels, groups)
    level = levels.mean(1)
    for _ in range(3):
        slopes = level @ levels / (level @ level)
        noise = (levels - np.outer(level, slopes)).var(0)
        usual = np.median(noise) + 1e-12 * level.var()
        weights = (usual / np.maximum(noise, usual)) ** 2
        level = levels @ weights / weights.sum()
    # As in `CountModel.jitter`.
    return level + signs * np.sqrt(weights**2 @ noise) / weights.sum()
