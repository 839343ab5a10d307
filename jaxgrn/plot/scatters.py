"""One score against another, with a panel for each method."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from .. import analyses
from ..analyses import landscapes as roughness
from ..analyses.quadrants import thresholds
from ..analyses.tables import KINETICS, choice, levels, require_variation
from ..data.edges import ENDS
from . import canvas, facets
from .canvas import BLUE, GREY, LABELS, MARKERS, ORANGE, PALE

_MOST_POINTS = 20_000
_SIZE = 2.9, 2.9
_CORNERS = {"difficult": (0, 0), "chance": (1, 0), "deceived": (0, 1), "right": (1, 1)}
_COMBINATIONS = {"synergistic": BLUE, "antagonistic": ORANGE, "additive": GREY}


def scores(
    result: xr.Dataset,
    x: str = "iw",
    y: str = "es",
    *,
    by: str | None = None,
    edges: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw two scores against each other, with a point for each edge of each network.

    Args:
        result: What `confidence`, `sweep` or `validate` returns.
        x: `"iw"`, `"nw"`, `"es"` or `"ers"`.
        y: Another of them.
        by: The factor that sets the colour. By default, whether an edge is selected.
        edges: For a sweep, (source, target) pairs; by default the gate's two.
        ax: Where to draw, if there is one method.
    """
    x, y = (facets.score_in(result, name) for name in (x, y))
    grid = _scatter(_gathered(result, [x, y], edges), x, y, by, ax)
    canvas.annotate(grid.axes, LABELS[x], LABELS[y], facets.caption(result))
    return grid.figure


