"""Candidate networks of rising density, and the one that was chosen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.naming import printable, quoted
from ..scoring.accuracy import evaluate, true_links_per_gene
from . import canvas
from .canvas import BLUE, GREEN, GREY, INK, ORANGE, PINK

_CURVES: dict[str, tuple[str, dict[str, Any]]] = {
    "grnic": ("GRNIC = K + L", {"color": INK, "linewidth": 2}),
    "K": ("K: regulators", {"color": BLUE, "linestyle": "-."}),
    "L": ("L: error", {"color": ORANGE}),
    "L_shuffled": ("L, shuffled", {"color": ORANGE, "linestyle": ":"}),
    "agreement": ("agreement", {"color": PINK, "linewidth": 2, "linestyle": "--"}),
    "f1": ("F1", {"color": GREEN, "linewidth": 2}),
}
_DENSITY = "Links per gene"


def sparsity(
    result: xr.Dataset, truth: Any = None, *, ax: Axes | None = None
) -> Figure:
    """Draw GRNIC and its terms over the candidates, and mark the one chosen.

    Args:
        result: What `jg.select_sparsity` returns.
        truth: As for `jg.evaluate`. It adds each candidate's F1, and stars the best.
        ax: Where to draw.
    """
    _check(result)
    curves = {name: result[name].values for name in _CURVES if name in result}
    if truth is not None:
        curves["f1"] = _f1(result, truth)
    density, chosen = result["links_per_gene"].values, result.attrs["chosen"]
    order = np.argsort(density, kind="stable")
    figure, ax = canvas.panel(ax, (7, 3.9))
    entries = {}
    for name, values in curves.items():
        label, style = _CURVES[name]
        (entries[label],) = ax.plot(density[order], values[order], **style)
    criterion = result.attrs["criterion"]
    canvas.guide(ax, density[chosen], "x")
    (entries["chosen"],) = ax.plot(
        density[chosen], curves[criterion][chosen], "o", color=INK, mfc="white", ms=8
    )
    if truth is not None:
        best = curves["f1"].argmax()
        (entries["best F1"],) = ax.plot(
            density[best], curves["f1"][best], "*", color=GREEN, ms=13, mec="white"
        )
    picked = f"{result['links'].values[chosen]:,} links chosen by {criterion}"
    heading = f"{result.attrs['method']}: {picked.replace('grnic', 'GRNIC')}"
    canvas.annotate(ax, _DENSITY, "Score", heading)
    canvas.legend(ax, entries)
    return figure


def sparsity_choices(results: Mapping[str, xr.Dataset], truth: Any) -> Figure:
    """Compare the F1 and density of each chosen network with its best candidate's.

    Args:
        results: What `jg.select_sparsity` returned, by label.
        truth: As for `jg.evaluate`, or a dict of such with the same labels.
    """
    if isinstance(results, xr.Dataset) or not (
        isinstance(results, Mapping) and results
    ):
        raise TypeError("`results` must be a dict such as {'lasso': result}.")
    truths = truth if isinstance(truth, Mapping) else dict.fromkeys(results, truth)
    if missing := [label for label in results if label not in truths]:
        raise ValueError(f"`truth` has no network for {quoted(missing)}.")
    size = 2.8, 0.35 * len(results) + 0.4
    figure, axes = canvas.panels(1, 2, size, margin=(2.4, 0.7), sharey=True)
    left, right = axes[0]
    marks: dict[str, dict[str, Any]] = {
        "chosen": {"colour": BLUE, "fillstyle": "none", "ms": 10, "mew": 1.6},
        "best F1": {"colour": ORANGE, "marker": "*", "ms": 9},
        "truth": {"colour": INK, "marker": "|", "ms": 13, "mew": 1.6},
    }

    def mark(panel: Axes, kind: str, x: float, row: int) -> None:
        point = panel.add_line(canvas.symbol(**marks[kind], clip_on=False))
        point.set_data([x], [row])

    for row, (label, result) in enumerate(results.items()):
        _check(result)
        f1, density = _f1(result, truths[label]), result["links_per_gene"].values
        picks = [result.attrs["chosen"], f1.argmax()]
        for panel, values in (left, f1), (right, density):
            panel.plot(values[picks], [row, row], color=GREY, linewidth=0.8)
            for kind, pick in zip(marks, picks, strict=False):
                mark(panel, kind, values[pick], row)
        mark(right, "truth", true_links_per_gene(result, truths[label]), row)
    left.set_yticks(range(len(results)), map(printable, results), **canvas.PLAIN)
    left.set(xlabel="F1", xlim=(0, 1), ylim=(len(results) - 0.5, -0.5))
    right.relim()
    right.set(xlabel=_DENSITY, xlim=(0, 1.1 * right.dataLim.xmax))
    entries = {kind: canvas.symbol(**style) for kind, style in marks.items()}
    canvas.legend(axes, entries, labelspacing=1.1)
    return figure


def _check(result: xr.Dataset) -> None:
    if not isinstance(result, xr.Dataset) or "grnic" not in result:
        raise ValueError("This picture needs what `jg.select_sparsity` returns.")
    links = result["links"].values
    chosen = result.attrs.get("chosen", links.size)
    # `chosen` is a place, which a slice of the candidates would shift.
    if not (links.ndim and chosen < links.size) or (
        "selected" in result and (result["selected"] == 1).sum() != links[chosen]
    ):
        raise ValueError(
            "This picture needs the whole result of `jg.select_sparsity`, not a slice."
        )


def _f1(result: xr.Dataset, truth: Any) -> np.ndarray:
    return evaluate(result["candidates"].assign_attrs(result.attrs), truth)["f1"].values
