"""GENIE3 as other tools run it, on every core."""

import os
import subprocess

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestRegressor


def scenic(values, n_trees, max_features):
    import scenic_rs

    genes = [f"G{i}" for i in range(values.shape[1])]
    scenic_rs.genie3(values, genes, genes, n_trees, max_features, as_frame=False)


def scikit(values, n_trees, max_features, n_targets):
    def fit(target):
        features = 1.0 if max_features == "all" else max_features
        forest = RandomForestRegressor(n_trees, max_features=features)
        return forest.fit(
            np.delete(values, target, 1), values[:, target]
        ).feature_importances_

    Parallel(-1)(delayed(fit)(target) for target in range(n_targets))


_SIGNIFIKANTE = """
import time, numpy, pandas
from signifikante.algo import signifikante_fdr
data = pandas.DataFrame(numpy.random.default_rng().normal(size={shape})).add_prefix("G")
start = time.perf_counter()
signifikante_fdr(data, "all_genes", inference_mode="genie3", num_permutations={n_nulls})
print(time.perf_counter() - start)
"""


def signifikante_seconds(shape, n_nulls):
    """An exact permutation test with 1,000 trees. The tool pins its own dask and NumPy,
    so it runs in the Python that the variable SIGNIFIKANTE_PYTHON names.
    """
    script = _SIGNIFIKANTE.format(shape=shape, n_nulls=n_nulls)
    line = [os.environ["SIGNIFIKANTE_PYTHON"], "-c", script]
    return float(
        subprocess.run(line, check=True, capture_output=True).stdout.split()[-1]
    )
