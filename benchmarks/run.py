"""Check and time jaxgrn on whatever device JAX finds, and write one table.

Every job is timed beside its fastest peer, on the same input and cores. Each group has
a process of its own, so that first calls compile.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from jobs import (
    commands,
    corrections,
    default,
    files,
    methods,
    nulls,
    scaling,
    selection,
    simulation,
)
from measure import HEADING, in_new_process, line, row

_MODULES = default, methods, nulls, corrections, simulation, selection
_MODULES += files, commands, scaling
GROUPS = {name: group for module in _MODULES for name, group in module.GROUPS.items()}
# The tests that compare with values from other programs.
_REFERENCE = "match or reference"


def device():
    import jax

    cores = len(os.sched_getaffinity(0))
    kind = f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    return f"jax {jax.__version__} on {kind}, with {cores} CPU cores."


def check():
    tests = Path(__file__).parents[1] / "tests"
    words = [sys.executable, "-m", "pytest", "-q", "-m", "", "-k", _REFERENCE, tests]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout, done.stderr, file=sys.stderr)
    return done.returncode == 0, f"Reference checks: {done.stdout.splitlines()[-1]}."


def run_group(name):
    rows = []
    for found in GROUPS[name]():
        row(*found.cells())
        rows.append(found)
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of: checks, {', '.join(GROUPS)}")
    parser.add_argument("-o", "--output", type=Path, help="for the table, worst first")
    arguments = parser.parse_args()
    names = arguments.groups or ["checks", *GROUPS]
    if unknown := set(names) - {"checks", *GROUPS}:
        parser.error(f"unknown groups {sorted(unknown)}; see --help")
    # Some groups start processes of their own, which must find room on the device.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("XLA_FLAGS", "")  # Or the tests would use a quicker compiler.
    passed, checked = check() if "checks" in names else (True, "")
    top = [in_new_process(device), checked, "", line(*HEADING), line(*["---"] * 7)]
    print(*top, sep="\n", flush=True)
    rows = []
    for name in filter(GROUPS.get, names):
        rows += in_new_process(run_group, name)
        if arguments.output:
            table = (line(*r.cells()) for r in sorted(rows, key=lambda r: r.ratio))
            arguments.output.write_text("\n".join([*top, *table, ""]))
    sys.exit(not passed)
