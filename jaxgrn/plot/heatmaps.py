"""Heat maps: of a score over kinetics, and of a gate over its inputs."""

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analyses.tables import KINETICS
from . import canvas, facets
from .canvas import GREY, LABELS
from .facets import Factors

if TYPE_CHECKING:
    from ..simulation.gates import Gate


def landscapes(
    result: xr.Dataset,
    score: str = "ers",
    *,
    rows: Factors = "method",
    columns: Factors = ("edge", "interval"),
    edges: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a score over the `k_a` by `k_b` grid, blank where nothing was inferred.

    Args:
        result: What `jg.sweep` returns. Factors not named here stay at their first
            level.
        score: `"iw"`, `"nw"`, `"es"` or `"ers"`.
        rows: The factors down the figure, of which `"edge"` is one.
        columns: The factors across it.
        edges: (source, target) pairs; by default the gate's two.
        ax: Where to draw, if there is one panel.
    """
    score = facets.score_in(result, score)
    down, across = facets.factors(rows, columns)
    data = facets.by_edge(result, [score], edges, [*down, *across])[score]
    if "edge" not in (*down, *across):
        data = data.isel(edge=0)
    for k in KINETICS:
        data = facets.dimension(data, k).sortby(k)
    side = 1.45 if data.size > 4 * data.sizes["k_a"] * data.sizes["k_b"] else 2.5
    grid = facets.grid(data, down, across, (side, side), ax, margin=(1.9, 1.45))
    colours: Any = canvas.shades(score, data)
    for panel, cell in grid.cells:
        panel.imshow(
            cell.transpose("k_b", "k_a"),
            colours.cmap,
            colours.norm,
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        panel.set_box_aspect(1)
        panel.spines[:].set(visible=True, color=GREY, linewidth=0.5)
        for axis, k in zip((panel.xaxis, panel.yaxis), KINETICS, strict=True):
            places = facets.ends_and_middle(data.sizes[k])
            axis.set_ticks(places, map(facets.level, data[k].values[places].tolist()))
        if cell.isnull().all():
            style: dict[str, Any] = {"ha": "center", "va": "center", "size": "small"}
            panel.text(
                0.5, 0.5, "not inferred", c=GREY, transform=panel.transAxes, **style
            )
    canvas.colour_bar(grid.axes, colours, LABELS[score])
    canvas.annotate(grid.axes, *KINETICS, facets.caption(data))
    return grid.figure


def gate(gate: "str | Gate", *, ax: Axes | None = None) -> Figure:
    """Draw how fast a gate, or the gate of this name, makes C from its two inputs."""
    import jax.numpy as jnp  # The other pictures do without JAX.

    from ..simulation.gates import Gate

    gate, inputs = Gate.of(gate), np.linspace(0, 1, 41)
    output = np.asarray(jnp.vectorize(gate.rule)(*np.meshgrid(inputs, inputs)))
    figure, ax = canvas.panel(ax, (4.8, 3.6))
    colours: Any = canvas.shades("activation", [1, output.max()])
    ax.pcolormesh(inputs, inputs, output, cmap=colours.cmap, norm=colours.norm)
    ax.set(aspect=1, xlim=(0, 1), ylim=(0, 1), xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    canvas.colour_bar(ax, colours, "Production of C")
    canvas.annotate(ax, "Input from A", "Input from B", gate.name)
    return figure
