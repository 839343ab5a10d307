"""How much more memory this process can take."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_DENSE_BYTES = 24  # For a value: in float64, and copied while it is checked.
_STORED_BYTES, _LABEL_BYTES = 8, 100  # For a sparse entry; for a row or a column.
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which cgroup v2 leaves blank: the files of the limit and the usage,
# and the prefix of the statistics that include a group's descendants.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def free_memory() -> float:
    """The bytes left by the machine, the process's cgroups, and `ulimit -v` or `-d`."""
    left = [psutil.virtual_memory().available, *_left_by_cgroups(), *_left_by_ulimits()]
    return float(max(0, min(left)))


def require_room(*shape: int, stored: int | None = None) -> None:
    """Raise `MemoryError` unless a table fits: dense, or with `stored` entries."""
    needed = _DENSE_BYTES * math.prod(map(int, shape))
    if stored is not None:
        needed = _STORED_BYTES * int(stored) + _LABEL_BYTES * sum(map(int, shape))
    if needed > (free := free_memory()):
        raise MemoryError(
            f"A table of {' by '.join(f'{size:,}' for size in shape)} values needs "
            f"{needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free. Keep fewer "
            "samples, or only the most variable genes."
        )


def _left_by_cgroups() -> Iterator[int]:
    with suppress(OSError, ValueError):  # Only Linux has them.
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            for controller in _CGROUP_FILES.keys() & controllers.split(","):
                own, files = Path(path.lstrip("/")), _CGROUP_FILES[controller]
                for group in own, *own.parents:
                    # A container hides some groups, and a limit may be "max".
                    with suppress(OSError, ValueError):
                        yield _left_in(_CGROUPS / controller / group, *files)


def _left_in(group: Path, limit: str, usage: str, prefix: str) -> int:
    left = int((group / limit).read_text()) - int((group / usage).read_text())
    with suppress(OSError):  # The kernel gives up cached files before it kills.
        stats = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
        for cache in "active_file", "inactive_file":
            left += int(stats.get(prefix + cache, 0))
    return left


def _left_by_ulimits() -> Iterator[int]:
    if hasattr(psutil, "RLIMIT_AS"):  # Not on macOS or Windows.
        process = psutil.Process()
        used = process.memory_info()
        for kind, size in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - size
