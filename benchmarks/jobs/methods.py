"""Every method, at small, usual, large and odd shapes."""

import functools
import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
from baselines import forests, numpy_methods, numpy_nulls, sklearn_tigress
from measure import Row, Timing, public_data, timed

import jaxgrn as jg


class Case(NamedTuple):
    samples: int
    genes: int
    regulators: int
    lengths: tuple  # Of its series, for a method that needs them.
    ragged: bool = False

    def __str__(self):
        some = f", {self.regulators} regulators" * (self.regulators < self.genes)
        return f"{self.samples:,} x {self.genes:,}{some}{', ragged' * self.ragged}"

    def values(self, rng):
        """Noise in which each odd gene follows its neighbour."""
        x = rng.normal(size=(self.samples, self.genes))
        x[:, 1::2] += x[:, :-1:2]
        return x

    def data(self, values, in_time):
        if not (in_time or self.ragged):
            return values
        series = np.split(values, np.cumsum(self.lengths)[:-1])
        return jg.Expression(series, times=[np.arange(n) for n in self.lengths])

    @property
    def options(self):
        return {"regulators": list(range(self.regulators)), "progress": False}


CASES = [
    Case(100, 100, 100, (20,) * 5),
    Case(100, 1000, 100, (20,) * 5),
    Case(24, 1484, 163, (4,) * 6),
    Case(2000, 50, 50, (20,) * 100),
    Case(126, 40, 40, (21, 21, 21, 15, 15, 15, 9, 9), ragged=True),
]


