"""The LASSO: least squares with a penalty on the size of the coefficients."""

from typing import NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32

from ..._xla.axes import cross, fold, rows
from ...core.samples import Samples, Shape
from ...core.settings import require_count, require_range
from ..contract import Cost, Repeats, Stream, Traits, Weights
from ..regression import Coefficients, Regression, coefficient_unit, lengths
from .homotopy import Path, Predictors

_RANKED = 12  # Regulators ranked for each target, unless the user asks for more.
_TWINS = 1 - 1e-6


class Lasso(Regression[Array]):
    """Minimises `|y - Z b|^2 / 2n + penalty |b|_1` exactly, Z being standardised.

    `jg.lasso_path` gives the coefficients at every penalty. Identical regulators get
    the same weight.

    Args:
        penalty: With one, the weights are the coefficients. By default each is the
            penalty at which its edge enters the model, which needs no tuning.
        max_regulators: Stop a target's path once it has this many. By default 12, or
            no limit if there is a `penalty`.
    """

    penalty: float | None = eqx.field(static=True, default=None)
    max_regulators: int | None = eqx.field(static=True, default=None)

    traits = Traits(by_target=True, resolution=1e-6, unit=coefficient_unit, signed=True)

    def __check_init__(self) -> None:
        if self.penalty is not None:
            require_range("penalty", self.penalty, 0, 1e12)
        if self.max_regulators is not None:
            require_count("max_regulators", self.max_regulators, 1)

    def slots(self, shape: Shape) -> int:
        """The most predictors in a model, the target's own column included."""
        most = self.max_regulators or (_RANKED if self.penalty is None else 10**9)
        own = bool(shape.screen or shape.timeline)
        return min(min(most, shape.sources) + own, shape.samples)

    def cost(self, shape: Shape) -> Cost:
        shape = self._encoded_shape(shape)
        slots = self.slots(shape)
        held = (slots + 12) * (slots + shape.sources)
        products = shape.samples * shape.sources / 10
        time = slots * (held + 100) + products
        return Cost(shape, 4 * held, time, width=16, tiled=True)

    def coefficients(self, state: Array, samples: Samples) -> Coefficients:
        models, path = self._followed(state, samples)
        end, active, fit, shrinkage = path.segment
        cells = jnp.zeros_like(path.entered).at[jnp.arange(len(end))[:, None], active]
        dense = cells.add(fit - end[:, None] * shrinkage)
        return _by_target(models.shared(dense) / models.scale, samples)

    def weigh(
        self, state: Array, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        if self.penalty is not None:
            return self.coefficients(state, samples)[0]
        return _by_target(self._followed(state, samples)[1].entered, samples)[0]

    def _followed(self, state: Array, samples: Samples) -> tuple["Models", Path]:
        models = Models.of(*lax.stop_gradient((state, samples)))
        path = models.start(self.slots(samples.shape))
        return models, path.follow(models.gram_row, self.penalty or 0.0)


class Models(NamedTuple):
    """One regression for each target of each dataset. Its own column comes last."""

    gram: Float[Array, "dataset source source"]
    dataset: Int32[Array, " model"]
    own_row: Predictors
    correlations: Predictors
    allowed: Bool[Array, "model predictor"]
    scale: Predictors  # The length that each predictor had.
    size: Float[Array, " model"]  # That of the response.

    @classmethod
    def of(cls, x: Float[Array, "sample source #batch"], samples: Samples) -> Self:
        response, own = samples.targets
        _, n_targets, batch = response.shape
        own = jnp.zeros_like(response) if own is None else own
        scale, own_scale = lengths(x), lengths(own)
        x, own = x / scale[None], own / own_scale[None]

        def by_model(regulators: Array, own: Array) -> Array:
            regulators = jnp.broadcast_to(regulators, (len(regulators), *own.shape))
            return jnp.concatenate([regulators, own[None]]).reshape(-1, own.size).T

        squares = fold(jnp.add, own * own)
        return cls(
            jnp.moveaxis(cross(x, x), -1, 0),
            jnp.tile(jnp.arange(batch, dtype=jnp.int32) % x.shape[2], n_targets),
            by_model(cross(x, own), squares),
            by_model(cross(x, response), fold(jnp.add, own * response)),
            by_model(samples.candidates, squares > 0),
            by_model(scale[:, None], own_scale),
            lengths(response).ravel(),
        )

    def start(self, n_slots: int) -> Path:
        return Path.start(self.correlations, self.allowed, self.size, n_slots)

    def gram_row(self, chosen: Int32[Array, " model"]) -> Predictors:
        n = self.gram.shape[1]
        row = rows(self.gram.reshape(-1, n), self.dataset * n + chosen.clip(0, n - 1))
        with_own = jnp.take_along_axis(self.own_row, chosen[:, None], 1)
        row = jnp.concatenate([row, with_own], 1)
        return jnp.where(chosen[:, None] == n, self.own_row, row)

    def shared(
        self, coefficients: Float[Array, "*penalty model predictor"]
    ) -> Float[Array, "*penalty model predictor"]:
        """Spread each coefficient evenly over the regulators that are identical."""
        twins = jnp.where(jnp.abs(self.gram) > _TWINS, jnp.sign(self.gram), 0)

        def summed(values: Array, weights: Array) -> Array:
            grouped = values.reshape(*values.shape[:-2], -1, *weights.shape[:2])
            total = jnp.einsum(
                "...di,dij->...dj", grouped, weights, precision="highest"
            )
            return total.reshape(values.shape)

        allowed = self.allowed[:, :-1].astype(twins.dtype)
        share = allowed / summed(allowed, jnp.abs(twins)).clip(1)
        spread = summed(coefficients[..., :-1], twins)
        return coefficients.at[..., :-1].set(
            spread * jnp.broadcast_to(share, spread.shape)
        )


def _by_target(values: Predictors, samples: Samples) -> Coefficients:
    values = values.T.reshape(-1, samples.shape.targets, samples.batch)
    return values[:-1], values[-1]
