"""A default `confidence` on real data, against one fit of GRNBoost2 in scenic-rs."""

import time
import warnings

import numpy as np
from measure import Row, Timing, in_new_process, peak_megabytes, public_data
from real_data import RealData
from scipy import sparse

import jaxgrn as jg


def _seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def _ours(name):
    """With reading, correction and nulls."""
    warnings.simplefilter("ignore")
    real = RealData.named(name)

    def job():
        jg.confidence(real.read(), regulators=real.regulators, progress=False)

    first, peak = _seconds(job), peak_megabytes()
    return Timing(first, _seconds(job)), peak


def _grnboost2_seconds(values):
    import scenic_rs

    genes = [str(i) for i in range(values.shape[1])]
    return _seconds(lambda: scenic_rs.grnboost2(values, genes, genes, as_frame=False))


def against_grnboost2():
    """The peer has only the regulators as targets, and is scaled to all genes."""
    for name in ("PRECISE", "DREAM5 3", "pbmc") if public_data("real") else ():
        ours, peak = in_new_process(_ours, name)
        genes, values, regulators = RealData.named(name).for_peers()
        seconds = _grnboost2_seconds(values[:, regulators])
        seconds *= len(genes) / len(regulators)
        yield Row(
            f"{name}: peak {peak:,.0f} MB", ours, "GRNBoost2, scaled", seconds, 20
        )


def _cells(n_cells, n_genes=2000, n_regulators=200):
    """Sparse counts that follow 20 hidden programmes, to which all genes contribute."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    loadings, level = rng.normal(size=(20, n_genes)) / 6, rng.normal(-2, 1, n_genes)
    parts = (rng.normal(size=(500, 20)) @ loadings for _ in range(n_cells // 500))
    counts = sparse.vstack(
        [sparse.csr_array(rng.poisson(np.exp(x + level))) for x in parts]
    )

    def job():
        jg.confidence(counts, regulators=range(n_regulators), progress=False)

    return Timing(_seconds(job), _seconds(job)), peak_megabytes()


def more_cells():
    for n_cells in 2500, 25_000:
        timing, peak = in_new_process(_cells, n_cells)
        job = f"auto, {n_cells:,} x 2,000, 200 regulators: peak {peak:,.0f} MB"
        yield Row(job, timing)


GROUPS = {"grnboost2": against_grnboost2, "more_cells": more_cells}
