"""A smooth stand-in for the edge rank score, as a function of the stimulus.

It follows a sweep: noisy trajectories, nulls that mix the 36 built-in circuits,
correlations, and ranks. Only the comparisons differ, being sigmoids and not steps.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from ..core.samples import varies
from ..simulation.five_node import TIMES, Network, rates
from ..simulation.motifs import GENES
from ..simulation.noise import add_noise
from ..simulation.solver import integrate_evenly
from ..study.circuits import N_MEMBERS
from .circuits import Stack

N_POINTS, N_NULLS = 8, 16  # In one draw.
_STEPS_PER_SAMPLE = 4
_STEP_SIZE = TIMES[1] / _STEPS_PER_SAMPLE
# Weights are compared as Fisher's z, since correlations crowd together near 1.
_Z_WIDTH, _RANK_WIDTH = 0.2, 1.0
_MOST_CORRELATION = 1 - 1e-6


class Landscape(eqx.Module):
    """All that a stimulus is judged on. The built-in circuits come first."""

    stacks: tuple[Stack, ...]
    k: Float[Any, "2 point"]
    resting: Float[Any, "gene circuit point"]
    shares: Float[Any, "circuit edge"]  # Each edge's part in the score.
    noise: Float[Any, ""]
    lag: int = eqx.field(static=True)
    rows: tuple[int, int] = eqx.field(static=True)  # The samples that are used.


class Dose(NamedTuple):
    """A stimulus as the stand-in takes it."""

    signal: Float[Any, " step"]  # The mean over each step of the solver.
    stimulated: Float[Any, " gene"]


class Draws(NamedTuple):
    """The kinetics, noise and nulls of one estimate."""

    points: Int[Any, " point"]
    noise: Float[Any, "time gene circuit point"]
    members: Int[Any, "time gene null point"]

    @classmethod
    def of(cls, landscape: Landscape, rng: np.random.Generator) -> "Draws":
        """Drawn on the host, since `jax.random` is slow to compile and to run."""
        cells = len(range(*landscape.rows)), len(GENES)
        _, n_circuits, n_points = landscape.resting.shape
        return cls(
            rng.integers(n_points, size=N_POINTS, dtype=np.int32),
            rng.standard_normal((*cells, n_circuits, N_POINTS)),
            rng.integers(N_MEMBERS, size=(*cells, N_NULLS, N_POINTS), dtype=np.int32),
        )


def edges(lag: int) -> tuple[Int[np.ndarray, " edge"], Int[np.ndarray, " edge"]]:
    """The sources and targets that are ranked; without a lag, each pair just once."""
    compare, genes = np.not_equal if lag else np.less, np.arange(len(GENES))
    sources, targets = np.nonzero(compare.outer(genes, genes))
    return sources, targets


def overlaps(jumps: np.ndarray) -> Float[np.ndarray, "step piece"]:
    """The share of each solver step that lies in each piece of a stimulus."""
    starts = np.arange(0, TIMES[-1], _STEP_SIZE)[:, None]
    reached = (np.append(0, jumps)[None] - starts).clip(0, _STEP_SIZE)
    return np.diff(reached) / _STEP_SIZE


def responses(
    landscape: Landscape, dose: Dose, points: Int[Array, " point"]
) -> Float[Array, "time gene circuit point"]:
    """Every circuit's noise-free trajectory at these kinetics."""

    def respond(network: Network, k: Array, resting: Array) -> Array:
        network = eqx.tree_at(lambda n: n.stimulated, network, dose.stimulated)

        def field(level: Array, y: Any) -> Any:
            return rates(network, k[0], k[1], lambda _: level, jnp.zeros(()), y)

        signal = dose.signal.reshape(-1, _STEPS_PER_SAMPLE)
        later = integrate_evenly(field, tuple(resting), signal, _STEP_SIZE)
        return jnp.concatenate([resting[None], jnp.stack(later, -1)])

    parts, first = [], 0
    for stack in landscape.stacks:
        members = np.arange(stack.size).repeat(len(points))
        lanes = jnp.tile(points, stack.size)
        resting = landscape.resting[:, first + members, lanes]
        parts.append(stack.take(members).map(respond, landscape.k[:, lanes], resting))
        first += stack.size
    return jnp.concatenate(parts, -1).reshape(len(TIMES), len(GENES), -1, len(points))


def soft_ers(
    landscape: Landscape,
    dose: Dose,
    draws: Draws,
    softness: Float[Array, ""],
) -> Float[Array, ""]:
    """The mean ERS of the chosen edges, counting 0 for one that touches a flat node.

    As `softness` falls from 1 to 0, this becomes the real score.
    """
    clean = responses(landscape, dose, draws.points)[slice(*landscape.rows)]
    noisy = add_noise(clean, landscape.noise, draws.noise)
    nulls = jnp.take_along_axis(noisy, draws.members, 2, mode="promise_in_bounds")
    weights = _fisher_z(jnp.concatenate([nulls, noisy], 2), landscape.lag)

    moves = varies(jax.lax.stop_gradient(clean))
    sources, targets = edges(landscape.lag)
    live: Bool[Array, "edge circuit point"] = moves[sources] & moves[targets]
    above = _soft_step((weights[:, None] - weights[None]) / (softness * _Z_WIDTH))
    counted = live.astype(above.dtype)
    ranks = (above[:, :, N_NULLS:] * counted[None]).sum(1)
    null_ranks = jnp.einsum("efnp,fcp->necp", above[:, :, :N_NULLS], counted)
    wins = _soft_step((ranks[None] - null_ranks) / (_RANK_WIDTH * softness**0.5)).mean(
        0
    )
    return jnp.sum((wins * counted).mean(-1) * landscape.shares.T)


def _soft_step(x: Array) -> Array:
    return (1 + x * jax.lax.rsqrt(1 + x * x)) / 2


def _fisher_z(
    values: Float[Array, "time gene *batch"], lag: int
) -> Float[Array, "edge *batch"]:
    """The strength of each correlation between a source and a later target."""

    def unit(x: Array) -> Array:
        x = x - x[:1]  # A flat gene becomes exactly zero.
        x = x - x.mean(0, keepdims=True)
        squares = (x * x).sum(0, keepdims=True)
        return x * jax.lax.rsqrt(jnp.where(squares > 1e-100, squares, 1))

    earlier, later = unit(values[: len(values) - lag]), unit(values[lag:])
    correlations = (earlier[:, :, None] * later[:, None]).sum(0)[edges(lag)]
    return jnp.arctanh(_MOST_CORRELATION * jnp.abs(correlations))
