"""What correcting sequencing data costs, and a screen of single cells."""

import time
import warnings

import numpy as np
import pandas as pd
from measure import Row, Timing, public_data, timed
from scipy import sparse, stats

import jaxgrn as jg


def _counts(n_samples, n_genes, level):
    rng = np.random.default_rng()
    means = np.outer(rng.lognormal(0, 0.5, n_samples), rng.lognormal(level, 1, n_genes))
    counts = rng.poisson(means * rng.gamma(5, 0.2, means.shape))
    obs = pd.DataFrame({"batch": rng.choice(list("abcd"), n_samples)})
    return jg.Expression(sparse.csr_array(counts) if level < 0 else counts, obs=obs)


def corrections():
    warnings.simplefilter("ignore", UserWarning)
    for method, n_samples, n_genes, level, n_nulls in [
        ("spike_slab", 100, 1000, 5, 200),
        ("correlation", 100, 1000, 5, 1000),
        ("spike_slab", 1500, 150, -1, 100),
        ("ridge", 5000, 2000, -1, 100),
        ("ridge", 50_000, 200, -1, 100),
    ]:
        data = _counts(n_samples, n_genes, level)
        given = {"regulators": range(100), "n_nulls": n_nulls, "progress": False}

        # In turns, since a shared machine's speed drifts by more than the difference.
        seconds = [[], []]
        for turn in range(8):
            off = {"normalize": "none", "covariates": []} if turn % 2 else {}
            start = time.perf_counter()
            jg.confidence(data, method, **given, **off)
            seconds[turn % 2].append(time.perf_counter() - start)
        ours, plain = (Timing(first, min(warm)) for first, *warm in seconds)
        job = f"{method} on counts, {n_samples:,} x {n_genes:,}, {n_nulls:,} nulls"
        yield Row(job, ours, "the same, uncorrected", plain.warm, 0.83)


def _sceptre(data):
    """Its discoveries, with the usual covariates, on all cores."""
    from pysceptre.pipeline.api import run_discovery_analysis

    counts, obs, genes = data.values, data.obs.reset_index(drop=True), list(data.genes)
    depths = np.log([counts.sum(1), (counts > 0).sum(1)]).T
    cells = obs.groupby("perturbation").indices
    inert = obs.iloc[cells.pop("non-targeting")]
    pairs = [(gene, target) for target in cells for gene in genes if gene != target]
    found = run_discovery_analysis(
        np.ascontiguousarray(counts.T),
        genes,
        np.hstack([pd.get_dummies(obs.bio_rep, dtype=float), depths]),
        cells,
        pd.DataFrame(pairs, columns=["response_id", "grna_target"]),
        moi="low",
        ntc_grna_cells={
            g: x.to_numpy() for g, x in inert.groupby("grna").groups.items()
        },
        seed=0,
        n_jobs=-1,
    )
    called = found[stats.false_discovery_control(found.p_value.fillna(1)) <= 0.05]
    return set(zip(called.grna_target, called.response_id, strict=True))


def guides():
    warnings.simplefilter("ignore", UserWarning)
    for folder in public_data("real/papalexi"):
        yield _screen(jg.read(folder / "counts.csv.gz", obs=folder / "cells.csv"))


def _screen(data):
    results, theirs = [], []
    ours = timed(lambda _: results.append(jg.confidence(data, progress=False)), 10)
    peer = timed(lambda _: theirs.append(_sceptre(data)))
    edges = jg.edge_table(results[0]).query("selected")
    own = set(zip(edges.source, edges.target, strict=True))
    job = f"papalexi: {len(own)} found, {len(own & theirs[0])} of them by both"
    name = f"pysceptre: {len(theirs[0])} found, first call {peer.first:.0f} s"
    return Row(job, ours, name, peer.warm)


GROUPS = {"corrections": corrections, "guides": guides}
