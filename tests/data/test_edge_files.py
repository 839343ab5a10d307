import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from jaxgrn.data import edges
from jaxgrn.data.edge_files import read_network, write_edges
from jaxgrn.data.edges import edge_table
from jaxgrn.data.files import check_writable

COLUMNS = ["source", "target", "iw", "sign", "nw", "es", "ers", "p", "q", "selected"]


def result(genes=("A", "B", "C")):
    nan = np.nan
    iw = np.array([[nan, 0.2, 0.4], [0.4, nan, 0.6], [0.1, 0.3, nan]])
    p = np.array([[nan, 0.1, 0.5], [0.5, nan, 0.5], [0.01, 0.2, nan]])
    q = np.array([[nan, 0.3, 0.5], [0.5, nan, 0.5], [0.05, 0.3, nan]])
    scores = {"iw": iw, "sign": np.sign(iw - 0.25), "nw": iw / 3, "es": 1 - p}
    scores |= {"ers": 1 - q, "p": p, "q": q, "selected": q <= 0.05, "other": iw}
    return xr.Dataset(
        {name: (("source", "target"), matrix) for name, matrix in scores.items()},
        {"source": list(genes), "target": list(genes)},
    )


@pytest.fixture
def network_from(tmp_path):
    def read(text):
        (tmp_path / "network.txt").write_bytes(text.encode())
        return read_network(tmp_path / "network.txt")

    return read


def test_edge_table_is_best_first():
    table = edge_table(result().transpose())
    assert table.columns.tolist() == COLUMNS
    assert " ".join(table["source"] + table["target"]) == "CA AB CB BC AC BA"
    assert table["iw"].tolist() == [0.1, 0.2, 0.3, 0.6, 0.4, 0.4]
    assert table["sign"].tolist() == [-1, -1, 1, 1, 1, 1]
    assert table["selected"].tolist() == [True] + [False] * 5
    assert (table["sign"].dtype.kind, table["selected"].dtype.kind) == ("i", "b")


def test_edge_table_of_weights_alone():
    table = edge_table(result().iw)
    assert table.columns.tolist() == ["source", "target", "iw"]
    assert " ".join(table["source"] + table["target"]) == "BC AC BA CB AB CA"


def test_without_q_the_selected_edges_lead():
    sparse = result()[["iw", "sign", "selected"]].assign(grnic=("candidate", [1, 0]))
    table = edge_table(sparse, top=2)
    assert table.to_numpy().tolist() == [
        ["C", "A", 0.1, -1, True],
        ["B", "C", 0.6, 1, False],
    ]


def test_analytic_p_needs_no_nulls_and_may_underflow_or_be_missing():
    analytic = result()[["iw", "p", "q"]]
    analytic["p"] = analytic["q"] = (analytic.iw * 0).where(analytic.iw != 0.6)
    assert edge_table(analytic)["iw"].tolist() == [0.4, 0.4, 0.3, 0.2, 0.1, 0.6]


@pytest.mark.parametrize("top", [1, 7, 100, 10_000])
def test_top_is_the_head_of_the_table_despite_ties(top, monkeypatch):
    monkeypatch.setattr(edges, "_BLOCK_CELLS", 50)
    rng = np.random.default_rng(top)
    scores = {
        name: (("source", "target"), rng.choice([0, 0.5, np.nan], (20, 30)))
        for name in ("iw", "p", "q")
    }
    names = rng.permutation(30).astype(str)
    tied = xr.Dataset(scores, {"source": names[:20], "target": names})
    whole = tied.to_dataframe().dropna(subset="iw").reset_index()
    whole = whole.sort_values(
        ["q", "p", "iw", "source", "target"], ascending=[True, True, False, True, True]
    )
    pd.testing.assert_frame_equal(
        edge_table(tied, top), whole[:top].reset_index(drop=True), check_dtype=False
    )


