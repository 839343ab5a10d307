"""Many least-squares fits at once: any mix of circuits, starts and bounds."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

from .._xla.runtime import current_device, kernel, run_tasks
from ..simulation.five_node import Network, solve
from ..simulation.motifs import GENES
from ..simulation.solver import Accuracy, Scalar
from .circuits import Stack
from .marquardt import Point, Search, levenberg_marquardt
from .observations import Targets

MAX_ITERATIONS = 80
# A fit ends with this share of its cost left to gain, or of its lag behind the best.
_OF_COST, _OF_LAG = 1e-6, 1e-3
# Looser than a simulation's, and still well under the least noise that a fit assumes.
_ACCURACY = Accuracy(1e-5, 1e-9, 0.01, 2.5)
# Starts whose next steps land this close, in log k, are bound for the same minimum.
_SAME_BASIN = 0.25
# Every batch is padded to this, so nothing recompiles and a fit rounds alike in all.
_LANES = {"cpu": 64, "other": 1024}


class Lanes(NamedTuple):
    """One fit on each position of the last axis. Rates are natural logarithms."""

    trial: Point
    low: Point
    high: Point
    search: Search
    levels: Float[Array, "time gene lane"]  # At the best point.


class Fits(NamedTuple):
    log_k: Float[np.ndarray, "2 *fit"]
    cost: Float[np.ndarray, " *fit"]  # Infinite if the model could not be solved.
    converged: Bool[np.ndarray, " *fit"]
    levels: Float[np.ndarray, "time gene *fit"]

    def best(self) -> "Fits":
        """Of fits laid out as [circuit, start], each circuit's best."""
        circuits = np.arange(len(self.cost))
        return Fits(*(x[..., circuits, self.cost.argmin(1)] for x in self))


@kernel
def iterate(
    stack: Stack,
    members: Int[Array, " lane"],
    wait: Scalar,
    targets: Targets,
    lanes: Lanes,
) -> Lanes:
    """Solve each lane's model with its sensitivities, and take one step."""

    def trajectory(network: Network, k: Float[Array, "2"]) -> Array:
        start = jnp.zeros(len(GENES))
        return solve(network, k[0], k[1], start, wait, targets.times, _ACCURACY, True)

    # Each lane is solved twice, once for the derivative by each rate. That repeats some
    # arithmetic, but keeps every array one long axis, which is faster.
    width = len(members)
    twice = stack.take(jnp.tile(members, 2))
    levels, slopes = jax.jvp(
        lambda log_k: twice.map(trajectory, jnp.exp(log_k)),
        (jnp.tile(lanes.trial, (1, 2)),),
        (jnp.eye(2).repeat(width, 1),),
    )
    levels, slopes = levels[..., :width], jnp.stack(jnp.split(slopes, 2, -1))

    def residuals(levels: Array) -> Float[Array, "cell lane"]:
        misses = jnp.arcsinh(levels / targets.floor) - targets.means[..., None]
        return (jnp.sqrt(targets.counts)[..., None] * misses).reshape(-1, width)

    misses, differential = jax.linearize(residuals, levels)
    jacobian = jax.vmap(differential)(slopes)
    updates, search = levenberg_marquardt(lanes.low, lanes.high).update(
        2 * (jacobian * misses[None]).sum(1),
        lanes.search,
        lanes.trial,
        value=(misses**2).sum(0) + targets.scatter,
        curvature=2 * (jacobian[:, None] * jacobian[None]).sum(2),
    )
    moved = optax.apply_updates(lanes.trial, updates)
    improved = search.cost < lanes.search.cost  # type: ignore[union-attr]
    return lanes._replace(
        trial=optax.projections.projection_box(moved, lanes.low, lanes.high),
        search=search,
        levels=jnp.where(improved[None, None], levels, lanes.levels),
    )


def begin(targets: Targets, start: Any, low: Any, high: Any) -> Any:
    """Lanes that have yet to try their starts, as writable arrays on the host."""
    search: Any = levenberg_marquardt(low, high).init(start)
    levels: Any = np.full((*targets.means.shape, start.shape[1]), np.nan)
    return jax.tree.map(np.array, Lanes(start, low, high, search, levels))


