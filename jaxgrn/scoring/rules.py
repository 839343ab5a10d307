"""Rules that turn scores into one network."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from ..core.naming import lookup
from ..core.settings import require_count, require_range
from ..data.edges import ENDS

DEFAULT_RULE, DEFAULT_Q = "fdr", 0.05
# The rules of Muldoon et al. 2019, as the conditions that an edge must meet.
PAPER_RULES = {
    "elbow": ("elbow",),
    "es": ("es",),
    "elbow_ers": ("elbow", "ers"),
    "es_ers": ("es", "ers"),
    "ers": ("ers",),
}
_SETTING = {"fdr": "q", "top_k": "k", "density": "density"}
_ROUNDING = 1e-7


def elbow(weights: Any) -> Any:
    """How many edges lie above the elbow of the sorted weights (Muldoon et al. 2019).

    With place and weight both scaled to run from 0 to 1, the elbow is the point nearest
    the origin or, if most of the curve bulges past the unit circle, the furthest.

    Args:
        weights: [..., edge], in any order. NaN is no edge.
    """
    weights = np.asarray(weights, float)
    if weights.ndim == 0 or (weights < 0).any() or np.isinf(weights).any():
        raise ValueError("`elbow` takes a vector of finite weights that are 0 or more.")
    if weights.shape[-1] == 0:
        return np.zeros(weights.shape[:-1], int)[()]
    weights = -np.sort(-weights)  # NaN goes last.
    n = np.isfinite(weights).sum(-1, keepdims=True)
    lowest = np.take_along_axis(weights, n - 1, -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        height = (weights - lowest) / (weights[..., :1] - lowest)
        distance = np.hypot(np.arange(weights.shape[-1]) / (n - 1), height)
    bulge = (distance > 1).sum(-1, keepdims=True) - (distance < 1).sum(
        -1, keepdims=True
    )
    corner = np.nan_to_num(bulge * distance, nan=-np.inf).argmax(-1, keepdims=True) + 1
    kept = np.where(bulge, corner, np.maximum(n // 2, 1))
    kept -= ~(np.take_along_axis(weights, kept - 1, -1) > 0)
    kept = np.where(weights[..., :1] > 0, kept, 0)[..., 0]
    return kept if kept.ndim else int(kept)


def select(
    result: xr.Dataset | xr.DataArray,
    rule: str | None = None,
    *,
    q: float | None = None,
    k: int | None = None,
    density: float | None = None,
    by_weight: bool = False,
) -> xr.DataArray:
    """Choose the edges of each network in a result.

    A cut by weight keeps all edges that tie at it, and never one of weight zero.

    Args:
        result: What `confidence`, `sweep` or `validate` returns. The weights from
            `infer` are enough for `"elbow"`, `"top_k"` and `"density"`.
        rule: `"fdr"`, `"top_k"`, `"density"`; `"elbow"` of the weights; `"es"` or
            `"ers"` above 0.5; or both of two, as `"elbow_ers"` or `"es_ers"`. By
            default, the rule whose setting is given, or else `"fdr"`.
        q: For `"fdr"`: the false discovery rate, 0.05 by default.
        k: For `"top_k"`: the number of edges.
        density: For `"density"`: the share of the candidate edges.
        by_weight: Keep as many edges as the rule does, but the heaviest.

    Returns:
        True for each edge chosen, as [..., source, target].
    """
    given = {"q": q, "k": k, "density": density}
    rule = _rule_named(rule, {name for name, x in given.items() if x is not None})
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(name="iw")
    if not isinstance(result, xr.Dataset) or not set(ENDS) <= set(result.dims):
        raise TypeError(
            "`select` takes a result, with the dimensions source and target."
        )

    if not all(result.sizes[end] for end in ENDS):
        raise ValueError("The result has no edges to select from. Keep some genes.")

    def score(name: str) -> np.ndarray:
        if name not in result:
            raise ValueError(
                f"The rule {rule!r} needs {name!r}, which this result lacks. Get it "
                "from `jg.confidence`, or choose a rule on weights, such as 'elbow'."
            )
        values = result[name].transpose(..., *ENDS).values
        return values.reshape(*values.shape[:-2], -1)

    chosen = _apply(rule, score, given.get(_SETTING.get(rule, "")))
    if by_weight:
        chosen = heaviest(score("iw"), chosen.sum(-1))
    like = result["iw" if "iw" in result else next(iter(result))].transpose(..., *ENDS)
    return xr.DataArray(
        chosen.reshape(like.shape), like.coords, like.dims, "selected", {"rule": rule}
    )


def _rule_named(rule: str | None, given: set[str]) -> str:
    implied = (name for name, setting in _SETTING.items() if setting in given)
    typed = str(rule or next(implied, DEFAULT_RULE)).replace("-", "_").replace("+", "_")
    rule = lookup(typed, {name: name for name in (*_SETTING, *PAPER_RULES)}, "rule")
    if extra := given - {_SETTING.get(rule)}:
        raise ValueError(f"The rule {rule!r} takes no `{min(extra)}`. Leave it out.")
    return rule


def _apply(rule: str, score: Callable[[str], np.ndarray], setting: Any) -> np.ndarray:
    if rule == "fdr":
        setting = DEFAULT_Q if setting is None else setting
        require_range("q", setting, 0, 1)
        return score("q") <= setting
    weights = score("iw")
    if rule == "top_k":
        require_count("k", setting, 0)
        return heaviest(weights, np.array(min(setting, weights.shape[-1])))
    if rule == "density":
        require_range("density", setting, 0, 1)
        return heaviest(weights, np.round(setting * np.isfinite(weights).sum(-1)))
    met = [
        heaviest(weights, elbow(weights)) if name == "elbow" else score(name) > 0.5
        for name in PAPER_RULES[rule]
    ]
    return np.logical_and.reduce(met)


def heaviest(weights: np.ndarray, counts: Any) -> np.ndarray:
    """Mark this many edges of each [..., edge], and any that tie with the last."""
    counts = np.broadcast_to(counts, weights.shape[:-1])[..., None].astype(int)
    cut = np.take_along_axis(-np.sort(-np.nan_to_num(weights)), counts - 1, -1)
    return (weights >= cut * (1 - _ROUNDING)) & (weights > 0) & (counts > 0)
