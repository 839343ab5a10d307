"""Time jaxgrn's public calls against baselines, in one run, on the same cores.

python benchmarks/run.py [GROUP ...]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from baselines import (
    forests,
    numpy_correlation,
    numpy_study,
    odeint,
    scipy_network,
    sklearn_tigress,
)
from measure import Timing, command, in_new_process, peak_megabytes, report, row, timed
from sklearn import linear_model

import jaxgrn as jg


def confidence(method, shape, n_nulls, **options):
    """The time for each null, drawing and scoring included."""

    def job(rng):
        data = rng.normal(size=shape)
        jg.confidence(data, method, n_nulls=n_nulls, progress=False, **options)

    return timed(job).scaled(1 / n_nulls)


def in_time(method, n_nulls, null):
    """The time for each null of a five-gene time course."""

    def job(rng):
        data = jg.Expression(rng.normal(size=(21, 5)), times=np.arange(21))
        jg.confidence(data, method, n_nulls=n_nulls, null=null, progress=False)

    return timed(job).scaled(1 / n_nulls)


def simulation():
    motifs, gates, cases = list(odeint.MOTIFS), list(odeint.GATES), odeint.study_cases()
    ours = timed(lambda _: jg.simulate(motifs, gates, ["AB", "A", "B"]))
    theirs = timed(lambda _: odeint.trajectories(cases))
    report("31,212 trajectories", ours, "`odeint` loop", theirs.warm, 50)


def correlation():
    for shape, n_nulls, goal in [
        ((21, 5), 200_000, 3),
        ((100, 100), 1000, 2),
        ((47, 23), 20_000, None),
        ((2000, 19), 1000, None),
        ((100, 1000), 200, None),
    ]:
        ours = confidence("correlation", shape, n_nulls, null="permute")
        theirs = timed(
            lambda rng, shape=shape, n=n_nulls: numpy_correlation.confidence(
                rng.normal(size=shape), n
            )
        )
        job = f"correlation, {shape[0]:,} x {shape[1]:,}, each of {n_nulls:,} nulls"
        report(job, ours, "batched NumPy", theirs.warm / n_nulls, goal)


def tigress():
    method = jg.paper_methods()["tigress"]
    ours = confidence(method, (21, 5), 2000)
    theirs = timed(
        lambda rng: sklearn_tigress.tigress(rng.normal(size=(21, 5)), range(5), 1000)
    )
    report("TIGRESS, 21 x 5, each null", ours, "`lars_path` loop", theirs.warm, 2000)
    ours = timed(lambda rng: jg.infer(rng.normal(size=(100, 100)), method))
    theirs = timed(
        lambda rng: sklearn_tigress.tigress(rng.normal(size=(100, 100)), range(100), 50)
    )
    report(
        "TIGRESS, 100 x 100",
        ours,
        "`lars_path` loop, 50 fits scaled",
        20 * theirs.warm,
        100,
    )


def mider():
    ours, cheapest = (confidence(m, (21, 5), 200_000) for m in ("mider", "correlation"))
    report(
        "MIDER, 21 x 5, each null",
        ours,
        "our correlation",
        cheapest.warm,
        5,
        at_most=True,
    )


def genie3():
    ours = confidence(jg.Genie3(max_features="all"), (21, 5), 256)
    against_forests(
        "21 x 5, all features, each null",
        ours,
        np.random.default_rng().normal(size=(21, 5)),
        1000,
        "all",
        3,
    )
    sizes = [
        (100, 100, 200, 5),
        (300, 100, 50, 4),
        (800, 200, 16, 2),
        (57, 31, 1000, None),
    ]
    tables = [
        (np.random.default_rng().normal(size=size[:2]), "", *size[2:]) for size in sizes
    ]
    if folder := os.environ.get("JAXGRN_DATA"):
        cells = jg.read(Path(folder, "beeline_gsd/ExpressionData.csv"), genes_in="rows")
        tables.append((cells.values, "BEELINE's ", 200, 2))
    else:
        print(
            "Set JAXGRN_DATA to time the forests on BEELINE's data too.",
            file=sys.stderr,
        )
    for values, name, n_trees, goal in tables:
        ours = timed(
            lambda _, x=values, n=n_trees: jg.infer(x, jg.Genie3(n), progress=False), 4
        )
        job = "{}{:,} x {}, {:,} trees".format(name, *values.shape, n_trees)
        against_forests(job, ours, values, n_trees, "sqrt", goal)


def against_forests(job, ours, values, n_trees, features, goal):
    scenic = timed(lambda _: forests.scenic(values, n_trees, features)).warm
    report(f"GENIE3, {job}", ours, "scenic-rs", scenic, goal)
    scikit = timed(lambda _: forests.scikit(values, n_trees, features, 4), 0).warm
    report("", ours, "scikit-learn, 4 targets scaled", scikit * values.shape[1] / 4)


def permutation_test():
    if "SIGNIFIKANTE_PYTHON" not in os.environ:
        print("Set SIGNIFIKANTE_PYTHON to time a permutation test.", file=sys.stderr)
        return
    ours = confidence("genie3", (50, 6), 10).scaled(10)
    theirs = forests.signifikante_seconds((50, 6), 10)
    report("GENIE3, 50 x 6, test with 10 nulls", ours, "SignifiKANTE", theirs, 20)


def dbn():
    def course(method):
        return in_time(method, 200_000, jg.Permute(hold_regulators=True))

    cheapest = course("correlation").warm
    for name, method in ("posterior", jg.Dbn()), ("best", jg.paper_methods()["banjo"]):
        job = f"Dbn, {name}, 21 x 5, each null"
        report(job, course(method), "our correlation", cheapest, 10, at_most=True)


def defaults():
    for call in jg.infer, jg.confidence:
        first, warm = timed(
            lambda rng, call=call: call(rng.normal(size=(100, 100)), progress=False), 0
        )
        row(
            f"`{call.__name__}`, defaults, 100 x 100",
            f"{first:.1f} s",
            f"{warm:.1f} s",
            "",
            "",
            "",
            "",
        )


def steady_states():
    models = [jg.random_model(100, seed=seed) for seed in range(3)]
    if folder := os.environ.get("JAXGRN_DATA"):
        models = list(
            map(jg.read_model, sorted(Path(folder).glob("gnw/ecoli100/*.xml")))
        )

    def ours(_):
        for model in models:
            fresh = jg.Model(model.parts)  # A model remembers its wild type.
            for kind in "wildtype", "knockdown", "knockout":
                fresh.steady_states(kind)

    theirs = timed(lambda _: [scipy_network.steady_states(m.parts) for m in models], 0)
    job = f"201 steady states of 100 genes, mean of {len(models)} networks"
    each = Timing(*(seconds / len(models) for seconds in timed(ours)))
    report(job, each, "vectorised `solve_ivp`", theirs.warm / len(models), 10)


def screen(n_genes, snr=0.1):
    model = jg.random_model(n_genes, seed=7)
    states = model.steady_states("knockdown"), model.steady_states()
    return jg.fold_changes(*states, replicates=3, snr=snr)


def sparsity():
    data = screen(100)
    z = np.asfortranarray((data.values - data.values.mean(0)) / data.values.std(0))
    responses = np.ascontiguousarray((data.design.mean(0) - data.design).T)

    def descent(_):
        gram = z.T @ z
        for y in responses:
            linear_model.lasso_path(z, y, precompute=gram, Xy=y @ z, check_input=False)

    def angles(_):
        gram = z.T @ z
        for y in responses:
            linear_model.lars_path(z, y, Gram=gram, method="lasso")

    ours = timed(lambda _: jg.lasso_path(data))
    report("LASSO paths, 300 x 100", ours, "`lasso_path`", timed(descent).warm, 5)
    report("", ours, "`lars_path`", timed(angles).warm, 5)

    weights = -np.linalg.pinv(data.values) @ data.design
    links = jg.select_sparsity(data, "least_squares").candidates.values
    stack = weights * (links | np.eye(100, dtype=bool))
    ours = timed(lambda _: jg.select_sparsity(data, stack, criterion="grnic"))
    theirs = timed(lambda _: np.linalg.pinv(stack))
    report(f"GRNIC, {len(stack)} candidates", ours, "batched `pinv`", theirs.warm, 3)


def large_screen(method):
    start = time.perf_counter()
    data = screen(1000)
    if method:
        start = time.perf_counter()
        jg.select_sparsity(data, method, progress=False)
    return time.perf_counter() - start, peak_megabytes()


def thousand_genes():
    for job, method, limit in [
        ("knockdowns of 1,000 genes", None, 4),
        ("`select_sparsity`, LASSO, 1,000 genes", "lasso", 8),
    ]:
        seconds, size = in_new_process(large_screen, method)
        goal = f"under {limit} GB" + ", MISSED" * (size > 1024 * limit)
        row(job, f"{seconds:.1f} s", f"{size:,.0f} MB", "", "", "", goal)


def reading():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        values = np.random.default_rng().lognormal(size=(20_000, 2000))
        names = ",".join(f"G{i}" for i in range(2000))
        np.savetxt(path, values, "%.4f", ",", header=names, comments="")
        ours, theirs = (
            timed(lambda _, f=f: f(path), 5) for f in (jg.read, pd.read_csv)
        )
    report("`read`, 20,000 x 2,000", ours, "pandas", theirs.warm, 1.5, at_most=True)


def study():
    def to_store(run):
        def job(_):
            with tempfile.TemporaryDirectory() as folder:
                run(folder)

        return job

    ours = timed(
        to_store(
            lambda folder: jg.sweep(jg.Study(methods=["corr"]), folder, progress=False)
        ),
        5,
    )
    theirs = timed(to_store(numpy_study.main_experiment), 0)
    report(
        "main experiment, correlation, to a store",
        ours,
        "NumPy and SciPy",
        theirs.warm,
        10,
    )


def sweep_rates():
    """Each method in a sweep and in `confidence`, and the whole study's estimate."""
    for name, method in jg.paper_methods().items():
        n_k, noise, n_nulls = {
            "tigress": (8, [0.1, 0.2], 100),
            "genie3": (4, [0.1, 0.2], 12),
        }.get(name, (17, [0, 0.05, 0.1, 0.2, 0.5], 1000))
        factors = {
            "k": np.logspace(-2, 2, n_k),
            "noise": noise,
            "stimulated": "AB",
            "intervals": "full",
        }
        small = jg.Study(
            methods={name: method}, n_nulls=n_nulls, replicates=1, **factors
        )
        runs = n_k**2 * len(noise) * (36 + n_nulls)
        ours = timed(lambda _, small=small: jg.sweep(small, progress=False), 1).scaled(
            1 / runs
        )
        job = f"sweep, {name}, {n_nulls:,} nulls, each inference"
        n_nulls = {"tigress": 2048, "genie3": 256}.get(name, 200_000)
        alone = in_time(method, n_nulls, "pooled")
        report(
            job,
            ours,
            "`confidence`, pooled nulls",
            alone.warm,
            0.8,
        )
    print(f"\nThe main experiment: {jg.Study().estimate()}\n")


