"""The simulations behind a sweep, and the tasks that score them."""

import dataclasses
import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import jax
import numpy as np

from .._xla.runtime import has_double, on_cpu, precision
from ..core.samples import varies
from ..engine.groups import Groups
from ..engine.kernels import Streams
from ..methods.base import Method
from ..simulation.five_node import TIMES
from ..simulation.gates import GATES, Gate
from ..simulation.landscape import noise_draws, simulate, stimulus
from ..simulation.motifs import GENES, MOTIFS, Motif
from ..simulation.noise import landscape_key
from ..simulation.profiles import Profile
from .circuits import N_MEMBERS, SCORES, Circuits, Points
from .factors import INTERVALS, Factors

_CPU_POINTS, _POINTS = 64, 320


@dataclasses.dataclass(frozen=True)
class Landscapes:
    """Every motif and gate under one stimulus, for some rows of the kinetic grid."""

    study: Factors
    seed: int
    stimulated: str
    profile: Profile
    k_a: list[float]

    @cached_property
    def _circuits(self) -> tuple[list[tuple[list[Motif], list[Gate]]], np.ndarray]:
        """The grids to simulate, and where the study's pairs are among their circuits.

        The nulls draw on all built-in pairs, whichever the study reports.
        """
        study = self.study
        grids = [([Motif.of(m) for m in MOTIFS], [Gate.of(g) for g in GATES])]
        built_in = list(itertools.product(*grids[0]))
        wanted = list(itertools.product(study.motifs, study.gates))
        if all(pair in built_in for pair in wanted):
            return grids, np.array([built_in.index(pair) for pair in wanted])
        return [*grids, (study.motifs, study.gates)], len(built_in) + np.arange(
            len(wanted)
        )

    def _over_circuits(self, function: Any, **options: Any) -> np.ndarray:
        conditions = self.stimulated, self.profile, self.k_a, self.study.k
        grids = [
            function(*grid, *conditions, **options).values for grid in self._circuits[0]
        ]
        cells = len(self.k_a) * len(self.study.k), len(TIMES), len(GENES)
        return np.concatenate([grid.reshape(-1, *cells) for grid in grids])

    @cached_property
    def _levels(self) -> np.ndarray:
        """Noise-free, as [circuit, point, time, gene]."""
        return self._over_circuits(simulate)

    @cached_property
    def _draws(self) -> np.ndarray:
        return self._over_circuits(noise_draws, seed=self.seed)

    @property
    def trajectories(self) -> np.ndarray:
        """[motif, gate, k_a, k_b, time, gene]"""
        return self._on_grid(self._levels[self._circuits[1]])

    def _on_grid(self, x: np.ndarray) -> np.ndarray:
        study = self.study
        grid = len(study.motifs), len(study.gates), len(self.k_a), len(study.k)
        return x.reshape(*x.shape[:-4], *grid, *x.shape[-2:])

    @cached_property
    def _blocks(self) -> dict[int, list]:
        return {}

    def blocks(self, size: int) -> list[tuple[Points, Any]]:
        """The points and their nulls' streams, in blocks. The last is padded."""
        if size not in self._blocks:
            names = [
                f"{np.float32(a)} {np.float32(b)}"
                for a in self.k_a
                for b in self.study.k
            ]
            labels = (
                ["null", self.stimulated, self.profile.name, name] for name in names
            )
            streams = np.array([landscape_key(self.seed, label)[0] for label in labels])

            def block(first: int) -> tuple[Points, Any]:
                points = np.arange(first, first + size).clip(max=len(streams) - 1)
                levels, draws = (
                    np.moveaxis(x[:, points], 1, -1).copy()
                    for x in (self._levels, self._draws)
                )
                changes = None if has_double() else levels - levels[:, :1]
                return jax.device_put((Points(levels, draws, changes), streams[points]))

            with precision(double=has_double()):
                self._blocks[size] = list(map(block, range(0, len(streams), size)))
        return self._blocks[size]

    def batch(
        self, name: str, hidden: bool, interval: str, memory: float | None
    ) -> "Batch":
        """The work for one method and shape of data."""
        method, rows = self.study.methods[name], INTERVALS[interval]
        times, most = np.array(TIMES[rows]), _CPU_POINTS if on_cpu() else _POINTS
        datasets = most * max(self.study.n_nulls, N_MEMBERS)
        kind = Groups.of(
            method, times - times[0], len(GENES) + hidden, datasets, memory
        )
        points = min(kind.plan.batch, most)
        plan = kind.plan._replace(batch=kind.plan.batch // points * points)
        kind = kind._replace(plan=plan, points=points, scores=SCORES)
        signal = stimulus(self.profile).values if hidden else None
        present = self._moving[interval]
        if signal is not None:
            present = present | varies(signal[rows]) << len(GENES)
        return Batch(self, method, kind, rows, signal, present)

    @cached_property
    def _moving(self) -> dict[str, np.ndarray]:
        """For each interval, a bit for each gene that is not flat: [pair, point]."""
        levels = np.moveaxis(self._levels, 2, 0).take(self._circuits[1], 1)
        # A failed solve spoils every null at its point.
        solved = np.isfinite(self._levels[:, :, -1, 0]).all(0)
        bits = 1 << np.arange(len(GENES))
        return {
            name: varies(levels[INTERVALS[name]]) @ bits * solved
            for name in self.study.intervals
        }


@dataclasses.dataclass(frozen=True)
class Batch:
    """One method on one interval of some landscapes, at any level of noise.

    Nulls are inferred once for each set of genes that some pair leaves unflat.
    """

    landscapes: Landscapes
    method: Method
    kind: Groups
    rows: slice  # Of the times.
    hidden: np.ndarray | None
    present: np.ndarray  # [pair, point], a bit for each gene.

    @cached_property
    def _jobs(self) -> list[tuple[int, int, np.ndarray]]:
        """Each block with each set of genes, and the datasets that have that set."""
        size = self.kind.points
        blocks = np.split(self.present, range(size, self.present.shape[1], size), 1)
        return [
            (number, genes, present == genes)
            for number, present in enumerate(blocks)
            for genes in np.unique(present).tolist()
            if genes.bit_count() > 1
        ]

    @cached_property
    def _streams(self) -> list[np.ndarray]:
        runs = range(self.landscapes.study.runs(self.method))
        return [
            np.array(landscape_key(self.landscapes.seed, ["method", str(r)])[0])
            for r in runs
        ]

    @property
    def n_groups(self) -> int:
        """At each level of noise."""
        return len(self._jobs) * len(self._streams)

    def groups(self, noise: float) -> Iterator[Circuits]:
        blocks = self.landscapes.blocks(self.kind.points)
        bits = np.arange(len(self.kind.roles.ids))
        n_times = self.rows.stop - self.rows.start
        reported = self.landscapes._circuits[1].astype(np.int32)
        first, level = np.array(self.rows.start, np.int32), np.array(noise)
        for (number, genes, datasets), stream in itertools.product(
            self._jobs, self._streams
        ):
            points, streams = blocks[number]
            present, wanted = genes >> bits & 1 == 1, datasets.any(1)
            own = reported, points, level, first, self.hidden
            yield Circuits(Streams(stream, streams), present, wanted, *own, n_times)

    def collect(self, found: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """Join one noise level's scores: [motif, gate, k_a, k_b, source, target]."""
        results = (np.stack([scores[name] for name in SCORES]) for scores in found)
        n_runs, n_genes = len(self._streams), len(self.kind.roles.ids)
        names = [*SCORES, *[f"{name}_sd" for name in SCORES] * (n_runs > 1)]
        scores = np.full(
            (len(names), *self.present.shape, n_genes, n_genes), np.nan, np.float32
        )
        for number, _, datasets in self._jobs:
            runs = [next(results) for _ in range(n_runs)]
            if n_runs > 1:
                runs = [np.concatenate([np.mean(runs, 0), np.std(runs, 0, ddof=1)])]
            block = scores[:, :, number * self.kind.points :][:, :, : datasets.shape[1]]
            whole = np.all(
                datasets, axis=1
            )  # Nearly always, a pair has one set of genes.
            block[:, whole] = runs[0][:, whole, : block.shape[2]]
            pairs, points = np.nonzero(datasets & ~whole[:, None])
            block[:, pairs, points] = runs[0][:, pairs, points]
        return dict(zip(names, self.landscapes._on_grid(scores), strict=True))
