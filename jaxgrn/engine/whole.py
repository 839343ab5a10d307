"""A network that fits the working memory as one block, so that tasks are nulls."""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int32, PyTree

from .._xla.runtime import kernel, precision
from ..methods.base import Method
from ..methods.contract import Stream, Weights
from ..methods.weighing import Prepared, Tiles, encoded, started, totals
from ..nulls.base import Reordering
from ..scoring.reducers import Chunk
from . import planning
from .dataset import Block
from .kernels import Job, Streams, numbered, single
from .observed import Observed, exactly, signs, start, widened
from .progress import Progress


class Whole(Observed):
    """The data are encoded once, and each task loops over nulls on the device."""

    def _prepare(self) -> tuple[Prepared, Any]:
        return exactly(_prepare, self.method, self.data.whole())

    def _total(self) -> PyTree[Weights]:
        tiles = Tiles.of(self.cost, 1, self.budget.limit, self.budget.fast)
        n_tiles = math.prod(tiles.counts)
        tasks = self._spans(range(n_tiles), 1, self.cost.seconds / n_tiles)
        with precision(double=self.double), self._inferring(n_tiles) as bar:
            shared = self.method, self.prepared, self.streams.method, tiles
            parts = map(widened, self._run(_weigh, shared, tasks, bar))
            return functools.reduce(lambda *x: jax.tree.map(operator.add, *x), parts)

    def _signs(self) -> Weights:
        return exactly(signs, self.method, self.data.whole())

    def as_null(self, job: Job, weights: np.ndarray) -> Any:
        ((_, again),) = self._compare(
            job, start(job, weights, self.factors()), [range(-1, 0)], None
        )
        return again

    def sums(
        self, job: Job, own: tuple, sums: Any, nulls: range, done: int, bar: Progress
    ) -> Iterator[tuple[int, tuple]]:
        tasks = self._spans(nulls, job.plan.batch, job.plan.batch * self.cost.seconds)
        # The tasks of a resumed run are those of an unbroken one.
        tasks = [range(max(t.start, done), t.stop) for t in tasks if t.stop > done]
        for task, (part, _) in zip(
            tasks, self._compare(job, own, tasks, bar), strict=True
        ):
            sums = job.merge(sums, part) if sums else widened(part)
            yield task.stop, sums

    def _compare(self, job: Job, own: tuple, tasks: list[range], bar: Any) -> Iterator:
        reorders = isinstance(job.null, Reordering)
        data = single(self.prepared) if reorders else self.data.whole(bystanders=True)
        return self._run(compare, (job, data, self.streams, own), tasks, bar)

    def _run(
        self, kernel: Callable, shared: tuple, tasks: list[range], bar: Any
    ) -> Any:
        bounds = (np.array([task.start, task.stop], np.int32) for task in tasks)
        for task, result in zip(
            tasks, self.workers.run(kernel, shared, bounds), strict=True
        ):
            if bar:
                bar.advance(len(task))
            yield result

    def _spans(self, items: range, step: int, seconds: float) -> list[range]:
        return planning.spans(items, step, seconds, int(self.data.edges.cells.sum()))


@kernel
def _prepare(method: Method, block: Block) -> tuple[Prepared, Any]:
    samples = encoded(method, block.samples())
    return started(method, samples), method.traits.unit(samples)


@kernel
def _weigh(
    method: Method,
    data: Prepared,
    stream: Stream,
    tiles: Tiles,
    span: Int32[Array, " 2"],
) -> PyTree[Weights]:
    return totals(method, data, stream, tiles, (span[0], span[1]))


@kernel
def compare(
    job: Job, data: Any, streams: Streams, own: tuple, span: Int32[Array, " 2"]
) -> tuple:
    """Draw, infer and score a span of nulls: their sums, and one null's weights."""

    def chunk(first: Array) -> tuple[tuple, Array]:
        counted, numbers = numbered(first, job.plan.batch, span[1])
        weights = job.weights(job.nulls(data, streams.null, numbers), streams.method)
        sums = job.update(own, Chunk(weights[..., None], counted, numbers))
        return sums, weights[None, :, :1]

    def step(carried: tuple) -> tuple:
        first, sums, _ = carried
        more, weights = chunk(first)
        return first + job.plan.batch, job.merge(sums, more), weights

    chunk = jax.jit(chunk, inline=True)  # Traced once, for its shape and for the loop.
    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(chunk, span[0]))
    return lax.while_loop(lambda x: x[0] < span[1], step, (span[0], *zeros))[1:]
