"""`Model`: a gene network with kinetics, and the experiments that can be run on it."""

import warnings
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core.expression import Expression
from ..core.naming import count, quoted
from ..core.settings import require_count, require_range, require_type
from ..data.edge_files import ENDS
from ..simulation.network.dynamics import Batch, Schedule
from ..simulation.network.genes import Gene
from ..simulation.network.kinetics import Kinetics, Perturbation
from ..simulation.network.steady import Settling
from ..simulation.parameters import as_numbers
from ..simulation.profiles import STIMULUS_END, Profile
from . import experiments
from .measurement import Noise, assay
from .perturbations import Protocol, protocol

_MOLECULAR_NOISE = 0.05
_LONGEST = 100_000.0
# Stochastic runs, in the model's units of time, as in GeneNetWeaver.
_BURN_IN, _LONGEST_STOCHASTIC = 100.0, 2000.0
# The solver's steps follow the fastest molecule, and its patience the slowest.
_WIDEST_RATES = 500
_MOST_LIFETIMES = 10**6  # Of that molecule, in a stochastic run.


class Simulated(Expression):
    """An `Expression` of mRNA levels from a `Model`.

    Attributes:
        proteins: The protein levels, laid out like `values`.
        experiments: A label for each steady state or series: the genes perturbed.
        settled: For each, False if it, or the wild type that it started from, never
            came to rest. Its levels are then a snapshot.
    """

    proteins: np.ndarray
    experiments: tuple[str, ...]
    settled: np.ndarray


