"""How the rules for choosing edges compare, where the true network is known."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from ...scoring.accuracy import hit_rates
from ...scoring.rules import PAPER_RULES, select
from .tables import EDGE

_COMPARED = "sensitivity", "specificity"


def compare_rules(result: xr.Dataset, *, density: float = 0.2) -> pd.DataFrame:
    """Compare each selection rule with the elbow, network by network.

    Only edges that were inferred count, and only networks in which some of those are
    true and some false.

    Args:
        result: What `jg.sweep` or `jg.validate` returns, or a selection from it.
        density: The share of edges that the rule of fixed density keeps.

    Returns:
        A row per method and rule; `by_weight` marks the control that keeps as many of
        the heaviest edges. It gives the mean `sensitivity`, `specificity` and `f1`.
        For the first two, `_change` is the mean difference from the elbow, `_sd` its
        deviation, and `_p_higher` and `_p_lower` are one-tailed Wilcoxon signed-rank
        tests.
    """
    needed = ["iw", "es", "ers", "truth"]
    if not isinstance(result, xr.Dataset) or not {*needed, "method"} <= {
        *result.variables
    }:
        raise ValueError("`result` must come from `jg.sweep` or `jg.validate`.")
    if "method" not in result.dims:
        result = result.expand_dims("method")
    rules = [(rule, False) for rule in (*PAPER_RULES, "density")]
    rules += [(rule, True) for rule in PAPER_RULES if rule != "elbow"]
    rows = []
    for method in result["method"].values:
        networks = _networks(result[needed].sel({"method": method}, drop=True))
        inferred, true = networks.iw.notnull().values, networks.truth.values
        for rule, by_weight in rules:
            setting = density if rule == "density" else None
            chosen = select(networks, rule, density=setting, by_weight=by_weight).values
            counts = chosen & true, chosen, true, inferred & ~true
            rates = hit_rates(*(x.sum((1, 2)) for x in counts))
            if rule == "elbow":
                baseline = rates
            row = {"method": method, "rule": rule, "by_weight": by_weight}
            row |= {"networks": len(true)} | {k: x.mean() for k, x in rates.items()}
            for name in _COMPARED:
                test = _signed_ranks(rates[name] - baseline[name])
                row |= {f"{name}_{key}": value for key, value in test.items()}
            rows.append(row)
    return pd.DataFrame(rows)


def _networks(result: xr.Dataset) -> xr.Dataset:
    """The networks that have both true and false edges, along one axis."""
    scores = result.iw.transpose(..., *EDGE)
    flat = {
        name: x.broadcast_like(scores).transpose(*scores.dims).values
        for name, x in result.compute().items()
    }
    inferred = np.isfinite(flat["iw"])
    true = flat["truth"] = (flat["truth"] != 0) & inferred
    mixed = true.any((-2, -1)) & (inferred & ~true).any((-2, -1))
    if not mixed.any():
        raise ValueError("No network of `result` has both true and false edges.")
    return xr.Dataset(
        {name: (("network", *EDGE), x[mixed]) for name, x in flat.items()}
    )


def _signed_ranks(changes: np.ndarray) -> dict[str, float]:
    moved = changes[changes != 0].round(12)  # Equal fractions must tie.
    row = {"change": changes.mean(), "sd": pd.Series(changes).std()}
    for name, tail in ("p_higher", "greater"), ("p_lower", "less"):
        row[name] = (
            stats.wilcoxon(moved, alternative=tail).pvalue if len(moved) else 1.0
        )
    return row
