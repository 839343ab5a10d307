"""Saving a whole result as one NetCDF file, and opening it again."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from .files import written
from .layout import FilePath

FORMAT = 1  # Of these files and of stores.
_MAGIC = b"CDF"
_LARGEST_VARIABLE = 2**31 - 4  # SciPy writes its bytes as a signed 32-bit number.
_UNNAMED = "values"


def save(result: xr.Dataset | xr.DataArray, path: FilePath) -> None:
    """Write any result, with its labels and attributes, for `load` to give back.

    The file is classic NetCDF, so its name must end in `.nc`. It is written whole or
    not at all.
    """
    check_name(path)
    if not isinstance(result, xr.Dataset | xr.DataArray):
        raise TypeError(
            "`save` takes a result, which is an xarray Dataset or DataArray, not a "
            f"{type(result).__name__}."
        )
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
    plain = result.drop_encoding()
    for variable in plain.variables.values():
        variable.attrs = {}
    plain.attrs = {
        "jaxgrn_format": FORMAT,
        "jaxgrn_record": json.dumps(record, default=_as_json),
    }
    with written(path) as file:
        plain.to_netcdf(file, engine="scipy", format="NETCDF3_64BIT")


def check_name(path: FilePath) -> None:
    """Raise `ValueError` unless `path` is named like a saved result."""
    if Path(path).suffix.lower() != ".nc":
        raise ValueError(
            f"A whole result is saved as NetCDF, so end the name {path} in .nc."
        )


def load(path: FilePath) -> Any:
    """Open what `save` wrote, or the store of a finished sweep.

    Returns:
        The Dataset or DataArray that was saved. A file is read into memory, and a store
        lazily. Nothing in either is run as code.
    """
    file = Path(path).expanduser()
    return _load_store(file) if file.is_dir() else _load_file(file)


def _load_file(file: Path) -> xr.Dataset | xr.DataArray:
    with file.open("rb") as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            _check_version({}, file)
        stream.seek(0)
        try:
            result = xr.load_dataset(stream, engine="scipy")
        except (ValueError, TypeError, IndexError, KeyError):
            raise ValueError(
                f"{file} is damaged or cut short. Copy or save it again."
            ) from None
    _check_version(result.attrs, file)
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
    claim = folder / ".zattrs"
    attrs = json.loads(claim.read_text()) if claim.is_file() else {}
    _check_version(attrs, folder)
    if (folder / "pooled").exists():
        raise ValueError(
            f"{folder} holds the checkpoints of `confidence`, not a result. Run that "
            "call again with this store, and save what it returns."
        )
    if attrs.get("status") != "complete":
        raise ValueError(
            f"The run that writes {folder} has not finished. Wait for it, or run it "
            "again to resume. `xarray.open_zarr` shows what a sweep has so far."
        )
    return xr.open_zarr(folder, chunks=None)


def _check_version(attrs: dict[Any, Any], path: Path) -> None:
    if "jaxgrn_format" not in attrs:
        raise ValueError(
            f"{path} is not a saved jaxgrn result. Give a .nc file that jaxgrn wrote, "
            "or the folder of a sweep."
        )
    if attrs["jaxgrn_format"] > FORMAT:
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
