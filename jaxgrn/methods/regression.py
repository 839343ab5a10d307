"""Signed linear regressions, and the two that have a closed form."""

import abc
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, UInt32

from .._xla.axes import at_itself, cross, fold, product
from .._xla.linalg import each
from ..core.samples import Samples, Shape
from ..core.settings import require_range
from .base import Method
from .contract import Cost, Repeats, State, Stream, Traits, Weights
from .encoding import unit_length

# Directions this much weaker than the strongest are absent, in either precision.
_RANK = 1e-5
_LONG_TABLE = 2**22  # Values of regulators.

Coefficients = tuple[Float[Array, "source target batch"], Float[Array, "target batch"]]


class Regression(Method[State]):
    """Explains a response by the regulators and a column of the target's own.

    | Data | Response | Own column | Coefficients are |
    | --- | --- | --- | --- |
    | samples | the target | none | standardised |
    | time series | the target, a step later | its past | standardised |
    | a screen | minus its design | the target | the A of `A Y + P = 0` |

    A target that a screen never perturbs is its own response.
    """

    centred: ClassVar[bool] = True

    def _encoded_shape(self, shape: Shape) -> Shape:
        shape = shape.lagged(1, self.name) if shape.is_lagged else shape
        return shape.at_least(3, self.name)

    def encode(self, samples: Samples) -> Samples:
        if samples.screen and (design := samples.target_design) is not None:
            x, y, perturbed = samples.sources, samples.targets, design.any(0)[None]
            response, own = jnp.where(perturbed, -design, y), jnp.where(perturbed, y, 0)
            x, response, own = map(self._in_screen, (x, response, own))
            return samples.replace(sources=x, targets=(response, own))
        if not samples.shape.is_lagged:
            samples = samples.encode(unit_length)
            return samples.replace(targets=(samples.targets, None))
        paired, past, *_ = samples.lagged()
        paired = paired.encode(unit_length)
        return paired.replace(targets=(paired.targets, unit_length(past)))

    def _in_screen(self, x: Array) -> Array:
        """Keep the data's units: a column's length becomes its deviation."""
        return (x - x.mean(0)[None] if self.centred else x) / len(x) ** 0.5

    @abc.abstractmethod
    def coefficients(self, state: State, samples: Samples) -> Coefficients:
        """Those of the regulators, and of each target's own column."""

    def weigh(
        self, state: State, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        return self.coefficients(state, samples)[0]


def coefficient_unit(samples: Samples) -> Float[Array, ""]:
    """In a screen, larger changes make smaller coefficients."""
    return 1 / lengths(samples.sources).max().clip(1)


def lengths(x: Float[Array, "sample *gene"]) -> Float[Array, " *gene"]:
    """The length of each column, or 1 if it is zero."""
    # `fold` would keep a copy of a long table.
    squares = (x * x).sum(0) if x.size > _LONG_TABLE else fold(jnp.add, x * x)
    return jnp.sqrt(jnp.where(squares > 0, squares, 1))


class Ridge(Regression["_Solver"]):
    """Least squares with a penalty on the squares of the standardised coefficients.

    Args:
        penalty: The lambda of `(Z'Z / n + lambda I)^-1 Z'y / n`.
    """

    penalty: float = eqx.field(static=True, default=0.01)

    traits = Traits(by_target=True, resolution=1e-5, unit=coefficient_unit, signed=True)

    def __check_init__(self) -> None:
        require_range("penalty", self.penalty, 0, 1e12)

    def cost(self, shape: Shape) -> Cost:
        shape = self._encoded_shape(shape)
        size = shape.samples + shape.sources
        return Cost(shape, 24 * size, size * (5 + shape.sources / 10))

    def init(self, samples: Samples) -> "_Solver":
        x = samples.sources
        scale = lengths(x) if self.centred else jnp.ones_like(x[0])
        return _Solver(samples, scale, self.penalty)

    def coefficients(self, state: "_Solver", samples: Samples) -> Coefficients:
        (response, own), scale = samples.targets, state.scale
        fitted = state.fit(response, samples)
        if own is None:
            return fitted / scale[:, None], jnp.zeros_like(response[0])

        assert state.x is not None
        # The own column enters by what the regulators leave of it. Where they leave
        # nothing, the smallest coefficients win, as under a vanishing penalty.
        own_scale = lengths(own) if self.centred else jnp.ones_like(own[0])
        own = own / own_scale[None]
        shared = state.fit(own, samples)
        left = own - product(state.x, shared)
        left_squares = fold(jnp.add, left * left)
        apart = left_squares > _RANK**2 * fold(jnp.add, own * own)
        penalty = self.penalty or jnp.where(apart, 0, 1).astype(own.dtype)
        overlap = fold(jnp.add, left * (response - product(state.x, fitted)))
        overlap += penalty * fold(jnp.add, shared * fitted)
        size = left_squares + penalty * (1 + fold(jnp.add, shared * shared))
        weight = overlap / size
        return (fitted - shared * weight[None]) / scale[:, None], weight / own_scale


class LeastSquares(Ridge):
    """The best fit with the smallest coefficients; for a screen, `A = -P pinv(Y)`."""

    centred: ClassVar = False

    def __init__(self) -> None:
        self.penalty = 0.0

    @property
    def name(self) -> str:
        return "least_squares"


class _Solver(eqx.Module):
    """One decomposition of the regulators, for targets that each leave one out."""

    scale: Float[Array, "source #batch"]
    # Divided by the scale, and kept only if the targets have a column of their own.
    x: Float[Array, "sample source #batch"] | None
    # Takes a response to its coefficients; after `first` has, if there is one.
    inverse: Float[Array, "source row #batch"]
    first: Float[Array, "sample source #batch"] | None
    # For each regulator that may be a target: its id, and how to do without it.
    ids: UInt32[Array, " own"]
    itself: Bool[Array, "source own 1"]
    shift: Float[Array, "source own #batch"]
    n_aligned: int = eqx.field(static=True)  # Of the targets, if `own` is those.

    def __init__(self, samples: Samples, scale: Array, penalty: float) -> None:
        x, (n, n_sources, n_targets, timeline, screen, _) = (
            samples.sources,
            samples.shape,
        )
        # The Gram matrix spares several copies of a long table. It squares the errors,
        # which a penalty keeps small.
        by_gram = penalty >= 1e-3 and n > 4 * n_sources and n * n_sources > _LONG_TABLE
        matrix = (
            cross(x, x) / (scale[:, None] * scale[None]) if by_gram else x / scale[None]
        )
        parts = each(lambda x: jnp.linalg.svd(x, False), jnp.moveaxis(matrix, -1, 0))
        u, s, vt = (jnp.moveaxis(part, 0, -1) for part in parts)
        kept = s > (0 if penalty else _RANK) * s[:1]
        squares = s if by_gram else s * s
        gain = jnp.where(kept, 1 / jnp.where(kept, squares + penalty, 1), 0)[:, None]
        v = vt.swapaxes(0, 1)
        self.scale, self.x = scale, x / scale[None] if timeline or screen else None
        back = vt / scale[None] if by_gram else s[:, None] * u.swapaxes(0, 1)
        self.inverse, self.first = product(v, gain * back), x if by_gram else None

        # The cheapest way to give a coefficient up: within the null space if the gene
        # is redundant, and otherwise along its column of the inverse Gram matrix.
        self.n_aligned = n_targets if n_targets <= n_sources else 0
        self.ids = samples.target_ids if self.n_aligned else samples.source_ids
        itself = self.itself = (
            samples.source_ids[:, None, None] == self.ids[None, :, None]
        )
        own = jnp.broadcast_to(itself, (*itself.shape[:2], x.shape[2])).astype(x.dtype)
        loadings = jnp.where(kept[:, None], product(vt, own), 0)
        free, costly = own - product(v, loadings), product(v, gain * loadings)
        redundant = fold(jnp.add, free * free) > (1000 * jnp.finfo(x.dtype).eps) ** 2
        shift = jnp.where(redundant[None], free + penalty * costly, costly)
        at_own = at_itself(itself, shift)
        self.shift = shift / jnp.where(at_own > 0, at_own, 1)

    def fit(self, y: Float[Array, "sample target batch"], samples: Samples) -> Weights:
        y = y if self.first is None else cross(self.first, y)
        everything = product(self.inverse, y)
        if y.shape[1] == self.n_aligned:
            return everything - self.shift * at_itself(samples.itself, everything)
        is_target = self.ids[:, None] == samples.target_ids[None]
        places = jnp.where(is_target.any(1), is_target.argmax(1), y.shape[1])
        own = everything[:, places.clip(max=y.shape[1] - 1)]
        own -= self.shift * at_itself(self.itself, own)
        return everything.at[:, places].set(own, mode="drop")
