"""Stores lose nothing, and several devices or hosts change nothing."""

import errno
import os
import shutil
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest
import xarray as xr
import zarr

import jaxgrn as jg
from jaxgrn.engine import store, workers
from jaxgrn.engine.provenance import fingerprint, own_code
from jaxgrn.inference import stored

SETTINGS = {"methods": ["corr"], "k": [0.1, 3], "n_nulls": 20, "intervals": "full"}
TOML = 'methods = ["corr"]\nk = [0.1, 3]\nn_nulls = 20\nintervals = "full"\n'
DATA = np.random.default_rng(0).normal(size=(21, 5))


@pytest.fixture(scope="module")
def expected():
    return jg.sweep(jg.Study(**SETTINGS))


@pytest.fixture
def tasks(monkeypatch):
    """Every task that is run."""
    seen, run = [], workers.Workers.run

    def spy(self, function, shared, tasks, *rest):
        return run(self, function, shared, (seen.append(t) or t for t in tasks), *rest)

    monkeypatch.setattr(workers.Workers, "run", spy)
    return seen


def fail_on_write(monkeypatch, number, error):
    """Make one of Zarr's file replacements fail, before it takes effect."""
    replace, count = os.replace, iter(range(10**6))

    def failing(*paths):
        if next(count) >= number:
            raise error
        replace(*paths)

    monkeypatch.setattr(os, "replace", failing)


def test_plain_xarray_opens_the_store_and_a_rerun_does_nothing(
    tmp_path, expected, tasks
):
    jg.sweep(jg.Study(**SETTINGS), tmp_path)
    opened = xr.open_zarr(tmp_path)
    xr.testing.assert_equal(opened, expected)
    assert (opened.attrs["jaxgrn_format"], opened.attrs["status"]) == (2, "complete")
    tasks.clear()
    xr.testing.assert_identical(jg.sweep(jg.Study(**SETTINGS), tmp_path), opened)
    assert not tasks


@pytest.mark.parametrize("write", [0, 1, 9, 30, 60, 85, 110, 135])
def test_a_disk_that_fills_at_any_moment_leaves_a_resumable_store(
    tmp_path, monkeypatch, expected, write
):
    with (
        monkeypatch.context() as patch,
        pytest.raises(OSError, match=r"No space.*resume"),
    ):
        fail_on_write(patch, write, OSError(errno.ENOSPC, "No space left on device"))
        jg.sweep(jg.Study(**SETTINGS), tmp_path)
    xr.testing.assert_equal(jg.sweep(jg.Study(**SETTINGS), tmp_path), expected)


