"""Preparing samples that are neither time series nor a screen."""

from dataclasses import replace

import numpy as np

from ..core.matrices import is_sparse
from . import replicates
from .covariates import Covariates, choose
from .groups import binned, means, n_groups
from .measurements import moving
from .preparation import Preparation

_SPARE_FREEDOM = 30


def join_replicates(found: Preparation) -> np.ndarray | None:
    """Average each condition's replicates and count them, or make it a covariate."""
    survey, labels = found.survey(), found.labels
    unit = replicates.labelled_replicates(labels, survey)
    if unit:
        labels = [label for label in labels if label.name != unit.name]
    chosen = choose((x for x in labels if not unit or x.kind != "other"), survey)
    residuals = chosen.residuals(survey)
    unit = unit or replicates.near_copies(found.data.values, residuals, chosen)
    if unit is None:
        return None
    if not replicates.is_unit(units := unit.values, residuals):
        found.labels = [*labels, replace(unit, kind="nuisance")]
        return None

    record, data = found.record, found.data
    record.replicates = unit.name, len(units), n_groups(units)
    found.labels = [replicates.averaged(label, units) for label in labels]
    values = means(data.values, units)
    values = values.tocsc() if is_sparse(values) else values
    obs = data.obs.iloc[np.unique(units, return_index=True)[1]]
    found.data = replace(data, values=values, obs=obs, design=None)
    found.usable &= moving(values)
    found.model = found.model and found.model.of_units(units)
    return np.bincount(units)


def correct_samples(found: Preparation, n_replicates: np.ndarray | None) -> None:
    n = found.data.values.shape[0]
    chosen = Covariates.none(n)
    if found.labels:
        # A compendium's many labels describe the differences that show the network.
        keep = 1 / 3 if n_replicates is None else np.clip(1 - 15 / n, 1 / 3, 3 / 4)
        chosen = choose(found.labels, found.survey(), keep)
    if (depth := found.depth(chosen)) is not None:
        with_depth = chosen.with_amount(depth)
        # Counts are divided by their depth already, so a few samples can do without.
        if with_depth.freedom >= (_SPARE_FREEDOM if found.model else 2):
            chosen = with_depth
    if n_replicates is not None:  # A mean of more replicates is less noisy.
        chosen = chosen.joined(binned(chosen.strata, n_replicates))
    found.correct(chosen, reflect=True, power=0.5)
