"""Running one problem: its inference, then its nulls, as tasks on every core."""

import functools
import math
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, TypeVar

import jax
import numpy as np

from ..batch.samples import Samples
from ..methods.external import raise_host_errors
from ..methods.settings import require_count
from ..nulls.base import Null, Reordering
from ..scoring.discovery import Scale, pilot_size
from . import kernels, planning
from .problem import Problem
from .progress import Progress
from .runtime import has_double, precision, run_tasks

T = TypeVar("T")


class Driver:
    """Runs a problem with one seed, within a memory budget."""

    def __init__(
        self, problem: Problem, seed: int, memory: float | None, progress: bool
    ) -> None:
        require_count("seed", seed, 0)
        if memory is not None and not (isinstance(memory, Real) and memory > 0):
            raise ValueError(f"`memory` must be a number of bytes, got {memory!r}.")
        self.problem, self.memory, self.progress = problem, memory, progress
        words = np.random.SeedSequence(seed).generate_state(2)
        self.streams = kernels.Streams(*map(np.asarray, words))
        self.seconds = problem.method.seconds(problem.shape)
        with precision(double=True):
            prepared = kernels.prepare(problem.method, problem.values, problem.roles)
            self.prepared: Samples = jax.device_get(prepared)

    def weights(self) -> np.ndarray:
        """The weight of each edge in the real data, signed if the method is."""
        method, shape = self.problem.method, self.problem.shape
        limit, fast = planning.working_memory(self.memory)
        blocks = method.fit_blocks(shape, 1, fast, limit)
        n_blocks = math.prod(method.count_blocks(shape, blocks))
        tasks = self._spans(0, n_blocks, 1, self.seconds / n_blocks)
        double = has_double() and not method.coarse
        with (
            precision(double=double),
            Progress(f"Inferring with {method.name}", n_blocks, self.progress) as bar,
        ):
            samples = jax.device_put(self.prepared)

            def work(span: range) -> Any:
                stream = self.streams.method
                return kernels.weigh(method, samples, stream, blocks, _bounds(span))

            total = _collect(work, tasks, np.add, bar)
            weights = np.asarray(kernels.finish(method, total), float)
        return self._per_edge(weights, "the data")

    def signs(self, weights: np.ndarray) -> np.ndarray:
        """Whether each source raises or lowers its target; 0 where neither shows."""
        problem = self.problem
        if not problem.method.signed:
            with precision(double=True):
                signs = kernels.signs(problem.method, problem.values, problem.roles)
            weights = np.asarray(signs).ravel()[problem.edges]
        return np.sign(weights) * (np.abs(weights) > 1e-12)

    def comparison(
        self, weights: np.ndarray, null: Null, n_nulls: int
    ) -> kernels.Comparison:
        """What the kernel needs to compare these magnitudes with nulls."""
        problem, method = self.problem, self.problem.method
        plan = planning.plan(method, problem.shape, n_nulls, self.memory)
        with precision(double=False):
            observed = kernels.observe(weights.astype(np.float32), method.resolution)
        data: Any = problem.values, problem.roles
        if isinstance(null, Reordering):
            data = kernels.single(self.prepared)
        return kernels.Comparison(
            method, null, data, self.streams, problem.edges, observed, plan
        )

    def scores(
        self, weights: np.ndarray, null: Null, n_nulls: int
    ) -> dict[str, np.ndarray]:
        """Compare these magnitudes with those of `n_nulls` nulls."""
        comparison = self.comparison(weights, null, n_nulls)
        method, plan = comparison.method, comparison.plan
        with (
            # Resampled nulls are centred or ranked in float64, as the data were.
            precision(double=has_double() and not isinstance(null, Reordering)),
            Progress("Nulls", n_nulls, self.progress) as bar,
        ):
            comparison = _on_device(comparison)

            def run(start: int, stop: int, scale: Scale) -> kernels.Sums:
                scale = _on_device(scale)

                def work(span: range) -> Any:
                    return kernels.compare(comparison, scale, _bounds(span))

                tasks = self._spans(start, stop, plan.batch, plan.batch * self.seconds)
                return _collect(work, tasks, kernels.Sums.plus, bar)

            scale, n_pilot = Scale.neutral(len(weights)), pilot_size(n_nulls)
            if n_pilot:
                pilot = run(0, n_pilot, scale).tally
                scale = Scale.of(pilot, n_pilot)
            tally, histogram = run(n_pilot, n_nulls, scale)
        tally = tally.plus(pilot) if n_pilot else tally
        self._check_finite(tally.squares, "a null")
        return tally.scores(n_nulls) | scale.q_values(
            weights, histogram, method.resolution, null.exact
        )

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
        raise_host_errors(problem.method)
        row, column = np.argwhere(problem.matrix(~np.isfinite(per_edge)) == 1)[0]
        edge = problem.genes[[problem.sources[row], problem.targets[column]]]
        raise ValueError(
            f"The method {problem.method.name!r} gave NaN or infinite weights for "
            f"{source}, first for {edge[0]!r} -> {edge[1]!r}. Make it return 0 where a "
            "weight is undefined."
        )


def _bounds(span: range) -> np.ndarray:
    return np.array([span.start, span.stop], np.int32)


def _on_device(tree: Any) -> Any:
    """Copy NumPy arrays over once, not for every task."""
    return jax.tree.map(
        lambda x: jax.device_put(x) if isinstance(x, np.ndarray) else x, tree
    )


def _collect(
    work: Callable[[range], T],
    tasks: list[range],
    plus: Callable[[T, T], T],
    bar: Progress,
) -> T:
    """Run tasks and add up their results: in 64 bits, and in a fixed order."""

    def widened() -> Iterator[T]:
        for result, task in zip(run_tasks(work, tasks), tasks, strict=True):
            bar.advance(len(task))
            yield jax.tree.map(lambda x: x.astype(x.dtype.kind + "8"), result)

    return functools.reduce(plus, widened())
