"""`Observed`: a method at work on one dataset, however that is cut into tasks."""

import abc
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import PyTree

from .._xla.runtime import has_double, kernel, precision
from ..methods.base import Method
from ..methods.contract import Weights
from ..methods.weighing import Prepared, informed, oriented, started
from .dataset import Block, Dataset
from .kernels import Job, Streams, refuse_undefined
from .planning import Budget
from .progress import Progress
from .workers import Workers


class Observed(abc.ABC):
    """The data's own weights, and the sums of their nulls."""

    def __init__(
        self, method: Method, data: Dataset, seed: int, budget: Budget, progress: bool
    ) -> None:
        self.method, self.data, self.progress = method, data, progress
        self.traits, self.cost = method.traits, method.cost(data.shape)
        self.budget, self.streams = budget, Streams.of(seed)
        self.workers = Workers(most=budget.workers)
        self.double = has_double() and self.traits.double
        self.prepared, unit = self._prepare()
        self.resolution = np.asarray(self.traits.resolution * unit, np.float32)
        self._known = []  # What `weigh` gave, if a second fit would give the same.
        if self.traits.first_pass and self.traits.first_pass.revise:
            samples, total = self.prepared.samples, self._total()
            self.prepared = exactly(_revise, method, samples, total)
            self._known = [total] if self.traits.factor else []

    @abc.abstractmethod
    def _prepare(self) -> tuple[Prepared, Any]:
        """The data in float64, as far as they are kept, and the weights' unit."""

    @abc.abstractmethod
    def _total(self) -> PyTree[Weights]:
        """What `weigh` gives for the whole network."""

    @abc.abstractmethod
    def _signs(self) -> Weights:
        """What the method's `signs` gives for the whole network."""

    @abc.abstractmethod
    def as_null(self, job: Job, weights: np.ndarray) -> Any:
        """The data's magnitudes again, by the very arithmetic of a null."""

    @abc.abstractmethod
    def sums(
        self, job: Job, own: tuple, sums: Any, nulls: range, done: int, bar: Progress
    ) -> Iterator[tuple[int, tuple]]:
        """Add the nulls from `done` on to any `sums`, yielding where they stand."""

    def infer(self) -> dict[str, np.ndarray]:
        """Each edge's `iw`, signed if the method's is, and any analytic p and q."""
        found = {"iw": self._known.pop() if self._known else self._total()}
        if type(self.method).pool is not Method.pool or self.traits.test:
            with precision(double=self.double):
                found = _pool(self.method, self.prepared.state, found["iw"])
        return {name: self._per_edge(x) for name, x in found.items()}

    def signs(self, weights: np.ndarray) -> np.ndarray:
        """Whether each source raises or lowers its target; 0 where neither shows."""
        signs, least = weights, 1e-7 * float(self.resolution)
        if not self.traits.signed:
            signs, least = self._per_edge(self._signs()), 1e-12
        return (signs > least).view(np.int8) - (signs < -least).view(np.int8)

    def factors(self) -> np.ndarray | None:
        """Any factor of each edge's weight that its nulls share, as [1, edge, 1]."""
        if self.traits.factor is None:
            return None
        factors = self._per_edge(self.traits.factor(self.prepared.state))
        return factors.astype(np.float32)[None, :, None]

    def check_finite(self, per_edge: np.ndarray, source: str) -> None:
        if not np.isfinite([per_edge.min(), per_edge.max()]).all():
            row, column = np.argwhere(
                self.data.edges.matrix(~np.isfinite(per_edge), 0)
            )[0]
            a, b = self.data.names[[self.data.sources[row], self.data.targets[column]]]
            refuse_undefined(self.method, f"for {source}, first for {a!r} -> {b!r}")

    def _per_edge(self, matrix: Weights) -> np.ndarray:
        found = oriented(self.method, np.asarray(matrix))[..., 0][self.data.edges.cells]
        self.check_finite(found, "the data")
        return found.astype(float, copy=False)

    def _inferring(self, total: int) -> Progress:
        return Progress(
            f"Inferring with {self.method.name}", total, self.progress, True
        )


def start(job: Job, weights: Any, factors: Any = None) -> tuple:
    """What the reducers must know of the data's magnitudes, given as [1, edge, 1]."""
    with precision(double=False):
        return _start(job, weights, factors)


def exactly(kernel: Any, *arguments: Any) -> Any:
    """One kernel's result in float64, on the host."""
    with precision(double=True):
        return jax.device_get(kernel(*arguments))


def widened(sums: PyTree, n_nulls: int = 2**30) -> PyTree:
    """Sums with room to grow. A large network's stay as small as they can."""

    def widen(x: np.ndarray) -> np.ndarray:
        is_large = x.size >= 2**21
        if x.dtype.kind == "i" and x.ndim > 1:  # Counts of nulls, which get doubled.
            return np.asarray(x, "i2" if is_large and n_nulls < 2**14 else "i4")
        return x if is_large else np.asarray(x, f"{x.dtype.kind}8")

    return jax.tree.map(widen, sums)


_start = kernel(Job.start)


@kernel
def signs(method: Method, block: Block) -> Weights:
    return method.traits.signs(block.samples())


@kernel
def _revise(method: Any, samples: Any, total: Weights) -> Prepared:
    return started(method, informed(samples, method.traits.first_pass.revise(total)))


@kernel
def _pool(method: Method, state: Any, total: PyTree) -> dict[str, Weights]:
    test = method.traits.test
    return {"iw": method.pool(state, total)} | (test(state, total) if test else {})
