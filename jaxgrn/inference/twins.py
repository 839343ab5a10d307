"""Naming the selected sources that the data cannot tell apart."""

from typing import Any

import numpy as np

from ..core.naming import quoted
from ..core.notices import note
from ..methods.mixed.method import Mixed
from ..methods.mixed.survey import unit_columns
from ..methods.mixed.twins import are_twins
from .problem import Problem

_MOST_NAMED = 20


def twins_of(problem: Problem, selected: np.ndarray) -> dict[str, Any]:
    """The coordinate `twins`, if any twins are selected for the same target."""
    if not isinstance(problem.method, Mixed):
        return {}
    rows = np.flatnonzero(selected[:, selected.sum(0) > 1].any(1))
    if not len(rows):
        return {}
    from scipy.sparse.csgraph import connected_components  # Slow to import.

    x = unit_columns(problem.dataset.columns(problem.sources[rows]))
    names = problem.labels["source"]
    labels = np.full(len(names), "", object)
    groups = connected_components(are_twins(x.T @ x, len(x)), directed=False)[1]
    for number in np.flatnonzero(np.bincount(groups) > 1):
        group = rows[groups == number]
        if (selected[group].sum(0) > 1).any():
            more = [f"{len(group) - _MOST_NAMED} more"] * (len(group) > _MOST_NAMED)
            labels[group] = " or ".join(sorted(names[group])[:_MOST_NAMED] + more)
    if not (named := sorted(set(labels) - {""})):
        return {}
    note(
        f"These regulators are too alike to tell apart: {quoted(named)}. Where "
        "several of a group are selected for a target, one of them may be its only "
        "source. The result names the groups in `twins`."
    )
    return {"twins": ("source", labels)}
