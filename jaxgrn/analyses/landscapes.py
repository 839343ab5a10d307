"""The level, spread and roughness of each kinetic landscape."""

from typing import overload

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from .tables import KINETICS, SCORES, Columns, Loader, tabulate, variance


@overload
def speckling(matrix: xr.DataArray) -> xr.DataArray: ...
@overload
def speckling(matrix: ArrayLike) -> float | np.ndarray: ...
def speckling(matrix: xr.DataArray | ArrayLike) -> xr.DataArray | float | np.ndarray:
    """How much neighbouring cells of a landscape differ (Muldoon et al. 2019).

    The sum of |difference| over pairs of cells that share a side or a corner, divided
    by the number of pairs that share a side. On any grid, square or not, a uniform
    landscape gives 0 and a checkerboard of 0 and 1 gives 1; stripes give more. Pairs
    with a NaN cell count in neither sum, and with no side left the value is NaN.

    Args:
        matrix: An array with the grid on its last two axes, or a `DataArray` with the
            dimensions `k_a` and `k_b`. Any other axes are kept.

    Example:
        >>> speckling([[0, 1], [1, 0]])
        1.0
    """
    if isinstance(matrix, xr.DataArray):
        if not set(KINETICS) <= set(matrix.dims):
            raise ValueError(
                f"`matrix` needs the dimensions {KINETICS}, got {matrix.dims}. To use "
                "its last two axes, pass `matrix.values`."
            )
        matrix = matrix.compute().sortby([k for k in KINETICS if k in matrix.indexes])
        return xr.apply_ufunc(speckling, matrix, input_core_dims=[KINETICS])
    try:
        grid = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError):
        raise TypeError(
            "`matrix` must be a grid of numbers, such as one score of a sweep: "
            f"`result.ers`. Got a {type(matrix).__name__}."
        ) from None
    if grid.ndim < 2:
        raise ValueError(f"`matrix` needs two or more axes, got shape {grid.shape}.")
    if np.isinf(grid).any():
        raise ValueError("`matrix` has infinite cells. Make them NaN to skip them.")
    down, n_down = _steps(grid[..., 1:, :] - grid[..., :-1, :])
    across, n_across = _steps(grid[..., 1:] - grid[..., :-1])
    falling, _ = _steps(grid[..., 1:, 1:] - grid[..., :-1, :-1])
    rising, _ = _steps(grid[..., 1:, :-1] - grid[..., :-1, 1:])
    n_sides = np.where(n_down + n_across > 0, n_down + n_across, np.nan)
    value = (down + across + falling + rising) / n_sides
    return float(value) if grid.ndim == 2 else value


def _steps(differences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The total size and the number of the differences that are not NaN."""
    grid = (-2, -1)
    return np.nansum(np.abs(differences), grid), np.sum(~np.isnan(differences), grid)


def summaries(result: xr.Dataset) -> pd.DataFrame:
    """Summarise IW, NW, ES and ERS over the kinetics of each landscape.

    Returns:
        A row per landscape and edge, with `iw_mean`, `iw_std` (the sample standard
        deviation) and `iw_speckling`, and the same for `nw`, `es` and `ers`.
    """

    def summarise(load: Loader) -> Columns:
        columns = {}
        for score in SCORES:
            values = load(score)
            columns[f"{score}_mean"] = values.mean(KINETICS)
            columns[f"{score}_std"] = variance(values) ** 0.5
            columns[f"{score}_speckling"] = speckling(values)
        return columns

    return tabulate(result, summarise)
