"""Extreme data, wrong arguments and failed writes, across data and models."""

import gzip
import os
import pkgutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from test_edge_files import result
from test_file_kinds import WIDE, saved

import jaxgrn as jg
from jaxgrn.data import files, layout
from jaxgrn.data.edge_files import read_network
from jaxgrn.networks import suite
from jaxgrn.simulation.network.genes import Gene

X = np.random.default_rng(0).random((4, 4))
EXTREMES = {
    "constant": np.full((4, 4), 2.5),
    "duplicate": X[:, [0, 0, 1, 1]],
    "huge": X * 1e300,
    "tiny": X * 1e-300,
    "integer": (X * 2**62).astype(np.int64),
    "mostly zero": X * (X > 0.9),
    "one gene": X[:, :1],
    "one sample": X[:1],
}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["data.tsv", "data.xlsx"])
@pytest.mark.parametrize("kind", EXTREMES)
def test_extreme_values_come_back_from_a_file(kind, name):
    frame = jg.Expression(EXTREMES[kind]).to_frame()
    if name == "data.xlsx":
        frame.to_excel(name, index=False)
    else:
        frame.to_csv(name, sep="\t", index=False)
    data = jg.read(name)
    assert data.genes == tuple(frame)
    assert_allclose(data.values, EXTREMES[kind], rtol=1e-14)


def test_small_numbers_written_out_keep_their_digits():
    data = jg.read(saved("a,b,c\n1,0.00000000000000000012345,2\n3,4,5\n"))
    assert_allclose(data.values[0, 1], 1.2345e-19, rtol=1e-14)


def lone(*rates, name="a"):
    return jg.Model([Gene(name, *rates)])


