"""MATLAB and NumPy files: named arrays with no labels on their axes."""

import fnmatch
import math
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..core.labels import Axis
from ..core.matrices import Matrix, checked, dense, floats, is_sparse, stacked
from ..core.naming import a_few, lookup, quoted
from ..core.notices import note
from .draft import Draft
from .files import parsing

SUFFIXES = ".mat", ".npy", ".npz"

# What the axes may be, likeliest first: s for series, t for time or sample, g for gene.
_ORDERS = {2: ["tg", "gt"], 3: ["stg", "sgt", "gts", "tgs", "tsg", "gst"]}
_NOT_MATLAB = (
    "not a MATLAB file of version 7 or older, or damaged. In MATLAB, save it again "
    "with save(file, '-v7')."
)
_NOT_NUMPY = (
    "not a file of plain NumPy arrays, or damaged. Pickled objects are never loaded, "
    "as they can run code; save numbers and strings with `numpy.savez`."
)
_NOT_SPARSE = (
    "not a sparse matrix of real numbers, or damaged. Save it again with "
    "`scipy.sparse.save_npz`."
)


def load_variables(file: Path) -> dict[str, Any]:
    """Return a file's arrays by name; a cell array is a list, and a field is "a.b"."""
    with file.open("rb") as stream:
        if file.suffix.lower() == ".mat":
            with parsing(_NOT_MATLAB):
                return dict(_flattened(_load_mat(stream)))
        with parsing(_NOT_NUMPY):
            loaded = np.load(stream, allow_pickle=False)
            if hasattr(loaded, "ndim"):
                return {file.stem: loaded}
            if not {"format", "shape", "data"} <= set(loaded):
                return dict(loaded)
        with parsing(_NOT_SPARSE):
            from scipy.sparse import load_npz

            stream.seek(0)
            return {file.stem: _sound(load_npz(stream))}


def _sound(value: Any) -> Any:
    """A damaged sparse matrix would crash whatever first used it."""
    return checked(value, "variable") if is_sparse(value) else value


def _load_mat(stream: BinaryIO) -> dict[str, Any]:
    """Read in another process, as some damage crashes SciPy's parser outright."""
    script = (
        "import pickle, sys, scipy.io\n"
        "variables = scipy.io.loadmat(sys.stdin.buffer, simplify_cells=True)\n"
        "pickle.dump(variables, sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-Pc", script],
        stdin=stream,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        capture_output=True,
        check=True,
    )
    return pickle.loads(done.stdout)


