"""Figures, colours and text, made without pyplot and without changing any setting."""

import io
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from ..core.naming import printable

# Okabe and Ito's colours, which stay apart under every kind of colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, RED, INK = COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#222222",
)
GREY, PALE = "#777777", "#c9c9c9"
MARKERS = "osD^vPX"
# Names come from users, and a `$` in one starts no formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

NEUTRAL = 0.5
CONFIDENCES = "es", "ers"
LABELS = {
    "iw": "Inferred weight (IW)",
    "nw": "Mean null weight (NW)",
    "es": "Edge score (ES)",
    "ers": "Edge rank score (ERS)",
}

_MOST_PANELS = 150
# Grey in the middle, not white, so that a neutral line still shows on the page.
_DIVERGING = "#8c3a04", "#e69f00", "#d9d9d9", "#4a9bd1", "#08386b"


class Picture(Figure):
    """A figure that a notebook shows although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def panel(ax: Axes | None, size: tuple[float, float]) -> tuple[Figure, Axes]:
    """The user's axes, or new ones of this size in inches."""
    figure, axes = panels(1, 1, size, ax, margin=(0, 0))
    return figure, axes[0, 0]


def panels(
    n_rows: int,
    n_columns: int,
    size: tuple[float, float],
    ax: Axes | None = None,
    *,
    margin: tuple[float, float] = (1.8, 1.0),
    **options: Any,
) -> tuple[Figure, np.ndarray]:
    """A grid of axes of this size, with a margin for what they share."""
    n_panels = n_rows * n_columns
    if ax is not None:
        if not isinstance(ax, Axes):
            raise TypeError(
                "`ax` must be one matplotlib Axes, as from `figure.add_subplot()`, not "
                f"a {type(ax).__name__}."
            )
        if n_panels > 1:
            raise ValueError(
                f"This picture has {n_panels} panels, and `ax` holds one. Leave out "
                "`ax`, or narrow what is drawn."
            )
        return ax.figure.figure, np.array([[ax]])  # type: ignore[return-value]
    if n_panels > _MOST_PANELS:
        raise ValueError(
            f"This picture would have {n_panels:,} panels. Narrow what is drawn to "
            f"{_MOST_PANELS} or fewer."
        )
    width, height = n_columns * size[0] + margin[0], n_rows * size[1] + margin[1]
    figure = Picture((max(width, 4.8), height), layout="constrained")
    axes = figure.subplots(n_rows, n_columns, squeeze=False, **options)
    tidy(axes.flat)
    return figure, axes


def tidy(axes: Iterable[Axes]) -> None:
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize="small")


def wrapped(
    n_panels: int, size: tuple[float, float], ax: Axes | None = None
) -> tuple[Figure, np.ndarray]:
    """`panels` in even rows of at most four."""
    n_rows = math.ceil(n_panels / 4)
    figure, axes = panels(
        n_rows, math.ceil(n_panels / n_rows), size, ax, margin=(1.2, 0.8)
    )
    for spare in axes.flat[n_panels:]:
        spare.remove()
    return figure, axes.ravel()[:n_panels]


def annotate(axes: Any, x: str = "", y: str = "", heading: str = "") -> None:
    """Name the axes, and head the picture, once for all of its panels."""
    first, *others = np.ravel(axes)
    if not others:
        first.set_xlabel(x, **PLAIN)
        first.set_ylabel(y, **PLAIN)
        lines = filter(None, [heading, first.get_title()])
        headline(first.set_title, "\n".join(lines))
        return
    figure = first.figure
    setters = figure.supxlabel, figure.supylabel, figure.suptitle
    for put, text in zip(setters, (x, y, heading), strict=True):
        if text:
            put(printable(text), size="medium", **PLAIN)


def headline(put: Callable[..., Text], text: str) -> None:
    """Set a title that wraps, unless wrapping would measure a name as a formula."""
    put(printable(text), size="medium", wrap="$" not in text, **PLAIN)


def title(ax: Axes, text: str) -> None:
    ax.set_title(printable(text), size="medium", **PLAIN)


def legend(
    axes: Any, entries: Mapping[str, Artist], heading: str = "", **options: Any
) -> None:
    """A key, by default to the right of the panels."""
    first, *others = np.ravel(axes)
    if others:
        options = {"loc": "outside right center"} | options
    elif "loc" not in options:
        options |= {"loc": "center left", "bbox_to_anchor": (1.02, 0.5)}
    key = (first.figure if others else first).legend(
        list(entries.values()),
        list(map(printable, entries)),
        title=heading or None,
        frameon=False,
        fontsize="small",
        **options,
    )
    for text in key.get_title(), *key.get_texts():
        text.set(**PLAIN)


def symbol(colour: Any, marker: str = "o", **style: Any) -> Line2D:
    """A marker to stand in a legend."""
    return Line2D([], [], color=colour, marker=marker, linestyle="", **style)


def palette(levels: Sequence[Any]) -> list[Any]:
    """A colour for each level: a ramp for numbers, or for too many to tell apart."""
    numeric = all(isinstance(level, float) for level in levels)
    if len(levels) < 3 or (len(levels) <= len(COLOURS) and not numeric):
        return list(COLOURS[: len(levels)])
    return list(colormaps["viridis"](np.linspace(0, 0.9, len(levels))))


def shades(score: str, values: Any = None) -> ScalarMappable:
    """The colours of a score: diverging from neutral, or rising from zero."""
    if score in CONFIDENCES:
        diverging = LinearSegmentedColormap.from_list("confidence", _DIVERGING, 255)
        return ScalarMappable(Normalize(0, 1), diverging)
    highest = np.nanmax(values, initial=0)
    return ScalarMappable(Normalize(0, highest or 1), "viridis")


def colour_bar(axes: Any, colours: ScalarMappable, label: str) -> None:
    """A key to `colours`, about as long whatever the size of the figure."""
    everything = list(np.ravel(axes))
    figure = everything[0].figure
    share = min(0.8, 2.4 * figure.dpi / figure.bbox.height)
    bar = figure.colorbar(colours, ax=everything, label=label, shrink=share, pad=0.02)
    bar.outline.set_visible(False)
    bar.ax.tick_params(labelsize="small")
    if (colours.norm.vmin, colours.norm.vmax) == (0, 1):
        bar.set_ticks([0, NEUTRAL, 1])


def mark_neutral(ax: Axes, score: str, axis: str = "y") -> None:
    """Give a confidence its whole range, and a line where it means nothing."""
    if score in CONFIDENCES:
        guide(ax, NEUTRAL, axis)
        ax.set(**{f"{axis}lim": (-0.04, 1.04), f"{axis}ticks": (0, NEUTRAL, 1)})


def guide(ax: Axes, at: float, axis: str = "y") -> None:
    """A quiet line across the panel, at this value of `axis`."""
    line = ax.axhline if axis == "y" else ax.axvline
    line(at, color=GREY, linestyle="--", linewidth=0.8, zorder=1.5)
