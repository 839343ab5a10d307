"""Checking a setting that is a least and a greatest value."""

from typing import Any

import numpy as np


def rising_pair(
    name: str, given: Any, least: float, most: float
) -> tuple[float, float]:
    """The two numbers of `given`, which must rise within these limits."""
    try:
        low, high = np.asarray(given, float).reshape(2).tolist()
    except (TypeError, ValueError):
        low = high = np.nan
    if not least <= low < high <= most:
        raise ValueError(
            f"`{name}` must be two rising numbers from {least:g} to {most:g}, such as "
            f"(0.1, 1); got {given!r}."
        )
    return low, high
