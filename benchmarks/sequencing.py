"""Calibration and power on sequencing data, printed as Markdown.

JAXGRN_DATA=... python benchmarks/sequencing.py [nuisances] [screens] [pbmc] [papalexi]
"""

import functools
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from measure import line, public_data, row
from scipy import sparse

import jaxgrn as jg

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated import perturb_seq, study, wilcoxon

CELLS, MEANS = {"n": 400, "cells": True}, {"n": 144}
DESIGNS = {
    "none": ("", {}),
    "depth": ("depth", {}),
    "depth, in logs": ("depth logged", {}),
    "batches": ("batch", {}),
    "two conditions": ("condition", {}),
    "depth, batches and conditions": ("depth batch condition", {}),
    "triplicates": ("replicate", MEANS),
    "unlabelled duplicates": ("duplicate", MEANS),
    "triplicates, depth and batches": ("replicate depth batch", MEANS),
    "cells: depth and types": ("type", CELLS),
    "cells: those and batches, in Scanpy's logs": ("type batch scaled", CELLS),
}
confidence = functools.partial(jg.confidence, progress=False)


def heading(*cells):
    print("", line(*cells), line(*["---"] * len(cells)), sep="\n")


def small_p(p):
    return np.mean(p[~np.isnan(p)] <= 0.05)


def nuisances(n_sets=40):
    run = functools.partial(
        confidence, regulators=range(30), targets=range(30, 60), n_nulls=400
    )
    heading("Nuisances", "p <= 0.05", "Nothing selected", "False share", "Found")
    for name, (kinds, options) in DESIGNS.items():
        n = Counter()
        for seed in range(n_sets):
            empty = run(study(seed, kinds, **options).data, seed=seed)
            data, true, clean = study(n_sets + seed, kinds, n_edges=10, **options)
            true, selected = true[:30, 30:], run(data, seed=seed).selected.values
            best = run(clean, "correlation", normalize="none", covariates=[]).selected
            n.update(p=small_p(empty.p.values), none=int(not empty.selected.any()))
            n.update(true=np.sum(selected & true), best=np.sum(best.values & true))
            n.update(all=selected.sum())
        shares = n["none"] / n_sets, 1 - n["true"] / n["all"], n["true"] / n["best"]
        row(name, f"{n['p'] / n_sets:.3f}", *(f"{x:.2f}" for x in shares))


def screens(n_sets=10):
    heading("Values", "True", "False", "Wilcoxon's true", "Wilcoxon's false")
    for name, logs in ("counts", False), ("Scanpy's logs", True):
        totals = np.zeros(4, int)
        for seed in range(n_sets):
            data, true, _ = perturb_seq(seed, logs=logs)
            ours = confidence(data).selected.sel(source=list(data.genes[:15])).values
            calls = ours, wilcoxon(data)
            totals += [np.sum(x & kind) for x in calls for kind in (true, ~true)]
        row(name, *(f"{total:,}" for total in totals))


def pbmc(n_regulators=50, n_targets=1000):
    """With the most often detected regulators and targets; depth is from all genes."""
    (folder,), rng = public_data("real/pbmc"), np.random.default_rng(0)
    files = {"obs": folder / "samples.csv", "genes": folder / "genes.csv.gz"}
    data = jg.read(folder / "counts.npz", **files)
    counts = data.values.toarray().astype(int)
    common = pd.Index(data.genes)[np.argsort(-(counts > 0).sum(0), kind="stable")]
    factors = common[common.isin((folder / "human_tfs.txt").read_text().split())]
    roles = {"regulators": factors[:n_regulators], "targets": common[:n_targets]}

    def selected(counts, **options):
        cells = jg.Expression(sparse.csc_array(counts), data.genes, obs=data.obs)
        return confidence(cells, n_nulls=100, **roles, **options).selected.values

    depth, shuffled = counts.sum(1), counts.copy()
    for cells in data.obs.groupby("subpop").indices.values():
        cells = cells[np.argsort(depth[cells])]
        for alike in np.array_split(cells, max(1, len(cells) // 20)):
            shuffled[alike] = rng.permuted(counts[alike], axis=0)
    uneven = rng.uniform(0.25, 1, (len(counts), 1))
    versions = {
        "as it is": counts,
        "shuffled within cell type, at like depth": shuffled,
        "thinned evenly": rng.binomial(counts, uneven.mean()),
        "thinned over a fourfold range": rng.binomial(counts, uneven),
    }
    heading("pbmc", "`auto`", "Overlap", "`correlation`", "Overlap")
    found = {
        name: [selected(x, method=method) for method in ("auto", "correlation")]
        for name, x in versions.items()
    }
    for name, sets in found.items():
        pairs = zip(sets, found["as it is"], strict=True)
        cells = (
            (f"{a.sum():,}", f"{np.sum(a & b) / np.sum(a | b):.2f}") for a, b in pairs
        )
        row(name, *sum(cells, ()))


def papalexi():
    """Each non-targeting guide in turn as a treatment, against the other eight."""
    (folder,) = public_data("real/papalexi")
    data = jg.read(folder / "counts.csv.gz", obs=folder / "cells.csv")
    pathway = confidence(data).selected.sel(
        source=["IFNGR1", "IFNGR2", "JAK2", "STAT1"]
    )
    print(
        "\nResponses:", pathway.sum("target").values, int(pathway.all("source").sum())
    )
    inert = (data.obs.perturbation == "non-targeting").to_numpy()
    guides, obs = data.obs.grna[inert], data.obs.loc[inert, ["bio_rep"]]
    heading("Guide", "Selected", "p <= 0.05")
    for guide in sorted(guides.unique()):
        design = np.where(guides == guide, "treatment", "control")
        found = confidence(jg.Expression(data.values[inert], design=design, obs=obs))
        row(guide, str(int(found.selected.sum())), f"{small_p(found.p.values):.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts = {part.__name__: part for part in (nuisances, screens, pbmc, papalexi)}
    for name in sys.argv[1:] or parts:
        parts[name]()
