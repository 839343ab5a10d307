"""Nulls and their scores in batched float32 NumPy, tuned as far as we could.

It does less than jaxgrn: it handles no ties, and gives no q and no errors.
"""

import numpy as np
import xarray as xr

rng = np.random.default_rng()


def unit_rows(values):
    """[gene, sample], each gene centred and of length one."""
    x = values - values.mean(0)
    return np.ascontiguousarray((x / np.linalg.norm(x, axis=0)).T, np.float32)


def permuted(y):
    """Each scheme takes [gene, sample], and gives a maker of [null, gene, sample]."""

    def draw(n):
        nulls = np.repeat(y[None], n, 0)
        return rng.permuted(nulls, axis=2, out=nulls)

    return draw


def swapped_series(y, lengths):
    ends = np.cumsum(lengths)
    groups = [
        np.stack(
            [y[:, end - length : end] for end in ends[np.equal(lengths, length)]], 1
        )
        for length in dict.fromkeys(lengths)
    ]
    genes = np.arange(len(y))[:, None]

    def draw(n):
        orders = (rng.random((n, *group.shape[:2])).argsort(2) for group in groups)
        parts = (g[genes, order] for g, order in zip(groups, orders, strict=True))
        return np.concatenate([part.reshape(n, len(y), -1) for part in parts], 2)

    return draw


def shifted(y, lengths):
    """For series of one length."""
    series = y.reshape(len(y), len(lengths), -1)
    turns = np.stack([np.roll(series, k, 2) for k in range(lengths[0])])
    genes = np.arange(len(y))[:, None]

    def draw(n):
        order = rng.random((n, *series.shape[:2])).argsort(2)
        offset = rng.integers(lengths[0], size=(n, len(y), 1))
        return turns[offset, genes, order].reshape(n, len(y), -1)

    return draw


def drawn_from(pool, shape):
    """Each cell from any member of `pool`, which broadcasts to [member, *shape]."""
    cells = np.arange(pool[0].size, dtype=np.int32).reshape(pool.shape[1:])

    def draw(n):
        members = rng.integers(len(pool), size=(n, *shape), dtype=np.int32)
        nulls = pool.take(members * cells.size + cells)
        nulls -= nulls.mean(2, keepdims=True)
        nulls /= np.sqrt(np.einsum("ngs,ngs->ng", nulls, nulls))[..., None]
        return nulls

    return draw


def scores(weights, chunks):
    """ES, ERS, NW and p of [edge], against chunks of [null, edge]."""
    ranks = np.argsort(np.argsort(weights))
    n, (wins, rank_wins, total) = 0, np.zeros((3, len(weights)))
    for nulls in chunks:
        n += len(nulls)
        wins += (nulls < weights).sum(0, np.int16)
        # The weight that holds the edge's true rank in each null: no argsort needed.
        level = np.sort(nulls, axis=1).take(ranks, 1)
        rank_wins += (nulls < level).sum(0, np.int16) / 2
        rank_wins += (nulls <= level).sum(0, np.int16) / 2
        total += nulls.sum(0)
    p = (1 + n - wins) / (n + 1)
    return {
        "iw": weights,
        "es": wins / n,
        "ers": rank_wins / n,
        "nw": total / n,
        "p": p,
    }


def confidence(weigh, y, draw, n_nulls, symmetric=False):
    """Score a method from [null, target, sample] to [null, target, source].

    The sources are the first of the targets.
    """
    observed = weigh(y[None])[0]
    compare = np.less if symmetric else np.not_equal
    edges = np.flatnonzero(compare.outer(*map(np.arange, observed.shape)))
    chunk = max(1, 100_000 // y.size)  # Fits the cache.

    def weights(nulls):
        return np.abs(weigh(nulls).reshape(len(nulls), -1).take(edges, 1))

    chunks = (weights(draw(min(chunk, left))) for left in range(n_nulls, 0, -chunk))
    found = scores(np.abs(observed.ravel()[edges]), chunks)
    matrices = np.full((len(found), observed.size), np.nan)
    matrices[:, edges] = list(found.values())
    names = np.array([f"G{i + 1}" for i in range(len(y))], object)
    return xr.Dataset(
        {
            name: (("source", "target"), matrix.reshape(observed.shape).T)
            for name, matrix in zip(found, matrices, strict=True)
        },
        {"source": names[: observed.shape[1]], "target": names},
    )
