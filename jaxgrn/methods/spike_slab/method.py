"""Sparse Bayesian regression with saturation, hubs and hidden perturbations."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from ..._xla.axes import cross, fold
from ...core.samples import Inputs, Samples, Shape
from ...core.settings import require_count, require_range
from ...core.timeline import Timeline
from ..base import Method
from ..contract import Cost, FirstPass, Repeats, Stream, Traits, Weights
from ..encoding import residualise, unit_length
from .susie import Columns, evidence

Genes = Float[Array, "sample gene batch"]

# Where a response turns on, and how sharply, as shares of the regulator's range.
_THRESHOLDS, _WIDTH = (0.1, 0.2, 0.35, 0.6), 0.1
_MOST_CHANGE_POINTS = 24


class SpikeSlab(Method[Columns]):
    """The evidence that a source is one of a target's few regulators.

    A regulator acts linearly or through one of four sigmoids. In time series it acts
    on the next point, beside the target's own past and an unknown push to the target
    that each series may have had for a while. With `hubs=0` the weight is minus the log
    of the posterior probability of no edge: 0.7 means even odds, and 3 means 95%.

    Args:
        n_effects: The most regulators of one target.
        hubs: A source's prior chance grows as this power of the number of its other
            targets in a first fit, and its weights as half this power.
        memory: In time series, the share of a regulator's action that comes from one
            point earlier, as protein lags behind its mRNA.
    """

    n_effects: int = eqx.field(static=True, default=4)
    hubs: float = eqx.field(static=True, default=2.0)
    memory: float = eqx.field(static=True, default=0.4)

    def __check_init__(self) -> None:
        require_count("n_effects", self.n_effects, 1, 50)
        require_range("hubs", self.hubs, 0, 5)
        require_range("memory", self.memory, 0, 1)

    @property
    def name(self) -> str:
        return "spike_slab"

    @property
    def traits(self) -> Traits:
        first_pass = FirstPass(_pushed, _before_hubs, self._hubs if self.hubs else None)
        return Traits(
            by_target=True,
            comparable=True,
            resolution=1e-7,
            signs=self._signs,
            first_pass=first_pass,
        )

    def cost(self, shape: Shape) -> Cost:
        if shape.is_lagged:
            shape = shape.lagged(1, self.name, steady=True)
        columns = (len(_THRESHOLDS) + 1) * shape.sources
        held = 4 * (self.n_effects + 4) * (columns + shape.samples)
        step = columns * (4 + shape.samples / 20) + 3 * shape.samples
        time = 4 * self.n_effects * step
        shape = shape.at_least(3, self.name)
        # Seven copies of the columns in float64, at the peak.
        expansion = 56 * (len(_THRESHOLDS) + 1)
        return Cost(shape, held, time, width=256, tiled=True, expansion=expansion)

    def encode(self, samples: Samples) -> Samples:
        samples = self._paired(samples)
        level = samples.sources
        curves = (jax.nn.sigmoid((level - at) / _WIDTH) for at in _THRESHOLDS)
        return samples.replace(sources=tuple(map(unit_length, (level, *curves))))

    def init(self, samples: Samples) -> Columns:
        return Columns.of(jnp.concatenate(samples.sources, 1))

    def weigh(
        self, state: Columns, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        (response, past), belief = samples.targets, samples.inputs["hubs"]
        offsets = None
        if past is not None:
            offsets = _pushes(samples.timeline, samples.inputs["push_end"][0, 0])
        prior = jnp.where(samples.candidates, belief, 0)
        found = evidence(state, response, past, offsets, prior, self.n_effects)
        return found * jnp.sqrt(belief)

    def _hubs(self, weights: Weights) -> Inputs:
        # Nulls keep this prior, and no target has a say in its own, so p stays honest.
        chances = -jnp.expm1(-weights)
        others = (fold(jnp.add, chances, 1)[:, None] - chances).clip(0)
        return {"hubs": (1 + 2 * others) ** self.hubs}

    def _signs(self, samples: Samples) -> Weights:
        paired = self._paired(samples)
        response, past = paired.targets
        return cross(unit_length(paired.sources), residualise(past, response))

    def _paired(self, samples: Samples) -> Samples:
        """What acts on each target; and its response and its past."""
        samples = samples.encode(_within_range)
        if samples.timeline is None or not samples.shape.is_lagged:
            return samples.replace(targets=(unit_length(samples.targets), None))
        x, steps = samples.sources, samples.timeline.steps
        before = x[np.arange(len(x)) - (steps > 0)]
        samples = samples.replace(sources=(1 - self.memory) * x + self.memory * before)
        paired, past, interval, usual = samples.lagged(steady=True)
        # The level that the gene heads for, if it gets half way in a usual interval.
        covered = jnp.where(interval > 0, 1 - 0.5 ** (interval / usual), 1)
        covered = covered.clip(0.1).astype(past.dtype)[:, None, None]
        goal = past + (paired.targets - past) / covered
        return paired.replace(targets=(unit_length(goal), unit_length(past)))


def _within_range(x: Genes) -> Genes:
    """From 0 at each gene's lowest to 1 at its highest."""
    x = unit_length(x)
    x -= fold(jnp.minimum, x)[None]
    return x / fold(jnp.maximum, x).clip(1e-6)[None]


def _pushes(
    timeline: Timeline | None, until: Float[Array, " batch"]
) -> Float[Array, "sample series batch"]:
    """For each series, a column that marks its first steps."""
    assert timeline is not None
    longer = np.flatnonzero(np.greater(timeline.lengths, 1))
    inside = timeline.series[:, None] == (longer if len(longer) else [-1])
    early = timeline.steps.astype(until.dtype)[:, None, None] < until[None, None]
    return unit_length((early & inside[..., None]).astype(until.dtype))


def _push_ends(samples: Samples) -> Float[Array, " end"]:
    """The numbers of first steps that the pushes may have lasted."""
    assert samples.timeline is not None
    longest = max(samples.timeline.lengths)
    tried = np.linspace(min(2, longest), longest, min(longest, _MOST_CHANGE_POINTS))
    return jnp.asarray(np.unique(tried.round()), samples.dtype)


def _pushed(samples: Samples) -> Float[Array, "end target batch"] | None:
    """In time series: how much of each target the pushes explain, for each end."""
    response, past = lax.stop_gradient(samples.targets)
    if past is None:
        return None
    residual = unit_length(residualise(past, response))

    def explained(end: Array) -> Array:
        return (cross(_pushes(samples.timeline, end[None]), residual) ** 2).sum(0)

    return lax.map(explained, _push_ends(samples))


def _before_hubs(samples: Samples, explained: Array | None) -> Inputs:
    """An even prior, and the end of the pushes that explains most over all genes."""
    even = jnp.ones((*samples.candidates.shape[:2], samples.batch), samples.dtype)
    if explained is None:
        return {"hubs": even}
    end = _push_ends(samples)[explained.sum(1).argmax(0)]
    return {"hubs": even, "push_end": end[None, None]}
