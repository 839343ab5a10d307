"""A screen's distinct experiments, and the level from which each gene changes."""

from itertools import pairwise

import numpy as np

from .matrices import Matrix, blocks, columns, count_nonzero, extremes, is_sparse
from .notices import note

FEW_EXPERIMENTS = 10  # With fewer, a median is no guide to a gene's usual level.


def experiments(design: Matrix) -> np.ndarray:
    """Number the distinct rows of a design from 1, and its controls 0."""
    rows, genes, strengths = _perturbations(design)
    # A row's key sorts as the bytes of the dense row would: an earlier gene is higher.
    entries = np.empty(len(rows), [("gene", ">u8"), ("strength", "<f8")])
    entries["gene"], entries["strength"] = design.shape[1] - genes, strengths
    bounds = entries.itemsize * rows.searchsorted(np.arange(design.shape[0] + 1))
    packed = entries.tobytes()
    keys = [packed[start:end] for start, end in pairwise(bounds.tolist())]
    numbers = {key: number for number, key in enumerate(sorted({b"", *keys}))}
    return np.array([numbers[key] for key in keys], int)


def baseline(values: Matrix, design: Matrix, genes: np.ndarray) -> np.ndarray:
    """What to subtract from these genes: their usual levels, or 0 from fold changes."""
    design, zeros = design[:, genes], np.zeros(len(genes))
    numbers = experiments(design)
    few, has_controls = numbers.max() < FEW_EXPERIMENTS, not numbers.all()
    if few and has_controls:  # Most samples of a gene may be responses.
        parts = (columns(values, block) for block in blocks(values, genes))
        usual = np.concatenate([[], *(part[numbers == 0].mean(0) for part in parts)])
    else:
        usual = _unperturbed_medians(values, design, genes)
    if not numbers.any():
        return usual
    rows, places, strengths = _perturbations(design)
    perturbed = values[rows, genes[places]].astype(float)
    if few and not has_controls and np.mean(perturbed * strengths > 0) >= 0.95:
        low, high = extremes(values)
        if low[genes].min() < 0 <= high[genes].max():
            return zeros
    if np.median(np.abs(usual)) <= np.median(np.abs(perturbed - usual[places])) / 4:
        return zeros
    if not has_controls and numbers.max() < FEW_EXPERIMENTS / 2:
        note(
            "With so few perturbations and no control, a gene's usual level cannot be "
            "told from its responses. Add control samples, or give the `wild_type`."
        )
    return usual


def _perturbations(design: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and values of a design's nonzero entries, row by row."""
    if not is_sparse(design):
        rows, genes = np.nonzero(design)
        return rows, genes, design[rows, genes]
    design = design.tocsr(copy=True)
    design.sum_duplicates()
    design.eliminate_zeros()
    listed = design.tocoo()
    return listed.row, listed.col, listed.data


def _unperturbed_medians(
    values: Matrix, design: Matrix, genes: np.ndarray
) -> np.ndarray:
    """Each gene's median where it is not perturbed, or everywhere if it always is."""
    n_samples, medians = values.shape[0], np.zeros(len(genes))
    n_kept = n_samples - count_nonzero(design) % n_samples
    # Most genes of a single cell are mostly 0, and need no sorting.
    unknown = np.flatnonzero(2 * count_nonzero(values)[genes] >= n_kept)
    for block in blocks(values, unknown):
        levels, kept = columns(values, genes[block]), n_kept[block]
        levels[(columns(design, block) != 0) & (kept < n_samples)] = np.inf
        levels.sort(axis=0)
        middle = np.array([(kept - 1) // 2, kept // 2])
        medians[block] = np.take_along_axis(levels, middle, 0).mean(0)
    return medians
