"""Edge tables: a result as one row per edge, best first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ..core.naming import quoted
from ..core.settings import require_count
from .edge_files import ENDS as ENDS

if TYPE_CHECKING:
    import xarray as xr

    Result = xr.Dataset | xr.DataArray

SCORES = ["iw", "sign", "nw", "es", "ers", "p", "q", "selected"]

_Scores = dict[str, np.ndarray]
_BLOCK_CELLS, _SLICE_ROWS = 2**18, 2**16


def edge_table(result: "Result", top: int | None = None) -> pd.DataFrame:
    """Return one row per candidate edge of `result`, best first.

    The best edge has the lowest q, then the lowest p, then the highest weight. In a
    result with no q, the selected edges come first. Full ties go in order of name.

    Args:
        result: What `confidence`, `infer` or `select_sparsity` returns, or one network
            of a sweep.
        top: Keep only this many rows. The others are never built, and a result that
            is still on disk is read a block at a time.

    Returns:
        `source`, `target`, and those of `iw`, `sign`, `nw`, `es`, `ers`, `p`, `q` and
        `selected` that the result has; then the source's `twins`, if it names any.
    """
    return Ranking.of(result, top).table()


@dataclass(frozen=True)
class Ranking:
    """Edges in order, whose rows are built only when they are asked for.

    Attributes:
        names: of the sources, of the targets, and perhaps of each source's twins.
        scores: flat, over every cell of [source, target] or over those in "cell".
        order: the places in `scores` of the edges, best first.
    """

    names: list[np.ndarray]
    scores: _Scores
    order: np.ndarray

    @classmethod
    def of(cls, result: "Result", top: int | None = None) -> Self:
        """Rank the edges as `edge_table` does."""
        check_top(top)
        network = _unloaded_network(result)
        names = [network[end].to_numpy().astype(object) for end in ENDS]
        by_name = [np.argsort(x) for x in names]
        if "twins" in network.coords:
            names.append(network["twins"].to_numpy().astype(object))
        if top is None or top >= network["iw"].size:
            scores = _flat(network)
            order = _cells(by_name[0], by_name[1], len(names[1]))
            order = order[~np.isnan(scores["iw"])[order]]
        else:
            scores = _best(network, [np.argsort(x) for x in by_name], top)
            order = np.argsort(scores.pop("alphabetical"))
        # One key at a time, the least important first: `lexsort` would hold them all.
        for name in reversed(_criteria(scores)):
            order = order[np.argsort(_badness(scores, name, order), kind="stable")]
        return cls(names, scores, order)

    def table(self, rows: slice = slice(None)) -> pd.DataFrame:
        """These rows of the edge table."""
        chosen = self.order[rows]
        sources, targets = self._ends(chosen)
        table = {"source": self.names[0][sources], "target": self.names[1][targets]}
        table |= {n: self.scores[n][chosen] for n in SCORES if n in self.scores}
        if "sign" in table:
            table["sign"] = np.nan_to_num(table["sign"]).astype(int)
        if "selected" in table:
            table["selected"] = table["selected"] == 1
        if len(self.names) > 2:
            table["twins"] = self.names[2][sources]
        return pd.DataFrame(table, copy=False)

    def tables(self) -> Iterator[pd.DataFrame]:
        """The edge table in slices, of which there is always one."""
        for first in range(0, max(1, len(self.order)), _SLICE_ROWS):
            yield self.table(slice(first, first + _SLICE_ROWS))

    def genes(self) -> list[str]:
        """The genes that have an edge, in order of name."""
        genes = set()
        for names, places in zip(self.names[:2], self._ends(self.order), strict=True):
            used = np.zeros(len(names), bool)
            used[places] = True
            genes |= set(names[used])
        return sorted(genes)

    def by_weight(self) -> Self:
        """Only the edges that have weight, and only that score, the highest first."""
        scores = {n: x for n, x in self.scores.items() if n in ("iw", "cell")}
        order = self.order[scores["iw"][self.order] > 0]
        order = order[np.argsort(_badness(scores, "iw", order), kind="stable")]
        return replace(self, names=self.names[:2], scores=scores, order=order)

    def _ends(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = self.scores["cell"][chosen] if "cell" in self.scores else chosen
        return np.divmod(cells, max(1, len(self.names[1])))


def as_printed(table: pd.DataFrame) -> pd.DataFrame:
    """Widen float32 scores without false digits, so that 0.05 stays 0.05."""
    narrow = table.select_dtypes("float32").items()
    return table.assign(
        **{n: x.to_numpy().astype(str).astype(float) for n, x in narrow}
    )


def in_network(scores: "xr.Dataset") -> "xr.DataArray":
    """The selected edges or, where nothing selects, all that have weight."""
    return scores["selected"] == 1 if "selected" in scores else scores["iw"] > 0


def one_network(result: "Result") -> "xr.Dataset":
    """The scores of `result` as [source, target] matrices, labelled with text."""
    return _unloaded_network(result).compute().transpose(*ENDS)


def _unloaded_network(result: "Result") -> "xr.Dataset":
    """Not transposed, which would index every cell of a result that is on disk."""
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
    # Through objects, as a store's variable-width strings cannot be cast directly.
    labels = {end: network[end].to_numpy().astype(object).astype(str) for end in ENDS}
    return network.squeeze(others).assign_coords(labels)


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


def _flat(network: "xr.Dataset") -> _Scores:
    loaded = network.compute().transpose(*ENDS)
    return {str(name): matrix.to_numpy().ravel() for name, matrix in loaded.items()}


def _cells(rows: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """Where these rows and columns cross in a flattened matrix."""
    kind = np.int32 if (int(rows.max(initial=0)) + 1) * width < 2**31 else np.int64
    return np.add.outer((rows * width).astype(kind), columns.astype(kind)).ravel()


def _criteria(scores: _Scores) -> list[str]:
    """What edges are ordered by, most important first."""
    names = "q" if "q" in scores else "selected", "p", "iw", "alphabetical"
    return [name for name in names if name in scores]


def _badness(scores: _Scores, name: str, places: np.ndarray) -> np.ndarray:
    """A criterion for some edges, such that lower is better and NaN is worst."""
    values = scores[name][places] * (-1.0 if name in ("selected", "iw") else 1.0)
    return np.fmin(values, np.inf, out=values)


def _best(network: "xr.Dataset", alphabetical: list[np.ndarray], top: int) -> _Scores:
    """The `top` best edges in any order, loading one block of the scores at a time."""
    width = network.sizes["target"]
    best: _Scores = {}
    for rows, columns in _blocks(network["iw"], max(_BLOCK_CELLS, top)):
        block = _flat(network.isel(source=rows, target=columns))
        sources, targets = np.r_[rows], np.r_[columns]
        block["cell"] = _cells(sources, targets, width)
        block["alphabetical"] = _cells(
            alphabetical[0][sources], alphabetical[1][targets], width
        )
        block = _leading(block, top)
        joined = {n: np.append(best.get(n, x[:0]), x) for n, x in block.items()}
        best = _leading(joined, top)
    return best


def _blocks(weights: "xr.DataArray", n_cells: int) -> Iterator[tuple[slice, ...]]:
    """Blocks of whole chunks, so that each chunk of a store is read once."""
    n_rows, n_columns = (weights.sizes[end] for end in ENDS)
    chunks = weights.encoding.get("preferred_chunks", {})
    height, width = (chunks.get(end, 1) for end in ENDS)
    width = min(n_columns, width * max(1, n_cells // (height * width)))
    height *= max(1, n_cells // (height * width))
    return product(
        *(
            [slice(first, min(first + step, size)) for first in range(0, size, step)]
            for size, step in [(n_rows, height), (n_columns, width)]
        )
    )


def _leading(scores: _Scores, top: int) -> _Scores:
    """The `top` best of these edges, in any order."""
    tied, ahead = np.flatnonzero(~np.isnan(scores["iw"])), []
    for name in _criteria(scores):
        if len(tied) <= top:
            break
        values = _badness(scores, name, tied)
        cut = np.partition(values, top - 1)[top - 1]
        ahead.append(tied[values < cut])
        tied, top = tied[values == cut], top - len(ahead[-1])
    chosen = np.concatenate([*ahead, tied])
    return {name: values[chosen] for name, values in scores.items()}
