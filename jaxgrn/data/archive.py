"""Saving a whole result as one NetCDF file, and opening it again."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.settings import require_type
from . import stores
from .files import FilePath, parsing, written

FORMAT = 1
_MAGIC = b"CDF"
_LARGEST_VARIABLE = 2**31 - 4  # SciPy writes its bytes as a signed 32-bit number.
_UNNAMED = "values"
_DAMAGED = "{} is damaged or cut short. Copy or save it again."


def save(result: xr.Dataset | xr.DataArray, path: FilePath) -> None:
    """Write any result, with its labels and attributes, for `load` to give back.

    The file is classic NetCDF, so its name must end in `.nc`. It is written whole or
    not at all.
    """
    check_name(path)
    require_type("result", result, xr.Dataset | xr.DataArray, "a Dataset or DataArray")
    record: dict[str, Any] = {}
    if isinstance(result, xr.DataArray):
        record["array"] = result.name
        result = result.to_dataset(name=result.name or _UNNAMED)
    if large := [n for n, x in result.items() if x.nbytes > _LARGEST_VARIABLE]:
        raise ValueError(
            f"The variable {large[0]!r} is over 2 GiB, the most that this format "
            "holds. Save the result in parts with `.sel`, or keep a sweep in its store."
        )
    # Classic NetCDF has no lists of text, booleans or long integers among attributes,
    # and few types among variables, so one JSON attribute remembers them all.
    record["attrs"] = result.attrs
    record["variables"] = {
        name: {"dtype": _type_of(x), "attrs": x.attrs}
        for name, x in result.variables.items()
    }
    halves = {n: x.astype("f4") for n, x in result.items() if x.dtype == "f2"}
    plain = result.assign(halves).drop_encoding()
    for variable in plain.variables.values():
        variable.attrs = {}
    plain.attrs = {
        "jaxgrn_format": FORMAT,
        "jaxgrn_record": json.dumps(record, default=_as_json),
    }
    with written(path) as file:
        try:
            plain.to_netcdf(file, engine="scipy", format="NETCDF3_64BIT")
        except (ValueError, TypeError, NotImplementedError) as error:
            raise ValueError(
                f"Cannot save {path} ({error}). Keep to text, booleans, floats and "
                "32-bit integers, in unstacked variables with plain names."
            ) from None


def check_name(path: FilePath) -> None:
    """Raise `ValueError` unless `path` is named like a saved result."""
    if Path(path).suffix.lower() != ".nc":
        raise ValueError(
            f"A whole result is saved as NetCDF, so end the name {path} in .nc."
        )


def load(path: FilePath) -> Any:
    """Open what `save` wrote, or the store of a finished run.

    Returns:
        The Dataset or DataArray that was saved. A file is read into memory, and a store
        lazily. Nothing in either is run as code.
    """
    file = Path(path).expanduser()
    return _load_store(file) if file.is_dir() else _load_file(file)


def _load_file(file: Path) -> xr.Dataset | xr.DataArray:
    with file.open("rb") as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            _check_version({}, file, FORMAT)
        stream.seek(0)
        with parsing(_DAMAGED.format(file)):
            result = xr.load_dataset(stream, engine="scipy")
    _check_version(result.attrs, file, FORMAT)
    with parsing(_DAMAGED.format(file)):
        return _restored(result)


def _restored(result: xr.Dataset) -> xr.Dataset | xr.DataArray:
    record = json.loads(result.attrs["jaxgrn_record"])
    variables = {
        name: (
            result[name].dims,
            result[name].to_numpy().astype(saved["dtype"], copy=False),
            saved["attrs"],
        )
        for name, saved in record["variables"].items()
    }
    result = xr.Dataset(variables, attrs=record["attrs"]).set_coords(result.coords)
    if "array" in record:
        return result[record["array"] or _UNNAMED].rename(record["array"])
    return result


def _load_store(folder: Path) -> xr.Dataset:
    _check_version(stores.read_claim(folder), folder, stores.FORMAT)
    return stores.open_complete(folder)


def _check_version(attrs: dict[Any, Any], path: Path, newest: int) -> None:
    if not isinstance(attrs.get("jaxgrn_format"), int | np.integer):
        raise ValueError(
            f"{path} is not a saved jaxgrn result. Give a .nc file that jaxgrn wrote, "
            "or the folder of a store."
        )
    if attrs["jaxgrn_format"] > newest:
        raise ValueError(f"{path} was written by a newer jaxgrn. Upgrade to open it.")


def _type_of(variable: xr.Variable) -> str:
    """Text of any kind comes back as Python strings, unless it had a fixed width."""
    dtype = variable.dtype
    return dtype.str if isinstance(dtype, np.dtype) and dtype.kind != "T" else "O"


def _as_json(value: object) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(
        f"Cannot save the attribute value {value!r}. Make it text, a number or a list."
    )
