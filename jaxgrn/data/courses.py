"""Dividing a table's samples into time series, and putting each in order."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..core.labels import heads_time
from ..core.matrices import floats
from ..core.naming import a_few, count, quoted
from ..core.notices import note
from ..core.series import split_at_restarts
from . import headings as says
from .draft import Draft

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def in_series(draft: Draft, times: Any, series: Any) -> Draft:
    """Give each sample its time and series, from `read`'s options or from the notes."""
    numbers = draft.series if series is None else _given_series(draft, series)
    if times is None:
        times = _time_column(draft)
    elif isinstance(times, str) and times == "none":
        if series is not None:
            raise ValueError("times='none' and `series` contradict. Leave one out.")
        return replace(draft, series=None)
    if times is None:
        if numbers is None:
            return draft
        clock = _steps(numbers).astype(float)
    elif isinstance(times, str):
        clock = _as_times(draft.column(times))
    else:
        clock = _given_times(times, numbers, draft.n_samples)
    if len(lacking := np.flatnonzero(~np.isfinite(clock))):
        raise ValueError(
            f"there is no time for sample {a_few(map(str, lacking + 1))}. Give every "
            "sample a time, or remove it."
        )
    if numbers is None:
        numbers = _found_series(draft, clock)
        if len(alone := np.flatnonzero(np.bincount(numbers)[numbers] == 1)):
            note(
                f"Sample {a_few(map(str, alone + 1))} is alone in its series. Check "
                "its labels, or name the columns that make a series with `series`."
            )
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
    if draft.independent:
        return None
    names = draft.headed(heads_time)
    if len(names) > 1:
        raise ValueError(
            f"several columns give times: {quoted(names)}. Choose one, as in "
            f"times={names[0]!r}."
        )
    if names:  # Samples that were all taken at once are no series.
        return names[0] if draft.notes[names[0]].nunique() > 1 else None
    labels = () if draft.samples is None else draft.samples
    timed = all(map(says.is_duration, labels)) and 1 < len(set(labels)) == len(labels)
    return "labels" if timed else None


def _as_times(column: pd.Series) -> np.ndarray:
    """Numbers from labels such as 5, "T5" and "30 min"; mixed, in the least unit."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    text = column.dropna().astype(str).str.strip().str.lower()
    if len(bad := text[~text.map(says.is_time).astype(bool)]):
        raise ValueError(
            f"{column.name!r} holds {quoted(bad.unique())}, which cannot be read as "
            "times. Give the time since the start, such as 0, 30 or '2 h'."
        )
    parts = text.str.extract(r"([a-z]*)[ _]?(-?[\d.,]+) ?([a-z]*)")
    amounts = parts[1].str.replace(",", ".").astype(float)
    unit = parts[2].where(parts[2] != "", parts[0]).str[:1].map(_UNITS)
    if unit.nunique() > 1:
        if (unit.isna() & (amounts != 0)).any():
            raise ValueError(f"{column.name!r} mixes units. Give every time a unit.")
        amounts *= unit.fillna(1) / unit.min()
    return amounts.reindex(column.index).to_numpy()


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
        return _groups([draft.column(name) for name in items.tolist()], n_samples)
    if items.dtype.kind not in "iu" or items.min() < 1 or items.sum() != n_samples:
        raise ValueError(
            "`series` must be a number of series, the names of columns, or lengths "
            f"that add up to {count(n_samples, 'sample')}, not {series!r}."
        )
    return np.repeat(np.arange(len(items)), items)


def _found_series(draft: Draft, clock: np.ndarray) -> np.ndarray:
    """Split by condition, replicate and the like, then wherever time goes back."""
    keys: list[pd.Series] = []
    spare: list[pd.Series] = []
    for name, column in draft.notes.items():
        if column.dropna().duplicated().any() and not heads_time(name):
            if says.heads_design(name):  # A blank is a control.
                keys.append(column.astype(object).fillna(""))
            elif says.heads_group(name):
                keys.append(column)
            elif column.notna().all():
                spare.append(column)
    # A column that only relabels the times, such as a sample number, divides nothing.
    keys = [k for k in keys if k.groupby(clock).nunique(dropna=False).max() > 1]
    # Heat and heat are one condition, but genotypes AA and Aa share their times.
    for labels in list(map(_normalised, keys)), keys:
        groups = _groups(labels, len(clock))
        if keys and not _repeats(groups, clock).any():
            return groups
    numbers = _restarts(groups, clock)
    if numbers is not None and not _repeats(numbers, clock).any():
        return numbers
    finer = _groups(keys + spare, len(clock))
    if not _repeats(finer, clock).any() and finer.any():
        return finer
    if not _repeats(groups, clock).any():
        note(
            "The times are out of order and none repeats, so they were sorted into one "
            "series. If there are several, give `series` the length of each."
        )
    return groups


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


def _groups(columns: list[pd.Series], n_samples: int) -> np.ndarray:
    """Number the combinations of labels, in the order in which they first occur."""
    numbers = np.zeros(n_samples, int)
    for column in columns:
        if column.isna().any():
            raise ValueError(
                f"sample {column.isna().argmax() + 1} has no {column.name!r}. Fill in "
                "every row, or name the columns that divide the series with `series`."
            )
        numbers = pd.factorize(numbers * n_samples + pd.factorize(column)[0])[0]
    return numbers


def _steps(numbers: np.ndarray) -> np.ndarray:
    """For each sample, how many of its series come before it."""
    return pd.Series(numbers).groupby(numbers).cumcount().to_numpy()


def _repeats(numbers: np.ndarray, clock: np.ndarray) -> np.ndarray:
    return pd.MultiIndex.from_arrays([numbers, clock]).duplicated()
