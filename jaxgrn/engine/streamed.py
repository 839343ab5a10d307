"""A network too large for the working memory, so that tasks are blocks of targets.

A rank, and a method's `pool`, need a null's whole network. So the nulls go in rounds:
every block is weighed in a few of them, and then those are pooled and reduced.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int32, PyTree

from .._xla.runtime import kernel, precision, run_tasks
from ..core.samples import Samples, map_samples
from ..methods.base import Method
from ..methods.contract import Weights
from ..methods.weighing import Prepared, Tiles, informed, oriented, totals
from ..scoring.reducers import Chunk, Reducer
from . import planning
from .dataset import Block
from .kernels import Job, Streams, single
from .observed import Observed, exactly, signs, widened
from .progress import Progress

_FIRST = np.zeros(1, int)
_MOST_SHARED = 2**24  # With more edges, reducers take turns, to save their memory.


class _Task(NamedTuple):
    block: Any  # Encoded.
    places: Int32[Any, " block"]  # Of its targets.
    number: Int32[Any, " 1"]  # Of the null.

    def within(self, network: Any) -> Any:
        """The block's targets, with all else that is known of the network."""

        def join(network: Samples, block: Samples) -> Samples:
            narrow = network.narrowed(self.places)
            return narrow.replace(
                targets=block.targets, target_design=block.target_design
            )

        return map_samples(join, network, self.block)


