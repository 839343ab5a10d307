"""The two kinds of null scheme."""

import abc
import math
from typing import ClassVar, Self

import equinox as eqx
import jax
from jaxtyping import Array, Float, Int32, PyTree, UInt32

from .._xla.axes import pick
from .._xla.random import branch
from ..core.expression import Expression
from ..core.samples import Roles, Samples, Shape


class Null(eqx.Module):
    """A way to make datasets like the real one, but with no network in them."""

    # False if unrelated genes are known to look a little unlike their nulls.
    exact: ClassVar[bool] = True

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def runs_alone(self) -> bool:
        """Whether tasks must take turns on a CPU, for the reason in `batch.linalg`."""
        return False

    def for_data(self, data: Expression, genes: list[str]) -> Self:
        """Check that the scheme suits `data`, of which only `genes` are inferred on."""
        return self

    def arrangements(self, shape: Shape) -> float:
        """How many equally likely nulls there are; no honest p is below its inverse."""
        return math.inf


class Reordering(Null):
    """A null in which each gene keeps its values, in an order of its own.

    Methods prepare the data once for all such nulls. To add a scheme, define `rows`.

    Args:
        hold_regulators: Move only the targets. The regulators then keep their
            correlation with each other, without which p is wrong for any method in
            which they compete.
    """

    hold_regulators: bool = eqx.field(static=True, default=False, kw_only=True)

    @abc.abstractmethod
    def rows(
        self,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        shape: Shape,
    ) -> Int32[Array, "sample gene null"]:
        """The sample that each cell comes from, given a random stream for each gene."""

    def rows_given(
        self,
        design: Float[Array, "sample gene 1"] | None,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        shape: Shape,
    ) -> Int32[Array, "sample gene null"]:
        """`rows`, for a scheme that depends on the genes' perturbations."""
        return self.rows(genes, numbers, shape)

    def reorder(
        self,
        samples: Samples,
        stream: UInt32[Array, ""],
        numbers: Int32[Array, " null"],
    ) -> Samples:
        """The nulls with these numbers, from the prepared data."""

        def move(side: PyTree, ids: Array, design: Array | None) -> PyTree:
            genes = branch(stream, ids)[:, None]
            order = self.rows_given(design, genes, numbers[None], samples.shape)
            order = jax.lax.optimization_barrier(order)
            moved = jax.tree.map(lambda x: pick(x, order) if len(x) > 1 else x, side)
            return jax.lax.optimization_barrier(moved)

        if samples.parts:
            parts = (self.reorder(part, stream, numbers) for part in samples.parts)
            return samples.replace(parts=tuple(parts))
        targets = move(samples.targets, samples.target_ids, samples.target_design)
        if self.hold_regulators:
            return samples.replace(targets=targets)
        if samples.mirrored:
            return samples.replace(sources=targets, targets=targets, mirrored=True)
        sources = move(samples.sources, samples.source_ids, samples.source_design)
        return samples.replace(sources=sources, targets=targets)


class Resampling(Null):
    """A null that is a new expression matrix, which methods prepare afresh."""

    @abc.abstractmethod
    def draw(
        self,
        values: Float[Array, "sample gene"],
        roles: Roles,
        stream: UInt32[Array, ""],
        numbers: Int32[Array, " null"],
    ) -> Float[Array, "sample gene null"]:
        """The nulls with these numbers."""
