"""`read` on long tables, workbooks, arrays, single cells, gaps and screens."""

import datetime
import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from jaxgrn.data.inputs import as_expression
from jaxgrn.data.reading import read

GENES = ("Sox2", "Klf4")
# Three ragged series, whose values count up.
WIDE = pd.read_csv(
    io.StringIO(
        "condition,replicate,time,Sox2,Klf4\n"
        "heat,1,0,0.5,1.5\nheat,1,30,2.5,3.5\nheat,1,60,4.5,5.5\n"
        "heat,2,0,6.5,7.5\nheat,2,60,8.5,9.5\ncold,1,0,10.5,11.5\ncold,1,30,12.5,13.5\n"
    )
)
KEYS = ["condition", "replicate", "time"]
VALUES = np.arange(14).reshape(7, 2) + 0.5
TIMES = [[0, 30, 60], [0, 60], [0, 30]]
LONG = WIDE.melt(KEYS, var_name="gene")
SCREEN = pd.DataFrame({"Sox2": [1.0, 4, 4, 1], "Klf4": [8.0, 2, 8, 2]})
NAMES = ["Sox2", "Klf4", "control", "Sox2+Klf4"]
DESIGN = np.array([[-1, 0], [0, -1], [0, 0], [-1, -1]])

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(table, name="data.csv", index=False):
    text = table if isinstance(table, str) else table.to_csv(index=index)
    Path(name).write_text(text, encoding="utf-8")
    return name


def times_of(data):
    return [series.tolist() for series in data.times]


def assert_is_the_course(data):
    assert (data.genes, times_of(data), data.design) == (GENES, TIMES, None)
    assert_array_equal(data.to_frame(), VALUES)


COURSES = {
    "wide": WIDE,
    "sorted by time": WIDE.sort_values("time", kind="stable"),
    "labels last": WIDE[[*GENES, *KEYS]],
    "short headings": WIDE.rename(columns={"replicate": "Rep", "condition": "Strain"}),
    "no replicate column": WIDE.drop(columns="replicate"),
    "sample ids": WIDE.assign(sample=list("abcdefg")),
    "units": WIDE.assign(time=WIDE.time.map({0: "0", 30: "30 min", 60: "1h"})),
    "remarks": WIDE.assign(Remarks=["", "redo, twice", "", "12", "", "", "ok"]),
    "early remarks": WIDE.assign(Notes=["cloudy"] + [""] * 6),
    "stray capital": WIDE.assign(condition=["Heat.", *WIDE.condition[1:]]),
    "long": LONG,
    "long with a remark": LONG.assign(comment=[""] * 13 + ["low"]),
    "long by time": LONG.sort_values("time", kind="stable"),
    "long with symbols": LONG.assign(gene_id=LONG.gene.str.len() + (LONG.gene > "M"))[
        ["gene_id", *LONG]
    ],
    "melted": WIDE.melt(KEYS),
}


@pytest.mark.parametrize("form", COURSES)
def test_long_and_wide_tables_agree(form):
    assert_is_the_course(read(saved(COURSES[form])))
    assert_is_the_course(read(COURSES[form]))


def test_a_replicate_column_of_a_frame_is_never_a_gene():
    assert as_expression(WIDE[:5].drop(columns="condition")).genes == GENES


def test_columns_by_name():
    table = WIDE.set_axis(["flask", "lot", "minutes", *GENES], axis=1).assign(od=0.1)
    options = {"times": "minutes", "series": ["flask", "lot"], "ignore": "od"}
    assert_is_the_course(read(saved(table), **options))
    assert read(saved(WIDE), times="none").describe() == "2 genes, 7 samples"


def test_rows_split_into_series():
    path = saved(WIDE[list(GENES)][:6])
    assert times_of(read(path, series=2)) == [[0, 1, 2]] * 2
    assert times_of(read(path, series=3, times=[0, 5])) == [[0, 5]] * 3
    assert_is_the_course(read(saved(WIDE[list(GENES)]), series=[3, 2, 2], times=TIMES))


