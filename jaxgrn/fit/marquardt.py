"""Levenberg-Marquardt in a box, as an optax transformation.

It works on a batch of two-parameter problems with the batch last, so each solves its
normal equations in closed form.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

Point = Float[Array, "2 lane"]
Curvature = Float[Array, "2 2 lane"]

# Damping is in units of the cost, so a step is at most 1 / sqrt(2 damping) long.
_FIRST_DAMPING = 0.1
_LIGHT_DAMPING = 1e-3
_LEAST_DAMPING = 1e-9
_LONGEST_STEP = 2.5
_SHORTEST_STEP = 1e-7


class Search(NamedTuple):
    """The best point so far, and how far its quadratic model is trusted."""

    point: Point
    cost: Float[Array, " lane"]
    gradient: Point
    curvature: Curvature
    damping: Float[Array, " lane"]
    promised: Float[Array, " lane"]  # The fall in cost expected of the last step.
    to_gain: Float[Array, " lane"]  # The fall expected of all further steps.


def levenberg_marquardt(
    low: Point, high: Point
) -> optax.GradientTransformationExtraArgs:
    """Minimise a sum of squares, keeping each parameter from `low` to `high`.

    `update` takes the cost as `value`, and its Gauss-Newton Hessian as `curvature`.
    After a step that raised the cost, it returns to the best point for a shorter one.
    """

    def init(params: Any) -> Search:
        lanes = np.ones(params.shape[1], params.dtype)
        fields: Any = (
            params,
            np.inf * lanes,
            np.zeros(params.shape, params.dtype),
            np.zeros((2, *params.shape), params.dtype),
            _FIRST_DAMPING * lanes,
            lanes,
            np.inf * lanes,
        )
        return Search(*fields)

    def update(
        updates: Any, state: Any, params: Any = None, **extra_args: Any
    ) -> tuple[Point, Search]:
        tried = params, extra_args["value"], updates, extra_args["curvature"]
        fall = state.cost - extra_args["value"]
        better = (fall > 0) & jnp.isfinite(updates).all(0)
        point, cost, gradient, curvature = jax.tree.map(
            lambda new, old: jnp.where(jnp.broadcast_to(better, new.shape), new, old),
            tried,
            tuple(state[:4]),
        )
        kept = jnp.where(better, fall / state.promised, 0)
        factor = jnp.where(kept > 0.75, 0.2, jnp.where(kept > 0.25, 1, 3))
        damping = state.damping * jnp.where(better, factor, 10)
        damping = jnp.maximum(damping, _LEAST_DAMPING)

        blocked = jnp.where(gradient > 0, point <= low, point >= high)
        step = _newton_step(gradient, curvature, damping * cost, ~blocked)
        length = jnp.abs(step).max(0)
        step *= (_LONGEST_STEP / jnp.maximum(length, _LONGEST_STEP))[None]
        step = jnp.clip(point + step, low, high) - point
        # Heavy damping makes any step small, so what is left is judged without it.
        bold = _newton_step(gradient, curvature, _LIGHT_DAMPING * cost, ~blocked)
        to_gain = _promise(gradient, curvature, bold) * (length > _SHORTEST_STEP)
        promised = _promise(gradient, curvature, step)
        found = Search(point, cost, gradient, curvature, damping, promised, to_gain)
        return point + step - params, found

    return optax.GradientTransformationExtraArgs(init, update)


def _newton_step(
    gradient: Point,
    curvature: Curvature,
    ridge: Float[Array, " lane"],
    free: Bool[Array, "2 lane"],
) -> Point:
    first, second = jnp.where(free, gradient, 0)
    a, d = curvature[0, 0] + ridge, curvature[1, 1] + ridge
    b = jnp.where(free.all(0), curvature[0, 1], 0)
    determinant = a * d - b * b
    scale = jnp.where(determinant > 0, 1 / determinant, 0)
    return jnp.stack([b * second - d * first, b * first - a * second]) * scale[None]


def _promise(
    gradient: Point, curvature: Curvature, step: Point
) -> Float[Array, " lane"]:
    return -(step * (gradient + (curvature * step[None]).sum(1) / 2)).sum(0)
