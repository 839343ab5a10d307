"""Edge tables: a result as one row per edge, best first."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.naming import quoted
from ..core.settings import require_count
from .edge_files import ENDS as ENDS

if TYPE_CHECKING:
    import xarray as xr

    Result = xr.Dataset | xr.DataArray

SCORES = ["iw", "sign", "nw", "es", "ers", "p", "q", "selected"]

_Key = Callable[[np.ndarray], np.ndarray]  # From cells, as [2, edge], to numbers.
_BLOCK_CELLS = 2**18


def edge_table(result: "Result", top: int | None = None) -> pd.DataFrame:
    """Return one row per candidate edge of `result`, best first.

    The best edge has the lowest q, then the lowest p, then the highest weight. In a
    result with no q, the selected edges come first. Full ties go in order of name.

    Args:
        result: What `confidence`, `infer` or `select_sparsity` returns, or one network
            of a sweep.
        top: Keep only this many rows. The others are never built.

    Returns:
        `source`, `target`, and those of `iw`, `sign`, `nw`, `es`, `ers`, `p`, `q` and
        `selected` that the result has.
    """
    check_top(top)
    network = one_network(result)
    scores = {name: network[name].to_numpy() for name in SCORES if name in network}
    names = [network[end].to_numpy().astype(object) for end in ENDS]
    keys = _sort_keys(scores, names)
    if top is None:
        cells = np.argwhere(~np.isnan(scores["iw"])).T
    else:
        cells = _best_cells(scores["iw"], keys, top)
    rows, columns = cells[:, np.lexsort([key(cells) for key in reversed(keys)])]
    table = pd.DataFrame(
        {"source": names[0][rows], "target": names[1][columns]}
        | {name: matrix[rows, columns] for name, matrix in scores.items()}
    )
    if "sign" in table:
        table["sign"] = table["sign"].fillna(0).astype(int)
    if "selected" in table:
        table["selected"] = table["selected"] == 1
    return table


def in_network(scores: "xr.Dataset") -> "xr.DataArray":
    """The selected edges or, where nothing selects, all that have weight."""
    return scores["selected"] == 1 if "selected" in scores else scores["iw"] > 0


def one_network(result: "Result") -> "xr.Dataset":
    """The scores of `result` as [source, target] matrices, labelled with text."""
    import xarray as xr  # Reading a file of edges does without it.

    if isinstance(result, xr.DataArray):
        if result.dtype == bool:
            raise ValueError(
                "A selection has no weights. Pass `result.assign(selected=selection)`."
            )
        # A known network may be signed.
        signed = result.dtype.kind in "if" and result.size and result.min() < 0
        result = xr.Dataset(
            {"iw": abs(result), "sign": np.sign(result)} if signed else {"iw": result}
        )
    if not isinstance(result, xr.Dataset):
        raise TypeError(
            "Expected a result, such as `jg.confidence` or `jg.infer` returns, not a "
            f"{type(result).__name__}. Open a saved one with `jg.load`."
        )
    if "iw" not in result or not set(ENDS) <= set(result["iw"].dims):
        raise ValueError(
            "The result needs the weights `iw`, over source and target. To keep a "
            "dimension in `.sel`, give a list of names."
        )
    network = result[[name for name in SCORES if name in result]]
    if unfit := [
        name
        for name, x in network.items()
        if x.dtype.kind not in "biuf" or not set(ENDS) <= set(x.dims)
    ]:
        raise ValueError(
            f"The result's {quoted(unfit)} must be numbers over source and target."
        )
    others = [dim for dim in network.dims if dim not in ENDS]
    if several := [dim for dim in others if network.sizes[dim] != 1]:
        raise ValueError(
            f"The result holds many networks, over {quoted(several)}. Pick one with "
            "`.sel`, or keep them all with `jg.save`."
        )
    labels = {end: network[end].to_numpy().astype(str) for end in ENDS}
    return network.squeeze(others).transpose(*ENDS).assign_coords(labels).compute()


def as_pairs(edges: Any) -> list[tuple[str, str]]:
    """Names from a (source, target) pair, a list of pairs or an edge table."""
    if isinstance(edges, pd.DataFrame) and set(ENDS) <= set(edges):
        edges = edges[ENDS]
    pairs = np.atleast_2d(np.asarray(edges, object))
    if pairs.shape[1:] != (2,) or not pairs.size or any(map(np.ndim, pairs.flat)):
        raise ValueError(
            "`edges` must be a pair of names like ('A', 'B'), a list of such pairs, or "
            "one or more rows of an edge table."
        )
    return list(dict.fromkeys((str(source), str(target)) for source, target in pairs))


def check_top(top: object) -> None:
    """Raise `ValueError` unless `top` is None or a number of edges."""
    if top is not None:
        require_count("top", top, 1)


def _sort_keys(scores: dict[str, np.ndarray], names: list[np.ndarray]) -> list[_Key]:
    """What edges are ordered by, most important first; lower is better."""

    def by_score(name: str, direction: float) -> _Key:
        return lambda cells: np.fmin(direction * scores[name][tuple(cells)], np.inf)

    def by_name(axis: int) -> _Key:
        places = np.argsort(np.argsort(names[axis]))
        return lambda cells: places[cells[axis]]

    first = {"q": 1.0} if "q" in scores else {"selected": -1.0}
    directions = first | {"p": 1.0, "iw": -1.0}
    keys = [by_score(*pair) for pair in directions.items() if pair[0] in scores]
    return [*keys, by_name(0), by_name(1)]


def _best_cells(weights: np.ndarray, keys: list[_Key], top: int) -> np.ndarray:
    """The `top` best edges in any order, looking at a few sources at a time."""
    best = np.empty((2, 0), int)
    step = max(1, max(_BLOCK_CELLS, top) // max(1, weights.shape[1]))
    for first in range(0, len(weights), step):
        block = np.argwhere(~np.isnan(weights[first : first + step])).T
        block[0] += first
        tied, ahead, wanted = np.hstack([best, block]), [], top
        for key in keys:
            if tied.shape[1] <= wanted:
                break
            values = key(tied)
            cut = np.partition(values, wanted - 1)[wanted - 1]
            ahead.append(tied[:, values < cut])
            tied, wanted = tied[:, values == cut], wanted - ahead[-1].shape[1]
        best = np.hstack([*ahead, tied])
    return best