def test_durations_across_the_top_are_times():
    with pytest.warns(UserWarning, match="sorted into one series"):
        data = read(saved("gene,0h,2h,1h\nSox2,1,3,2\nKlf4,4,6,5\n"), genes_in="rows")
    assert times_of(data) == [[0, 1, 2]]
    assert data.values.T.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_genes_and_samples_named_like_headings_are_kept():
    assert read(saved("rep,run,lexA\n3,1,2\n9,2,4\n")).genes == ("rep", "run", "lexA")
    table = "Geneid,Chr,Start,End,Strand,Length,KO,treatment\n"
    table += "Sox2,3,10,20,+,11,5,6\nKlf4,X,30,40,-,11,7,8\n"
    data = read(saved(table), genes_in="rows")
    assert (data.genes, data.values.tolist()) == (GENES, [[5, 7], [6, 8]])


def test_any_column_of_text_is_a_label():
    data = read(saved(WIDE.assign(Who=list("abcdefg"))))
    assert_is_the_course(data)
    assert data.obs["Who"].tolist() == list("abcdefg")


@pytest.mark.parametrize(
    "text",
    [
        'a,b\n"1,234.5","2,000"\n"-1,000,000",7\n',
        "a;b\n1.234,5;2.000\n-1.000.000;7\n",
        "a;b\n1 234,5;2\xa0000\n-1 000 000;7\n",
        "a\tb\n1'234.5\t2'000\n-1'000'000\t7\n",
    ],
)
def test_thousands_separators(text):
    assert read(saved(text)).values.tolist() == [[1234.5, 2000], [-1e6, 7]]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (WIDE.iloc[[0, 1, 2, 3, 3, 4, 5, 6]], {}, "0 occurs twice"),
        (WIDE.drop(columns=KEYS[:2]).sort_values("time"), {"times": "time"}, "twice"),
        (WIDE.replace("cold", ""), {}, "sample 6 has no 'condition'"),
        (WIDE.replace({"time": {30: "noon"}}), {}, "'noon', which cannot be read"),
        (WIDE, {"series": 2}, "do not divide into 2"),
        (WIDE, {"series": [3, 3]}, "add up to 7"),
        (WIDE, {"series": "conditon"}, "did you mean 'condition'"),
        (WIDE, {"times": [0, 1]}, "2 points"),
        (WIDE, {"ignore": "sox2"}, "did you mean 'Sox2'"),
        (WIDE, {"sheet": "a"}, "does not apply"),
        (WIDE, {"genes": ["a"]}, "1 names for 2 genes"),
        (WIDE.assign(Total=1.5), {}, "ignore='Total'"),
        (WIDE.rename(columns={"Klf4": "2-Sep"}), {}, "are dates: '2-Sep'"),
        (LONG.drop(columns="replicate"), {}, "line 5 gives 'Sox2' a second value"),
        (LONG.assign(sd=0.1), {}, "variable="),
        (LONG[1:], {}, "'Sox2' in sample.*missing='interpolate'"),
        (SCREEN.assign(target=["Sox2", "Myc", "", ""]), {}, "'Myc'.*design='none'"),
        (SCREEN, {"snr": 1}, "need a `wild_type`"),
    ],
)
def test_unclear_tables_name_the_remedy(table, options, message):
    with pytest.raises(ValueError, match=message):
        read(saved(table), **options)


def test_missing_values_need_a_choice():
    path = saved("time,a,b\n0,1,1\n1,n.d.,2\n4,9,3\n0,,4\n1,7,5\n")
    with pytest.raises(ValueError, match=r"2 missing.*loses 1 of 2.*loses 2 of 5"):
        read(path)
    with pytest.warns(UserWarning, match="Dropped 1 gene"):
        assert read(path, missing="drop_genes").genes == ("b",)
    with pytest.warns(UserWarning, match="Dropped 2 samples"):
        assert times_of(read(path, missing="drop_samples")) == [[0, 4], [1]]
    with pytest.warns(UserWarning, match="Interpolated 2 values"):
        assert read(path, missing="interpolate").values[:, 0].tolist() == [
            1,
            3,
            9,
            7,
            7,
        ]
    with pytest.raises(ValueError, match="only time series"):
        read(path, missing="interpolate", times="none")


def test_a_dropped_gene_takes_its_perturbations_along():
    path = saved("a,b,c\n1.5,NA,3\n4,5,6\n7,8,9\n")
    with pytest.warns(UserWarning, match="Dropped 1"):
        data = read(path, design="diagonal", missing="drop_genes")
    assert data.values.tolist() == [[1.5, 3], [7, 9]]
    assert_array_equal(data.design, -np.eye(2))