class Model:
    """A network whose genes follow GeneNetWeaver's equations for mRNA and protein.

    Get one from `jg.read_model` or `jg.random_model`.
    """

    def __init__(self, parts: Iterable[Gene], name: str = "network") -> None:
        self.parts = tuple(parts) if np.iterable(parts) else ()
        for part in self.parts:
            require_type("parts", part, Gene, "Genes, as from `jg.random_model`")
        self.name = str(name)
        self._wild_types: dict[float, Settling] = {}
        self.genes = tuple(gene.name for gene in self.parts)
        known = set(self.genes)
        if not known:
            raise ValueError("The model has no genes.")
        if repeated := [gene for gene, uses in Counter(self.genes).items() if uses > 1]:
            raise ValueError(f"The model repeats the genes {quoted(repeated)}.")
        for gene in self.parts:
            if fault := gene.fault(known):
                raise ValueError(f"The gene {gene.name!r} is not valid: {fault}.")
        self._kinetics = Kinetics.of(self.parts)
        decay = np.concatenate(self._kinetics.decay)
        if decay.max() > _WIDEST_RATES * decay.min():
            raise ValueError(
                f"The model's decay rates span {decay.min():.3g} to {decay.max():.3g}. "
                f"Bring them within a factor of {_WIDEST_RATES}, the solver's limit."
            )

    def __repr__(self) -> str:
        sizes = count(len(self.genes), "gene"), count(len(self.edges), "edge")
        return f"Model({self.name!r}, {', '.join(sizes)})"

    @property
    def edges(self) -> pd.DataFrame:
        """`source`, `target` and `sign` of every edge, self-loops included."""
        edges = [
            (source, gene.name, sign)
            for gene in self.parts
            for source, sign in gene.signed_regulators()
        ]
        return pd.DataFrame(edges, columns=[*ENDS, "sign"])

    @property
    def truth(self) -> xr.DataArray:
        """The signs as [source, target], with 0 for no edge; for `jg.evaluate`."""
        genes, edges = pd.Index(self.genes, dtype=object), self.edges
        signs = np.zeros((len(genes),) * 2, np.int8)
        signs[tuple(genes.get_indexer(edges[end]) for end in ENDS)] = edges["sign"]
        return xr.DataArray(signs, dict.fromkeys(ENDS, genes.values), ENDS, "truth")

    def steady_states(
        self,
        kind: Any = "wildtype",
        genes: Any = None,
        *,
        n: int | None = None,
        stochastic: bool | float = False,
        noise: Noise = None,
        seed: int = 0,
        t_max: float = _LONGEST,
    ) -> Simulated:
        """Perturb the wild type, and wait for each experiment to come to rest.

        Args:
            kind: `"wildtype"`; `"knockout"`, `"knockdown"` (to half) or `"stimulus"`
                (basal activation raised to 1) of each gene in turn; `"dual_knockout"`
                of each pair with a common target; random shifts of basal activation,
                small ones for all genes (`"multifactorial"`) or large ones for a third
                (`"dream4"`); or your own shifts, as [experiment, gene].
            genes: The genes that may be perturbed; all by default.
            n: The number of random experiments, or of replicates of the others.
            stochastic: Add molecular noise. True stands for an amplitude of 0.05.
            noise: `"microarray"`, `"lognormal"`, `"normal"`, a relative level as in
                `jg.add_noise`, or a list of these to apply in turn.
            seed: Fixes the perturbations and both kinds of noise.
            t_max: The longest wait.
        """
        require_range("t_max", t_max, 1, 1e7)
        run = _Run(self, kind, genes, n, stochastic, noise, seed)
        wild_type = self._wild_type(t_max)
        ends = wild_type._replace(state=run.batch(wild_type).start)
        if run.protocol.kind != "wildtype":
            ends = self._settle(run.batch(wild_type), t_max)
        state: Any = ends.state
        if run.amplitude:
            wait = _BURN_IN
            if run.protocol.kind != "wildtype":  # With time for the last approach.
                wait = min(ends.time.max() + 5 * _BURN_IN, _LONGEST_STOCHASTIC)
            schedule = _schedule(np.array([0, wait]), "step", wait)
            state = [path[-1] for path in run.follow(schedule, wild_type)]
        mrna, proteins = (run.measured(levels.T) for levels in state)
        data = Simulated(
            mrna, self.genes, design=run.protocol.design, samples=run.protocol.labels
        )
        return run.annotated(data, proteins, ends.settled & wild_type.settled)

    def time_courses(
        self,
        kind: Any = "dream4",
        genes: Any = None,
        *,
        n: int | None = None,
        times: Any = None,
        until: float | None = None,
        profile: str | Profile = "step",
        stochastic: bool | float = False,
        noise: Noise = None,
        seed: int = 0,
    ) -> Simulated:
        """Perturb the wild type at time 0, and sample it as it responds and recovers.

        The other arguments are those of `steady_states`.

        Args:
            times: When to sample; by default 0, 50, ..., 1000.
            until: When the perturbation is removed; by default half way.
            profile: Its strength over time, stretched so that the time 5 falls on
                `until`.
        """
        times = np.arange(21) * 50.0 if times is None else as_numbers(times, "times")
        if times.ndim != 1 or len(times) < 2 or (np.diff(times) <= 0).any():
            raise ValueError(f"`times` must be two or more rising times, got {times}.")
        require_range("times", times[-1], 1e-6, _LONGEST)
        until = float(times[-1] / 2) if until is None else until
        require_range("until", until, 1e-6, np.inf)
        run = _Run(self, kind, genes, n, stochastic, noise, seed, len(times))
        start = -2 * _BURN_IN if run.amplitude else -1.0
        schedule = _schedule(np.r_[start, 0, times], profile, min(until, 2 * _LONGEST))
        wild_type = self._wild_type(_LONGEST)
        sampled = np.searchsorted(schedule.knots[1:], times)
        mrna, proteins = (
            run.measured(np.moveaxis(path[sampled], -1, 0))
            for path in run.follow(schedule, wild_type)
        )
        strength = experiments.strength(schedule, times)
        design = run.protocol.design[:, None] * strength[:, None]
        data = Simulated(mrna, self.genes, times, design)
        return run.annotated(data, np.concatenate(proteins), wild_type.settled)

    def _settle(self, batch: Batch, t_max: float) -> Settling:
        limit = np.array(float(t_max))
        return experiments.run(experiments.settle, self._kinetics, (limit,), batch)

    def _wild_type(self, t_max: float) -> Settling:
        if t_max not in self._wild_types:
            ones = np.ones((len(self.genes), 1))
            unperturbed = Perturbation(ones, 0 * ones)
            # With no protein every module is off, so each gene is at its basal level.
            basal = [[self.parts[i].levels[0]] for i in self._kinetics.order]
            start = self._kinetics.at_rest(self._kinetics.transcription * basal)
            batch = Batch(start, unperturbed, np.zeros(1, np.uint32))
            self._wild_types[t_max] = self._settle(batch, t_max)
        return self._wild_types[t_max]


