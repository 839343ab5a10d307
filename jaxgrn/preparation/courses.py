"""Covariates of time series, which swap only with series of the same condition."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.timeline import ENOUGH_ORDERS, Timeline
from .covariates import Covariates, refuse
from .groups import crossed, indicators, less_means, n_groups
from .labels import Label
from .preparation import Preparation


def correct_series(found: Preparation) -> None:
    assert found.data.times is not None
    timeline = Timeline.of(found.data.times)
    chosen, found.timeline = _covariates(found.labels, timeline, found.survey)
    # Counts are divided by their depth, which may itself drift with time.
    if found.model is None and (depth := found.depth(chosen)) is not None:
        chosen = chosen.joined(numbers=depth[:, None])
    found.correct(chosen, reflect=False, power=0)  # Weights would bend each course.


def _covariates(
    labels: list[Label], timeline: Timeline, survey: Callable[[], np.ndarray]
) -> tuple[Covariates, Timeline]:
    """What leaves the data, and the timeline with its groups cut by the labels."""
    series, groups = timeline.series, np.array(timeline.groups)
    chosen, whole = Covariates.none(len(series)), []
    for label in labels:
        if label.numeric or n_groups(crossed(series, label.values)) > len(groups):
            if label.kind == "other":
                chosen.unused[label.name] = "changes within a series"
                continue
            terms = label.values[:, None] if label.numeric else indicators(label.values)
            chosen = chosen.joined(numbers=terms)
            chosen.used.append(label.name)
        elif label.numbers_replicates:
            chosen.unused[label.name] = "numbers the series"
        else:
            whole.append(label)

    def moments(groups: np.ndarray) -> np.ndarray:
        return crossed(groups[series], timeline.steps)

    def noise(label: Label) -> float:
        """The variance that is left beside the label's mean courses."""
        cells = crossed(moments(groups), label.values)
        left = (less_means(levels, cells) ** 2).sum(0) / levels.var(0).clip(1e-300)
        return (left.sum() + 1e-9) / max(len(cells) - n_groups(cells), 1e-300)

    levels = survey() if len(whole) > 1 else np.zeros((len(series), 0))
    for label in sorted(whole, key=noise):
        own = label.values[timeline.starts]
        finer = crossed(groups, own)
        if n_groups(finer) < len(groups):
            groups = finer
        elif label.kind == "other" or (
            label.kind != "named" and len(set(own)) == len(own)
        ):
            chosen.unused[label.name] = "would leave no two series alike"
            continue
        chosen.used.append(label.name)
        if label.kind != "other":
            chosen = chosen.joined(numbers=indicators(label.values))
    cut = replace(timeline, groups=tuple(groups.tolist()))
    # So few orders need a rotation in time too, which would lose the responses.
    if len(cut.alike) > len(timeline.alike) and cut.orders < ENOUGH_ORDERS:
        is_alone = (np.bincount(groups)[groups] == 1)[series]
        chosen = chosen.joined(np.where(is_alone, -1 - series, moments(groups)))
    if chosen.used and chosen.freedom < 2:
        refuse(chosen.used, "in these series")
    return chosen, cut
