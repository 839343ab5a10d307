"""Results in other programs' formats, and saved whole."""

import gzip
import json
import subprocess
import sys

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from test_edge_files import COLUMNS, result

import jaxgrn as jg
from jaxgrn.data import archive, export, stores
from jaxgrn.engine.store import open_store
from jaxgrn.study.results import Results

AWKWARD = [("=1+1", "SEPT2", "007"), ("NA", '<a & "b">', "-β,基因")]


def test_a_graph_has_every_gene_and_the_selected_edges():
    graph = jg.to_networkx(result())
    assert list(graph) == ["A", "B", "C"]
    assert list(graph.edges) == [("C", "A")]
    assert graph["C"]["A"] == pytest.approx(
        {"iw": 0.1, "weight": 0.1, "sign": -1, "nw": 0.1 / 3, "es": 0.99}
        | {"ers": 0.95, "p": 0.01, "q": 0.05, "selected": True}
    )
    assert set(jg.to_networkx(result(), top=2).edges) == {("C", "A"), ("A", "B")}
    assert jg.to_networkx((result().iw - 0.2).clip(0)).number_of_edges() == 4


@pytest.mark.parametrize("genes", AWKWARD)
@pytest.mark.parametrize("name", ["net.graphml", "net.graphml.gz"])
def test_graphml_gives_names_and_scores_back(tmp_path, name, genes):
    jg.write(result(genes), tmp_path / name, top=4)
    graph = nx.read_graphml(tmp_path / name)
    assert tuple(graph) == genes
    assert graph.adj == jg.to_networkx(result(genes), 4).adj
    assert graph[genes[2]][genes[0]]["selected"] is True


def test_an_empty_graph_is_announced(tmp_path):
    with pytest.warns(UserWarning, match="No edge is selected"):
        jg.write(result().assign(selected=result().q < 0), tmp_path / "net.graphml")


@pytest.mark.parametrize("genes", AWKWARD)
@pytest.mark.parametrize(("name", "mark"), [("a.tsv", "\t"), ("a.csv.gz", ",")])
def test_scenic_table(tmp_path, name, mark, genes):
    scores = result(genes)
    jg.write(scores.assign(iw=scores.iw - 0.1), tmp_path / name, "scenic")
    table = pd.read_csv(tmp_path / name, sep=mark, dtype=str, keep_default_na=False)
    assert table.columns.tolist() == ["TF", "target", "importance"]
    assert table["TF"][[0, 3, 4]].tolist() == [genes[i] for i in (1, 2, 0)]
    np.testing.assert_allclose(
        table.importance.astype(float), [0.5, 0.3, 0.3, 0.2, 0.1]
    )


def test_dream_prediction_scores_as_the_result_does(tmp_path):
    jg.write(result(), file := tmp_path / "prediction.txt", "DREAM")
    assert file.read_text().startswith("B\tC\t1.0\nA\tC\t0.666")
    (gold := tmp_path / "gold.tsv").write_text("A\tC\t1\nC\tB\t1\n")
    assert jg.evaluate(file, gold)["aupr"] == jg.evaluate(result(), gold)["aupr"]


def test_tables_go_by_their_ending_or_format(tmp_path):
    jg.write(result(), tmp_path / "edges.gz", top=1)
    lines = gzip.decompress((tmp_path / "edges.gz").read_bytes()).decode().splitlines()
    assert [line.split("\t")[:2] for line in lines] == [COLUMNS[:2], ["C", "A"]]
    jg.write(result().iw, tmp_path / "edges.v2", "csv", top=1)
    assert (tmp_path / "edges.v2").read_text() == "source,target,iw\nB,C,0.6\n"


def test_names_like_dates_are_written_as_they_are_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="'MARCH1', 'SEPT2' into dates"):
        jg.write(result(("SEPT2", "MARCKS", "MARCH1")), tmp_path / "edges.csv")
    assert "\nMARCH1,SEPT2," in (tmp_path / "edges.csv").read_text()