def with_nulls(name, seconds_per_cell, in_time=False):
    """`confidence` with 1,000 nulls, or with fewer where they take over a second."""
    for case in CASES:
        cells = case.genes * case.regulators * (1 + case.samples / 200)
        n_nulls = int(np.clip(1 / (seconds_per_cell * cells) // 128 * 128, 32, 1000))

        def ours(rng, case=case, n=n_nulls):
            data = case.data(case.values(rng), in_time)
            jg.confidence(data, name, n_nulls=n, **case.options)

        def theirs(rng, n, case=case):
            x = numpy_nulls.unit_rows(case.values(rng))
            y, weigh = getattr(numpy_methods, name)(x[: case.regulators], x)
            draw = numpy_nulls.permuted(y)
            if in_time or case.ragged:
                draw = numpy_nulls.swapped_series(y, case.lengths)
            numpy_nulls.confidence(weigh, y, draw, n)

        mine, (time, scaled) = timed(ours), _up_to(theirs, n_nulls)
        peer = "`lars_path_gram`" if name == "lasso" else "batched NumPy"
        yield Row(f"{name}, {case}, {n_nulls:,} nulls", mine, peer + scaled, time)


def _up_to(job, n_nulls):
    """A peer's time. A slow one is scaled from the nulls that it does in a second."""
    one, n = timed(lambda rng: job(rng, 1), 0).warm, 4
    while n < n_nulls:
        seconds = timed(lambda rng, n=n: job(rng, n), 0, warm_up=False).warm
        if seconds > 0.5:
            return one + (seconds - one) * (n_nulls - 1) / (n - 1), ", scaled"
        n *= 4
    return timed(lambda rng: job(rng, n_nulls), warm_up=False).warm, ""


def correlation():
    yield from with_nulls("correlation", 1e-8)
    for shape, n_nulls, goal in [
        ((21, 5), 200_000, 3),
        ((100, 100), 1000, 2),
        ((2000, 19), 1000, 2),
        ((100, 1000), 100, 2),
    ]:

        def ours(rng, shape=shape, n=n_nulls):
            data = rng.normal(size=shape)
            jg.confidence(
                data, "correlation", n_nulls=n, null="permute", progress=False
            )

        def theirs(rng, shape=shape, n=n_nulls):
            x = numpy_nulls.unit_rows(rng.normal(size=shape))
            numpy_nulls.confidence(among, x, numpy_nulls.permuted(x), n, True)

        job = "correlation, {:,} x {:,}, {:,} nulls of all genes".format(
            *shape, n_nulls
        )
        yield Row(job, timed(ours), "batched NumPy", timed(theirs).warm, goal)


def among(x):
    """The correlations of [null, gene, sample]."""
    return x @ x.transpose(0, 2, 1).copy()


def each_null(method, n_nulls):
    """The time for each null of five genes and 21 samples."""

    def job(rng):
        jg.confidence(rng.normal(size=(21, 5)), method, n_nulls=n_nulls, progress=False)

    return timed(job).scaled(1 / n_nulls)


def knockdown():
    for n_genes, replicates, n_nulls in (100, 3, 1000), (1000, 1, 100):
        design = -np.tile(np.eye(n_genes), (replicates, 1))

        def screen(rng, design=design):
            return (
                design + np.roll(design, 1, 1) / 2 + rng.normal(size=design.shape) / 9
            )

        def ours(rng, design=design, screen=screen, n=n_nulls):
            data = jg.Expression(screen(rng), design=design)
            jg.confidence(data, n_nulls=n, progress=False)

        def theirs(rng, design=design, screen=screen, n=n_nulls):
            y, weigh = numpy_methods.knockdown(design.T, screen(rng).T.copy())
            numpy_nulls.confidence(weigh, y, numpy_nulls.permuted(y), n)

        job = "knockdown, {:,} x {:,}, {:,} nulls".format(*design.shape, n_nulls)
        time = timed(theirs, warm_up=False).warm
        yield Row(job, timed(ours), "batched NumPy", time)


def tigress():
    method = jg.paper_methods()["tigress"]
    loop = timed(
        lambda rng: sklearn_tigress.tigress(rng.normal(size=(21, 5)), range(5), 200), 0
    )
    peer = "`lars_path` loop, scaled"
    ours = each_null(method, 2000)
    yield Row("tigress, 21 x 5, each null", ours, peer, 5 * loop.warm, 2000)
    for case in CASES:

        def ours(rng, case=case):
            jg.infer(case.data(case.values(rng), False), method, **case.options)

        def theirs(rng, case=case):
            values = case.values(rng)[:, : case.regulators]
            sklearn_tigress.tigress(values, range(7), 50)

        time = timed(theirs, 0).warm * 20 * case.genes / 7
        yield Row(
            f"tigress, {case}", timed(ours), peer, time, 100 if case == CASES[0] else 2
        )


def _against_scenic(job, ours, values, n_regulators, n_trees, features, goal=2):
    theirs = timed(
        lambda _: forests.scenic(values, n_regulators, n_trees, features), warm_up=False
    )
    return Row(job, ours, "scenic-rs", theirs.warm, goal)


def genie3():
    rng = np.random.default_rng()
    ours = each_null(jg.Genie3(max_features="all"), 128)
    job = "genie3, 21 x 5, all features, each null"
    yield _against_scenic(job, ours, rng.normal(size=(21, 5)), 5, 1000, "all", 3)
    others = Case(300, 100, 100, ()), Case(800, 200, 200, ())
    trees, goals = (200, 16, 50, 25, 200, 50, 8), (5, 2, 2, 2, 2, 4, 2)
    tables = [
        (case, case.values(rng), n_trees, goal)
        for case, n_trees, goal in zip([*CASES, *others], trees, goals, strict=True)
    ]
    for path in public_data("beeline_gsd/ExpressionData.csv"):
        values = jg.read(path, genes_in="rows").values
        tables.append((Case(*values.shape, values.shape[1], ()), values, 100, 2))
    for case, values, n_trees, goal in tables:
        method = jg.Genie3(n_trees)
        ours = timed(lambda _, x=values, m=method, c=case: jg.infer(x, m, **c.options))
        job = f"genie3, {case}, {n_trees:,} trees"
        yield _against_scenic(job, ours, values, case.regulators, n_trees, "sqrt", goal)


def large_forests():
    """Thousands of cells: continuous values, and log counts that are mostly zero."""
    rng = np.random.default_rng()
    options = {"covariates": [], "normalize": "none", "progress": False}
    for cells, genes, n_trees in (2000, 100, 10), (20_000, 25, 8):
        case = Case(cells, genes, genes, ())
        dense = case.values(rng)
        counts = rng.poisson(np.exp(dense / 2 + rng.normal(-2, 1, genes)))
        for kind, values in ("continuous", dense), ("counts", np.log1p(counts)):
            method = jg.Genie3(n_trees)
            ours = timed(lambda _, x=values, m=method: jg.infer(x, m, **options))
            job = f"genie3, {case}, {kind}, {n_trees} trees"
            yield _against_scenic(job, ours, values, genes, n_trees, "sqrt", 4)


def dyngenie3():
    """The peer grows forests of the same size, on the table with no lags."""
    for case, n_trees in (CASES[0], 200), (CASES[-1], 200):
        values, method = case.values(np.random.default_rng()), jg.DynGenie3(n_trees)
        data = case.data(values, True)
        ours = timed(lambda _, x=data, m=method: jg.infer(x, m, progress=False))
        job, pairs = (
            f"dyngenie3, {case}, {n_trees:,} trees",
            values[len(case.lengths) :],
        )
        yield _against_scenic(job, ours, pairs, case.regulators, n_trees, "sqrt")


def permutation_test():
    """Each tool in a new process. The peer is scaled from two and from six targets."""
    if "SIGNIFIKANTE_PYTHON" not in os.environ:
        return
    values = "numpy.random.default_rng().normal(size=(100, 100))"
    script = f"import numpy, jaxgrn; jaxgrn.confidence({values}, 'genie3', n_nulls=10)"
    ours, two, six = (
        timed(job, 0, warm_up=False).warm
        for job in (
            lambda _: subprocess.run([sys.executable, "-c", script], check=True),
            lambda _: forests.signifikante((100, 100), 2, 10),
            lambda _: forests.signifikante((100, 100), 6, 10),
        )
    )
    job, theirs = "genie3, 100 x 100, 10 nulls, cold", two + (six - two) * 98 / 4
    yield Row(job, Timing(ours, ours), "SignifiKANTE, scaled", theirs)


def wrappers():
    case = CASES[0]

    def plain(values):
        return np.corrcoef(values.T)

    def looped(x, y):
        return y, lambda y: np.array([plain(null.T) for null in y])

    for job, method, baseline, null, in_time in [
        ("lagged", jg.Lagged("correlation"), numpy_methods.correlation, "auto", True),
        (
            "consensus",
            jg.Consensus("correlation", "ridge"),
            numpy_methods.consensus,
            "auto",
            False,
        ),
        ("external", jg.External(plain), looped, "permute", False),
    ]:

        def ours(rng, method=method, null=null, in_time=in_time):
            data = case.data(case.values(rng), in_time)
            jg.confidence(data, method, n_nulls=500, null=null, progress=False)

        def theirs(rng, baseline=baseline, in_time=in_time):
            x = numpy_nulls.unit_rows(case.values(rng))
            y, weigh = baseline(x, x)
            draw = numpy_nulls.permuted(y)
            draw = numpy_nulls.swapped_series(y, case.lengths) if in_time else draw
            numpy_nulls.confidence(weigh, y, draw, 500)

        job = f"{job}, {case}, 500 nulls"
        yield Row(job, timed(ours), "batched NumPy", timed(theirs).warm)


_COSTS = {
    "spike_slab": 2e-7,
    "mider": 3e-7,
    "clr": 5e-8,
    "ridge": 2e-8,
    "least_squares": 2e-8,
    "lasso": 3e-7,
}
GROUPS = {
    name: functools.partial(with_nulls, name, cost) for name, cost in _COSTS.items()
} | {"dbn": functools.partial(with_nulls, "dbn", 5e-7, in_time=True)}
GROUPS |= {
    group.__name__: group
    for group in (
        correlation,
        knockdown,
        tigress,
        genie3,
        large_forests,
        dyngenie3,
        permutation_test,
        wrappers,
    )
}
