"""Edge tables of results that are large, in float32 or still on disk."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxgrn as jg
from jaxgrn.data import edges

ENDS = ["source", "target"]


def result(n_sources, n_targets):
    rng = np.random.default_rng(0)
    names = [f"g{number}" for number in rng.permutation(n_targets)]
    iw, p, q, es = rng.integers(1, 5, (4, n_sources, n_targets)) / 10
    np.fill_diagonal(iw, np.nan)
    q[rng.random(q.shape) < 0.1] = np.nan
    scores = {"iw": iw, "es": np.float32(es), "p": p, "q": np.float32(q)}
    labels = {"source": names[:n_sources], "target": names}
    return xr.Dataset({name: (ENDS, x) for name, x in scores.items()}, labels)


def by_pandas(scores):
    table = scores.to_dataframe().reset_index().dropna(subset="iw")
    keys = ["q", "p", "iw", *ENDS]
    table = table.sort_values(keys, ascending=[key != "iw" for key in keys])
    return table.reset_index(drop=True)


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def stored(scores, path, chunks):
    encoding = {name: {"chunks": chunks} for name in scores}
    labels = {end: scores[end].astype(object) for end in ENDS}
    scores.assign_coords(labels).to_zarr(path, encoding=encoding, consolidated=False)
    return xr.open_zarr(path, chunks=None, consolidated=False)


def test_slices_make_the_file_that_pandas_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(edges, "_SLICE_ROWS", 7)
    scores = result(4, 30)
    scores = scores.assign_coords(target=['a,"b"', *scores["target"].values[1:]])
    jg.write(scores, tmp_path / "edges.csv")
    text = (tmp_path / "edges.csv").read_text()
    assert text == by_pandas(scores).to_csv(index=False, lineterminator="\n")
    assert "0000" not in text


@pytest.mark.parametrize("top", [1, 40, 265, None])
@pytest.mark.parametrize("dims", [ENDS, ENDS[::-1]])
def test_a_result_on_disk(tmp_path, monkeypatch, top, dims):
    monkeypatch.setattr(edges, "_BLOCK_CELLS", 20)
    scores = result(9, 30)
    lazy = stored(scores.transpose(*dims), tmp_path / "x.zarr", (4, 7))
    pd.testing.assert_frame_equal(jg.edge_table(lazy, top), by_pandas(scores)[:top])


def test_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(edges, "_BLOCK_CELLS", 2000)
    monkeypatch.setattr(edges, "_SLICE_ROWS", 2000)
    scores = result(200, 1000)
    jg.write(scores, tmp_path / "x.tsv", top=1)  # Imports what it needs.
    assert peak_bytes(lambda: jg.write(scores, tmp_path / "x.tsv")) < 40 * 200_000
    lazy = stored(scores, tmp_path / "x.zarr", (200, 50))
    assert peak_bytes(lambda: jg.edge_table(lazy, 10)) < scores.nbytes / 3
