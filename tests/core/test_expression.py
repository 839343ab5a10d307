import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr
from numpy.testing import assert_array_equal

from jaxgrn.core.expression import Expression
from jaxgrn.core.naming import a_few, lookup
from jaxgrn.data.inputs import as_expression, gene_indices

VALUES = np.arange(18.0).reshape(6, 3)
GENES = ("Sox2", "Nanog", "Klf4")
FRAME = pd.DataFrame(VALUES, columns=GENES)


def times_of(data):
    return [series.tolist() for series in data.times]


def test_lookup_ignores_case_and_suggests():
    options = {"tigress": 1, "mider": 2}
    assert lookup("TIGRESS", options, "method") == 1
    with pytest.raises(ValueError, match=r"method 'tigres'.*'tigress'.*tigress, mider"):
        lookup("tigres", options, "method")


def test_a_few_counts_the_rest():
    assert a_few("abcdefg") == "a, b, c, d, e and 2 more"


def test_the_layer_does_not_import_jax():
    code = (
        "import sys, jaxgrn.data.inputs, jaxgrn.data.edges; exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_expression_is_an_immutable_copy():
    source = VALUES.copy()
    data = Expression(source)
    source[0, 0] = 99
    assert_array_equal(data.values, VALUES)
    assert data.genes == ("G1", "G2", "G3")
    assert data.times is None and data.design is None
    assert repr(data) == "Expression(3 genes, 6 samples)"
    assert_array_equal(pickle.loads(pickle.dumps(data)).values, VALUES)
    with pytest.raises(ValueError, match="read-only"):
        data.values[0, 0] = 1
    with pytest.raises(AttributeError):
        data.genes = GENES


def test_more_genes_than_samples_is_normal():
    assert Expression(np.ones((2, 1500))).describe() == "1,500 genes, 2 samples"


@pytest.mark.parametrize(
    "values", [VALUES, VALUES.reshape(2, 3, 3), VALUES.reshape(2, 3, 3).tolist()]
)
@pytest.mark.parametrize("times", [[0, 1, 3, 0, 1, 3], [[0, 1, 3], [0, 1, 3]]])
def test_forms_of_series_agree(values, times):
    data = Expression(values, times=times)
    assert_array_equal(data.values, VALUES)
    assert times_of(data) == [[0, 1, 3]] * 2
    assert data.describe() == "3 genes, 2 series of 3 points"


def test_shared_times():
    data = Expression(VALUES.reshape(3, 2, 3), times=[0, 5])
    assert times_of(data) == [[0, 5]] * 3


def test_ragged_series_round_trip_through_a_frame():
    data = Expression([FRAME[:4], FRAME[4:]], times=[range(4), [1, 2]])
    again = as_expression(data.to_frame())
    assert again.describe() == "3 genes, 2 series of 2 to 4 points"
    assert times_of(again) == [[0, 1, 2, 3], [1, 2]]
    assert again.genes == GENES


def test_a_design_frame_is_matched_by_name():
    design = pd.DataFrame(-np.eye(6, 3), columns=GENES)
    data = Expression(FRAME, design=design[list(GENES[::-1])])
    assert_array_equal(data.design, -np.eye(6, 3))


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (FRAME.replace(4, np.nan), {}, r"'Nanog' in sample 2 \(nan\)"),
        (FRAME.replace(4, np.inf).set_axis(list("abcdef")), {}, r"sample 'b' \(inf\)"),
        (FRAME.astype("Int64").replace(4, pd.NA), {}, "'Nanog' in sample 2"),
        (np.ma.masked_equal(VALUES, 4), {}, "'G2' in sample 2"),
        (VALUES, {"genes": ["a", "b", "a"]}, "Duplicate gene names: 'a'"),
        (VALUES, {"genes": ["a", " ", None]}, "Empty gene names, at positions 2, 3"),
        (VALUES.T, {"genes": GENES}, r"transposed: pass `values.T`"),
        (FRAME.assign(tissue="liver"), {}, "not numeric: 'tissue'"),
        (VALUES * 1j, {}, "complex"),
        ([[1, 2], [3]], {}, "equal length"),
        (VALUES[0], {}, r"2 dimensions.*\(3,\)"),
        ([], {}, "no data"),
        (FRAME[:0], {}, "no data"),
        (VALUES.reshape(2, 3, 3), {}, "need `times`"),
        ([VALUES, VALUES[:, :2]], {"times": range(6)}, "same genes"),
        ([FRAME, FRAME.iloc[:, ::-1]], {"times": range(6)}, "same order"),
        (VALUES, {"times": range(5)}, "5 points but the values have 6 rows"),
        ([VALUES[:4], VALUES[4:]], {"times": range(4)}, "4, 4 points.*4, 2 rows"),
        (VALUES, {"times": [0, 0, 1, 1, 2, 2]}, "0 is followed by 0.*replicate"),
        (VALUES, {"times": [5, 4, 3, 2, 1, 0]}, "go back from 5 to 4"),
        (VALUES, {"times": [0, 1, 3, 2, 4, 5]}, "go back from 3 to 2"),
        (VALUES, {"times": [0, 1, np.nan, 3, 4, 5]}, "for samples 3"),
        (VALUES, {"design": np.zeros((3, 6))}, r"\(6, 3\), but is \(3, 6\)"),
        (FRAME.T.rename_axis("Gene"), {}, r"transposed.*`data.T`"),
        (FRAME.T.add_prefix("cell_"), {}, r"transposed.*`data.T`"),
        (FRAME.rename_axis("time").T, {}, r"transposed.*`data.T`"),
        (FRAME.T.reset_index(names="symbol"), {}, r"set_index\('symbol'\).T"),
    ],
)
def test_bad_input_names_the_offender(values, options, message):
    with pytest.raises(ValueError, match=message):
        Expression(values, **options)