def quadrants(
    result: xr.Dataset,
    threshold: float | Mapping[str, float] = 0.5,
    *,
    confidence: str = "ers",
    by: str | None = None,
    average: bool = True,
    edges: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw confidence against weight, divided as `jg.analyses.quadrants` divides them.

    Where the result has a `truth`, only true edges are drawn, and the quadrants are
    named.

    Args:
        result: What `confidence`, `sweep` or `validate` returns.
        threshold: The IW above which an edge is called, or a dict of them by method.
        confidence: `"ers"` or `"es"`.
        by: The factor that sets the colour.
        average: Draw the mean of each landscape, not each of its points.
        edges: For a sweep, (source, target) pairs; by default the gate's two.
        ax: Where to draw, if there is one method.
    """
    y = facets.score_in(result, choice(confidence, canvas.CONFIDENCES, "confidence"))
    data, labels = _gathered(result, ["iw", y], edges), (LABELS["iw"], LABELS[y])
    if "truth" in data:
        if not data["truth"].any():
            raise ValueError(
                "None of these edges is true. Choose others, or use `scores`."
            )
        data = data[["iw", y]].where(data["truth"] != 0)
    if average and (kinetics := [k for k in KINETICS if k in data.dims]):
        data, labels = data.mean(kinetics), ("Mean IW", f"Mean {y.upper()}")
    methods = (
        levels(data, "method")
        if "method" in data.coords
        else [result.attrs.get("method", "the method")]
    )
    cuts = thresholds(threshold, methods)
    grid = _scatter(data, "iw", y, by, ax)
    for (panel, _), method in zip(grid.cells, methods, strict=True):
        cut = cuts[method]
        canvas.guide(panel, cut, "x")
        reach = max(panel.get_xlim()[1], 1.3 * cut)
        panel.set_xlim(-0.04 * reach, reach)
        if "truth" in result:
            _name_corners(panel)
    canvas.annotate(grid.axes, *labels, facets.caption(result))
    return grid.figure


def speckling(
    result: xr.Dataset,
    score: str = "ers",
    *,
    by: str | None = "noise",
    edges: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw each landscape's mean score against its `jg.speckling`.

    The arguments are those of `scores`, for what `jg.sweep` returns.
    """
    score = facets.score_in(result, score)
    for k in KINETICS:
        require_variation(result, "speckling", k)
    values = facets.by_edge(result, [score], edges)[score]
    data = xr.Dataset(
        {"speckling": roughness.speckling(values), score: values.mean(KINETICS)}
    )
    grid = _scatter(data, "speckling", score, by, ax, sharex=True)
    labels = f"Speckling of {score.upper()}", f"Mean {score.upper()}"
    canvas.annotate(grid.axes, *labels, facets.caption(result))
    return grid.figure


def interventions(
    result: xr.Dataset,
    *,
    score: str = "ers",
    baseline: str = "step",
    tolerance: float = 0.01,
    edges: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the effects of other profiles and of the hidden node, and how they combine.

    The arguments are those of `jg.analyses.interventions`; `edges` are by default the
    gate's.
    """
    score, pairs = facets.score_in(result, score), facets.edge_pairs(result, edges)
    genes = zip(ENDS, zip(*pairs, strict=True), strict=True)
    narrow = {end: sorted(set(names)) for end, names in genes if end in result.dims}
    table = analyses.interventions(
        result.sel(narrow), score=score, baseline=baseline, tolerance=tolerance
    )
    table = table[table.set_index(ENDS).index.isin(pairs)]
    facets.require_values(xr.DataArray(table["interaction"].to_numpy()))
    profiles = {
        name: MARKERS[i % len(MARKERS)]
        for i, name in enumerate(table["profile"].unique())
    }
    grid = facets.grid(result, [], ["method"], _SIZE, ax)
    for panel, cell in grid.cells:
        own = table[table["method"] == cell["method"].item()]
        for profile, rows in own.groupby("profile"):
            panel.scatter(
                rows["profile_effect"],
                rows["hidden_node_effect"],
                s=22,
                c=rows["combination"].map(_COMBINATIONS).tolist(),
                marker=profiles[profile],
                alpha=0.8,
                linewidths=0,
            )
        panel.locator_params(nbins=5)
        for axis in "xy":
            canvas.guide(panel, 0, axis)
    change = f"Change in {score.upper()} from the"
    canvas.annotate(
        grid.axes, f"{change} profile", f"{change} hidden node", facets.caption(result)
    )
    entries = {name: canvas.symbol(c) for name, c in _COMBINATIONS.items()}
    for name, marker in profiles.items():
        entries[name] = canvas.symbol(canvas.INK, marker, fillstyle="none")
    canvas.legend(grid.axes, entries)
    return grid.figure


def _gathered(result: xr.Dataset, names: list[str], edges: Any) -> xr.Dataset:
    names = [*dict.fromkeys(names), *(n for n in ("truth", "selected") if n in result)]
    if "motif" in result.coords:
        return facets.by_edge(result, names, edges)
    if edges is not None:
        raise ValueError("`edges` is for sweeps. Narrow other results with `.sel`.")
    return result[names]


def _scatter(
    data: xr.Dataset,
    x: str,
    y: str,
    by: str | None,
    ax: Axes | None,
    sharex: bool = False,
) -> facets.Grid:
    facets.require_values(data[x] + data[y])
    group, names, colours = xr.DataArray(0), [], [BLUE]
    if by is not None:
        by = facets.factor(by)
        data = facets.dimension(data, by)
        names = levels(data, by)
        group, colours = xr.DataArray(range(len(names)), dims=by), canvas.palette(names)
    elif "selected" in data:
        group, colours = (data["selected"] == 1).astype(int), [PALE, BLUE]
        names = ["not selected", "selected"]
    data = data.assign(group=group)
    # Methods weigh edges on different scales, so only confidences share an axis.
    shared = {"sharex": sharex, "sharey": y in canvas.CONFIDENCES}
    grid = facets.grid(data, [], ["method"], _SIZE, ax, **shared)
    for panel, cell in grid.cells:
        xs, ys, groups = (
            v.values.ravel() for v in xr.broadcast(cell[x], cell[y], cell["group"])
        )
        # In random order, so that no group is buried, and a sample stands for them all.
        drawn = np.flatnonzero(np.isfinite(xs) & np.isfinite(ys))
        sampled = len(drawn) > _MOST_POINTS
        drawn = np.random.default_rng(0).permutation(drawn)[:_MOST_POINTS]
        dots = panel.scatter(xs[drawn], ys[drawn], linewidths=0, rasterized=sampled)
        dots.set_facecolor(to_rgba_array(colours)[groups[drawn]])
        crowded = len(drawn) > 1000
        dots.set(sizes=[5 if crowded else 18], alpha=0.5 if crowded else 0.85)
        if sampled:
            note = f"{panel.get_title()} (a sample of {_MOST_POINTS:,})"
            canvas.title(panel, note.strip())
        canvas.mark_neutral(panel, x, "x")
        canvas.mark_neutral(panel, y, "y")
    if names:
        keys = zip(map(facets.level, names), map(canvas.symbol, colours), strict=True)
        canvas.legend(grid.axes, dict(keys), by or "")
    return grid


def _name_corners(ax: Axes) -> None:
    ax.set_ylim(-0.12, 1.12)  # Room for the names, clear of any point.
    for name, (right, high) in _CORNERS.items():
        ax.text(
            0.02 + 0.97 * right,
            0.015 + 0.98 * high,
            name,
            ha="right" if right else "left",
            va="top" if high else "bottom",
            color=GREY,
            size="small",
            style="italic",
            transform=ax.transAxes,
        )
