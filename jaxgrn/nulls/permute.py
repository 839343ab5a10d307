"""Shuffling each gene across samples."""

import math
from typing import Self

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int32, UInt32

from .._xla.axes import pick, positions
from .._xla.random import branch, permutations
from ..core.expression import Expression
from ..core.samples import Shape
from .base import Reordering


class Permute(Reordering):
    """Shuffle each gene across samples.

    Exact for independent samples. In a time course it also destroys each gene's own
    dynamics, and p comes out far too small.
    """

    def arrangements(self, shape: Shape) -> float:
        return math.factorial(min(shape.samples, 20))

    def rows(
        self,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        shape: Shape,
    ) -> Int32[Array, "sample gene null"]:
        return permutations(branch(genes, numbers), shape.samples)


class Unperturbed(Permute):
    """Shuffle each gene across the samples of a screen that do not perturb it.

    A gene's own knockdown stays where the design has it. Moved, it would look like a
    response, far larger than any that chance gives.
    """

    def for_data(self, data: Expression, genes: list[str]) -> Self:
        if data.design is None or data.times is not None:
            raise ValueError(
                "The 'unperturbed' null needs steady states with a `design`. Give them "
                "one, or use the 'auto' null."
            )
        return self

    def rows_given(
        self,
        design: Float[Array, "sample gene 1"] | None,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        shape: Shape,
    ) -> Int32[Array, "sample gene null"]:
        if design is None:  # Only flat genes were perturbed.
            return self.rows(genes, numbers, shape)
        held = design != 0
        dealt = permutations(branch(genes, numbers), shape.samples, last=held)
        # Held samples take the last places, and the others the first, both in order.
        n_held = lax.associative_scan(jnp.add, held.astype(jnp.int32))
        first_held = shape.samples - n_held[-1:]
        place = jnp.where(held, first_held + n_held - 1, positions(held) - n_held)
        return pick(dealt, lax.optimization_barrier(place))
