"""Reading keeps sparse data sparse, and the samples' labels with their rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import jaxgrn as jg

VALUES = np.array([[0, 1, 2], [3, 0, 0], [0, 0, 4], [5, 6, 0], [0, 7, 0.0]])
GENES, CELLS = ["A", "B", "C"], list("vwxyz")

pytestmark = pytest.mark.filterwarnings(
    "ignore:(Dropped|Interpolated|Many|Left|The times)"
)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cells(matrix, **obs):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"tag": CELLS} | obs, CELLS)
    return anndata.AnnData(matrix, obs, pd.DataFrame(index=GENES))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia"])
@pytest.mark.parametrize("turned", [False, True])
def test_npz(form, turned):
    matrix = sparse.coo_array(VALUES.T if turned else VALUES)
    sparse.save_npz("x.npz", matrix.asformat(form))
    Path("genes.txt").write_text("A\nB\nC\n")
    assert_array_equal(jg.read("x.npz", genes="genes.txt").values.toarray(), VALUES)


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda p: {"indices": p["indices"] + 10**6},
        lambda p: {"indices": p["indices"] - 10**6},
        lambda p: {"indptr": np.r_[0, 10**6, p["indptr"][2:]]},
        lambda p: {"indptr": np.r_[0, 10**6, 0 * p["indptr"][2:]]},
        lambda p: {"data": p["data"][:2]},
        lambda p: {"data": p["data"].astype(str)},
        lambda p: {"shape": np.array([2, 2])},
    ],
)
def test_a_damaged_npz(form, damage):
    sparse.save_npz("x.npz", sparse.coo_array(VALUES).asformat(form))
    with np.load("x.npz") as file:
        parts = dict(file)
    np.savez("x.npz", **parts | damage(parts))
    with pytest.raises(ValueError, match=r"x\.npz: .*damaged"):
        jg.read("x.npz", genes=GENES)


def test_matlab():
    design, wild_type = -np.eye(5, 3), [[2.0, 2, 2]]
    variables = {"Y": VALUES.T, "design": design.T, "wt": np.array(wild_type)}
    scipy.io.savemat("x.mat", {n: sparse.csc_array(x) for n, x in variables.items()})
    data = jg.read("x.mat", variable="Y", genes=GENES)
    assert_array_equal(data.values.toarray(), VALUES)
    assert_array_equal(data.design.toarray(), design)
    changes = jg.read("x.mat", variable="Y", genes=GENES, wild_type="wt")
    assert_allclose(changes.values, np.log2(VALUES.clip(1e-7) / 2))


@pytest.mark.parametrize("backed", [None, "r"])
@pytest.mark.parametrize("convert", [sparse.csr_matrix, sparse.csc_matrix, np.array])
def test_h5ad(backed, convert):
    anndata = pytest.importorskip("anndata")
    saved = cells(convert(VALUES), time=[0, 0, 1, 1, 1])
    saved.layers["twice"], saved.raw = convert(2 * VALUES), cells(convert(3 * VALUES))
    saved.write_h5ad("x.h5ad")
    for factor, variable in enumerate([None, "twice", "raw"], 1):
        data = jg.read(anndata.read_h5ad("x.h5ad", backed), variable=variable)
        assert sparse.issparse(data.values) == (convert is not np.array)
        assert_array_equal(data.to_frame(), factor * VALUES)
        assert data.times is None and data.obs.equals(saved.obs)
    assert_array_equal(jg.read(saved[1:3], times="none").to_frame(), VALUES[1:3])


@pytest.mark.parametrize(
    ("obs", "missing", "kept"),
    [
        ({"time": [4, 3, 2, 1, 0]}, "interpolate", "zyxwv"),
        ({"time": [4, 3, 2, 1, 0]}, "drop_samples", "zyxv"),
        ({"perturbation": ["A", "B", "C", "ctrl", "A"]}, "drop_genes", "vwyz"),
    ],
)
def test_labels_follow_their_rows(obs, missing, kept):
    values = VALUES.copy()
    values[1, 2] = np.nan
    data = jg.read(cells(sparse.csr_matrix(values), **obs), missing=missing)
    expected = jg.read(cells(values, **obs), missing=missing)
    assert sparse.issparse(data.values) == (missing != "interpolate")
    assert data.to_frame().equals(expected.to_frame())
    assert data.describe() == expected.describe()
    assert data.obs["tag"].tolist() == data.obs.index.tolist() == list(kept)


@pytest.mark.parametrize("convert", [sparse.csr_matrix, sparse.csc_matrix, np.array])
def test_cells_that_share_a_pseudotime(convert):
    Path("t.csv").write_text("cell,a,b\nv,2,NA\nw,1,0\nx,2,NA\ny,NA,3\n")
    given = cells(convert(VALUES), kind=list("TBTBB"), depth=[1.0, 2, 4, 8, 16])
    data = jg.read(given, pseudotime="t.csv")
    assert sparse.issparse(data.values) == (convert is not np.array)
    assert_array_equal(data.to_frame(), [VALUES[1], [0, 0.5, 3], VALUES[1], VALUES[3]])
    assert data.obs.fillna("").to_dict("list") == {
        "tag": ["w", "", "w", "y"],
        "kind": ["B", "T", "B", "B"],
        "depth": [2, 2.5, 2, 8],
    }


def test_the_label_columns_of_a_table():
    Path("x.csv").write_text(
        ",strain,time,A,B\ns1,wt,5,1,2\ns2,mut,0,3,4\ns3,wt,0,5,6\ns4,mut,5,7,8\n"
    )
    data = jg.read("x.csv")
    assert data.obs.index.tolist() == ["s3", "s1", "s2", "s4"]
    assert data.obs.to_dict("list") == {
        "strain": ["wt", "wt", "mut", "mut"],
        "time": [0, 5, 0, 5],
    }
