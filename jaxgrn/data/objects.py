"""Data in memory: what needs `read`, and what is an `Expression` without it."""

from typing import Any

import pandas as pd

from ..core.expression import Expression
from ..core.labels import heads_samples
from ..core.naming import quoted
from .files import is_path
from .headings import heads_design, heads_remarks

_DIMENSIONS = [("sample", "gene"), ("time", "gene"), ("series", "time", "gene")]


def needs_reading(data: Any) -> bool:
    """Whether `data` is a file, or has labels among which `read` must look."""
    return is_path(data) or is_anndata(data) or _is_annotated(data)


def from_object(data: Any) -> Expression:
    """Accept an array, sparse matrix, DataFrame of numbers or DataArray."""
    if isinstance(data, Expression):
        return data
    return _from_xarray(data) if hasattr(type(data), "coords") else Expression(data)


def is_anndata(data: Any) -> bool:
    # Duck typing spares everyone else the import.
    return hasattr(type(data), "var_names")


def _is_annotated(data: Any) -> bool:
    """Whether `data` is a DataFrame with such columns as replicate or remarks."""
    return isinstance(data, pd.DataFrame) and any(
        heads_samples(name)
        or heads_remarks(name)
        or (heads_design(name) and dtype.kind == "O")
        for name, dtype in data.dtypes.items()
    )


def _from_xarray(array: Any) -> Expression:
    if hasattr(array, "data_vars"):
        raise ValueError(f"Pass one variable of the Dataset: {quoted(array)}.")
    order = next((dims for dims in _DIMENSIONS if set(dims) == set(array.dims)), None)
    if order is None:
        raise ValueError(
            f"A DataArray needs the dimensions {' or '.join(map(str, _DIMENSIONS))}, "
            f"but has {array.dims}. Use `rename`, or `sel` to pick from the others."
        )
    array = array.transpose(*order)
    return Expression(
        array.to_numpy(),
        genes=array.indexes.get("gene"),
        times=array["time"].to_numpy() if "time" in order else None,
        samples=array.indexes.get("sample"),
    )
