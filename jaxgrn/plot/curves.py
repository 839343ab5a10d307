"""A ranking of edges, and where each rule for choosing them lands."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analyses.tables import require_levels
from ..data.edges import check_top, one_network
from ..scoring.accuracy import curves
from ..scoring.rules import DEFAULT_Q, PAPER_RULES, select
from . import canvas, facets
from .canvas import BLUE, COLOURS, GREY, INK, LABELS, MARKERS, ORANGE

RULE_LABELS = {
    "fdr": f"q ≤ {DEFAULT_Q}",
    "elbow": "elbow",
    "es": "ES > 0.5",
    "ers": "ERS > 0.5",
    "elbow_ers": "elbow and ERS",
    "es_ers": "ES and ERS",
}
_NEEDS = {rule: set(tests) - {"elbow"} for rule, tests in PAPER_RULES.items()}
_NEEDS["fdr"] = {"q"}


def accuracy(result: xr.Dataset | xr.DataArray, truth: Any) -> Figure:
    """Draw the ROC and precision-recall curves of the weights, with the rules marked.

    Args:
        result: What `confidence`, `infer` or `select_sparsity` returns.
        truth: As for `jg.evaluate`: a [source, target] matrix, or a file.
    """
    scores = _inferred(result)
    areas, curve, points = curves(scores, truth, _selections(scores))
    recall, precision = (
        np.append(0, curve["sensitivity"]),
        curve["precision"].to_numpy(),
    )
    figure, axes = canvas.panels(1, 2, (3.4, 3.2), margin=(1.9, 0.6))
    left, right = axes[0]
    left.plot(np.append(0, 1 - curve["specificity"]), recall, color=INK)
    left.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
    right.step(recall, np.append(precision[0], precision), color=INK)
    canvas.guide(right, precision[-1])  # With every edge called, which is chance.
    entries = {}
    for (label, rule), colour, marker in zip(
        points.iterrows(), COLOURS, MARKERS, strict=False
    ):
        style: dict[str, Any] = {
            "color": colour,
            "fillstyle": "none",
            "ms": 8,
            "mew": 1.8,
        }
        left.plot(1 - rule["specificity"], rule["sensitivity"], marker, **style)
        (entries[f"{label} ({rule['called']:,.0f})"],) = right.plot(
            rule["sensitivity"], rule["precision"], marker, **style
        )
    for panel in axes.flat:
        panel.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
    canvas.annotate(
        left, "1 - specificity", "Sensitivity", f"AUROC {areas['auroc']:.2f}"
    )
    canvas.annotate(right, "Recall", "Precision", f"AUPR {areas['aupr']:.2f}")
    canvas.legend(axes, entries, "rule (edges)")
    return figure


def ranking(result: xr.Dataset | xr.DataArray, top: int | None = 200) -> Figure:
    """Draw the edges in order of weight, with their confidence and who keeps them.

    Args:
        result: What `confidence`, `infer` or `select_sparsity` returns.
        top: Draw only this many of the heaviest; the rules still see every edge.
    """
    check_top(top)
    scores = _inferred(result)
    weights, selections = scores["iw"].values.ravel(), _selections(scores)
    n_edges = np.isfinite(weights).sum()
    order = np.argsort(-weights, kind="stable")[:n_edges][:top]
    ranks = np.arange(1, len(order) + 1)
    confidences = [name for name in canvas.CONFIDENCES if name in scores]
    heights = [0.2 * len(selections) + 0.1, 2, *[1.5] * bool(confidences)]
    size = 6, sum(heights) / len(heights)
    figure, axes = canvas.panels(
        len(heights), 1, size, sharex=True, height_ratios=heights
    )
    strip, curve, *rest = axes.flat
    for row, chosen in enumerate(selections.values()):
        kept = ranks[chosen.ravel()[order]]
        strip.broken_barh(
            [(rank - 0.5, 1) for rank in kept], (row - 0.3, 0.6), color=INK
        )
    strip.set_yticks(range(len(selections)), selections)
    strip.set(ylim=(len(selections) - 0.5, -0.5), frame_on=False)
    strip.tick_params(length=0)
    shown = f", among the heaviest {len(order):,} of {n_edges:,}"
    canvas.title(strip, "Edges kept by each rule" + shown * (len(order) < int(n_edges)))
    curve.plot(ranks, weights[order], color=INK, marker=".", markersize=4, linewidth=1)
    curve.set(ylabel=LABELS["iw"], ylim=(0, None))
    if (elbow := selections[RULE_LABELS["elbow"]].sum()) < len(order):
        canvas.guide(curve, elbow + 0.5, "x")
    for panel in rest:
        dots = {}
        for name, style in zip(confidences, ("o", "x"), strict=False):
            colour = ORANGE if name == "es" else BLUE
            values = scores[name].values.ravel()[order]
            (dots[name.upper()],) = panel.plot(ranks, values, style, color=colour, ms=3)
        canvas.mark_neutral(panel, confidences[0])
        panel.set_ylabel("Confidence")
        canvas.legend(panel, dots)
    axes[-1, 0].set_xlabel("Rank by weight")
    axes[-1, 0].xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _inferred(result: xr.Dataset | xr.DataArray) -> xr.Dataset:
    scores = one_network(result).assign_attrs(result.attrs)
    require_levels(scores)
    facets.require_values(scores["iw"])
    return scores


def _selections(scores: xr.Dataset) -> dict[str, np.ndarray]:
    """The edges of each rule that the result has the scores for, and its own."""
    chosen = {
        label: select(scores, rule).values
        for rule, label in RULE_LABELS.items()
        if _NEEDS[rule] <= set(scores)
    }
    if "selected" in scores:
        own = scores["selected"].values == 1
        if not np.array_equal(own, chosen.get(RULE_LABELS["fdr"], ())):
            return {"selected": own} | chosen
    return chosen
