"""Distributions: of an edge's weight in the nulls, and of a score over kinetics."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analyses.tables import KINETICS, require_levels, require_variation
from . import canvas, facets
from .canvas import BLUE, INK, LABELS, PALE
from .facets import Factors

_BINS = 40


def null_distribution(nulls: xr.DataArray, *, ax: Axes | None = None) -> Figure:
    """Draw each edge's weights in the nulls, and its weight in the data.

    Args:
        nulls: What `jg.null_weights` returns.
        ax: Where to draw, if there is one edge.
    """
    if not isinstance(nulls, xr.DataArray) or not {"iw", "es"} <= set(nulls.coords):
        raise TypeError(
            "A result keeps no null weights. Get those of a few edges with "
            "`jg.null_weights(data, method, edges)`, and pass them."
        )
    require_levels(nulls)
    if "null" not in nulls.dims:
        raise ValueError("A distribution needs the dimension `null`. Keep all of it.")
    edges = list(nulls.transpose("edge", "null")) if "edge" in nulls.dims else [nulls]
    figure, axes = canvas.wrapped(len(edges), (3.0, 2.4), ax)
    for panel, edge in zip(axes, edges, strict=True):
        iw = float(edge["iw"])
        reach = max(iw, float(edge.max())) or 1
        panel.hist(edge.values, np.linspace(0, reach, _BINS + 1), color=PALE)
        panel.axvline(iw, color=BLUE, linewidth=2)
        side = 1 if iw < reach / 2 else -1
        panel.annotate(
            f"data: {iw:.2g}\nES {float(edge['es']):.3g}",
            (iw, 1),
            (5 * side, -2),
            xycoords=panel.get_xaxis_transform(),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="top",
            color=BLUE,
        )
        panel.margins(y=0.25)
        panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        canvas.title(panel, facets.arrow(edge["source"].item(), edge["target"].item()))
    canvas.annotate(axes, "Weight", f"Nulls, of {nulls.sizes['null']:,}")
    return figure


def violins(
    result: xr.Dataset,
    by: str = "interval",
    *,
    score: str = "ers",
    across: str = "motif",
    rows: Factors = "method",
    columns: Factors = "edge",
    edges: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the distribution of a score over each landscape; a dot is its mean.

    Args:
        result: What `jg.sweep` returns. Factors not named here stay at their first
            level.
        by: The factor that sets the colour.
        score: `"iw"`, `"nw"`, `"es"` or `"ers"`.
        across: The factor along each panel.
        rows: The factors down the figure.
        columns: The factors across it.
        edges: (source, target) pairs; by default the gate's two.
        ax: Where to draw, if there is one panel.
    """
    score = facets.score_in(result, score)
    require_variation(result, "violins", *KINETICS)
    by = facets.factor(by)
    _, along, down, sideways = facets.factors(by, across, rows, columns)
    data = facets.by_edge(result, [score], edges, [by, *along, *down, *sideways])[score]
    across = along[0] if along else by
    data = facets.dimension(facets.dimension(data, by), across)
    levels, places = data[by].values.tolist(), data[across].values.tolist()
    colours, abreast = canvas.palette(levels), len(levels) if along else 1
    size = max(2.2, 0.27 * len(places) * (abreast + 1)), 1.7
    grid = facets.grid(data, down, sideways, size, ax, sharey="row")
    for panel, cell in grid.cells:
        for place in range(len(places)):
            for slot in range(abreast):
                which = slot if along else place
                values = cell.isel({across: place, by: which}).values
                at = place + 0.8 * ((slot + 0.5) / abreast - 0.5)
                _violin(panel, values, at, 0.75 / abreast, colours[which])
        panel.set_xticks(range(len(places)), map(facets.level, places), **canvas.PLAIN)
        panel.set_xlim(-0.55, len(places) - 0.45)
        canvas.mark_neutral(panel, score)
    canvas.annotate(grid.axes, across, LABELS[score], facets.caption(data))
    if along:
        keys = (canvas.symbol(colour, "s") for colour in colours)
        canvas.legend(
            grid.axes, dict(zip(map(facets.level, levels), keys, strict=True)), by
        )
    return grid.figure


def _violin(ax: Axes, values: np.ndarray, at: float, width: float, colour: Any) -> None:
    values = values[np.isfinite(values)].astype(float)
    if not len(values):
        return
    if np.ptp(values) > 0:
        parts: Any = ax.violinplot([values], [at], widths=width, showextrema=False)
        parts["bodies"][0].set(color=colour, alpha=0.9, linewidth=0.8)
    else:  # A uniform landscape has no density.
        ax.plot([at - width / 2, at + width / 2], values[[0, 0]], color=colour)
    ax.plot(at, values.mean(), "o", color="white", markeredgecolor=INK, markersize=3.5)
