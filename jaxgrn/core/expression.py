"""`Expression`: validated measurements, the one form of data the library works on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from . import designs
from .labels import gene_axis, heads_genes, heads_samples, heads_time
from .naming import a_few, count, quoted
from .settings import require_room, require_type


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Expression:
    """Expression levels of genes, in independent samples or in time series.

    Args:
        values: [sample, gene]. With `times`, also [time, gene], [series, time, gene]
            or a list of [time, gene] of any lengths. A DataFrame supplies the names,
            and its column or index called "time" supplies the times.
        genes: one name per gene; G1, G2, ... by default.
        times: one vector for all series, or one per series. Beside two-dimensional
            `values`, a new series starts wherever the times go back.
        design: [sample, gene], -1 where a gene was knocked down and +1 where raised.
            Also a DataFrame with some of the genes; "diagonal", if row i perturbs gene
            i; or each sample's gene by name: "A", "A+B", or None or "control".
        samples: one label per sample.
        effect: "lower" or "raise": what every perturbation does to its gene. By
            default a matrix keeps its signs, and named genes are lowered.

    The attributes hold read-only copies: `values` as float64 [sample, gene], with
    series one after another, and `times` as one rising array per series.
    """

    values: np.ndarray
    genes: tuple[str, ...]
    times: tuple[np.ndarray, ...] | None
    design: np.ndarray | None
    samples: tuple[str, ...] | None

    def __init__(
        self,
        values: Any,
        genes: Iterable[object] | None = None,
        times: Any = None,
        design: Any = None,
        *,
        samples: Iterable[object] | None = None,
        effect: designs.Effect | None = None,
    ) -> None:
        if isinstance(values, pd.DataFrame):
            values, frame_times = _split_off_times(values)
            times = frame_times if times is None else times
            _check_frame(values, trust_labels=genes is None)
            if genes is None and not isinstance(values.columns, pd.RangeIndex):
                genes = values.columns
            if samples is None and not isinstance(values.index, pd.RangeIndex):
                samples = values.index
        elif genes is None and _is_list_of(values, ndim=2):
            genes = _shared_columns(values)
        matrix, lengths = _stack(values, "values")
        fields = vars(self)  # The class is frozen, even to its own constructor.
        fields["values"] = matrix
        fields["genes"] = gene_names(genes, matrix.shape)
        fields["samples"] = _sample_labels(samples, len(matrix))
        fields["times"] = _series_times(times, lengths, len(matrix))
        if not np.isfinite(matrix).all():
            raise ValueError(
                f"{list_gaps(matrix, self.genes, self.samples)} Fill them in, or drop "
                "those genes or samples, as `read` does with its option `missing`."
            )
        fields["design"] = self._checked_design(design, effect)

    def describe(self) -> str:
        """Say what the data is: "100 genes, 10 series of 21 points"."""
        parts = [count(len(self.genes), "gene"), self._describe_samples()]
        if self.design is not None and self.design.any():
            parts.append(designs.summary(self.design))
        return ", ".join(parts)

    def _describe_samples(self) -> str:
        if self.times is None:
            return count(len(self.values), "sample")
        shortest, longest = min(map(len, self.times)), max(map(len, self.times))
        at_least = f"{shortest:,} to " if shortest < longest else ""
        points = at_least + count(longest, "point")
        return f"{len(self.times):,} series of {points}"

    def __repr__(self) -> str:
        return f"Expression({self.describe()})"

    def with_steady_states(self, states: "Expression") -> "Expression":
        """Add steady states to time series, each as a series of one point."""
        require_type("states", states, Expression, "an Expression")
        if self.times is None or set(states.genes) != set(self.genes):
            raise ValueError(
                "Steady states join time series of the same genes, but these are "
                f"{self.describe()} and {states.describe()}."
            )
        values = np.vstack([self.values, states.to_frame()[list(self.genes)]])
        return Expression(
            values, self.genes, [*self.times, *np.zeros((len(states.values), 1))]
        )

    def to_frame(self) -> pd.DataFrame:
        """Return a copy as [sample, gene], indexed by time if there are times."""
        index: pd.Index | None = None
        if self.times is not None:
            index = pd.Index(np.concatenate(self.times), name="time")
        elif self.samples is not None:
            index = pd.Index(self.samples, name="sample")
        return pd.DataFrame(self.values.copy(), index, list(self.genes))

    def _checked_design(
        self, design: Any, effect: designs.Effect | None
    ) -> np.ndarray | None:
        if design is None:
            if effect is not None:
                raise ValueError("`effect` needs a `design` of perturbed genes.")
            return None
        matrix = design_matrix(design, self.genes, self.samples, len(self.values))
        matrix = designs.directed(matrix, effect)
        matrix.flags.writeable = False
        # Over time a gene may overshoot, or lag behind its perturbation.
        if self.times is None:
            designs.check_direction(self.values, matrix)
        return matrix


def list_gaps(values: np.ndarray, genes: Sequence[str], samples: Any) -> str:
    """A sentence that says where values are missing or infinite."""
    bad = ~np.isfinite(values)
    cells = (
        f"{genes[gene]!r} in sample "
        f"{row + 1 if samples is None else repr(str(samples[row]))} "
        f"({values[row, gene]})"
        for row in np.flatnonzero(bad.any(axis=1))
        for gene in np.flatnonzero(bad[row]).tolist()
    )
    return (
        f"The data has {count(bad.sum(), 'missing (NaN) or infinite value')}: "
        f"{a_few(cells, bad.sum())}."
    )


def design_matrix(
    design: Any, genes: Sequence[str], samples: Sequence[str] | None, n_samples: int
) -> np.ndarray:
    """Any form of design that `Expression` takes, as [sample, gene]."""
    matrix, _ = _stack(designs.by_position(design, genes, samples, n_samples), "design")
    if matrix.shape != (n_samples, len(genes)):
        raise ValueError(
            f"`design` must be [sample, gene] like the values, "
            f"{(n_samples, len(genes))}, but is {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise ValueError("`design` has NaN or infinite entries; 0 is unperturbed.")
    return matrix


def _split_off_times(frame: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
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


def _check_frame(frame: pd.DataFrame, *, trust_labels: bool) -> None:
    rows, columns = list(map(str, frame.index)), list(map(str, frame.columns))
    if trust_labels and (
        heads_samples(frame.columns.name)
        or heads_time(frame.columns.name)
        or gene_axis(frame.index.name, rows, columns) == "rows"
    ):
        raise ValueError(
            f"The table looks transposed: its rows ({quoted(rows)}) seem to be genes. "
            "Genes must be columns, so pass `data.T`; if they already are, pass "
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


def _shared_columns(series: Iterable[Any]) -> pd.Index | None:
    """The gene names of a list of DataFrames, which must agree."""
    columns = [part.columns for part in series if isinstance(part, pd.DataFrame)]
    if not columns or isinstance(columns[0], pd.RangeIndex):
        return None
    if any(map(heads_time, columns[0])) or not all(map(columns[0].equals, columns)):
        raise ValueError(
            "A list of tables needs the same genes in the same order, and no time "
            "column. Join them with `pd.concat`, which matches columns by name."
        )
    return columns[0]


def _is_list_of(items: Any, *, ndim: int) -> bool:
    """Whether `items` is a possibly ragged list of `ndim`-dimensional arrays."""
    if not isinstance(items, list | tuple) or not items:
        return False
    if isinstance(items[0], list | tuple):
        return _is_list_of(items[0], ndim=ndim - 1)
    return np.ndim(items[0]) == ndim


def dense(data: Any) -> Any:
    """A sparse matrix as an array, if that fits in memory; anything else as it is."""
    if not hasattr(type(data), "toarray"):
        return data
    require_room(*data.shape)
    return data.toarray()


def floats(data: Any, what: str) -> np.ndarray:
    """Copy `data` to a read-only float64 array, with NaN wherever it is missing."""
    try:
        array = np.asarray(dense(data))
        if array.dtype.kind in "cmM":  # NumPy would cast these without an error.
            raise TypeError(f"it holds {array.dtype} values")
        if array.dtype == object:
            array = np.where(pd.isna(array), np.nan, array)
        # Nothing else can change an array that is read-only and owns its memory.
        is_safe = array.flags.owndata and not array.flags.writeable
        array = array.astype(np.float64, order="C", copy=not is_safe)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"`{what}` must be real numbers, in rows of equal length: {error}."
        ) from None
    if np.ma.isMaskedArray(data):
        array = np.where(np.ma.getmaskarray(data), np.nan, array)
    array.flags.writeable = False
    return array


def _stack(data: Any, what: str) -> tuple[np.ndarray, list[int] | None]:
    """Return `data` as [sample, gene], and its series' lengths if it came in series."""
    lengths = None
    if _is_list_of(data, ndim=2) or getattr(data, "ndim", None) == 3:
        series = [floats(part, what) for part in data]
        if len({part.shape[1:] for part in series}) != 1:
            raise ValueError(
                f"Every series in `{what}` must be [time, gene] with the same genes, "
                f"but their shapes are {a_few(str(part.shape) for part in series)}."
            )
        data, lengths = np.concatenate(series), [len(part) for part in series]
    matrix = floats(data, what)
    if matrix.size == 0 or 0 in (lengths or ()):
        raise ValueError(f"`{what}` has no data: it needs samples (rows) and genes.")
    if matrix.ndim != 2:
        raise ValueError(
            f"`{what}` must have 2 dimensions, [sample, gene], or 3, "
            f"[series, time, gene], but its shape is {matrix.shape}."
        )
    return matrix, lengths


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


