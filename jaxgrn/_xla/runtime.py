"""Compiling kernels for a device, and keeping all of its cores busy."""

import contextlib
import functools
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import equinox as eqx
import jax

from .programs import compiled

Task = TypeVar("Task")
Result = TypeVar("Result")

# Per computation, so JAX's global configuration is untouched. One task runs on one
# core: XLA's own splitting of small loops costs more than it gains. Keeping barriers
# lets a kernel stop a fusion that would not vectorise. The compiler cannot hoist a
# small loop that has a barrier in it.
_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": "512",
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": (
        "cpu-parallel-task-assigner,cse_barrier_expander,small-while-loop-hoisting"
    ),
}
_WIDE_STEP = 2**15


def current_device() -> Any:
    """The device that JAX would place a new array on."""
    chosen = jax.config.values["jax_default_device"]
    if chosen is None or isinstance(chosen, str):
        return jax.local_devices(backend=chosen)[0]
    return chosen


def _platform() -> str:
    return current_device().platform


def on_cpu() -> bool:
    """Whether work is sized for a CPU's cache, and not for an accelerator."""
    return _platform() == "cpu"


def has_double() -> bool:
    """Whether the current device computes in float64."""
    return _platform() != "tpu"


def device_for(lanes: int) -> Any:
    """Where to run a solver, whose many small steps are each `lanes` numbers wide.

    An accelerator waits for the host at every step, which only wide steps repay.
    """
    allowed = jax.config.values["jax_platforms"] or "cpu"
    if on_cpu() or lanes >= _WIDE_STEP or "cpu" not in allowed:
        return current_device()
    return jax.local_devices(backend="cpu")[0]


@contextlib.contextmanager
def precision(*, double: bool, device: Any = None) -> Iterator[None]:
    """Compute in float64 or float32, whatever the user's setting.

    A TPU has no float64, so its host stands in. Never enter this inside a transform.
    """
    device = device or current_device()
    if double and device.platform == "tpu":
        device = jax.local_devices(backend="cpu")[0]
    with jax.enable_x64(double), jax.default_device(device):
        yield


def kernel(function: Callable[..., Result], **options: Any) -> Callable[..., Result]:
    """`eqx.filter_jit`, with the compiler options that suit the current device."""
    for_cpu = compiled(function, compiler_options=_CPU_OPTIONS, **options)
    elsewhere = compiled(function, **options)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Result:
        try:
            return (for_cpu if on_cpu() else elsewhere)(*args, **kwargs)
        except eqx.EquinoxRuntimeError as error:  # `error_if` buries its message.
            message = str(error).rpartition("EquinoxRuntimeError: ")[2]
            raise ValueError(message.partition("\n")[0]) from None

    return call


def n_cores() -> int:
    """The CPU cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def n_workers() -> int:
    """Tasks at once. An accelerator computes one while another's result is copied."""
    return n_cores() if on_cpu() else 2


def run_tasks(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    ahead: int = 2,
    most: float = math.inf,
    on_host: bool = True,
) -> Iterator[Result]:
    """Yield `work(task)` for each task, in order, using every core.

    Tasks run in the caller's precision and on its device. Only `ahead` for each core
    are in flight, so memory does not grow with their number. At `most` so many run
    at once.
    """
    device, double = current_device(), jax.config.values["jax_enable_x64"]
    workers = int(min(most, n_workers()))

    def run(task: Task) -> Result:
        with precision(double=double, device=device):  # These are set per thread.
            return (jax.device_get if on_host else jax.block_until_ready)(work(task))

    pool = ThreadPoolExecutor(workers, thread_name_prefix="jaxgrn")
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(run, task))
            if len(pending) > ahead * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
