"""Files that hold labelled data already, and so need no table to be recognised."""

from pathlib import Path
from typing import Any

from .anndata_files import load_h5ad

_UNREADABLE = {
    **dict.fromkeys([".rdata", ".rda", ".rds"], "In R, save the table with write.csv"),
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], "Save it as .xlsx or .csv"),
    **dict.fromkeys([".h5", ".loom", ".mtx"], "Convert it to .h5ad with Scanpy"),
    **dict.fromkeys([".pkl", ".pickle", ".parquet"], "Save it as .csv or .npz"),
}


def load(file: Path) -> Any:
    """A DataFrame or an AnnData; None for text, a workbook or a file of arrays."""
    suffix = file.suffix.lower()
    if suffix in _UNREADABLE:
        raise ValueError(f"cannot read {suffix} files. {_UNREADABLE[suffix]}.")
    return load_h5ad(file) if suffix == ".h5ad" else None
