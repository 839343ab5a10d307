"""Running a gene network's experiments in batches, on every core."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from .._xla.memory import shrinking_to_fit, working_memory
from .._xla.runtime import device_for, kernel, on_cpu, precision, run_tasks
from ..engine.progress import Progress
from ..simulation.network import dynamics, steady
from ..simulation.network.dynamics import Batch, Schedule
from ..simulation.network.kinetics import Kinetics

settle = kernel(steady.settle)
follow = kernel(dynamics.follow)
jitter = kernel(dynamics.jitter)

# Experiments share their steps, and a slow one holds up the rest of its batch.
_CPU_LANES = 8
_BYTES_PER_GENE = 1024


def strength(schedule: Schedule, times: np.ndarray) -> np.ndarray:
    """The strength of the perturbation just after each of these times."""
    with precision(double=True):
        return np.asarray(_strength(schedule, times))


@kernel
def _strength(schedule: Schedule, times: Any) -> Any:
    return jax.vmap(lambda t: schedule.between(t, t + 1e-3 * (1 + t))(t))(times)


@shrinking_to_fit
def run(
    program: Callable, kinetics: Kinetics, settings: tuple, experiments: Batch
) -> Any:
    """`program(kinetics, *settings, batch)` for all experiments, which are last."""
    total = len(experiments.streams)
    # Those that touch as many edges take about as long, so they go together.
    factor, shift = experiments.perturbation
    reach = ((factor != 1) | (shift != 0))[kinetics.inputs.regulator].sum(0)
    queue = np.argsort(-reach, kind="stable")
    with precision(double=True, device=device_for(total * len(kinetics.order))):
        lanes = _CPU_LANES
        if not on_cpu():
            fitting = working_memory()[0] / _BYTES_PER_GENE / len(kinetics.order)
            lanes = int(np.clip(fitting, 1, max(total, len(kinetics.order))))
        shared = jax.tree.map(
            lambda x: x if callable(x) else jax.device_put(x), (kinetics, *settings)
        )

        def one(first: int) -> Any:
            some = queue[np.arange(first, first + lanes).clip(max=total - 1)]
            return program(*shared, jax.tree.map(lambda x: x[..., some], experiments))

        parts = []
        with Progress("Simulating", total, True) as bar:
            for part in run_tasks(one, range(0, total, lanes), ahead=total):
                parts.append(part)
                bar.advance(lanes)
    places = np.argsort(queue)
    return jax.tree.map(lambda *x: np.concatenate(x, -1)[..., places], *parts)
