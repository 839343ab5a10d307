"""How much to do at once: enough to fill the vector units, within cache and memory.

A plan depends on the method, the data's shape and the kind of device, but not on the
number of cores, so results are the same to the last bit on any number of them.
"""

import itertools
import math
from numbers import Real
from typing import NamedTuple

import jax
import psutil

from ..batch.samples import Shape
from ..methods.base import Blocks, Method
from .runtime import current_device, n_cores

_CACHE_BYTES = 2**20
_CPU_MEMORY = 2**28  # For each core.
_VECTOR = 64  # The compiler unrolls shorter loops, and then fails to vectorise them.
_WIDEST = 1024
_SHORT_TASK_SECONDS = 0.04  # Long enough to hide Python and fresh memory pages.
_TASK_SECONDS = 0.4  # Short enough for Ctrl-C.
_HANDOVER_SECONDS_PER_EDGE = 1e-6  # Long enough to hide adding up the results.
_TASKS = 64
_CHUNK_BYTES_PER_EDGE = 40  # Weights, their sorted copies and bounds, for one null.
_RESULT_BYTES_PER_EDGE = 200


class Plan(NamedTuple):
    """The static sizes of one compiled kernel."""

    batch: int  # Nulls in a chunk.
    blocks: Blocks


def default_nulls(method: Method, shape: Shape) -> int:
    """The hundreds of nulls that a core does in 6 minutes, from 100 to 1,000."""
    hundreds = 360 / method.seconds(shape) // 100
    return 100 * int(min(max(hundreds, 1), 10))


def check_memory_budget(memory: object) -> None:
    if memory is not None and not (isinstance(memory, Real) and float(memory) > 0):
        raise ValueError(f"`memory` must be a number of bytes, got {memory!r}.")


def working_memory(memory: float | None) -> tuple[float, float]:
    """Bytes for one task: the most that it may use, and what it runs fastest in."""
    device = current_device()
    if device.platform == "cpu":
        limit = memory or _CPU_MEMORY
        return limit, min(limit, _CACHE_BYTES)
    limit = memory or (device.memory_stats() or {}).get("bytes_limit", 2**33) / 8
    return limit, limit


def plan(method: Method, shape: Shape, n_nulls: int, memory: float | None) -> Plan:
    """Choose the chunk of nulls and, within it, the blocks of targets and repeats."""
    limit, fast = working_memory(memory)
    load = method.workload(shape)
    genes, edges = shape.sources + shape.targets, shape.sources * shape.targets
    held = _CHUNK_BYTES_PER_EDGE * edges + 12 * shape.samples * genes
    weighed = load.lane_bytes * (1 if method.by_target else shape.targets)
    batch = max(
        fast / (held + load.lane_bytes * load.repeats * shape.targets),
        load.lanes / shape.targets,
    )
    if current_device().platform == "cpu":
        # A narrow batch is sorted by scalar code, which only a costly method hides.
        scalar = 1500 * (shape.samples + shape.sources)
        cheap = load.lane_nanoseconds * load.repeats < scalar
        batch = min(max(batch, _VECTOR * cheap), _WIDEST)
    else:
        batch = min(batch, 2 * n_nulls)
    batch = 2 ** int(math.log2(max(1, min(batch, limit / (held + weighed)))))
    return Plan(batch, method.fit_blocks(shape, batch, fast, limit))


def spans(
    start: int, stop: int, step: int, seconds_per_step: float, n_edges: int
) -> list[range]:
    """Cut a range into even tasks of whole steps, enough for the cores to share."""
    steps = math.ceil((stop - start) / step)
    seconds = steps * seconds_per_step
    # An accelerator does a minute of one core's work in a moment.
    n_tasks = jax.device_count() * math.ceil(seconds / jax.device_count() / 60)
    if current_device().platform == "cpu":
        handover = _HANDOVER_SECONDS_PER_EDGE * n_edges
        shared = min(seconds / max(_SHORT_TASK_SECONDS, handover), _TASKS)
        prompt = seconds / max(_TASK_SECONDS, handover)
        n_tasks = 2 ** math.ceil(math.log2(max(2, shared, prompt)))
    n_tasks = min(n_tasks, steps)
    cuts = [start + step * (steps * task // n_tasks) for task in range(n_tasks)]
    return [range(*ends) for ends in itertools.pairwise([*cuts, stop])]


def check_room(shape: Shape, with_nulls: bool) -> None:
    """Refuse a network whose edges cannot be indexed or held."""
    edges = shape.sources * shape.targets
    per_task = _CHUNK_BYTES_PER_EDGE * min(n_cores(), _TASKS)
    needed = edges * (_RESULT_BYTES_PER_EDGE + 3 * per_task if with_nulls else 48)
    if edges >= 2**30 or (needed > 2**28 and needed > psutil.virtual_memory().total):
        raise MemoryError(
            f"{shape.sources:,} regulators by {shape.targets:,} targets is {edges:,} "
            f"edges, which need about {needed / 2**30:,.0f} GiB. Name the "
            "`regulators`, keep fewer genes, or run a few `targets` at a time."
        )
