"""From a study's result to a table: checking, loading and labelling."""

import functools
from collections.abc import Callable, Sequence

import pandas as pd
import xarray as xr

from ..core.naming import lookup, quoted
from ..data.edges import ENDS

SCORES = ("iw", "nw", "es", "ers")
KINETICS = ("k_a", "k_b")
CONDITIONS = (
    "method",
    "motif",
    "gate",
    "stimulated",
    "profile",
    "hidden_node",
    "noise",
    "interval",
)
DIMENSIONS = (*CONDITIONS, *KINETICS, *ENDS)

Loader = Callable[[str], xr.DataArray]
Columns = dict[str, xr.DataArray]

_STUDY_ARGUMENTS = {
    "motif": "motifs",
    "profile": "profiles",
    "interval": "intervals",
    "k_a": "k",
    "k_b": "k",
}


def choice(name: str, options: Sequence[str], what: str) -> str:
    """The standard spelling of one of `options`."""
    return lookup(name, {option: option for option in options}, what)


def require(result: xr.Dataset, *names: str) -> None:
    """Raise unless `result` comes from a sweep and still has these variables."""
    if not isinstance(result, xr.Dataset):
        raise TypeError(
            "`result` must be the Dataset that `jg.sweep` returns, not a "
            f"{type(result).__name__}. Open a saved one with `jg.load`."
        )
    if missing := [name for name in (*names, *DIMENSIONS) if name not in result]:
        raise ValueError(
            f"`result` lacks {quoted(missing)}. Pass what `jg.sweep` returns, with all "
            "its variables; narrow it with `.sel`, without `drop=True`."
        )
    require_levels(result)


def require_levels(result: xr.Dataset | xr.DataArray) -> None:
    """Raise if a selection has left a dimension with no level, or with one twice."""
    if empty := [dim for dim, size in result.sizes.items() if not size]:
        raise ValueError(
            f"The selection is empty along {quoted(empty)}. Keep at least one level."
        )
    for dim, index in result.indexes.items():
        if index.has_duplicates:
            raise ValueError(
                f"{dim!r} repeats {quoted(index[index.duplicated()].unique())}. Keep "
                "each level once."
            )


def levels(result: xr.Dataset, factor: str) -> list:
    """The levels of a factor, be it a dimension or a scalar coordinate."""
    return result[factor].values.reshape(-1).tolist()


def require_variation(result: xr.Dataset, analysis: str, *factors: str) -> None:
    """Raise unless at least one of `factors` has several levels."""
    require(result)
    found = {factor: levels(result, factor) for factor in factors}
    if all(len(values) < 2 for values in found.values()):
        argument = _STUDY_ARGUMENTS.get(factors[0], factors[0])
        has = ", ".join(f"{factor}={values}" for factor, values in found.items())
        raise ValueError(
            f"`{analysis}` needs two or more levels of {' or '.join(factors)}, but "
            f"`result` has only {has}. Keep more in `.sel`, or sweep a `Study` with "
            f"more in `{argument}`."
        )


def ordered(array: xr.DataArray, dims: Sequence[str]) -> xr.DataArray:
    """`array` in memory with `dims` first, restoring any that `.sel` took away."""
    array = array.compute()
    array = array.expand_dims([dim for dim in dims if dim not in array.dims])
    return array.reset_coords(drop=True).transpose(*dims, ...)


def loaded(result: xr.Dataset, name: str, dims: Sequence[str]) -> xr.DataArray:
    """One variable of a sweep, `ordered`."""
    require(result, name)
    return ordered(result[name], dims)


def tabulate(result: xr.Dataset, analyse: Callable[[Loader], Columns]) -> pd.DataFrame:
    """Gather the columns that `analyse` returns into a table, one row per label.

    It runs method by method, to bound memory, and is given a function that loads that
    method's values of a score. Rows of only NaN (self-edges, flat nodes) are left out.
    """
    truth = loaded(result, "truth", ("motif", *ENDS))
    tables = []
    for method in levels(result, "method"):
        # As a keyword, `method` would be `sel`'s own argument and select nothing.
        part = result.sel({"method": method}) if "method" in result.dims else result
        columns = analyse(functools.partial(_score, part))
        labelled = xr.Dataset({"true_edge": truth, **columns})
        order = sorted(labelled.dims, key=(*DIMENSIONS, *labelled.dims).index)
        table = labelled.to_dataframe(order).dropna(how="all", subset=list(columns))
        tables.append(table.reset_index())
    return pd.concat(tables, ignore_index=True)


def _score(result: xr.Dataset, name: str) -> xr.DataArray:
    return loaded(result, choice(name, SCORES, "score"), DIMENSIONS).astype(float)


def variance(values: xr.DataArray) -> xr.DataArray:
    """The sample variance of each landscape; NaN with fewer than two points."""
    n_points = values.count(KINETICS)
    squares = ((values - values.mean(KINETICS)) ** 2).sum(KINETICS)
    return squares / (n_points - 1).where(n_points > 1)
