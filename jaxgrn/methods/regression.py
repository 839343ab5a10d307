"""Signed linear regressions, and the two that have a closed form."""

from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int32, UInt32

from .._xla.axes import at_itself, fold, product
from .._xla.linalg import each
from ..core.samples import Samples, Shape
from ..core.settings import require_range
from .base import Method, Workload
from .encoding import unit_length

# Directions this much weaker than the strongest are absent, in either precision.
_RANK = 1e-5

Coefficients = tuple[Float[Array, "source target batch"], Float[Array, "target batch"]]


class Regression(Method):
    """Explains a response by the regulators and a column of the target's own.

    | Data | Response | Own column | Coefficients are |
    | --- | --- | --- | --- |
    | samples | the target | none | standardised |
    | time series | the target, a step later | its past | standardised |
    | a screen | minus its design | the target | the A of `A Y + P = 0` |

    A target that a screen never perturbs is its own response.
    """

    signed: ClassVar = True
    centred: ClassVar[bool] = True

    def check(self, shape: Shape) -> Shape:
        return super().check(shape.lagged(1, self.name) if shape.is_lagged else shape)

    def prepare(self, samples: Samples) -> Samples:
        if (design := samples.target_design) is not None:
            x, y, perturbed = samples.sources, samples.targets, design.any(0)[None]
            response, own = jnp.where(perturbed, -design, y), jnp.where(perturbed, y, 0)
            x, response, own = map(self._in_screen, (x, response, own))
            return samples.replace(sources=x, targets=(response, own))
        if not samples.shape.is_lagged:
            samples = samples.encode(unit_length)
            return samples.replace(targets=(samples.targets, None))
        past = samples.swapped().lagged(1).sources
        samples = samples.lagged(1).encode(unit_length)
        return samples.replace(targets=(samples.targets, unit_length(past)))

    def resolution_in(self, prepared: Samples) -> Any:
        """In a screen, larger changes make smaller coefficients."""
        return self.resolution / (prepared.sources**2).sum(0).max().clip(1) ** 0.5

    def _in_screen(self, x: Array) -> Array:
        """Keep the data's units: a column's length becomes its deviation."""
        return (x - x.mean(0)[None] if self.centred else x) / len(x) ** 0.5

    def coefficients(self, samples: Samples) -> Coefficients:
        """Those of the regulators, and of each target's own column."""
        raise NotImplementedError

    def weigh(
        self,
        samples: Samples,
        stream: UInt32[Array, ""],
        repeats: Int32[Array, " repeat"],
    ) -> Float[Array, "source target batch"]:
        return self.coefficients(samples)[0]


def lengths(x: Float[Array, "sample *gene"]) -> Float[Array, " *gene"]:
    """The length of each column, or 1 if it is zero."""
    squares = fold(jnp.add, x * x)
    return jnp.sqrt(jnp.where(squares > 0, squares, 1))


class Ridge(Regression):
    """Least squares with a penalty on the squares of the standardised coefficients.

    Args:
        penalty: The lambda of `(Z'Z / n + lambda I)^-1 Z'y / n`.
    """

    penalty: float = eqx.field(static=True, default=0.01)

    resolution: ClassVar = 1e-5

    def __check_init__(self) -> None:
        require_range("penalty", self.penalty, 0, 1e12)

    def workload(self, shape: Shape) -> Workload:
        size = shape.samples + shape.sources
        return Workload(24 * size, size * (5 + shape.sources / 10))

    def prepare(self, samples: Samples) -> Samples:
        samples = super().prepare(samples)
        return samples.replace(solved=self._solver(samples))

    def _solver(self, samples: Samples) -> "_Solver":
        x = samples.sources
        scale = lengths(x) if self.centred else jnp.ones_like(x[0])
        return _Solver(x, scale, samples.itself, self.penalty)

    def coefficients(self, samples: Samples) -> Coefficients:
        solver, (response, own) = (
            samples.solved or self._solver(samples),
            samples.targets,
        )
        scale, fitted = solver.scale, solver.fit(response)
        if own is None:
            return fitted / scale[:, None], jnp.zeros_like(response[0])

        # The own column enters by what the regulators leave of it. Where they leave
        # nothing, the smallest coefficients win, as under a vanishing penalty.
        own_scale = lengths(own) if self.centred else jnp.ones_like(own[0])
        own = own / own_scale[None]
        shared = solver.fit(own)
        left = own - product(solver.x, shared)
        left_squares = fold(jnp.add, left * left)
        apart = left_squares > _RANK**2 * fold(jnp.add, own * own)
        penalty = self.penalty or jnp.where(apart, 0, 1).astype(own.dtype)
        overlap = fold(jnp.add, left * (response - product(solver.x, fitted)))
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

    x: Float[Array, "sample source #batch"]  # Divided by the scale.
    scale: Float[Array, "source #batch"]
    itself: Bool[Array, "source target 1"]
    inverse: Float[Array, "source sample #batch"]
    shift: Float[Array, "source target #batch"]

    def __init__(
        self,
        x: Array,
        scale: Array,
        itself: Array,
        penalty: float,
    ) -> None:
        x = x / scale[None]
        parts = each(lambda x: jnp.linalg.svd(x, False), jnp.moveaxis(x, -1, 0))
        u, s, vt = (jnp.moveaxis(part, 0, -1) for part in parts)
        kept = s > (0 if penalty else _RANK) * s[:1]
        gain = jnp.where(kept, 1 / jnp.where(kept, s * s + penalty, 1), 0)[:, None]
        v = vt.swapaxes(0, 1)
        self.x, self.scale, self.itself = x, scale, itself
        self.inverse = product(v, s[:, None] * gain * u.swapaxes(0, 1))

        # The cheapest way to give a coefficient up: within the null space if the gene
        # is redundant, and otherwise along its column of the inverse Gram matrix.
        own = jnp.broadcast_to(itself, (*itself.shape[:2], x.shape[2])).astype(x.dtype)
        loadings = jnp.where(kept[:, None], product(vt, own), 0)
        free, costly = own - product(v, loadings), product(v, gain * loadings)
        redundant = fold(jnp.add, free * free) > (1000 * jnp.finfo(x.dtype).eps) ** 2
        shift = jnp.where(redundant[None], free + penalty * costly, costly)
        at_own = at_itself(itself, shift)
        self.shift = shift / jnp.where(at_own > 0, at_own, 1)

    def fit(
        self, y: Float[Array, "sample target batch"]
    ) -> Float[Array, "source target batch"]:
        everything = product(self.inverse, y)
        return everything - self.shift * at_itself(self.itself, everything)