def study_peak(n_nulls):
    with tempfile.TemporaryDirectory() as folder:
        jg.sweep(jg.Study(methods=["corr"], n_nulls=n_nulls), folder, progress=False)
    return peak_megabytes()


def cores():
    for job in ("correlation", (100, 100), 10_000), ("tigress", (21, 5), 10_000):
        one, two = (in_new_process(confidence, *job, cores=n) for n in (1, 2))
        name = "{}, {} x {}, each null, two cores".format(job[0], *job[1])
        report(name, two, "one core", one.warm, 1.7)


def peak(n_nulls):
    data = np.random.default_rng().normal(size=(100, 100))
    jg.confidence(data, "correlation", n_nulls=n_nulls, progress=False)
    return peak_megabytes()


def memory():
    for job, measure, n_nulls in [
        ("correlation, 100 x 100", peak, 1000),
        ("main experiment, correlation", study_peak, 100),
    ]:
        few, many = (in_new_process(measure, n) for n in (n_nulls, 10 * n_nulls))
        goal = "at most 1.15x" + ("" if many <= 1.15 * few else ", MISSED")
        cells = (
            f"{many:.0f} MB",
            f"{n_nulls:,} nulls",
            f"{few:.0f} MB",
            f"{many / few:.2f}x",
        )
        row(f"peak memory, {job}, {10 * n_nulls:,} nulls", "", *cells, goal)