def _flattened(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            if getattr(value, "dtype", None) == np.dtype(object):
                # MATLAB's empty cell, '', arrives as an empty array.
                value = [
                    _sound(cell) if 0 not in np.shape(cell) else ""
                    for cell in value.flat
                ]
            yield prefix + name, _sound(value)


def called(variables: dict[str, Any], fits: Callable[[object], bool]) -> str | None:
    """The one variable whose name fits, if there is just one."""
    names = [name for name in variables if fits(name.rpartition(".")[2])]
    return names[0] if len(names) == 1 else None


def only_variable(file: Path, fits: Callable[[object], bool]) -> Any:
    """The one variable of a companion file, or else the one whose name fits."""
    variables = load_variables(file)
    name = next(iter(variables)) if len(variables) == 1 else called(variables, fits)
    if name is None:
        raise ValueError(f"save one variable in this file, not {quoted(variables)}.")
    return squeezed(variables[name])


def squeezed(value: Any) -> Any:
    """A row or column as a vector, and bytes as text."""
    if is_sparse(value) and 1 in value.shape:
        value = dense(value)
    if not isinstance(value, np.ndarray):
        return value
    return np.atleast_1d(
        np.squeeze(value.astype(str) if value.dtype.kind == "S" else value)
    )


def choose(variables: dict[str, Any], wanted: list[str]) -> list[Matrix]:
    """The arrays that these names or patterns match, or else the only table."""
    tables = {name: _parts(value) for name, value in variables.items()}
    tables = {name: parts for name, parts in tables.items() if parts}
    if not tables:
        raise ValueError("no variable is a matrix of numbers, with samples and genes.")
    if not wanted and len(tables) > 1:
        first = next(iter(tables))
        stem = re.sub(r"\d+$", "*", first)
        series = stem if len(fnmatch.filter(tables, stem)) > 1 else list(tables)[:2]
        raise ValueError(
            "several variables could be the data: "
            f"{a_few(f'{name!r} ({_size(parts)})' for name, parts in tables.items())}. "
            f"Choose one, as in variable={first!r}, or read several as time series, as "
            f"in variable={series!r}."
        )
    chosen = []
    for pattern in wanted or tables:
        matches = [tables[n] for n in tables if fnmatch.fnmatchcase(n, pattern)]
        for parts in matches or [lookup(pattern, tables, "`variable`")]:
            chosen += parts
    return chosen


def _parts(value: Any) -> list[Matrix]:
    parts = value if isinstance(value, list) else [value]
    fit = all(
        (isinstance(part, np.ndarray) or is_sparse(part))
        and part.dtype.kind in "biuf"
        and part.ndim in _ORDERS
        and math.prod(part.shape) > max(part.shape)
        for part in parts
    )
    return parts if fit else []


def _size(parts: list[Matrix]) -> str:
    shape = " x ".join(map(str, parts[0].shape))
    return shape if len(parts) == 1 else f"{len(parts)} cells, the first {shape}"


def from_arrays(
    parts: list[Matrix], genes_in: Axis | None, n_genes: int | None, times: Any
) -> Draft:
    """Work out the axes from what else is known: the number of genes, and the times."""
    orders = [
        order
        for order in _ORDERS[parts[0].ndim]
        if genes_in in (None, "rows" if _genes_first(order) else "columns")
        and all(part.ndim == len(order) for part in parts)
        and len({part.shape[order.index("g")] for part in parts}) == 1
    ]
    if not orders:
        raise ValueError(
            "the series must have the same genes, but their shapes are "
            f"{a_few(str(part.shape) for part in parts)}. Check `variable` and "
            "`genes_in`."
        )
    sizes = {"g": n_genes, "t": _first_length(times)}
    for axis, size in sizes.items():  # A size that fits nowhere is reported later.
        orders = [o for o in orders if parts[0].shape[o.index(axis)] == size] or orders
    order = orders[0]
    if len(orders) > 1 and genes_in is None:
        kind = "sample" if len(order) + len(parts) == 3 and times is None else "time"
        words = {"s": "series", "t": kind, "g": "gene"}
        other = "rows" if not _genes_first(order) else None
        note(
            f"The array ({_size(parts)}) has no labels, and was read as "
            f"[{', '.join(map(words.__getitem__, order))}]. If that is wrong, "
            + (f"pass genes_in={other!r}." if other else "name the genes with `genes`.")
        )
    axes = [order.find(axis) for axis in "stg" if axis in order]
    arrays = [part if order == "tg" else part.transpose(tuple(axes)) for part in parts]
    series = [
        one for array in arrays for one in (array if array.ndim == 3 else [array])
    ]
    numbers = np.repeat(np.arange(len(series)), [one.shape[0] for one in series])
    values = stacked(series) if len(series) > 1 else series[0]
    return Draft(
        values if is_sparse(values) else floats(values, "variable"),
        series=numbers if len(series) > 1 or len(order) == 3 else None,
        transposed=_genes_first(order),
    )


def _first_length(times: Any) -> int | None:
    """The number of times, or given a vector for each series, that of the first."""
    vector = list(times) if np.iterable(times) else []
    return (
        (np.size(vector[0]) if np.ndim(vector[0]) else len(vector)) if vector else None
    )


def _genes_first(order: str) -> bool:
    return order.index("g") < order.index("t")
