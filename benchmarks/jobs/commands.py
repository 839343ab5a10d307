"""Each command, as a new process: first with an empty cache, then with its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Row, timed

_SCRIPT = Path(__file__).parents[1] / "baselines" / "script.py"


def commands():
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"JAX_COMPILATION_CACHE_DIR": "", "XDG_CACHE_HOME": folder}

        def python(*words, **options):
            line = [sys.executable, *map(str, words)]
            kept = {"check": True, "capture_output": True, "env": env, "cwd": folder}

            def job(rng):
                fresh = f"out{rng.integers(2**60)}"
                subprocess.run([word.replace("NEW", fresh) for word in line], **kept)

            return timed(job, **options)

        def command(text):
            return python("-m", "jaxgrn", *text.split())

        frame = pd.DataFrame(np.random.default_rng().normal(size=(210, 100)))
        frame.add_prefix("G").add_prefix("S", 0).to_csv(
            Path(folder, "in.tsv"), sep="\t"
        )
        for method, n_nulls in (
            ("correlation", 1000),
            ("spike_slab", 1000),
            ("mider", 200),
        ):
            ours = command(f"infer in.tsv --method {method} --nulls {n_nulls} -o e.tsv")
            theirs = python(_SCRIPT, "in.tsv", method, n_nulls, "o.tsv", warm_up=False)
            job = f"`jaxgrn infer`, {method}, 210 x 100, {n_nulls:,} nulls"
            yield Row(job, ours, "a NumPy script", theirs.warm)
        screen = frame[:100] / 9 - np.eye(100) - np.eye(100, k=1) / 2
        screen.add_prefix("G").to_csv(Path(folder, "screen.tsv"), sep="\t", index=False)
        Path(folder, "gold.tsv").write_text("G0\tG1\t1\nG2\tG3\t1\n")
        Path(folder, "study.toml").write_text('methods = ["corr"]\nstimulated = "AB"')
        for text in [
            "demo",
            "report e.tsv -o report.html",
            "evaluate e.tsv gold.tsv",
            "sparsity screen.tsv --design diagonal -o network.tsv",
            "sweep study.toml -o NEW",
            "generate 100 -o NEW",
        ]:
            yield Row(f"`jaxgrn {text.split()[0]}`", command(text))


GROUPS = {"commands": commands}
