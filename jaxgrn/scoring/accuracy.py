"""How well weights recover a known network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..core.naming import quoted
from ..core.notices import note
from ..data import networks
from ..data.archive import load
from ..data.edge_files import ENDS
from ..data.files import ending, is_path


class Accuracy(NamedTuple):
    """The ROC and precision-recall curves of one network, and points beside them."""

    metrics: dict[str, float]
    curve: pd.DataFrame  # A row for each cut that parts no tie, the strictest first.
    points: pd.DataFrame  # A row for each selection.


def evaluate(weights: Any, truth: Any) -> dict[str, Any]:
    """Score a ranking of edges, and the network chosen from it, against the truth.

    Self-edges are left out. A NaN weight, as of a flat gene, ranks last. Tied edges
    enter together, so no score depends on their order. A matrix is scored on its own
    sources and targets; an edge table, on those of the truth as well.

    Args:
        weights: [..., source, target], a result of `infer` or `confidence`, the path of
            a saved result or a store, or an edge table or labelled matrix as a file or
            a DataFrame. Larger is stronger.
        truth: [source, target], non-zero for an edge and NaN if unknown, or edges such
            as a DREAM or BEELINE gold standard; either may be a file or a DataFrame. A
            table that lists non-edges leaves the pairs that it omits unknown.

    Returns:
        `aupr` (average precision), `auroc`, and `early_precision` among as many edges
        as are true. Then `f1`, `sensitivity` and `specificity` of the `selected` edges
        of a result, of the ones in a 0/1 matrix, or else of those same top edges. Each
        is a number, or an array over the leading axes of `weights`.
    """
    scores, chosen, known = _aligned(weights, truth)
    pairs, true = _scored_pairs(known)
    selected = None if chosen is None else chosen.values[..., pairs] == 1
    metrics = _metrics(scores.values[..., pairs].astype(float), true, selected)
    if scores.ndim == 2:
        return {name: float(value) for name, value in metrics.items()}
    if isinstance(weights, xr.DataArray | xr.Dataset):
        template = scores.isel(source=0, target=0, drop=True)
        return {name: template.copy(data=x).rename(name) for name, x in metrics.items()}
    return metrics


def curves(
    result: xr.Dataset, truth: Any, selections: Mapping[str, np.ndarray]
) -> Accuracy:
    """The rates at each cut of a network's weights, and of each selection from it."""
    scores, _, known = _aligned(result, truth)
    pairs, true = _scored_pairs(known)

    def rates(right: Any, called: Any) -> pd.DataFrame:
        table = pd.DataFrame(hit_rates(right, called, true.sum(), (~true).sum()))
        return table.assign(called=called, precision=right / pd.Series(called))

    weights = scores.values[pairs].astype(float)
    *_, through, found = _ranked(weights, true)
    called, first = np.unique(through, return_index=True)
    chosen = np.array([selection[pairs] for selection in selections.values()])
    return Accuracy(
        {name: float(x) for name, x in _metrics(weights, true, None).items()},
        rates(found[first], called),
        rates((chosen & true).sum(1), chosen.sum(1)).set_axis(list(selections)),
    )


def true_links_per_gene(result: xr.Dataset, truth: Any) -> float:
    """The density of the truth, among the edges and genes that were inferred."""
    scores, _, known = _aligned(result, truth)
    inferred = scores.notnull()
    return float((inferred & (abs(known) > 0)).sum() / inferred.any("target").sum())


def _ranked(scores: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, ...]:
    """Sort the edges, best first.

    Returns:
        For each: whether it is true, the number ranked above its tie, the number down
        to the end of its tie, and how many of those are true.
    """
    scores = np.nan_to_num(scores, nan=-np.inf, neginf=-np.inf)
    order = np.argsort(-scores, axis=-1)
    ordered, hits = np.take_along_axis(scores, order, -1), true[order]
    place = np.arange(1, true.size + 1)
    starts = ~np.isclose(ordered, np.roll(ordered, 1, -1), rtol=1e-12, atol=0)
    above = np.maximum.accumulate(np.where(starts, place - 1, 0), -1)
    ends = np.where(np.roll(starts, -1, -1), place, true.size)
    through = np.minimum.accumulate(ends[..., ::-1], -1)[..., ::-1]
    return hits, above, through, np.take_along_axis(hits.cumsum(-1), through - 1, -1)


