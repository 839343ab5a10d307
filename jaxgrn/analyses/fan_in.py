"""What the interval and the stimulus do to the edges into genes with two parents."""

import itertools

import pandas as pd
import xarray as xr

from .tables import SCORES, choice, require_levels


def fan_in_contrasts(
    result: xr.Dataset, between: str = "interval", *, score: str = "ers"
) -> pd.DataFrame:
    """Compare the scores of true edges into genes with exactly two responding parents.

    Args:
        result: What `jg.validate` returns.
        between: `"interval"` compares each edge between each pair of intervals.
            `"stimulated"` compares the edge from the parent that was not stimulated
            with the edge from the one that was.
        score: `"iw"`, `"nw"`, `"es"` or `"ers"`.

    Returns:
        A row per comparison, in falling order of `difference`: the score at `interval`
        or from `source`, minus that at or from `versus`.
    """
    between = choice(between, ("interval", "stimulated"), "factor")
    dims = ["method", "stimulated", "interval", "target"]
    score = choice(score, SCORES, "score")
    if not (
        isinstance(result, xr.Dataset)
        and set(result.dims) == {*dims, "source"}
        and {score, "truth"} <= set(result)
    ):
        raise ValueError(
            "`result` must be what `jg.validate` returns, with all its variables and "
            "dimensions; narrow it with lists in `.sel`. For a sweep, use "
            "`jg.analyses.contrasts`."
        )
    require_levels(result)
    values = result[score].where(result.truth != 0)
    values = values.where(values.count("source") == 2)
    edges = values.to_series().dropna().reset_index(name="score")
    keys = [dim for dim in (*dims, "source") if dim != between]
    if between == "interval":
        pairs = pd.DataFrame(
            itertools.combinations(result.interval.values, 2),
            columns=[between, "versus"],
        )
        one, other = edges.merge(pairs), edges.rename(columns={between: "versus"})
        keys.append("versus")
    else:
        own = edges.source == edges.stimulated
        one, other = edges[~own], edges[own].rename(columns={"source": "versus"})
        keys = dims
    table = one.merge(other, on=keys, suffixes=("", "_versus"))
    table["difference"] = table.pop("score") - table.pop("score_versus")
    return table.sort_values("difference", ascending=False, ignore_index=True)
