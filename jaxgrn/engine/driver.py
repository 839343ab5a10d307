"""Running one problem: its inference, then its nulls, as tasks on every core."""

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax
import numpy as np

from .._xla.runtime import has_double, precision
from ..core.samples import Samples
from ..core.settings import require_count
from ..inference.problem import Problem
from ..methods.base import Method, TwoPass
from ..methods.external import refuse_undefined
from ..nulls.base import Null, Reordering
from ..scoring.discovery import Scale, pilot_size
from . import kernels, planning
from .memory import check_budget, shrinking_to_fit, working_memory
from .progress import Progress
from .workers import Workers

T = TypeVar("T")


class Driver:
    """Runs a problem with one seed, within a memory budget."""

    def __init__(
        self, problem: Problem, seed: int, memory: float | None, progress: bool
    ) -> None:
        require_count("seed", seed, 0)
        check_budget(memory)
        self.workers = Workers()
        self.problem, self.memory, self.progress = problem, memory, progress
        words = np.random.SeedSequence(seed).generate_state(2)
        self.streams = kernels.Streams(*map(np.asarray, words))
        self.seconds = problem.method.seconds(problem.shape)

    @functools.cached_property
    def prepared(self) -> Samples:
        """The data as the method weighs them, in float64."""
        method, data = self.problem.method, (self.problem.values, self.problem.roles)
        if not (isinstance(method, TwoPass) and method.revises):
            return _exactly(kernels.prepare, method, *data)
        draft = _exactly(kernels.draft, method, *data)
        return _exactly(kernels.revise, method, draft, self._weigh(draft))

    @functools.cached_property
    def resolution(self) -> np.ndarray:
        """How close two weights must be to tie."""
        return np.asarray(self.problem.method.resolution_in(self.prepared), np.float32)

    def weights(self) -> np.ndarray:
        """The weight of each edge in the real data, signed if the method is."""
        return self._per_edge(self._weigh(self.prepared), "the data")

    @shrinking_to_fit
    def _weigh(self, samples: Samples) -> np.ndarray:
        method, shape = self.problem.method, self.problem.shape
        limit, fast = working_memory(self.memory)
        blocks = method.fit_blocks(shape, 1, fast, limit)
        n_blocks = math.prod(method.count_blocks(shape, blocks))
        tasks = self._spans(0, n_blocks, 1, self.seconds / n_blocks)
        double = has_double() and not method.coarse
        with (
            precision(double=double),
            Progress(f"Inferring with {method.name}", n_blocks, self.progress) as bar,
        ):
            shared = method, samples, self.streams.method, blocks
            total: Any = functools.reduce(
                operator.add, self._run(kernels.weigh, shared, tasks, bar)
            )
            if type(method).finish is Method.finish:  # Not worth compiling.
                return total
            return np.asarray(kernels.finish(method, total), float)

    def signs(self, weights: np.ndarray) -> np.ndarray:
        """Whether each source raises or lowers its target; 0 where neither shows."""
        problem, least = self.problem, 1e-7 * self.resolution
        if not problem.method.signed:
            signs = _exactly(
                kernels.signs, problem.method, problem.values, problem.roles
            )
            weights, least = signs.ravel()[problem.edges], 1e-12
        return np.sign(weights) * (np.abs(weights) > least)

    def significance(self) -> dict[str, np.ndarray]:
        """The p and q that an analytic method gives each edge."""
        scores = _exactly(kernels.significance, self.problem.method, self.prepared)
        return {k: self._per_edge(x, "the data") for k, x in scores.items()}

    def comparison(
        self, weights: np.ndarray, null: Null, n_nulls: int
    ) -> kernels.Comparison:
        """What the kernel needs to compare these magnitudes with nulls."""
        problem, method = self.problem, self.problem.method
        plan = planning.plan(method, problem.shape, n_nulls, self.memory)
        with precision(double=False):
            observed = kernels.observe(weights.astype(np.float32), self.resolution)
        data: Any = problem.values, problem.roles
        if isinstance(null, Reordering):
            data = kernels.single(self.prepared)
        return kernels.Comparison(
            method, null, data, self.streams, problem.edges, observed, plan
        )

    @shrinking_to_fit
    def scores(
        self, weights: np.ndarray, null: Null, n_nulls: int, checkpoint: Any = None
    ) -> dict[str, np.ndarray]:
        """Compare these magnitudes with those of `n_nulls` nulls."""
        comparison = self.comparison(weights, null, n_nulls)
        batch = comparison.plan.batch
        n_pilot = 0 if comparison.method.comparable else pilot_size(n_nulls)
        phases = {"pilot": range(n_pilot), "pooled": range(n_pilot, n_nulls)}
        saved = {
            name: checkpoint.load(name) if checkpoint else (0, None) for name in phases
        }
        left = sum(
            len(range(max(r.start, saved[name][0]), r.stop))
            for name, r in phases.items()
        )

        def run(phase: str, scale: Scale) -> kernels.Sums:
            (done, sums), nulls = saved[phase], phases[phase]
            tasks = self._spans(nulls.start, nulls.stop, batch, batch * self.seconds)
            tasks = [range(max(t.start, done), t.stop) for t in tasks if t.stop > done]
            parts = self._run(kernels.compare, (comparison, scale), tasks, bar)
            for task, part in zip(tasks, parts, strict=True):
                self._check_finite(part.tally.squares, "a null")
                sums = part if sums is None else sums.plus(part)
                if checkpoint:
                    checkpoint.save(phase, task.stop, sums, last=task is tasks[-1])
            assert sums is not None
            return sums

        with _precision_for(null), Progress("Nulls", left, self.progress) as bar:
            scale = Scale.common(weights)
            if n_pilot:
                pilot = run("pilot", scale).tally
                scale = Scale.of(pilot, n_pilot)
            tally, histogram = run("pooled", scale)
        tally = tally.plus(pilot) if n_pilot else tally
        scores = tally.scores(n_nulls)
        scores |= scale.q_values(weights, histogram, self.resolution, null.exact)
        # The pool may not vouch for an edge more than its own nulls do.
        return scores | {"q": np.maximum(scores["q"], scores["p"])}

    @shrinking_to_fit
    def null_weights(
        self, weights: np.ndarray, null: Null, n_nulls: int, places: np.ndarray
    ) -> np.ndarray:
        """What the edges at these places weigh in each null behind `scores`."""
        comparison = self.comparison(weights, null, n_nulls)
        nulls, batch = range(n_nulls), comparison.plan.batch
        tasks = [nulls[first : first + batch] for first in nulls[::batch]]
        with _precision_for(null), Progress("Nulls", n_nulls, self.progress) as bar:
            chunks = self._run(kernels.keep, (comparison, places), tasks, bar)
            found = np.hstack(list(chunks))[:, :n_nulls]
        largest = np.zeros_like(weights)
        largest[places] = found.max(1)
        self._check_finite(largest, "a null")
        return found

    def _run(
        self, kernel: Callable[..., T], shared: tuple, tasks: list[range], bar: Progress
    ) -> Iterator[T]:
        """Each task's result in order, widened to 64 bits for adding up."""
        bounds = (np.array([task.start, task.stop], np.int32) for task in tasks)
        brief = len(tasks) == 1 and self.seconds < planning.BRIEF_SECONDS
        results = self.workers.run(kernel, shared, bounds, brief)
        for task, result in zip(tasks, results, strict=True):
            bar.advance(len(task))
            yield jax.tree.map(lambda x: x.astype(x.dtype.kind + "8"), result)

    def _spans(self, start: int, stop: int, step: int, seconds: float) -> list[range]:
        return planning.spans(start, stop, step, seconds, len(self.problem.edges))

    def _per_edge(self, matrix: np.ndarray, source: str) -> np.ndarray:
        weights = matrix.ravel()[self.problem.edges]
        self._check_finite(weights, source)
        return weights

    def _check_finite(self, per_edge: np.ndarray, source: str) -> None:
        if np.isfinite(per_edge).all():
            return
        problem = self.problem
        row, column = np.argwhere(problem.matrix(~np.isfinite(per_edge)) == 1)[0]
        edge = problem.genes[[problem.sources[row], problem.targets[column]]]
        where = f"for {source}, first for {edge[0]!r} -> {edge[1]!r}"
        refuse_undefined(problem.method, where)


def _exactly(kernel: Callable, *arguments: Any) -> Any:
    """One small kernel's result in float64, on the host."""
    with precision(double=True):
        return jax.device_get(kernel(*arguments))


def _precision_for(null: Null) -> contextlib.AbstractContextManager:
    """Resampled nulls are centred or ranked in float64, as the data were."""
    return precision(double=has_double() and not isinstance(null, Reordering))
