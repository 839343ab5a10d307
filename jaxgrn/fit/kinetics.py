"""`fit_kinetics`: which logic-gate models explain a time course, at which rates."""

import dataclasses
import math
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from jaxtyping import Float

from .._xla.runtime import precision
from ..core.settings import distinct, require_count, require_range
from ..engine.provenance import environment
from ..simulation.gates import GATES, Gate
from ..simulation.motifs import GENES, MOTIFS, Motif
from ..simulation.profiles import Profile
from .circuits import Circuit, pairs, stacks
from .intervals import Intervals, intervals, scan
from .likelihood import MOST_FLOOR, Likelihood
from .observations import LEAST_FLOOR, Observations, conditions
from .ranges import rising_pair
from .search import Fits, Fitter
from .verdict import verdict

RULED_OUT = 10.0  # In AIC, behind the best model.
MISFIT = 1e-3  # The p below which the best model is rejected too.

_WIDEST_RANGE = 1e-6, 1e6
_FLOOR_ROUNDS = 4
_MISSED_MINIMUM = 0.1  # In deviance.
_CURVE_POINTS = 41

Box = tuple[float, float]


def fit_kinetics(
    data: Any,
    stimulated: str | None = None,
    profile: str | Profile | None = None,
    *,
    motifs: str | Motif | Iterable[str | Motif] = tuple(MOTIFS),
    gates: str | Gate | Iterable[str | Gate] = tuple(GATES),
    noise: float | None = None,
    floor: float | None = None,
    k_range: Box = (1e-3, 1e3),
    n_starts: int = 8,
    seed: int = 0,
) -> xr.Dataset:
    """Fit k_a and k_b of every pair of motif and gate, and rank the pairs.

    Args:
        data: One point of `simulate`, or time courses of any of the nodes A to E as an
            `Expression`, DataFrame or file. The stimulus starts at time 0.
        stimulated: `"A"`, `"B"` or `"AB"`; by default as `simulate` recorded it.
        profile: The stimulus; by default as recorded, or else `"step"`.
        motifs: Names or `Motif`s; by default all six.
        gates: Names or `Gate`s; by default all six.
        noise: Three standard deviations of a value's relative error, if known.
        floor: The level below which the error stops shrinking, if known.
        k_range: The least and greatest rate to consider.
        n_starts: Starting points for each model.
        seed: Fixes the starting points.

    Returns:
        Models along `model`, best first, with `aic`, `delta_aic`, `weight`, `status`,
        and `plausible` for those that cannot be ruled out. Over [model, parameter],
        each rate's `estimate`, and for plausible models its 95% interval `low` to
        `high` and whether it is `identifiable` to a factor of 1.5. `observed`,
        `fitted` and `curve` are the time courses. The attribute `verdict` sums it up.
    """
    observations = Observations.of(data)
    stimulated, profile = conditions(data, stimulated, profile)
    circuits = pairs(
        distinct("motifs", motifs, Motif.of), distinct("gates", gates, Gate.of)
    )
    k_range = rising_pair("k_range", k_range, *_WIDEST_RANGE)
    box = math.log(k_range[0]), math.log(k_range[1])
    require_count("n_starts", n_starts, 1, 1000)
    require_count("seed", seed, 0)
    if noise is not None:
        require_range("noise", noise, 0, 100)
    if floor is not None:
        require_range("floor", floor, 0, MOST_FLOOR)
    # Only noise that does not shrink with the level can make a value negative.
    guess = -observations.values.min() if floor is None else floor
    likelihood = Likelihood(
        observations, noise, float(np.clip(guess, LEAST_FLOOR, MOST_FLOOR))
    )
    starts = starting_points(n_starts, box, seed)
    with precision(double=True):
        batches = [(i, x.padded()) for i, x in stacks(circuits, stimulated, profile)]
        waits = np.array([circuit.wait for circuit in circuits])
        fitter = Fitter(batches, waits, observations.targets(likelihood.floor))
        found = _search(fitter, likelihood, starts, box, fit_floor=floor is None)
        result = _labelled(circuits, found, box)
    result = result.assign(start=(("attempt", "parameter"), np.exp(starts.T)))
    result.attrs.update(stimulated=stimulated, profile=profile.name, seed=int(seed))
    result.attrs.update(k_range=list(k_range))
    result.attrs.update(verdict=verdict(result), **environment())
    if not result["plausible"].any():
        warnings.warn(result.attrs["verdict"], RuntimeWarning, stacklevel=2)
    return result


