"""Fitted kinetics, and designed stimuli."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..core.naming import printable
from ..fit.designed import NAME, DesignedStimulus
from ..fit.kinetics import RULED_OUT
from ..simulation.five_node import TIMES
from . import canvas
from .canvas import BLUE, GREY, INK, ORANGE, PALE, PLAIN

_MODELS_SHOWN = 8
_ALIKE = 1e-3  # In AIC. A fit leaves models this close in the order given.


def fit(result: xr.Dataset) -> Figure:
    """Draw the data with the plausible models, the models' ranking, and their rates.

    Args:
        result: What `fit_kinetics` returns.
    """
    if not isinstance(result, xr.Dataset) or "delta_aic" not in result:
        raise TypeError("`fit` draws what `jg.fit_kinetics` returns.")
    is_whole = result["estimate"].shape[1:] == (2,) and result["fitted"].ndim == 3
    if not (is_whole and result["fitted"].size and result["delta_aic"][0] < _ALIKE):
        raise ValueError(
            "`fit` needs the best model first and both rates. Pass the whole fit."
        )
    genes = result["gene"].values[result["observed"].notnull().any("sample")].tolist()
    figure = canvas.Picture((9.5, 5.6), layout="constrained")
    above, below = figure.subfigures(2, 1, squeeze=False)[:, 0]
    courses = above.subplots(1, len(genes), squeeze=False, sharey=True)[0]
    ranking, *rates = below.subplots(1, 3, sharey=True)
    canvas.tidy([*courses, ranking, *rates])
    for ax, gene in zip(courses, genes, strict=True):
        _course(ax, result.sel(gene=gene))
    courses[0].set_ylabel("Level")
    shown = result.isel(
        model=np.flatnonzero(result["status"] != "failed")[:_MODELS_SHOWN]
    )
    _ranking(ranking, shown)
    for ax, name in zip(rates, result["parameter"].values, strict=True):
        _rate(ax, shown.sel(parameter=name), result.attrs["k_range"])
    n_plausible = int(result["plausible"].sum())
    lines = {"data": canvas.symbol(INK, "."), "best model": Line2D([], [], color=BLUE)}
    if n_plausible > 1:
        lines["also plausible"] = Line2D([], [], color=ORANGE)
    canvas.legend(courses[-1], lines)
    if n_plausible:
        hollow = canvas.symbol(GREY, markerfacecolor="white")
        marks = {"identifiable": canvas.symbol(GREY), "not identifiable": hollow}
        canvas.legend(rates[-1], marks)
    canvas.headline(figure.suptitle, result.attrs["verdict"])
    return figure


def _colours(result: xr.Dataset) -> list[str]:
    return [
        (ORANGE if place else BLUE) if plausible else PALE
        for place, plausible in enumerate(result["plausible"].values)
    ]


def _course(ax: Axes, result: xr.Dataset) -> None:
    times, curves = result["curve_time"], result["curve"].values
    for rival in curves[1:][result["plausible"].values[1:]]:
        ax.plot(times, rival, color=ORANGE, linewidth=2.8, alpha=0.6)
    ax.plot(times, curves[0], color=BLUE, linewidth=1.3)
    ax.plot(result["time"], result["observed"], ".", color=INK, markersize=4)
    ax.set_xlabel("Time")
    canvas.title(ax, result["gene"].item())


def _ranking(ax: Axes, result: xr.Dataset) -> None:
    rows = np.arange(result.sizes["model"])
    ax.scatter(result["delta_aic"], rows, color=_colours(result), clip_on=False)
    canvas.guide(ax, RULED_OUT, "x")
    ax.set_xscale("symlog", linthresh=1)
    ax.set_yticks(rows, map(printable, result["model"].values), **PLAIN)
    widest = 2 * max(RULED_OUT, float(result["delta_aic"].max()))
    ax.set(xlim=(-0.2, widest), ylim=(len(rows) - 0.5, -0.5))
    ax.set_xlabel("AIC behind the best")


def _rate(ax: Axes, result: xr.Dataset, k_range: Any) -> None:
    for row, colour in enumerate(_colours(result)):
        model = result.isel(model=row)
        if not model["plausible"]:
            continue
        ends = np.clip([model["low"], model["high"]], *k_range)
        ax.plot(ends, [row, row], color=colour)
        face = colour if model["identifiable"] else "white"
        ax.plot(model["estimate"], row, "o", color=colour, mfc=face, clip_on=False)
    ax.set(xscale="log", xlim=k_range)
    ax.set_xlabel(f"{result['parameter'].item()}, with its 95% interval")


def stimulus(design: DesignedStimulus) -> Figure:
    """Draw a designed stimulus, and its ERS beside those of the standard profiles.

    Args:
        design: What `design_stimulus` returns.
    """
    if not isinstance(design, DesignedStimulus):
        raise TypeError(
            "`stimulus` draws what `jg.design_stimulus` returns. For any profile, use "
            "`trajectories(jg.stimulus(profile))`."
        )
    figure, axes = canvas.panels(1, 2, (3.8, 2.6))
    shape, scores = axes[0]
    edges = np.append(0, design.search["end"])
    shape.stairs(design.levels, edges, fill=True, color=BLUE, alpha=0.2)
    shape.stairs(design.levels, edges, color=BLUE, linewidth=1.8, clip_on=False)
    shape.set(xlim=(0, TIMES[-1]), xlabel="Time", ylabel="Level")
    shape.set_ylim(0, 1.05 * design.search.attrs["bounds"][1])
    canvas.title(shape, f"Designed stimulus, to {design.stimulated}")

    table = design.table
    rows = np.arange(len(table))
    colours = [BLUE if name == NAME else GREY for name in table.index]
    scores.scatter(table["ers"], rows, color=colours)
    for row, ers in enumerate(table["ers"]):
        side, shift = ("left", 7) if ers > canvas.NEUTRAL else ("right", -7)
        place: Any = {"xytext": (shift, 0), "textcoords": "offset points", "ha": side}
        scores.annotate(f"{ers:.2f}", (ers, row), va="center", size="small", **place)
    names = [f"{name}, to {nodes}" for name, nodes in table["stimulated"].items()]
    scores.set_yticks(rows, names, **PLAIN)
    scores.set(ylim=(len(rows) - 0.5, -0.5), xlabel=canvas.LABELS["ers"])
    canvas.mark_neutral(scores, "ers", "x")
    canvas.title(scores, "Mean over held-out kinetics")
    return figure
