"""The labelled calls: what they accept, refuse, record and compile."""

import contextlib
import itertools
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxgrn as jg
from jaxgrn.core.samples import Shape
from jaxgrn.engine import planning, progress
from jaxgrn.engine.provenance import fingerprint
from jaxgrn.inference.problem import gene_ids

RNG = np.random.default_rng


@contextlib.contextmanager
def compilations():
    seen = []

    def listen(event, seconds, **_):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield seen
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def test_one_shape_compiles_once():
    with compilations() as first:
        jg.confidence(RNG(0).normal(size=(19, 7)), "correlation", n_nulls=100_000)
    with compilations() as second:
        frame = pd.DataFrame(RNG(1).normal(size=(19, 7)), columns=list("tuvwxyz"))
        jg.confidence(frame, jg.Correlation(), n_nulls=37, seed=5)
    assert 1 <= len(first) <= 5 and not second


def test_a_longer_run_starts_with_the_same_nulls():
    x = RNG(0).normal(size=(21, 5))
    runs = [jg.confidence(x, "correlation", n_nulls=n) for n in (1, 2, 3, 2000, 2001)]
    wins = [np.nan_to_num(r.es * r.attrs["n_nulls"]).round(3) for r in runs]
    for step in 0, 1, 3:
        assert set((wins[step + 1] - wins[step]).ravel()) == {0, 1}


@pytest.mark.slow
def test_a_subset_of_targets_gets_the_same_p():
    x = RNG(0).normal(size=(21, 5))
    whole, part = (
        jg.confidence(x, "tigress", n_nulls=50, targets=t) for t in (None, [3, 1])
    )
    xr.testing.assert_equal(part.p, whole.p[:, [3, 1]])


def test_results_record_how_they_were_made():
    r = jg.confidence(
        RNG(0).normal(size=(21, 5)), jg.Tigress(alpha=0.5), n_nulls=10, seed=4
    )
    assert list(r)[:7] == ["iw", "sign", "nw", "es", "ers", "p", "q"]
    assert r.attrs["method_settings"] == "Tigress(n_fits=1000, n_steps=3, alpha=0.5)"
    assert r.attrs["null_settings"] == "Permute(hold_regulators=True)"
    assert (r.attrs["seed"], r.attrs["jax_version"]) == (4, jax.__version__)


@pytest.mark.parametrize(
    "shape, options, message",
    [
        ((9, 4), {"method": "mider"}, "at least 10 samples, and got 9"),
        ((2, 4), {}, "at least 3 samples"),
        ((12, 1), {}, "no edge to infer"),
        ((12, 4), {"regulators": ["G1"], "targets": ["G1"]}, "no edge to infer"),
        ((12, 4), {"regulators": ["g6", "g7"]}, "g7"),
        ((12, 4), {"method": "tigres"}, "did you mean 'tigress'"),
        ((12, 4), {"method": jg.Lagged("mider")}, "needs time series"),
        ((12, 4), {"n_nulls": 0}, "n_nulls"),
        ((12, 4), {"seed": -1}, "seed"),
        ((12, 4), {"memory": "2GB"}, "number of bytes"),
        ((3, 60_000), {"method": "correlation"}, "Name the `regulators`"),
    ],
)
def test_bad_input_is_refused_before_compiling(shape, options, message):
    with (
        compilations() as seen,
        pytest.raises((ValueError, MemoryError), match=message),
    ):
        jg.confidence(RNG(0).normal(size=shape), **options)
    assert not seen


@pytest.mark.slow
def test_undefined_weights_are_not_hidden():
    class Broken(jg.Method):
        def fit(self, regulators, targets, candidates, key):
            return jnp.sqrt(regulators.T @ targets)

    x = RNG(0).normal(size=(12, 1)) + 0.1 * RNG(1).normal(size=(12, 3))
    with pytest.raises(ValueError, match="NaN or infinite weights for a null") as _:
        jg.confidence(x, Broken())
    assert jax.config.jax_default_device is None  # Though the error is still held.
    with pytest.raises(ValueError, match="for the data, first for 'G1' -> 'G3'"):
        jg.infer(x * [1, 1, -1], Broken())
    study = jg.Study(methods={"a": Broken()}, stimulated="A", k=[1], intervals="full")
    with pytest.raises(ValueError, match="NaN or infinite weights in this sweep"):
        jg.sweep(study)


def test_names_with_one_checksum_get_different_draws():
    assert len(set(gene_ids(["plumless", "buckeroo"]))) == 2


def test_costly_methods_get_fewer_nulls():
    small, large = Shape(21, 5, 5, None), Shape(100, 1000, 1000, None)
    assert planning.default_nulls(jg.Tigress().cost(small), False) == 1000
    assert planning.default_nulls(jg.Tigress().cost(large), False) == 100


def test_progress_logs_the_time_remaining(monkeypatch, capsys):
    clock = iter([0, 20, 60])
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    with progress.Progress("Nulls", 1000) as bar:
        bar.advance(100)
        bar.advance(100)
    assert "Nulls: 200 of 1,000, 0:05:20 left" in capsys.readouterr().err


