"""Pearson and Spearman correlation."""

import equinox as eqx
from jaxtyping import Array

from .._xla.axes import cross
from ..core.naming import lookup
from ..core.samples import Samples, Shape
from .base import Method
from .contract import Cost, Repeats, Stream, Traits, Weights
from .encoding import mid_ranks, unit_length


class Correlation(Method[Array]):
    """The absolute correlation of source and target; it cannot tell which is which.

    Args:
        kind: `"pearson"`, or `"spearman"` to correlate mean ranks.
    """

    kind: str = eqx.field(static=True)

    traits = Traits(by_target=True, symmetric=True, resolution=5e-7, signed=True)

    def __init__(self, kind: str = "pearson") -> None:
        self.kind = lookup(kind, {k: k for k in ("pearson", "spearman")}, "correlation")

    def cost(self, shape: Shape) -> Cost:
        shape = shape.at_least(3, self.name)
        return Cost(shape, 8 * shape.sources, shape.samples * shape.sources / 40)

    def encode(self, samples: Samples) -> Samples:
        if self.kind == "spearman":
            samples = samples.encode(lambda x: mid_ranks(x).astype(x.dtype))
        return samples.encode(unit_length)

    def weigh(
        self, state: Array, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        return cross(state, samples.targets).clip(-1, 1)
