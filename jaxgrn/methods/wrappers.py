"""Methods made from another method."""

import abc
from typing import Any

import equinox as eqx

from ..core.samples import Samples, Shape
from ..core.settings import require_count
from .base import Method
from .contract import Cost, Repeats, Stream, Traits, Weights
from .names import method_named


class _Wrapper(Method[Any]):
    """The wrapped method, on another view of the data."""

    method: Method = eqx.field(converter=method_named)

    @abc.abstractmethod
    def _view(self, samples: Samples) -> Samples: ...

    @property
    def name(self) -> str:
        return f"{super().name}_{self.method.name}"

    @property
    def traits(self) -> Traits:
        traits = self.method.traits
        return traits._replace(signs=lambda x: traits.signs(self._view(x)))

    def encode(self, samples: Samples) -> Any:
        return self.method.encode(self._view(samples))

    def init(self, samples: Any) -> Any:
        return self.method.init(samples)

    def weigh(self, state: Any, samples: Any, stream: Stream, repeats: Repeats) -> Any:
        return self.method.weigh(state, samples, stream, repeats)

    def pool(self, state: Any, total: Any) -> Weights:
        return self.method.pool(state, total)


class Reversed(_Wrapper):
    """Read a method backwards: i -> j is how well gene j explains gene i."""

    @property
    def traits(self) -> Traits:
        return super().traits._replace(reversed=not self.method.traits.reversed)

    def cost(self, shape: Shape) -> Cost:
        swapped = shape._replace(sources=shape.targets, targets=shape.sources)
        return self.method.cost(swapped)

    def _view(self, samples: Samples) -> Samples:
        return samples.swapped()


class Lagged(_Wrapper):
    """Relate each source to its targets `lag` time points later, in the same series."""

    lag: int = eqx.field(static=True, default=1)

    def __check_init__(self) -> None:
        require_count("lag", self.lag, 1)

    @property
    def traits(self) -> Traits:
        return super().traits._replace(symmetric=False)

    def cost(self, shape: Shape) -> Cost:
        return self.method.cost(shape.lagged(self.lag, self.name))

    def _view(self, samples: Samples) -> Samples:
        return samples.lagged(self.lag).samples
