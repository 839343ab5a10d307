"""Checks on settings, with messages that name the setting and its range."""

import math
import numbers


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
