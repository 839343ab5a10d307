"""How time and memory grow with the cores and the size of a job."""

import contextlib
import tempfile
import time

import numpy as np
from measure import Row, Timing, in_new_process, peak_megabytes, public_data, timed
from scipy import sparse

import jaxgrn as jg
from jaxgrn.cli import app

from .selection import screen


def _confidence(method, shape, n_nulls):
    data = np.random.default_rng().normal(size=shape)
    jg.confidence(data, method, n_nulls=n_nulls, progress=False)


def _timed(*job):
    return timed(lambda _: _confidence(*job))


def cores():
    for job in ("correlation", (100, 100), 5000), ("tigress", (21, 5), 10_000):
        one, two = (in_new_process(_timed, *job, cores=n) for n in (1, 2))
        name = "{}, {} x {}, on two cores".format(job[0], *job[1])
        yield Row(name, two, "our one core", one.warm, 1.7)


def _study(n_nulls):
    with tempfile.TemporaryDirectory() as folder:
        jg.sweep(jg.Study(methods=["corr"], n_nulls=n_nulls), folder, progress=False)


def _sparsity(n_genes):
    jg.select_sparsity(screen(n_genes), "lasso", progress=False)


def _once(function, *args):
    start = time.perf_counter()
    function(*args)
    return Timing(time.perf_counter() - start, None), peak_megabytes()


def memory():
    for name, *job, sizes in [
        (
            "correlation, 100 x 100, {:,} nulls",
            _confidence,
            "correlation",
            (100, 100),
            (1000, 10_000),
        ),
        ("main experiment, correlation, {:,} nulls", _study, (100, 1000)),
        ("a screen of {:,} genes and its `select_sparsity`", _sparsity, (100, 1000)),
    ]:
        for size in sizes:
            timing, peak = in_new_process(_once, *job, size)
            yield Row(f"{name.format(size)}: peak {peak:,.0f} MB", timing)


def _sparse_cells(n_cells, n_genes, n_regulators, normalize):
    """Counts in which a gene is seen in one cell in 25, to a store, with four nulls."""
    rng, seen = np.random.default_rng(), n_genes // 25
    genes = rng.integers(25, size=(n_cells, seen), dtype=np.int32)
    genes += 25 * np.arange(seen, dtype=np.int32)
    counts = rng.integers(1, 5, genes.size, np.int8).astype(np.float32)
    starts = seen * np.arange(n_cells + 1, dtype=np.int32)
    cells = sparse.csr_array((counts, genes.ravel(), starts), (n_cells, n_genes))
    with tempfile.TemporaryDirectory() as folder:
        options = {"n_nulls": 4, "store": folder, "progress": False}
        options["normalize"] = normalize
        jg.confidence(cells, "ridge", regulators=range(n_regulators), **options)


def _pbmc(source):
    """The command, on all genes and all measured regulators, to an edge file."""
    files = "counts.npz", "genes.csv.gz", "samples.csv", "human_tfs.txt"
    command = "infer {} --genes {} --obs {} --regulators {} --method ridge -o edges.tsv"
    command += " --normalize none --covariates none"  # Or rare genes are left out.
    paths = (source / file for file in files)
    words = [str(next(paths)) if word == "{}" else word for word in command.split()]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        app(words, standalone_mode=False)


def transcriptomes():
    sizes = [(5000, 8000, 100, "auto"), (50_000, 8000, 100, "auto")]
    sizes += [(100_000, 20_000, 1500, "none")]
    name = "ridge, {:,} x {:,} sparse, {:,} regulators, 4 nulls, normalize={}"
    jobs = [(name.format(*size), _sparse_cells, *size) for size in sizes]
    jobs += [
        ("`jaxgrn infer`, ridge, pbmc", _pbmc, x.resolve())
        for x in public_data("real/pbmc")
    ]
    for name, *job in jobs:
        timing, peak = in_new_process(_once, *job)
        yield Row(f"{name}: peak {peak:,.0f} MB", timing)


GROUPS = {"cores": cores, "memory": memory, "transcriptomes": transcriptomes}
