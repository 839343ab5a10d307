"""From a screen's expression levels to the fold changes that its analysis uses."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd

from ..core.expression import Expression, floats
from ..core.naming import quoted
from ..core.settings import require_count, require_range, require_room

FEW_EXPERIMENTS = 10  # With fewer, a median is no guide to a gene's usual level.
_FLOOR = 1e-7  # A knocked-out gene has no logarithm.
_MAX_REPLICATES = 1000


def fold_changes(
    perturbed: Any,
    wild_type: Any,
    *,
    replicates: int = 1,
    snr: float | None = None,
    seed: int = 0,
) -> Expression:
    """log2 of each perturbed sample over the wild type, with the design kept.

    Args:
        perturbed: Levels on a linear scale. A square table with no design is taken
            to knock down gene i in row i.
        wild_type: One or more unperturbed samples, which are averaged.
        replicates: For benchmarks: the number of copies of each experiment.
        snr: For benchmarks: add Gaussian noise at this signal-to-noise ratio, as
            Secilmis et al. 2022 did. The signal is the smallest singular value.
        seed: Fixes the noise.
    """
    from .inputs import as_expression  # Reading a screen's files ends here.

    require_count("replicates", replicates, 1, _MAX_REPLICATES)
    require_count("seed", seed, 0)
    if snr is not None:
        require_range("snr", snr, 1e-9, math.inf)
    data = as_expression(perturbed)
    require_room(replicates * len(data.values), len(data.genes))
    if isinstance(wild_type, list | tuple):
        wild_type = floats(wild_type, "wild_type")
    named = isinstance(wild_type, pd.Series)
    if np.ndim(wild_type) == 1:
        wild_type = wild_type.to_frame().T if named else np.atleast_2d(wild_type)
    if isinstance(wild_type, np.ndarray):
        wild_type = Expression(wild_type, data.genes)
    reference = as_expression(wild_type).to_frame()
    if missing := [gene for gene in data.genes if gene not in reference]:
        raise ValueError(f"The wild type lacks the genes {quoted(missing)}. Add them.")
    levels = (
        data.values,
        (reference[list(data.genes)] / len(reference)).to_numpy().sum(0),
    )
    if data.times is not None or min(map(np.min, levels)) < 0:
        raise ValueError(
            "Fold changes need steady-state levels of 0 or more. If these are already "
            "logarithms, leave the wild type out."
        )
    if levels[1].max() < 1000 * _FLOOR:
        raise ValueError(
            f"The wild type's highest level is {levels[1].max():g}, and levels below "
            f"{_FLOOR:g} count as none. Multiply it and the data by one large number."
        )
    after, before = (np.log2(np.maximum(x, _FLOOR)) for x in levels)
    changes = np.tile(after - before, (replicates, 1))
    if snr is not None:
        noise = np.random.default_rng(seed).standard_normal(changes.shape)
        changes += noise_level(changes, snr) * noise
    design = np.tile(_design(data), (replicates, 1))
    samples = data.samples and data.samples * replicates
    return Expression(changes, data.genes, design=design, samples=samples)


def experiments(design: np.ndarray) -> np.ndarray:
    """Number the distinct rows of a design from 1, and its controls 0."""
    # Rows as single values: NumPy finds distinct rows of floats far more slowly.
    rows = np.ascontiguousarray(design + 0.0).view(f"V{8 * design.shape[1]}").ravel()
    perturbing, numbers = design.any(1), np.zeros(len(design), int)
    numbers[perturbing] = 1 + np.unique(rows[perturbing], return_inverse=True)[1]
    return numbers


def as_changes(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Fold changes as they are; levels, less each gene's usual one."""
    hit, numbers = design != 0, experiments(design)
    usual = np.ma.median(np.ma.masked_array(values, hit & ~hit.all(0)), axis=0).data
    if numbers.max() < FEW_EXPERIMENTS:  # Most samples of a gene may be responses.
        follows_design = np.mean((values * design)[hit] > 0) >= 0.95
        if not numbers.all():
            usual = values[numbers == 0].mean(0)
        elif follows_design and values.min() < 0 <= values.max():
            return values
    if np.median(np.abs(usual)) <= np.median(np.abs(values - usual)[hit]) / 4:
        return values
    if numbers.all() and numbers.max() < FEW_EXPERIMENTS / 2:
        warnings.warn(
            "With so few perturbations and no control, a gene's usual level cannot be "
            "told from its responses. Add control samples, or give the `wild_type`.",
            stacklevel=2,
        )
    return values - usual


def noise_level(changes: np.ndarray, snr: float) -> float:
    """The deviation at which noise is below the signal over `snr` 99 times in 100."""
    from scipy.special import chdtri  # Slow to import, and seldom needed.

    weakest = np.linalg.svd(changes, compute_uv=False)[-1]
    return weakest / (snr * math.sqrt(chdtri(changes.size, 0.01)))


def _design(data: Expression) -> np.ndarray:
    if data.design is not None:
        return data.design
    if len(data.values) != len(data.genes):
        raise ValueError(
            f"Which gene does each sample perturb? The table is not square "
            f"({data.describe()}), so it needs a `design`."
        )
    return -np.eye(len(data.genes))