class Streamed(Observed):
    """The regulators' state is kept, and a block is dense only while it is weighed."""

    def _prepare(self) -> tuple[Prepared, Any]:
        self._size = planning.block_size(self.cost, self.budget)
        self._kept: dict[int, Any] = {}  # Encoded blocks, by their first target.
        shape = self.cost.shape._replace(targets=self._size)
        budget = self.budget.limit, self.budget.fast
        self._tiles = Tiles.of(self.cost._replace(shape=shape), 1, *budget)
        with precision(double=True):
            samples = self._regulators()
            if self.traits.first_pass:
                (found,) = self._over_blocks(_summarise, (self.method, samples), True)
                samples = informed(samples, _learn(self.method, samples, found))
            state, unit = _init(self.method, samples)
        return Prepared(samples, state), np.asarray(unit)

    def _total(self) -> PyTree[Weights]:
        with precision(double=self.double), self._inferring(1) as bar:
            data = self.prepared if self.double else _single(self.prepared)
            shared = self.method, None, data, self.streams, self._tiles
            return self._over_blocks(_weigh, shared, self.double, bar=bar)[0]

    def _signs(self) -> Any:
        def signed(held: np.ndarray) -> Weights:
            blocks = (self._block(held, x) for x in self._places(n_targets))
            parts = self.workers.run(signs, (self.method,), blocks)
            return self._joined(parts, n_targets)[0]

        _, n_sources, n_targets, *_ = self.cost.shape
        shares = np.array_split(np.arange(n_sources), -(-n_sources // (4 * self._size)))
        with precision(double=True):
            return np.concatenate([signed(held) for held in shares])

    def as_null(self, job: Job, weights: np.ndarray) -> Any:
        return self._round(job, range(-1, 0), None)[0][None]

    def sums(
        self, job: Job, own: tuple, sums: Any, nulls: range, done: int, bar: Progress
    ) -> Iterator[tuple[int, tuple]]:
        sums = sums or jax.tree.map(
            lambda x: np.zeros(x.shape, x.dtype), job.no_sums(own)
        )
        sums = widened(sums, nulls.stop)
        # As many nulls as the memory holds, if they share the regulators' state.
        fitting = self.budget.limit // (4 * self.data.edges.cells.size)
        size = int(np.clip(fitting, 1, 32)) if _holds(job) else 1
        for first in range(done, nulls.stop, size):
            numbers = range(first, min(first + size, nulls.stop))
            sums = _reduced(job, own, sums, numbers, self._round(job, numbers, bar))
            yield numbers.stop, sums

    def _round(self, job: Job, numbers: range, bar: Any) -> list[Array]:
        """The magnitudes of these nulls, each as [edge, 1]."""
        # The data's own weights are known by now, so what only they need can go.
        if _holds(job):
            self.prepared = _without_sources(self.prepared)
        self.prepared = data = _single(self.prepared)
        with precision(double=False):
            if not _holds(job):
                data = _moved(job, data, self.streams.null, np.array(numbers, np.int32))
            shared = self.method, job.null, data, self.streams, self._tiles
            found = self._over_blocks(_weigh, shared, False, numbers, bar)
            return [_pooled(job, data.state, found.pop(0)) for _ in numbers]

    def _regulators(self) -> Any:
        """All encoded regulators, with the labels and inputs of all targets."""
        data, n_sources = self.data, self.cost.shape.sources
        ids = [data.context.ids[genes] for genes in (data.sources, data.targets)]
        sources, targets = ids[::-1] if self.traits.reversed else ids
        labels = {
            "source_ids": sources,
            "target_ids": targets,
            "candidates": np.not_equal.outer(sources, targets)[..., None],
            "inputs": oriented(self.method, data.context.inputs),
        }

        def encode(places: np.ndarray) -> Any:
            return _encode(self.method, self._block(places, _FIRST))

        def side(x: Samples) -> dict[str, Any]:
            return {"sources": x.sources, "source_design": x.source_design}

        def joined(first: Samples, side: dict[str, Any]) -> Samples:
            whole = jax.device_put(side | labels)
            return first.replace(targets=None, target_design=None, **whole)

        parts = run_tasks(encode, self._places(n_sources))
        first = next(parts)
        sides = (map_samples(side, x) for x in itertools.chain([first], parts))
        return map_samples(joined, first, self._joined(sides, n_sources)[0])

    def _over_blocks(
        self,
        kernel: Callable,
        shared: tuple,
        double: bool,
        numbers: range = range(1),
        bar: Any = None,
    ) -> list[PyTree]:
        """Encode each block once, and run a kernel on it with each of these numbers."""

        def encode(places: np.ndarray) -> tuple:
            if not double and places[0] in self._kept:
                return self._kept[places[0]], places
            block = exactly(_encode, self.method, self._block(_FIRST, places))
            if self.budget.keeps_blocks:
                self._kept[places[0]] = single(block)
            return block if double else single(block), places

        places = self._places(self.cost.shape.targets)
        blocks = run_tasks(encode, places, 1, self.budget.workers)
        tasks = (
            _Task(x, at, np.array([n], np.int32)) for x, at in blocks for n in numbers
        )
        parts = self.workers.run(kernel, shared, tasks)
        return self._joined(parts, self.cost.shape.targets, len(numbers), bar)

    def _joined(
        self, parts: Iterator, total: int, n: int = 1, bar: Any = None
    ) -> list[PyTree]:
        """Put blocks side by side as they come, into each of `n` networks in turn."""
        networks = []

        def wide(x: np.ndarray) -> np.ndarray:
            return np.empty((len(x), total, *x.shape[2:]), x.dtype)

        for number, part in enumerate(parts):
            if number < n:
                networks.append(jax.tree.map(wide, part))
            first = number // n * self._size
            width = min(self._size, total - first)
            for into, x in zip(
                *map(jax.tree.leaves, (networks[number % n], part)), strict=True
            ):
                into[:, first : first + width] = x[:, :width]
            if bar:
                bar.advance(width / total)
        return networks

    def _places(self, n: int) -> list[np.ndarray]:
        """Blocks of one size that cover `range(n)`. The last repeats its end."""
        block = np.arange(min(self._size, n), dtype=np.int32)
        return [(first + block).clip(max=n - 1) for first in range(0, n, self._size)]

    def _block(self, held: np.ndarray, moved: np.ndarray) -> Block:
        return self.data.block(*[held, moved][:: -1 if self.traits.reversed else 1])


def _holds(job: Any) -> bool:
    return job.null.hold_regulators


def _without_sources(data: Prepared) -> Prepared:
    return Prepared(
        map_samples(lambda x: x.replace(sources=None), data.samples), data.state
    )


def _single(tree: PyTree) -> PyTree:
    with precision(double=True):
        return single(tree)


def _reduced(job: Job, own: tuple, sums: tuple, numbers: range, weights: list) -> tuple:
    """Add a round to the sums, in place. Each reducer is a task."""
    most = 1 if len(job.edges) > _MOST_SHARED else len(job.reducers)

    def add(task: tuple) -> Any:
        reducer, own, sums = task
        for number, x in zip(numbers, weights, strict=True):
            sums = _add((reducer, own, x, np.array([number], np.int32)), sums)
        return sums

    with precision(double=True):
        tasks = zip(job.reducers, own, jax.device_put(sums), strict=True)
        return tuple(run_tasks(add, tasks, most=most, on_host=False))


@functools.partial(kernel, donate="all-except-first")
def _add(null: tuple[Reducer, Any, Array, Array], sums: PyTree) -> PyTree:
    reducer, own, weights, number = null
    more = reducer.update(own, Chunk(weights[..., None], np.ones(1, bool), number))
    return reducer.merge(sums, jax.tree.map(lambda x, y: y.astype(x.dtype), sums, more))


@kernel
def _encode(method: Method, block: Block) -> Any:
    return method.encode(block.samples())


@kernel
def _summarise(method: Any, samples: Samples, task: _Task) -> PyTree:
    return method.traits.first_pass.summarise(task.within(samples))


@kernel
def _learn(method: Any, samples: Samples, summaries: PyTree) -> Any:
    return method.traits.first_pass.learn(samples, summaries)


@kernel
def _init(method: Method, samples: Any) -> tuple[Any, Any]:
    return method.init(samples), method.traits.unit(samples)


@kernel
def _weigh(
    method: Method,
    null: Any,
    data: Prepared,
    streams: Streams,
    tiles: Tiles,
    task: _Task,
) -> PyTree[Weights]:
    samples = task.within(_without_sources(data).samples)
    samples = null.reorder(samples, streams.null, task.number) if null else samples
    return totals(method, Prepared(samples, data.state), streams.method, tiles)


_moved, _pooled = kernel(Job.nulls), kernel(Job.pooled)