def test_a_workbook_holds_names_as_text(tmp_path):
    jg.write(result(AWKWARD[0]), tmp_path / "edges.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "edges.xlsx")["edges"].rows
    assert [cell.value for cell in header] == COLUMNS
    assert [cell.value for cell in rows[0][:4]] == ["007", "=1+1", 0.1, -1]
    assert rows[0][-1].value is True
    names = [cell for row in rows for cell in row[:2]]
    assert {(cell.data_type, cell.number_format) for cell in names} == {("s", "@")}


def test_a_full_sheet_keeps_the_best_edges(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_SHEET_ROWS", 2)
    with pytest.warns(UserWarning, match="only the best"):
        jg.write(result(), tmp_path / "edges.xlsx")
    assert pd.read_excel(tmp_path / "edges.xlsx")["p"].tolist() == [0.01, 0.1]


@pytest.mark.parametrize("name", ["edges.xlsx", "net.graphml"])
def test_names_that_xml_cannot_hold(tmp_path, name):
    with pytest.raises(ValueError, match="control characters"):
        jg.write(result(("A\x01", "B", "C")), tmp_path / name)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("edges.json", {}, "No format goes by"),
        ("edges.tsv", {"format": "senic"}, "did you mean 'scenic'"),
        ("edges.txt", {"format": "scenic"}, r"\.tsv or \.csv"),
        ("edges.csv", {"format": "dream"}, "misread"),
        ("edges.xlsx.gz", {}, "cannot be gzipped"),
        ("result.nc", {"top": 5}, "whole result"),
        ("edges.tsv", {"top": -1}, "`top` must be"),
        ("missing/edges.tsv", {}, "no folder"),
    ],
)
def test_an_output_is_checked_without_a_result(tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        export.check_output(tmp_path / name, **options)
    assert not any(tmp_path.iterdir())


def assert_round_trip(saved, path):
    before = saved.copy(deep=True)
    jg.save(saved, path)
    xr.testing.assert_identical(saved, before)
    loaded = jg.load(path)
    xr.testing.assert_identical(loaded, saved)
    if isinstance(saved, xr.Dataset):
        assert list(loaded) == list(saved)
        for name in saved.variables:
            assert loaded[name].dtype == saved[name].dtype


@pytest.mark.parametrize("genes", AWKWARD)
def test_a_result_comes_back_whole(tmp_path, genes):
    attrs = {"seed": 2**100 + 1, "genes": list(genes), "flat_genes": [], "one": ["x"]}
    attrs |= {"r": np.nan, "exact": False, "data": "", "chosen": np.int64(1)}
    saved = result(genes).assign_attrs(attrs).assign(counts=("candidate", [3, 4]))
    saved = saved.assign_coords(links=("candidate", [1, 2]), motif="FF", hidden=True)
    saved["selected"].attrs["rule"] = "fdr"
    assert_round_trip(saved, tmp_path / "result.nc")
    assert jg.load(tmp_path / "result.nc").attrs["seed"] == 2**100 + 1
    assert_round_trip(saved.iw.assign_attrs(attrs), tmp_path / "weights.nc")
    assert_round_trip(saved.iw.rename(None), tmp_path / "unnamed.nc")
    plain = xr.load_dataset(tmp_path / "result.nc")
    assert plain.iw.sel(source=genes[1], target=genes[2]) == 0.6


def test_a_store_opens_only_when_finished(tmp_path):
    study = jg.Study(
        methods=["corr"],
        motifs=["FF"],
        gates=["OR"],
        k=[1, 2],
        noise=[0],
        hidden_node=[False, True],
    )
    with (
        Results(study, 3).filling(store := tmp_path / "study"),
        pytest.raises(ValueError, match="has not finished"),
    ):
        jg.load(store)
    swept = jg.load(store)
    assert swept.truth.sum() == 5
    assert swept.attrs["jaxgrn_format"] == stores.FORMAT
    assert_round_trip(swept, tmp_path / "study.nc")
    (store / ".zattrs").write_text(json.dumps({"jaxgrn_format": stores.FORMAT + 1}))
    with pytest.raises(ValueError, match="newer jaxgrn"):
        jg.load(store)


def test_what_cannot_be_loaded(tmp_path, monkeypatch):
    jg.write(result(), file := tmp_path / "result.nc")
    whole = file.read_bytes()
    for size in 4, 100, len(whole) - 20:
        file.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="cut short"):
            jg.load(file)
    result().to_netcdf(file, engine="scipy")
    jg.write(result(), tmp_path / "edges.tsv")
    for other in file, tmp_path / "edges.tsv", tmp_path:
        with pytest.raises(ValueError, match="not a saved jaxgrn result"):
            jg.load(other)
    with open_store(tmp_path / "sums", {}):
        pass
    with pytest.raises(ValueError, match="has not finished"):
        jg.load(tmp_path / "sums")
    with monkeypatch.context() as future:
        future.setattr(archive, "FORMAT", archive.FORMAT + 1)
        jg.save(result(), file)
    with pytest.raises(ValueError, match="newer jaxgrn"):
        jg.load(file)


def test_a_failed_save_keeps_the_old_file(tmp_path):
    jg.save(result(), file := tmp_path / "result.nc")
    with pytest.raises(ValueError):
        jg.save(result().assign(odd=("x", [{}, 1])), file)
    with pytest.raises(ValueError, match="over 2 GiB"):
        jg.save(xr.DataArray(np.broadcast_to(0.0, 2**28)), file)
    with pytest.raises(ValueError, match=r"in \.nc"):
        jg.save(result(), tmp_path / "result.tsv")
    assert list(tmp_path.iterdir()) == [file]
    xr.testing.assert_identical(jg.load(file), result())


def test_writing_does_not_import_jax():
    code = "import sys, jaxgrn.data.export; sys.exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
