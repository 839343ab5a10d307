"""Time courses of a batch of experiments on one network, with or without noise."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, UInt32

from ..._xla.random import branch, normal
from ..profiles import Stimulus
from ..solver import Accuracy, Scalar, integrate
from .kinetics import Kinetics, Perturbation, State


class Batch(NamedTuple):
    """Experiments that are integrated together."""

    start: State
    perturbation: Perturbation
    streams: UInt32[Any, " lane"]


class Schedule(NamedTuple):
    """When the perturbation acts, and when to record the state."""

    knots: Float[Any, " knot"]  # Every time of sampling, and every jump.
    stimulus: Stimulus
    pace: Float[Any, ""]  # The stimulus's time in one unit of the network's.

    def between(self, start: Scalar, end: Scalar) -> Callable[[Scalar], Scalar]:
        """The strength of the perturbation, which is zero before time 0."""
        # From the stretch's middle, as rounding may move a scaled jump past an end.
        inset = 1e-9 * (end - start)
        signal = self.stimulus.between(
            *(t * self.pace for t in (start + inset, end - inset))
        )
        return lambda t: jnp.where(start < 0, 0, signal(t * self.pace))


def follow(kinetics: Kinetics, schedule: Schedule, batch: Batch) -> tuple[Array, ...]:
    """The state at each knot after the first."""
    fastest, slowest = kinetics.lifetimes

    def field_between(start: Scalar, end: Scalar) -> Callable:
        strength = schedule.between(start, end)
        return lambda t, z: kinetics.change(z, batch.perturbation.at(strength(t)))

    restarts = jnp.zeros(len(schedule.knots) - 1, bool)
    accuracy = Accuracy(1e-8, 1e-10, fastest / 10, slowest)
    return integrate(field_between, batch.start, schedule.knots, restarts, accuracy)


def jitter(
    kinetics: Kinetics, schedule: Schedule, amplitude: Scalar, batch: Batch
) -> tuple[Array, ...]:
    """`follow` with molecular noise: dz = (V - D) dt + amplitude sqrt(V + D) o dW.

    The scheme is GeneNetWeaver's: Milstein's without derivatives, kept above zero.
    """
    longest = kinetics.lifetimes[0] / 7  # One time unit, at its shortest half-life.
    decay = jnp.stack(kinetics.decay)
    molecules = 2 * kinetics.order[None] + jnp.arange(2, dtype=jnp.int32)[:, None]
    streams = branch(batch.streams[None, None], molecules[..., None])

    def advance(z: Array, stretch: tuple[Array, ...]) -> tuple[Array, Array]:
        number, start, end = stretch
        n_steps = jnp.ceil((end - start) / longest)
        h, strength = (end - start) / n_steps, schedule.between(start, end)

        def step(i: Array, z: Array) -> Array:
            perturbation = batch.perturbation.at(strength(start + (i + 0.5) * h))
            made = functools.partial(kinetics.production, perturbation=perturbation)

            def rates(z: Array) -> tuple[Array, Array]:
                gain, loss = jnp.stack(made((z[0], z[1]))), decay * z
                return gain - loss, amplitude * jnp.sqrt((gain + loss).clip(0) * h)

            drift, spread = lax.optimization_barrier(rates(z))
            w = lax.optimization_barrier(normal(branch(streams, branch(0, number, i))))
            mean = z + h * drift
            curve = (rates(mean + spread)[1] - spread) / 2
            return (mean + (spread + curve * w) * w).clip(0)

        z = lax.fori_loop(0, n_steps.astype(int), step, z)
        return z, z

    knots = schedule.knots
    stretches = jnp.arange(len(knots) - 1), knots[:-1], knots[1:]
    path = lax.scan(advance, jnp.stack(batch.start), stretches)[1]
    return path[:, 0], path[:, 1]
