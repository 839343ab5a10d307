"""A full disk is one error that names the file, and it harms nothing."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import jaxgrn as jg

pytest.importorskip("resource")
pytestmark = pytest.mark.slow

NAMES = [
    f"e.{x}"
    for x in (
        "tsv",
        "csv",
        "tsv.gz",
        "xlsx",
        "graphml",
        "graphml.gz",
        "nc",
        "html",
        "xml",
    )
]
LIMIT = """
import gc, resource, jaxgrn as jg
def limit(size):
    ceiling = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, ceiling))
"""


@pytest.fixture(autouse=True)
def result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    genes = [f"g{i}" for i in range(60)]
    weights = np.random.default_rng(0).random((60, 60))
    result = xr.DataArray(weights, {"source": genes, "target": genes}, name="iw")
    jg.save(result, "r.nc")
    return result


def run(script, *arguments):
    command = [sys.executable, "-B", "-c", LIMIT + script, *arguments]
    env = os.environ | {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    env.pop("JAX_COMPILATION_CACHE_DIR", None)  # Which would fill with stumps.
    return subprocess.run(command, capture_output=True, text=True, env=env)


def test_every_writer_names_its_file_and_keeps_the_old_one(tmp_path):
    for name in NAMES:
        (tmp_path / name).write_text("old")
    sizes = 10, 1000, 9000
    done = run(f"""
result, model = jg.load("r.nc"), jg.random_model(20)
for size in {sizes}:
    for name in {NAMES}:
        limit(size)
        try:
            if name == "e.xml": jg.write_model(model, name)
            elif name == "e.html": jg.report(result, name)
            else: jg.write(result, name)
        except OSError as error:
            print(error.errno, error.strerror)
        gc.collect()
""")
    assert done.stderr == ""
    lines = done.stdout.splitlines()
    for name, line in zip(NAMES * len(sizes), lines, strict=True):
        assert line.startswith(f"{errno.EFBIG} Cannot write {name}: File too large. ")
        assert (tmp_path / name).read_text() == "old"
    assert not list(tmp_path.glob(".jaxgrn-*"))


def test_a_small_workbook_may_fail_only_as_it_is_zipped():
    done = run("""
limit(3000)
try: jg.write(jg.load("r.nc"), "e.xlsx", top=2)
except OSError as error: print(error)
""")
    assert "Cannot write e.xlsx" in done.stdout and done.stderr == ""


@pytest.mark.parametrize(
    "line",
    [
        "report r.nc -o e.html",
        "infer x.npy --method correlation --nulls 20 -o e.xlsx",
        "generate 3 -o set",
    ],
)
def test_the_command_line_says_it_once(tmp_path, line):
    np.save("x.npy", np.random.default_rng(0).normal(size=(30, 6)))
    done = run("import jaxgrn.cli; limit(1000); jaxgrn.cli.main()", *line.split())
    name = line.split()[-1]
    assert done.returncode == 1
    assert re.search(f"^Error: Cannot write {name}: File too.*\n\\Z", done.stderr, re.M)
    assert not re.search("Traceback|Exception|cache", done.stderr)
    assert not (tmp_path / name).is_file() and not list(tmp_path.glob("set/*"))


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT])
def test_no_room_even_for_a_draft(result, monkeypatch, code):
    def full(path, *_):
        raise OSError(code, os.strerror(code), path)

    monkeypatch.setattr(os, "mkdir", full)
    with pytest.raises(OSError, match=f"write e.tsv: {os.strerror(code)}. Make room"):
        jg.write(result, "e.tsv")
