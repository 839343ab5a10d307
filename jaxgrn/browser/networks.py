"""The report of one network: its best edges, and checks on all of them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core.naming import quoted
from ..data.edges import ENDS, SCORES, as_printed, edge_table, one_network
from ..scoring.rules import DEFAULT_Q
from .blocks import Block
from .content import Content, settings
from .placing import MAX_ON_CIRCLE, in_clusters, on_circle

MAX_ROWS = 100_000
MAX_DOTS = 2_500
# A layout suits only about as many edges as it was made for, so there are several.
DRAWN = 12, 25, 50, 100, 200, 400

_N_BINS = 20
_MANY = 10_000  # Values of p, enough to fill the bins evenly.
_LOW_IS_BEST = {"q": True, "p": True, "iw": False, "es": False, "ers": False}

_Scores = dict[str, np.ndarray]  # Of every pair of genes; NaN where it is no edge.
_Naming = Callable[[np.ndarray], list[Any]]  # From pairs, to sources and targets.


def result_content(result: xr.Dataset | xr.DataArray) -> Content:
    """The page of a result. Only its best edges are made into rows."""
    network = one_network(result)

    def names(pairs: np.ndarray) -> list[Any]:
        places = np.unravel_index(pairs, network["iw"].shape)
        return [network[end].values[i] for end, i in zip(ENDS, places, strict=True)]

    scores = {str(name): matrix.values.ravel() for name, matrix in network.items()}
    best = as_printed(edge_table(network, MAX_ROWS))
    return _content(best, scores, names, result.attrs)


def table_content(table: pd.DataFrame) -> Content:
    """The page of an edge file, whose rows may be in any order."""
    if "iw" not in table:
        raise ValueError(
            "These edges have no column 'iw'. A report takes the table that "
            "`jaxgrn infer` writes, with its header."
        )
    scores = {name: table[name].to_numpy() for name in SCORES if name in table}
    if texts := [name for name, x in scores.items() if x.dtype.kind not in "biuf"]:
        raise ValueError(
            f"There is text among the numbers of {quoted(texts)}. Remove it, or write "
            "the edges again."
        )
    keys = [name for name in ("q", "p", "iw") if name in table]
    ordered = table.sort_values(keys, ascending=[_LOW_IS_BEST[key] for key in keys])
    return _content(
        ordered.head(MAX_ROWS),
        scores,
        lambda rows: [table[end].iloc[rows] for end in ENDS],
        {},
    )


def _content(
    best: pd.DataFrame, scores: _Scores, names: _Naming, attrs: Mapping[str, Any]
) -> Content:
    if best.empty:
        raise ValueError("The result has no edges. Check that its genes are not flat.")
    ends, genes = pd.factorize(best[ENDS].to_numpy().ravel(), sort=True)
    ends = ends.astype(np.uint32).reshape(-1, 2)
    columns = {name: best[name].to_numpy(float) for name in SCORES if name in scores}
    columns = {name: x for name, x in columns.items() if np.isfinite(x).any()}
    n_edges = int(np.isfinite(scores["iw"]).sum())
    index = {
        "genes": genes.tolist(),
        "scores": list(columns),
        "isCut": len(best) < n_edges,
        "defaultQ": DEFAULT_Q,
        "rankings": [
            _ranking(name, columns[name], ends, len(genes))
            for name in _LOW_IS_BEST
            if name in columns
        ],
        "pCounts": _p_counts(scores["p"]) if "p" in columns else None,
        "pShares": _chance_shares(attrs),
        "dots": _dots(scores, names) if "nw" in columns else None,
    }
    text = {
        "settings": settings(attrs),
        "flat_genes": attrs.get("flat_genes"),
        "twins": sorted(
            set(best.get("twins", pd.Series()).dropna().astype(str)) - {""}
        ),
        "n_edges": n_edges,
        "n_kept": len(best),
        "n_selected": (scores["selected"] == 1).sum()
        if "selected" in columns
        else None,
        "is_analytic": attrs.get("min_p") == 0,
    }
    block = Block.of("edges", dict(zip(ENDS, ends.T, strict=True)) | columns)
    return Content("network.html", text, index, [block])


def _ranking(
    name: str, values: np.ndarray, ends: np.ndarray, n_genes: int
) -> dict[str, Any]:
    """The rows to draw as a threshold on one score loosens, and their genes' places."""
    rows = np.argsort(values if _LOW_IS_BEST[name] else -values, kind="stable")
    rows = rows[np.isfinite(values[rows])][: DRAWN[-1]]
    if n_genes <= MAX_ON_CIRCLE:
        layouts = {len(rows): on_circle(n_genes)}
    else:
        counts = sorted({min(count, len(rows)) for count in DRAWN})
        layouts = {count: in_clusters(ends[rows[:count]]) for count in counts}
    return {
        "score": name,
        "lowIsBest": _LOW_IS_BEST[name],
        "rows": rows.tolist(),
        "layouts": list(layouts.items()),
    }


def _p_counts(p: np.ndarray) -> list[int]:
    # Bins include their upper ends, rounding apart, so the first is p <= 0.05.
    limits = np.linspace(0, 1, _N_BINS + 1) * (1 + 1e-6)
    return np.histogram(p[np.isfinite(p)], limits)[0].tolist()


def _chance_shares(attrs: Mapping[str, Any]) -> list[float]:
    """Each bin's share of unrelated pairs. Few nulls allow few values of p."""
    is_counted = attrs.get("min_p", 0) > 0
    n_values = min(attrs.get("n_nulls", _MANY) + 1, _MANY) if is_counted else _MANY
    counts = _p_counts(np.arange(1, n_values + 1) / n_values)
    return [count / n_values for count in counts]


def _correlation(*columns: np.ndarray) -> float:
    # Squares of extreme weights would give NaN, which a page cannot parse.
    return float(np.corrcoef([x / np.abs(x).max() for x in columns])[0, 1])


def _dots(scores: _Scores, names: _Naming) -> dict[str, Any]:
    """A fair sample of edges, for the plot of IW against NW."""
    known = np.flatnonzero(np.isfinite(scores["iw"]) & np.isfinite(scores["nw"]))
    iw, nw = scores["iw"][known], scores["nw"][known]
    varies = len(known) and np.ptp(iw) > 0 and np.ptp(nw) > 0
    size = min(len(known), MAX_DOTS)
    pairs = np.sort(np.random.default_rng(0).choice(known, size, replace=False))
    columns = dict(zip(ENDS, names(pairs), strict=True))
    columns |= {name: scores[name][pairs] for name in ("iw", "nw")}
    if "es" in scores:
        es = scores["es"][pairs]
        columns["es"] = np.where(np.isfinite(es), es, np.array(None))
    return {
        "columns": {name: column.tolist() for name, column in columns.items()},
        "total": len(known),
        "correlation": _correlation(iw, nw) if varies else None,
    }
