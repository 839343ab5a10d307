"""Samples that come in series: their values stacked, and their times."""

from typing import Any

import numpy as np

from .matrices import Matrix, canonical, checked, floats, is_sparse, stacked
from .naming import a_few


def is_list_of(items: Any, *, ndim: int) -> bool:
    """Whether `items` is a possibly ragged list of `ndim`-dimensional arrays."""
    if not isinstance(items, list | tuple) or not items:
        return False
    if isinstance(items[0], list | tuple):
        return is_list_of(items[0], ndim=ndim - 1)
    return np.ndim(items[0]) == ndim


def stack_series(data: Any, what: str) -> tuple[Matrix, list[int] | None]:
    """Copy `data` as [sample, gene], with its series' lengths if it came in series."""
    lengths = None
    if is_list_of(data, ndim=2) or getattr(data, "ndim", None) == 3:
        series = [(checked if is_sparse(x) else floats)(x, what) for x in data]
        if len({part.shape[1:] for part in series}) != 1:
            raise ValueError(
                f"Every series in `{what}` must be [time, gene] with the same genes, "
                f"but their shapes are {a_few(str(part.shape) for part in series)}."
            )
        data, lengths = stacked(series), [part.shape[0] for part in series]
    matrix = data if is_sparse(data) else floats(data, what)
    if 0 in matrix.shape or 0 in (lengths or ()):
        raise ValueError(f"`{what}` has no data: it needs samples (rows) and genes.")
    if matrix.ndim != 2:
        raise ValueError(
            f"`{what}` must have 2 dimensions, [sample, gene], or 3, "
            f"[series, time, gene], but its shape is {matrix.shape}."
        )
    return canonical(matrix, what) if is_sparse(matrix) else matrix, lengths


def series_times(
    times: Any, lengths: list[int] | None, n_samples: int
) -> tuple[np.ndarray, ...] | None:
    """Any form of times that `Expression` takes, as one rising vector per series."""
    if times is None:
        if lengths is not None:
            raise ValueError(
                "Values in 3 dimensions are [series, time, gene] and need `times`: "
                "pass `Expression(values, times=...)`."
            )
        return None
    if is_list_of(times, ndim=1) or getattr(times, "ndim", None) == 2:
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
