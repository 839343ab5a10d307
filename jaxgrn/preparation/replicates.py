"""Replicates of a condition, and duplicated samples, which are not independent."""

from dataclasses import replace

import numpy as np

from ..core.matrices import Matrix, blocks, columns, count_nonzero
from .covariates import Covariates, matters, with_depth_apart
from .groups import crossed, indicators, less_means, means, n_groups, standardised
from .labels import ALL_LABELS, NEAR_COPIES, Label

_FEWEST_CONDITIONS, _MOST_REPLICATES = 8, 12
FEWEST_GENES, MOST_COMPARED = 20, 2000
# How many times farther than its replicates, in squares, a sample's next neighbour is:
# where many samples have replicates, and where only a few do.
_GAP, _WIDE_GAP = 1.5, 8
_SHARP = 5.5  # In deviations of the replicates.


def labelled_replicates(labels: list[Label], levels: np.ndarray) -> Label | None:
    """The finest label that makes many small groups of samples which are alike."""
    n, found, none = len(levels), [], Covariates.none(len(levels))
    for label in [*labels, *_conditions(labels)]:
        if label.numeric or label.kind == "named":
            continue
        groups = label.values
        if label.blank is not None:  # Samples with no label have nothing in common.
            groups = crossed(np.where(label.blank, -1 - np.arange(n), groups))
        sizes = np.bincount(groups)
        is_fine = len(sizes) >= _FEWEST_CONDITIONS and n > len(sizes)
        if not is_fine or np.median(sizes[groups]) > _MOST_REPLICATES:
            continue
        # A donor is a covariate, unless so few have two samples that little is left.
        if label.kind == "nuisance" and n - len(sizes) >= n / 3:
            continue
        is_common = np.mean(sizes[groups] > 1) >= 1 / 3
        if label.kind == "nuisance" or (
            is_common and matters(none, none.joined(groups), levels)
        ):
            found.append((np.sum(sizes > 1), replace(label, values=groups)))
    return max(found, key=lambda x: x[0])[1] if found else None


def _conditions(labels: list[Label]) -> list[Label]:
    """All labels together, if a sheet numbers the replicates of each combination."""
    numbers = [label.values for label in labels if label.numbers_replicates]
    others = [label.values for label in labels if not label.numbers_replicates]
    if not numbers or len(others) < 2:
        return []
    is_numbered = n_groups(crossed(*others, *numbers)) >= 0.9 * len(numbers[0])
    return [Label(ALL_LABELS, crossed(*others), "other")] * is_numbered


def near_copies(
    values: Matrix, residuals: np.ndarray, chosen: Covariates
) -> Label | None:
    """Groups of samples that are far closer to each other than to any other."""
    n, n_genes = residuals.shape
    if n_genes < FEWEST_GENES:
        return None
    # Residuals with little freedom are close to each other by chance.
    if 6 <= n <= MOST_COMPARED and chosen.freedom >= 0.75 * n:
        groups = _even(crossed(isolated(residuals), chosen.strata), values)
    else:
        groups = crossed(_copies(values), chosen.strata)
    return Label(NEAR_COPIES, groups, "other") if n_groups(groups) < n else None


def is_unit(groups: np.ndarray, residuals: np.ndarray) -> bool:
    """Whether the network shows between groups, rather than within them.

    Each level is a test of its own, and the one with more plain correlations is taken.
    """
    n, k = len(groups), n_groups(groups)
    within = less_means(residuals, groups)
    if n - k < n / 3 or (within.var(0) <= 1e-3 * residuals.var(0)).all():
        return True
    if k < _FEWEST_CONDITIONS:
        return False
    return _n_plain(means(residuals, groups), k - 1) >= _n_plain(within, n - k)


def averaged(label: Label, units: np.ndarray) -> Label:
    """A label of the units. Categories that a unit mixes become its shares of them."""
    if label.numeric:
        return replace(label, values=means(label.values[:, None], units)[:, 0])
    if n_groups(crossed(units, label.values)) == n_groups(units):
        firsts = np.unique(units, return_index=True)[1]
        return replace(label, values=crossed(label.values[firsts]), blank=None)
    return Label(label.name, means(indicators(label.values), units), label.kind, True)


def _n_plain(levels: np.ndarray, freedom: int) -> int:
    """The pairs of genes that correlate beyond Bonferroni's limit."""
    from scipy.special import stdtrit

    levels = standardised(with_depth_apart(levels)) / len(levels) ** 0.5
    t = stdtrit(freedom - 1, 0.01 / levels.shape[1] ** 2)
    return int(np.sum(np.triu(levels.T @ levels, 1) ** 2 > t**2 / (t**2 + freedom - 1)))


def isolated(residuals: np.ndarray) -> np.ndarray:
    """Groups of rows with a gap between their own distances and those to the rest."""
    scores = standardised(residuals).astype(np.float32)
    scores -= scores.mean(1, keepdims=True)  # Replicates may differ in depth.
    n, products = len(scores), scores @ scores.T
    lengths = products.diagonal()
    distances = (lengths[:, None] + lengths - 2 * products).clip(1e-4 * lengths.mean())
    np.fill_diagonal(distances, 0)
    most = min(_MOST_REPLICATES, n // 2)
    nearest = np.sort(np.partition(distances, most, 1)[:, : most + 1], 1)
    gaps = nearest[:, 2:] / nearest[:, 1:-1].clip(1e-30)
    gap, reach = gaps.max(1), nearest[np.arange(n), 1 + gaps.argmax(1)]
    near = distances <= reach[:, None]
    # A group is one that each of its members would draw.
    groups = crossed(np.unique(np.packbits(near, 1), axis=0, return_inverse=True)[1])
    agreed = np.bincount(groups)[groups] == near.sum(1)
    least = np.full(n_groups(groups), np.inf)
    np.minimum.at(least, groups, gap)
    found = agreed & (least[groups] >= _GAP)
    if found.mean() < 1 / 3:
        found &= least[groups] >= _WIDE_GAP
    return crossed(np.where(found, groups, -1 - np.arange(n)))


def _even(groups: np.ndarray, values: Matrix) -> np.ndarray:
    """Part the groups in which a gene differs sharply, as in a knockout."""
    freedom, is_odd = len(groups) - n_groups(groups), np.zeros(len(groups), bool)
    for genes in blocks(values, np.arange(values.shape[1] if freedom else 0)):
        squares = less_means(columns(values, genes), groups) ** 2
        is_odd |= (squares > _SHARP**2 * squares.sum(0) / freedom + 1e-20).any(1)
    is_odd = np.bincount(groups, is_odd)[groups] > 0
    return crossed(np.where(is_odd, -1 - np.arange(len(groups)), groups))


def _copies(values: Matrix) -> np.ndarray:
    """Exact ones. Cells with few genes may be equal by chance."""
    n, n_genes = values.shape
    marks = np.random.default_rng(0).standard_normal((n_genes, 3)).astype(values.dtype)
    groups = np.unique(values @ marks, axis=0, return_inverse=True)[1]
    if n_groups(groups) == n:
        return np.arange(n)
    is_rich = count_nonzero(values.T) >= FEWEST_GENES
    return crossed(np.where(is_rich, groups, -1 - np.arange(n)))
