"""Data in memory: what needs `read`, and what is an `Expression` without it."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ..core.axes import has_labels
from ..core.expression import Expression
from ..core.labels import heads_samples, heads_time
from ..core.naming import quoted
from .files import is_path
from .headings import heads_remarks
from .sample_facts import find_sample_facts
from .sample_names import name_parts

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
    """Whether `data` is a DataFrame that is more than samples by distinct genes."""
    if not isinstance(data, pd.DataFrame) or data.empty or data.columns.nlevels > 1:
        return False
    names = list(map(str, data.columns))
    is_time = np.array([heads_time(name) for name in names])
    if (
        data.columns.has_duplicates
        or any(heads_samples(name) or heads_remarks(name) for name in names)
        or any(
            dtype.kind == "O"
            for dtype in data.select_dtypes(exclude="number").infer_objects().dtypes
        )
        or not all(name.lower().startswith("time") for name in compress(names, is_time))
        or (has_labels(data.index) and "time" in name_parts(list(map(str, data.index))))
    ):
        return True
    if is_time.any():
        data, names = data.loc[:, ~is_time], list(compress(names, ~is_time))
    if any(dtype.kind not in "biuf" for dtype in data.dtypes):
        return False
    return np.any(find_sample_facts(data, names)).item()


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
