"""Cell Ranger's counts: a Matrix Market file with two lists beside it, or HDF5."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.limits import require_room
from ..core.matrices import checked
from ..core.naming import a_few, quoted
from ..core.notices import note
from .anndata_files import Annotated, load_h5ad
from .files import decoded, parsing

_GENES = "Gene Expression"
_NOT_H5 = (
    "not Cell Ranger's matrix of counts, or damaged. Give a file such as "
    "filtered_feature_bc_matrix.h5, or save the data as .h5ad."
)


def load_folder(folder: Path) -> Annotated:
    """Read the one matrix in or just below a folder, as in Cell Ranger's `outs`."""
    for depth in range(4):
        files = sorted(folder.glob("*/" * depth + "[!.]*.mtx*"))
        if names := [str(file.relative_to(folder)) for file in files]:
            break
    else:
        raise ValueError(
            "this folder has no matrix.mtx from 10x, and is not Zarr. Name a file."
        )
    # Beside the filtered matrix, the raw one only adds empty droplets.
    if any("filtered" in name for name in names):
        names = [name for name in names if not re.search(r"(\b|_)raw(\b|_)", name)]
    if len(names) != 1:
        raise ValueError(
            f"this folder has several matrices: {quoted(names or files)}. Name one."
        )
    return load_matrix(folder / names[0])


def load_matrix(file: Path) -> Annotated:
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_array

    lists = _beside(file, "features|genes"), _beside(file, "barcodes")
    features, barcodes = map(_read_list, lists)
    damaged = f"{file.name} is not a Matrix Market file, or is damaged or cut short."
    with parsing(damaged):
        *shape, n_entries = mminfo(file)[:3]
    if sorted(shape) != sorted([len(features), len(barcodes)]):
        raise ValueError(
            f"the matrix is {shape[0]:,} by {shape[1]:,}, but {lists[0].name} has "
            f"{len(features):,} lines and {lists[1].name} has {len(barcodes):,}. Give "
            "the lists that came with it, with no headings."
        )
    require_room(*shape, stored=4 * n_entries)  # It is read as wider triples.
    with parsing(damaged):
        counts = coo_array(mmread(file))
    counts = (counts.T if shape[0] == len(features) else counts).tocsr()
    ids = features[0]
    return _only_genes(counts, barcodes[0], ids, features.get(1, ids), features.get(2))


def _beside(matrix: Path, words: str) -> Path:
    """The list that is named like `matrix`, or else the only one in its folder."""

    def sample(file: Path) -> str:
        stem = re.sub(r"\.(mtx|tsv|txt)\b.*", "", file.name.lower())
        return re.sub(rf"matrix|{words}|[\W_]", "", stem)

    pattern = re.compile(rf"(?!\.).*({words}).*\.(tsv|txt)\b.*", re.IGNORECASE)
    files = sorted(f for f in matrix.parent.iterdir() if pattern.fullmatch(f.name))
    if own := [file for file in files if sample(file) == sample(matrix)]:
        return own[0]
    if len(files) != 1:
        wanted = re.sub(r"(matrix)?\.mtx.*", words.split("|")[0] + ".tsv", matrix.name)
        raise ValueError(f"{matrix.name} needs {wanted} beside it, gzipped or not.")
    return files[0]


def _read_list(file: Path) -> pd.DataFrame:
    damaged = f"{file.name} is not a list as Cell Ranger writes it, or is damaged."
    with parsing(damaged), decoded(file) as text:
        return pd.read_csv(text, sep="\t", header=None, dtype=str, na_filter=False)


def load_h5(file: Path) -> Any:
    import h5py
    from scipy.sparse import csr_array

    with parsing(_NOT_H5):
        root = h5py.File(file)
    with root:
        with parsing(_NOT_H5):
            # Before version 3, each genome had a group of its own.
            names = ["matrix"] if "matrix" in root else list(root)
            genomes = [name for name in names if f"{name}/indptr" in root]
        if {"obs", "var"} <= set(names):
            return load_h5ad(file)
        if len(genomes) > 1:
            raise ValueError(
                f"the file holds several genomes: {quoted(genomes)}. Name the folder "
                "that Cell Ranger wrote for one of them."
            )
        with parsing(_NOT_H5):
            group = root[genomes[0]]
            shape = tuple(map(int, reversed(group["shape"][:])))
            require_room(*shape, stored=group["data"].size)
            parts = tuple(group[name][:] for name in ("data", "indices", "indptr"))
            counts = checked(csr_array(parts, shape=shape), "matrix")
            labels = ["features/id", "features/name", "features/feature_type"]
            labels = ["genes", "gene_names"] if "gene_names" in group else labels
            lists = [group[name].asstr("utf-8")[:] for name in ("barcodes", *labels)]
            if list(map(len, lists)) != [shape[0], *[shape[1]] * len(labels)]:
                raise ValueError(_NOT_H5)
    return _only_genes(counts, *lists)


def _only_genes(
    counts: Any, barcodes: Any, ids: Any, symbols: Any, kinds: Any = None
) -> Annotated:
    """Leave out antibodies, guides and peaks, whose counts are not expression."""
    genes = pd.DataFrame({"gene_ids": list(ids)}, np.where(symbols == "", ids, symbols))
    kinds = pd.Series(_GENES if kinds is None else kinds, range(len(genes)))
    if not (is_gene := (kinds == _GENES).to_numpy()).any():
        raise ValueError(
            f"no feature is of the type {_GENES!r}, only {quoted(kinds.unique())}. "
            "Give the matrix of the gene expression library."
        )
    if len(others := kinds[~is_gene].value_counts()):
        listed = a_few(f"{n:,} of {kind!r}" for kind, n in others.items())
        note(f"Left out the features that are not genes: {listed}.")
        counts, genes = counts[:, is_gene], genes[is_gene]
    return Annotated(counts, genes, pd.DataFrame(index=np.asarray(barcodes, object)))
