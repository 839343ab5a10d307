"""Compiling programs without end, in a process that can hold only so many.

JAX keeps every program that it compiles, and on a CPU each takes hundreds of memory
mappings. Linux allows a process 65,530 by default, and at that point the compiler
crashes it: after about a hundred shapes of data.
"""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import equinox as eqx
import jax

Result = TypeVar("Result")

_MAPPINGS, _LIMIT = Path("/proc/self/maps"), Path("/proc/sys/vm/max_map_count")
_others = 0  # The mappings that were left when programs were last dropped.


def compiled(function: Callable[..., Result], **options: Any) -> Callable[..., Result]:
    """`eqx.filter_jit`, which makes room before it compiles."""

    @functools.wraps(function)
    def traced(*args: Any, **kwargs: Any) -> Result:
        _make_room()
        return function(*args, **kwargs)

    return eqx.filter_jit(traced, **options)


def _make_room() -> None:
    """Drop all programs once they have half of the mappings that were free for them."""
    global _others
    with suppress(OSError):  # Only Linux has the limit.
        if 2 * _n_mappings() > int(_LIMIT.read_text()) + _others:
            jax.clear_caches()
            _others = _n_mappings()


def _n_mappings() -> int:
    return _MAPPINGS.read_bytes().count(b"\n")