def test_workbooks():
    with pd.ExcelWriter("data.xlsx") as book:
        pd.DataFrame({"About": ["Made in", 2024]}).to_excel(book, sheet_name="Notes")
        WIDE.to_excel(book, sheet_name="Levels", startrow=2, startcol=1, index=False)
        book.sheets["Levels"]["A1"] = "Heat shock,\nsecond run"
    assert_is_the_course(read("data.xlsx"))
    with pd.ExcelWriter("data.xlsx", mode="a") as book:
        dated = WIDE.rename(columns={"Klf4": datetime.datetime(2024, 9, 2)})
        dated.to_excel(book, sheet_name="Dated", index=False)
    with pytest.raises(ValueError, match="sheet='Levels'"):
        read("data.xlsx")
    with pytest.raises(ValueError, match=r"dates: '2024-09-02.*Excel"):
        read("data.xlsx", sheet="dated")
    assert_is_the_course(read("data.xlsx", sheet="Dated", genes=GENES))


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "mat", "npy", "npz", "h5ad", "rds"])
def test_a_file_that_is_not_what_it_is_called(suffix):
    with pytest.raises(ValueError, match=f"^data.{suffix}: "):
        read(saved(WIDE, f"data.{suffix}"))


def cell_array(parts):
    cells = np.empty(len(parts), object)
    cells[:] = [np.asarray(part) for part in parts]
    return cells


def test_ragged_cells_and_variables_show_their_gene_axis():
    parts = [VALUES[:3].T, VALUES[3:5].T, VALUES[5:].T]
    fields = {"y": cell_array(parts), "time": cell_array(TIMES), "genes": list(GENES)}
    scipy.io.savemat("cells.mat", {"run": fields})
    assert_is_the_course(read("cells.mat"))
    np.savez("parts.npz", a1=parts[0], a2=parts[1], a3=parts[2])
    with pytest.raises(ValueError, match=r"'a1' \(2 x 3\).*variable='a\*'"):
        read("parts.npz")
    assert_is_the_course(read("parts.npz", variable="a*", genes=GENES, times=TIMES))


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1), (2, 1, 0)])
def test_three_dimensions_in_any_order(axes):
    values = np.arange(24.0).reshape(3, 4, 2)
    np.savez("y.npz", y=values.transpose(axes), t=[0, 1, 2, 4], names=GENES)
    data = read("y.npz")
    assert (data.genes, times_of(data)) == (GENES, [[0, 1, 2, 4]] * 3)
    assert_array_equal(data.values, values.reshape(12, 2))


def test_a_bare_matrix_says_how_it_was_read():
    np.save("y.npy", VALUES)
    with pytest.warns(UserWarning, match=r"\[sample, gene\].*genes_in='rows'"):
        assert_array_equal(read("y.npy").values, VALUES)
    assert_array_equal(read("y.npy", genes_in="rows").values, VALUES.T)


def test_pickles_are_not_loaded():
    np.save("y.npy", cell_array([VALUES[:2], VALUES[2:]]))
    with pytest.raises(ValueError, match="never loaded"):
        read("y.npy")


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_matrix])
def test_h5ad(convert):
    warnings.resetwarnings()  # anndata has warnings of its own.
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(
        convert(VALUES), WIDE[KEYS], pd.DataFrame(index=list(GENES))
    )
    cells.layers["twice"] = convert(2 * VALUES)
    cells.write_h5ad("cells.h5ad")
    assert_is_the_course(read("cells.h5ad"))
    assert_array_equal(read("cells.h5ad", variable="twice").to_frame(), 2 * VALUES)
    cells.obs = pd.DataFrame(
        {"time": [0, 1] * 3 + [1], "perturbation": "Klf4"}, cells.obs_names
    )
    with pytest.warns(UserWarning, match="independent samples"):
        assert (
            as_expression(cells).describe() == "2 genes, 7 samples, 1 gene knocked down"
        )


