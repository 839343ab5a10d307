"""Running one problem: its inference, then its nulls, as tasks on every core."""

import math
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

from ..batch.samples import Samples
from ..methods.settings import require_count
from ..nulls.base import Null, Reordering
from ..scoring.discovery import Scale, pilot_size
from . import kernels, planning
from .problem import Problem
from .progress import Progress
from .runtime import has_double, precision, run_tasks


class Driver:
    """Runs a problem with one seed, within a memory budget."""

    def __init__(
        self, problem: Problem, seed: int, memory: float | None, progress: bool
    ) -> None:
        require_count("seed", seed, 0)
        if memory is not None and not memory > 0:
            raise ValueError(f"`memory` must be a number of bytes, got {memory!r}.")
        self.problem, self.memory, self.progress = problem, memory, progress
        words = np.random.SeedSequence(seed).generate_state(2)
        self.streams = kernels.Streams(*map(np.asarray, words))
        self.seconds = planning.seconds_per_inference(problem.method, problem.shape)
        with precision(double=True):
            prepared = kernels.prepare(problem.method, problem.values, problem.roles)
            self.prepared: Samples = jax.device_get(prepared)

    def weights(self) -> np.ndarray:
        """The weight of each edge in the real data, signed if the method is."""
        method, shape = self.problem.method, self.problem.shape
        limit, fast = planning.working_memory(self.memory)
        blocks = method.fit_blocks(shape, 1, fast, limit)
        n_blocks = math.prod(method.count_blocks(shape, blocks))
        tasks = planning.spans(0, n_blocks, 1, self.seconds / n_blocks)
        double = has_double() and not method.stochastic
        with (
            precision(double=double),
            Progress(f"Inferring with {method.name}", n_blocks, self.progress) as bar,
        ):
            samples = jax.device_put(self.prepared)

            def work(span: range) -> Any:
                stream = self.streams.method
                return kernels.weigh(method, samples, stream, blocks, _bounds(span))

            total = _add_up(run_tasks(work, tasks), tasks, bar)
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

    def scores(
        self, weights: np.ndarray, null: Null, n_nulls: int
    ) -> dict[str, np.ndarray]:
        """Compare these magnitudes with those of `n_nulls` nulls."""
        problem, method = self.problem, self.problem.method
        plan = planning.plan(method, problem.shape, n_nulls, self.memory)
        with precision(double=False):
            observed = kernels.observe(weights.astype(np.float32), method.resolution)
        reorders = isinstance(null, Reordering)
        data = (
            kernels.single(self.prepared)
            if reorders
            else (problem.values, problem.roles)
        )
        comparison = kernels.Comparison(
            method, null, data, self.streams, problem.edges, observed, plan
        )
        with (
            # Resampled nulls are centred or ranked in float64, as the data were.
            precision(double=has_double() and not reorders),
            Progress("Nulls", n_nulls, self.progress) as bar,
        ):
            comparison = _on_device(comparison)

            def run(start: int, stop: int, scale: Scale) -> Any:
                def work(span: range) -> Any:
                    return kernels.compare(comparison, scale, _bounds(span))

                tasks = planning.spans(
                    start, stop, plan.batch, plan.batch * self.seconds
                )
                return _add_up(run_tasks(work, tasks), tasks, bar)

            scale, n_pilot = Scale.neutral(len(weights)), pilot_size(n_nulls)
            tallies = []
            if n_pilot:
                tallies.append(run(0, n_pilot, scale)[0])
                scale = Scale.of(tallies[0], n_pilot)
            tally, histogram = run(n_pilot, n_nulls, scale)
        tally = jax.tree.map(lambda *parts: sum(parts), tally, *tallies)
        self._check_finite(tally.squares, "a null")
        return tally.scores(n_nulls) | scale.q_values(
            weights, histogram, method.resolution
        )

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


def _add_up(results: Iterable[Any], tasks: list[range], bar: Progress) -> Any:
    """Sum results in 64 bits and in the tasks' order, whichever finishes first."""
    total = None
    for result, task in zip(results, tasks, strict=True):
        if total is None:
            total = jax.tree.map(lambda x: x.astype(x.dtype.kind + "8"), result)
        else:
            total = jax.tree.map(np.ndarray.__iadd__, total, result)
        bar.advance(len(task))
    return total
