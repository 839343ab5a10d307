"""A mixed model: small effects of all regulators, and perhaps a few large ones."""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from ...core.samples import Inputs, Samples, Shape
from ...core.settings import require_count, require_range
from ..base import Method
from ..contract import Cost, FirstPass, Repeats, Stream, Traits, Weights
from ..encoding import unit_length, within_range
from ..hubs import hub_prior
from . import bulk, tails
from .background import Background
from .effects import Effects, evidence

# Where a saturating response is half way, as shares of the regulator's range.
_HALF_WAY = 0.1, 0.25, 0.6
N_SHAPES = 1 + len(_HALF_WAY)
# A source's prior grows as the square of its first few targets, and then in proportion.
# Otherwise a hub of hundreds would take every target that has no clear source.
_STEEP_UP_TO = 8


def saturated(level: Any) -> list[Any]:
    """Hill curves of levels from 0 to 1."""
    return [level**2 / (level**2 + half**2) for half in _HALF_WAY]


class _State(NamedTuple):
    background: Background
    effects: Effects | None
    inputs: Inputs  # For `pool`.


def _checked_penalty(penalty: float) -> np.ndarray:
    require_range("penalty", penalty, 0.01, 1e6)
    return np.asarray(penalty, float)  # An array, so that no new value compiles again.


class Mixed(Method[_State]):
    """How far a source stands out from a dense background of all other regulators.

    As `"auto"` or `"mixed"`, `confidence` and `infer` take its settings from the data.

    With no effects, the weight is a standardised ridge coefficient over the usual
    magnitude for its target and its source, raised where the source stands out for like
    targets too.
    With effects, it is minus the log of the probability that none of them is the
    source's, and sources with many other targets are favoured.

    Args:
        penalty: The background's ridge penalty, for genes of length one.
        n_effects: The most large effects on one target.
        saturating: Whether a large effect may follow a Hill curve, as well as a line.
    """

    penalty: Any = eqx.field(default=1.0, converter=_checked_penalty)
    n_effects: int = eqx.field(static=True, default=0)
    saturating: bool = eqx.field(static=True, default=False)

    def __check_init__(self) -> None:
        require_count("n_effects", self.n_effects, 0, 50)
        if self.saturating and not self.n_effects:
            raise ValueError("Only large effects can be `saturating`. Set `n_effects`.")

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in vars(self).items())
        return f"Mixed({settings})"

    @property
    def traits(self) -> Traits:
        revise = _hubs if self.n_effects else _ranking
        return Traits(
            by_target=True,
            signed=True,
            comparable=True,
            resolution=1e-7 if self.n_effects else 1e-5,
            first_pass=FirstPass(_heaviness, _even, revise),
            factor=None if self.n_effects else lambda state: state.inputs["belief"],
        )

    def cost(self, shape: Shape) -> Cost:
        n, sources, *_ = shape = shape.at_least(3, self.name)
        if not self.n_effects:
            time = sources * (4 + n / 25)
            return Cost(shape, 24 * sources, time, expansion=24 * (1 + sources / n))
        columns = sources * (N_SHAPES if self.saturating else 1)
        products = n + sources * n / columns + self.n_effects * min(columns, 2 * n)
        time = columns * (8 * self.n_effects + products / 25)
        expansion = 24 * (columns / sources + (columns + sources) / n)
        return Cost(shape, 48 * columns, time, 1, 256, True, expansion)

    def encode(self, samples: Samples) -> Samples:
        samples = samples.encode(unit_length)
        if not self.saturating:
            return samples
        curves = map(unit_length, saturated(within_range(samples.sources)))
        return samples.replace(sources=(samples.sources, *curves))

    def init(self, samples: Samples) -> _State:
        x = jnp.concatenate(samples.sources, 1) if self.saturating else samples.sources
        background = Background.of(x, samples.shape.sources, self._penalty(samples))
        if self.n_effects:
            return _State(background, Effects.of(x, background), {})
        return _State(background, None, samples.inputs)

    def weigh(
        self, state: _State, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        background, effects, _ = state
        if effects is None:
            fit = background.overlaps(samples.targets, samples.itself)
            return fit.overlaps / background.chance[:, None]
        belief = samples.inputs["belief"]
        prior = jnp.where(samples.candidates, belief * belief.clip(max=_STEEP_UP_TO), 0)
        settings = self._penalty(samples), self.n_effects
        found = evidence(effects, background, samples, prior, *settings)
        return found * belief

    def pool(self, state: _State, total: Weights) -> Weights:
        if self.n_effects:
            return total
        wider = tails.widening(state.background.heaviness, state.inputs["heaviness"])
        return bulk.against_bulk(total) * lax.rsqrt(wider) * state.inputs["belief"]

    def _penalty(self, samples: Samples) -> Float[Array, ""]:
        return jnp.asarray(self.penalty).astype(samples.dtype)


def _heaviness(samples: Samples) -> Float[Array, "1 target batch"]:
    return tails.heaviness(samples.targets)[None]


def _even(samples: Samples, heaviness: Array) -> Inputs:
    shape = *samples.candidates.shape[:2], samples.batch
    return {"belief": jnp.ones(shape, samples.dtype), "heaviness": heaviness}


def _hubs(weights: Weights) -> Inputs:
    return {"belief": hub_prior(jnp.abs(weights), power=1)}


def _ranking(scores: Weights) -> Inputs:
    return {"belief": bulk.ranking_factor(scores)}