def test_pseudotime_orders_each_branch_and_averages_ties():
    path = saved("gene,w,x,y,z,v\nSox2,1,2,4,8,0\nKlf4,0,0,0,1,0\n")
    order = saved("T1,T2\nz,0.1,NA\nx,0.5,2\ny,0.5,NA\nw,NA,1\nv,NA,NA\n", "order.csv")
    with pytest.warns(UserWarning, match="Left out 1 cell"):
        data = read(path, genes_in="rows", pseudotime=order)
    assert times_of(data) == [[0.1, 0.5], [1, 2]]
    assert data.values[:, 0].tolist() == [8, 3, 1, 2]


@pytest.mark.parametrize(
    ("heading", "sign"),
    [("perturbation", 1), ("Target gene", 1), ("overexpressed", -1)],
)
def test_a_column_names_the_perturbed_gene(heading, sign):
    for table in (
        SCREEN.assign(**{heading: NAMES}),
        SCREEN.set_axis(pd.Index(NAMES, name=heading)).reset_index(),
    ):
        assert_array_equal(read(saved(table)).design, sign * DESIGN)
        assert_array_equal(as_expression(table).design, sign * DESIGN)
    assert read(saved(table), design="none").design is None


@pytest.mark.parametrize("transpose", [False, True])
def test_sample_labels_name_the_perturbed_gene(transpose):
    table = SCREEN.set_axis(NAMES)
    with pytest.warns(UserWarning, match="perturbed genes|genes in rows"):
        data = read(saved(table.T if transpose else table, index=True))
    assert_array_equal(data.values, SCREEN)
    assert_array_equal(data.design, DESIGN)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(NAMES),
        "gene\n" + "\n".join(NAMES),
        "sample,knockdown,lane\nz,Sox2+Klf4,1\nw,Sox2,1\nx,Klf4,2\ny,,2\n",
        "Klf4,Sox2\n0,-1\n-1,0\n0,0\n-1,-1\n",
        ",z,w,x,y\nSox2,-1,-1,0,0\nKlf4,-1,0,-1,0\n",
        "1 0 0 1\n0 1 0 1\n",
    ],
)
def test_design_files(text):
    path = saved(SCREEN.assign(sample=list("wxyz")))
    data = read(path, design=saved(text, "design.txt"), effect="lower")
    assert_array_equal(data.design, DESIGN)


def test_a_design_variable_shows_the_gene_axis():
    hits = np.eye(2)[:, [0, 0, 1, 1]]
    scipy.io.savemat("screen.mat", {"Y": SCREEN.to_numpy().T, "P": hits})
    data = read("screen.mat", design="P", effect="lower")
    assert_array_equal(data.values, SCREEN)
    assert_array_equal(data.design, -hits.T)


def test_a_wild_type_gives_fold_changes():
    wild_type = saved("Klf4,Sox2\n8,4\n", "wild.csv")
    data = read(saved(SCREEN[:2]), wild_type=wild_type, replicates=2)
    assert_allclose(data.values, [[-2, 0], [0, -2]] * 2)
    assert_array_equal(data.design, [[-1, 0], [0, -1]] * 2)


def test_public_arrays_and_cells(data_dir):
    with pytest.warns(UserWarning, match="series, gene, time"):
        sos = read(data_dir / "ecoli_sos/data_samples_SOS.mat")
    assert sos.describe() == "8 genes, 4 series of 50 points"
    assert sos.times[3][-1] == 294
    irma = read(data_dir / "irma/data_samples_irma_SOnDct.mat", variable="a*")
    assert irma.describe() == "5 genes, 5 series of 10 to 16 points"
    clock = data_dir / "millar10_clock/Millar10data.mat"
    clock = read(clock, variable="dataLoNoise", genes_in="rows")
    assert clock.describe() == "7 genes, 10 series of 49 points"
    gsd = data_dir / "beeline_gsd"
    cells = read(
        gsd / "ExpressionData.csv", genes_in="rows", pseudotime=gsd / "PseudoTime.csv"
    )
    assert cells.describe() == "19 genes, 2 series of 1,170 to 1,309 points"
    y, p = (data_dir / f"genespider2_perturbation/{x}_bulk_k562.mat" for x in "YP")
    with pytest.raises(ValueError, match="effect='lower'"):
        read(y, design=p)
    k562 = read(y, design=p, effect="lower")
    assert k562.describe() == "106 genes, 212 samples, 106 genes knocked down"