def scattered():
    """A long table in which few samples share a gene."""
    rows = np.arange(400_000)
    return pd.DataFrame({"sample": rows // 2, "gene": rows % 199_999, "value": 1.0})


REFUSED = {
    "`header` must be": lambda: jg.read(saved(WIDE), header=0),
    "`ignore` must be": lambda: jg.read(WIDE, ignore=[3]),
    "`variable` must be": lambda: jg.read(WIDE, variable=0),
    "`genes` must be a list": lambda: jg.read(WIDE, genes=2),
    "`series` must be": lambda: jg.read(WIDE, series=[[1, 2], [3]]),
    "Unknown `missing`": lambda: jg.read(WIDE, missing=["drop_genes"]),
    "repeats 'time'": lambda: jg.read(WIDE.set_index("time", drop=False)),
    "no rows": lambda: jg.read(WIDE[:0]),
    "'1_0' under 'a'": lambda: jg.read(saved("a,b\n1_0,2\n1,2\n")),
    "3 names for 4": lambda: jg.read(saved("gene,a,b\nSox2,1,2,3\nKlf4,4,5,6\n")),
    "no name for it": lambda: jg.read(saved("gene,,b\nSox2,1,2\nKlf4,4,5\n")),
    "a cell is over the limit": lambda: jg.read(saved("a" * 10**6 + "\n1\n")),
    "200,000 by 199,999 values": lambda: jg.read(scattered()),
    "GB are free": lambda: jg.Expression(scipy.sparse.coo_array((10**12, 10**6))),
    "in order, not set": lambda: jg.Expression(X, set("abcd")),
    "real numbers": lambda: jg.Expression([[10**400]]),
    "`states` must be": lambda: jg.read(WIDE).with_steady_states(X),
    "count as none": lambda: jg.fold_changes(X * 1e-9, X[0] * 1e-9),
    "`seed` must be": lambda: jg.fold_changes(X, X[0], snr=1, seed=-1),
    "'q' must be numbers": lambda: jg.edge_table(result().assign(q=0.1)),
    "'iw' must be numbers": lambda: jg.edge_table(result().iw.astype(str)),
    "unstacked": lambda: jg.save(result().stack(edge=["source", "target"]), "a.nc"),
    "`graph` must be": lambda: jg.random_model(2.5),
    "square matrix": lambda: jg.random_model(np.eye(3)),
    "An edge is": lambda: jg.random_model([("a", np.nan)]),
    "A sign is": lambda: jg.random_model([("a", "b", {})]),
    "`parts` must be": lambda: jg.Model(["a"]),
    "from 0 to 1e": lambda: lone(1e300, 1, 1e300, 1),
    "must be positive": lambda: lone(1, "1", 1, 1),
    "`model` must be": lambda: jg.write_model("a.xml", lone(1, 1, 1, 1)),
    "control char": lambda: jg.write_model(lone(1, 1, 1, 1, name="a\1"), "a.xml"),
    "reserve": lambda: jg.write_model(lone(1, 1, 1, 1, name="_void_"), "a.xml"),
    "1,000,000 experiments": lambda: lone(1, 1, 1, 1).steady_states(n=10**7),
    "lifetimes": lambda: lone(*[1e6] * 4).time_courses(stochastic=True),
    "`n_series` must be": lambda: jg.benchmark(3, n_series=0),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_wrong_call_names_its_cause(message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        REFUSED[message]()


def test_text_past_the_limits_is_refused(monkeypatch):
    monkeypatch.setattr(layout, "MAX_LINE", 20)
    with pytest.raises(ValueError, match="line 1 is over the limit"):
        jg.read(saved(WIDE))
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 20)
    with pytest.raises(ValueError, match="GiB for text"):
        jg.read(saved(WIDE))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting_for_it():
    os.mkfifo("pipe")
    with pytest.raises(ValueError, match="a pipe cannot be read"):
        jg.read("pipe")


@pytest.mark.parametrize("claim", ["[1", '{"jaxgrn_format": 1, "status": "complete"}'])
def test_a_damaged_store(claim):
    saved(claim, ".zattrs")
    with pytest.raises(ValueError, match="damaged"):
        jg.load(".")


@pytest.mark.parametrize(
    "text",
    [
        "TF,Target,Score,Source\nA,B,2,TRRUST\n",
        "source,target,iw,weight\nA,B,2,2\n",
        "parent,,score\nA,B,2\n",
        "source,target,iw,sign\nA,B,2,inf\n",
    ],
)
def test_odd_columns_in_an_edge_list(text):
    assert read_network(saved(text)).iloc[0, :3].tolist() == ["A", "B", 2]


def test_signed_weights_sign_a_model():
    path = saved("".join(f"a\tg{n}\t{(-1) ** n * 0.5}\n" for n in range(20)))
    assert_array_equal(jg.random_model(path).edges["sign"], [1, -1] * 10)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize(
    ("name", "writer"),
    [
        ("a.csv.gz", "csv.writer"),
        ("a.xlsx", "openpyxl.Workbook.save"),
        ("a.graphml", "networkx.write_graphml"),
        ("a.nc", "xarray.Dataset.to_netcdf"),
        ("a.xml", "xml.etree.ElementTree.ElementTree.write"),
    ],
)
def test_a_write_that_fails_keeps_the_old_file(monkeypatch, name, writer, failure):
    real = pkgutil.resolve_name(writer)

    def fail(*args, **options):
        real(*args, **options)
        raise failure

    monkeypatch.setattr(writer, fail)
    saved("old", name)
    with pytest.raises(failure):
        if name == "a.xml":
            jg.write_model(lone(1, 1, 1, 1), name)
        else:
            jg.write(result(), name)
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_an_interrupted_benchmark_leaves_its_folder_empty(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    made = suite.Benchmark(jg.random_model(4), *[jg.Expression(X)] * 5)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(suite, "write_model", interrupt)
        made.write("set")
    assert not any(Path("set").iterdir())
    made.write("set")
    assert len(list(Path("set").iterdir())) == 8


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_a_private_file_stays_private():
    (file := Path(saved("old", "edges.tsv"))).chmod(0o600)
    jg.write(result(), file)
    assert file.stat().st_mode & 0o777 == 0o600


def test_gzipped_files_unpack_under_their_own_name():
    jg.write(result(), "edges.tsv.gz")
    assert Path("edges.tsv.gz").read_bytes()[10:].startswith(b"edges.tsv\0")
    jg.write(result(), "net.graphml.GZ")
    assert gzip.decompress(Path("net.graphml.GZ").read_bytes()).startswith(b"<?xml")
