"""Where a sweep's numbers go: arrays in memory, or a store on disk."""

import contextlib
import math
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import psutil
import xarray as xr
import zarr

from ..engine import provenance
from ..engine.store import open_store, set_status
from ..engine.study_kernel import SCORES
from ..engine.workers import from_lead, is_lead
from ..simulation.five_node import TIMES
from ..simulation.motifs import GENES
from .factors import Study

# A part is one level of each of these, and some rows of k_a: the unit of resuming.
PART = "method", "stimulated", "profile", "hidden_node", "noise", "interval", "k_a"
_PART_POINTS = 1024
_SECONDS_BETWEEN_MARKS = 0.2  # Quicker parts are marked as done a few at a time.
_COMPRESSOR: Any = {"id": "lz4", "acceleration": 8}
_TRAJECTORY = "motif", "gate", "stimulated", "profile", "k_a", "k_b", "time", "gene"


def rows_per_part(study: Study) -> int:
    return min(len(study.k), max(1, _PART_POINTS // len(study.k)))


class Results:
    """The arrays of a sweep, written part by part."""

    def __init__(self, study: Study, seed: int) -> None:
        self.study, self.seed = study, seed
        self.coords: dict[str, Any] = study.levels | {
            "time": list(TIMES),
            "gene": list(GENES),
        }
        names = [*SCORES, *(f"{name}_sd" for name in SCORES)]
        self.layout = dict.fromkeys(names, (tuple(study.levels), "f4"))
        self.layout["trajectory"] = _TRAJECTORY, "f8"
        self.done = np.zeros(self._shape(PART), bool)
        self._arrays: Any = None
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
        if self._arrays is None:
            return
        where = {
            k: slice(i, i + 1) if isinstance(i, int) else i for k, i in where.items()
        }
        for name, value in values.items():
            genes = dict.fromkeys(("source", "target"), slice(value.shape[-1]))
            dims = self.layout[name][0]
            index = tuple((where | genes).get(dim, slice(None)) for dim in dims)
            # In the chunk's own shape, which Zarr then need not copy.
            single = [axis for axis, dim in enumerate(dims) if dim in PART[:-1]]
            self._arrays[name][index] = np.expand_dims(value, single)
        if monotonic() - self._marked > _SECONDS_BETWEEN_MARKS:
            self._mark()

    def _mark(self) -> None:
        self._arrays["done"][...] = self.done
        self._marked = monotonic()

    @contextlib.contextmanager
    def filling(self, store: str | os.PathLike | None) -> Iterator[None]:
        """Make ready for `write`, finding which parts a store has already."""
        if store is None:
            if self.nbytes > psutil.virtual_memory().total / 2:
                raise MemoryError(
                    f"The result takes {self.nbytes / 2**30:,.0f} GiB. Pass `store=` "
                    "to keep it on disk."
                )
            self._arrays = {"done": self.done} | {
                name: np.full(self._shape(dims), np.nan, dtype)
                for name, (dims, dtype) in self.layout.items()
            }
            yield
            return
        opened = open_store(store, self._identity(), self._create)
        group: Any
        with opened if is_lead() else contextlib.nullcontext() as group:
            if group is not None:
                self._arrays = {
                    # Or Zarr would search each chunk for a value other than NaN.
                    name: group[name].with_config({"write_empty_chunks": True})
                    for name in [*self.layout, "done"]
                }
                self.done = self._arrays["done"][...] == 1
            self.done = from_lead(self.done)
            yield
            if group is not None:
                self._mark()
                set_status(group, "complete")
        from_lead(self.done)  # The other hosts wait for the last write.

    def dataset(self, store: str | os.PathLike | None) -> xr.Dataset:
        if store is not None:
            return xr.open_zarr(Path(store).expanduser(), chunks=None)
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

    def _create(self, folder: Path) -> None:
        group, labels = (
            zarr.open_group(folder, mode="r+", use_consolidated=False),
            self._labels(),
        )
        for name in labels.variables:  # Left by a run that was killed here.
            shutil.rmtree(folder / str(name), ignore_errors=True)
        labels = labels.assign_attrs(group.attrs.asdict())
        encoding = {"done": {"chunks": self.done.shape}}
        labels.to_zarr(
            folder, mode="a", zarr_format=2, consolidated=False, encoding=encoding
        )
        for name, (dims, dtype) in self.layout.items():
            sizes = dict.fromkeys(PART, 1) | {"k_a": rows_per_part(self.study)}
            group.create_array(
                name,
                shape=self._shape(dims),
                chunks=tuple(sizes.get(dim, len(self.coords[dim])) for dim in dims),
                dtype=dtype,
                fill_value=np.nan,
                compressors=_COMPRESSOR,
                attributes={"_ARRAY_DIMENSIONS": dims},
                overwrite=True,
            )
