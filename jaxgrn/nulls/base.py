"""The two kinds of null scheme."""

import abc
import math
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int32, PyTree, UInt32

from .._xla.axes import pick, positions
from .._xla.random import branch
from ..core.expression import Expression
from ..core.samples import Roles, Samples, Shape, map_samples


class Null(eqx.Module):
    """A way to make datasets like the real one, but with no network in them."""

    # False if unrelated genes are known to look a little unlike their nulls.
    exact: ClassVar[bool] = True
    # True if it draws on a pool that may carry the network over.
    may_leak: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def obs(self) -> tuple[str, ...]:
        """The sample labels that it reads."""
        return ()

    def for_data(self, data: Expression, genes: list[str]) -> Self:
        """Check that the scheme suits `data`, of which only `genes` are inferred on."""
        return self

    def arrangements(self, shape: Shape) -> float:
        """How many equally likely nulls there are; no honest p is below its inverse."""
        return math.inf


class Reordering(Null):
    """A null in which each gene keeps its values, in an order of its own.

    Methods encode the data once for all such nulls. To add a scheme, define `rows`, or
    `order` if it needs more than the data's shape.

    Args:
        hold_regulators: Move only the targets. The regulators then keep their
            correlation with each other, without which p is wrong for any method in
            which they compete.
    """

    hold_regulators: bool = eqx.field(static=True, default=False, kw_only=True)

    def rows(
        self,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        shape: Shape,
    ) -> Int32[Array, "sample gene null"]:
        """The sample that each cell comes from, given a random stream for each gene."""
        raise NotImplementedError(f"{type(self).__name__} must define `rows`.")

    def order(
        self,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        samples: Samples,
    ) -> Int32[Array, "sample gene null"]:
        """`rows`, given all that is known. The genes to move are `samples.targets`."""
        return self.rows(genes, numbers, samples.shape)

    def reorder(
        self,
        encoded: PyTree[Samples],
        stream: UInt32[Array, ""],
        numbers: Int32[Array, " null"],
    ) -> PyTree[Samples]:
        """The nulls with these numbers. Number -1 is the data as they are."""

        def moved(samples: Samples) -> PyTree:
            if samples.targets is None:
                return None
            genes = branch(stream, samples.target_ids)[:, None]
            order = self.order(genes, numbers[None], samples)
            order = jnp.where(numbers[None, None] < 0, positions(order), order)
            order = jax.lax.optimization_barrier(self._checked(order, samples))
            rows = jax.tree.map(
                lambda x: pick(x, order) if len(x) > 1 else x, samples.targets
            )
            return jax.lax.optimization_barrier(rows)

        def reordered(samples: Samples) -> Samples:
            targets = moved(samples)
            if self.hold_regulators:
                return samples.replace(targets=targets)
            sources = targets if samples.mirrored else moved(samples.swapped())
            return samples.replace(
                sources=sources, targets=targets, mirrored=samples.mirrored
            )

        return map_samples(reordered, encoded)

    def _checked(self, order: Array, samples: Samples) -> Array:
        """Refuse a user's rows out of range, which would read other genes' values."""
        if type(self).__module__.startswith("jaxgrn."):
            return order
        n = samples.shape.samples
        message = (
            f"The null {self.name!r} names a sample that does not exist. Make it "
            f"return whole numbers from 0 to {n - 1}."
        )
        if not jnp.issubdtype(order.dtype, jnp.integer):
            raise ValueError(message)
        return eqx.error_if(order, (order < 0) | (order >= n), message)


class Resampling(Null):
    """A null that is a new expression matrix, which methods encode afresh."""

    @abc.abstractmethod
    def draw(
        self,
        values: Any,
        roles: Roles,
        stream: UInt32[Array, ""],
        numbers: Int32[Array, " null"],
    ) -> Float[Array, "sample gene null"]:
        """The nulls with these numbers, from the data or a `Group`'s pool."""