def starting_points(n: int, box: Box, seed: int) -> Float[np.ndarray, "2 start"]:
    """A Latin square in log k, off the plateaus at the edges, and its mirror image.

    Where A and B move alike, swapping the rates gives a second minimum.
    """
    rng, half = np.random.default_rng(seed), -(-n // 2)
    cells = rng.permutation(2 * half) + rng.uniform(size=2 * half)
    shares = np.sort(cells.reshape(2, half), 0) / (2 * half)
    shares = np.concatenate([shares, shares[::-1]], 1)[:, :n]
    return box[0] + (box[1] - box[0]) * (1 + 4 * shares) / 6


class _Found(NamedTuple):
    fitter: Fitter
    likelihood: Likelihood
    best: Fits
    plausible: np.ndarray
    intervals: Intervals


def _search(
    fitter: Fitter,
    likelihood: Likelihood,
    starts: np.ndarray,
    box: Box,
    fit_floor: bool,
) -> _Found:
    """Fit all circuits, again if the floor was wrong, and profile the plausible."""
    every = np.arange(len(fitter.waits))[:, None]
    for attempt in range(1, _FLOOR_ROUNDS + 1):
        fits = fitter(every, starts[:, None], *box, rivals=True)
        best = fits.best()
        if not np.isfinite(best.cost).any():
            raise RuntimeError(
                "No model could be solved. Check that the gates and the profile are "
                "finite, and that the profile declares its jumps."
            )
        better = likelihood.with_best_floor(best.levels[..., best.cost.argmin()])
        if not fit_floor or better is likelihood or attempt == _FLOOR_ROUNDS:
            break
        likelihood = better
        targets = likelihood.observations.targets(likelihood.floor)
        fitter = dataclasses.replace(fitter, targets=targets)

    ends = np.full((len(every), 2, 2), np.nan)
    identifiable = np.zeros((len(every), 2), bool)
    for last_try in False, True:
        aic = likelihood.aic(best.cost)
        rejected = likelihood.p_fit(best.levels[..., aic.argmin()]) < MISFIT
        plausible = (aic <= aic.min() + RULED_OUT) & (not rejected)
        if rejected:
            break
        kept = np.flatnonzero(plausible)
        profiles = scan(fitter, likelihood, fits, kept, box)
        gain = aic[kept] - likelihood.aic(profiles.cost.min(1))
        if last_try or gain.max() < _MISSED_MINIMUM:
            found = intervals(profiles, best.log_k[:, kept], likelihood, box)
            ends[kept], identifiable[kept] = found
            break
        # A ladder crossed a basin that no start had found.
        again = best.log_k.copy()
        again[:, kept] = profiles.lowest
        more = fitter(every, again[..., None], *box)
        fits = Fits(*(np.concatenate(x, -1) for x in zip(fits, more, strict=True)))
        best = fits.best()
    return _Found(fitter, likelihood, best, plausible, Intervals(ends, identifiable))


def _labelled(circuits: list[Circuit], found: _Found, box: Box) -> xr.Dataset:
    fitter, likelihood, best, plausible, (ends, identifiable) = found
    data, aic = likelihood.observations, likelihood.aic(best.cost)
    solved, levels = np.isfinite(best.cost), np.moveaxis(best.levels, -1, 0)
    at_edge = ((best.log_k <= box[0]) | (best.log_k >= box[1])).any(0)
    status = np.select(
        [~solved, ~best.converged, at_edge],
        ["failed", "stalled", "at_edge"],
        "converged",
    )
    times = np.linspace(0, data.times.max(), _CURVE_POINTS)
    curves = np.moveaxis(fitter.trajectories(best.log_k, times[1:]), -1, 0)
    observed = np.full((len(data.values), len(GENES)), np.nan)
    observed[:, data.nodes] = data.values
    odds, rates = np.exp((aic.min() - aic) / 2), ("model", "parameter")
    variables = {
        "aic": ("model", aic),
        "delta_aic": ("model", aic - aic.min()),
        "weight": ("model", odds / odds.sum()),
        "plausible": ("model", plausible),
        "status": ("model", status),
        "estimate": (rates, np.where(solved, np.exp(best.log_k), np.nan).T),
        "low": (rates, np.exp(ends[..., 0])),
        "high": (rates, np.exp(ends[..., 1])),
        "identifiable": (rates, identifiable),
        "observed": (("sample", "gene"), observed),
        "fitted": (("model", "sample", "gene"), levels[:, data.rows]),
        "curve": (
            ("model", "curve_time", "gene"),
            np.concatenate([levels[:, :1], curves], 1),
        ),
    }
    coords = {
        "model": [circuit.name for circuit in circuits],
        "motif": ("model", [circuit.motif.name for circuit in circuits]),
        "gate": ("model", [circuit.gate.name for circuit in circuits]),
        "parameter": ["k_a", "k_b"],
        "gene": list(GENES),
        "time": ("sample", data.times),
        "curve_time": times,
    }
    noise = 3 * np.sqrt(likelihood.variance(best.cost.min()))
    attrs = {"noise": float(noise), "floor": likelihood.floor}
    attrs["p_fit"] = likelihood.p_fit(levels[aic.argmin()])
    # Models that predict alike stay in the order given, whatever their rounding.
    order = np.argsort((aic - aic.min()).round(3), kind="stable")
    return xr.Dataset(variables, coords, attrs).isel(model=order)
