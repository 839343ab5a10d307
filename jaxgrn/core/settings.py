"""Checks on settings, with messages that say what is allowed."""

import math
import numbers
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np


def require_count(name: str, value: object, low: int, high: float = math.inf) -> None:
    """Raise unless `value` is a whole number from `low` to `high`."""
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or not low <= int(value) <= high:  # type: ignore[call-overload]
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"`{name}` must be a whole number {span}, got {value!r}.")


def require_range(name: str, value: object, low: float, high: float) -> None:
    """Raise unless `value` is a number from `low` to `high`."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not real or not low <= float(value) <= high:  # type: ignore[arg-type]
        raise ValueError(f"`{name}` must be from {low} to {high}, got {value!r}.")


def require_type(name: str, value: object, kind: Any, wanted: str) -> None:
    """Raise unless `value` is of this `kind`, which `wanted` puts in words."""
    if not isinstance(value, kind):
        raise TypeError(f"`{name}` must be {wanted}, not {type(value).__name__}.")


def distinct(argument: str, given: Any, resolve: Callable[[Any], Any]) -> list[Any]:
    """One level or several, as a checked list."""
    if hasattr(given, "__array__"):
        given = np.asarray(given).tolist()
    entries = list(given) if is_several(given) else [given]
    if nested := [entry for entry in entries if is_several(entry)]:
        raise ValueError(
            f"`{argument}` takes one entry or a flat list, but holds {nested[0]!r}."
        )
    levels = [resolve(entry) for entry in entries]
    names = [getattr(level, "name", level) for level in levels]
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"`{argument}` needs one or more entries with distinct names, got {names}. "
            "Drop repeats, and label your own with `name=`, or methods with a dict."
        )
    return levels


def is_several(given: Any) -> bool:
    is_text_or_scalar = isinstance(given, str) or getattr(given, "ndim", None) == 0
    return isinstance(given, Iterable) and not is_text_or_scalar
