"""Data and reference values that several test files use."""

import json
import re
from pathlib import Path

import numpy as np

import jaxgrn as jg


def reference(name):
    """The cases of one file; `reference/README.md` gives their origin."""
    return json.loads(
        (Path(__file__).parent / "reference" / f"{name}.json").read_text()
    )


def check_program(text):
    """What would be slow, inexact or unrepeatable in a program for an accelerator."""
    assert "callback" not in text
    assert all("HIGHEST" in line for line in re.findall(r"stablehlo.dot_g.*", text))
    # Floats that are added at places which may repeat, are added in any order.
    assert not re.search(r"unique_indices = false.*\n.*<f\d\d>.*\n.*hlo.add", text)


def weights(data, method, **options):
    """Inferred weights as a matrix, with zero where there is no edge."""
    return jg.infer(data, method, **options).fillna(0).values


def autoregressive(rng, n_series, n_genes, n_times=21, memory=0.9):
    """Unrelated stationary AR(1) genes, as [series, time, gene]."""
    x = rng.normal(size=(n_series, n_times, n_genes))
    x[:, 0] /= np.sqrt(1 - memory**2)
    for time in range(1, n_times):
        x[:, time] += memory * x[:, time - 1]
    return x


def in_time(series, genes=None):
    """An `Expression` of evenly sampled series."""
    return jg.Expression(list(series), genes, [np.arange(len(s)) for s in series])
