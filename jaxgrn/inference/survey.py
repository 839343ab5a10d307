"""What the default method learns from a dataset on the host, before any kernel runs."""

import numpy as np
import pandas as pd

from ..core.matrices import blocks
from ..core.strata import Strata
from ..engine.dataset import Dataset
from ..methods.mixed import survey
from ..methods.mixed.method import Mixed


def suited_to(data: Dataset) -> Mixed:
    """No order of the genes or of the samples changes which of them are surveyed."""
    ids, n = data.context.ids, data.shape.samples
    targets = data.targets[np.argsort(ids[data.targets])[: survey.MOST_TARGETS]]
    rows = np.arange(n)
    if n > survey.MOST_SAMPLES:
        weights = 1 + ids / 2**32  # So that only equal samples tie.
        marks = np.zeros(n)
        for genes in blocks(data.values, targets):
            x = data.columns(genes)
            marks += x @ (weights[genes] / np.abs(x).max(0))
        order = np.argsort(marks)
        rows = order[np.linspace(0, n - 1, survey.MOST_SAMPLES).astype(int)]

    def surveyed(genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those that vary in the chosen samples, and their values."""
        x = np.hstack([data.columns(x)[rows] for x in blocks(data.values, genes)])
        return genes[moves := np.ptp(x, 0) > 0], x[:, moves]

    (sources, x), (targets, y) = surveyed(data.sources), surveyed(targets)
    if not (len(sources) and len(targets)):
        return survey.NO_BACKGROUND
    strata = data.context.strata
    n_means = len(np.unique(strata.start)) if isinstance(strata, Strata) else 1
    own = pd.Index(sources).get_indexer(targets)
    freedom = len(rows) * (1 - n_means / n)
    return survey.suited(x, y, own, freedom)
