"""From a screen's expression levels to the fold changes that its analysis uses."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..core.expression import Expression
from ..core.limits import require_room
from ..core.matrices import Matrix, dense, floats, is_sparse
from ..core.naming import quoted
from ..core.notices import note
from ..core.settings import require_count, require_range
from ..preparation import counts
from .objects import from_object

_FLOOR = 1e-7  # A knocked-out gene has no logarithm.
_MAX_REPLICATES = 1000


def over_wild_type(
    data: Expression, wild_type: Any, replicates: int, snr: float | None, seed: int
) -> Expression:
    """`fold_changes`, once any file has been read."""
    require_count("replicates", replicates, 1, _MAX_REPLICATES)
    require_count("seed", seed, 0)
    if snr is not None:
        require_range("snr", snr, 1e-9, math.inf)
    if data.guides and not data.guides.fit(data.genes):
        raise ValueError(
            "A screen of single cells is compared with its own control cells. Leave "
            "the wild type out."
        )
    n_samples, n_genes = data.values.shape
    require_room(replicates * n_samples, n_genes)
    if isinstance(wild_type, list | tuple):
        wild_type = floats(wild_type, "wild_type")
    elif is_sparse(wild_type):
        wild_type = dense(wild_type)
    named = isinstance(wild_type, pd.Series)
    if np.ndim(wild_type) == 1:
        wild_type = wild_type.to_frame().T if named else np.atleast_2d(wild_type)
    if isinstance(wild_type, np.ndarray):
        wild_type = Expression(wild_type, data.genes)
    reference = from_object(wild_type).to_frame()
    if missing := [gene for gene in data.genes if gene not in reference]:
        raise ValueError(f"The wild type lacks the genes {quoted(missing)}. Add them.")
    levels = (
        floats(data.values, "perturbed"),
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
    if n_genes >= counts.FEWEST_GENES and counts.is_whole(levels[0]):
        note("Took the values as counts, and corrected their fold changes for depth.")
        changes = counts.fold_changes(*levels)
    else:
        after, before = (np.log2(np.maximum(x, _FLOOR)) for x in levels)
        changes = after - before
    changes = np.tile(changes, (replicates, 1))
    if snr is not None:
        noise = np.random.default_rng(seed).standard_normal(changes.shape)
        changes += noise_level(changes, snr) * noise
    rows = np.tile(np.arange(n_samples), replicates)
    design, obs = _design(data)[rows], data.obs.iloc[rows].reset_index(drop=True)
    samples = data.samples and data.samples * replicates
    return Expression(changes, data.genes, design=design, samples=samples, obs=obs)


def noise_level(changes: np.ndarray, snr: float) -> float:
    """The deviation at which noise is below the signal over `snr` 99 times in 100."""
    from scipy.special import chdtri  # Slow to import, and seldom needed.

    weakest = np.linalg.svd(changes, compute_uv=False)[-1]
    return weakest / (snr * math.sqrt(chdtri(changes.size, 0.01)))


def _design(data: Expression) -> Matrix:
    if data.design is not None:
        return data.design
    if data.values.shape[0] != len(data.genes):
        raise ValueError(
            f"Which gene does each sample perturb? The table is not square "
            f"({data.describe()}), so it needs a `design`."
        )
    return -np.eye(len(data.genes))
