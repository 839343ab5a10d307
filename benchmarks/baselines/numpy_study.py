"""The main experiment for correlation in batched NumPy and SciPy, to a Zarr store.

Like jaxgrn, it infers one set of nulls for the 36 pairs that share them. It does less:
it breaks ties by position, and ranks flat nodes' edges along with the others.
"""

import numpy as np
import xarray as xr

from . import odeint

N_NULLS = 100
NOISE = (0, 0.05, 0.1, 0.2, 0.5)
INTERVALS = (slice(0, 21), slice(0, 11), slice(10, 21))
PAIRS = np.triu_indices(5, 1)


def weights_and_ranks(x):
    """From [..., gene, time] to [..., edge]."""
    x = x - x.mean(-1, keepdims=True)
    x = x.astype(np.float32, copy=False)
    x /= np.sqrt(np.einsum("...t,...t->...", x, x))[..., None] + 1e-30
    weights = np.abs((x @ x.swapaxes(-1, -2).copy())[..., *PAIRS])
    return weights, weights.argsort(-1).argsort(-1).astype(np.int8)


def scores(data, nulls):
    """IW, NW, ES and ERS as [score, point, pair, edge]."""
    (iw, ranks), (nw, null_ranks) = weights_and_ranks(data), weights_and_ranks(nulls)

    def share(ours, theirs):
        ours, theirs = ours[..., None], theirs.swapaxes(1, 2).copy()[:, None]
        lead = (ours > theirs).view(np.int8) - (ours < theirs).view(np.int8)
        return lead.sum(-1, dtype=np.int8) / (2 * N_NULLS) + 0.5

    mean = np.broadcast_to(nw.mean(1, keepdims=True), iw.shape)
    return iw, mean, share(iw, nw), share(ranks, null_ranks)


def main_experiment(folder):
    rng = np.random.default_rng(0)
    levels = odeint.trajectories(odeint.study_cases()).reshape(36, 3, 289, 21, 5)
    levels = np.ascontiguousarray(levels.transpose(1, 2, 0, 4, 3))
    draws, cells = rng.normal(size=levels.shape), np.arange(105).reshape(5, 21)
    out = np.full((4, 3, len(NOISE), 3, 289, 36, 5, 5), np.nan, np.float32)
    for stimulated, row in np.ndindex(3, 17):  # A row of the grid fits the cache.
        points = slice(17 * row, 17 * row + 17)
        members = rng.integers(36, size=(17, N_NULLS, 5, 21))
        index = (members + 36 * np.arange(17)[:, None, None, None]) * 105 + cells
        for n, noise in enumerate(NOISE):
            data = levels[stimulated, points] * (
                1 + noise / 3 * draws[stimulated, points]
            )
            nulls = data.astype(np.float32).take(index)
            for i, rows in enumerate(INTERVALS):
                block, found = (
                    out[:, stimulated, n, i, points],
                    scores(data[..., rows], nulls[..., rows]),
                )
                block[..., *PAIRS] = block[..., *PAIRS[::-1]] = found
    dims = "stimulated", "noise", "interval", "point", "pair", "source", "target"
    names = "iw", "nw", "es", "ers"
    result = xr.Dataset({name: (dims, x) for name, x in zip(names, out, strict=True)})
    result.to_zarr(folder, mode="w", zarr_format=2)
