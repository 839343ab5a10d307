"""What the engine asks of an inference method."""

import abc
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import equinox as eqx
from jaxtyping import Array, Float, Int32, PyTree, UInt32

from .._xla.axes import cross
from ..core.samples import Inputs, Samples, Shape
from .encoding import unit_length

State = TypeVar("State")
Weights = Float[Array, "source target batch"]
Stream = UInt32[Array, ""]
Repeats = Int32[Array, " repeat"]
# Marks a setting that format 1 lacked, so that its stores still match the default.
ADDED = {"added": True}


def correlations(samples: Samples) -> Weights:
    samples = samples.encode(unit_length)
    return cross(samples.sources, samples.targets)


class FirstPass(NamedTuple):
    """What a method learns from all targets before it weighs any.

    It becomes `samples.inputs`, which stay the same in nulls that reorder samples.
    """

    # From an encoded block to arrays of [anything, target, batch].
    summarise: Callable[[Samples], PyTree]
    # From the encoded regulators, and the summaries of all targets joined.
    learn: Callable[[Samples, PyTree], Inputs]
    # From what `weigh` gives in a first fit, to replace some of those inputs.
    revise: Callable[[Weights], Inputs] | None = None


class Traits(NamedTuple):
    """What kind of method this is. A wrapper forwards the record whole."""

    by_target: bool = False  # Targets can be encoded and weighed a block at a time.
    symmetric: bool = False  # The weight of i -> j always equals that of j -> i.
    signed: bool = False  # Weights carry the direction of effect in their sign.
    stochastic: bool = False  # It draws random numbers.
    # Rounding can change a weight visibly, so the data are weighed in float32, as their
    # nulls are. That is always so for a stochastic method.
    float32: bool = False
    comparable: bool = False  # A weight means the same on every edge.
    reversed: bool = False  # `encode` exchanges regulators and targets.
    resolution: float = 0.0  # Weights closer than this are tied, however small.
    # For weights with units: a factor for the resolution, from the encoded regulators.
    unit: Callable[[Samples], Any] = lambda _: 1.0
    # Unless `signed`: from the data as measured to a number with each edge's sign.
    signs: Callable[[Samples], Weights] = correlations
    first_pass: FirstPass | None = None
    # An analytic test, in place of the nulls': from the arguments of `pool` to p and q.
    test: Callable[[Any, PyTree], dict[str, Weights]] | None = None
    obs: tuple[str, ...] = ()  # The sample labels that it reads.
    # From the state to a factor that `pool` gives each weight, in the data and their
    # nulls alike. It is all that `revise` changes, and q leaves it out.
    factor: Callable[[Any], Weights] | None = None

    @property
    def double(self) -> bool:
        """Whether the data are weighed in float64."""
        return not (self.float32 or self.stochastic)


class Cost(NamedTuple):
    """Roughly what it takes to weigh one target of one dataset, in one repeat.

    The figures choose sizes of work and the default number of nulls, and change no
    weight.
    """

    shape: Shape  # Of the encoded data.
    bytes: float
    nanoseconds: float  # On one CPU core.
    repeats: int = 1  # Trees, splits or other rounds that are summed.
    width: int = 128  # Targets times datasets that it takes to run efficiently.
    tiled: bool = False  # It is `by_target`, and faster on a few targets at a time.
    expansion: float = 0  # Bytes for each value of the regulators, beyond the value.

    @property
    def seconds(self) -> float:
        """For one null on one CPU core, and the same on every machine."""
        shuffle_and_score = 3 * self.shape.samples + 10 * self.shape.sources
        per_target = self.nanoseconds * self.repeats + shuffle_and_score
        return 1e-9 * per_target * self.shape.targets


class AbstractMethod(eqx.Module, Generic[State]):
    """The six members that the engine uses. Arrays are [sample, gene, batch]."""

    @property
    @abc.abstractmethod
    def traits(self) -> Traits:
        """What kind of method this is."""

    @abc.abstractmethod
    def cost(self, shape: Shape) -> Cost:
        """The cost of data of this shape, or a `ValueError` if they do not suit."""

    @abc.abstractmethod
    def encode(self, samples: Samples) -> Any:
        """Turn each gene, by itself, into the rows that a null may move."""

    @abc.abstractmethod
    def init(self, samples: Any) -> State:
        """Do the work on the encoded regulators, once for all nulls that hold them."""

    @abc.abstractmethod
    def weigh(
        self, state: State, samples: Any, stream: Stream, repeats: Repeats
    ) -> PyTree[Weights]:
        """Weigh a block of encoded targets. The regulators are in the state.

        The results for all `repeats` are added up. Repeat numbers past the last are
        padding, and must add nothing.
        """

    @abc.abstractmethod
    def pool(self, state: State, total: PyTree[Weights]) -> Weights:
        """From what `weigh` gave for the whole network to its weights."""
