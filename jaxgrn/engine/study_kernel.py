"""The compiled program of a sweep: many datasets against the nulls that they share.

A lane is one kinetic point. At each point every pair of motif and gate is compared
with the same nulls, which are therefore inferred once.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int32, UInt32

from .._xla.axes import fold, pick, rows
from .._xla.random import below, branch, draws_at
from .._xla.runtime import kernel, on_cpu
from .._xla.sorting import slack, weight_ranks
from ..core.samples import Roles, Shape, Timeline
from ..methods.base import Method
from ..scoring.tally import share_beaten
from ..simulation.noise import add_noise
from . import planning
from .kernels import single

_stored = lax.optimization_barrier

SCORES = "iw", "nw", "es", "ers"
N_MEMBERS = 36  # The built-in pairs of motif and gate, which come first.
_CPU_POINTS, _POINTS = 64, 320
# Exact weights are ranked more finely than float32 nulls: faint signals need it.
_FINER = 50


class Setup(eqx.Module):
    """What is the same for every task of one compiled program."""

    method: Method
    roles: Roles
    reported: Int32[Any, " pair"]  # The circuits that are scored.
    n_nulls: Int32[Any, ""]
    points: int = eqx.field(static=True)
    plan: planning.Plan = eqx.field(static=True)

    @property
    def n_times(self) -> int:
        assert self.roles.timeline is not None
        return self.roles.timeline.longest

    @classmethod
    def of(
        cls,
        method: Method,
        times: np.ndarray,
        n_genes: int,
        reported: np.ndarray,
        n_nulls: int,
        memory: float | None,
    ) -> "Setup":
        timeline = Timeline.of([times])
        shape = method.check(Shape(len(times), n_genes, n_genes, timeline))
        most = _CPU_POINTS if on_cpu() else _POINTS
        plan = planning.plan(method, shape, most * max(n_nulls, N_MEMBERS), memory)
        points = min(plan.batch, most)
        roles = Roles(
            np.arange(n_genes, dtype=np.uint32),
            times=times - times[0],
            timeline=timeline,
        )
        plan = plan._replace(batch=plan.batch // points * points)
        return cls(
            method,
            roles,
            reported.astype(np.int32),
            np.array(n_nulls, np.int32),
            points,
            plan,
        )


class Points(NamedTuple):
    """The simulations of a block of kinetic points."""

    levels: Float[Any, "circuit time gene point"]
    draws: Float[Any, "circuit time gene point"]
    # The levels less their first, for a device whose float32 would lose faint signals.
    changes: Float[Any, "circuit time gene point"] | None
    streams: UInt32[Any, " point"]


class Task(NamedTuple):
    points: Points
    noise: Float[Any, ""]
    first_time: Int32[Any, ""]
    hidden: Float[Any, " time"] | None
    present: Bool[Any, " gene"]  # The genes that are not flat.
    wanted: Bool[Any, " pair"]  # The pairs that have those genes at some point.
    stream: UInt32[Any, ""]  # The method's, for this replicate.


@kernel
def score_points(
    setup: Setup, task: Task
) -> Float[Array, "score pair point source target"]:
    """IW, NW, ES and ERS of each wanted pair."""
    method, n_genes, n_times = (
        setup.method,
        len(task.present),
        setup.n_times,
    )
    width, n_pairs = setup.plan.batch // setup.points, len(setup.reported)
    compare = np.less if method.symmetric else np.not_equal
    pairs = compare.outer(np.arange(n_genes), np.arange(n_genes))
    edges = np.flatnonzero(pairs).astype(np.int32)
    live = (task.present[:, None] & task.present[None]).ravel()[edges]
    times = _stored(task.first_time + jnp.arange(n_times, dtype=jnp.int32))

    def weigh(values: Float[Array, "time gene width point"], coarse: bool) -> Array:
        values = _stored(values).reshape(n_times, -1, setup.plan.batch)
        if task.hidden is not None:
            hidden = jnp.broadcast_to(
                task.hidden[times, None, None], values[:, :1].shape
            )
            values = jnp.concatenate([values, hidden.astype(values.dtype)], 1)
        samples = method.prepare(setup.roles.samples(values, task.present[:, None]))
        weights = method.weights(
            single(samples) if coarse else samples, task.stream, setup.plan.blocks
        )
        weights = jnp.abs(
            rows(_stored(weights).reshape(n_genes**2, -1), jnp.asarray(edges))
        )
        # Absent edges rank last in every network alike.
        return _stored(jnp.where(live[:, None], weights, -1))

    def measured(
        circuits: Array, exactly: bool
    ) -> Float[Array, "circuit time gene point"]:
        def cells(x: Array) -> Array:
            index = circuits[:, None] * x.shape[1] + times[None]
            return rows(x.reshape(-1, *x.shape[2:]), _stored(index))

        levels, draws, changes, _ = task.points
        noisy = add_noise(cells(levels), task.noise, cells(draws))
        if exactly and changes is not None:
            noisy = cells(changes) + cells(levels) * (
                add_noise(1, task.noise, cells(draws)) - 1
            )
        # A null mixes all motifs and gates, so it has no faint signals to lose.
        return _stored(noisy if exactly else single(noisy))

    noisy = measured(jnp.arange(N_MEMBERS, dtype=jnp.int32), exactly=False)
    queue = jnp.argsort(~task.wanted).astype(jnp.int32)

    def infer_pairs(step: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
        some = _stored(
            queue[jnp.minimum(step * width + jnp.arange(width), n_pairs - 1)]
        )
        weights = weigh(
            jnp.moveaxis(measured(setup.reported[some], exactly=True), 0, 2),
            method.coarse,
        )
        resolution = method.resolution / (_FINER if weights.dtype == jnp.float64 else 1)
        ranks = weight_ranks(weights, resolution)
        new = (
            x.reshape(len(edges), width, -1).swapaxes(0, 1)
            for x in (single(weights), ranks)
        )
        return found[0].at[some].set(next(new)), found[1].at[some].set(next(new))

    size = n_pairs, len(edges), setup.points
    start = jnp.zeros(size, jnp.float32), jnp.zeros(size, jnp.int32)
    iw, ranks = lax.fori_loop(0, -(-task.wanted.sum() // width), infer_pairs, start)

    def null_weights(numbers: Int32[Array, " width"]) -> Array:
        cells = (
            times[:, None] * noisy.shape[2]
            + jnp.arange(noisy.shape[2], dtype=jnp.int32)[None]
        )
        bits = draws_at(branch(task.points.streams[None], numbers[:, None]), cells)
        members = _stored(below(bits, N_MEMBERS))
        return weigh(pick(noisy[:, :, :, None], members), coarse=True)

    scores = jnp.stack([iw, *_against_nulls(iw, ranks, null_weights, setup)])
    scores = jnp.where(live[None, None, :, None], scores, jnp.nan)
    where = np.full(pairs.shape, -1)
    where[pairs] = np.arange(len(edges))
    where = np.maximum(where, where.T) if method.symmetric else where
    scores = _stored(scores).swapaxes(2, 3)[..., where.clip(0)]
    return jnp.where((where >= 0)[None, None, None], scores, jnp.nan)


def _against_nulls(
    iw: Float[Array, "pair edge point"],
    ranks: Int32[Array, "pair edge point"],
    null_weights: Callable[[Array], Float[Array, "edge width*point"]],
    setup: Setup,
) -> tuple[Array, Array, Array]:
    """NW, ES and ERS, from running sums."""
    width, resolution = setup.plan.batch // setup.points, setup.method.resolution
    low, high = _stored((iw - slack(iw, resolution), iw + slack(iw, resolution)))

    def add_nulls(step: Array, sums: tuple[Array, ...]) -> tuple[Array, ...]:
        numbers = _stored(step * width + jnp.arange(width, dtype=jnp.int32))
        weights = null_weights(numbers)
        null_ranks = weight_ranks(weights, resolution)
        weights, null_ranks, counted = _stored(
            (
                *(
                    x.reshape(len(x), width, -1).swapaxes(0, 1)[:, None]
                    for x in (weights, null_ranks)
                ),
                (numbers < setup.n_nulls).astype(jnp.int32)[:, None, None, None],
            )
        )

        def lead(wins: Array, losses: Array) -> Array:
            return fold(
                jnp.add, jnp.where(wins, counted, jnp.where(losses, -counted, 0))
            )

        return (
            sums[0] + fold(jnp.add, jnp.where(counted > 0, weights, 0)),
            sums[1] + lead(weights < low[None], weights > high[None]),
            sums[2] + lead(null_ranks < ranks[None], null_ranks > ranks[None]),
        )

    start = jnp.zeros_like(iw[:1]), jnp.zeros_like(ranks), jnp.zeros_like(ranks)
    total, *leads = lax.fori_loop(
        jnp.int32(0), -(-setup.n_nulls // width), add_nulls, start
    )
    # Dividing by a scalar may or may not be compiled to an inexact product.
    n_nulls = _stored(jnp.full_like(iw, setup.n_nulls))
    es, ers = (share_beaten(lead.astype(jnp.float32), n_nulls) for lead in leads)
    return total / n_nulls, es, ers
