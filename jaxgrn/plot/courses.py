"""Levels over time, measured or simulated."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analyses.tables import KINETICS, choice, require_levels
from ..core import matrices
from ..core.expression import Expression
from ..data.inputs import as_expression, gene_indices
from . import canvas, facets
from .canvas import BLUE

_GENES_SHOWN = 12
# Twin genes have the same course, and dashes let one show through the other.
_DASHES = "-", (0, (4, 2)), "-", "-", (0, (4, 4))


def trajectories(
    data: Any, genes: Any = None, *, spread: bool = False, ax: Axes | None = None
) -> Figure:
    """Draw time courses.

    Measured series get a panel for each gene. A simulated landscape gets one for each
    of its lowest, middle and highest `k_a` and `k_b`, at the first level of any other
    factor.

    Args:
        data: Data with times, or what `simulate`, `stimulus` or `sweep` returns.
        genes: The genes to draw; by default the first twelve.
        spread: For a simulation, draw instead the mean and standard deviation over all
            of its networks.
        ax: Where to draw, if there is one panel.
    """
    if isinstance(data, xr.Dataset) and "trajectory" in data:
        data = data["trajectory"]
    if isinstance(data, xr.DataArray) and _is_simulated(data):
        return _simulated(data, genes, spread, ax)
    if spread:
        raise ValueError("`spread` is for simulated networks. Leave it out.")
    return _measured(as_expression(data), genes, ax)


def _is_simulated(data: xr.DataArray) -> bool:
    return "time" in data.dims and (data.ndim == 1 or "k_a" in data.coords)


def _measured(data: Expression, genes: Any, ax: Axes | None) -> Figure:
    if data.times is None:
        raise ValueError(
            f"The data have no times ({data.describe()}). Give `times` to "
            "`jg.Expression`, or a column called Time in the file."
        )
    columns, heading = gene_indices(data, genes, "genes"), ""
    if genes is None and len(columns) > _GENES_SHOWN:
        heading = f"The first {_GENES_SHOWN} of {len(columns):,} genes"
        columns = columns[:_GENES_SHOWN]
    levels = matrices.columns(data.values, columns)
    series = np.split(levels, np.cumsum([len(t) for t in data.times])[:-1])
    few = len(series) <= len(canvas.COLOURS)
    colours = canvas.COLOURS if few else [BLUE] * len(series)
    figure, axes = canvas.wrapped(len(columns), (2.4, 1.8), ax)
    for place, (panel, column) in enumerate(zip(axes, columns, strict=True)):
        for times, values, colour in zip(data.times, series, colours, strict=False):
            style = {"color": colour, "alpha": 1 if few else 0.45, "linewidth": 1}
            panel.plot(times, values[:, place], marker=".", markersize=3, **style)
        canvas.title(panel, data.genes[column])
    canvas.annotate(axes, "Time", "Level", heading)
    if few and len(series) > 1:
        lines = axes[0].lines[-len(series) :]
        canvas.legend(axes, {str(i): x for i, x in enumerate(lines, 1)}, "series")
    return figure


def _simulated(data: xr.DataArray, genes: Any, spread: bool, ax: Axes | None) -> Figure:
    require_levels(data)
    if "gene" not in data.coords:
        data = data.assign_coords(gene=str(data.name))
    if not spread:
        data = facets.first_levels(data, [])
        # The highest k_b goes on top, as in a landscape.
        ranges = {"k_a": 1, "k_b": -1}
        for k in set(KINETICS) & set(data.dims):
            places = facets.ends_and_middle(data.sizes[k])[:: ranges[k]]
            data = data.isel({k: np.argsort(data[k].values)[places]})
    data = facets.dimension(data, "gene")
    names = data["gene"].values.tolist()
    shown = (
        names if genes is None else [choice(g, names, "gene") for g in np.ravel(genes)]
    )
    if not shown or data.sel(gene=shown).isnull().all():
        raise ValueError("There is no level to draw. Choose other `genes` or levels.")
    colours = dict(zip(names, canvas.palette(names), strict=True))
    factors = ([], []) if spread else (["k_b"], ["k_a"])
    several = not spread and set(KINETICS) & set(data.dims)
    grid = facets.grid(data, *factors, (2.1, 1.5) if several else (3.8, 2.6), ax)
    lines = {}
    for panel, cell in grid.cells:
        for gene in shown:
            course = cell.sel(gene=gene)
            others = [dim for dim in course.dims if dim != "time"]
            mean, time = course.mean(others), course["time"]
            dashes = _DASHES[names.index(gene) % len(_DASHES)]
            (lines[gene],) = panel.plot(time, mean, color=colours[gene], ls=dashes)
            if others:
                deviation = course.std(others)
                band = {"color": colours[gene], "alpha": 0.18, "linewidth": 0}
                panel.fill_between(time, mean - deviation, mean + deviation, **band)
    label = "Level (mean and SD)" if spread else "Level"
    canvas.annotate(grid.axes, "Time", label, facets.caption(data))
    canvas.legend(grid.axes, lines)
    return grid.figure
