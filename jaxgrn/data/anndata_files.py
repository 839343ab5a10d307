"""AnnData's own files."""

from pathlib import Path
from typing import Any

from .files import parsing


def load_h5ad(file: Path) -> Any:
    try:
        import anndata
    except ImportError:
        raise ValueError(
            "reading .h5ad files needs anndata: pip install 'jaxgrn[anndata]'."
        ) from None
    file.stat()  # A missing file is not a damaged one.
    with parsing("not an AnnData file, or damaged. Save it again with `write_h5ad`."):
        return anndata.read_h5ad(file)
