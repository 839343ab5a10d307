"""How much to do at once: enough to fill the vector units, within cache and memory.

A plan depends on the method, the data's shape and the kind of device, but not on the
number of cores, so results are the same to the last bit on any number of them.
"""

import itertools
import math
from typing import Any, NamedTuple

import jax

from .._xla.binning import MAX_SORTED
from .._xla.memory import working_memory
from .._xla.runtime import n_workers, on_cpu
from ..core.limits import free_memory
from ..core.samples import Shape
from ..methods.contract import Cost
from ..methods.weighing import Tiles

_VECTOR = 64  # The compiler unrolls shorter loops, and then fails to vectorise them.
_WIDEST = 1024
_BRIEF_SECONDS = 0.004  # Less work than this is one task.
_SHORT_TASK_SECONDS = 0.04  # Long enough to hide Python and fresh memory pages.
_TASK_SECONDS = 0.4  # Short enough for Ctrl-C.
_HANDOVER_SECONDS_PER_EDGE = 1e-6  # Long enough to hide adding up the results.
_TASKS = 64
_BLOCK_VALUES = 2**20
_POOLED_WEIGHTS = 1e8
# Bytes for each edge.
_NULL_BYTES = 40  # Of one null in a chunk.
_TASK_BYTES = 200  # Of a task on the whole network, with the sums that it hands over.
_WEIGHT_BYTES, _RUN_BYTES = 32, 100  # Of a whole run, without nulls and with them.
_DENSE_BYTES = 28  # For each value, while it is encoded in float64.


class Budget(NamedTuple):
    """The memory of one task, and how the work is cut to fit it."""

    limit: float
    fast: float  # What a task runs fastest in.
    streamed: bool = False  # Whether targets come a block at a time.
    workers: float = math.inf  # The tasks that there is room for at once.
    keeps_blocks: bool = False  # Whether blocks are encoded once for all nulls.
    per_null: float = 0  # Bytes of work on the regulators, if each null moves them.

    @classmethod
    def of(
        cls, cost: Cost, memory: Any, dense_genes: int, divisible: bool, nulls: bool
    ) -> "Budget":
        """Refuse a job that cannot fit. `dense_genes` is what one block would hold."""
        (n, sources, targets, *_), (limit, fast) = cost.shape, working_memory(memory)
        edges, (held, weighed) = sources * targets, _chunk_bytes(cost)
        streamed = divisible and max(held + weighed, _TASK_BYTES * edges) > limit
        dense = n * (sources if streamed else dense_genes)
        keeps = streamed and nulls and 4 * n * targets <= limit
        running = 4 * (dense + keeps * n * targets) + edges * (
            _RUN_BYTES if nulls else _WEIGHT_BYTES
        )
        shared = max(_DENSE_BYTES * dense, running)
        each = (
            max(limit, cost.bytes) if streamed else held + _TASK_BYTES * edges * nulls
        )
        each += cost.expansion * n * sources
        needed = shared + each
        free = free_memory() if shared + each * n_workers() > 2**29 else math.inf
        if needed > free:
            why = "" if divisible else " This method or null takes all targets at once."
            raise MemoryError(
                f"{n:,} samples of {sources:,} regulators by {targets:,} targets is "
                f"{edges:,} edges, which need about {needed / 2**30:,.1f} GiB, and "
                f"{free_memory() / 2**30:,.1f} GiB are free.{why} Name the "
                "`regulators`, or keep fewer genes or samples."
            )
        return cls(limit, fast, streamed, max(1, (free - shared) / each), keeps)


class Plan(NamedTuple):
    """The static sizes of one compiled kernel."""

    batch: int  # Datasets in a chunk.
    tiles: Tiles


def check_edges(shape: Shape) -> None:
    """Refuse a network whose edges cannot be indexed in 32 bits."""
    if (edges := shape.sources * shape.targets) >= 2**30:
        raise MemoryError(
            f"{shape.sources:,} regulators by {shape.targets:,} targets is {edges:,} "
            "edges, and the limit is a billion. Name the `regulators`, or keep fewer "
            "genes."
        )


