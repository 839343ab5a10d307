"""Edge tables: made from a result, written to a file, and read back."""

from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .files import protected, unprotected, write_text
from .labels import matcher
from .layout import FilePath, Layout, Row, is_value, numbers, open_text
from .naming import a_few, quoted

if TYPE_CHECKING:
    import xarray as xr

    Result = xr.Dataset | xr.DataArray

ENDS = ["source", "target"]
SCORES = ["iw", "sign", "nw", "es", "ers", "p", "q", "selected"]

_Key = Callable[[np.ndarray], np.ndarray]  # From cells, as [2, edge], to numbers.
_BLOCK_CELLS = 2**18
_SIGNS = {"+": 1, "-": -1, "+-": 0, "?": 0}
_heads_source = matcher(r"source|regulator|tf|from|(gene|node)[ _]?1")
_heads_target = matcher(r"target([ _]?gene)?|to|(gene|node)[ _]?2")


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
        signed = result.size and result.min() < 0  # As a known network may be.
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
    counts = isinstance(top, Integral) and not isinstance(top, bool) and int(top) > 0
    if not (top is None or counts):
        raise ValueError(f"`top` must be a whole number of 1 or more, got {top!r}.")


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


def write_edges(table: pd.DataFrame, path: FilePath, **options: Any) -> None:
    """`write_text`, such that no gene name can run as a spreadsheet formula."""
    names = {end: protected(table[end]) for end in ENDS}
    write_text(table.assign(**names), path, **options)


def read_network(path: FilePath) -> pd.DataFrame:
    """Read a gold standard or an edge table as `source`, `target` and `weight`.

    The weight is the column `iw`, else the third column, else 1. A third column of
    + and - gives weight 1 and a `sign`. Repeated edges are merged; self-edges and
    pairs of weight 0 are kept, as are the other columns of a file with a header.
    """
    with open_text(path) as text:
        layout = Layout.of(text)
        header, first_line = _find_header(layout.rows)
        table = layout.parse(text, first_line, range(layout.n_fields))
        names = dict(enumerate(header))
        table = table.loc[:, table.notna().any() | table.columns.isin(names)]
        table = _name_ends(table.rename(columns=names))
        for name in table.columns.drop(ENDS):
            table[name] = _typed(table[name].str.strip(), layout.decimal)
        return _merge_repeats(_weigh(table, layout.decimal))


def _find_header(rows: list[Row]) -> tuple[list[str], int]:
    """Return the column names, if there are any, and the line of the first edge."""
    rows = [row for row in rows if len(row.filled) > 1]  # One cell is a title.
    if not rows:
        raise ValueError("a network needs two columns, the source and the target.")

    def is_weighted(row: Row) -> bool:
        return any(cell in _SIGNS or is_value(cell) for cell in row.filled[2:])

    def names_genes(row: Row) -> bool:
        """Made-up networks do have genes called Gene1 and Gene2, but they recur."""
        return any(
            set(row.filled[:2]) & set(other.cells) for other in rows if other != row
        )

    start = next(filter(is_weighted, rows), rows[0])
    above = [row for row in rows if row.line < start.line]
    for row in above or rows:
        known = any(map(_heads_source, row.cells)) and any(
            map(_heads_target, row.cells)
        )
        fits = [row] == above[-1:] and len(row.cells) == len(start.cells)
        if (known or fits) and not (is_weighted(row) or names_genes(row)):
            # R writes no name above its row numbers.
            last = rows[-1].cells
            numbered = len(last) == len(row.cells) + 1 and last[0].isdigit()
            return [""] * numbered + row.cells, row.line + 1
    return [], rows[0].line


def _name_ends(table: pd.DataFrame) -> pd.DataFrame:
    """Put the gene names first, as `source` and `target`."""
    table = table.loc[:, table.columns != ""]
    if table.empty or table.shape[1] < 2:
        raise ValueError("the file has no edges.")
    if table.columns.has_duplicates:
        raise ValueError(f"the header repeats a name: {quoted(table.columns)}.")
    source = next(filter(_heads_source, table.columns), None)
    target = next(filter(_heads_target, table.columns), None)
    if source is None or target is None:
        source, target = table.columns[:2]
    pairs = table[[source, target]]
    if len(lines := table.index[(pairs.isna() | pairs.isin(list(_SIGNS))).any(axis=1)]):
        raise ValueError(f"line {lines[0]} needs both a source and a target.")
    ends = {
        end: unprotected(table[name].str.strip())
        for end, name in zip(ENDS, (source, target), strict=True)
    }
    others = table.drop(columns=[source, target])
    others = others.rename(columns=lambda name: str(name).lower())
    return pd.DataFrame(ends).join(others)


def _typed(cells: pd.Series, decimal: str) -> pd.Series:
    """Return `cells` as booleans or numbers if they all are, or else as they were."""
    if cells.str.lower().isin(["true", "false"]).all():
        return cells.str.lower() == "true"
    try:
        values = numbers(cells, "", decimal)
    except ValueError:
        return cells
    return (
        values.astype(int) if cells.name == "sign" and values.notna().all() else values
    )


def _weigh(table: pd.DataFrame, decimal: str) -> pd.DataFrame:
    others = table.columns.drop(ENDS).tolist()
    if not others:
        return table.assign(weight=1.0)
    name = next((name for name in ("iw", "weight") if name in others), others[0])
    weight = table[name] if name == "iw" else table.pop(name)
    if weight.isin(_SIGNS).any():
        table["sign"] = weight.map(_SIGNS)
        weight = table["sign"] * 0 + 1
    elif weight.dtype.kind not in "bif":
        weight = numbers(weight, "weight", decimal)
    if len(lines := weight.index[~np.isfinite(weight)]):
        raise ValueError(f"line {lines[0]} needs a weight, or + or -, like the others.")
    table.insert(2, "weight", weight.astype(float))
    return table


def _merge_repeats(table: pd.DataFrame) -> pd.DataFrame:
    distinct = table.drop_duplicates([*ENDS, "weight"])
    if len(clashes := distinct[distinct.duplicated(ENDS)]):
        edges = a_few(clashes["source"] + " -> " + clashes["target"])
        raise ValueError(f"edges repeat with different weights: {edges}. Keep one.")
    if "sign" in table and len(distinct) < len(table):
        agreed = table.groupby(ENDS)["sign"].transform("nunique") == 1
        distinct = distinct.assign(sign=table["sign"].where(agreed, 0))
    return distinct.reset_index(drop=True)
