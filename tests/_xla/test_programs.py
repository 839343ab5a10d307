"""A process may compile for any number of shapes."""

import subprocess
import sys

import numpy as np
import pytest

from jaxgrn._xla import programs


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the limit")
@pytest.mark.slow
def test_programs_are_dropped_before_the_mappings_run_out(tmp_path):
    """In a process of its own, as other tests share their programs."""
    code = """
import pathlib, numpy as np, jax.numpy as jnp
from jaxgrn._xla import programs, runtime

total = runtime.kernel(lambda x: jnp.cumsum(jnp.sort(x)).max())
list(runtime.run_tasks(total, [np.ones(1), np.ones(2)]))
limit = programs._n_mappings() + 200
programs._others, programs._LIMIT = limit - 200, pathlib.Path("limit")
programs._LIMIT.write_text(str(limit))
sizes = range(3, 50)
for n, found in zip(sizes, runtime.run_tasks(total, map(np.ones, sizes))):
    assert found == n and programs._n_mappings() < limit
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)


@pytest.mark.parametrize("in_use, drops", [(40, 0), (90, 1), (None, 0)])
def test_mappings_that_stay_cause_one_drop_at_most(
    tmp_path, monkeypatch, in_use, drops
):
    dropped = []
    monkeypatch.setattr("jax.clear_caches", lambda: dropped.append(1))
    monkeypatch.setattr(programs, "_others", 0)
    for name, text in ("_LIMIT", "100\n"), ("_MAPPINGS", "\n" * (in_use or 0)):
        monkeypatch.setattr(programs, name, tmp_path / name)
        if in_use:  # Other systems have neither file.
            (tmp_path / name).write_text(text)
    total = programs.compiled(lambda x: x.sum())
    assert [total(np.ones(n)) for n in (1, 2, 3)] == [1, 2, 3]
    assert len(dropped) == drops
