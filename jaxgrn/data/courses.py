"""Dividing a table's samples into time series, and putting each in order."""

from collections.abc import Container
from dataclasses import replace
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..core.labels import heads_replicate
from ..core.matrices import floats
from ..core.naming import a_few, count, quoted
from ..core.notices import note
from ..core.series import split_at_restarts
from ..preparation.groups import crossed
from . import headings as says
from .clocks import as_times
from .draft import Draft


def in_series(draft: Draft, times: Any, series: Any, own: Container[str]) -> Draft:
    """Give each sample its time and series, from `read`'s options or from the notes.

    `own` are the columns that stood in the data itself, and not in a sheet or a name.
    """
    numbers = draft.series if series is None else _given_series(draft, series)
    if times is None:
        times = _time_column(draft)
        if (
            times is not None
            and numbers is None
            and _are_independent(draft, times, own)
        ):
            return draft
    elif isinstance(times, str) and times == "none":
        if series is not None:
            raise ValueError("times='none' and `series` contradict. Leave one out.")
        return replace(draft, series=None)
    if times is None:
        if numbers is None:
            return draft
        clock = _steps(numbers).astype(float)
    elif isinstance(times, str):
        clock = as_times(draft.column(times))
    else:
        clock = _given_times(times, numbers, draft.n_samples)
    if len(lacking := np.flatnonzero(~np.isfinite(clock))):
        raise ValueError(
            f"there is no time for sample {a_few(map(str, lacking + 1))}. Give every "
            "sample a time, or remove it."
        )
    if numbers is None:
        numbers = _found_series(draft, clock)
        _check_found(draft, numbers, clock)
    if (again := _repeats(numbers, clock)).any():
        raise ValueError(
            f"the time {clock[again][0]:g} occurs twice in one series, again at sample "
            f"{again.argmax() + 1}. Tell the series apart with a column 'replicate' or "
            "with `series`, or pass times='none' for independent samples."
        )
    draft = replace(draft, times=clock, series=numbers)
    order = np.lexsort((clock, numbers))
    return draft if (np.diff(order) == 1).all() else draft.rows(order)


def _time_column(draft: Draft) -> str | None:
    # Samples that were all taken at once are no series.
    names = [
        n for n in draft.headed(says.may_head_time) if draft.notes[n].nunique() > 1
    ]
    # Beside a time, a day is more often that of the lab work.
    names = list(filter(_says_time, names)) or names
    if len({tuple(pd.factorize(draft.notes[name])[0]) for name in names}) > 1:
        raise ValueError(
            f"several columns give times: {quoted(names)}. Choose one, as in "
            f"times={names[0]!r}."
        )
    numeric = [name for name in names if draft.notes[name].dtype.kind in "iuf"]
    return next(iter(numeric or names), None)


def _says_time(name: str) -> bool:
    return name.lower().startswith("time")


def _are_independent(draft: Draft, name: str, own: Container[str]) -> bool:
    """Whether a column of times makes no series, which is then said."""
    if reason := _why_no_series(draft, name, is_own=name in own):
        note(
            f"Read as independent samples, with {name!r} as a label, since {reason}. "
            "For time series, set `times` and `series`, or `pseudotime`."
        )
    return bool(reason)


def _why_no_series(draft: Draft, name: str, *, is_own: bool) -> str | None:
    """What rules out series. A few faulty rows do not: they get an error later."""
    column = draft.notes[name]
    if column.dtype.kind not in "iuf":
        fits = [says.is_time(label) for label in column.dropna().unique()]
        if not (any(fits) if _says_time(name) else all(fits)):
            return "it does not hold times"
    clock = as_times(column)
    if (n_lacking := (~np.isfinite(clock)).sum()) > max(1, len(clock) / 10):
        return "many samples have no time"
    if n_lacking:
        return None
    # Before and after are two conditions, unless the data itself is laid out by Time.
    if len(np.unique(clock)) == 2 < len(clock) and not (is_own and _says_time(name)):
        return "there are only two times"
    numbers = _found_series(draft, clock)
    n_repeats = _repeats(numbers, clock).sum()
    is_unordered = not numbers.any() and (np.diff(clock) < 0).mean() > 1 / 3
    if (
        4 * n_repeats > len(clock)
        or (n_repeats and is_unordered)
        or 2 * (np.bincount(numbers) == 1).sum() > len(clock)
    ):
        return "nothing links the samples of one time to those of the next"
    return None


def _check_found(draft: Draft, numbers: np.ndarray, clock: np.ndarray) -> None:
    keys = _keys(draft, clock)
    # Controls have no treatment or dose, but every sample has these.
    needed = says.heads_condition, heads_replicate
    _require_labels([key for key in keys if any(fits(key.name) for fits in needed)])
    if len(alone := np.flatnonzero(np.bincount(numbers)[numbers] == 1)):
        note(
            f"Sample {a_few(map(str, alone + 1))} is alone in its series. Check "
            "its labels, or name the columns that make a series with `series`."
        )
    is_unordered = not numbers.any() and (np.diff(clock) < 0).any()
    if is_unordered and not keys and not _repeats(numbers, clock).any():
        note(
            "The times are out of order and none repeats, so they were sorted into one "
            "series. If there are several, give `series` the length of each."
        )


