"""Timing jobs, and printing them as a table."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np


class Timing(NamedTuple):
    first: float  # Seconds, with compilation.
    warm: float

    def scaled(self, factor):
        return self._replace(warm=self.warm * factor)


def timed(job, budget=2.0):
    """The first call, then the best of the calls that fit the budget in seconds.

    Each call gets its own random generator, so no result can be reused.
    """
    seconds = []
    while len(seconds) < 2 or (sum(seconds[1:]) < budget and len(seconds) < 12):
        rng = np.random.default_rng()
        start = time.perf_counter()
        job(rng)
        seconds.append(time.perf_counter() - start)
    return Timing(seconds[0], min(seconds[1:]))


def in_new_process(function, *args, cores=None):
    """Call a function in a process of its own, on only `cores` cores if given."""
    everything = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(everything)[:cores])
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(function, *args).result()
    finally:
        os.sched_setaffinity(0, everything)


def peak_megabytes():
    """The most memory that this process has held, on Linux."""
    with open("/proc/self/status") as status:  # noqa: PTH123
        return next(int(row.split()[1]) for row in status if "VmHWM" in row) / 1024


def command(*words, env):
    """Run the `jaxgrn` command."""
    line = [sys.executable, "-m", "jaxgrn", *map(str, words)]
    subprocess.run(line, check=True, capture_output=True, env=os.environ | env)


def duration(seconds):
    for unit, size in ("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9):
        if seconds >= size:
            return (
                f"{seconds / size:.3g} {unit}"
                if seconds < 1000
                else f"{seconds:,.0f} s"
            )


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def report(job, ours, against, theirs, goal=None, at_most=False):
    """One row: how many times faster we are or, with `at_most`, slower."""
    ratio = ours.warm / theirs if at_most else theirs / ours.warm
    shown = (
        f"{ratio:,.0f}x"
        if ratio >= 20
        else f"{ratio:.2g}x"
        if ratio < 1
        else f"{ratio:.1f}x"
    )
    verdict = ""
    if goal:
        met = ratio <= goal if at_most else ratio >= goal
        verdict = f"{'at most ' * at_most}{goal:,}x{'' if met else ', MISSED'}"
    cells = f"{ours.first:.1f} s", duration(ours.warm), against, duration(theirs)
    row(job, *cells, shown + " the time" * at_most, verdict)
