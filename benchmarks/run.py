"""Time jaxgrn's public calls against baselines, in one run, on the same cores.

python benchmarks/run.py [GROUP ...]
"""

import os
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from baselines import numpy_correlation, odeint, sklearn_tigress
from measure import command, in_new_process, peak_megabytes, report, row, timed

import jaxgrn as jg


def confidence(method, shape, n_nulls, **options):
    """The time for each null, drawing and scoring included."""

    def job(rng):
        data = rng.normal(size=shape)
        jg.confidence(data, method, n_nulls=n_nulls, progress=False, **options)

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
    few, many = (in_new_process(peak, n) for n in (1000, 10_000))
    goal = "at most 1.15x" + ("" if many <= 1.15 * few else ", MISSED")
    job = "peak memory, correlation, 100 x 100, 10,000 nulls"
    row(
        job,
        "",
        f"{many:.0f} MB",
        "1,000 nulls",
        f"{few:.0f} MB",
        f"{many / few:.2f}x",
        goal,
    )


def command_line():
    with tempfile.TemporaryDirectory() as folder:
        env = {"JAX_COMPILATION_CACHE_DIR": "", "XDG_CACHE_HOME": folder}
        table, edges = Path(folder, "in.tsv"), Path(folder, "edges.tsv")
        frame = pd.DataFrame(np.random.default_rng().normal(size=(210, 100)))
        frame.index = pd.Index(np.tile(np.arange(21), 10), name="Time")
        frame.add_prefix("G").to_csv(table, sep="\t")
        jobs = {"`jaxgrn demo`": ["demo"]}
        for method in "correlation", "tigress", "mider":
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


GROUPS = [simulation, correlation, tigress, mider, cores, memory, command_line]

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
