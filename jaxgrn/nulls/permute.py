"""Shuffling each gene across samples."""

import math

from jaxtyping import Array, Int32, UInt32

from ..batch.random import branch, permutations
from ..batch.samples import Shape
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
