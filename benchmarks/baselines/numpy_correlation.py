"""Correlation confidence in batched float32 NumPy, tuned as far as we could."""

import numpy as np


def confidence(values, n_nulls, seed=0):
    """ES, ERS, NW and p of each pair of genes. It handles no ties and gives no q."""
    rng = np.random.default_rng(seed)
    x = values - values.mean(0)
    x = np.ascontiguousarray((x / np.linalg.norm(x, axis=0)).T, np.float32)
    pairs = np.flatnonzero(np.triu(np.ones((len(x), len(x))), 1))
    weights = np.abs((x @ x.T).ravel()[pairs])
    ranks = np.argsort(np.argsort(weights))
    wins, rank_wins, total = np.zeros((3, len(pairs)))
    chunk = max(1, 100_000 // x.size)  # Fits the cache.
    for first in range(0, n_nulls, chunk):
        nulls = np.repeat(x[None], min(chunk, n_nulls - first), 0)
        rng.permuted(nulls, axis=2, out=nulls)
        products = nulls @ nulls.transpose(0, 2, 1).copy()
        products = np.abs(products.reshape(len(nulls), -1)[:, pairs])
        wins += (products < weights).sum(0)
        # The weight that holds the edge's true rank in each null: no argsort needed.
        level = np.sort(products, axis=1)[:, ranks]
        rank_wins += ((products < level).sum(0) + (products <= level).sum(0)) / 2
        total += products.sum(0)
    p = (1 + n_nulls - wins) / (n_nulls + 1)
    return wins / n_nulls, rank_wins / n_nulls, total / n_nulls, p