def command_line():
    with tempfile.TemporaryDirectory() as folder:
        env = {"JAX_COMPILATION_CACHE_DIR": "", "XDG_CACHE_HOME": folder}
        table, edges = Path(folder, "in.tsv"), Path(folder, "edges.tsv")
        frame = pd.DataFrame(np.random.default_rng().normal(size=(210, 100)))
        frame.index = pd.Index(np.tile(np.arange(21), 10), name="Time")
        frame.add_prefix("G").to_csv(table, sep="\t")
        jobs = {"`jaxgrn demo`": ["demo"]}
        for method in "auto", "correlation", "tigress", "mider":
            job = f"`jaxgrn infer`, {method}, 210 x 100, 1,000 nulls"
            jobs[job] = [
                "infer",
                table,
                "--method",
                method,
                "--nulls",
                1000,
                "-o",
                edges,
            ]
        for job, words in jobs.items():
            first, again = timed(lambda _, words=words: command(*words, env=env))
            row(job, f"{first:.1f} s", f"{again:.1f} s", "", "", "", "")


GROUPS = [
    simulation,
    correlation,
    tigress,
    mider,
    genie3,
    permutation_test,
    dbn,
    defaults,
    steady_states,
    sparsity,
    thousand_genes,
    reading,
    study,
    sweep_rates,
    cores,
    memory,
    command_line,
]

if __name__ == "__main__":
    groups = {group.__name__: group for group in GROUPS}
    if unknown := set(sys.argv[1:]) - set(groups):
        sys.exit(f"Unknown groups {sorted(unknown)}. Choose from {list(groups)}.")
    device, n_cores = jax.devices()[0].device_kind, len(os.sched_getaffinity(0))
    print(f"jax {jax.__version__} on {device}, {n_cores} cores\n")
    row("Job", "First call", "Warm", "Against", "Its time", "Ratio", "Goal")
    row(*["---"] * 7)
    for name in sys.argv[1:] or groups:
        groups[name]()