def _given_times(times: Any, numbers: np.ndarray | None, n_samples: int) -> np.ndarray:
    parts = (list(times) if np.iterable(times) else []) or [times]
    vector = np.concatenate([floats(part, "times").ravel() for part in parts])
    if len(vector) == n_samples:
        return vector
    lengths = [n_samples] if numbers is None else np.bincount(numbers)
    if numbers is not None and set(lengths) == {len(vector)}:
        return vector[_steps(numbers)]
    raise ValueError(
        f"`times` has {count(len(vector), 'point')}, but the series have "
        f"{a_few(map(str, lengths))} samples. Give a time for each sample, or split "
        "the samples with `series`."
    )


def _given_series(draft: Draft, series: Any) -> np.ndarray:
    n_samples = draft.n_samples
    if isinstance(series, str):
        series = [series]
    if isinstance(series, Integral):
        if series < 1 or n_samples % series:
            raise ValueError(
                f"{count(n_samples, 'sample')} do not divide into {series} equal "
                "series. Give each one's length, as in series=[8, 8, 7]."
            )
        return np.arange(n_samples) // (n_samples // int(series))
    items = np.array(series if all(map(np.isscalar, series)) else [])
    if items.dtype.kind == "U":
        columns = [draft.column(name) for name in items.tolist()]
        _require_labels(columns)
        return _groups(columns, n_samples)
    if items.dtype.kind not in "iu" or items.min() < 1 or items.sum() != n_samples:
        raise ValueError(
            "`series` must be a number of series, the names of columns, or lengths "
            f"that add up to {count(n_samples, 'sample')}, not {series!r}."
        )
    return np.repeat(np.arange(len(items)), items)


def _found_series(draft: Draft, clock: np.ndarray) -> np.ndarray:
    """Split by condition, replicate and the like, then wherever time goes back."""
    keys = _keys(draft, clock)
    # A series may run through several batches, so these count only if they must.
    biological = [key for key in keys if not says.heads_processing(key.name)]
    for chosen in filter(None, [biological, keys]):
        # Heat and heat are one condition, but genotypes AA and Aa share their times.
        for labels in list(map(_normalised, chosen)), chosen:
            if not _repeats(groups := _groups(labels, len(clock)), clock).any():
                return groups
    groups = _groups(keys, len(clock))
    numbers = _restarts(groups, clock)
    if numbers is not None and not _repeats(numbers, clock).any():
        return numbers
    spare = [
        column
        for name, column in draft.notes.items()
        if column.notna().all()
        and 1 < column.nunique() <= len(clock) / 2
        and not (says.may_head_time(name) or says.heads_remarks(name))
    ]
    # Enough columns tell any samples apart, but only real series have most times.
    most = max(1, 1.5 * len(clock) / len(np.unique(clock)))
    for extra in *combinations(spare, 1), *combinations(spare[:12], 2), spare:
        finer = _groups([pd.Series(groups), *extra], len(clock))
        if 0 < finer.max() < most and not _repeats(finer, clock).any():
            return finer
    return groups


def _keys(draft: Draft, clock: np.ndarray) -> list[pd.Series]:
    """The columns whose headings say that they tell series apart."""
    keys = [
        column.astype(object).where(column.notna(), "")
        if says.heads_design(name)
        else column
        for name, column in draft.notes.items()
        if (says.heads_design(name) or says.heads_group(name))
        and column.dropna().duplicated().any()
    ]
    # A column that only relabels the times, such as a sample number, divides nothing.
    return [key for key in keys if key.groupby(clock).nunique(dropna=False).max() > 1]


def _normalised(labels: pd.Series) -> pd.Series:
    text = labels.astype("string").str.normalize("NFKC")
    return text.str.casefold().str.strip(" .")


def _restarts(groups: np.ndarray, clock: np.ndarray) -> np.ndarray | None:
    order = np.argsort(groups, kind="stable")
    blocks = np.split(clock[order], np.cumsum(np.bincount(groups))[:-1])
    try:
        lengths = [len(part) for block in blocks for part in split_at_restarts(block)]
    except ValueError:
        return None
    return np.repeat(np.arange(len(lengths)), lengths)[np.argsort(order)]


def _require_labels(columns: list[pd.Series]) -> None:
    for column in columns:
        if column.isna().any():
            raise ValueError(
                f"sample {column.isna().argmax() + 1} has no {column.name!r}. Fill in "
                "every row, or name the columns that divide the series with `series`."
            )


def _groups(columns: list[pd.Series], n_samples: int) -> np.ndarray:
    """Number the combinations of labels, in the order in which they first occur."""
    codes = (pd.factorize(column, use_na_sentinel=False)[0] for column in columns)
    return crossed(np.zeros(n_samples, int), *codes)


def _steps(numbers: np.ndarray) -> np.ndarray:
    """For each sample, how many of its series come before it."""
    return pd.Series(numbers).groupby(numbers).cumcount().to_numpy()


def _repeats(numbers: np.ndarray, clock: np.ndarray) -> np.ndarray:
    return pd.MultiIndex.from_arrays([numbers, clock]).duplicated()
