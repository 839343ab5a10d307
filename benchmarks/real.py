"""Accuracy on real data beside other tools, printed as Markdown.

JAXGRN_DATA=... python benchmarks/real.py [--tools auto PORTIA] [--data PRECISE hHEP]
"""

import argparse
import time
import warnings

import xarray as xr
from baselines import peers
from measure import line, row
from real_data import FOLDERS, RealData

import jaxgrn as jg


def ours(real):
    """The second of two fits is timed, and `confidence` gives the selection."""
    data, options = real.read(), {"regulators": real.regulators, "progress": False}
    result = jg.confidence(data, **options)
    jg.infer(data, **options)
    start = time.process_time()
    weights = jg.infer(data, **options)
    seconds, chosen = time.process_time() - start, result.selected
    said = [result.method_settings, f"{int(chosen.sum()):,} selected"]
    for _, truth in real.references(weights):
        precision = float(truth.where(chosen).mean())
        recall = float(chosen.where(truth == 1).mean())
        said.append(f"precision {precision:.3f} at recall {recall:.3f}")
    return weights, seconds, "; ".join(said)


def theirs(real, tool):
    genes, values, regulators = real.for_peers()
    weights, seconds = peers.fit(tool, values, regulators)
    labels = {"source": genes[regulators], "target": genes}
    return xr.DataArray(weights, labels, list(labels)), seconds, ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", nargs="+", default=["auto", *peers.available()])
    parser.add_argument("--data", nargs="+", default=FOLDERS, choices=FOLDERS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    heading = "Data", "Tool", "Score", "Core seconds", "Notes"
    print(line(*heading), line(*["---"] * len(heading)), sep="\n")
    for name in arguments.data:
        for tool in arguments.tools:
            real = RealData.named(name)
            weights, seconds, said = (
                ours(real) if tool == "auto" else theirs(real, tool)
            )
            scores = (f"{k} {x:.3f}".strip() for k, x in real.scores(weights).items())
            row(name, tool, ", ".join(scores), f"{seconds:,.1f}", said)
