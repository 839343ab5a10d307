"""Sparse Bayesian regression with saturation, hubs and hidden perturbations."""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int32, UInt32

from ..._xla.axes import cross, fold
from ...core.samples import Samples, Shape, Timeline
from ...core.settings import require_count, require_range
from ..base import TwoPass, Workload
from ..encoding import beyond, unit_length
from .susie import Columns, evidence

Genes = Float[Array, "sample gene batch"]

# Where a response turns on, and how sharply, as shares of the regulator's range.
_THRESHOLDS, _WIDTH = (0.1, 0.2, 0.35, 0.6), 0.1
_MOST_CHANGE_POINTS = 24


class SpikeSlab(TwoPass):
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

    by_target: ClassVar = True
    comparable: ClassVar = True
    resolution: ClassVar = 1e-7

    def __check_init__(self) -> None:
        require_count("n_effects", self.n_effects, 1, 50)
        require_range("hubs", self.hubs, 0, 5)
        require_range("memory", self.memory, 0, 1)

    @property
    def name(self) -> str:
        return "spike_slab"

    def check(self, shape: Shape) -> Shape:
        if shape.is_lagged:
            shape = shape.lagged(1, self.name, steady=True)
        return super().check(shape)

    def workload(self, shape: Shape) -> Workload:
        columns = (len(_THRESHOLDS) + 1) * shape.sources
        held = 4 * (self.n_effects + 4) * (columns + shape.samples)
        step = columns * (4 + shape.samples / 20) + 3 * shape.samples
        return Workload(held, 4 * self.n_effects * step, lanes=256)

    @property
    def revises(self) -> bool:
        return self.hubs > 0

    def draft(self, samples: Samples) -> Samples:
        samples = self._paired(samples.encode(_within_range))
        level = samples.sources
        curves = (jax.nn.sigmoid((level - at) / _WIDTH) for at in _THRESHOLDS)
        samples = samples.replace(sources=tuple(map(unit_length, (level, *curves))))
        even = jnp.ones((*samples.candidates.shape[:2], samples.batch), samples.dtype)
        return samples.replace(prior=even, solved=_columns(samples))

    def revise(self, samples: Samples, weights: Array) -> Samples:
        # Nulls keep this prior, and no target has a say in its own, so p stays honest.
        chances = -jnp.expm1(-weights)
        others = (fold(jnp.add, chances, 1)[:, None] - chances).clip(0)
        return samples.replace(prior=(1 + 2 * others) ** self.hubs)

    def weigh(
        self,
        samples: Samples,
        stream: UInt32[Array, ""],
        repeats: Int32[Array, " repeat"],
    ) -> Float[Array, "source target batch"]:
        response, past, until = samples.targets
        n_datasets = samples.sources[0].shape[2]
        offsets = None
        if past is not None:
            offsets = _pushes(samples.timeline, until[0, 0, :n_datasets])
        assert samples.prior is not None
        prior = jnp.where(samples.candidates, samples.prior, 0)
        columns = samples.solved or _columns(samples)
        found = evidence(columns, response, past, offsets, prior, self.n_effects)
        return found * jnp.sqrt(samples.prior)

    def signs(self, samples: Samples) -> Float[Array, "source target batch"]:
        paired = self._paired(samples.encode(_within_range))
        response, past, _ = paired.targets
        return cross(unit_length(paired.sources), beyond(past, response))

    def _paired(self, samples: Samples) -> Samples:
        """What acts on each target; and its response, its past and the pushes' end."""
        if not samples.shape.is_lagged:
            return samples.replace(targets=(unit_length(samples.targets), None, None))
        assert samples.timeline is not None and samples.times is not None
        earlier, later, timeline = samples.timeline.transitions(1, steady=True)
        before = earlier - (samples.timeline.steps[earlier] > 0)
        x, y, times = samples.sources, samples.targets, samples.times
        interval = (times[later] - times[earlier]).astype(y.dtype)
        # The level that the gene heads for, if it gets half way in a usual interval.
        usual = jnp.median(interval[later > earlier])
        covered = jnp.where(later > earlier, 1 - 0.5 ** (interval / usual), 1)
        goal = y[earlier] + (y[later] - y[earlier]) / covered.clip(0.1)[:, None, None]
        response, past = unit_length(goal), unit_length(y[earlier])
        until = _change_point(timeline, beyond(past, response))
        return samples.replace(
            sources=(1 - self.memory) * x[earlier] + self.memory * x[before],
            targets=(response, past, jnp.broadcast_to(until, past[:1].shape)),
            times=None,
            timeline=timeline,
        )


def _columns(samples: Samples) -> Columns:
    return Columns.of(jnp.concatenate(samples.sources, 1))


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


def _change_point(timeline: Timeline, residual: Genes) -> Float[Array, " batch"]:
    """The number of first steps whose offsets explain most, over all genes."""
    longest = max(timeline.lengths)
    tried = np.linspace(min(2, longest), longest, min(longest, _MOST_CHANGE_POINTS))
    ends = jnp.asarray(np.unique(tried.round()), residual.dtype)
    residual = unit_length(lax.stop_gradient(residual))

    def explained(end: Array) -> Array:
        overlap = cross(_pushes(timeline, end[None]), residual)
        return (overlap**2).sum((0, 1))

    return ends[lax.map(explained, ends).argmax(0)]
