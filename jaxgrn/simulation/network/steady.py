"""Where each experiment comes to rest.

A root finder alone could land on another fixed point, or an unstable one. So the path
is followed until a stable one is close, and only the last approach is solved for.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from ..._xla.axes import fold
from ..solver import Accuracy, Scalar, integrate
from .dynamics import Batch
from .kinetics import Kinetics, Levels, Perturbation, State

_SETTLED = 1e-9  # No level is further than this from balance in a steady state.
_CLOSE = 0.05, 3e-4  # Relative and absolute. Binding constants are 0.01 or more.
_SLOWEST_APPROACH = 0.98  # For each Newton step; any slower, and the path is quicker.
_BETWEEN_CHECKS = 2  # In lifetimes of the network's slowest molecule.
# An experiment that turns back this often, and by this much, oscillates.
_MOST_TURNS, _TURN = 40, 1e-3


class Settling(NamedTuple):
    state: State
    settled: Bool[Any, " lane"]
    time: Float[Any, " lane"]  # For how long each was followed.


def settle(kinetics: Kinetics, limit: Scalar, batch: Batch) -> Settling:
    """Follow each experiment until it settles, oscillates or reaches `limit`."""
    fastest, slowest = kinetics.lifetimes
    # The path only decides which steady state is reached, so it may be rough.
    accuracy = Accuracy(0, _SETTLED / 1000, fastest, 2 * slowest, of_change=1e-3)

    def field(_: Scalar, state: Any) -> Any:
        return kinetics.change(state, batch.perturbation)

    def is_running(carry: tuple[Settling, Array, Array]) -> Array:
        (_, settled, time), _, turns = carry
        return ~settled & (time < limit) & (turns < _MOST_TURNS)

    def advance(carry: tuple[Settling, Array, Array]) -> tuple[Settling, Array, Array]:
        last, last_move, turns = carry
        state, settled = _approach(kinetics, last.state, batch.perturbation)
        running = is_running(carry)
        span = jnp.clip(last.time.max() / 8, _BETWEEN_CHECKS * slowest, 20 * slowest)
        span = jnp.minimum(span, limit - last.time.max()) * (running & ~settled).any()
        knots, restarts = jnp.array([0, span]), jnp.ones(1, bool)
        ends = lax.cond(
            span > 0,
            lambda: integrate(lambda *_: field, state, knots, restarts, accuracy),
            lambda: tuple(z[None] for z in state),
        )
        state = _where(settled, state, (ends[0][0], ends[1][0]))
        move = state[0] - last.state[0]
        turned = fold(jnp.add, move * last_move) < -(_TURN**2)
        now = Settling(state, settled, last.time + span)
        return _where(running, (now, move, turns + turned), carry)

    still = jnp.zeros_like(batch.start[0])
    start = Settling(batch.start, still[0] > 0, still[0]), still, still[0]
    return lax.while_loop(lambda carry: is_running(carry).any(), advance, start)[0]


def _approach(
    kinetics: Kinetics, state: State, perturbation: Perturbation
) -> tuple[State, Bool[Array, " lane"]]:
    """The steady state, for each lane that is at one or close to a stable one.

    Each gene takes Newton steps on its own loop, with the others held. That converges
    only where feedback is too weak to leave the fixed point.
    """
    regulates = jnp.zeros((len(kinetics.order), 1), bool)
    regulates = regulates.at[kinetics.inputs.regulator].set(True)

    def balance(protein: Levels, network: Kinetics = kinetics) -> State:
        return network.at_rest(network.production((state[0], protein), perturbation)[0])

    def far(new: Levels, old: Levels, slack: float) -> Array:
        """Genes that regulate nothing only follow, however far they have to go."""
        return (
            ~(jnp.abs(new - old) <= slack * (_CLOSE[0] * new + _CLOSE[1])) & regulates
        )

    def gap(protein: Levels, balanced: State) -> Float[Array, " lane"]:
        """The distance from balance; infinite once the search has strayed."""
        gaps = jnp.abs(balanced[1] - protein) / (1 + protein)
        return fold(jnp.maximum, jnp.where(far(protein, state[1], 1), jnp.inf, gaps))

    # Weakening a gene's binding to itself is like lowering its protein, there alone.
    nudge = 1e-6
    log_k = kinetics.inputs.log_k + nudge * kinetics.inputs.own
    now = balance(state[1])
    weakened = balance(state[1], eqx.tree_at(lambda k: k.inputs.log_k, kinetics, log_k))
    gain = (now[1] - weakened[1]) / (nudge * state[1]).clip(1e-12)
    first_gap = gap(state[1], now)
    hopeless = fold(jnp.logical_or, (gain >= 1) | far(now[0], state[0], 4))

    def is_open(carry: tuple[Levels, State, Array, Array]) -> Array:
        *_, left, allowed = carry
        return (left > _SETTLED) & (left <= allowed) & ~hopeless

    def step(carry: tuple[Levels, State, Array, Array]) -> tuple:
        protein, balanced, _, allowed = carry
        newton = (protein + (balanced[1] - protein) / (1 - gain)).clip(0)
        protein = _where(is_open(carry), jnp.where(balanced[1] > 0, newton, 0), protein)
        balanced = balance(protein)
        return protein, balanced, gap(protein, balanced), allowed * _SLOWEST_APPROACH

    start = state[1], now, first_gap, 10 * first_gap
    _, end, left, _ = lax.while_loop(lambda carry: is_open(carry).any(), step, start)
    found = (left <= _SETTLED) & ~fold(jnp.logical_or, far(end[0], state[0], 1))
    return _where(found, end, state), found


def _where(lanes: Bool[Array, " lane"], chosen: Any, other: Any) -> Any:
    def either(a: Array, b: Array) -> Array:
        return jnp.where(jnp.broadcast_to(lanes, a.shape), a, b)

    return jax.tree.map(either, chosen, other)
