"""Checks on settings and sizes, with messages that say what is allowed."""

import math
import numbers
from typing import Any

import psutil

_BYTES_PER_VALUE = 24  # Dense, in float64, and copied while it is checked.


def require_count(name: str, value: object, low: int, high: float = math.inf) -> None:
    """Raise unless `value` is a whole number from `low` to `high`."""
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or not low <= int(value) <= high:  # type: ignore[call-overload]
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"`{name}` must be a whole number {span}, got {value!r}.")


def require_range(name: str, value: object, low: float, high: float) -> None:
    """Raise unless `value` is a number from `low` to `high`."""
    if not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise ValueError(f"`{name}` must be from {low} to {high}, got {value!r}.")


def require_type(name: str, value: object, kind: Any, wanted: str) -> None:
    """Raise unless `value` is of this `kind`, which `wanted` puts in words."""
    if not isinstance(value, kind):
        raise TypeError(f"`{name}` must be {wanted}, not {type(value).__name__}.")


def require_room(*shape: int) -> None:
    """Raise `MemoryError` unless a dense table of this shape can be worked on."""
    needed = _BYTES_PER_VALUE * math.prod(map(int, shape))
    if needed > (free := psutil.virtual_memory().available):
        raise MemoryError(
            f"A table of {' by '.join(f'{size:,}' for size in shape)} values needs "
            f"{needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free. Keep fewer "
            "samples, or only the most variable genes."
        )
