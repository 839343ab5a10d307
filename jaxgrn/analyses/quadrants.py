"""Why a method finds or misses each true edge."""

from collections.abc import Mapping, Sequence

import pandas as pd
import xarray as xr

from ..core.naming import quoted
from ..core.settings import require_range
from .tables import KINETICS, Columns, Loader, choice, levels, require, tabulate

_HEAVIEST = 1e300


def quadrants(
    result: xr.Dataset,
    threshold: float | Mapping[str, float] = 0.5,
    *,
    confidence: str = "ers",
) -> pd.DataFrame:
    """Sort the points of each true edge's landscape by weight and by confidence.

    Args:
        result: What `jg.sweep` returns, or a selection from it.
        threshold: The IW above which an edge is called. Methods weigh edges on
            different scales, so this may be a dict by method name.
        confidence: `"ers"` or `"es"`; it is high above 0.5.

    Returns:
        A row per landscape and true edge, with the share of its points that are
        `right` (both high), right by `chance` (only IW high), `deceived` (only
        confidence high) and `difficult` (both low).
    """
    confidence = choice(confidence, ("ers", "es"), "confidence score")
    require(result)
    cuts = thresholds(threshold, levels(result, "method"))

    def shares(load: Loader) -> Columns:
        weight, score = load("iw"), load(confidence)
        called, confident = weight > cuts[weight.method.item()], score > 0.5
        scored = weight.notnull() & score.notnull()
        members = {
            "right": called & confident,
            "chance": called & ~confident,
            "deceived": ~called & confident,
            "difficult": ~called & ~confident,
        }
        return {name: x.where(scored).mean(KINETICS) for name, x in members.items()}

    table = tabulate(result, shares)
    return table[table.pop("true_edge")].reset_index(drop=True)


def thresholds(
    threshold: float | Mapping[str, float], methods: Sequence[str]
) -> Mapping[str, float]:
    """Each method's threshold, from one for all or from a dict of them."""
    if not isinstance(threshold, Mapping):
        threshold = dict.fromkeys(methods, threshold)
    if missing := [method for method in methods if method not in threshold]:
        raise ValueError(
            f"`threshold` has no value for {quoted(missing)}. Give one for every "
            "method, or a single number."
        )
    for method in methods:
        require_range("threshold", threshold[method], 0, _HEAVIEST)
    return threshold
