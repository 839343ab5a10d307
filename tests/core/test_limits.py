"""The memory that is left, under each kind of limit."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from jaxgrn.core import limits

V2 = "memory.max", "memory.current", "inactive_file 30\nactive_file 20\nshmem 7"
V1 = (
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    "inactive_file 1\ntotal_inactive_file 30\ntotal_active_file 20",
)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    memory = SimpleNamespace(available=5000)
    monkeypatch.setattr(limits.psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("line", "mount", "files"), [("0::", "", V2), ("4:cpu,memory:", "memory", V1)]
)
@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ({"job/step": 1000, "job": 2000}, 650),
        ({"job/step": "max", "job": 900}, 550),
        ({"": 800}, 450),  # A container sees its own group as the root.
        ({"job/step": 2**63, "other": 500}, 5000),
        ({"job/step": 100}, 0),
    ],
)
def test_the_tightest_cgroup_counts(machine, line, mount, files, groups, expected):
    (machine / "cgroup").write_text(f"7:pids:/other\n{line}/job/step\n")
    for name, limit in groups.items():
        (folder := machine / mount / name).mkdir(parents=True, exist_ok=True)
        (folder / files[0]).write_text(f"{limit}\n")
        (folder / files[1]).write_text("400\n")
        (folder / "memory.stat").write_text(files[2])
    assert limits.free_memory() == expected


def test_a_system_with_neither_cgroups_nor_ulimits(machine, monkeypatch):
    monkeypatch.delattr(limits.psutil, "RLIMIT_AS", raising=False)
    assert limits.free_memory() == 5000
    limits.require_room(10, 20)
    with pytest.raises(MemoryError, match="10 by 21 values"):
        limits.require_room(10, 21)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these")
@pytest.mark.parametrize(("kind", "used"), [("AS", "vms"), ("DATA", "data")])
def test_what_a_ulimit_leaves_can_be_taken_and_no_more(kind, used):
    code = f"""
import psutil, pytest, resource
from jaxgrn.core.limits import free_memory
limit = psutil.Process().memory_info().{used} + 10**8
resource.setrlimit(resource.RLIMIT_{kind}, (limit, limit))
free = free_memory()
bytearray(int(0.9 * free))
pytest.raises(MemoryError, bytearray, int(1.1 * free))
"""
    subprocess.run([sys.executable, "-c", code], check=True)