def shares_tail(shape: Shape, comparable: bool) -> bool:
    """Whether edges are so many and so alike that each needs few nulls of its own."""
    return comparable and shape.sources * shape.targets * 100 > _POOLED_WEIGHTS


def default_nulls(cost: Cost, comparable: bool) -> int:
    """The hundreds of nulls that a core does in 6 minutes, from 100 to 1,000.

    If weights are comparable, the nulls stop when the pool of all edges is full.
    """
    filling = _POOLED_WEIGHTS / (cost.shape.sources * cost.shape.targets)
    if shares_tail(cost.shape, comparable):
        return 20 * int(max(filling // 20, 1))
    most = min(360 / cost.seconds, filling if comparable else math.inf)
    return 100 * int(min(max(most // 100, 1), 10))


def block_size(cost: Cost, budget: Budget) -> int:
    """The targets in a block, of which several are in flight for each worker."""
    n, sources, targets, *_ = cost.shape
    size = budget.limit / (_DENSE_BYTES * n + (0 if cost.tiled else cost.bytes))
    # Small blocks reuse their memory, but must repay reading the regulators.
    if on_cpu():
        size = min(size, max(_BLOCK_VALUES / (n + sources), sources / 8, 16))
    whole_vectors = size // _VECTOR * _VECTOR or size // 16 * 16 or size
    return int(max(1, min(whole_vectors, targets)))


def _chunk_bytes(cost: Cost) -> tuple[float, float]:
    """For one null of a whole network: its data and weights, and the work on them."""
    n, sources, targets, *_ = cost.shape
    held = _NULL_BYTES * sources * targets + 12 * n * (sources + targets)
    return held, cost.bytes * (1 if cost.tiled else targets)


def plan(cost: Cost, symmetric: bool, n_nulls: int, budget: Budget) -> Plan:
    """Choose the chunk of nulls and, within it, the tiles of targets and repeats."""
    shape, (limit, fast, *_) = cost.shape, budget
    held, weighed = _chunk_bytes(cost)
    batch = max(
        fast / (held + cost.bytes * cost.repeats * shape.targets),
        cost.width / shape.targets,
    )
    if on_cpu():
        # A narrow batch is sorted by scalar code, which only a costly method hides.
        scalar = 1500 * (shape.samples + shape.sources)
        distinct = shape.sources * (shape.targets - 1) / (1 + symmetric)
        cheap = cost.nanoseconds * cost.repeats < scalar and distinct <= MAX_SORTED
        batch = min(max(batch, _VECTOR * cheap), _WIDEST)
    else:
        batch = min(batch, n_nulls)  # They are run in two halves.
    per_null = held + weighed + budget.per_null
    batch = 2 ** int(math.log2(max(1, min(batch, limit / per_null))))
    return Plan(batch, Tiles.of(cost, batch, limit, fast))


def spans(
    items: range, step: int, seconds_per_step: float, n_edges: int
) -> list[range]:
    """Cut a range into even tasks of whole steps, enough for the cores to share."""
    steps = math.ceil(len(items) / step)
    seconds = steps * seconds_per_step
    # An accelerator does a minute of one core's work in a moment.
    n_tasks = jax.device_count() * math.ceil(seconds / jax.device_count() / 60)
    if on_cpu():
        handover = _HANDOVER_SECONDS_PER_EDGE * n_edges
        shared = min(seconds / max(_SHORT_TASK_SECONDS, handover), _TASKS)
        prompt = seconds / max(_TASK_SECONDS, handover)
        least = 1 if seconds < _BRIEF_SECONDS else 2
        n_tasks = 2 ** math.ceil(math.log2(max(least, shared, prompt)))
    # A task counts its weights in 32 bits.
    n_tasks = min(max(n_tasks, math.ceil(steps * step * n_edges / 2**30)), steps)
    cuts = [items.start + step * (steps * task // n_tasks) for task in range(n_tasks)]
    return [range(*ends) for ends in itertools.pairwise([*cuts, items.stop])]
