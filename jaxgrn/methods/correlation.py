"""Pearson and Spearman correlation."""

from typing import ClassVar

import equinox as eqx
from jaxtyping import Array, Float, Int32, UInt32

from .._xla.axes import cross
from ..core.naming import lookup
from ..core.samples import Samples, Shape
from .base import Method, Workload
from .encoding import mid_ranks, unit_length


class Correlation(Method):
    """The absolute correlation of source and target; it cannot tell which is which.

    Args:
        kind: `"pearson"`, or `"spearman"` to correlate mean ranks.
    """

    kind: str = eqx.field(static=True)

    symmetric: ClassVar = True
    signed: ClassVar = True
    resolution: ClassVar = 5e-7

    def __init__(self, kind: str = "pearson") -> None:
        self.kind = lookup(kind, {k: k for k in ("pearson", "spearman")}, "correlation")

    def workload(self, shape: Shape) -> Workload:
        return Workload(8 * shape.sources, shape.samples * shape.sources / 40)

    def prepare(self, samples: Samples) -> Samples:
        if self.kind == "spearman":
            samples = samples.encode(lambda x: mid_ranks(x).astype(x.dtype))
        return samples.encode(unit_length)

    def weigh(
        self,
        samples: Samples,
        stream: UInt32[Array, ""],
        repeats: Int32[Array, " repeat"],
    ) -> Float[Array, "source target batch"]:
        return cross(samples.sources, samples.targets).clip(-1, 1)
