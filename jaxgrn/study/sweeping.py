"""`sweep`: run a whole study, part by part."""

import datetime
import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
import xarray as xr

from .._xla.memory import check_budget, shrinking_to_fit
from .._xla.runtime import n_workers
from ..core.samples import Shape
from ..core.settings import require_count
from ..core.timeline import Timeline
from ..engine.groups import check_defined
from ..engine.progress import Progress
from ..engine.run import Gathered, Sink, run
from ..scoring.reducers import EdgeScore, NullWeight, RankScore
from .circuits import AcrossCircuits, Circuits
from .factors import Factors
from .landscapes import Batch, Landscapes
from .results import PART, Results, rows_per_part

REDUCERS = EdgeScore(), RankScore(exact=True), NullWeight()


class Study(Factors):
    __doc__ = Factors.__doc__

    def estimate(self, memory: float | None = None) -> "Estimate":
        """How long `sweep` will take on these devices, and how much it will store."""
        return _estimate(self, memory)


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
        `iw`, `nw`, `es`, `ers` and `p` over `study.levels`, NaN for self-edges and flat
        nodes. For a random method these are means over the replicates, and `iw_sd` and
        so on are their deviations. `truth` and `trajectory` are what was simulated.
    """
    if not isinstance(study, Study):
        raise TypeError(f"`sweep` runs a `jg.Study`, not {study!r}.")
    require_count("seed", seed, 0)
    check_budget(memory)
    results = Results(study, int(seed))
    with results.filling(store):
        costs = np.array([_relative_cost(study, name) for name in study.methods])
        remaining = costs @ (~results.done).reshape(len(costs), -1).sum(1)
        with Progress("Sweep", remaining, progress, in_percent=True) as bar:
            for where, landscapes in _landscapes(study, int(seed)):

                def write(
                    part: dict, values: dict, rows: int = len(landscapes.k_a)
                ) -> None:
                    results.write(part, values)
                    bar.advance(costs[part["method"]] * rows)

                _fill(landscapes, where, results.done, write, memory)
    return results.dataset(store)


def _landscapes(study: Study, seed: int) -> Iterator[tuple[dict[str, Any], Landscapes]]:
    size = rows_per_part(study)
    stimuli = itertools.product(enumerate(study.stimulated), enumerate(study.profiles))
    for (s, stimulated), (p, profile) in stimuli:
        for first in range(0, len(study.k), size):
            rows = slice(first, min(first + size, len(study.k)))
            where = {"stimulated": s, "profile": p, "k_a": rows}
            yield where, Landscapes(study, seed, stimulated, profile, study.k[rows])


class _Parts(Sink):
    """Joins the groups of each part, and hands the part on."""

    def __init__(
        self, batch: Batch, parts: list[dict], write: Callable, more: dict
    ) -> None:
        self.batch, self.parts, self.hand_on, self.more = batch, parts, write, more
        self.found: list[dict[str, np.ndarray]] = []
        self._flush()

    def write(self, scores: dict[str, np.ndarray]) -> None:
        self.found.append(scores)
        self._flush()

    def _flush(self) -> None:
        while self.parts and len(self.found) == self.batch.n_groups:
            values, self.found = self.batch.collect(self.found), []
            check_defined(self.batch.method, values, "in this sweep")
            self.hand_on(self.parts.pop(0), values | self.more)
            self.more = {}


def _score(batch: Batch, groups: Iterable[Circuits], sink: Sink, n_nulls: int) -> None:
    data = batch.kind._replace(groups=groups)
    run(batch.method, AcrossCircuits(), REDUCERS, sink, data, [n_nulls])


def _fill(
    landscapes: Landscapes,
    where: dict[str, Any],
    done: np.ndarray,
    write: Callable[[dict, dict], None],
    memory: float | None,
) -> None:
    """Write the unfinished parts of these landscapes; the first with trajectories."""
    study, first = landscapes.study, True
    factors: tuple[Any, ...] = study.methods, study.hidden_node, study.intervals
    for (m, name), (h, hidden), (i, interval) in itertools.product(
        *map(enumerate, factors)
    ):
        here = where | {"method": m, "hidden_node": h, "interval": i}
        parts = [here | {"noise": n} for n in range(len(study.noise))]
        if parts := [p for p in parts if not done[tuple(p[dim] for dim in PART)].all()]:
            batch = landscapes.batch(name, hidden, interval, memory)
            groups = itertools.chain(
                *(batch.groups(study.noise[p["noise"]]) for p in parts)
            )
            more = {"trajectory": landscapes.trajectories} if first else {}
            first = False
            _score(batch, groups, _Parts(batch, parts, write, more), study.n_nulls)


def _relative_cost(study: Study, name: str) -> float:
    method, shape = study.methods[name], Shape(21, 5, 5, Timeline((21,), (0,)))
    return study.runs(method) * method.cost(shape).seconds


class Estimate(NamedTuple):
    """What a sweep will cost."""

    seconds: dict[str, float]  # For each method, compilation apart.
    nbytes: int  # Before compression.

    def __str__(self) -> str:
        def clock(seconds: float) -> str:
            return str(datetime.timedelta(seconds=round(seconds)))

        each = ", ".join(f"{name} {clock(s)}" for name, s in self.seconds.items())
        total = clock(sum(self.seconds.values()))
        return f"About {total} ({each}), storing at most {self.nbytes / 1e6:,.0f} MB."


@shrinking_to_fit
def _estimate(study: Study, memory: float | None = None) -> Estimate:
    """Time a few short tasks of each method, and scale them to the whole study."""
    check_budget(memory)
    seconds = dict.fromkeys(study.methods, 0.0)
    samples = [
        Landscapes(study, 0, stimulated, study.profiles[0], study.k[:1])
        for stimulated in study.stimulated
    ]
    repeats = len(study.profiles) * len(study.noise)
    for name, hidden, interval in itertools.product(
        study.methods, study.hidden_node, study.intervals
    ):
        batches = [sample.batch(name, hidden, interval, memory) for sample in samples]
        tasks = [task for batch in batches for task in batch.groups(study.noise[-1])]
        if not tasks:
            continue
        points = batches[0].kind.points
        inferences = sum(task.wanted.sum() + study.n_nulls for task in tasks)
        blocks = -(-(len(study.k) ** 2) // points) / -(-len(study.k) // points)
        seconds[name] += repeats * blocks * inferences * _pace(batches[0], tasks[0])
    return Estimate(seconds, Results(study, 0).nbytes)


def _pace(batch: Batch, group: Circuits) -> float:
    """Seconds for one dataset at each point of a group, with every worker busy."""
    group = eqx.tree_at(lambda x: x.wanted, group, np.zeros_like(group.wanted))

    def timed(n_nulls: int, n_tasks: int) -> float:
        start = time.perf_counter()
        _score(batch, [group] * n_tasks, Gathered(), n_nulls)
        return (time.perf_counter() - start) / (max(n_nulls, 1) * n_tasks)

    timed(0, 1)  # Compiles.
    n_tasks = jax.device_count() if jax.device_count() > 1 else n_workers()
    width = batch.kind.plan.batch // batch.kind.points
    pace = timed(width, n_tasks)
    return (
        pace
        if pace > 0.02
        else timed(width * int(max(1, min(100, 0.1 / pace) // width)), n_tasks)
    )
