"""Methods made from another method."""

from typing import Any

import equinox as eqx
from jax.typing import ArrayLike
from jaxtyping import Array, Float, UInt32

from ..core.samples import Samples, Shape
from ..core.settings import require_count
from .base import Blocks, Method, Workload


def as_method(method: Method | str) -> Method:
    from .catalogue import method_named  # The catalogue lists wrapped methods too.

    return method_named(method)


def _inherited(trait: str) -> property:
    return property(lambda self: getattr(self.method, trait))


class _Wrapper(Method):
    """Behaves as the method that it wraps."""

    method: Method = eqx.field(converter=as_method)

    signed = _inherited("signed")  # type: ignore[assignment]
    stochastic = _inherited("stochastic")  # type: ignore[assignment]
    coarse = _inherited("coarse")
    comparable = _inherited("comparable")  # type: ignore[assignment]
    runs_alone = _inherited("runs_alone")
    by_target = _inherited("by_target")  # type: ignore[assignment]
    resolution = _inherited("resolution")  # type: ignore[assignment]

    @property
    def name(self) -> str:
        return f"{super().name}_{self.method.name}"

    def workload(self, shape: Shape) -> Workload:
        return self.method.workload(shape)

    def resolution_in(self, prepared: Samples) -> Any:
        return self.method.resolution_in(prepared)

    def partial_weights(
        self,
        samples: Samples,
        stream: UInt32[Array, ""],
        blocks: Blocks,
        span: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Float[Array, "source target batch"]:
        return self.method.partial_weights(samples, stream, blocks, span)

    def finish(
        self, total: Float[Array, "source target batch"]
    ) -> Float[Array, "source target batch"]:
        return self.method.finish(total)


class Reversed(_Wrapper):
    """Read a method backwards: i -> j is how well gene j explains gene i."""

    symmetric = _inherited("symmetric")  # type: ignore[assignment]

    def check(self, shape: Shape) -> Shape:
        swapped = shape._replace(sources=shape.targets, targets=shape.sources)
        return self.method.check(swapped)

    def prepare(self, samples: Samples) -> Samples:
        return self.method.prepare(samples.swapped())

    def finish(
        self, total: Float[Array, "target source batch"]
    ) -> Float[Array, "source target batch"]:
        return self.method.finish(total).swapaxes(0, 1)

    def signs(self, samples: Samples) -> Float[Array, "source target batch"]:
        return self.method.signs(samples.swapped()).swapaxes(0, 1)


class Lagged(_Wrapper):
    """Relate each source to its targets `lag` time points later, in the same series."""

    lag: int = eqx.field(static=True, default=1)

    def __check_init__(self) -> None:
        require_count("lag", self.lag, 1)

    def check(self, shape: Shape) -> Shape:
        return self.method.check(shape.lagged(self.lag, self.name))

    def prepare(self, samples: Samples) -> Samples:
        return self.method.prepare(samples.lagged(self.lag))

    def signs(self, samples: Samples) -> Float[Array, "source target batch"]:
        return self.method.signs(samples.lagged(self.lag))
