"""The command line, run as users run it."""

import re
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxgrn as jg
from jaxgrn.cli import app
from jaxgrn.cli.console import in_flags
from jaxgrn.core.naming import printable


@pytest.fixture
def jaxgrn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    # In this process, leave JAX's configuration as it is.
    monkeypatch.setattr("jaxgrn.cli.inference.start_jax", lambda: None)
    x = np.random.default_rng(0).normal(size=(30, 4))
    x[:, 1] -= 3 * x[:, 0]
    pd.DataFrame(x, columns=["lexA", "recA", "=uvrD", "polB"]).to_csv(
        "in.csv", index=False
    )

    def run(line):
        command = [sys.executable, "-m", "jaxgrn", *line.split()]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_infer_writes_what_python_returns(jaxgrn, tmp_path):
    (tmp_path / "tf.txt").write_text("lexA\n=uvrD\n")
    done = jaxgrn(
        "infer in.csv --method correlation --nulls 500 --seed 2 "
        "--regulators tf.txt -o e.tsv"
    )
    assert done.returncode == 0 and "4 genes, 30 samples" in done.stderr
    table = pd.read_csv("e.tsv", sep="\t")
    assert " ".join(table) == "source target iw sign nw es ers p q selected"
    assert table.iloc[0][["source", "target", "sign", "selected"]].tolist() == [
        "lexA",
        "recA",
        -1,
        True,
    ]
    assert set(table.source) == {"lexA", "'=uvrD"}
    r = jg.confidence(
        "in.csv", "correlation", n_nulls=500, seed=2, regulators=["lexA", "=uvrD"]
    )
    np.testing.assert_allclose(table.p, jg.edge_table(r).p)


@pytest.mark.parametrize(
    "line, message",
    [
        ("infer absent.csv -o e.tsv", "absent.csv"),
        ("infer in.csv -o no/e.tsv", "no folder"),
        ("infer in.csv -o in.csv", "is an input"),
        ("infer in.csv --method midr -o e.tsv", "did you mean 'mider'"),
        ("infer unclear.csv -o e.tsv", "--genes-in rows or --genes-in columns"),
    ],
)
def test_errors_are_one_message(jaxgrn, tmp_path, line, message):
    (tmp_path / "unclear.csv").write_text(",x,y\nu,1.5,2\nv,3,4.5\nw,1,7\n")
    done = jaxgrn(line)
    assert done.returncode == 1 and message in done.stderr
    assert "Traceback" not in done.stderr and not (tmp_path / "e.tsv").exists()


@pytest.mark.parametrize(
    "options, message",
    [
        ("-o e.tsv --format senic", "did you mean 'scenic'"),
        ("-o e.tsv --save r.tsv", r"\.nc"),
        ("-o r.nc --save r.nc", "named twice"),
        ("-o e.tsv --store e.tsv", "named twice"),
        ("-o in.csv --wild-type in.csv", "is an input"),
    ],
)
def test_outputs_are_checked_before_the_data_is_read(jaxgrn, options, message):
    done = CliRunner().invoke(app, f"infer absent.csv {options}")
    assert re.search(message, str(done.exception))


def test_reading_and_writing_options_reach_the_library(jaxgrn):
    np.save("y.npy", pd.read_csv("in.csv").to_numpy().T)
    done = CliRunner().invoke(
        app,
        "infer y.npy --genes a,b,c,d --series 10,20 --method correlation --nulls 20 "
        "-o e.csv --format scenic --top 2 --save r.nc",
    )
    assert "Read 4 genes, 2 series of 10 to 20 points." in done.stderr
    table = pd.read_csv("e.csv")
    assert sorted(table.TF + table.target) == ["ab", "ba"]
    assert jg.load("r.nc").iw.shape == (4, 4)


def test_messages_speak_of_flags():
    flags = ["--header", "--series", "--variable", "--wild-type", "--nulls"]
    message = "header=False, series=[8, 7], variable='a*', `wild_type`, `n_nulls`, `k`"
    spelt = "--no-header, --series 8,7, --variable 'a*', --wild-type, --nulls, `k`"
    assert in_flags(message, flags) == spelt
    for kept in "the gene 'series=3' is flat", "`nulls=jg.nulls.Ensemble(members)`":
        assert in_flags(kept, flags) == kept


def test_a_name_cannot_command_the_terminal():
    assert printable("a\x1b[2J\rβ\n") == "a\\x1b[2J\\rβ\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("where", ["interrupt()", "Callback()", "disguised()"])
def test_ctrl_c_is_one_line_and_keeps_the_old_file(tmp_path, where):
    script = f"""
import signal, jaxgrn, jaxgrn.cli
from jaxgrn.data.files import written
signal.signal(signal.SIGINT, signal.default_int_handler)
interrupt = lambda *_: signal.raise_signal(signal.SIGINT)
class Callback: __del__ = interrupt
def disguised():
    try: interrupt()
    except KeyboardInterrupt: raise ImportError
def report(_, path):
    with written(path) as draft:
        draft.write_text("half")
        {where}
jaxgrn.report = report
jaxgrn.cli.main()
"""
    (page := tmp_path / "page.html").write_text("old")
    command = [sys.executable, "-c", script, "report", "r.nc", "-o", page]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 128 + signal.SIGINT and page.read_text() == "old"
    assert re.fullmatch(r"Interrupted\..*", done.stderr.strip())


def test_generate_tries_its_folder_first(jaxgrn, monkeypatch):
    monkeypatch.setattr("jaxgrn.cli.commands.start_jax", lambda: None)
    done = CliRunner().invoke(app, "generate absent.tsv -o in.csv/a/b")
    assert "Cannot write" in str(done.exception)


def test_help_does_not_import_jax():
    script = (
        "import sys, jaxgrn.cli;"
        "jaxgrn.cli.app(['infer', '--help'], standalone_mode=False);"
        "sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_demo_ranks_true_edges_first(jaxgrn):
    done = jaxgrn("demo")
    rows = [line for line in done.stdout.splitlines() if " -> " in line]
    assert done.returncode == 0 and len(rows) == 20
    selected = [row for row in rows if "yes" in row]
    assert selected == rows[:2] and all("true" in row for row in selected)


def test_a_generated_screen_goes_through_to_a_report(jaxgrn, monkeypatch, tmp_path):
    monkeypatch.setattr("jaxgrn.cli.commands.start_jax", lambda: None)
    (tmp_path / "links.tsv").write_text("a\tb\t+\nb\tc\t-\na\td\t+\n")
    screen = "set/network_knockouts.tsv --wild-type set/network_wildtype.tsv"
    for line in [
        "generate links.tsv -o set",
        f"sparsity {screen} --method ridge --criterion grnic -o n.tsv --save n.nc",
        "report n.nc -o n.html",
    ]:
        assert CliRunner().invoke(app, line, catch_exceptions=False).exit_code == 0
    data = jg.read("set/network_knockouts.tsv", wild_type="set/network_wildtype.tsv")
    expected = jg.select_sparsity(data, "ridge", criterion="grnic")
    assert jg.load("n.nc").identical(expected)
    assert pd.read_csv("n.tsv", sep="\t").selected.sum() == expected.selected.sum()
    assert (tmp_path / "n.html").stat().st_size > 10**6
