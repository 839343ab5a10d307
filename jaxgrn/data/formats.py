"""Files that hold labelled data already, and so need no table to be recognised."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from . import arrays, workbooks
from .anndata_files import load_h5ad, load_zarr
from .files import UNPACKERS, parsing, unpacked
from .headed_tables import load_gct, load_series_matrix
from .loom import load_loom
from .tenx import load_folder, load_h5, load_matrix

_UNREADABLE = {
    **dict.fromkeys([".rdata", ".rda", ".rds"], "In R, save the table with write.csv"),
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], "Save it as .xlsx or .csv"),
    **dict.fromkeys([".pkl", ".pickle", ".feather"], "Save it as .csv or .parquet"),
    **dict.fromkeys([".tar", ".tgz", ".7z", ".rar", ".zst"], "Unpack it first"),
    **dict.fromkeys([".h5seurat", ".h5mu"], "Save the RNA counts as .h5ad"),
    ".gctx": "Save it as .gct",
}
# Text that announces its format on the first line, whatever the file is called.
_OPENINGS = {
    rb'\W{0,4}#1\.[23][\t ,;"]*[\r\n]': load_gct,
    rb"(?s)\W{0,9}(!Series_|(!Sample_.*)?!series_matrix_table_b)": load_series_matrix,
}


def load(file: Path) -> Any:
    """A DataFrame or an AnnData's like; None for text, a workbook or arrays."""
    packing = file.suffix.lower() if file.suffix.lower() in UNPACKERS else ""
    suffix = Path(file.name.lower().removesuffix(packing)).suffix
    if suffix in _UNREADABLE:
        raise ValueError(f"cannot read {suffix} files. {_UNREADABLE[suffix]}.")
    file.stat()  # A missing file is not a damaged one.
    readers: dict[str, Callable[[Path], Any]] = {
        ".h5ad": load_h5ad,
        ".h5": load_h5,
        ".hdf5": load_h5,
        ".loom": load_loom,
        ".mtx": load_matrix,
        ".parquet": _load_parquet,
        ".pq": _load_parquet,
        ".zarr": load_zarr,
    }
    is_binary = suffix in (*readers, *arrays.SUFFIXES, *workbooks.SUFFIXES)
    if is_binary and packing and suffix != ".mtx" and suffix + packing != ".zarr.zip":
        raise ValueError(
            f"cannot read a {suffix} file that is packed. Unpack it first."
        )
    if is_binary:
        return readers[suffix](file) if suffix in readers else None
    if file.is_dir():
        is_zarr = any((file / name).exists() for name in ("zarr.json", ".zgroup"))
        return load_zarr(file) if is_zarr else load_folder(file)
    with unpacked(file) as stream:
        start = stream.read(2**16).replace(b"\0", b"")  # As UTF-16 pads its letters.
    for opening, reader in _OPENINGS.items():
        if re.match(opening, start):
            return reader(file)
    return None


def _load_parquet(file: Path) -> pd.DataFrame:
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        raise ValueError(
            "reading Parquet needs pyarrow: pip install 'jaxgrn[parquet]'."
        ) from None
    with parsing("not a Parquet file, or damaged. Save it again."):
        return pd.read_parquet(file)