def _sample_labels(
    samples: Iterable[object] | None, n_samples: int
) -> tuple[str, ...] | None:
    labels = None if samples is None else tuple(map(str, in_order(samples, "samples")))
    if labels is not None and len(labels) != n_samples:
        raise ValueError(f"`samples` has {len(labels)} labels for {n_samples} rows.")
    return labels


def _series_times(
    times: Any, lengths: list[int] | None, n_samples: int
) -> tuple[np.ndarray, ...] | None:
    if times is None:
        if lengths is not None:
            raise ValueError(
                "Values in 3 dimensions are [series, time, gene] and need `times`: "
                "pass `Expression(values, times=...)`."
            )
        return None
    if _is_list_of(times, ndim=1) or getattr(times, "ndim", None) == 2:
        series = [_time_vector(part) for part in times]
    elif lengths is None:
        series = split_at_restarts(_time_vector(times))
    elif len(vector := _time_vector(times)) == n_samples:
        series = np.split(vector, np.cumsum(lengths)[:-1])
    else:
        series = [vector] * len(lengths)
    found = [len(part) for part in series]
    if sum(found) != n_samples or lengths not in (None, found):
        raise ValueError(
            f"`times` has {a_few(map(str, found))} points but the values have "
            f"{a_few(map(str, lengths or [n_samples]))} rows. Give one time per row."
        )
    for number, part in enumerate(series, 1):
        if (stalls := np.flatnonzero(np.diff(part) <= 0)).size:
            raise ValueError(
                f"The times of series {number} must rise, but {part[stalls[0]]:g} is "
                f"followed by {part[stalls[0] + 1]:g}. Sort the rows by replicate, "
                "then by time, so that each replicate is a series of its own."
            )
    return tuple(series)


def _time_vector(times: Any) -> np.ndarray:
    vector = floats(times, "times")
    if vector.ndim != 1 or vector.size == 0:
        raise ValueError(f"`times` must be a vector, but its shape is {vector.shape}.")
    if (missing := np.flatnonzero(~np.isfinite(vector))).size:
        raise ValueError(
            f"`times` is NaN or infinite for samples {a_few(map(str, missing + 1))}. "
            "Give every row a time."
        )
    return vector


def split_at_restarts(times: np.ndarray) -> list[np.ndarray]:
    restarts = np.flatnonzero(np.diff(times) < 0) + 1
    series = np.split(times, restarts)
    # True series have several points and some times in common; unsorted rows do not.
    if restarts.size and (min(map(len, series)) < 2 or len(set(times)) == len(times)):
        row = restarts[0]
        raise ValueError(
            f"The times go back from {times[row - 1]:g} to {times[row]:g} at sample "
            f"{row + 1}, but do not look like series that restart. Sort each series "
            "by time, or pass `times` as a list with one vector per series."
        )
    return series
