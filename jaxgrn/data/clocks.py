"""Times as people write them: 5, "T5", "30 min", "day 2"."""

import numpy as np
import pandas as pd

from ..core.naming import quoted
from . import headings as says

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def as_times(column: pd.Series) -> np.ndarray:
    """Numbers from labels such as 5, "T5" and "30 min"; mixed, in the least unit."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    text = column.dropna().astype(str).str.strip().str.lower()
    if len(bad := text[~text.map(says.is_time).astype(bool)]):
        raise ValueError(
            f"{column.name!r} holds {quoted(bad.unique())}, which cannot be read as "
            "times. Give the time since the start, such as 0, 30 or '2 h'."
        )
    parts = text.str.extract(r"([a-z]*)[ _]?(-?[\d.,]+)[ _]?([a-z]*)")
    amounts = parts[1].str.replace(",", ".").astype(float)
    unit = parts[2].where(parts[2] != "", parts[0]).str[:1].map(_UNITS)
    if unit.nunique() > 1:
        if (unit.isna() & (amounts != 0)).any():
            raise ValueError(f"{column.name!r} mixes units. Give every time a unit.")
        amounts *= unit.fillna(1) / unit.min()
    return amounts.reindex(column.index).to_numpy()
