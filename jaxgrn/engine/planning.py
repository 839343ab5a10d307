"""How much to do at once: enough to fill the vector units, within cache and memory.

A plan depends on the method, the data's shape and the kind of device, but not on the
number of cores, so results are the same to the last bit on any number of them.
"""

import itertools
import math
from typing import NamedTuple

import jax

from .._xla.binning import MAX_SORTED
from .._xla.runtime import on_cpu
from ..core.samples import Shape
from ..methods.base import Blocks, Method
from .memory import CHUNK_BYTES_PER_EDGE, working_memory

_VECTOR = 64  # The compiler unrolls shorter loops, and then fails to vectorise them.
_WIDEST = 1024
BRIEF_SECONDS = 0.004  # Less work than this does not repay starting a thread.
_SHORT_TASK_SECONDS = 0.04  # Long enough to hide Python and fresh memory pages.
_TASK_SECONDS = 0.4  # Short enough for Ctrl-C.
_HANDOVER_SECONDS_PER_EDGE = 1e-6  # Long enough to hide adding up the results.
_TASKS = 64


class Plan(NamedTuple):
    """The static sizes of one compiled kernel."""

    batch: int  # Nulls in a chunk.
    blocks: Blocks


def default_nulls(method: Method, shape: Shape) -> int:
    """The hundreds of nulls that a core does in 6 minutes, from 100 to 1,000."""
    hundreds = 360 / method.seconds(shape) // 100
    return 100 * int(min(max(hundreds, 1), 10))


def plan(method: Method, shape: Shape, n_nulls: int, memory: float | None) -> Plan:
    """Choose the chunk of nulls and, within it, the blocks of targets and repeats."""
    limit, fast = working_memory(memory)
    load = method.workload(shape)
    genes, edges = shape.sources + shape.targets, shape.sources * shape.targets
    held = CHUNK_BYTES_PER_EDGE * edges + 12 * shape.samples * genes
    weighed = load.lane_bytes * (1 if method.by_target else shape.targets)
    batch = max(
        fast / (held + load.lane_bytes * load.repeats * shape.targets),
        load.lanes / shape.targets,
    )
    if on_cpu():
        # A narrow batch is sorted by scalar code, which only a costly method hides.
        scalar = 1500 * (shape.samples + shape.sources)
        distinct = (edges - shape.sources) / (1 + method.symmetric)
        cheap = load.lane_nanoseconds * load.repeats < scalar and distinct <= MAX_SORTED
        batch = min(max(batch, _VECTOR * cheap), _WIDEST)
    else:
        batch = min(batch, n_nulls)  # They are run in two halves.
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
    if on_cpu():
        handover = _HANDOVER_SECONDS_PER_EDGE * n_edges
        shared = min(seconds / max(_SHORT_TASK_SECONDS, handover), _TASKS)
        prompt = seconds / max(_TASK_SECONDS, handover)
        least = 1 if seconds < BRIEF_SECONDS else 2
        n_tasks = 2 ** math.ceil(math.log2(max(least, shared, prompt)))
    # A task counts its weights in 32 bits.
    n_tasks = min(max(n_tasks, math.ceil(steps * step * n_edges / 2**30)), steps)
    cuts = [start + step * (steps * task // n_tasks) for task in range(n_tasks)]
    return [range(*ends) for ends in itertools.pairwise([*cuts, stop])]
