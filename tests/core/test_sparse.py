"""Sparse data stay sparse, and give what their dense equivalent gives."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from jaxgrn.core import matrices
from jaxgrn.core.expression import Expression

VALUES = np.random.default_rng(0).poisson(0.7, (12, 6)) * [1, 0, -1, 1, 1, 0]
VALUES[:, 3] += 2
GENES = list("ABCDEF")


@pytest.fixture(params=[5, 2**20])
def any_block(request, monkeypatch):
    monkeypatch.setattr(matrices, "_BLOCK_VALUES", request.param)


def assert_canonical(matrix, expected, dtype):
    assert type(matrix) is sparse.csc_array
    assert (matrix.dtype, matrix.indices.dtype) == (dtype, np.int32)
    reference = sparse.csc_array(expected)
    for part in "data", "indices", "indptr":
        assert_array_equal(getattr(matrix, part), getattr(reference, part))
        assert not getattr(matrix, part).flags.writeable


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_every_format(any_block, form, kind, dtype):
    given = getattr(sparse, f"{form}_{kind}")(VALUES.astype(dtype))
    data = Expression(given, GENES)
    assert_canonical(data.values, VALUES.astype(dtype), np.float32)
    assert data.describe() == "6 genes, 12 samples"
    assert data.to_frame().equals(Expression(VALUES.astype(dtype), GENES).to_frame())


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_untidy_entries_are_tidied_in_a_copy(any_block, form):
    entries = np.int8([100, 0, 100, 5, -5, 3, 1])
    minor, starts = np.array([2, 1, 2, 0, 0, 2, 0]), np.array([0, 3, 3, 7])
    given = sparse.csr_array((entries, minor, starts), shape=(3, 3))
    expected = np.array([[0, 0, 200], [0, 0, 0], [1, 0, 3]])
    if form == "csc":
        given, expected = given.T, expected.T
    given = given.asformat(form)
    data = Expression(given)
    assert given.data.tolist() == [100, 0, 100, 5, -5, 3, 1]
    given.data[:] = 9
    assert_canonical(data.values, expected, np.float32)


@pytest.mark.parametrize(
    ("last", "dtype"), [(2**24, np.float32), (2**24 + 1, float), (0.1, float)]
)
def test_float32_only_where_it_loses_nothing(any_block, last, dtype):
    values = np.vstack([VALUES, [last] * 6])
    assert_canonical(Expression(sparse.csr_array(values)).values, values, dtype)


def test_bad_values_are_named():
    values = VALUES.astype(float)
    values[7, 0], values[1, 4] = np.nan, np.inf
    with pytest.raises(ValueError, match=r"'E' in sample 2 \(inf\), 'A' in sample 8"):
        Expression(sparse.csr_array(values), GENES)
    with pytest.raises(ValueError, match="real numbers"):
        Expression(sparse.csr_array(VALUES * 1j))
    with pytest.raises(ValueError, match="no data"):
        Expression(sparse.csr_array((0, 3)))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csc_array])
def test_columns_and_extremes(convert):
    matrix = Expression(convert(VALUES)).values
    for genes in [4, 0, 4, 1], range(6), []:
        block = matrices.columns(matrix, np.array(genes))
        assert block.dtype == float and block.flags.c_contiguous
        assert block.flags.writeable
        assert_array_equal(block, VALUES[:, list(genes)])
    assert_array_equal(matrices.extremes(matrix), [VALUES.min(0), VALUES.max(0)])
    assert not np.any(matrices.extremes(Expression(convert(0 * VALUES)).values))


@pytest.mark.parametrize("effect", [None, "raise"])
@pytest.mark.parametrize(
    "design",
    [
        "diagonal",
        ["A+C", None, "F+F"] * 4,
        [None] * 12,
        pd.DataFrame({"E": [0, -0.5] * 6, "B": pd.arrays.SparseArray([-1, 0, 0] * 4)}),
        -np.eye(12, 6),
    ],
)
def test_the_design_of_sparse_values_is_sparse(design, effect):
    expected = Expression(VALUES, GENES, design=design, effect=effect)
    assert isinstance(expected.design, np.ndarray)
    data = Expression(sparse.csr_array(VALUES), GENES, design=design, effect=effect)
    assert_canonical(data.design, expected.design, float)
    assert data.describe() == expected.describe()
    data = Expression(VALUES, design=sparse.coo_matrix(expected.design))
    assert_canonical(data.design, expected.design, float)


def test_a_contradicted_sign_is_caught(any_block):
    with pytest.raises(ValueError, match=r"10 of 10 .*effect='raise'"):
        Expression(sparse.eye_array(10), design="diagonal")


def test_series_and_steady_states():
    parts = [sparse.csr_array(VALUES[:4]), sparse.coo_array(VALUES[4:8])]
    series = Expression(parts, GENES, range(4))
    data = series.with_steady_states(Expression(VALUES[8:, ::-1], GENES[::-1]))
    assert_canonical(data.values, VALUES, np.float32)
    assert list(map(len, data.times)) == [4, 4, 1, 1, 1, 1]


def test_a_large_screen_takes_about_one_copy(monkeypatch):
    monkeypatch.setattr(matrices, "_BLOCK_VALUES", 2**15)
    n_cells, n_genes, each = 10_000, 2_000, 200
    genes = np.arange(n_cells * each) * 7 % n_genes
    starts = each * np.arange(n_cells + 1)
    counts = sparse.csr_array((np.ones_like(genes), genes, starts))
    tracemalloc.start()
    Expression(counts, design=["G1", None] * (n_cells // 2), effect="raise")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * 8 * counts.nnz


def test_dense_data_do_not_import_scipy():
    code = (
        "import sys, jaxgrn as jg, jaxgrn.core.screens, jaxgrn.data.inputs;"
        "repr(jg.Expression([[1, 2], [2, 1]], design='diagonal'));"
        "exit('scipy.sparse' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
