"""Profile-likelihood intervals for the two rates.

The curvature at a minimum would mislead here. A rate that saturates the gate leaves a
plateau, small rates in an AND gate show only their product, and twin inputs give two
minima. So each rate is pinned at a ladder of values, and the other refitted.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from .likelihood import Likelihood
from .search import Fits, Fitter

LEVEL = 0.95
# A rate is identifiable if all values beyond this factor are rejected at this level.
FACTOR, STRICT_LEVEL = 1.5, 0.9999

_RUNGS = 12
_FIRST_RUNG = 0.02
_SIDES = np.array([-1, 1])


class Intervals(NamedTuple):
    ends: Float[np.ndarray, "circuit rate side"]  # Logarithms; infinite if open.
    identifiable: Bool[np.ndarray, "circuit rate"]


class Profiles(NamedTuple):
    """Points of each circuit's cost surface: its minima, and the ladders from them."""

    log_k: Float[np.ndarray, "2 circuit point"]
    cost: Float[np.ndarray, "circuit point"]
    # The rate that each point's ladder pins, or -1 for a minimum.
    pinned: Int[np.ndarray, " point"]

    @property
    def lowest(self) -> Float[np.ndarray, "2 circuit"]:
        return self.log_k[:, np.arange(len(self.cost)), self.cost.argmin(1)]


def scan(
    fitter: Fitter,
    likelihood: Likelihood,
    fits: Fits,
    circuits: Int[np.ndarray, " circuit"],
    box: tuple[float, float],
) -> Profiles:
    """Climb from the outermost good minima of these circuits to the edges of `box`."""
    minima, costs = fits.log_k[:, circuits], fits.cost[circuits]
    good = _rise(costs, likelihood) <= likelihood.cutoff(LEVEL)
    best, each = fits.best().log_k[:, circuits], np.arange(len(circuits))
    starts: np.ndarray = np.empty((2, len(circuits), 2, 2, _RUNGS + 1))
    for rate, side in np.ndindex(2, 2):
        sign = _SIDES[side]
        outermost = np.where(good, sign * minima[rate], -np.inf).argmax(1)
        anchor = minima[:, each, outermost]
        room = np.abs(box[side] - anchor[rate]).clip(_FIRST_RUNG)
        # A little over, so that rounding cannot stop the last rung short of the edge.
        offsets = np.geomspace(_FIRST_RUNG, 1.001 * room, _RUNGS - 1, axis=-1)
        ladder = starts[:, :, rate, side]
        ladder[..., :-1], ladder[..., -1] = anchor[..., None], best
        ladder[rate, :, 1:-1] += sign * offsets
        ladder[rate, :, -1] += sign * np.log(FACTOR)
    starts = starts.clip(*box).reshape(2, len(circuits), -1)
    pinned = np.arange(2).repeat(starts.shape[-1] // 2)
    fixed = pinned == np.arange(2)[:, None, None]
    rungs = fitter(
        circuits[:, None], starts, *(np.where(fixed, starts, x) for x in box)
    )
    return Profiles(
        np.concatenate([minima, rungs.log_k], -1),
        np.concatenate([costs, rungs.cost], -1),
        np.concatenate([np.full(costs.shape[1], -1), pinned]),
    )


def intervals(
    profiles: Profiles,
    best: Float[np.ndarray, "2 circuit"],
    likelihood: Likelihood,
    box: tuple[float, float],
) -> Intervals:
    """The span of all values that are not rejected, so it bridges separate minima."""
    rise = _rise(profiles.cost, likelihood)
    ends = np.empty((len(rise), 2, 2))
    for circuit, rate, side in np.ndindex(ends.shape):
        sign = _SIDES[side]
        ends[circuit, rate, side] = sign * _outer_end(
            sign * profiles.log_k[rate, circuit],
            np.sqrt(rise[circuit]),
            profiles.pinned == rate,
            np.sqrt(likelihood.cutoff(LEVEL)),
        )
    far = np.abs(profiles.log_k - best[..., None]) >= 0.999 * np.log(FACTOR)
    far |= (profiles.log_k <= box[0]) | (profiles.log_k >= box[1])
    possible = rise <= likelihood.cutoff(STRICT_LEVEL)
    return Intervals(ends, ~(far & possible).any(-1).T)


def _rise(
    cost: Float[np.ndarray, "circuit point"], likelihood: Likelihood
) -> Float[np.ndarray, "circuit point"]:
    least = cost.min(1, keepdims=True)
    return (cost - least) / likelihood.variance(least)


def _outer_end(
    positions: np.ndarray, heights: np.ndarray, on_ladder: np.ndarray, cutoff: float
) -> float:
    """Where the profile last crosses the cutoff; the root of a parabola is a line."""
    inside = heights <= cutoff
    # Other points lie above the profile: they can widen an interval, but not place it.
    exact = on_ladder | (heights == 0)
    last = np.where(inside & exact, positions, -np.inf).argmax()
    beyond = on_ladder & (positions > positions[last])
    if not beyond.any():
        return np.inf
    pair = [last, np.where(beyond, positions, np.inf).argmin()]
    crossing = np.interp(cutoff, heights[pair], positions[pair])
    return float(max(crossing, positions[inside].max()))
