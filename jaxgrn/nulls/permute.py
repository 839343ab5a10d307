"""Shuffling each gene across samples."""

import math
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int32, UInt32

from .._xla.axes import pick, positions
from .._xla.random import MOST_SORTED, branch, permutations, permutations_within
from ..core.expression import Expression
from ..core.samples import Samples, Shape
from ..core.strata import Strata
from .base import Reordering


class Permute(Reordering):
    """Shuffle each gene across samples that are alike in their covariates.

    Exact for independent samples. In a time course it also destroys each gene's own
    dynamics, and p comes out far too small.
    """

    def arrangements(self, shape: Shape) -> float:
        return min(math.factorial(min(shape.samples, 20)), shape.orders)

    def rows(
        self,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        shape: Shape,
    ) -> Int32[Array, "sample gene null"]:
        if self.hold_regulators and shape.samples > MOST_SORTED:
            return self._within(genes, numbers, Strata.of(np.zeros(shape.samples, int)))
        return permutations(branch(genes, numbers), shape.samples)

    def order(
        self,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        samples: Samples,
    ) -> Int32[Array, "sample gene null"]:
        if not isinstance(strata := samples.strata, Strata):
            return super().order(genes, numbers, samples)
        return self._within(genes, numbers, strata)

    def _within(self, genes: Array, numbers: Array, strata: Strata) -> Array:
        # If the regulators moved too, an order that all genes share would cancel.
        common = branch(0, numbers) if self.hold_regulators else None
        streams = branch(genes, numbers)
        return permutations_within(streams, strata.start, strata.size, common)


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

    def order(
        self,
        genes: UInt32[Array, "gene 1"],
        numbers: Int32[Array, "1 null"],
        samples: Samples,
    ) -> Int32[Array, "sample gene null"]:
        design = samples.target_design  # None if only flat genes were perturbed.
        held = None if design is None else design != 0
        if samples.strata is None:
            return permutations(branch(genes, numbers), samples.shape.samples, held)
        order = super().order(genes, numbers, samples)
        if held is None:
            return order

        # Passing over the held samples in each cycle leaves a shuffle of the others.
        def astray(at: Array) -> Array:
            return pick(held, at) & ~held

        def onward(at: Array) -> Array:
            return jnp.where(astray(at), pick(order, at), at)

        walked = lax.while_loop(lambda at: astray(at).any(), onward, order)
        return jnp.where(held, positions(order), walked)
