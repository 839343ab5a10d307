"""`design_stimulus`: the stimulus under which inference finds the true edges."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from ..core.naming import a_few
from ..core.samples import Shape
from ..core.settings import require_count, require_range
from ..core.timeline import Timeline
from ..methods.base import Method
from ..simulation.five_node import STIMULATED, TIMES
from ..simulation.gates import GATES, Gate
from ..simulation.landscape import STUDY_K, simulate
from ..simulation.motifs import GENES, Motif
from ..simulation.profiles import PROFILES, Profile
from ..study.factors import INTERVALS
from ..study.sweeping import Study, sweep
from . import surrogate
from .ascent import search_all
from .circuits import pairs, stacks
from .designed import NAME, DesignedStimulus, mean_scores
from .ranges import rising_pair

_MOST_PIECES, _MOST_STEPS, _MOST_LEVEL = 40, 100_000, 1e6
_DELAY = 1e-4  # As in the standard profiles, so that no sample falls on a jump.


def design_stimulus(
    motif: str | Motif | Iterable[str | Motif],
    gate: str | Gate | Iterable[str | Gate] = tuple(GATES),
    stimulated: str | Iterable[str] = STIMULATED,
    *,
    method: str | Method = "correlation",
    edges: str | Iterable[str] = ("A->C", "B->C"),
    k: Any = STUDY_K,
    held_out_k: Any = None,
    noise: float = 0.05,
    interval: str = "full",
    bounds: tuple[float, float] = (0.0, 1.0),
    duration: float = TIMES[-1],
    n_pieces: int = 10,
    n_starts: int = 4,
    n_steps: int = 60,
    n_nulls: int = 100,
    seed: int = 0,
    progress: bool = True,
) -> DesignedStimulus:
    """Find the stimulus, and its receiving nodes, that best reveal some true edges.

    Args:
        motif: The motif expected, or a list of those that are plausible.
        gate: Likewise the gates; by default all six.
        stimulated: The choices of receiving nodes; by default `"AB"`, `"A"` and `"B"`.
        method: The method that scores the stimulus. The search follows correlation,
            lagged if the method is.
        edges: The true edges to reveal, such as `"A->C"`, or `"all"`.
        k: The plausible values of both k_a and k_b.
        held_out_k: The values to score on; by default those midway between `k`.
        noise: Three standard deviations of each value's relative error.
        interval: The samples to infer from: `"full"`, `"first"` or `"second"`.
        bounds: The least and greatest level of the stimulus while it lasts.
        duration: When the stimulus ends; by default at the last sample. The standard
            profiles end at 5.
        n_pieces: The number of equal, constant pieces.
        n_starts: Climbs for each choice of nodes.
        n_steps: Gradient steps in each climb.
        n_nulls: Nulls for each dataset in the scoring.
        seed: Fixes the result.
        progress: Whether to show the time remaining.
    """
    study = Study(
        methods=[method],
        motifs=motif,
        gates=gate,
        stimulated=stimulated,
        k=k,
        noise=[noise],
        intervals=[interval],
        n_nulls=n_nulls,
        replicates=1,
    )
    fresh_k, wanted = _held_out(study.k, held_out_k), _wanted(study.motifs, edges)
    limits = np.array(rising_pair("bounds", bounds, 0, _MOST_LEVEL))
    require_range("duration", duration, TIMES[1], TIMES[-1])
    require_count("n_pieces", n_pieces, 1, _MOST_PIECES)
    require_count("n_starts", n_starts, 1, 1000)
    require_count("n_steps", n_steps, 1, _MOST_STEPS)
    require_count("seed", seed, 0)
    jumps = np.linspace(0, duration, n_pieces + 1)[1:] + _DELAY
    landscape = _landscape(study, wanted)
    search = search_all(
        landscape,
        study.stimulated,
        jumps,
        limits,
        n_starts,
        n_steps,
        int(seed),
        progress,
    )
    best = search.isel(search["score"].fillna(0).argmax(...))
    profile = Profile(best["levels"].values, jumps, name=NAME)
    trial = Study(**vars(study) | {"profiles": [profile, *PROFILES], "k": fresh_k})
    swept = sweep(trial, seed=seed, progress=progress)
    return DesignedStimulus(
        profile, best["stimulated"].item(), mean_scores(swept, wanted), swept, search
    )


def _held_out(k: list[float], given: Any) -> list[float]:
    if given is not None:
        fresh = Study(k=given).k
        if shared := [f"{x:g}" for x in fresh if np.isclose(x, k, 1e-6, 0).any()]:
            raise ValueError(
                f"`held_out_k` shares {a_few(shared)} with `k`, which would flatter "
                "the stimulus. Choose other values."
            )
        return fresh
    if len(k) < 2 or min(k) == 0:
        raise ValueError(
            "The stimulus is scored midway between the values of `k`, on a log scale. "
            "Give two or more above 0, or give `held_out_k`."
        )
    return [(low * high) ** 0.5 for low, high in itertools.pairwise(sorted(k))]


def _wanted(motifs: list[Motif], edges: Any) -> xr.DataArray:
    """The edges to reveal, as [motif, source, target]."""
    truth = np.array([motif.adjacency for motif in motifs]) == 1
    listed = (
        list(edges) if np.iterable(edges) and not isinstance(edges, str) else [edges]
    )
    if listed != ["all"]:
        shared = [e for e in motifs[0].edges if all(e in m.edges for m in motifs)]
        chosen = [str(edge).replace(" ", "").upper() for edge in listed]
        if not chosen or not set(chosen) <= set(shared):
            raise ValueError(
                f"`edges` must be 'all', or true edges of every motif: "
                f"{', '.join(shared)}. Got {edges!r}."
            )
        truth &= np.isin([[f"{i}->{j}" for j in GENES] for i in GENES], chosen)
    names = [motif.name for motif in motifs]
    return xr.DataArray(
        truth, {"motif": names, "source": list(GENES), "target": list(GENES)}
    )


def _lag(method: Method) -> int:
    """A method that pairs samples across a lag is left with that many fewer."""
    shape = Shape(len(TIMES), len(GENES), len(GENES), Timeline.of([np.array(TIMES)]))
    return shape.samples - method.cost(shape).shape.samples


def _landscape(study: Study, wanted: xr.DataArray) -> surrogate.Landscape:
    """The study's circuits at rest, after the built-in ones that the nulls draw on."""
    judged = pairs(study.motifs, study.gates)
    circuits = [*pairs(), *(circuit for circuit in judged if not circuit.is_built_in)]
    places = {circuit.name: place for place, circuit in enumerate(circuits)}
    lag = _lag(*study.methods.values())
    shares = np.zeros((len(circuits), len(GENES), len(GENES)))
    for circuit in judged:
        chosen = wanted.sel(motif=circuit.motif.name).values
        shares[places[circuit.name]] = chosen / chosen.sum() / len(judged)
    shares = shares if lag else shares + shares.swapaxes(1, 2)

    resting = np.zeros((len(GENES), len(circuits), len(study.k) ** 2))
    for place, circuit in enumerate(circuits):
        if circuit.wait:
            levels = simulate(*circuit, "A", k_a=study.k, k_b=study.k).values
            resting[:, place] = levels[:, :, 0].reshape(-1, len(GENES)).T
    if not np.isfinite(resting).all():
        raise ValueError("A gate has no finite resting state. Check its function.")
    positions, batches = zip(*stacks(circuits, "A", "step"), strict=True)
    order, rows = np.concatenate(positions), INTERVALS[study.intervals[0]]
    return surrogate.Landscape(
        batches,
        np.reshape(np.meshgrid(study.k, study.k, indexing="ij"), (2, -1)),
        resting[:, order],
        shares[order][:, *surrogate.edges(lag)],
        np.array(study.noise[0]),
        lag,
        (rows.start, rows.stop),
    )
