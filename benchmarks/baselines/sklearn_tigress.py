"""TIGRESS as a loop over scikit-learn's `lars_path`."""

import numpy as np
from sklearn.linear_model import lars_path


def tigress(values, targets, n_fits, n_steps=3, alpha=1.0, seed=0):
    """The weights of the edges into `targets`, as [source, target]."""
    rng = np.random.default_rng(seed)
    n, n_genes = values.shape
    awards = (n_steps - np.arange(n_steps) - 0.5) / (n_steps - 0.5)
    weights = np.zeros((n_genes, len(targets)))
    for _ in range(n_fits // 2):
        scale = rng.uniform(alpha, 1, n_genes)
        for half in np.split(rng.permutation(n), [n // 2]):
            z = values[half] - values[half].mean(0)
            z *= scale / np.linalg.norm(z, axis=0)
            for column, target in enumerate(targets):
                others = np.delete(np.arange(n_genes), target)
                _, order, _ = lars_path(
                    z[:, others], z[:, target], max_iter=n_steps, return_path=False
                )
                weights[others[order], column] += awards[: len(order)]
    return weights / n_fits
