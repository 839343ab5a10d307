"""How time and memory grow with the cores and the size of a job."""

import tempfile
import time

import numpy as np
from measure import Row, Timing, in_new_process, peak_megabytes, timed

import jaxgrn as jg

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


GROUPS = {"cores": cores, "memory": memory}
