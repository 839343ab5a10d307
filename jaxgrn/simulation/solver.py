"""Adaptive integration, laid out to vectorise.

The state is a tuple. A small system has a scalar for each variable, so that under
`vmap` every array is one long batch axis. Arrays in the state share their steps.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import diffrax
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from .._xla.axes import fold

Scalar = Float[Array, ""]
State = tuple[Array, ...]

_SHORTEST_STEP = 1e-14
_MAX_STEPS = 4096

# Without it, XLA recomputes all earlier stages inside every use of a later one.
_stored = jax.lax.optimization_barrier


class Accuracy(NamedTuple):
    """The error allowed in one step, and the lengths of steps.

    Near a steady state the error estimate vanishes and steps grow to the edge of
    stability, leaving a wobble the size of the tolerance. A short `longest_step`
    prevents that, and so does a tolerance that shrinks with the step's change.
    """

    relative: float
    absolute: float
    first_step: Any
    longest_step: Any
    of_change: float = 0


def _largest(x: Array) -> Array:
    return x if x.ndim == 0 else _largest(fold(jnp.maximum, x))


def _weighted_sum(weights: Sequence[float], slopes: Sequence[State]) -> tuple[Any, ...]:
    return tuple(
        sum(float(weight) * x for weight, x in zip(weights, column, strict=True))
        for column in zip(*slopes, strict=True)
    )


class _UnrolledTsit5(diffrax.AbstractAdaptiveSolver):
    """`diffrax.Tsit5` with its stages written out, not looped over a buffer."""

    term_structure: ClassVar = diffrax.ODETerm
    interpolation_cls: ClassVar = diffrax.LocalLinearInterpolation

    def order(self, terms: Any) -> int:
        return 5

    def func(self, terms: Any, t0: Any, y0: State, args: Any) -> State:
        return terms.vf(t0, y0, args)

    def init(self, terms: Any, t0: Any, t1: Any, y0: State, args: Any) -> State:
        return self.func(terms, t0, y0, args)

    def step(
        self,
        terms: Any,
        t0: Any,
        t1: Any,
        y0: State,
        args: Any,
        solver_state: State,
        made_jump: Any,
    ) -> tuple[State, State, dict[str, Any], State, Any]:
        tableau, dt = diffrax.Tsit5.tableau, t1 - t0
        slopes = [solver_state]  # The last slope of one step is the first of the next.
        for weights, node in zip(tableau.a_lower, tableau.c, strict=True):
            slope = _weighted_sum(list(weights), slopes)
            y1 = _stored(tuple(y + dt * dy for y, dy in zip(y0, slope, strict=True)))
            slopes.append(_stored(self.func(terms, t0 + float(node) * dt, y1, args)))
        error = tuple(dt * dy for dy in _weighted_sum(list(tableau.b_error), slopes))
        return y1, error, {"y0": y0, "y1": y1}, slopes[-1], diffrax.RESULTS.successful


class _EvenSteps(diffrax.AbstractStepSizeController):
    """Error control that cuts what is left of 0 to 1 into equal steps.

    Its state is the step size in real time, which carries over to the next stretch.
    """

    step_size: Scalar
    duration: Scalar
    accuracy: Accuracy

    def wrap(self, direction: Any) -> "_EvenSteps":
        return self

    def _next(self, t: Scalar, step_size: Scalar) -> Scalar:
        n_steps = jnp.ceil((1 - t) * self.duration / step_size)
        return jax.lax.stop_gradient(t + (1 - t) / jnp.maximum(n_steps, 1))

    def init(self, terms: Any, t0: Any, *_: Any) -> tuple[Scalar, Scalar]:  # type: ignore[override]
        return self._next(t0, self.step_size), self.step_size

    def adapt_step_size(
        self,
        t0: Any,
        t1: Any,
        y0: State,
        y1_candidate: State,
        args: Any,
        y_error: Any,
        error_order: Any,
        controller_state: Scalar,
    ) -> tuple[Any, Scalar, Scalar, bool, Scalar, diffrax.RESULTS]:
        rtol, atol, _, longest, of_change = self.accuracy
        if of_change:
            changes = (abs(a - b) for a, b in zip(y1_candidate, y0, strict=True))
            atol += of_change * _largest(sum(changes))  # type: ignore[arg-type, assignment]
        squared_error = sum(
            _largest((error / (atol + rtol * abs(y))) ** 2)
            for error, y in zip(y_error, y0, strict=True)
        )
        accept = squared_error <= 1
        # The error to the power -1/4, as square roots vectorise and `pow` does not.
        growth = jnp.clip(0.9 / jnp.sqrt(jnp.sqrt(jnp.sqrt(squared_error))), 0.2, 5)
        step_size = (t1 - t0) * self.duration * jnp.where(growth > 0, growth, 0.2)
        # A step that was cut short to land on the end is no reason to slow down.
        step_size = jnp.maximum(step_size, jnp.where(growth > 1, controller_state, 0))
        step_size = jax.lax.stop_gradient(jnp.minimum(step_size, longest))
        result = diffrax.RESULTS.where(
            step_size > _SHORTEST_STEP,
            diffrax.RESULTS.successful,
            diffrax.RESULTS.dt_min_reached,
        )
        t = jnp.where(accept, t1, t0)
        return accept, t, self._next(t, step_size), False, step_size, result


def integrate(
    field_between: Callable[[Scalar, Scalar], Callable[[Scalar, State], State]],
    initial: State,
    knots: Float[Array, " knot"],
    restarts: Bool[Array, " knot-1"],
    accuracy: Accuracy,
    forward_mode: bool = False,
) -> tuple[Float[Array, "knot-1 ..."], ...]:
    """The state at each knot after the first; NaN from the point of a failure on.

    `field_between(start, end)` gives the smooth vector field between two knots, so no
    step crosses a jump. Scanning over knots, unlike diffrax's `SaveAt(ts=...)`, needs
    no host callback and no scatter for each member of a batch. The step size carries
    over from one stretch to the next, except into those marked in `restarts`.
    Derivatives are in reverse mode, or else only in `forward_mode`.
    """
    adjoint = (
        diffrax.ForwardMode() if forward_mode else diffrax.RecursiveCheckpointAdjoint()
    )

    def advance(
        carry: tuple[State, Scalar], stretch: tuple[Array, ...]
    ) -> tuple[tuple[State, Scalar], State]:
        (state, step_size), (start, end, restart) = carry, stretch
        step_size = jnp.where(restart, accuracy.first_step, step_size)
        field, duration = field_between(start, end), end - start

        @jax.jit  # Traced once, though diffrax calls it dozens of times.
        def rescaled(t: Scalar, y: State, _: None) -> State:
            return tuple(duration * dy for dy in field(start + duration * t, y))

        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(rescaled),  # type: ignore[arg-type]
            _UnrolledTsit5(),
            t0=jnp.zeros_like(start),
            t1=jnp.ones_like(start),
            dt0=None,
            y0=state,
            saveat=diffrax.SaveAt(t1=True, controller_state=True),
            stepsize_controller=_EvenSteps(step_size, duration, accuracy),
            adjoint=adjoint,
            max_steps=_MAX_STEPS,
            throw=False,
        )
        solved = solution.result == diffrax.RESULTS.successful
        state = tuple(jnp.where(solved, y[0], jnp.nan) for y in solution.ys)
        return (state, solution.controller_state), state

    carry = initial, jnp.full_like(knots[0], accuracy.first_step)
    return jax.lax.scan(advance, carry, (knots[:-1], knots[1:], restarts))[1]


def integrate_evenly(
    field: Callable[[Array, State], State],
    initial: State,
    inputs: Float[Array, "stretch step"],
    step_size: float,
) -> tuple[Float[Array, "stretch ..."], ...]:
    """The state after each stretch of fixed midpoint steps, each with its own input.

    It is rough, but smooth in its arguments, and its gradient costs only a few solves.
    """

    def step(y: State, held: Array) -> tuple[State, None]:
        def moved(slopes: State, dt: float) -> State:
            return tuple(x + dt * dx for x, dx in zip(y, slopes, strict=True))

        middle = _stored(moved(field(held, y), step_size / 2))
        return moved(field(held, middle), step_size), None

    def stretch(y: State, held: Array) -> tuple[State, State]:
        y = jax.lax.scan(jax.checkpoint(step, prevent_cse=False), y, held)[0]
        return y, y

    return jax.lax.scan(stretch, initial, inputs)[1]
