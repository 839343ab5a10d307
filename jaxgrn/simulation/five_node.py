"""The five-node model: its equations, and one trajectory of it."""

import functools
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from .._xla.programs import compiled
from ..core.naming import lookup
from .gates import Gate, Rule
from .motifs import GATE_NODE, GENES, Motif
from .parameters import Numbers, as_numbers
from .profiles import Profile, Signal, Stimulus
from .solver import Accuracy, Scalar, State, integrate

STIMULATED = ("AB", "A", "B")
# By bits of precision.
_ACCURACY = {64: Accuracy(1e-8, 1e-10, 0.01, 2.5), 32: Accuracy(1e-6, 1e-8, 0.01, 2.5)}

TIMES = tuple(0.5 * sample for sample in range(21))
EQUILIBRATION_TIME = 100.0

_EDGE_STRENGTH = 0.5
_DECAY_RATE = 0.5


def stimulated_name(stimulated: str) -> str:
    """The standard spelling of a stimulus target."""
    return lookup(stimulated, {name: name for name in STIMULATED}, "stimulus target")


class Network(eqx.Module):
    """All but the kinetics, as unnamed data: built-in networks compile as one."""

    weights: Numbers
    rule: Rule
    stimulated: Numbers
    stimulus: Stimulus

    def __init__(
        self,
        motif: str | Motif,
        gate: str | Gate,
        stimulated: str,
        profile: str | Profile,
    ) -> None:
        targets = stimulated_name(stimulated)
        self.weights = _EDGE_STRENGTH * Motif.of(motif).adjacency
        self.rule = Gate.of(gate).rule
        self.stimulated = np.array([gene in targets for gene in GENES], dtype=float)
        self.stimulus = Profile.of(profile).stimulus


def _saturate(x: Scalar) -> Scalar:
    return x / (1 + x)


def rates(
    network: Network, k_a: Scalar, k_b: Scalar, signal: Signal, t: Scalar, y: State
) -> State:
    """The model's equations: how fast each node changes under the stimulus `signal`."""
    stimulus = signal(t)

    def production(node: int) -> Scalar:
        if node == GATE_NODE:
            return network.rule(_saturate(k_a * y[0]), _saturate(k_b * y[1]))
        parents = sum(network.weights[source, node] * x for source, x in enumerate(y))
        return _saturate(parents + network.stimulated[node] * stimulus)

    return tuple(
        jnp.asarray(production(node), level.dtype) - _DECAY_RATE * level
        for node, level in enumerate(y)
    )


def solve(
    network: Network,
    k_a: Scalar,
    k_b: Scalar,
    initial: Float[Array, " gene"],
    wait: Scalar,
    times: Float[Array, " time"] | tuple[float, ...] = TIMES,
    accuracy: Accuracy | None = None,
    forward_mode: bool = False,
) -> Float[Array, "time gene"]:
    """One trajectory, in the precision of `k_a`; all NaN if the solve fails.

    The stimulus begins once the levels `initial` have settled for the time `wait`.
    `times` start at 0 and never fall.
    """
    dtype = k_a.dtype
    network = jax.tree.map(
        lambda x: jnp.asarray(x, dtype) if eqx.is_inexact_array(x) else x, network
    )

    def field_between(start: Scalar, end: Scalar) -> Callable[[Scalar, State], State]:
        signal = network.stimulus.between(jnp.maximum(start, 0), jnp.maximum(end, 0))

        def silent_before_zero(t: Scalar) -> Scalar:
            return jnp.where(start < 0, 0, signal(t))

        return functools.partial(rates, network, k_a, k_b, silent_before_zero)

    times = jnp.asarray(times, dtype)
    jumps = jnp.minimum(network.stimulus.jumps, times[-1])
    knots = jnp.sort(jnp.concatenate([-wait[None], times, jumps]))
    # Restarting at 0 makes the response the same however its resting state was found.
    accuracy = accuracy or _ACCURACY[jnp.finfo(dtype).bits]
    states = integrate(
        field_between, tuple(initial), knots, knots[:-1] == 0, accuracy, forward_mode
    )
    samples = jnp.searchsorted(knots[1:], times, method="compare_all")
    values = jnp.stack([levels[samples] for levels in states], axis=-1)
    valid = jnp.isfinite(states[0][-1]) & (k_a >= 0) & (k_b >= 0)
    return jnp.where(valid, values, jnp.nan)


_compiled_solve = compiled(solve)


def trajectory(
    motif: str | Motif,
    gate: str | Gate,
    stimulated: str,
    k_a: Float[ArrayLike, ""],
    k_b: Float[ArrayLike, ""],
    profile: str | Profile = "step",
) -> Float[Array, "time gene"]:
    """Simulate nodes A to E at t = 0, 0.5, ..., 10, from their resting state.

    Works under `jit`, `vmap` and `grad`, in the precision of `k_a` and `k_b`. The
    model is that of Muldoon et al. 2019; see `simulate` for labelled landscapes.

    Args:
        motif: A name such as `"FFFB"`, or a `Motif`.
        gate: A name such as `"OR"`, or a `Gate`.
        stimulated: `"A"`, `"B"` or `"AB"`.
        k_a: How readily A saturates the gate; a scalar, 0 or more.
        k_b: The same for B.
        profile: A name such as `"ramp_up"`, or a `Profile`.

    Returns:
        Levels as [time, gene]. All are NaN if the solve fails or a traced k is invalid.
    """
    network = Network(motif, gate, stimulated, profile)
    start = np.zeros(len(GENES)), EQUILIBRATION_TIME
    numbers = _scalar(k_a, "k_a"), _scalar(k_b, "k_b"), *start
    dtype = jnp.promote_types(jnp.result_type(k_a, k_b, float), jnp.float32)
    k_a, k_b, state, wait = (jnp.asarray(x, dtype) for x in numbers)
    return _compiled_solve(network, k_a, k_b, state, wait)


def _scalar(k: Any, name: str) -> Numbers:
    value = as_numbers(k, name)
    if value.ndim:
        raise ValueError(
            f"`{name}` must be a scalar, got shape {value.shape}. For many values use "
            "`jax.vmap`, or `simulate`."
        )
    return value
