"""What sample names such as drug_4h_rep1 say: condition, time and replicate."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.labels import UNIT, heads_replicate, matcher
from . import headings as says
from .clocks import as_times
from .draft import Draft

_MOST_REPLICATES = 12
_START, _END = r"(?<![^ _.-])", r"(?![^ _.-])"
_NUMBER = r"\d+(?:\.\d+)?"
_TIME = re.compile(
    rf"{_START}(?:{_NUMBER}(?!_s_)[ _]?(?:{UNIT}|[hd]p[a-z])"
    rf"|(?:day|week|hour|time|tp|zt|[td])[ _]?{_NUMBER}{UNIT}?){_END}",
    re.IGNORECASE,
)
_REPLICATE = re.compile(
    rf"{_START}(?:(?:bio)?rep(?:licate)?[ _.-]?(\d+|[a-z])|b?r(\d+)){_END}",
    re.IGNORECASE,
)
_is_short_time = matcher(r"[td][ _]?[\d.]+")
_may_be_replicate = matcher(r"[sm]?\d+|[a-z]")


def with_name_parts(draft: Draft) -> Draft:
    """Add the columns that all the names spell out, where the notes lack them."""
    if draft.samples is None:
        return draft
    parts = name_parts(list(map(str, draft.samples)))
    exists = {
        "condition": says.heads_condition,
        "time": says.may_head_time,
        "replicate": heads_replicate,
    }
    new = [name for name in parts if not draft.headed(exists[name])]
    if not new:
        return draft
    return replace(draft, notes=pd.concat([draft.notes, parts[new]], axis="columns"))


def name_parts(names: list[str]) -> pd.DataFrame:
    """A column for each of condition, time and replicate that every name gives."""
    parts = pd.DataFrame(index=pd.RangeIndex(len(names)))
    names = [re.sub(r"^X(?=\d)", "", name) for name in names]  # As R mends 0h.
    if any(re.search(r"[a-z]\d+\.1$", name) for name in names):  # day2.1 is no 2.1.
        names = [re.sub(r"\.(\d+)$", r"_\1", name) for name in names]
    rests = pd.Series(names, dtype=object)
    if replicates := _in_each(_REPLICATE, names):
        parts["replicate"] = [found[1] or found[2] for found in replicates]
        rests = pd.Series([_cut(found) for found in replicates])
    times = _in_each(_TIME, rests.tolist())
    clock = _clock([found[0] for found in times])
    if clock is not None:
        parts["time"] = clock
        after = pd.Series([_words(found.string[found.end() :]) for found in times])
        rests = pd.Series([_cut(found) for found in times])
    elif not replicates:
        return parts
    words = rests.map(_words)
    if clock is not None:
        last = after.map(lambda these: these[-1] if these else "")
        # The numbers of cells and wells recur at each time, but link nothing.
        are_cells = last.nunique() > _MOST_REPLICATES and last.str.contains(r"\d").all()
        are_cells |= last.is_unique and last.ne("").all()
        if are_cells or (not replicates and last.map(_may_be_replicate).all()):
            words = words.map(lambda these: these[:-1])
            if not (are_cells or replicates):
                parts["replicate"] = last
    conditions = words.map("_".join)
    if conditions.ne("").all() and 2 * conditions.nunique() <= len(names):
        parts["condition"] = conditions
    if "replicate" in parts and parts["replicate"].str.fullmatch(r"\d{1,9}").all():
        parts["replicate"] = parts["replicate"].astype(int)
    return parts[[name for name in ("condition", "time", "replicate") if name in parts]]


def _in_each(pattern: re.Pattern[str], names: list[str]) -> list[re.Match[str]]:
    """The pattern's one match in every name, or nothing."""
    matches = []
    for name in names:
        if len(found := list(pattern.finditer(name))) != 1:
            return []
        matches += found
    return matches


def _clock(labels: list[str]) -> pd.Series | None:
    if len(set(labels)) < 2:
        return None
    try:
        clock = pd.Series(as_times(pd.Series(labels, name="time")))
    except ValueError:
        return None
    # T1 and D1 are as often a tumour and a donor, which count from 1 or once each.
    are_ids = clock.min() > 0 or np.array_equal(np.sort(clock), np.arange(len(clock)))
    return None if are_ids and all(map(_is_short_time, labels)) else clock


def _cut(found: re.Match[str]) -> str:
    return found.string[: found.start()] + "_" + found.string[found.end() :]


def _words(text: str) -> list[str]:
    """Split at separators, but not at a decimal point."""
    return [word for word in re.split(r"[ _-]|(?<!\d)\.|\.(?!\d)", text) if word]
