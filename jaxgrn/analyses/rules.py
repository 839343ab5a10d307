"""How the rules for choosing edges compare, where the true network is known."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from ..data.edges import ENDS
from ..scoring.accuracy import hit_rates
from ..scoring.rules import PAPER_RULES, select
from .tables import levels, ordered, require_levels

_COMPARED = "sensitivity", "specificity"
_MOST_ENUMERATED = 13  # Above this, SciPy is quick with ties too.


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
    labels = {"method", *ENDS}
    if not (
        isinstance(result, xr.Dataset) and {*needed, *labels} <= {*result.variables}
    ):
        raise ValueError(
            "`result` must be what `jg.sweep` or `jg.validate` returns, with all its "
            "variables; narrow it with `.sel`, without `drop=True`."
        )
    require_levels(result)
    rules = [(rule, False) for rule in (*PAPER_RULES, "density")]
    rules += [(rule, True) for rule in PAPER_RULES if rule != "elbow"]
    rows = []
    for place, method in enumerate(levels(result, "method")):
        own = result[needed].isel({"method": place}, missing_dims="ignore")
        networks = _networks(own, method)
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


def _networks(result: xr.Dataset, method: str) -> xr.Dataset:
    """The networks that have both true and false edges, along one axis."""
    dims = [*(str(dim) for dim in result.iw.dims if dim not in ENDS), *ENDS]
    arrays = np.broadcast_arrays(*(ordered(x, dims).values for x in result.values()))
    flat = dict(zip(result, arrays, strict=True))
    inferred = np.isfinite(flat["iw"])
    true = flat["truth"] = (flat["truth"] != 0) & inferred
    mixed = true.any((-2, -1)) & (inferred & ~true).any((-2, -1))
    if not mixed.any():
        raise ValueError(
            f"No network that {method!r} inferred has both true and false edges. Keep "
            "more sources and targets in `.sel`, or leave that method out."
        )
    return xr.Dataset(
        {name: (("network", *ENDS), x[mixed]) for name, x in flat.items()}
    )


def _signed_ranks(changes: np.ndarray) -> dict[str, float]:
    moved = changes[changes != 0].round(12)  # Equal fractions must tie.
    if len(moved) > _MOST_ENUMERATED:
        higher, lower = (
            stats.wilcoxon(moved, alternative=tail).pvalue
            for tail in ("greater", "less")
        )
    else:  # SciPy would try the same signs, but rank each choice of them anew.
        ranks = stats.rankdata(np.abs(moved))
        signs = np.arange(2 ** len(moved))[:, None] >> np.arange(len(moved)) & 1
        lead = signs @ ranks - ranks[moved > 0].sum()
        higher, lower = np.mean(lead >= 0), np.mean(lead <= 0)
    spread = pd.Series(changes).std()
    return {
        "change": changes.mean(),
        "sd": spread,
        "p_higher": higher,
        "p_lower": lower,
    }
