"""What labels the axes of the data: gene names, sample labels and `obs`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .labels import heads_genes, heads_samples, heads_time
from .naming import a_few, count, quoted
from .orientation import gene_axis
from .settings import require_type


def in_order(labels: Any, what: str) -> list[Any]:
    """Labels as a list. A set is refused, as it would hand them out at random."""
    if isinstance(labels, set | frozenset) or not np.iterable(labels):
        raise TypeError(
            f"`{what}` must be a list of names, in order, not {type(labels).__name__}."
        )
    return list(labels)


def gene_names(genes: Iterable[Any] | None, shape: tuple[int, ...]) -> tuple[str, ...]:
    n_samples, n_genes = shape
    if genes is None:
        return tuple(f"G{number + 1}" for number in range(n_genes))
    listed = [genes] if isinstance(genes, str) else in_order(genes, "genes")
    if any(np.ndim(name) for name in listed if not isinstance(name, str)):
        raise ValueError("Each gene needs one name; flatten the columns to one level.")
    names = tuple(
        str(name).strip() if isinstance(name, str) or pd.notna(name) else ""
        for name in listed
    )
    if len(names) != n_genes:
        transposed = " The matrix looks transposed: pass `values.T`."
        raise ValueError(
            f"`genes` has {count(len(names), 'name')} but the values have "
            f"{count(n_genes, 'column')}.{transposed * (len(names) == n_samples)}"
        )
    if unnamed := [str(place) for place, name in enumerate(names, 1) if not name]:
        raise ValueError(
            f"Empty gene names, at positions {a_few(unnamed)} (counting from 1). "
            "Name or drop those genes."
        )
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise ValueError(
            f"Duplicate gene names: {quoted(repeated)}. Rename, merge or drop them."
        )
    return names


def sample_labels(
    samples: Iterable[object] | None, n_samples: int
) -> tuple[str, ...] | None:
    labels = None if samples is None else tuple(map(str, in_order(samples, "samples")))
    if labels is not None and len(labels) != n_samples:
        raise ValueError(f"`samples` has {len(labels)} labels for {n_samples} rows.")
    return labels


def has_labels(axis: pd.Index) -> bool:
    """Whether a table's rows or columns are named, and not just counted."""
    return not isinstance(axis, pd.RangeIndex)


def in_sample_order(table: Any, samples: Sequence[str], what: str) -> Any:
    """The rows of a DataFrame or Series that have these labels, in their order."""
    labels = list(map(str, table.index))
    if labels == list(samples):
        return table
    if repeated := [label for label, uses in Counter(labels).items() if uses > 1]:
        raise ValueError(
            f"{what} has row labels that repeat ({quoted(repeated)}), and are not in "
            "the order of the data's. Keep one row each, or give both the same order."
        )
    rows = {label: row for row, label in enumerate(labels)}
    if absent := [sample for sample in samples if sample not in rows]:
        raise ValueError(
            f"{what} lacks the samples {quoted(absent)}. Add them, or to match rows "
            "by position, drop its labels with `reset_index(drop=True)`."
        )
    return table.iloc[[rows[sample] for sample in samples]]


def sample_table(
    obs: Any, samples: tuple[str, ...] | None, n_samples: int
) -> pd.DataFrame:
    """A copy of `obs` with one row per sample, indexed by their labels if any exist."""
    obs = pd.DataFrame(index=pd.RangeIndex(n_samples)) if obs is None else obs
    require_type("obs", obs, pd.DataFrame, "a DataFrame with one row per sample")
    if samples and not has_labels(obs.index):  # A column may name the samples.
        texts = (x for _, x in obs.items() if x.dtype.kind == "O" and x.is_unique)
        names = (x for x in texts if set(x.astype(str)).issuperset(samples))
        obs = obs.set_axis(next(names, obs.index))
    if has_labels(obs.index):
        samples = samples or tuple(map(str, obs.index))
        obs = in_sample_order(obs, samples, "`obs`")
    if len(obs) != n_samples:
        raise ValueError(
            f"`obs` has {count(len(obs), 'row')} for {count(n_samples, 'sample')}. "
            "Give one each, or label both its rows and the samples."
        )
    table = obs.copy()
    table.index = pd.RangeIndex(n_samples) if samples is None else pd.Index(samples)
    table.columns = pd.Index(list(map(str, obs.columns)), object)
    if len(repeated := table.columns[table.columns.duplicated()]):
        raise ValueError(f"`obs` repeats the columns {quoted(repeated)}. Rename them.")
    return table


def split_off_times(frame: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    is_time = np.array([heads_time(name) for name in frame.columns], bool)
    if is_time.sum() > 1:
        raise ValueError(
            f"Several columns give times: {quoted(frame.columns[is_time])}. Keep one."
        )
    if is_time.any():
        return frame.loc[:, ~is_time], frame.loc[:, is_time].squeeze(axis="columns")
    for level, name in enumerate(frame.index.names):
        if heads_time(name):
            return frame.reset_index(drop=True), frame.index.get_level_values(level)
    return frame, None


def counts_rows(index: pd.Index) -> bool:
    """Whether an index holds row numbers, as after a filter, and not numeric ids."""
    if index.dtype.kind not in "iu":
        return False
    return not has_labels(index) or index.max() < max(1000, 20 * len(index))


def may_be_transposed(frame: pd.DataFrame) -> bool:
    """Whether the evidence points to genes in rows, against the convention."""
    if heads_samples(frame.columns.name) or heads_time(frame.columns.name):
        return True
    rows, columns = list(map(str, frame.index)), list(map(str, frame.columns))
    if counts_rows(frame.index):
        rows = list(map(str, range(len(frame))))
    numbers = frame.select_dtypes("number", exclude=["complex", "timedelta"])
    return gene_axis(frame.index.name, rows, columns, numbers).may_be_rows


def check_frame(frame: pd.DataFrame, *, trust_labels: bool) -> None:
    columns = list(map(str, frame.columns))
    if trust_labels and may_be_transposed(frame):
        raise ValueError(
            f"The table looks transposed: its rows ({quoted(frame.index)}) seem to be "
            "genes. Genes must be columns, so pass `data.T`; if they already are, pass "
            "`Expression(data, genes=data.columns)`."
        )
    if columns and heads_genes(columns[0]):
        raise ValueError(
            f"The table looks transposed: column {columns[0]!r} lists the genes. "
            f"Genes must be columns, so pass `data.set_index({columns[0]!r}).T`."
        )
    dtypes = frame.infer_objects().dtypes
    if text := [name for name, dtype in dtypes.items() if dtype.kind not in "biufc"]:
        raise ValueError(
            f"These columns are not numeric: {quoted(text)}. Convert or drop them, "
            "or move labels to the index with `set_index`."
        )


def shared_columns(series: Iterable[Any]) -> pd.Index | None:
    """The gene names of a list of DataFrames, which must agree."""
    columns = [part.columns for part in series if isinstance(part, pd.DataFrame)]
    if not columns or not has_labels(columns[0]):
        return None
    if any(map(heads_time, columns[0])) or not all(map(columns[0].equals, columns)):
        raise ValueError(
            "A list of tables needs the same genes in the same order, and no time "
            "column. Join them with `pd.concat`, which matches columns by name."
        )
    return columns[0]
