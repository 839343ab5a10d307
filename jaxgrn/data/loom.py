"""Loom files: dense [gene, cell] matrices in HDF5, which are read as sparse ones."""

import html
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.limits import require_room
from ..core.matrices import stacked
from ..core.naming import quoted
from .anndata_files import Annotated
from .files import parsing

_DAMAGED = "not a Loom file, or damaged. Copy it again, or save the data as .h5ad."
_BLOCK_VALUES = 2**24
# The format only suggests names for these attributes. The best come first.
_GENE_NAMES = (
    *("gene", "genes", "genename", "genenames", "genesymbol", "symbol", "varnames"),
    *("name", "accession", "geneid", "ensemblids", "rownames"),
)
_CELL_NAMES = "cellid", "obsnames", "cellnames", "barcode", "barcodes", "colnames"


def load_loom(file: Path) -> Annotated:
    import h5py

    with parsing(_DAMAGED), h5py.File(file) as root:
        n_genes, n_cells = root["matrix"].shape
        var = _attributes(root["row_attrs"], n_genes)
        obs = _attributes(root["col_attrs"], n_cells)
        layers = {n: _Layer(file, f"layers/{n}") for n in root.get("layers", ())}
    if (genes := _called(var, _GENE_NAMES)) is None:
        raise ValueError(
            f"no row attribute names the genes, among {quoted(var) or 'none'}. Save "
            "their names as 'Gene'."
        )
    cells = _called(obs, _CELL_NAMES)
    obs.index = pd.Index(obs.pop(cells) if cells else obs.index).astype(str)
    return Annotated(_Layer(file, "matrix"), var.set_index(genes), obs, layers)


@dataclass(frozen=True)
class _Layer:
    """A matrix that is read only if it is chosen, like that of a backed AnnData."""

    file: Path
    name: str

    def to_memory(self) -> Any:
        import h5py
        from scipy.sparse import csr_array

        with parsing(_DAMAGED), h5py.File(self.file) as root:
            matrix, blocks = root[self.name], []
            n_genes, n_cells = matrix.shape
            height = (matrix.chunks or [1])[0]  # Whole chunks are unpacked only once.
            height *= max(1, _BLOCK_VALUES // (height * n_cells))
            for first in range(0, n_genes, height):
                require_room(min(height, n_genes), n_cells)
                blocks.append(csr_array(matrix[first : first + height]))
            require_room(n_cells, n_genes, stored=sum(block.nnz for block in blocks))
            return stacked(blocks).T


def _attributes(group: Any, size: int) -> pd.DataFrame:
    """Those with one value to a row, which leaves out embeddings."""
    table = {}
    for name, values in group.items():
        if getattr(values, "shape", None) != (size,):
            continue
        if values.dtype.kind in "SO":  # Version 2 holds ASCII, with XML's entities.
            table[name] = list(map(html.unescape, values.asstr("utf-8")[:]))
        elif values.dtype.kind in "biuf":
            table[name] = values[:]
    return pd.DataFrame(table, range(size))


def _called(table: pd.DataFrame, names: tuple[str, ...]) -> str | None:
    spellings = {name.lower().replace("_", ""): name for name in table}
    return next((spellings[name] for name in names if name in spellings), None)
