"""The exact LASSO path in Gram space, for many regressions at once.

The path is linear between knots, at which one predictor enters or leaves (Osborne et
al. 2000). Either event is a rank-one change to the inverse of the active predictors'
Gram matrix, which is kept in a fixed number of slots.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32

from ..._xla.axes import along, fold

Predictors = Float[Array, "model predictor"]
Slots = Float[Array, "model slot"]


class Segment(NamedTuple):
    """A stretch of path, on which the coefficients are `fit - penalty * shrinkage`."""

    end: Float[Array, " model"]  # The lowest penalty at which it holds.
    active: Int32[Array, "model slot"]  # -1 in an empty slot.
    fit: Slots
    shrinkage: Slots


class Path(NamedTuple):
    """Each regression's place on its path.

    A predictor's correlation with the residual is `unexplained + penalty * slope`.
    """

    segment: Segment
    signs: Slots
    inverse: Float[Array, "model slot slot"]
    gram: Float[Array, "model slot predictor"]
    unexplained: Predictors
    slope: Predictors
    waiting: Bool[Array, "model predictor"]
    entered: Predictors  # The penalty at which each first entered, with its sign.
    noise: Float[Array, "model 1"]
    done: Bool[Array, " model"]

    @classmethod
    def start(
        cls, correlations: Predictors, allowed: Array, size: Array, n_slots: int
    ) -> Self:
        """The empty model, given predictors of length one and responses of `size`."""
        (models, n), dtype = correlations.shape, correlations.dtype
        empty = jnp.zeros((models, n_slots), dtype)
        top = jnp.full(models, jnp.inf, dtype)
        return cls(
            Segment(top, jnp.full(empty.shape, -1, jnp.int32), empty, empty),
            empty,
            jnp.zeros((models, n_slots, n_slots), dtype),
            jnp.zeros((models, n_slots, n), dtype),
            correlations,
            jnp.zeros_like(correlations),
            allowed,
            jnp.zeros_like(correlations),
            _rounding(correlations) * size[:, None],
            jnp.zeros(models, bool),
        )

    def advance(
        self, gram_row: Callable[[Array], Predictors], floor: float
    ) -> tuple["Path", Segment]:
        """Pass the next knot above `floor`; also give the segment that ends there."""
        before, active, fit, shrinkage = self.segment
        sign, size = jnp.sign(self.unexplained), jnp.abs(self.unexplained)
        gap = jnp.maximum(1 - sign * self.slope, _rounding(size))
        entries = jnp.where(self.waiting & (size > self.noise), size / gap, 0)
        fading = shrinkage * self.signs < 0
        exits = jnp.where(fading, fit / jnp.where(fading, shrinkage, 1), 0)
        (entry, chosen), (exit, leaving) = _largest(entries), _largest(exits)
        emptiest, free = _largest(-active)
        end = jnp.minimum(jnp.maximum(jnp.maximum(entry, exit), floor), before)
        end = jnp.where(self.done, before, end)
        enters = entry >= exit
        done = self.done | (end <= floor) | (enters & (emptiest < 1))
        passed = Segment(end, active, fit, shrinkage)

        model = jnp.arange(len(end))
        slot = jnp.where(enters, free, leaving)
        chosen = jnp.where(enters, chosen, active[model, leaving])
        in_slot = _marked(slot, active.shape[1])
        row, unit = (
            gram_row(lax.optimization_barrier(chosen)),
            in_slot.astype(fit.dtype),
        )
        held = active >= 0
        probe = along(lax.optimization_barrier(row), active.clip(0), axis=1)
        probe = jnp.where(held, jnp.where(enters[:, None], probe, unit), 0)
        step = jnp.where(held, _combined(probe, self.inverse), 0)
        step = lax.optimization_barrier(jnp.where(enters[:, None], unit - step, step))
        gram = self.gram.at[model, slot].set(row, mode="promise_in_bounds")
        column = _combined(step, gram)
        pivot = jnp.where(enters, column[model, chosen], -step[model, slot])
        # A predictor that the active ones span is passed over.
        moves = ~done & (~enters | (pivot > _rounding(pivot)))
        gain = jnp.where(moves, 1 / jnp.where(moves, pivot, 1), 0)
        new_sign = sign[model, chosen]
        gained = jnp.where(enters, self.unexplained[model, chosen], fit[model, slot])
        turned = jnp.where(
            enters, new_sign - self.slope[model, chosen], shrinkage[model, slot]
        )
        gained, turned, scaled = lax.optimization_barrier(
            ((gain * gained)[:, None], (gain * turned)[:, None], gain[:, None] * step)
        )

        def changed(slots: Array, entering: Array, vacant: float) -> Array:
            new = jnp.where(enters, entering, vacant)[:, None]
            return jnp.where(in_slot & moves[:, None], new, slots)

        def updated(slots: Array, amount: Array) -> Array:
            return jnp.where(active >= 0, slots + step * amount, 0)

        active = changed(active, chosen, -1)
        # Twins enter together, though only one takes a slot.
        arriving = entries >= (entry * (1 - 30 * _rounding(entry)))[:, None]
        arriving &= (moves & enters)[:, None] & (self.entered == 0)
        is_chosen = _marked(chosen, size.shape[1]) & ~done[:, None]
        path = Path(
            Segment(end, active, updated(fit, gained), updated(shrinkage, turned)),
            changed(self.signs, new_sign, 0),
            self.inverse + scaled[:, :, None] * step[:, None],
            gram,
            self.unexplained - column * gained,
            self.slope + column * turned,
            jnp.where(is_chosen, ~enters[:, None], self.waiting),
            jnp.where(arriving, sign * end[:, None], self.entered),
            self.noise,
            done,
        )
        return path, passed

    def follow(self, gram_row: Callable[[Array], Predictors], floor: float) -> "Path":
        """Go down to the penalty `floor`, or until the slots are full."""
        most = MAX_KNOTS_PER_SLOT * self.signs.shape[1]
        return lax.while_loop(
            lambda state: (state[0] < most) & ~state[1].done.all(),
            lambda state: (state[0] + 1, state[1].advance(gram_row, floor)[0]),
            (0, self),
        )[1]


# Paths have one to three; rounding could make one circle for ever.
MAX_KNOTS_PER_SLOT = 20


def _rounding(x: Array) -> float:
    return 32 * float(jnp.finfo(x.dtype).eps)


def _marked(index: Int32[Array, " model"], n: int) -> Bool[Array, "model n"]:
    return index[:, None] == jnp.arange(n, dtype=jnp.int32)[None]


def _largest(x: Array) -> tuple[Array, Int32[Array, " model"]]:
    x = lax.optimization_barrier(x)
    top = x.max(1)
    places = lax.broadcasted_iota(jnp.int32, x.shape, 1)
    return top, jnp.where(x == top[:, None], places, x.shape[1] - 1).min(1)


def _combined(weights: Slots, rows: Float[Array, "model slot n"]) -> Array:
    return fold(jnp.add, lax.optimization_barrier(weights)[:, :, None] * rows, 1)
