"""`prepare`: from an `Expression` to what is inferred on, and what its nulls keep."""

from typing import Any

import numpy as np

from ..core.expression import Expression
from . import measurements, screens
from .courses import correct_series
from .labels import from_names, read_labels, wanted_names
from .measurements import Measurements
from .preparation import Preparation
from .record import Record
from .samples import correct_samples, join_replicates


def prepare(
    expression: Expression, normalize: Any, covariates: Any, tests: bool = False
) -> Preparation:
    """Correct for what is not the network. `tests` is for the knockdown test."""
    record, wanted = Record(), wanted_names(covariates, expression.obs)
    data, record.counts = measurements.as_counts(Measurements.of(expression), normalize)
    data = screens.with_guides(data, expression.genes, record, tests)
    guesses = normalize.lower() == "auto"
    if record.counts or guesses:
        failed = measurements.has_failed(data, bool(record.counts))
        names = data.obs.index + 1 if expression.samples is None else data.obs.index
        data, record.failed = data.rows(~failed), list(map(str, names[failed]))

    labels, record.unused = read_labels(data.labels, wanted)
    found = Preparation(data, measurements.moving(data.values), record, labels, guesses)
    if record.counts:
        found.leave_out_rare(np.array(expression.genes, object))
    if not found.usable.any():
        return found
    if screens.is_bulk(data):
        screens.correct_bulk(found)
        return found
    if record.counts:
        found.log_counts()
    if data.times is not None:
        correct_series(found, bool(wanted))
    elif data.guides is not None:
        screens.correct_cells(found, tests)
    else:
        if "auto" in wanted:
            found.labels += from_names(data.obs.index)
        correct_samples(found, join_replicates(found) if wanted else None)
    return found
