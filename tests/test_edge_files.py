import os

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from jaxgrn.data.edges import edge_table, read_network, write_edges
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
    def interrupt(table, path, **options):
        path.write_text("half")
        raise KeyboardInterrupt

    (tmp_path / "edges.tsv").write_text("old")
    monkeypatch.setattr(pd.DataFrame, "to_csv", interrupt)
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
