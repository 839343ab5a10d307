"""How much memory a task may use, and what to do when the device has less."""

import functools
import re
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from numbers import Real
from typing import ParamSpec, TypeVar

import jax

from .runtime import current_device, on_cpu

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_CACHE_BYTES = 2**20
_CPU_BYTES = 2**28  # For each core.
_MOST_BYTES = 2**32  # So that every array can be indexed in 32 bits.
_SHRINK, _RETRIES = 4, 5
_EXHAUSTED = re.compile("RESOURCE_EXHAUSTED|Out of memory")

_shrunk = ContextVar("shrunk", default=1)


def check_budget(memory: object) -> None:
    if memory is not None and not (isinstance(memory, Real) and float(memory) > 0):
        raise ValueError(f"`memory` must be a number of bytes, got {memory!r}.")


def working_memory(memory: float | None = None) -> tuple[float, float]:
    """Bytes for one task: the most that it may use, and what it runs fastest in."""
    if memory is None and not on_cpu():
        memory = (current_device().memory_stats() or {}).get("bytes_limit", 2**33) / 8
    limit = min(memory or _CPU_BYTES, _MOST_BYTES) / _shrunk.get()
    return limit, min(limit, _CACHE_BYTES) if on_cpu() else limit


def shrinking_to_fit(job: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Start a job again in smaller chunks whenever the device runs out of memory."""

    @functools.wraps(job)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        # Hosts must all run the same program, so one of several cannot shrink its own.
        retries = _RETRIES if jax.process_count() == 1 else 0
        for attempt in range(retries + 1):
            if attempt:
                warnings.warn(
                    "The device ran out of memory, so the work goes on in smaller "
                    "chunks.",
                    RuntimeWarning,
                    stacklevel=2,
                )
            token = _shrunk.set(_shrunk.get() * _SHRINK**attempt)
            try:
                return job(*args, **kwargs)
            except (RuntimeError, ValueError) as error:  # JAX raises either.
                if not _EXHAUSTED.search(cause := str(error)):
                    raise
            finally:
                _shrunk.reset(token)
        raise MemoryError(
            "The device has too little free memory for this job. Close other programs "
            "that use it, lower `memory`, or name the `regulators`. "
            f"({cause.splitlines()[0]})"
        )

    return run
