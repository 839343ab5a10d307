"""Differences between conditions, and between rules, where the truth is known."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..analyses.fan_in import fan_in_contrasts
from ..analyses.rules import compare_rules
from . import canvas, facets
from .canvas import BLUE, GREY, ORANGE, PALE
from .curves import RULE_LABELS

_SIGNIFICANT = 0.05
_VERDICTS = {
    f"higher, p < {_SIGNIFICANT}": BLUE,
    f"lower, p < {_SIGNIFICANT}": ORANGE,
    "neither": PALE,
}


def fan_in(
    result: xr.Dataset,
    between: str = "interval",
    *,
    score: str = "ers",
    ax: Axes | None = None,
) -> Figure:
    """Draw the differences of `jg.analyses.fan_in_contrasts` in falling order.

    A dotted line marks where a method's differences stop being positive.
    """
    table = fan_in_contrasts(result, between, score=score)
    if table.empty:
        raise ValueError(
            "There is nothing to compare. It takes a gene with two responding parents "
            "and, between intervals, two intervals."
        )
    if between.lower() == "interval":
        pair = table["interval"] + " minus " + table["versus"]
    else:
        pair = "unstimulated minus stimulated parent"
    groups = table.assign(pair=pair).groupby("pair")
    methods = result["method"].values.tolist()
    colours = dict(zip(methods, canvas.palette(methods), strict=True))
    figure, axes = canvas.panels(1, len(groups), (2.9, 2.4), ax, sharey=True)
    for panel, (name, rows) in zip(axes.flat, groups, strict=True):
        for method, own in rows.groupby("method"):
            values, colour = own["difference"].to_numpy(), colours[method]
            steps = np.linspace(0, 100, len(values) + 1)
            panel.stairs(values, steps, baseline=None, color=colour, linewidth=1.5)
            panel.axvline(100 * np.mean(values > 0), color=colour, ls=":", linewidth=1)
        canvas.guide(panel, 0)
        canvas.title(panel, name)
    canvas.annotate(axes, "Fan-in edges (%)", f"Difference in {score.upper()}")
    lines = {method: Line2D([], [], color=c) for method, c in colours.items()}
    canvas.legend(axes, lines)
    return figure


def rules(result: xr.Dataset, *, density: float = 0.2) -> Figure:
    """Draw how each rule changes sensitivity and specificity from those of the elbow.

    Bars are the means of `jg.analyses.compare_rules`, whose arguments these are,
    and whiskers its standard deviations.
    """
    table = compare_rules(result, density=density).query("rule != 'elbow'")
    groups = table.groupby("method", sort=False)
    figure, axes = canvas.panels(
        len(groups), 2, (2.6, 2.3), margin=(3.6, 0.9), sharex=True, sharey=True
    )
    for pair, (method, rows) in zip(axes, groups, strict=True):
        names = rows["rule"].map(RULE_LABELS | {"density": f"top {density:.0%}"})
        names = names.mask(rows["by_weight"], "by IW, as many as " + names)
        places = -np.arange(len(rows)) - 0.5 * rows["by_weight"].to_numpy()
        for panel, rate in zip(pair, ("sensitivity", "specificity"), strict=True):
            tests = [
                rows[f"{rate}_p_{way}"] < _SIGNIFICANT for way in ("higher", "lower")
            ]
            panel.barh(
                places,
                rows[f"{rate}_change"],
                xerr=rows[f"{rate}_sd"].fillna(0),
                color=np.select(tests, [BLUE, ORANGE], PALE),
                error_kw={"ecolor": GREY, "elinewidth": 0.8},
            )
            panel.set_yticks(places, names)
            canvas.guide(panel, 0, "x")
            canvas.title(panel, f"{method}: {rate}")
    canvas.annotate(axes, "Change from the elbow rule", heading=facets.caption(result))
    canvas.legend(axes, {name: canvas.symbol(c, "s") for name, c in _VERDICTS.items()})
    return figure
