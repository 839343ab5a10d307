"""Placing genes on the page, and drawing arrows between their names."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.legend_handler import HandlerPatch
from matplotlib.patches import ArrowStyle, FancyArrowPatch
from matplotlib.path import Path
from matplotlib.patheffects import AbstractPathEffect
from matplotlib.text import Text

from ..core.naming import printable, quoted
from ..data.edges import ENDS
from . import canvas
from .canvas import INK

Positions = Mapping[str, Any]

DASHES = 0, (2.5, 1.8)
# By sign, for an edge with a direction and for a pair with none.
HEADS = {
    "raises": ArrowStyle("-|>", head_length=0.55, head_width=0.25),
    "lowers": ArrowStyle("-[", widthB=0.45, lengthB=0),
    "no sign": ArrowStyle("->", head_length=0.5, head_width=0.3),
    "move together": ArrowStyle("-"),
    "move apart": ArrowStyle("|-|", widthA=0.45, widthB=0.45),
    "linked": ArrowStyle("-"),
}
_ROUNDS = 60
_MOST_PLACED = 300  # More are slow to place, and their names would overlap.


def genes_of(edges: pd.DataFrame) -> list[str]:
    return sorted(set(edges[ENDS].to_numpy().ravel()))


def layout(edges: pd.DataFrame, ax: Axes) -> Positions:
    """Place genes as far apart as the paths between them are long."""
    graph = nx.Graph(sorted(map(tuple, edges[ENDS].values)))
    if len(graph) > _MOST_PLACED:
        raise ValueError(
            f"These edges join {len(graph):,} genes, and a picture places at most "
            f"{_MOST_PLACED}. Lower `top`, or give `positions`."
        )
    steps = nx.floyd_warshall_numpy(graph)
    # Separate parts sit side by side; infinitely far apart, each would be a dot.
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() * 0.6 + 1.5
    lengths = pd.DataFrame(steps**0.8, list(graph), list(graph)).to_dict()
    start = nx.spring_layout(graph, seed=0)
    places = np.array(list(nx.kamada_kawai_layout(graph, lengths, start).values()))
    places -= places.mean(0)
    places = places @ np.linalg.svd(places, full_matrices=False)[2].T  # Widest across.
    page = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    places *= page / np.ptp(places, axis=0).clip(0.1)
    boxes = np.array([(0.7 * len(gene) + 2.5, 3.6) for gene in graph])
    places = _parted(places, boxes * _font_size(len(graph)))
    return dict(zip(graph, places.round(3), strict=True))


def _parted(places: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Nudge apart the names whose boxes overlap."""
    for _ in range(_ROUNDS):
        offsets = places[:, None] - places
        apart = np.linalg.norm(2 * offsets / (boxes[:, None] + boxes), axis=-1)
        overlap = (1 / apart.clip(0.1) - 1).clip(0)
        places = places + 0.3 * (offsets * overlap[..., None]).sum(1)
    return places


def _font_size(n_genes: int) -> float:
    return 9 if n_genes < 40 else 7


def width(size: float) -> float:
    """The width in points of a line whose size is from 0 to 1."""
    return 0.6 + 2.2 * size


def draw(ax: Axes, edges: pd.DataFrame, positions: Positions) -> None:
    """Draw edges that have a `head`, `colour`, `size` and `solid`; the first on top."""
    genes = genes_of(edges)
    if missing := [
        g for g in genes if g not in positions or np.shape(positions[g]) != (2,)
    ]:
        raise ValueError(f"`positions` needs an (x, y) for {quoted(missing)}.")
    box = {"boxstyle": "round,pad=0.35,rounding_size=0.7", "fc": "white", "lw": 0.8}
    text: dict[str, Any] = {"ha": "center", "va": "center", "c": INK, **canvas.PLAIN}
    names = {}
    for gene in genes:
        (x, y), size = positions[gene], _font_size(len(genes))
        names[gene] = ax.text(x, y, printable(gene), size=size, bbox=box, **text)
    pairs = set(map(tuple, edges[ENDS].values))
    for edge in edges[::-1].to_dict("records"):
        source, target = edge["source"], edge["target"]
        bend = 0.18 if (target, source) in pairs else 0.04
        arrow = _Arrow(
            names[source],
            names[target],
            arrowstyle=HEADS[edge["head"]],
            connectionstyle=f"arc3,rad={bend}",
            color=edge["colour"],
            linewidth=width(edge["size"]),
            linestyle="-" if edge["solid"] else DASHES,
            path_effects=[_SolidHead()],
            capstyle="butt",
            joinstyle="miter",
            mutation_scale=11,
            shrinkA=3 if edge["head"] == "move apart" else 1,
            shrinkB=3,
        )
        ax.add_artist(arrow)
    ax.update_datalim([positions[gene] for gene in genes])
    ax.margins(0.06)
    ax.autoscale_view()
    ax.set(xticks=[], yticks=[], frame_on=False)


def sample(head: str, length: float = 1, height: float = 0) -> FancyArrowPatch:
    """An arrow for a legend, which needs `SAMPLES` as its `handler_map`."""
    style: dict[str, Any] = {"mutation_scale": 8, "shrinkA": 0, "shrinkB": 0}
    return FancyArrowPatch(
        (0, height),
        (length, height),
        arrowstyle=HEADS[head],
        color=INK,
        label=head,
        **style,
    )


SAMPLES = {
    FancyArrowPatch: HandlerPatch(
        lambda orig_handle, width, height, **_: sample(
            orig_handle.get_label(), width, height / 2
        )
    )
}


class _Arrow(FancyArrowPatch):
    """Runs between the boxes of two names, beneath all names."""

    def __init__(self, tail: Text, head: Text, **style: Any) -> None:
        super().__init__(tail.get_position(), head.get_position(), **style)
        self._names = tail, head
        self.set(patchA=tail.get_bbox_patch(), patchB=head.get_bbox_patch())
        self.set(in_layout=False, clip_on=False)

    def draw(self, renderer: RendererBase) -> None:
        for name in self._names:  # A box is placed only when drawn, which is later.
            name.update_bbox_position_size(renderer)
        super().draw(renderer)


class _SolidHead(AbstractPathEffect):
    """Keeps an arrow's dashes to its shaft, which is its only curved part."""

    def draw_path(
        self, renderer: Any, gc: Any, tpath: Any, affine: Any, rgbFace: Any = None
    ) -> None:
        pen = renderer.new_gc()
        pen.copy_properties(gc)
        if tpath.codes is None or Path.CURVE3 not in tpath.codes:
            pen.set_dashes(0, None)
        renderer.draw_path(pen, tpath, affine, rgbFace)
        pen.restore()
