"""The running sums of a long `confidence` run, kept in a store."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import zarr

from ..scoring.discovery import N_BINS
from ..scoring.tally import Tally
from .kernels import Sums
from .store import open_store
from .workers import from_lead, is_lead

_SECONDS_BETWEEN_SAVES = 10.0
PHASES = "pilot", "pooled"


class Checkpoint:
    """For each phase: the next null to run, then the sums so far, in one file."""

    def __init__(self, group: zarr.Group | None, n_edges: int) -> None:
        self._group: Any = group
        self._size, self._saved = _size(n_edges), monotonic()

    def load(self, phase: str) -> tuple[int, Sums | None]:
        """The next null to run and the sums so far; zero and None at first."""
        state = from_lead(
            np.zeros(self._size) if self._group is None else self._group[phase][:]
        )
        if not state[0]:
            return 0, None
        tally = Tally._make(state[1:-N_BINS].reshape(len(Tally._fields), -1))
        return int(state[0]), Sums(tally, state[-N_BINS:])

    def save(self, phase: str, next_null: int, sums: Sums, last: bool) -> None:
        due = last or monotonic() - self._saved > _SECONDS_BETWEEN_SAVES
        if due and self._group is not None:
            self._group[phase][:] = np.concatenate(
                [[next_null], *sums.tally, sums.histogram]
            )
            self._saved = monotonic()


def _size(n_edges: int) -> int:
    return 1 + len(Tally._fields) * n_edges + N_BINS


@contextlib.contextmanager
def open_checkpoint(
    path: str | os.PathLike, identity: dict[str, Any], n_edges: int
) -> Iterator[Checkpoint]:
    def create(folder: Path) -> None:
        group, shape = zarr.open_group(folder, mode="r+"), (_size(n_edges),)
        for phase in PHASES:
            group.create_array(
                phase,
                shape=shape,
                chunks=shape,
                dtype="f8",
                fill_value=0,
                overwrite=True,
            )

    with (
        open_store(path, identity, create)
        if is_lead()
        else contextlib.nullcontext() as group
    ):
        yield Checkpoint(group, n_edges)
