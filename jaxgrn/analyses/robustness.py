"""How much scores move when the kinetics or the topology change."""

import functools
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from .tables import (
    KINETICS,
    Columns,
    Loader,
    choice,
    loaded,
    require_variation,
    tabulate,
    variance,
)

_STIMULUS = ("stimulated", "profile")
_WITHIN_MOTIF = ("gate", *KINETICS)
_NETWORK = (*_STIMULUS, "motif", *_WITHIN_MOTIF)


class _Twins(NamedTuple):
    """For every network, where its twin lies within one motif, if it has one there."""

    position: dict[str, xr.Variable]
    found: xr.Variable


def robustness(
    result: xr.Dataset, to: str = "kinetics", *, tolerance: float = 0.05
) -> pd.DataFrame:
    """The standard deviation of IW and ERS over related networks; low is robust.

    Args:
        result: What `jg.sweep` returns, or a selection from it.
        to: With `"kinetics"`, the networks are the points of one landscape. With
            `"topology"`, each point is grouped with its twins: from every other motif,
            the network of any gate and kinetics whose data under the same stimulus
            are closest, if within `tolerance`. The groups' variances are averaged.
        tolerance: The most that a twin's noise-free level may differ, in any gene at
            any time. Levels run from 0 to 2.

    Returns:
        A row per landscape and edge, with `iw_std`, `ers_std` and `n_points`, the
        number of points behind them. A landscape with no twins has no rows.
    """
    if choice(to, ("kinetics", "topology"), "kind of variation") == "kinetics":
        require_variation(result, "robustness", *KINETICS)
        spread = _over_kinetics
    else:
        require_variation(result, "robustness", "motif")
        spread = functools.partial(_over_twins, twins=_find_twins(result, tolerance))

    def deviations(load: Loader) -> Columns:
        (iw, n_points), (ers, _) = spread(load("iw")), spread(load("ers"))
        n_points = n_points.where(iw.notnull())
        return {"iw_std": iw**0.5, "ers_std": ers**0.5, "n_points": n_points}

    return tabulate(result, deviations).astype({"n_points": int})


def _over_kinetics(values: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    return variance(values), values.count(KINETICS)


def _over_twins(
    values: xr.DataArray, twins: list[_Twins]
) -> tuple[xr.DataArray, xr.DataArray]:
    # Running sums of offsets from the point itself keep one motif's twins in memory.
    size = xr.ones_like(values, dtype=np.int16)
    total, squares = xr.zeros_like(values), xr.zeros_like(values)
    for motif, (position, found) in enumerate(twins):
        twin = values.variable.isel(motif=motif).isel(position)
        offset = (values - twin).where(found)
        size += offset.notnull()
        offset = offset.fillna(0)
        total += offset
        squares += offset**2
    variances = (squares - total**2 / size) / (size - 1).where(size > 1)
    return variances.mean(KINETICS), variances.count(KINETICS)


def _find_twins(result: xr.Dataset, tolerance: float) -> list[_Twins]:
    """The twins that each motif holds."""
    if not (isinstance(tolerance, Real) and float(tolerance) > 0):
        raise ValueError(f"`tolerance` must be above 0, got {tolerance!r}.")
    trajectories = loaded(result, "trajectory", _NETWORK).values
    shape = trajectories.shape[: len(_NETWORK)]
    data = trajectories.reshape(*shape[:3], np.prod(shape[3:]), -1)
    solved = np.isfinite(data).all(axis=-1)
    nearest = np.full((data.shape[2], *solved.shape), -1)
    for stimulus in np.ndindex(shape[:2]):
        for motif, twins in enumerate(nearest):
            candidates = np.flatnonzero(solved[stimulus][motif])
            seekers = solved[stimulus].copy()
            seekers[motif] = False
            _, closest = KDTree(data[stimulus][motif, candidates]).query(
                data[stimulus][seekers], p=np.inf, distance_upper_bound=tolerance
            )
            # The tree reports "none in reach" as one past its last point.
            twins[stimulus][seekers] = np.append(candidates, -1)[closest]
    return [_located(twins.reshape(shape)) for twins in nearest]


def _located(nearest: np.ndarray) -> _Twins:
    indices = np.unravel_index(nearest.clip(0), nearest.shape[3:])
    position = {
        dim: xr.Variable(_NETWORK, index)
        for dim, index in zip(_WITHIN_MOTIF, indices, strict=True)
    }
    return _Twins(position, xr.Variable(_NETWORK, nearest >= 0))
