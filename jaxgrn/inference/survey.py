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
        some = data.columns(targets[:32])
        order = np.argsort((some / np.abs(some).max(0)).sum(1))
        rows = order[np.linspace(0, n - 1, survey.MOST_SAMPLES).astype(int)]

    def surveyed(genes: np.ndarray) -> np.ndarray:
        return np.hstack([data.columns(x)[rows] for x in blocks(data.values, genes)])

    strata = data.context.strata
    n_means = len(np.unique(strata.start)) if isinstance(strata, Strata) else 1
    own = pd.Index(data.sources).get_indexer(targets)
    freedom = len(rows) * (1 - n_means / n)
    return survey.suited(surveyed(data.sources), surveyed(targets), own, freedom)
