"""Where a sweep's numbers go: arrays in memory, or a store on disk."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import xarray as xr

from ..core.limits import free_memory
from ..data import stores
from ..engine import provenance
from ..engine.store import open_store, set_status
from ..engine.workers import from_lead, is_lead
from ..simulation.five_node import TIMES
from ..simulation.motifs import GENES
from .circuits import SCORES
from .factors import Factors

# A part is one level of each of these, and some rows of k_a: the unit of resuming.
PART = "method", "stimulated", "profile", "hidden_node", "noise", "interval", "k_a"
_PART_POINTS = 1024
_SECONDS_BETWEEN_MARKS = 0.2  # Quicker parts are marked as done a few at a time.
_FORMAT_1_SCORES = "iw", "nw", "es", "ers"
_TRAJECTORY = "motif", "gate", "stimulated", "profile", "k_a", "k_b", "time", "gene"


def rows_per_part(study: Factors) -> int:
    return min(len(study.k), max(1, _PART_POINTS // len(study.k)))


def _layout(scores: tuple[str, ...], dims: tuple[str, ...]) -> dict[str, Any]:
    names = [*scores, *(f"{name}_sd" for name in scores)]
    return dict.fromkeys(names, (dims, "f4")) | {"trajectory": (_TRAJECTORY, "f8")}


class Results:
    """The arrays of a sweep, written part by part."""

    def __init__(self, study: Factors, seed: int) -> None:
        self.study, self.seed = study, seed
        self.coords: dict[str, Any] = study.levels | {
            "time": list(TIMES),
            "gene": list(GENES),
        }
        self.layout = _layout(SCORES, tuple(study.levels))
        self.done = np.zeros(self._shape(PART), bool)
        self._arrays: dict[str, Any] = {}
        self._stored: stores.Arrays | None = None
        self._marked = -math.inf

    @property
    def nbytes(self) -> int:
        """The size of the whole result, before compression."""
        sizes = (
            math.prod(self._shape(dims)) * int(t[1]) for dims, t in self.layout.values()
        )
        return sum(sizes)

    def write(self, where: dict[str, Any], values: dict[str, np.ndarray]) -> None:
        """Write a part's values, and only then mark it as done."""
        self.done[tuple(where[dim] for dim in PART)] = True
        for name in filter(self.layout.__contains__, values):
            if self._stored:
                self._stored.write(name, where, values[name])
            elif self._arrays:
                genes = slice(values[name].shape[-1])
                here = where | {"source": genes, "target": genes}
                index = tuple(here.get(d, slice(None)) for d in self.layout[name][0])
                self._arrays[name][index] = values[name]
        if self._stored and monotonic() - self._marked > _SECONDS_BETWEEN_MARKS:
            self._mark()

    def _mark(self) -> None:
        self._arrays["done"][...] = self.done
        self._marked = monotonic()

    @contextlib.contextmanager
    def filling(self, store: str | os.PathLike | None) -> Iterator[None]:
        """Make ready for `write`, finding which parts a store has already."""
        if store is None:
            if self.nbytes > free_memory() / 2:
                raise MemoryError(
                    f"The result takes {self.nbytes / 2**30:,.0f} GiB. Pass `store=` "
                    "to keep it on disk."
                )
            self._arrays = {
                name: np.full(self._shape(dims), np.nan, dtype)
                for name, (dims, dtype) in self.layout.items()
            }
            yield
            return
        opened = open_store(store, self._identity(), *self.study.methods.values())
        group: Any
        with opened if is_lead() else contextlib.nullcontext() as group:
            if group is not None:
                self._resume(Path(store).expanduser(), group)
            self.done = from_lead(self.done)
            yield
            if self._stored:
                self._mark()
                set_status(group, "complete")
        from_lead(self.done)  # The other hosts wait for the last write.

    def _resume(self, folder: Path, group: Any) -> None:
        """Trust only whole chunks, and leave a store that lacks nothing untouched."""
        study, rows = self.study, rows_per_part(self.study)
        scores = _FORMAT_1_SCORES if group.attrs["jaxgrn_format"] == 1 else SCORES
        self.layout = _layout(scores, tuple(study.levels))
        sizes = {dim: len(labels) for dim, labels in self.coords.items()}
        steps = dict.fromkeys(PART, 1) | {"k_a": rows}
        stored = stores.Arrays(folder, self.layout, sizes, steps)
        random = [study.runs(method) > 1 for method in study.methods.values()]
        for *levels, block in np.ndindex(self.done[..., ::rows].shape):
            index = *levels, slice(block * rows, (block + 1) * rows)
            where = dict(zip(PART, index, strict=True))
            names = [*scores, *[f"{name}_sd" for name in scores] * random[levels[0]]]
            # Any part brings a landscape's trajectories, so the first stands for them.
            if not any(where[dim] for dim in PART if dim not in _TRAJECTORY):
                names.append("trajectory")
            self.done[index] = all(stored.has(name, where) for name in names)
        if not self.done.all() or stores.lost_files(folder):
            stored.describe(self._labels())
            self._stored, self._arrays = stored, {"done": group["done"]}
            self._arrays["done"][...] = self.done
            set_status(group, "unfinished")

    def dataset(self, store: str | os.PathLike | None) -> xr.Dataset:
        if store is not None:
            return stores.open_complete(store)
        arrays = {
            name: (dims, self._arrays[name]) for name, (dims, _) in self.layout.items()
        }
        return self._labels().assign(arrays).assign_attrs(status="complete")

    def _shape(self, dims: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(len(self.coords[dim]) for dim in dims)

    def _labels(self) -> xr.Dataset:
        """Everything but the large arrays."""
        study, extra = self.study, len(self.coords["source"]) - len(GENES)
        truth = [np.pad(motif.adjacency, (0, extra)) == 1 for motif in study.motifs]
        methods = (
            f"{name}: {provenance.settings(m)}" for name, m in study.methods.items()
        )
        attrs: dict[str, Any] = {
            "seed": self.seed,
            "n_nulls": study.n_nulls,
            "replicates": study.replicates,
        }
        attrs |= {"methods": "; ".join(methods), **provenance.environment()}
        variables = {
            "truth": (("motif", "source", "target"), truth),
            "done": (PART, self.done),
        }
        return xr.Dataset(variables, self.coords, attrs)

    def _identity(self) -> dict[str, Any]:
        factors = {
            name: provenance.fingerprint(x) for name, x in vars(self.study).items()
        }
        return factors | {"seed": self.seed}