def _metrics(
    scores: np.ndarray, true: np.ndarray, selected: np.ndarray | None
) -> dict[str, np.ndarray]:
    n_true, n_false = true.sum(), (~true).sum()
    hits, above, through, found = _ranked(scores, true)
    mean_rank = (hits * (above + through + 1) / 2).sum(-1)
    early = (hits * ((n_true - above) / (through - above)).clip(0, 1)).sum(-1)
    right, called = early, n_true
    if selected is not None:
        right, called = (selected & true).sum(-1), selected.sum(-1)
    return {
        "aupr": (hits * found / through).sum(-1) / n_true,
        "auroc": 1 - (mean_rank - n_true * (n_true + 1) / 2) / (n_true * n_false),
        "early_precision": early / n_true,
    } | hit_rates(right, called, n_true, n_false)


def _scored_pairs(known: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
    """Which pairs of genes count, and for each of those whether it is an edge."""
    pairs = known.notnull().values & (known.source != known.target).values
    true = known.values[pairs] != 0
    if true.all() or not true.any():
        raise ValueError(
            f"The truth has {true.sum()} edges among these {true.size} pairs of genes. "
            "It needs both edges and non-edges, so score more of the genes."
        )
    return pairs, true


def hit_rates(right: Any, called: Any, n_true: Any, n_false: Any) -> dict[str, Any]:
    """How good it is to call this many edges, of which `right` are true."""
    return {
        "f1": 2 * right / (called + n_true),
        "sensitivity": right / n_true,
        "specificity": 1 - (called - right) / n_false,
    }


def _aligned(
    weights: Any, truth: Any
) -> tuple[xr.DataArray, xr.DataArray | None, xr.DataArray]:
    """The weights, the selection if there is one, and the truth, on the same genes."""
    truth, lists_truth = _opened(truth)
    weights, lists_weights = _opened(weights)
    known = _from_edges(truth) if lists_truth else None
    chosen = None
    if lists_weights:
        table = weights.set_index(ENDS).filter(["weight", "selected"])
        weights = table.astype(float).to_xarray().rename(weight="iw")
        # Edges have no order of genes that could name the rows of a plain matrix.
        known = _labelled(truth, None).astype(float) if known is None else known
        _check_overlap(weights, known)
        # A list of edges may omit genes; those edges rank last.
        weights = xr.align(weights, known, join="outer")[0]
    if isinstance(weights, xr.Dataset) and "iw" in weights:
        chosen = weights.get("selected")
        weights = weights["iw"].assign_attrs(weights.attrs)
    scores = _labelled(weights, None if known is not None else truth)
    if known is None:
        known = _labelled(truth, scores).astype(float)
    if known.ndim > 2:
        raise ValueError(
            f"The truth holds many networks, in the shape {known.shape}. Score against "
            "one at a time, as in `result.sel(motif='FF').truth`."
        )
    _check_overlap(scores, known)
    inside = known.source.isin(scores.source) & known.target.isin(scores.target)
    edges = (abs(known) > 0) & (known.source != known.target)
    if outside := int((edges & ~inside).sum()):
        note(f"{outside:,} true edges are left out, as the weights do not cover them.")
    unlisted = 0 if known.attrs.get("only_edges") else np.nan
    known = known.reindex(
        source=scores.source, target=scores.target, fill_value=unlisted
    )
    if chosen is None and np.isin(scores.fillna(0), (0, 1)).all():
        chosen = scores
    return scores, None if chosen is None else chosen.transpose(*scores.dims), known


def _opened(network: Any) -> tuple[Any, bool]:
    """Read a file or a DataFrame, and say whether it is a table of edges."""
    if isinstance(network, pd.DataFrame):
        return networks.from_frame(network)
    if not is_path(network):
        return network, False
    if ending(network) == ".nc" or Path(network).is_dir():
        return load(network), False
    return networks.from_file(network)


def _from_edges(table: pd.DataFrame) -> xr.DataArray:
    genes = np.union1d(table["source"], table["target"])
    known = (
        table.set_index(ENDS)["weight"].to_xarray().reindex(source=genes, target=genes)
    )
    if (table["weight"] != 0).all():
        return known.fillna(0).assign_attrs(only_edges=True)
    return known


def _labelled(matrix: Any, like: Any) -> xr.DataArray:
    """Label a matrix with its own gene names, those of `like`, or G1, G2, ..."""
    if isinstance(matrix, pd.DataFrame) and not isinstance(matrix.index, pd.RangeIndex):
        matrix = xr.DataArray(matrix.to_numpy(), list(map(list, matrix.axes)), ENDS)
    values = _numbers(matrix)
    if isinstance(matrix, xr.DataArray) and set(ENDS) <= set(matrix.dims):
        matrix = matrix.copy(data=values).transpose(..., *ENDS)
        if set(ENDS) <= set(matrix.indexes):
            return matrix.assign_coords({end: _names(matrix[end]) for end in ENDS})
        values = matrix.values
    names = [[f"G{i + 1}" for i in range(n)] for n in values.shape[-2:]]
    genes = getattr(like, "attrs", {}).get("genes", ())
    if values.shape[-2:] == (len(genes),) * 2:  # In the order of the data's columns.
        names = [list(genes)] * 2
    elif like is not None:
        like = _labelled(like, None)
        if like.shape[-2:] != values.shape[-2:]:
            raise ValueError(
                f"The weights and the truth differ in shape: {values.shape[-2:]} and "
                f"{like.shape[-2:]}. Label both with gene names, or make them match."
            )
        names = [list(like[end].values) for end in ENDS]
    elif values.shape[-1] != values.shape[-2]:  # No gene is then known to be in both.
        names[1] = [f"target {name}" for name in names[1]]
    dims = [*(f"axis_{i}" for i in range(values.ndim - 2)), *ENDS]
    return xr.DataArray(values, dict(zip(ENDS, names, strict=True)), dims)


def _numbers(matrix: Any) -> np.ndarray:
    """The values of a matrix, or of a batch of them."""
    if isinstance(matrix, xr.DataArray) and any(
        end in matrix.coords and end not in matrix.dims for end in ENDS
    ):
        raise ValueError(
            "Expected a [source, target] matrix. To keep a dimension in `.sel`, give "
            "a list of names."
        )
    try:
        values = np.asarray(matrix)
        values = values if values.dtype.kind in "biuf" else values.astype(float)
    except (TypeError, ValueError):
        raise TypeError(
            "Expected a [source, target] matrix of numbers, such as `result.iw` or "
            f"`model.truth`, or the path of a file; got a {type(matrix).__name__}."
        ) from None
    if values.ndim < 2 or not values.size:
        raise ValueError(
            f"Expected a [source, target] matrix of genes, got shape {values.shape}."
        )
    return values


def _names(labels: xr.DataArray) -> np.ndarray:
    names = labels.values.astype(object).astype(str)
    if len(repeated := names[pd.Index(names).duplicated()]):
        raise ValueError(
            f"The {labels.name}s repeat {quoted(repeated)}. Keep each once."
        )
    return names


def _check_overlap(weights: Any, known: xr.DataArray) -> None:
    ours, theirs = ([*x.source.values, *x.target.values] for x in (weights, known))
    if not set(ours) & set(theirs):
        raise ValueError(
            f"The weights name the genes {quoted(dict.fromkeys(ours))}, and the truth "
            f"{quoted(dict.fromkeys(theirs))}. Use the same names in both."
        )
