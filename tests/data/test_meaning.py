"""What a table means: its sheet, its axes, its annotation and its times."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import jaxgrn as jg
from jaxgrn.cli.source import Source
from jaxgrn.data.inputs import as_expression

RNG = np.random.default_rng(0)
N = 60
GENES = [f"comp{7 * n + 3}_c0" for n in range(N)]
SAMPLES = ["CK1", "CK2", "CK3", "CK4", "DR1", "DR2", "DR3", "DR4"]
MEANS = np.exp(RNG.normal(5, 1.5, (N, 1)) + RNG.normal(0, 0.2, (N, 8)))
COUNTS = pd.DataFrame(RNG.poisson(MEANS), GENES, SAMPLES)
LOGS = np.log2(COUNTS + 1.5).round(4)
RATIOS = pd.DataFrame(RNG.normal(size=(N, 8)), GENES, list("bcdefghi"))
BATCHES = list("abbabaab")
SHEET = pd.DataFrame({"batch": BATCHES, "who": SAMPLES, "rin": np.arange(8) + 0.5})

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(table, name="data.csv", **options):
    table.to_csv(name, **options)
    return name


def assert_is(data, table):
    assert (data.genes, data.samples) == (tuple(map(str, table.index)), tuple(table))
    assert_array_equal(data.values.T, table)


def times_of(data):
    return [series.tolist() for series in data.times]


DECORATIONS = {
    "suffix": lambda name: f"{name}fb",
    "path": lambda name: f"/runs/aligned/{name}.sorted.bam",
    "folder": lambda name: f"star/{name}/Aligned.out.bam",
    "case": str.lower,
    "sequencer": lambda name: f"{name}_S{SAMPLES.index(name) + 7}_L001.fastq.gz",
}


@pytest.mark.parametrize("side", ["data", "sheet"])
@pytest.mark.parametrize("kind", DECORATIONS)
def test_decorated_names_are_matched_and_announced(kind, side):
    table, sheet = COUNTS, SHEET[::-1]
    if side == "data":
        table = table.rename(columns=DECORATIONS[kind])
    else:
        sheet = sheet.assign(who=sheet.who.map(DECORATIONS[kind]))
    with pytest.warns(UserWarning, match="Matched the samples"):
        data = jg.read(table, obs=sheet)
    assert_is(data, table)
    assert data.obs["batch"].tolist() == BATCHES


def test_names_that_r_has_mended():
    table = COUNTS.set_axis([f"X{n}.a" for n in range(8)], axis=1)
    sheet = SHEET.assign(who=[f"{n}-a" for n in range(8)])[::-1]
    assert jg.read(table, obs=sheet).obs["batch"].tolist() == BATCHES


@pytest.mark.parametrize(
    "options",
    [{}, {"index": False}, {"index_label": False}, {"sep": ";", "decimal": ","}],
)
def test_a_sheet_in_any_order_with_extra_rows(options):
    extra = pd.DataFrame({"batch": ["c"], "who": ["XX9"], "rin": [1.5]})
    sheet = pd.concat([SHEET[::-1], extra], ignore_index=True)
    data = jg.read(saved(COUNTS), obs=saved(sheet, "sheet.csv", **options))
    assert data.obs.to_dict("list") == SHEET.to_dict("list")


def test_unnamed_samples_join_by_position_and_stay_sparse():
    scipy.sparse.save_npz("x.npz", scipy.sparse.csr_array(COUNTS.to_numpy()))
    data = jg.read("x.npz", obs=SHEET.rename(columns={"who": "barcode"}))
    assert (data.samples, data.obs["batch"].tolist()) == (tuple(SAMPLES), BATCHES)
    assert_array_equal(data.values.toarray().T, COUNTS)


def test_cells_take_the_row_of_their_sample():
    cells = COUNTS.T.assign(sample=list("xyxyyyxx"))
    sheet = pd.DataFrame({"sample": ["y", "x"], "donor": ["Ann", "Bo"]})
    data = jg.read(cells, obs=sheet)
    assert data.obs["donor"].str[0].sum() == "BABAAABB"


@pytest.mark.parametrize(
    ("table", "sheet", "message"),
    [
        (COUNTS, SHEET[1:], "no row for 'CK1'"),
        (COUNTS, SHEET.drop(columns="who"), "no column of the sample sheet"),
        (COUNTS, SHEET.assign(mate=SAMPLES[::-1]), "more than one way"),
        (COUNTS, pd.concat([SHEET, SHEET[:1].assign(rin=0)]), "differ for 'CK1'"),
        (COUNTS.T.reset_index(drop=True), SHEET[1:], "7 rows for 8 samples"),
        (COUNTS.iloc[:, :4], SHEET[4:], "no column of the sample sheet"),
    ],
)
def test_a_sheet_that_does_not_fit(table, sheet, message):
    with pytest.raises(ValueError, match=message):
        jg.read(table, obs=sheet)


def test_a_sheet_gives_the_design_and_is_an_input():
    sheet = saved(SHEET.assign(knockdown=[*GENES[:7], "control"]), "sheet.csv")
    source = Source(Path(saved(COUNTS)), obs=Path(sheet))
    expected = -np.eye(8, N)
    expected[7] = 0
    assert_array_equal(source.read().design, expected)
    with pytest.raises(ValueError, match="is an input"):
        source.check_outputs([Path(sheet)])


@pytest.mark.parametrize("table", [COUNTS, LOGS], ids=["counts", "logs"])
@pytest.mark.parametrize(
    "form", ["comp{}_c0", "Solyc01g00{}.2", "{}_s_at", "9{}", "TRINITY_DN{}_i1"]
)
def test_levels_show_the_genes_whatever_their_ids(table, form):
    table = table.set_axis([form.format(1000 + 7 * n) for n in range(N)])
    table.columns = ["LEAF", "ROOT", "STEM", "SEED", "BUD", "POD", "BARK", "PITH"]
    assert_is(jg.read(saved(table)), table)
    assert_is(jg.read(saved(table.T)), table)
    assert_is(as_expression(table.T), table)
    with pytest.raises(ValueError, match="looks transposed"):
        as_expression(table)


def test_without_levels_it_takes_a_sheet_or_the_regulators():
    sheet = pd.DataFrame({"name": list(RATIOS)})
    for table in RATIOS, RATIOS.T:
        with pytest.raises(ValueError, match="genes_in='rows'"):
            jg.read(table)
        assert_is(jg.read(table, obs=sheet), RATIOS)
        assert_is(jg.read(table, regulators=[*GENES[5:9], "absent"]), RATIOS)


def test_a_filtered_frame_keeps_its_samples_in_rows():
    frame = pd.DataFrame(RNG.normal(size=(600, 4)), columns=list("abcd"))
    assert as_expression(frame[frame.a > 0]).genes == tuple("abcd")


def test_the_regulators_choose_the_ids():
    symbols = [f"Abc{n}" for n in range(N)]
    table = COUNTS.rename_axis("gene_id").reset_index()
    table.insert(1, "symbol", [None, *symbols[1:]])
    assert jg.read(table).genes == tuple(GENES)
    assert jg.read(table, regulators=symbols[3:6]).genes == (GENES[0], *symbols[1:])


def statistics(table):
    columns = {"avg": table.mean(axis=1) + 0.01, "effect": RNG.normal(size=N)}
    return pd.DataFrame(
        columns | {name: RNG.random(N) for name in ("se", "prob", "bh")}
    )


@pytest.mark.parametrize("table", [COUNTS, LOGS], ids=["counts", "logs"])
@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("kind", ["length", "statistics"])
def test_facts_about_genes_are_no_samples_under_any_heading(table, side, kind):
    lengths = pd.Series(RNG.integers(300, 9000, N), GENES, name="bp")
    facts = lengths.to_frame() if kind == "length" else statistics(table)
    path = saved(pd.concat([facts, table][::side], axis=1))
    with pytest.warns(UserWarning, match=f"Set aside '{facts.columns[0]}'"):
        assert_is(jg.read(path), table)
    assert len(jg.read(path, genes_in="rows", keep=list(facts)).samples) > 8


def test_statistics_show_unnamed_genes_in_rows():
    table = COUNTS.assign(pvalue=0.5, padj=0.9).reset_index(drop=True)
    assert_array_equal(jg.read(table).values.T, COUNTS)


def test_poor_samples_are_samples():
    table = COUNTS.assign(CK1=RNG.permutation(COUNTS.CK1), blank=0)
    assert_is(jg.read(saved(table)), table)


def test_a_column_in_doubt_needs_a_choice():
    table = COUNTS.set_axis(["leaf", "root", "stem", "bud", "a", "b", "c", "x"], axis=1)
    path = saved(table := table.assign(x=RNG.permutation(table.x)))
    with pytest.raises(ValueError, match=r"keep='x'.*ignore='x'"):
        jg.read(path)
    assert_is(jg.read(path, keep="x"), table)
    assert_is(jg.read(path, ignore="x"), table.iloc[:, :7])
    assert_is(jg.read(path, obs=pd.DataFrame(index=list(table))), table)


@pytest.mark.parametrize("heading", ["isoformId", "Nummer"])
def test_numeric_ids_name_the_genes(heading):
    table = LOGS.set_axis(RNG.permutation(90000)[:N])
    assert_is(jg.read(saved(table.rename_axis(heading))), table)


@pytest.mark.parametrize("name", ["__no_feature", "N_multimapping", "not assigned"])
def test_summary_rows_are_no_genes(name):
    table = pd.concat([COUNTS, (2 * COUNTS.sum()).to_frame(name).T])
    with pytest.warns(UserWarning, match=f"Set aside '{name}'"):
        assert_is(jg.read(saved(table)), COUNTS)
    assert_is(jg.read(table, keep=name), table)
    assert_is(jg.read(table, ignore=name), COUNTS)


@pytest.mark.parametrize("read", [as_expression, lambda frame: jg.read(saved(frame))])
def test_facts_about_samples_become_obs(read):
    facts = {
        "nCount_RNA": COUNTS.sum().tolist(),
        "Alter": [31, 45, 27, 68, 52, 39, 74, 60],
        "RIN": [7.1, 8.4, 9.0, 6.6, 7.7, 8.2, 9.3, 6.9],
        "remarks": list("abcdefgh"),
    }
    data = read(LOGS.T.assign(**facts))
    assert_is(data, LOGS)
    assert data.obs.to_dict("list") == facts


def test_genes_that_stand_out_are_genes():
    table = COUNTS.set_axis([f"Abc{chr(97 + n % 26)}{n // 26}" for n in range(N)])
    table.loc["mt-Cytb"] = 2 * COUNTS.max()
    assert_is(jg.read(table), table)
    table.loc["RIN"] = COUNTS.iloc[0]
    assert_is(jg.read(table, regulators=["RIN"]), table)


def test_repeated_genes_are_numbered():
    frame = pd.DataFrame(np.arange(10).reshape(2, 5), columns=[*"AA", "A-1", *"BA"])
    with pytest.warns(UserWarning, match="names repeat.*'A-2', 'A-3'"):
        data = as_expression(frame)
    assert data.genes == ("A", "A-2", "A-1", "B", "A-3")
    assert_array_equal(data.values, frame)


def course(names):
    """One gene that counts the samples, and one that does not change."""
    return pd.DataFrame({"G1": np.arange(len(names)) + 0.5, "G2": 1.5}, names)


@pytest.mark.parametrize(
    "form",
    ["{c}_{t}h_rep{r}", "{c}.day{t}.{r}", "T{t}-{c}-R{r}", "{c} {t} hpi rep {r}"],
)
def test_names_give_condition_time_and_replicate(form):
    keys = [(c, t, r) for t in (0, 12, 4) for c in ("drug", "mock") for r in (1, 2)]
    data = as_expression(course([form.format(c=c, t=t, r=r) for c, t, r in keys]))
    assert times_of(data) == [[0, 4, 12]] * 4
    assert data.values[:3, 0].tolist() == [0.5, 8.5, 4.5]
    assert list(data.obs) == ["condition", "time", "replicate"]
    assert data.obs.iloc[-1].tolist() == ["mock", 12, 2]


@pytest.mark.parametrize("heading", ["day", "Hours", "hpi", "time_h", "hpf"])
def test_a_sheet_gives_series_that_run_through_batches(heading):
    table = course([f"s{n}" for n in range(12)])
    sheet = pd.DataFrame(
        {heading: np.repeat([0, 1, 3], 4), "genotype": list("wwmm") * 3}, table.index
    ).assign(rep=[1, 2] * 6, batch=list("aabbabababba"))
    data = jg.read(table, obs=sheet[::-1])
    assert times_of(data) == [[0, 1, 3]] * 4
    assert data.obs["genotype"].sum() == "wwwwwwmmmmmm"
    assert data.values[:3, 0].tolist() == [0.5, 4.5, 8.5]


def test_samples_with_nothing_to_link_them_stay_independent():
    cells = course([f"LPS_{t}h_S{n}" for t in (1, 2, 4) for n in range(1, 21)])
    days = RNG.choice([0, 3, 7], 60)
    pairs = pd.DataFrame({"time": [0, 24] * 30, "donor": np.arange(60) // 2})
    bare = cells.reset_index(drop=True)
    for data, name, expected in [
        (jg.read(cells), "time", np.repeat([1, 2, 4], 20)),
        (as_expression(bare.assign(day=days)), "day", days),
        (jg.read(bare, obs=pairs), "time", pairs.time),
    ]:
        assert data.times is None and data.genes == ("G1", "G2")
        assert_array_equal(data.obs[name], expected)


def test_tumours_and_donors_are_no_times():
    with warnings.catch_warnings(action="error"):
        data = jg.read(course([f"{x}_T{n}" for x in "ab" for n in (1, 2, 3)]))
    assert data.times is None and data.obs.empty


def test_pseudotime_from_a_column():
    path = saved(course(list("wxyz")).assign(dpt_pseudotime=[0.7, np.inf, 0.1, 0.4]))
    assert list(jg.read(path).obs) == ["dpt_pseudotime"]
    data = jg.read(path, pseudotime="dpt_pseudotime")
    assert times_of(data) == [[0.1, 0.4, 0.7]]
    assert data.values[:, 0].tolist() == [2.5, 3.5, 0.5]


def test_real_tables_read_by_default(data_dir):
    real = data_dir / "real"
    pasilla = jg.read(real / "pasilla/counts.tsv.gz", obs=real / "pasilla/samples.csv")
    assert pasilla.obs["type"].str[0].sum() == "ssppspp"
    for name, shape in ("sergio", (900, 100)), ("beeline_mDC", (383, 1321)):
        assert jg.read(real / name / "expression.csv.gz").values.shape == shape
