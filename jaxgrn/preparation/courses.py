"""Covariates of time series, which swap only with series of the same condition."""

from dataclasses import replace

import numpy as np

from ..core.timeline import Timeline
from .covariates import Covariates, matters, refuse
from .groups import crossed, indicators, less_means, n_groups, standardised
from .labels import NEAR_COPIES, Label
from .preparation import Preparation
from .replicates import FEWEST_GENES, MOST_COMPARED, isolated


def correct_series(found: Preparation, uses_labels: bool) -> None:
    assert found.data.times is not None
    timeline, levels = Timeline.of(found.data.times), found.survey()
    series, chosen = timeline.series, Covariates.none(len(levels))
    whole = [x for x in found.labels if _labels_series(x, timeline)]
    conditions = _conditions(whole, timeline, levels, chosen)
    if uses_labels and not chosen.used:
        conditions = _like_series(timeline, levels)
        chosen.used += [NEAR_COPIES] * (n_groups(conditions) > len(timeline.alike))
    found.timeline = replace(timeline, groups=tuple(conditions.tolist()))
    if n_groups(conditions) > len(timeline.alike):
        # Each condition's response would be in every null, and hide the edges.
        is_alone = (np.bincount(conditions)[conditions] == 1)[series]
        courses = _moments(conditions, timeline)
        chosen = chosen.joined(np.where(is_alone, -1 - series, courses))

    usual = chosen.joined(_moments(conditions, timeline))
    for label in found.labels:
        if label.name in chosen.used or label.name in chosen.unused:
            continue
        terms = label.values[:, None] if label.numeric else indicators(label.values)
        if label.kind != "other" or matters(usual, usual.joined(numbers=terms), levels):
            chosen = chosen.joined(numbers=terms)
            chosen.used.append(label.name)
        else:
            chosen.unused[label.name] = "no effect on the genes"
    if chosen.used and chosen.freedom < 2:
        refuse(chosen.used, "in these series")
    # Counts are divided by their depth, which may itself drift with time.
    if found.model is None and (depth := found.depth(chosen)) is not None:
        chosen = chosen.joined(numbers=depth[:, None])
    found.correct(chosen, reflect=False, power=0)  # Weights would bend each course.


def _labels_series(label: Label, timeline: Timeline) -> bool:
    n_parts = n_groups(crossed(timeline.series, label.values))
    return not label.numeric and n_parts == len(timeline.lengths)


def _moments(groups: np.ndarray, timeline: Timeline) -> np.ndarray:
    return crossed(groups[timeline.series], timeline.steps)


def _conditions(
    labels: list[Label], timeline: Timeline, levels: np.ndarray, chosen: Covariates
) -> np.ndarray:
    """Each series' group, cut by these labels for as long as some are left alike."""
    groups = np.array(timeline.groups)

    def noise(label: Label) -> float:
        """The variance that is left beside the label's mean courses."""
        cells = crossed(_moments(groups, timeline), label.values)
        left = less_means(standardised(levels), cells) ** 2
        return (left.sum() + 1e-9) / max(len(cells) - n_groups(cells), 1e-300)

    for label in sorted(labels, key=noise):
        own = label.values[timeline.starts]
        is_unique = len(set(own)) == len(own) and label.kind != "named"
        if label.numbers_replicates or is_unique:
            chosen.unused[label.name] = "tells the series apart"
        elif n_groups(finer := crossed(groups, own)) < len(groups):
            groups = finer
            chosen.used.append(label.name)
    return groups


def _like_series(timeline: Timeline, levels: np.ndarray) -> np.ndarray:
    """Conditions that no label gives: series that plainly share a response."""
    groups = np.array(timeline.groups)
    is_in_reach = 6 <= len(groups) <= MOST_COMPARED and levels.shape[1] >= FEWEST_GENES
    if groups.any() or not is_in_reach:
        return groups
    courses = levels.reshape(len(groups), -1)
    found = isolated(courses - courses.mean(0))
    is_alone = np.bincount(found)[found] == 1
    return groups if is_alone.mean() > 1 / 3 else found