@pytest.mark.slow
def test_a_killed_sweep_resumes_without_redoing_parts(tmp_path, expected, tasks):
    script = f"""
import os, jaxgrn as jg
from jaxgrn.study import results
results._SECONDS_BETWEEN_MARKS = 0
replace, left = os.replace, iter(range(6, -999, -1))
def killing(draft, file):
    if file.parent.name == "ers" and file.name[0] != "." and not next(left):
        os.kill(os.getpid(), 9)
    replace(draft, file)
os.replace = killing
jg.sweep(jg.Study(**{SETTINGS}), {str(tmp_path)!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    partial = xr.open_zarr(tmp_path).load()
    assert partial.attrs["status"] == "unfinished" and 0 < partial.done.mean() < 1
    assert partial.ers.isel(stimulated=-1).isnull().all()
    xr.testing.assert_equal(jg.sweep(jg.Study(**SETTINGS), tmp_path), expected)
    resumed = len(tasks)
    jg.sweep(jg.Study(**SETTINGS))
    assert 0 < resumed < len(tasks) - resumed


def test_a_large_grid_is_stored_in_several_parts(tmp_path, monkeypatch, expected):
    monkeypatch.setattr("jaxgrn.study.results._PART_POINTS", 2)
    xr.testing.assert_equal(jg.sweep(jg.Study(**SETTINGS), tmp_path), expected)
    assert zarr.open_array(tmp_path / "iw").chunks[8] == 1


def test_other_folders_are_refused_untouched(tmp_path):
    def files():
        return {f: f.read_bytes() for f in tmp_path.rglob("*") if f.is_file()}

    study, ours = jg.Study(**SETTINGS), tmp_path / "ours"
    jg.sweep(study, ours)
    before = files()
    for call, message in [
        (lambda: jg.sweep(study, ours, seed=1), "differs in: seed"),
        (
            lambda: jg.sweep(jg.Study(**SETTINGS | {"k": [0.1, 4]}), ours),
            "differs in: k",
        ),
        (
            lambda: jg.sweep(
                jg.Study(**SETTINGS | {"methods": {"corr": "spearman"}}), ours
            ),
            "methods",
        ),
        (lambda: jg.confidence(DATA, "correlation", store=ours), "another run"),
        (lambda: jg.sweep(study, tmp_path), "not a jaxgrn store"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert files() == before


def test_two_runs_cannot_share_a_store(tmp_path):
    with (
        store.open_store(tmp_path, {}),
        pytest.raises(ValueError, match="Another run is writing"),
        store.open_store(tmp_path, {}),
    ):
        pass


def test_confidence_resumes_from_its_checkpoint(tmp_path, monkeypatch, tasks):
    def run(**options):
        return jg.confidence(DATA, "correlation", n_nulls=500_000, **options)

    expected, n_tasks = run(), len(tasks)
    monkeypatch.setattr(stored, "_SECONDS_BETWEEN_SAVES", 0)
    save, left = stored.StoredResult.save, iter(range(5))
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(
            stored.StoredResult,
            "save",
            lambda *a, **k: [0][next(left) // 4] or save(*a, **k),
        )
        run(store=tmp_path)
    tasks.clear()
    xr.testing.assert_identical(run(store=tmp_path), expected)
    assert len(tasks) == n_tasks - 4


@pytest.mark.parametrize("memory", [None, 3000])
def test_confidence_keeps_its_result_in_the_store(tmp_path, monkeypatch, tasks, memory):
    def run(**options):
        return jg.confidence(DATA, "ridge", n_nulls=70, memory=memory, **options)

    monkeypatch.setattr(stored, "_CHUNK_EDGES", 10)
    xr.testing.assert_identical(run(store=tmp_path), expected := run())
    lazy = jg.load(tmp_path)
    assert not lazy.es.variable._in_memory
    assert jg.edge_table(lazy).equals(jg.edge_table(expected))
    tasks.clear()
    xr.testing.assert_identical(run(store=tmp_path), expected)
    assert not tasks
    for lost in "p/0.1", "source/0", "checkpoint0.npz", "checkpoint1.npz":
        (tmp_path / lost).write_bytes((tmp_path / lost).read_bytes()[:20])
        (tmp_path / "es/0.2").unlink()
        with pytest.raises(ValueError, match="damaged"):
            jg.load(tmp_path)
        xr.testing.assert_identical(run(store=tmp_path), expected)


def test_a_small_result_outlives_its_store_and_a_large_one_is_lazy(
    tmp_path, monkeypatch
):
    small = jg.confidence(DATA, "correlation", store=tmp_path / "a")
    shutil.rmtree(tmp_path / "a")
    monkeypatch.setattr(stored, "_MOST_LOADED", 10)
    large = jg.confidence(DATA, "correlation", store=tmp_path / "b")
    assert not large.q.variable._in_memory
    (tmp_path / "b/nw/0.0").unlink()
    with pytest.raises(ValueError, match=r"lost nw/0\.0"):
        large.nw.load()
    xr.testing.assert_identical(small.drop_vars("nw"), large.drop_vars("nw"))


@pytest.mark.parametrize("job", ["confidence", "sweep"])
def test_a_store_knows_a_method_by_its_code(tmp_path, job):
    def run(fit):
        mine = type("Mine", (jg.Method,), {"fit": fit, "__module__": "mine"})
        if job == "sweep":
            return jg.sweep(jg.Study(**SETTINGS | {"methods": [mine()]}), tmp_path)
        return jg.confidence(DATA, jg.Reversed(mine()), n_nulls=5, store=tmp_path)

    first = run(lambda _, x, y, *rest, key: x.T @ y)
    xr.testing.assert_identical(run(lambda _, x, y, *rest, key: x.T @ y), first)
    with pytest.raises(ValueError, match="differs in: your own code"):
        run(lambda _, x, y, *rest, key: 2 * x.T @ y)


@pytest.mark.parametrize("n_hosts, n_devices", [(1, 3), (2, 2)])
@pytest.mark.slow
def test_devices_and_hosts_change_nothing(tmp_path, expected, n_hosts, n_devices):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    script = f"""
import pickle, sys, jax, numpy as np, jaxgrn as jg
jax.config.update("jax_num_cpu_devices", {n_devices})
if {n_hosts} > 1:
    jax.distributed.initialize(
        {address!r}, {n_hosts}, int(sys.argv[1]), coordinator_bind_address={address!r}
    )
assert jax.device_count() == {n_hosts * n_devices}
from jaxgrn.engine import workers
sharded, one_each = [], workers._one_task_each
workers._one_task_each = lambda *a: sharded.append(1) or one_each(*a)
swept = jg.sweep(jg.Study(**{SETTINGS}), "sweep").load()
assert sharded
data = np.random.default_rng(0).normal(size=(21, 5))
scored = jg.confidence(data, jg.Tigress(n_fits=20), n_nulls=50_000, store="nulls")
blocks = jg.confidence(data, "ridge", n_nulls=9, memory=3000)
pickle.dump((swept, scored, blocks), open(sys.argv[1], "wb"))
"""
    env = os.environ | {"JAX_PLATFORMS": "cpu"}
    hosts = [
        subprocess.Popen(
            [sys.executable, "-c", script, str(host)], cwd=tmp_path, env=env
        )
        for host in range(n_hosts)
    ]
    try:
        assert [host.wait(180) for host in hosts] == [0] * n_hosts
    finally:
        for host in hosts:
            host.kill()
    single = jg.confidence(DATA, jg.Tigress(n_fits=20), n_nulls=50_000)
    for host in range(n_hosts):
        swept, scored, blocks = np.load(tmp_path / str(host), allow_pickle=True)
        xr.testing.assert_equal(swept, expected)
        xr.testing.assert_equal(scored, single)
        xr.testing.assert_equal(
            blocks, jg.confidence(DATA, "ridge", n_nulls=9, memory=3000)
        )


@pytest.mark.slow
def test_the_command_line_runs_a_study_file(tmp_path, expected):
    (tmp_path / "study.toml").write_text(TOML)
    line = [sys.executable, "-m", "jaxgrn", "sweep", "study.toml", "-o", "out"]
    subprocess.run(
        line,
        cwd=tmp_path,
        check=True,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
    )
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "out"), expected)


@pytest.mark.parametrize(
    "member",
    [
        lambda n: lambda self, x: x**n,
        lambda n: staticmethod(lambda x: x**n),
        lambda n: property(lambda self: n),
        lambda n: jax.jit(lambda self, x: x**n),
        lambda n: jg.methods.Traits(resolution=n),
        lambda n: n,
    ],
)
def test_every_kind_of_member_counts_as_a_users_code(member):
    def digest(n):
        class Own(jg.Correlation):
            part = member(n)

        return fingerprint(own_code(Own()))

    assert digest(2) == digest(2) != digest(4)