def test_top_does_not_build_every_pair():
    weights = np.random.default_rng(0).random((3000, 3000))
    labelled = xr.DataArray(weights, dims=("source", "target"))
    tracemalloc.start()
    table = edge_table(labelled, top=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table["iw"].tolist() == sorted(weights[weights > 0.999], reverse=True)[:3]
    assert peak < weights.nbytes / 3


def test_what_has_no_edge_table():
    for top in 0, 2.5, True:
        with pytest.raises(ValueError, match="`top` must be"):
            edge_table(result(), top)
    with pytest.raises(ValueError, match="many networks, over 'noise'"):
        edge_table(result().expand_dims(noise=[0, 1]))
    with pytest.raises(ValueError, match="list of names"):
        edge_table(result().sel(source="A"))
    with pytest.raises(ValueError, match="no weights"):
        edge_table(result().selected)
    with pytest.raises(TypeError, match=r"jg\.load"):
        edge_table("result.nc")


@pytest.mark.parametrize("name", ["edges.tsv", "edges.csv", "edges.csv.gz"])
@pytest.mark.parametrize("genes", [("=1+1", "'=x", "-a,b"), ("NA", "007", "a b")])
def test_round_trip(tmp_path, name, genes):
    table = edge_table(result(genes))
    write_edges(table, tmp_path / name)
    network = read_network(tmp_path / name)
    assert network.pop("weight").tolist() == table["iw"].tolist()
    assert network.to_dict("list") == table.to_dict("list")
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(("name", "mark"), [("edges.tsv", "\t"), ("EDGES.CSV", ",")])
def test_formulas_stay_text(tmp_path, name, mark):
    write_edges(edge_table(result(("=A", "B", "@C"))), tmp_path / name)
    header, best, *_ = (tmp_path / name).read_text().splitlines()
    assert header.split(mark) == COLUMNS
    assert best.split(mark)[:4] == ["'@C", "'=A", "0.1", "-1"]


def test_an_interrupted_write_keeps_the_old_file(tmp_path, monkeypatch):
    def interrupt(text, **options):
        text.write("half")
        raise KeyboardInterrupt

    (tmp_path / "edges.tsv").write_text("old")
    monkeypatch.setattr("csv.writer", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_edges(edge_table(result()), tmp_path / "edges.tsv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_edges(edge_table(result()), pipe)
        assert reader.readline().split() == COLUMNS
    assert pipe.is_fifo()


def test_check_writable(tmp_path):
    check_writable(tmp_path / "edges.tsv")
    assert not any(tmp_path.iterdir())
    with pytest.raises(ValueError, match="is a folder"):
        check_writable(tmp_path)
    with pytest.raises(ValueError, match="no folder"):
        check_writable(tmp_path / "missing" / "edges.tsv")


@pytest.mark.parametrize(
    "text",
    [
        "G1\tNA\t1\nNA\tG3\t0\n",
        "G1  NA  1\nNA  G3  0\n",
        "\ufeffGold standard;;\r\n\r\nG1;NA;1,0;\r\n;;\r\nNA; G3 ;0,0;\r\n",
        "Network 1, final\nTF,Target,Score\nG1,NA,1\nNA,G3,0\n",
        "parent,child,present\nG1,NA,1\nNA,G3,0\n",
        "Target,Source,Weight\nNA,G1,1\nG3,NA,0\n",
        ",source,target,weight\n0,G1,NA,1\n1,NA,G3,0\n",
        '"from" "to" "weight"\n"1" "G1" "NA" 1\n"2" "NA" "G3" 0\n',
    ],
)
def test_saved_forms_of_a_gold_standard(network_from, text):
    assert network_from(text).to_dict("list") == {
        "source": ["G1", "NA"],
        "target": ["NA", "G3"],
        "weight": [1, 0],
    }


@pytest.mark.parametrize("header", ["", "regulator\ttarget\n"])
def test_two_columns(network_from, header):
    network = network_from(header + "Gene1\tGene2\nGene2\t7157\n")
    assert network.to_numpy().tolist() == [["Gene1", "Gene2", 1], ["Gene2", "7157", 1]]


def test_signs_repeats_and_self_edges(network_from):
    network = network_from("Gene1,Gene2,Type\nA,B,+\nB,B,-\nA,B,+\nB,C,+\nB,C,-\n")
    assert network.columns.tolist() == ["source", "target", "weight", "sign"]
    assert network.to_numpy().tolist() == [
        ["A", "B", 1, 1],
        ["B", "B", 1, -1],
        ["B", "C", 1, 0],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\nB\n", "two columns"),
        ("source,target\n", "no edges"),
        ("A,B,1\nA,,1\n", "line 2 needs both"),
        ("A,B,1\nA,C\n", "line 2 needs a weight"),
        ("A,B,+\nA,C,yes\n", "line 2 needs a weight"),
        ("A,B,1\nA,C,yes\n", "line 2 has 'yes'"),
        ("A,B,#REF!\nA,C,1\n", "line 1 has '#REF!'"),
        ("source,target,iw\n,B,1\n", "line 2 needs both"),
        ("A,B,1\nA,B,0\n", "different weights: A -> B"),
    ],
)
def test_bad_networks(network_from, text, message):
    with pytest.raises(ValueError, match=message):
        network_from(text)


@pytest.mark.parametrize(
    ("name", "n_edges"),
    [
        ("dream4_size100/insilico_size100_1_goldstandard.tsv", 176),
        ("dream4_size100/insilico_size100_1_goldstandard_signed.tsv", 176),
        ("beeline_gsd/GroundTruthNetwork.csv", 79),
        ("ecoli_stress/integrated_gold_network.txt", 3080),
    ],
)
def test_public_networks(data_dir, name, n_edges):
    assert read_network(data_dir / name)["weight"].sum() == n_edges
