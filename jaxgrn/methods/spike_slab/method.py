"""Sparse Bayesian regression with saturation, hubs and hidden perturbations."""

import functools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from ..._xla.axes import cross
from ...core.samples import Inputs, Samples, Shape
from ...core.settings import require_count, require_range
from ..base import Method
from ..contract import Cost, FirstPass, Repeats, Stream, Traits, Weights
from ..encoding import residualise, unit_length, within_range
from ..hubs import hub_prior
from .conditional import SWEEPS, conditional
from .effects import Columns, evidence
from .pushes import push_end, pushed, pushes
from .smoothing import Genes, smoothed
from .susie import susie

# Where a response turns on, and how sharply, as shares of the regulator's range.
_CURVES = (0.1, 0.1), (0.2, 0.1), (0.35, 0.1), (0.6, 0.1)
# In time series, like Hill curves: a response that turns on later does so more gently.
_HILL_CURVES = (0.05, 0.06), (0.15, 0.1), (0.3, 0.16), (0.55, 0.22)
_KEPT = 0.4  # The share of a gene's level that outlasts a usual interval, a priori.
_NOISE_FLOOR = 0.5  # A target's variance grows as this plus its share of its range.
_SMOOTHED = 0.9  # The rest is as measured, as what seems noise may be a fast change.


class SpikeSlab(Method[Columns]):
    """The evidence that a source is one of a target's few regulators.

    A regulator acts linearly or through one of four sigmoids. In time series its
    smoothed level acts on the next point, beside the target's own past and an unknown
    push to the target that each series may have had for a while. In time series, or
    with `hubs=0`, the weight is minus the log of the posterior probability of no edge:
    0.7 means even odds, and 3 means 95%.

    Args:
        n_effects: The most regulators of one target.
        hubs: A source's prior chance grows as this power of the number of its other
            targets in a first fit. Without times, its weights also grow as half this
            power.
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
        first_pass = FirstPass(pushed, _before_hubs, self._hubs if self.hubs else None)
        return Traits(
            by_target=True,
            comparable=True,
            resolution=1e-7,
            signs=self._signs,
            first_pass=first_pass,
        )

    def cost(self, shape: Shape) -> Cost:
        shapes = 1 + len(_HILL_CURVES if shape.is_lagged else _CURVES)
        columns = shapes * shape.sources
        if shape.is_lagged:
            shape, terms = shape.lagged(1, self.name, steady=True), self.n_effects + 3
            step = columns * (12 + terms * shape.samples / 40)
            time = SWEEPS * self.n_effects * (step + terms**2 * shape.samples / 2)
            held = 4 * terms * (columns + 3 * shape.samples)
        else:
            step = columns * (4 + shape.samples / 20) + 3 * shape.samples
            time = 4 * self.n_effects * step
            held = 4 * (self.n_effects + 4) * (columns + shape.samples)
        shape = shape.at_least(3, self.name)
        # Seven copies of the columns in float64, at the peak.
        return Cost(shape, held, time, width=256, tiled=True, expansion=56 * shapes)

    def encode(self, samples: Samples) -> Samples:
        samples = self._paired(samples)
        level, in_time = samples.sources, samples.targets[1] is not None
        curves = _HILL_CURVES if in_time else _CURVES
        shapes = level, *(jax.nn.sigmoid((level - at) / width) for at, width in curves)
        # In time series they keep their size, so one that barely moves has little say.
        return samples.replace(
            sources=tuple(map(_centred if in_time else unit_length, shapes))
        )

    def init(self, samples: Samples) -> Columns:
        return Columns.of(jnp.concatenate(samples.sources, 1))

    def weigh(
        self, state: Columns, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        (response, past), belief = samples.targets, samples.inputs["hubs"]
        prior = jnp.where(samples.candidates, belief, 0)
        if past is None:
            fit = functools.partial(susie, n_effects=self.n_effects)
            return evidence(fit, state, response, prior) * jnp.sqrt(belief)
        marks = pushes(samples, samples.inputs["push_end"][0, 0])
        fit = functools.partial(conditional, pushes=marks, n_effects=self.n_effects)
        return evidence(fit, state, samples.targets, prior)

    def _hubs(self, weights: Weights) -> Inputs:
        return {"hubs": hub_prior(weights, self.hubs)}

    def _signs(self, samples: Samples) -> Weights:
        paired = self._paired(samples)
        response, past = paired.targets
        return cross(unit_length(paired.sources), residualise(past, response))

    def _paired(self, samples: Samples) -> Samples:
        """What acts on each target; and its response and its past."""
        samples = samples.encode(within_range)
        if samples.timeline is None or not samples.shape.is_lagged:
            return samples.replace(targets=(unit_length(samples.targets), None))
        x, steps = samples.sources, samples.timeline.steps
        x += _SMOOTHED * (smoothed(x, samples.timeline) - x)
        before = x[np.arange(len(x)) - (steps > 0)]
        samples = samples.replace(
            sources=(1 - self.memory) * x + self.memory * before,
            targets=jnp.sqrt(samples.targets + _NOISE_FLOOR),
        )
        paired, past, interval, usual = samples.lagged(steady=True)
        # The level that the gene heads for.
        covered = jnp.where(interval > 0, 1 - _KEPT ** (interval / usual), 1)
        covered = covered.clip(0.1).astype(past.dtype)[:, None, None]
        goal = past + (paired.targets - past) / covered
        return paired.replace(targets=(unit_length(goal), unit_length(past)))


def _centred(x: Genes) -> Genes:
    return x - x.mean(0, keepdims=True)


def _before_hubs(samples: Samples, explained: Array | None) -> Inputs:
    """An even prior and, in time series, the end of the pushes."""
    even = jnp.ones((*samples.candidates.shape[:2], samples.batch), samples.dtype)
    if explained is None:
        return {"hubs": even}
    return {"hubs": even, "push_end": push_end(samples, explained)[None, None]}
