"""Large networks go a block of targets at a time, within the memory that there is."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from scipy import sparse

import jaxgrn as jg
from jaxgrn.core.samples import Shape
from jaxgrn.engine import dataset, planning

RNG = np.random.default_rng


@pytest.fixture
def widths(monkeypatch):
    """The number of genes in every block that is made dense."""
    seen, columns = [], dataset.columns
    monkeypatch.setattr(
        dataset,
        "columns",
        lambda x, genes: seen.append(len(genes)) or columns(x, genes),
    )
    return seen


@pytest.mark.parametrize("null", ["auto", "permute"])
@pytest.mark.slow
def test_binned_ranks_and_q_do_not_depend_on_blocks(widths, null):
    x = sparse.csr_array(RNG(0).poisson(1, (50, 150)) * RNG(1).random((50, 150)))
    options = {"regulators": range(20), "n_nulls": 30, "null": null}
    found = jg.confidence(x, "ridge", memory=6e4, **options)
    assert max(widths) < 25
    expected = jg.confidence(x, "ridge", **options)
    xr.testing.assert_allclose(found.iw, expected.iw, atol=1e-12)
    for name in "nw", "es", "ers", "p", "q":  # Rounding may turn a rare outcome.
        assert (abs(found[name] - expected[name]) > 1e-5).mean() < 0.003


def test_null_weights_are_the_same_in_blocks_and_in_stages(monkeypatch):
    x, edges = RNG(0).normal(size=(21, 5)), [("G1", "G2"), ("G5", "G3")]
    expected = jg.null_weights(x, "ridge", edges, n_nulls=150)
    monkeypatch.setattr("jaxgrn.inference.null_weights._STAGE_WEIGHTS", 1)
    for memory in None, 3000:
        found = jg.null_weights(x, "ridge", edges, n_nulls=150, memory=memory)
        xr.testing.assert_allclose(found, expected, atol=1e-6)


def test_ridge_on_a_long_table_matches_the_normal_equations(monkeypatch):
    monkeypatch.setattr("jaxgrn.methods.regression._LONG_TABLE", 0)
    x = RNG(0).normal(size=(90, 6)).cumsum(1)
    z, found = (x - x.mean(0)) / x.std(0), jg.infer(x, "ridge", targets=[2, 4]).values
    for column, target in enumerate([2, 4]):
        others = np.delete(z, target, 1)
        gram = others.T @ others / 90 + 0.01 * np.eye(5)
        expected = np.linalg.solve(gram, others.T @ z[:, target] / 90)
        np.testing.assert_allclose(np.delete(found[:, column], target), abs(expected))


def test_only_the_workers_that_fit_are_charged_for(monkeypatch):
    cost = jg.Correlation().cost(Shape(100, 2000, 2000, None))
    monkeypatch.setattr(planning, "n_workers", lambda: 64)
    monkeypatch.setattr(planning, "free_memory", lambda: 3 * 2**30)
    assert 2 <= planning.Budget.of(cost, None, 2000, False, True).workers < 3
    monkeypatch.setattr(planning, "free_memory", lambda: 2**30)
    with pytest.raises(MemoryError, match="all targets at once"):
        planning.Budget.of(cost, None, 2000, False, True)


def test_a_method_that_expands_its_regulators_is_charged_for_it(monkeypatch):
    # This takes 6.8 GiB with `SpikeSlab`, and under 1 GiB with `Ridge`.
    shape = Shape(120_000, 200, 64, None)
    monkeypatch.setattr(planning, "free_memory", lambda: 4 * 2**30)
    planning.Budget.of(jg.Ridge().cost(shape), 2**25, 264, True, False)
    for method in jg.SpikeSlab(), jg.Consensus([jg.Ridge(), jg.SpikeSlab()]):
        with pytest.raises(MemoryError, match=r"need about (6\.[89]|7\.\d) GiB"):
            planning.Budget.of(method.cost(shape), 2**25, 264, True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
@pytest.mark.slow
def test_a_job_past_a_ulimit_is_refused_and_a_sparse_one_stays_small():
    script = """
import resource, numpy as np, psutil, pytest, jaxgrn as jg
from scipy import sparse
x = sparse.random_array((30_000, 4000), density=0.01, random_state=0)
jg.confidence(x, "correlation", regulators=range(20), n_nulls=2)
peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
assert int(peak) < 1.4e6  # In kB. Dense, the table is 1 GB by itself.
room = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (room, room))
with pytest.raises(MemoryError, match="GiB are free"):
    jg.confidence(x, "correlation", regulators=range(20), null="pooled")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
