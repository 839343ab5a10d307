"""The commands' cache of compiled kernels mends itself and stays small."""

import os
import subprocess
import sys
import time

import pytest

from jaxgrn.cli import console

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="uses XDG_CACHE_HOME"),
]

SCRIPT = """
import jax, numpy as np
from jaxgrn.cli import console
console._CACHE_BYTES = 10**6
console.start_jax()
for size in 2, 3:
    jax.jit(lambda x: x + 1)(np.ones(size))
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    return tmp_path / "jaxgrn"


def run():
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def entry(cache, name, days_since_read, days_since_written=100):
    cache.mkdir(exist_ok=True)
    (file := cache / f"{name}-0-cache").write_bytes(bytes(400_000))
    ages = days_since_read, days_since_written
    os.utime(file, tuple(time.time() - 86400 * days for days in ages))
    return file


def test_a_damaged_entry_is_replaced_quietly(cache):
    run()
    damaged, sound = cache.glob("*-cache")
    written = sound.stat().st_mtime_ns
    for kept in 100, 0:
        damaged.write_bytes(damaged.read_bytes()[:kept])
        assert "cache" not in run()
        assert damaged.stat().st_size > 100 and sound.stat().st_mtime_ns == written


def test_the_least_recently_used_entries_go(cache):
    used, unused = entry(cache, "used", 1), entry(cache, "unused", 50, 50)
    new = entry(cache, "new", 60, 2)
    (other := cache / "notes.txt").write_bytes(bytes(2 * 10**6))
    run()
    assert used.exists() and new.exists() and other.exists() and not unused.exists()


def test_the_cache_is_searched_only_now_and_then(cache, monkeypatch):
    monkeypatch.setattr(console, "_CACHE_BYTES", 0)
    cache.mkdir()
    console._trim(cache)
    file = entry(cache, "new", 0)
    console._trim(cache)
    assert file.exists()
    os.utime(cache / ".trimmed", (0, 0))
    console._trim(cache)
    assert not file.exists()


def test_a_cache_of_the_users_is_left_alone(cache, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(cache))
    entries = {entry(cache, name, 50) for name in "abc"}
    run()
    assert entries <= set(cache.iterdir()) and not (cache / ".trimmed").exists()
