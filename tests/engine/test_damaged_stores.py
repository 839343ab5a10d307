"""A store that has lost files is refused on loading, and mended by a rerun."""

import shutil

import numpy as np
import pytest
import xarray as xr
import zarr

import jaxgrn as jg
from jaxgrn.data import stores
from jaxgrn.engine.store import open_store, set_status
from jaxgrn.study import results

SETTINGS = {
    "methods": ["corr"],
    "motifs": ["FI", "FF"],
    "gates": "OR",
    "stimulated": "AB",
    "k": [0.1, 1, 3],
    "noise": [0, 0.2],
    "intervals": "full",
    "hidden_node": [False, True],
    "n_nulls": 20,
}
STUDY = jg.Study(**SETTINGS)
CHUNK = "iw/0.0.0.0.0.1.1.0.1.0.0.0"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A store of eight parts, of which half fill only some of their chunks' rows."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(results, "_PART_POINTS", 6)
        jg.sweep(STUDY, folder := tmp_path_factory.mktemp("original"))
        yield folder


@pytest.fixture
def store(original, tmp_path):
    """A copy that keeps no times, permissions or empty folders."""
    archive = shutil.make_archive(tmp_path / "copy", "zip", original)
    shutil.unpack_archive(archive, tmp_path / "store")
    return tmp_path / "store"


@pytest.fixture
def parts(monkeypatch):
    """Every part that is written."""
    seen, write = [], results.Results.write
    monkeypatch.setattr(
        results.Results, "write", lambda *a: seen.append(a[1]) or write(*a)
    )
    return seen


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def empty(file):
    file.write_bytes(b"")


def cut(file):
    file.write_bytes(file.read_bytes()[:-1])


def test_a_copy_is_whole_and_stays_untouched(store, parts):
    def times():
        return {f: f.stat().st_mtime_ns for f in store.rglob("[!.]*/*")}

    before, loaded = times(), jg.load(store)
    assert loaded.attrs["jaxgrn_format"] == 2
    xr.testing.assert_identical(jg.sweep(STUDY, store), loaded)
    assert not parts and times() == before
    xr.testing.assert_equal(loaded, jg.sweep(STUDY))


@pytest.mark.parametrize(
    "name, damage, n_parts",
    [
        (CHUNK, remove, 1),
        (CHUNK, empty, 1),
        (CHUNK, cut, 1),
        ("ers", remove, 8),
        ("trajectory/0.0.0.0.1.0.0.0", remove, 1),
        ("truth/0.0.0", cut, 0),
        ("done/0.0.0.0.0.0.0", remove, 0),
        ("done/0.0.0.0.0.0.0", cut, 0),
        ("hidden_node/0", remove, 0),
        ("motif", remove, 0),
        ("iw/.zarray", cut, 0),
        (".zmetadata", cut, 0),
        (".zattrs", empty, 0),
        (".zgroup", remove, 0),
        (stores.RECORD, remove, 0),
    ],
)
def test_only_what_is_lost_is_redone(original, store, parts, name, damage, n_parts):
    damage(store / name)
    with pytest.raises(ValueError, match=f"damaged.*cut short: {name}.*Repeat the run"):
        jg.load(store)
    xr.testing.assert_identical(jg.sweep(STUDY, store), jg.load(original))
    assert len(parts) == n_parts


@pytest.mark.parametrize("damage", [remove, empty, cut])
def test_the_done_parts_of_an_unfinished_store_are_checked(
    original, store, parts, damage
):
    set_status(zarr.open_group(store, mode="r+", use_consolidated=False), "unfinished")
    damage(store / CHUNK)
    xr.testing.assert_identical(jg.sweep(STUDY, store), jg.load(original))
    assert len(parts) == 1


def test_a_store_that_is_being_mended_says_so(store):
    remove(store / CHUNK)
    with results.Results(STUDY, 0).filling(store):
        partial = xr.open_zarr(store)
        assert partial.attrs["status"] == "unfinished" and not partial.done.all()


def test_loading_reads_no_chunk(store, monkeypatch):
    monkeypatch.delattr(stores, "_is_whole")
    jg.load(store)


def test_a_store_with_no_attributes_left_is_refused(store):
    empty(store / ".zattrs")
    remove(store / ".zmetadata")
    for call in jg.load, lambda folder: jg.sweep(STUDY, folder):
        with pytest.raises(ValueError, match=r"damaged.*Copy the store again"):
            call(store)


def test_any_complete_store_lists_what_it_has_lost(tmp_path):
    weights = xr.Dataset({"iw": (("source", "target"), np.ones((2, 4)))})

    with open_store(tmp_path, {}) as group:
        axes = {"_ARRAY_DIMENSIONS": weights.iw.dims}
        group.create_array("iw", data=weights.iw.values, chunks=(2, 2), attributes=axes)
        group.attrs["n_nulls"] = 5
        (tmp_path / "checkpoint.npz").write_bytes(b"sums")
        assert stores.lost_files(tmp_path)
        set_status(group, "complete")
    remove(tmp_path / "checkpoint.npz")
    xr.testing.assert_equal(loaded := jg.load(tmp_path), weights)
    assert loaded.attrs["n_nulls"] == 5 and not stores.lost_files(tmp_path)
    cut(tmp_path / "iw/0.1")
    assert stores.lost_files(tmp_path) == ["iw/0.1"]