def test_a_screen_may_name_its_rows_for_genes():
    screen = FRAME[:3].set_axis(pd.Index(GENES, name="gene"))
    assert as_expression(screen).genes == GENES


@pytest.mark.parametrize("convert", [np.float32, np.ndarray.tolist])
def test_unlabelled_containers(convert):
    data = as_expression(convert(VALUES))
    assert data.values.dtype == np.float64
    assert_array_equal(data.values, VALUES)


def test_jax_arrays():
    import jax.numpy as jnp

    data = Expression(jnp.asarray(VALUES).reshape(2, 3, 3), times=jnp.arange(3))
    assert_array_equal(data.values, VALUES)
    assert_array_equal(as_expression(jnp.asarray(VALUES)).values, VALUES)


@pytest.mark.parametrize("name", ["time", "TIME", "Time (h)"])
def test_time_is_never_a_gene(name):
    frame = FRAME.assign(**{name: [0, 1, 2] * 2})
    for data in map(as_expression, [frame, frame.set_index(name)]):
        assert data.genes == GENES
        assert times_of(data) == [[0, 1, 2]] * 2


def test_data_arrays_in_any_order():
    array = xr.DataArray(
        VALUES.reshape(2, 3, 3),
        {"time": [0, 2, 4], "gene": list(GENES)},
        ("series", "time", "gene"),
    )
    data = as_expression(array.transpose("gene", "series", "time"))
    assert_array_equal(data.values, VALUES)
    assert (data.genes, times_of(data)) == (GENES, [[0, 2, 4]] * 2)
    assert as_expression(array[0].rename(time="sample").T).times is None
    with pytest.raises(ValueError, match=r"dimensions.*'k_a'"):
        as_expression(array.rename(series="k_a"))


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_matrix])
def test_anndata(convert):
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(convert(VALUES), var=pd.DataFrame(index=list(GENES)))
    data = as_expression(cells)
    assert data.genes == GENES
    assert_array_equal(data.to_frame(), VALUES)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (None, [0, 1, 2]),
        ("Nanog", [1]),
        (2, [2]),
        (["Klf4", "Sox2", "Klf4"], [2, 0]),
        (np.array([2, 0, 2]), [2, 0]),
        (pd.Index(["Klf4"]), [2]),
    ],
)
def test_gene_indices(names, expected):
    assert gene_indices(Expression(FRAME), names, "targets").tolist() == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "`regulators` is empty"),
        ([0, 3], "outside 0 to 2: 3"),
        ([True, False, True], "not a mask"),
        (["Sox3"], r"0 of 1 `regulators`.*'Sox3' \(did you mean 'Sox2'\?\)"),
        (["a", "b"], r"2 match row labels.*transposed.*`data.T`"),
    ],
)
def test_unusable_regulators(names, message):
    data = Expression(FRAME.set_axis(list("abcdef")))
    with pytest.raises(ValueError, match=message):
        gene_indices(data, names, "regulators")
