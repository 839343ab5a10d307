"""The sink of `confidence` with a store: checkpoints, and then the result."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any

import jax
import numpy as np
import pandas as pd
import xarray as xr
import zarr

from .._xla.random import MOST_SORTED
from ..core.matrices import floats
from ..data import stores
from ..data.files import FilePath, parsing
from ..engine.provenance import fingerprint
from ..engine.store import open_store, set_status
from ..engine.workers import from_lead, is_lead
from ..methods.forest.genie3 import BINNED_ABOVE, Genie3
from ..methods.spike_slab.method import SpikeSlab
from ..nulls.base import Null
from ..scoring.discovery import N_BINS
from .problem import Problem
from .result import DIMS, DTYPES, Result

_SECONDS_BETWEEN_SAVES = 10.0
_CHUNK_EDGES = 2**20
_MOST_LOADED = 2**22  # A result of up to this many edges does not depend on its folder.


class StoredResult(Result):
    """Each score goes to disk as it is finished."""

    def __init__(
        self, problem: Problem, null: Null, attrs: dict[str, Any], path: FilePath
    ) -> None:
        super().__init__(problem, null, attrs)
        self.folder, self._saved = Path(path).expanduser(), monotonic()
        sizes = {dim: len(labels) for dim, labels in problem.labels.items()}
        self._step = min(max(1, _CHUNK_EDGES // sizes["source"]), sizes["target"])
        layout = {name: (DIMS, dtype) for name, dtype in DTYPES.items()}
        self._arrays = stores.Arrays(self.folder, layout, sizes, {"target": self._step})

    def completed(self, fill: Callable[[Result], None]) -> xr.Dataset:
        """The result in the store, after `fill` if any of it is missing."""
        opened = open_store(
            self.folder, self._identity(), self.problem.method, self.null
        )
        group: Any
        with opened if is_lead() else contextlib.nullcontext() as group:
            lacking = is_lead() and bool(stores.lost_files(self.folder))
            if from_lead(np.array([lacking])):
                if is_lead():
                    self._arrays.describe(xr.Dataset(coords=self.problem.labels))
                    set_status(group, "unfinished")
                fill(self)
                if is_lead():
                    self._arrays.describe(self.dataset())
                    set_status(group, "complete")
        from_lead(np.zeros(1))  # The other hosts wait for the last write.
        result = stores.open_complete(self.folder)[[*DTYPES, "selected"]]
        result.attrs = {n: result.attrs[n] for n in [*self.attrs, "iw_nw_correlation"]}
        result = result.assign_coords(self.problem.labels)
        is_small = result["iw"].size <= _MOST_LOADED
        return result.load().drop_encoding() if is_small else result

    def keep(self, name: str, matrix: np.ndarray) -> None:
        for first in range(0, matrix.shape[1] * is_lead(), self._step):
            block = slice(first, first + self._step)
            self._arrays.write(name, {"target": block}, matrix[:, block])

    def save(
        self, stage: int, next_null: int, sums: list[np.ndarray], last: bool
    ) -> None:
        if is_lead() and (last or monotonic() - self._saved > _SECONDS_BETWEEN_SAVES):
            with (draft := self.folder / stores.DRAFT).open("wb") as file:
                np.savez(file, np.array(next_null), *map(np.asarray, sums))
            draft.replace(self.folder / f"checkpoint{stage}.npz")
            self._saved = monotonic()

    def load(self, stage: int) -> tuple[int, list[np.ndarray]] | None:
        # A checkpoint that is missing or damaged only costs the time to redo it.
        with contextlib.suppress(ValueError), parsing(""):
            if (file := self.folder / f"checkpoint{stage}.npz").exists():
                with file.open("rb") as stream:
                    next_null, *sums = np.load(stream).values()
                return int(next_null), sums
            return self._from_format_1(stage)
        return None

    def _identity(self) -> dict[str, Any]:
        problem, context = self.problem, self.problem.dataset.context
        values, design = problem.data.values, problem.data.design
        if stores.read_claim(self.folder).get("jaxgrn_format") == 1:
            # That format knew its data only as dense.
            values, design = (
                x if x is None else floats(x, "data") for x in (values, design)
            )
        read = filter(None, (context.obs, context.inputs))
        run = {
            "data": (values, problem.data.genes, problem.data.times, design, *read),
            "regulators": problem.sources,
            "targets": problem.targets,
            "method": problem.method,
            "null": self.null,
        }
        if problem.preparation.changes(problem.data):
            done, obs = problem.preparation.record.attrs, problem.data.obs
            used = obs.columns.intersection([*done["covariates"], done["replicates"]])
            labels = pd.util.hash_pandas_object(obs[used].reset_index()).to_numpy()
            run["data"] = run["data"], done, labels, problem.data.guides
        counts = {name: self.attrs[name] for name in ("n_nulls", "seed")}
        return {name: fingerprint(value) for name, value in run.items()} | counts

    def _from_format_1(self, stage: int) -> tuple[int, list[np.ndarray]] | None:
        """That format has one vector for each stage's own sums."""
        names = ("pilot", "pooled")[: stage + 1]
        parts = [np.asarray(zarr.open_array(self.folder / n, mode="r")) for n in names]
        lost_pilot = not (parts[0][0] or self.problem.method.traits.comparable)
        if (
            lost_pilot
            or _has_other_nulls_now(self.problem)
            or not (last := parts[-1])[0]
        ):
            return None
        sums = np.stack([x[1:-N_BINS].reshape(7, 1, -1, 1) for x in parts])
        wins, losses, rank_wins, rank_losses = sums[:, :4].sum(0).astype(int)
        pool = *sums[:, 4:6].sum(0), sums[:, 6].max(0), last[-N_BINS:].astype(int)
        by_rank = rank_wins, rank_wins - rank_losses
        return int(last[0]), [wins, wins - losses, *pool, *by_rank]


def _has_other_nulls_now(problem: Problem) -> bool:
    """Whether format 1 shuffled or weighed such data otherwise, voiding its sums."""
    shape = problem.cost.shape
    changed: tuple[type, ...] = (SpikeSlab,) * (shape.timeline is not None)
    changed += (Genie3,) * (shape.samples > BINNED_ABOVE)
    parts = jax.tree.leaves(problem.method, lambda x: isinstance(x, changed))
    return shape.samples > MOST_SORTED or any(isinstance(x, changed) for x in parts)
