"""Whether the interval or the stimulated node changes a landscape."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from ..data.edges import ENDS
from .tables import (
    KINETICS,
    Columns,
    Loader,
    choice,
    levels,
    require_variation,
    tabulate,
    variance,
)


def contrasts(
    result: xr.Dataset, between: str = "interval", *, score: str = "ers"
) -> pd.DataFrame:
    """Compare landscapes that differ in one factor, by two-tailed Welch tests.

    Args:
        result: What `jg.sweep` returns, or a selection from it.
        between: `"interval"` or `"stimulated"`. Every pair of its levels is tested.
        score: `"iw"`, `"nw"`, `"es"` or `"ers"`.

    Returns:
        A row per pair of landscapes and edge. The column named by `between` holds one
        level and `versus` the other; `difference` is the first's mean minus the
        second's. `q` adjusts `p` by Benjamini-Hochberg over the rows of the same
        method and edge. Two equal, uniform landscapes have NaN for `t`, `p` and `q`.
    """
    between = choice(between, ("interval", "stimulated"), "factor")
    require_variation(result, "contrasts", between)
    require_variation(result, "contrasts", *KINETICS)
    names = levels(result, between)
    positions = xr.DataArray(np.arange(len(names)), {between: names})
    each_pair_once = positions < positions.rename({between: "versus"})

    def welch(load: Loader) -> Columns:
        values = load(score)
        one = values.mean(KINETICS), variance(values) ** 0.5, values.count(KINETICS)
        other = [moment.rename({between: "versus"}) for moment in one]
        with np.errstate(divide="ignore", invalid="ignore"):
            t, p = xr.apply_ufunc(
                lambda *moments: tuple(stats.ttest_ind_from_stats(*moments, False)),
                *xr.broadcast(*one, *other),
                output_core_dims=[(), ()],
            )
        columns = {"difference": one[0] - other[0], "t": t, "p": p}
        return {name: x.where(each_pair_once) for name, x in columns.items()}

    table = tabulate(result, welch)
    table.insert(list(table).index(between) + 1, "versus", table.pop("versus"))
    families = table.dropna(subset="p").groupby(["method", *ENDS])
    return table.assign(q=families["p"].transform(stats.false_discovery_control))