@pytest.mark.slow
def test_importing_changes_no_setting_and_starts_no_device():
    script = """
import jax, jaxgrn
before = dict(jax.config.values)
for name in jaxgrn.__all__:
    getattr(jaxgrn, name)
assert before.items() <= jax.config.values.items()
jax.config.update("jax_num_cpu_devices", 2)  # Raises once a backend has started.
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_flat_genes_and_gene_lists_together():
    frame = pd.DataFrame(RNG(0).normal(size=(12, 4)), columns=list("FABC")).assign(F=1)
    whole = jg.infer(frame, "correlation")
    for regulators in list("ABCF"), list("ABC"):
        w = jg.infer(frame, "correlation", regulators=regulators)
        xr.testing.assert_allclose(w, whole.sel(source=regulators))


def test_fingerprints_tell_functions_apart():
    class Power:
        def __init__(self, n):
            self.n = n

        def __call__(self, x):
            return x**self.n

    def variants(n):
        table = pd.DataFrame([[n]])
        functions = (
            Power(n),
            Power(n).__call__,
            lambda x, *, n=n: x,
            lambda x: x @ table,
        )
        return [fingerprint(jg.External(function)) for function in functions]

    assert variants(1) == variants(1) and len({*variants(1), *variants(2)}) == 8


@pytest.mark.parametrize(
    "scale, design", [(1e307, None), (1e-315, None), (1e30, -np.eye(12, 4))]
)
def test_numbers_out_of_range_are_refused(scale, design):
    data = jg.Expression(scale * RNG(0).normal(size=(12, 4)), design=design)
    with pytest.raises(ValueError, match=r"largest value of 'G.*other units"):
        jg.infer(data)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: jg.Correlation()(x[0]), r"must be \[sample, gene\]"),
        (lambda x: jg.Correlation()(x, np.ones(3, bool)), "any `mask`"),
        (lambda x: jg.Correlation()(x, regulators=[9]), "index 9 is out of bounds"),
        (lambda x: jg.confidence(x, "corr", null=lambda _, x: np.sort(x)), "jax.numpy"),
        (lambda x: jg.edge_scores(x, x[None].astype(str)), "must be numbers"),
        (lambda x: jg.select(jg.infer(x, "corr")[:0], k=1), "no edges"),
        (lambda x: jg.Consensus(3, 4), "A method is a name"),
        (lambda x: jg.Genie3(min_samples_leaf=10**12), "to 30,000"),
        (lambda x: jg.simulate("FI", "OR", "A", k_a=[1] * 10**6), "a part of the grid"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(Exception, match=message):
        call(RNG(0).normal(size=(12, 4)))


@pytest.mark.slow
def test_a_null_that_is_the_data_ties_with_them():
    data = jg.read(Path(__file__).parents[1] / "reference/p_below_min_p.csv")
    r = jg.confidence(data, n_nulls=900)
    # Each of the 30 arrangements comes 30 times, and one of them is the data's own.
    assert r.attrs["min_p"] == 1 / 30 and r.p.min() == 31 / 901
    assert r.es.max() == pytest.approx(59 / 60) and not (r.q < r.p).any()


@pytest.mark.slow
def test_a_gene_seen_once_cannot_beat_every_null():
    x = RNG(0).normal(size=(20, 4))
    x[:, 1] = np.eye(20)[3]
    x[:, 0] = x[:, 1] + 0.01 * x[:, 0]
    assert jg.confidence(x, n_nulls=2000).p[0, 1] == pytest.approx(1 / 20, abs=0.015)


def test_a_q_that_equals_its_threshold_is_selected():
    x = RNG(0).normal(size=(30, 1)) + 0.1 * RNG(1).normal(size=(30, 6))
    assert jg.select(jg.confidence(x, "correlation", n_nulls=99), q=0.01).sum() == 30


def test_chance_does_not_take_p_below_what_the_nulls_resolve():
    x = RNG(0).normal(size=(5, 1)) + 1e-3 * RNG(1).normal(size=(5, 12))
    r = jg.confidence(x, "correlation", n_nulls=400)
    assert r.p.min() == r.attrs["min_p"] == 1 / 120


@pytest.mark.parametrize("method", ["correlation", "knockdown"])
def test_a_result_takes_under_60_bytes_an_edge_and_saves_whole(method, tmp_path):
    design = -np.tile(np.eye(40), (2, 1))
    x = design + np.roll(design, 1, 1) + RNG(0).normal(size=design.shape) / 50
    r = jg.confidence(jg.Expression(x, design=design), method, n_nulls=10)
    assert r.nbytes <= 60 * r.iw.size
    jg.save(r, tmp_path / "result.nc")
    xr.testing.assert_identical(jg.load(tmp_path / "result.nc"), r)


def test_a_million_nulls_approach_the_exact_p():
    x = RNG(0).normal(size=(5, 2))
    r = [np.corrcoef(x[:, 0], y)[0, 1] for y in itertools.permutations(x[:, 1])]
    p = jg.confidence(x, "correlation", n_nulls=10**6).p[0, 1]
    assert p == pytest.approx(np.mean(np.abs(r) >= abs(r[0]) - 1e-9), abs=0.002)
