"""AnnData's own files, and a stand-in for it that other formats fill."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import pandas as pd

from .files import parsing


class Annotated(NamedTuple):
    """The members of an AnnData that `read` uses. Matrices are [sample, gene]."""

    X: Any
    var: pd.DataFrame
    obs: pd.DataFrame
    layers: Mapping[str, Any] = MappingProxyType({})
    raw: None = None

    @property
    def var_names(self) -> pd.Index:
        return self.var.index

    @property
    def obs_names(self) -> pd.Index:
        return self.obs.index


def load_h5ad(file: Path) -> Any:
    anndata = _library(".h5ad files")
    with parsing("not an AnnData file, or damaged. Save it again with `write_h5ad`."):
        return anndata.read_h5ad(file)


def load_zarr(store: Path) -> Any:
    """Read a folder, or a zip archive of one."""
    anndata = _library("AnnData in Zarr")
    from zarr.storage import ZipStore

    with parsing("not AnnData in Zarr, or damaged. Save it again with `write_zarr`."):
        if store.is_dir():
            return anndata.read_zarr(store)
        with ZipStore(store, mode="r") as archive:
            return anndata.read_zarr(archive)


def _library(purpose: str) -> Any:
    try:
        import anndata
    except ImportError:
        raise ValueError(
            f"reading {purpose} needs anndata: pip install 'jaxgrn[anndata]'."
        ) from None
    return anndata
