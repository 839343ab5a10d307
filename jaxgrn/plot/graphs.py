"""Networks, drawn as genes and arrows."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .. import analyses
from ..analyses.tables import choice, levels, require, require_levels
from ..core.naming import count
from ..data.edges import ENDS, check_top, edge_table, in_network, one_network
from . import arrows, canvas, facets
from .arrows import Positions
from .canvas import GREY, LABELS

_LEGIBLE_EDGES, _UNSELECTED_EDGES, _MOST_EDGES = 150, 15, 1000
_DIRECTED = {1: "raises", -1: "lowers", 0: "no sign"}
_MUTUAL = {1: "move together", -1: "move apart", 0: "linked"}


def network(
    result: xr.Dataset | xr.DataArray,
    top: int | None = None,
    *,
    confidence: str = "ers",
    positions: Positions | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw edges with their confidence as colour, weight as width and sign as head.

    Args:
        result: What `confidence`, `infer`, `select` or `select_sparsity` returns, one
            network of a sweep, or a known network such as `model.truth`.
        top: Draw this many of the best edges, dashed unless they are selected. By
            default the selected edges are drawn, up to 150.
        confidence: `"ers"` or `"es"`.
        positions: An (x, y) for each gene. By default linked genes are placed close.
        ax: Where to draw.
    """
    confidence = choice(confidence, canvas.CONFIDENCES, "confidence score")
    if isinstance(result, xr.DataArray) and result.dtype == bool:
        result = result.astype(np.float32)
    scores = one_network(result)
    require_levels(scores)
    scores["iw"] = scores["iw"].where(scores["source"] != scores["target"])
    edges, heading = _edges_to_draw(scores, top)
    side = min(11, 4.6 + 0.06 * max(0, len(arrows.genes_of(edges)) - 15))
    figure, ax = canvas.panel(ax, (1.45 * side, side))

    if mutual := _is_symmetric(scores["iw"]):
        edges = edges[~pd.DataFrame(np.sort(edges[ENDS].values)).duplicated().values]
        heading += f", as {count(len(edges), 'pair')} with no direction"
    signs = edges["sign"] if "sign" in edges else pd.Series(0, edges.index)
    style = edges[ENDS].assign(
        size=edges["iw"] / edges["iw"].max(),
        head=signs.map(_MUTUAL if mutual else _DIRECTED),
        solid=edges.get("selected", True),
        colour=GREY,
    )
    if confidence in edges:
        colours = canvas.shades(confidence)
        style["colour"] = list(colours.to_rgba(edges[confidence].to_numpy()))
        canvas.colour_bar(ax, colours, LABELS[confidence])
    arrows.draw(ax, style, arrows.layout(edges, ax) if positions is None else positions)
    canvas.title(ax, heading)
    _explain(ax, style, edges["iw"])
    return figure


def robustness(
    result: xr.Dataset,
    to: str = "kinetics",
    *,
    tolerance: float = 0.05,
    motif: str | None = None,
    gate: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw how far each edge's IW (as width) and ERS (as colour) vary, by method.

    `result`, `to` and `tolerance` are those of `jg.analyses.robustness`. The landscape
    drawn has this `motif` and `gate`, by default those with the most points behind
    them, and the first level of each other factor.
    """
    require(result)
    result = facets.first_levels(result, ["method", "motif", "gate"])
    table = analyses.robustness(result, to, tolerance=tolerance)
    for factor, name in ("motif", motif), ("gate", gate):
        if name is not None:
            table = table[table[factor] == choice(name, levels(result, factor), factor)]
    if table.empty:
        raise ValueError(
            "No network there has been inferred or has a twin. Choose another `motif` "
            "or `gate`, other levels with `.sel`, or a larger `tolerance`."
        )
    landscapes = table.groupby(["motif", "gate"], sort=False)
    motif, gate = landscapes["n_points"].sum().idxmax()
    table = landscapes.get_group((motif, gate))
    shown = facets.first_levels(result, ["method"]).assign_coords(
        motif=motif, gate=gate
    )
    grid = facets.grid(shown, [], ["method"], (2.9, 2.9), ax, margin=(1.2, 1))
    colours = canvas.shades("ers_std", table["ers_std"])
    positions = nx.circular_layout(arrows.genes_of(table))
    for panel, cell in grid.cells:
        edges = table[table["method"] == cell["method"].item()]
        style = edges[ENDS].assign(
            size=(edges["iw_std"] / edges["iw_std"].max()).fillna(0),
            head="no sign",
            solid=edges["iw_std"] > 0,
            colour=list(colours.to_rgba(edges["ers_std"].to_numpy())),
        )
        arrows.draw(panel, style, positions)
    canvas.colour_bar(grid.axes, colours, "SD of ERS")
    key = "Width: SD of IW, dashed if 0"
    canvas.annotate(grid.axes, key, heading=facets.caption(shown))
    return grid.figure


def _edges_to_draw(scores: xr.Dataset, top: int | None) -> tuple[pd.DataFrame, str]:
    check_top(top)
    if top is not None and top > _MOST_EDGES:
        raise ValueError(
            f"A picture holds at most {_MOST_EDGES:,} edges. Lower `top`, or write a "
            ".graphml file with `jg.write` and open it in Cytoscape."
        )
    total = int(in_network(scores).sum())
    if top is None and total:
        kept = scores.assign(iw=scores["iw"].where(in_network(scores)))
        edges = edge_table(kept, _LEGIBLE_EDGES)
        heading = count(total, "selected edge" if "selected" in scores else "edge")
        return edges, f"The best {len(edges)} of " * (len(edges) < total) + heading
    edges = edge_table(scores, top or _UNSELECTED_EDGES).query("iw > 0")
    if edges.empty:
        raise ValueError("No edge has any weight, so there is no network to draw.")
    heading = f"The best {count(len(edges), 'edge')}"
    if "selected" in scores:
        heading += f"; {total or 'none'} selected in all"
    return edges, heading


def _is_symmetric(weights: xr.DataArray) -> bool:
    """Whether the method gives a pair of genes one weight, and so no direction."""
    same_genes = np.array_equal(weights["source"], weights["target"])
    return same_genes and np.array_equal(weights, weights.T, equal_nan=True)


def _explain(ax: Axes, style: pd.DataFrame, weights: pd.Series) -> None:
    heads = set(style["head"])
    entries: dict[str, Any] = {
        head: arrows.sample(head) for head in arrows.HEADS if head in heads
    }
    if weights.nunique() > 1:
        for weight in weights.min(), weights.max():
            width = arrows.width(weight / weights.max())
            entries[f"IW {weight:.2g}"] = Line2D([], [], color=GREY, linewidth=width)
    if not style["solid"].all():
        entries["not selected"] = Line2D([], [], color=GREY, linestyle=arrows.DASHES)
    canvas.legend(
        ax,
        entries,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=len(entries),
        columnspacing=1.2,
        handler_map=arrows.SAMPLES,
    )
