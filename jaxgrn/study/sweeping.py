"""`sweep`: run a whole study, part by part."""

import datetime
import itertools
import os
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
import xarray as xr

from .._xla.runtime import has_double, n_cores, precision
from ..core.samples import Shape, Timeline
from ..core.settings import require_count
from ..engine.memory import check_budget, shrinking_to_fit
from ..engine.progress import Progress
from ..engine.study_kernel import score_points
from ..engine.workers import Workers
from ..methods.external import refuse_undefined
from .factors import Study
from .landscapes import Landscapes
from .results import PART, Results, rows_per_part


@shrinking_to_fit
def sweep(
    study: Study,
    store: str | os.PathLike | None = None,
    seed: int = 0,
    *,
    memory: float | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Simulate, infer and score every combination of a study's levels.

    Args:
        study: What to run. Any slice of it gives the same numbers as the whole.
        store: A folder for a Zarr store. A run that stops resumes from it, and the
            result is read from it lazily, so it may be larger than memory.
        seed: Fixes the result.
        memory: Bytes of working memory for each core or device.
        progress: Whether to show the time remaining.

    Returns:
        `iw`, `nw`, `es` and `ers` over `study.levels`, NaN for self-edges and flat
        nodes. For a random method these are means over the replicates, and `iw_sd` and
        so on are their deviations. `truth` and `trajectory` are what was simulated.
    """
    if not isinstance(study, Study):
        raise TypeError(f"`sweep` runs a `jg.Study`, not {study!r}.")
    require_count("seed", seed, 0)
    check_budget(memory)
    # Far enough ahead that the cores stay busy while a part is written.
    results, workers = Results(study, int(seed)), Workers(ahead=12)
    with results.filling(store), precision(double=has_double()):
        costs = np.array([_relative_cost(study, name) for name in study.methods])
        remaining = costs @ (~results.done).reshape(len(costs), -1).sum(1)
        with Progress("Sweep", remaining, progress, in_percent=True) as bar:
            for where, landscapes in _landscapes(study, int(seed)):
                for part, values in _parts(landscapes, where, results, workers, memory):
                    results.write(part, values)
                    bar.advance(costs[part["method"]] * len(landscapes.k_a))
    return results.dataset(store)


def _landscapes(study: Study, seed: int) -> Iterator[tuple[dict[str, Any], Landscapes]]:
    size = rows_per_part(study)
    stimuli = itertools.product(enumerate(study.stimulated), enumerate(study.profiles))
    for (s, stimulated), (p, profile) in stimuli:
        for first in range(0, len(study.k), size):
            rows = slice(first, min(first + size, len(study.k)))
            where = {"stimulated": s, "profile": p, "k_a": rows}
            yield where, Landscapes(study, seed, stimulated, profile, study.k[rows])


def _parts(
    landscapes: Landscapes,
    where: dict[str, Any],
    results: Results,
    workers: Workers,
    memory: float | None,
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """The unfinished parts of these landscapes, each with its values."""
    study, with_trajectories = landscapes.study, True
    factors: tuple[Any, ...] = study.methods, study.hidden_node, study.intervals
    for (m, name), (h, hidden), (i, interval) in itertools.product(
        *map(enumerate, factors)
    ):
        here = where | {"method": m, "hidden_node": h, "interval": i}
        parts = [here | {"noise": n} for n in range(len(study.noise))]
        parts = [
            p for p in parts if not results.done[tuple(p[dim] for dim in PART)].all()
        ]
        if not parts:
            continue
        batch = landscapes.batch(name, hidden, interval, memory)
        tasks = itertools.chain(*(batch.tasks(study.noise[p["noise"]]) for p in parts))
        finished = workers.run(score_points, (batch.setup,), tasks)
        for part in parts:
            values = batch.collect(finished)
            if (np.isfinite(values["iw"] + values["nw"]) < (values["es"] >= 0)).any():
                refuse_undefined(study.methods[name], "in this sweep")
            if with_trajectories:
                values["trajectory"], with_trajectories = landscapes.trajectories, False
            yield part, values


def _relative_cost(study: Study, name: str) -> float:
    method = study.methods[name]
    return study.runs(method) * method.seconds(Shape(21, 5, 5, Timeline((21,), (0,))))


class Estimate(NamedTuple):
    """What a sweep will cost."""

    seconds: dict[str, float]  # For each method, compilation apart.
    nbytes: int  # Before compression.

    def __str__(self) -> str:
        def spelt(seconds: float) -> str:
            return str(datetime.timedelta(seconds=round(seconds)))

        each = ", ".join(f"{name} {spelt(s)}" for name, s in self.seconds.items())
        total = spelt(sum(self.seconds.values()))
        return f"About {total} ({each}), storing at most {self.nbytes / 1e6:,.0f} MB."


@shrinking_to_fit
def estimate(study: Study, memory: float | None = None) -> Estimate:
    """Time a few short tasks of each method, and scale them to the whole study."""
    check_budget(memory)
    workers, seconds = Workers(), dict.fromkeys(study.methods, 0.0)
    samples = [
        Landscapes(study, 0, stimulated, study.profiles[0], study.k[:1])
        for stimulated in study.stimulated
    ]
    repeats = len(study.profiles) * len(study.noise)
    with precision(double=has_double()):
        for name, hidden, interval in itertools.product(
            study.methods, study.hidden_node, study.intervals
        ):
            batches = [
                sample.batch(name, hidden, interval, memory) for sample in samples
            ]
            tasks = [task for batch in batches for task in batch.tasks(study.noise[-1])]
            if not tasks:
                continue
            setup = batches[0].setup
            inferences = sum(task.wanted.sum() + study.n_nulls for task in tasks)
            blocks = -(-(len(study.k) ** 2) // setup.points) / -(
                -len(study.k) // setup.points
            )
            seconds[name] += (
                repeats * blocks * inferences * _pace(workers, setup, tasks[0])
            )
    return Estimate(seconds, Results(study, 0).nbytes)


def _pace(workers: Workers, setup: Any, task: Any) -> float:
    """Seconds for one dataset at each point of a task, with every worker busy."""
    task = task._replace(wanted=np.zeros_like(task.wanted))

    def timed(n_nulls: int, n_tasks: int) -> float:
        short = eqx.tree_at(lambda s: s.n_nulls, setup, np.array(n_nulls, np.int32))
        start = time.perf_counter()
        list(workers.run(score_points, (short,), [task] * n_tasks))
        return (time.perf_counter() - start) / (max(n_nulls, 1) * n_tasks)

    timed(0, 1)  # Compiles.
    n_tasks = workers.count if workers.count > 1 else n_cores()
    width = setup.plan.batch // setup.points
    pace = timed(width, n_tasks)
    return (
        pace
        if pace > 0.02
        else timed(width * int(max(1, min(100, 0.1 / pace) // width)), n_tasks)
    )