def _schedule(times: np.ndarray, profile: str | Profile, until: float) -> Schedule:
    stimulus, pace = Profile.of(profile).stimulus, STIMULUS_END / until
    jumps = np.asarray(stimulus.jumps) / pace
    apart = ~np.isclose(jumps[:, None], times, rtol=1e-9, atol=0).any(1)
    knots = np.union1d(times, jumps[apart & (jumps < times[-1])])
    return Schedule(knots, stimulus, np.array(pace))


class _Run:
    """One set of experiments, checked before any is simulated."""

    def __init__(
        self,
        model: Model,
        kind: Any,
        genes: Any,
        n: int | None,
        stochastic: bool | float,
        noise: Noise,
        seed: int,
        n_times: int = 1,
    ) -> None:
        require_count("seed", seed, 0)
        self.amplitude = _MOLECULAR_NOISE if stochastic is True else stochastic or 0
        require_range("stochastic", self.amplitude, 0, 1)
        self.kinetics, self.assay = model._kinetics, assay(noise)
        # Experiments of different kinds must not share their noise.
        label = zlib.crc32(kind.lower().encode()) if isinstance(kind, str) else 0
        self.rng = np.random.default_rng([seed, label, n_times])
        self.protocol: Protocol = protocol(
            model.parts, kind, genes, n, self.rng, n_times
        )
        self.streams = self.rng.integers(2**32, size=len(self.protocol.labels))

    def batch(self, wild_type: Settling) -> Batch:
        *_, factor, shift = self.protocol
        start: Any = tuple(np.broadcast_to(x, factor.T.shape) for x in wild_type.state)
        order = self.kinetics.order
        perturbation = Perturbation(factor.T[order], shift.T[order])
        return Batch(start, perturbation, self.streams.astype(np.uint32))

    def follow(self, schedule: Schedule, wild_type: Settling) -> tuple[np.ndarray, ...]:
        batch = self.batch(wild_type)
        if not self.amplitude:
            return experiments.run(
                experiments.follow, self.kinetics, (schedule,), batch
            )
        if np.ptp(schedule.knots) * np.max(self.kinetics.decay) > _MOST_LIFETIMES:
            raise ValueError(
                f"A stochastic run may last {_MOST_LIFETIMES:,} lifetimes of the "
                "fastest molecule. Give the model's rates in a shorter unit of time."
            )
        settings = schedule, np.array(self.amplitude)
        return experiments.run(experiments.jitter, self.kinetics, settings, batch)

    def measured(self, levels: np.ndarray) -> np.ndarray:
        """Levels with the genes last, in the model's order, as the assay sees them."""
        if not np.isfinite(levels).all():
            raise ValueError(
                "The solver failed on this model. Sample at closer times, or check it "
                "for extreme rates and Hill coefficients."
            )
        return self.assay(levels[..., np.argsort(self.kinetics.order)], self.rng)

    def annotated(
        self, data: Simulated, proteins: np.ndarray, settled: np.ndarray
    ) -> Simulated:
        labels = tuple(self.protocol.labels)
        settled = np.broadcast_to(settled, len(labels))
        vars(data).update(proteins=proteins, experiments=labels, settled=settled)
        if not settled.all():
            warnings.warn(
                f"{count((~settled).sum(), 'experiment')} did not come to rest, or "
                f"began from a wild type that did not: "
                f"{quoted(np.array(labels)[~settled])}. The network oscillates or is "
                "very slow; `settled` marks them.",
                stacklevel=3,
            )
        return data