def _worth_a_step(search: Any) -> Bool[np.ndarray, " lane"]:
    solved = np.isfinite(search.cost)
    lag = search.cost - search.cost.min(where=solved, initial=np.finfo(float).max)
    return solved & (search.to_gain > _OF_COST * search.cost + _OF_LAG * lag)


def _overtaken(lanes: Any, n_starts: int) -> Bool[np.ndarray, " lane"]:
    points, costs = (
        lanes.trial.reshape(2, -1, n_starts),
        lanes.search.cost.reshape(-1, n_starts),
    )
    beside = np.abs(points[..., None] - points[:, :, None]).max(0) < _SAME_BASIN
    return (beside & (costs[:, None] < costs[..., None])).any(-1).ravel()


@dataclasses.dataclass(frozen=True)
class Fitter:
    """Fits circuits, known by their positions in `stacks`, to one dataset."""

    stacks: Sequence[tuple[np.ndarray, Stack]]
    waits: Float[np.ndarray, " circuit"]
    targets: Targets

    def __call__(
        self,
        circuits: Int[np.ndarray, " *fit"],
        starts: Float[np.ndarray, "2 *fit"],
        low: Any,
        high: Any,
        *,
        rivals: bool = False,
    ) -> Fits:
        """Run every fit to convergence. The arguments broadcast.

        With `rivals`, the last axis holds starts of one problem, and a start stops
        once it is beside a better one.
        """
        shape = np.broadcast_shapes(circuits.shape, starts.shape[1:])
        circuits = np.broadcast_to(circuits, shape).ravel()
        box = [
            np.broadcast_to(x, (2, *shape)).reshape(2, -1) for x in (starts, low, high)
        ]
        width = _LANES.get(current_device().platform, _LANES["other"])
        lanes = begin(self.targets, *box)
        running = np.ones(len(circuits), bool)
        for _ in range(MAX_ITERATIONS):
            self._advance(lanes, circuits, running, width)
            running &= _worth_a_step(lanes.search)
            if rivals:
                running &= ~_overtaken(lanes, shape[-1])
            if not running.any():
                break
        search = lanes.search
        found = search.point, search.cost, ~running, lanes.levels
        return Fits(*(x.reshape(*x.shape[:-1], *shape) for x in found))

    def _advance(
        self, lanes: Lanes, circuits: np.ndarray, running: np.ndarray, width: int
    ) -> None:
        """Step the running lanes in place, repacked so that none waits for another."""

        def step(task: tuple[Stack, np.ndarray, np.ndarray]) -> Lanes:
            stack, members, chosen = task
            some = jax.tree.map(lambda x: x.take(chosen, -1), lanes)
            wait = np.array(self.waits[circuits[chosen]].max())
            return iterate(stack, members, wait, self.targets, some)

        def store(chosen: np.ndarray, whole: np.ndarray, part: np.ndarray) -> None:
            whole[..., chosen] = part

        tasks = []
        for members, stack in self.stacks:
            waiting = np.flatnonzero(running & np.isin(circuits, members))
            # A batch waits for its slowest lane, so like is put with like.
            waiting = waiting[self.waits[circuits[waiting]].argsort(kind="stable")]
            for first in range(0, len(waiting), width):
                chosen = waiting.take(range(first, first + width), mode="clip")
                tasks.append((stack, members.searchsorted(circuits[chosen]), chosen))
        for (*_, chosen), result in zip(tasks, run_tasks(step, tasks), strict=True):
            jax.tree.map(functools.partial(store, chosen), lanes, result)

    def trajectories(
        self, log_k: Float[np.ndarray, "2 circuit"], times: Float[np.ndarray, " time"]
    ) -> Float[np.ndarray, "time gene circuit"]:
        """Each circuit at any rising times from 0 on, with no new compilation."""
        size, parts = len(self.targets.times), []
        for first in range(0, len(times), size - 1):
            some = times[first : first + size - 1]
            solved = np.pad(np.append(0.0, some), (0, size - 1 - len(some)), "edge")
            pinned = dataclasses.replace(
                self, targets=self.targets._replace(times=solved)
            )
            fits = pinned(np.arange(log_k.shape[1]), log_k, log_k, log_k)
            parts.append(fits.levels[1 : 1 + len(some)])
        return np.concatenate(parts)
