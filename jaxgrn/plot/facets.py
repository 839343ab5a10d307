"""Cutting a result of many factors into panels."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analyses.tables import (
    CONDITIONS,
    KINETICS,
    SCORES,
    choice,
    levels,
    require,
    require_levels,
)
from ..core.naming import lookup, printable, quoted
from ..data.edges import ENDS, as_pairs
from . import canvas

Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)
Factors = str | Sequence[str] | None

GATE_EDGES = ("A", "C"), ("B", "C")
_SELF_EVIDENT = "method", "edge"


class Grid(NamedTuple):
    """A figure, and each of its panels with the part of the data that it shows."""

    figure: Figure
    axes: np.ndarray
    cells: list[tuple[Axes, Any]]


def grid(
    data: xr.Dataset | xr.DataArray,
    rows: Sequence[str],
    columns: Sequence[str],
    size: tuple[float, float],
    ax: Axes | None,
    **options: Any,
) -> Grid:
    """A headed panel for each combination of the factors that `data` has."""
    down, across = _combinations(data, rows), _combinations(data, columns)
    options = {"sharex": True, "sharey": True} | options
    figure, axes = canvas.panels(len(down), len(across), size, ax, **options)
    cells = []
    for (i, j), panel in np.ndenumerate(axes):
        cell = data.isel(down[i] | across[j])
        if axes.size == 1:
            canvas.title(panel, describe(cell, [*down[i], *across[j]]))
        elif i == 0:
            canvas.title(panel, describe(cell, across[j], "\n"))
        if axes.size > 1 and j == len(across) - 1 and down[i]:
            panel.annotate(
                describe(cell, down[i], "\n"),
                (1, 0.5),
                (6, 0),
                xycoords="axes fraction",
                textcoords="offset points",
                rotation=-90,
                va="center",
                **canvas.PLAIN,
            )
        cells.append((panel, cell))
    return Grid(figure, axes, cells)


def _combinations(
    data: xr.Dataset | xr.DataArray, factors: Sequence[str]
) -> list[dict[str, int]]:
    dims = [factor for factor in factors if factor in data.dims]
    places = np.ndindex(*(data.sizes[dim] for dim in dims))
    return [dict(zip(dims, place, strict=True)) for place in places]


def factor(name: str) -> str:
    """The standard spelling of one factor."""
    return choice(name, [*CONDITIONS, "edge"], "factor")


def factors(*groups: Factors) -> list[list[str]]:
    """Each of a picture's arguments that name factors, as a list of them."""
    lists = [[] if group is None else np.ravel(group).tolist() for group in groups]
    chosen = [[factor(name) for name in group] for group in lists]
    # An earlier argument wins, so that setting one never means resetting another.
    seen: set[str] = set()
    for group in chosen:
        group[:] = [name for name in dict.fromkeys(group) if name not in seen]
        seen.update(group)
    return chosen


def score_in(result: xr.Dataset, name: str) -> str:
    """The standard spelling of a score that `result` must have."""
    name = choice(name, SCORES, "score")
    if not isinstance(result, xr.Dataset) or name not in result:
        raise ValueError(
            f"This picture needs {name!r}, from what `jg.confidence`, `jg.sweep` or "
            "`jg.validate` returns."
        )
    require_levels(result)
    return name


def require_values(data: xr.DataArray) -> None:
    """Raise unless there is a number to draw."""
    if not np.isfinite(data).any():
        where = caption(data).replace("\n", ", ")
        raise ValueError(
            f"There is nothing to draw: no edge was inferred{where and f' ({where})'}. "
            "Choose other edges or levels, whose genes are not flat."
        )


def first_levels(data: Labelled, keep: Iterable[str]) -> Labelled:
    """`data` at the first level of each factor that is not kept."""
    kept = set(keep)
    return data.isel({d: 0 for d in data.dims if d in CONDITIONS and d not in kept})


def edge_pairs(result: xr.Dataset, edges: Any) -> list[tuple[str, str]]:
    """The edges asked for; by default the gate's, or else all that `result` holds."""
    require(result)
    sources, targets = (levels(result, end) for end in ENDS)
    held = [(s, t) for s, t in itertools.product(sources, targets) if s != t]
    if not held:
        raise ValueError(
            "The selection has only a self-edge. Keep two different genes."
        )
    if edges is None:
        return [pair for pair in GATE_EDGES if pair in held] or held
    pairs = as_pairs(edges)
    if missing := [arrow(*pair) for pair in pairs if pair not in held]:
        raise ValueError(
            f"The result has no edge {quoted(missing)}. Its sources are "
            f"{quoted(sources)}, and its targets {quoted(targets)}."
        )
    return pairs


def by_edge(
    result: xr.Dataset,
    names: Sequence[str],
    edges: Any,
    keep: Iterable[str] = CONDITIONS,
) -> xr.Dataset:
    """Some variables of a sweep, along an `edge` dimension. No more is read."""
    require(result, *names)
    pairs, data = edge_pairs(result, edges), first_levels(result[list(names)], keep)
    parts = []
    for pair in pairs:
        ends = {e: gene for e, gene in zip(ENDS, pair, strict=True) if e in data.dims}
        parts.append(data.sel(ends).drop_vars(ENDS))
    data = xr.concat(parts, pd.Index([arrow(*pair) for pair in pairs], name="edge"))
    require_values(data[names[0]])
    return data


def dimension(data: Labelled, factor: str) -> Labelled:
    """`data` with `factor` as a dimension, even if `.sel` left only one level."""
    if factor in data.dims:
        return data
    lookup(factor, dict.fromkeys(map(str, data.coords)), "factor")
    return data.expand_dims(factor)


def arrow(source: str, target: str) -> str:
    return f"{source} → {target}"


def level(value: Any) -> str:
    """A level of a factor, as it is written in a picture."""
    return f"{value:.3g}" if isinstance(value, float) else printable(value)


def describe(
    data: xr.Dataset | xr.DataArray, names: Iterable[str], between: str = ", "
) -> str:
    """The level that `data` has of each of these factors."""
    return between.join(
        ("" if name in _SELF_EVIDENT else f"{name.replace('_node', ' node')} ")
        + level(data[name].item())
        for name in names
    )


def caption(data: xr.Dataset | xr.DataArray) -> str:
    """All that is fixed in `data`, in lines that fit a narrow figure."""
    fixed = [
        name
        for name in (*CONDITIONS, *KINETICS, "edge")
        if name in data.coords and not data[name].ndim
    ]
    half = len(fixed) if len(fixed) < 4 else (len(fixed) + 1) // 2
    return f"{describe(data, fixed[:half])}\n{describe(data, fixed[half:])}".strip()


def ends_and_middle(n_levels: int) -> list[int]:
    """The three places that stand for a range of kinetics."""
    return sorted({0, n_levels // 2, n_levels - 1})
