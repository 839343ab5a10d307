"""Timing jobs, and printing them as a table."""

import math
import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Timing(NamedTuple):
    first: float  # Seconds, with compilation.
    warm: float | None

    def scaled(self, factor):
        return self._replace(warm=self.warm * factor)


class Row(NamedTuple):
    """One job, and the fastest other way to do it."""

    job: str
    ours: Timing
    peer: str = ""
    theirs: float | None = None  # Seconds, warm.
    goal: float | None = 2  # The least ratio that will do.

    @property
    def ratio(self):
        return self.theirs / self.ours.warm if self.theirs else math.inf

    def cells(self):
        ours = self.job, duration(self.ours.first), duration(self.ours.warm)
        if not self.theirs:
            return *ours, self.peer, "", "", ""
        goal = (
            f"{self.goal:,g}x{', MISSED' * bool(self.ratio < self.goal)}"
            if self.goal
            else ""
        )
        ratio = f"{self.ratio:,.0f}x" if self.ratio >= 10 else f"{self.ratio:#.2g}x"
        return *ours, self.peer, duration(self.theirs), ratio, goal


HEADING = "Job", "First call", "Warm", "Against", "Its time", "Ratio", "Goal"


def timed(job, budget=1.0, warm_up=True):
    """The first call, then the best of the calls that fit the budget in seconds.

    Each call gets its own random generator, so no result can be reused. A slow peer
    that compiles nothing needs no `warm_up`.
    """
    seconds = [] if warm_up else [0]
    while len(seconds) < 2 or (sum(seconds[1:]) < budget and len(seconds) < 30):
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
    status = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1024


def public_data(pattern):
    """The files of public data that match, if JAXGRN_DATA names their folder."""
    folder = os.environ.get("JAXGRN_DATA")
    return sorted(Path(folder).glob(pattern)) if folder else []


def duration(seconds):
    for unit, size in ("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9):
        if (value := (seconds or 0) / size) >= 1:
            return f"{value:,.0f} {unit}" if value >= 10 else f"{value:.1f} {unit}"
    return ""


def line(*cells):
    return "| " + " | ".join(cells) + " |"


def row(*cells):
    print(line(*cells), flush=True)
