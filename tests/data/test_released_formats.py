"""Files of format 1, described in the references' README, open whole and resume."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import jaxgrn as jg
from jaxgrn.data import stores
from jaxgrn.engine.provenance import fingerprint
from jaxgrn.engine.streamed import Streamed
from jaxgrn.engine.whole import Whole
from jaxgrn.study import results

SCORES = ["iw", "nw", "es", "ers"]
STUDY = jg.Study(
    methods={"corr": "corr", "lars": jg.Tigress(20)},
    motifs=["FI", "FF"],
    gates="OR",
    stimulated="AB",
    k=[0.1, 3],
    noise=[0, 0.2],
    intervals="full",
    n_nulls=20,
    replicates=2,
)
FIXED, RANDOM = "0.0.0.0.0.0.1.0.0.0.0.0", "1.0.0.0.0.0.1.0.0.0.0.0"


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parents[1] / "reference/format1.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


def files(folder):
    return {
        file: (file.stat().st_mtime_ns, file.read_bytes())
        for file in Path(folder).rglob("*")
        if file.is_file() and file.name != ".lock"
    }


def assert_resumes(store):
    resumed, saved = jg.sweep(STUDY, store), jg.load("sweep.nc")
    assert resumed.attrs == saved.attrs and resumed.attrs["jaxgrn_format"] == 1
    # On another processor, rounding may move one null past a weight or change a rank.
    ranked = ["es", "ers", "es_sd", "ers_sd"]
    for names, atol in (list(saved.drop_vars(ranked)), 1e-3), (ranked, 5):
        xr.testing.assert_allclose(resumed[names], saved[names], atol=atol)
    assert set(resumed) == set(saved)
    xr.testing.assert_identical(jg.load(store), resumed)


def test_saved_results_open_whole():
    scored, weights = jg.load("confidence.nc"), jg.load("infer.nc")
    assert {*SCORES, "p", "q", "selected"} <= set(scored)
    assert scored.attrs["n_nulls"] == 20000 and scored.selected.dtype == bool
    data = np.sin(np.arange(105.0).reshape(21, 5) ** 2)
    expected = np.where(np.eye(5), np.nan, abs(np.corrcoef(data.T)))
    np.testing.assert_allclose(scored.iw, expected, atol=1e-5)
    xr.testing.assert_allclose(weights, jg.infer(data, "ridge"), atol=1e-5)
    assert len(jg.edge_table(scored)) == 20
    jg.save(scored, "again.nc")
    assert xr.load_dataset("again.nc").attrs["jaxgrn_format"] == 1


def test_a_finished_sweep_opens_whole_and_untouched():
    before, saved = files("sweep"), jg.load("sweep.nc")
    xr.testing.assert_identical(jg.load("sweep"), saved)
    xr.testing.assert_identical(jg.sweep(STUDY, "sweep"), saved)
    assert files("sweep") == before


def test_an_unfinished_sweep_resumes():
    with pytest.raises(ValueError, match="has not finished"):
        jg.load("unfinished_sweep")
    before = files("unfinished_sweep/iw")
    assert_resumes("unfinished_sweep")
    after = files("unfinished_sweep/iw")
    assert all(after[f] == before[f] for f in before if f.name[0] != ".")


def test_a_resumed_sweep_keeps_to_its_own_variables(monkeypatch):
    write = results.Results.write
    monkeypatch.setattr(results, "SCORES", (*results.SCORES, "new"))
    monkeypatch.setattr(
        results.Results,
        "write",
        lambda self, where, values: write(self, where, values | {"new": values["iw"]}),
    )
    assert_resumes("unfinished_sweep")


@pytest.mark.parametrize(
    "name, kept",
    [
        (f"iw/{FIXED}", None),
        (f"ers/{RANDOM}", 300),
        (f"es_sd/{RANDOM}", None),
        (f"nw/{FIXED}", 0),
        ("trajectory/0.0.0.0.0.0.0.0", 4096),
        ("truth/0.0.0", None),
        ("done/0.0.0.0.0.0.0", None),
        ("method/0", 30),
        (".zmetadata", None),
    ],
)
def test_a_damaged_sweep_is_refused_then_mended(name, kept):
    file = Path("sweep", name)
    file.unlink() if kept is None else file.write_bytes(file.read_bytes()[:kept])
    assert stores.lost_files("sweep") == [name]
    with pytest.raises(ValueError, match=r"damaged.*Repeat the run"):
        jg.load("sweep")
    assert_resumes("sweep")


def test_a_large_sweep_is_not_read_to_be_opened(monkeypatch):
    monkeypatch.setattr(stores, "_BYTES_TO_TRY", 1000)
    Path("sweep/iw", FIXED).write_bytes(b"")
    cut = Path("sweep/ers", RANDOM)
    cut.write_bytes(cut.read_bytes()[:-1])
    assert stores.lost_files("sweep") == [f"iw/{FIXED}"]
    assert_resumes("sweep")


@pytest.mark.parametrize(
    "name, memory",
    [("checkpoint", None), ("checkpoint", 4000), ("unfinished_checkpoint", None)],
)
def test_a_checkpoint_resumes_and_becomes_a_result(name, memory, monkeypatch):
    with pytest.raises(ValueError, match="checkpoints of `confidence`"):
        jg.load(name)
    if name == "checkpoint":  # It has all its nulls.
        for kind in Whole, Streamed:
            monkeypatch.setattr(kind, "sums", None)
    data, saved = np.sin(np.arange(105.0).reshape(21, 5) ** 2), jg.load("confidence.nc")
    resumed = jg.confidence(
        data, "correlation", n_nulls=20000, store=name, memory=memory
    )
    for result in resumed, jg.load(name):
        for score in saved:
            np.testing.assert_allclose(result[score], saved[score], atol=2e-4)


def test_released_stores_still_know_their_methods():
    """The digests are those of commit df0cd37."""
    assert fingerprint(jg.paper_methods()) == "d1b41ea32e7002bc4787a205"
    assert fingerprint(jg.DynGenie3()) == "04fd4b78aace08177599db0d"
    assert fingerprint(jg.SpikeSlab()) == "c0c1237398bbb72f11f5bf93"
    assert fingerprint(jg.Genie3(splits="binned")) != fingerprint(jg.Genie3())
