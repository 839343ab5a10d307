"""GENIE3 as other tools run it, on every core."""

import os
import subprocess

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestRegressor


def scenic(values, n_regulators, n_trees, max_features):
    import scenic_rs

    genes = [f"G{i}" for i in range(values.shape[1])]
    sources = genes[:n_regulators]
    scenic_rs.genie3(values, genes, sources, n_trees, max_features, as_frame=False)


_SIGNIFIKANTE = """
import numpy, pandas
from signifikante.algo import signifikante_fdr
data = pandas.DataFrame(numpy.random.default_rng().normal(size={shape})).add_prefix("G")
pairs = [(a, b, 1.0) for a in data for b in data.columns[:{n_targets}] if a != b]
signifikante_fdr(
    data, "all_genes", inference_mode="genie3", num_permutations={n_nulls},
    input_grn=pandas.DataFrame(pairs, columns=["TF", "target", "importance"]),
    target_subset=list(data.columns[:{n_targets}]),
)
"""


def signifikante(shape, n_targets, n_nulls):
    """An exact permutation test with 1,000 trees, spared the fit to the data.

    The tool pins its own dask and NumPy, so it runs in the Python that the variable
    SIGNIFIKANTE_PYTHON names.
    """
    script = _SIGNIFIKANTE.format(shape=shape, n_targets=n_targets, n_nulls=n_nulls)
    line = [os.environ["SIGNIFIKANTE_PYTHON"], "-c", script]
    subprocess.run(line, check=True, capture_output=True)


def scenic_weights(values, regulators, n_trees):
    """GENIE3's weights as [regulator, gene]."""
    import scenic_rs

    genes = [str(i) for i in range(values.shape[1])]
    sources = [genes[i] for i in regulators]
    scaled = (values - values.mean(0)) / values.std(0)
    edges = scenic_rs.genie3(scaled, genes, sources, n_trees, "sqrt")
    weights = edges.pivot(index="TF", columns="target", values="importance")
    return weights.reindex(index=sources, columns=genes).fillna(0).to_numpy()


def dyngenie3_weights(values, times, regulators, n_trees):
    """dynGENIE3 as Huynh-Thu and Geurts 2018 describe it, on scikit-learn's forests."""
    series = np.split(values, np.cumsum(list(map(len, times)))[:-1])
    levels = np.vstack([x[:-1] for x in series])
    slopes = [np.diff(x, axis=0) / np.diff(t)[:, None] for x, t in zip(series, times)]  # noqa: B905
    # Each gene's fastest decay from its highest level to its lowest.
    decay = np.zeros(values.shape[1])
    for x, t in zip(series, times, strict=True):
        logs = np.log(((x - values.min()) / np.ptp(values)).clip(1e-6))
        apart = np.abs(t[x.argmax(0)] - t[x.argmin(0)]).clip(np.diff(t).min())
        decay = np.maximum(decay, np.ptp(logs, 0) / apart)
    production = np.vstack(slopes) + decay * levels

    def fit(target):
        forest = RandomForestRegressor(n_trees, max_features="sqrt", random_state=0)
        forest.fit(levels[:, regulators], production[:, target])
        weights = forest.feature_importances_ * (regulators != target)
        return weights / (weights.sum() or 1)

    found = Parallel(-1)(delayed(fit)(target) for target in range(values.shape[1]))
    return np.transpose(found)
