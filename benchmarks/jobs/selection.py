"""Scoring other tools' weights, and choosing networks."""

import numpy as np
from baselines import numpy_nulls
from measure import Row, timed
from sklearn import linear_model, metrics

import jaxgrn as jg


def screen(n_genes, snr=0.1):
    model = jg.random_model(n_genes, seed=7)
    states = model.steady_states("knockdown"), model.steady_states()
    return jg.fold_changes(*states, replicates=3, snr=snr)


def sparsity(n_genes=100):
    data = screen(n_genes)
    z = np.asfortranarray((data.values - data.values.mean(0)) / data.values.std(0))
    responses = np.ascontiguousarray((data.design.mean(0) - data.design).T)

    def descent(_):
        gram = z.T @ z
        for y in responses:
            linear_model.lasso_path(z, y, precompute=gram, Xy=y @ z, check_input=False)

    job, ours = f"`lasso_path`, {n_genes} genes", timed(lambda _: jg.lasso_path(data))
    yield Row(job, ours, "scikit-learn's", timed(descent).warm, 5)

    weights = -np.linalg.pinv(data.values) @ data.design
    links = jg.select_sparsity(data, "least_squares").candidates.values
    stack = weights * (links | np.eye(n_genes, dtype=bool))
    ours = timed(lambda _: jg.select_sparsity(data, stack, criterion="grnic"))
    theirs = timed(lambda _: np.linalg.pinv(stack)).warm
    job = f"GRNIC, {len(stack)} candidates of {n_genes} genes"
    yield Row(job, ours, "batched `pinv` alone", theirs, 3)


def scoring():
    rng = np.random.default_rng()
    for n_genes, n_nulls in (100, 1000), (1000, 20):
        weights, *_ = nulls = rng.random((n_nulls, n_genes, n_genes))
        ours = timed(lambda _, w=weights, n=nulls: jg.edge_scores(w, n))
        parts = max(1, min(n_nulls, nulls.size // 100_000))
        chunks = np.array_split(nulls.reshape(n_nulls, -1), parts)
        theirs = timed(lambda _, w=weights, c=chunks: numpy_nulls.scores(w.ravel(), c))
        job = f"`edge_scores`, {n_genes:,} genes, {n_nulls:,} nulls"
        yield Row(job, ours, "batched NumPy", theirs.warm)

    flat = (truth := rng.random(weights.shape) < 0.2).ravel(), weights.ravel()
    theirs = timed(
        lambda _: (metrics.average_precision_score(*flat), metrics.roc_auc_score(*flat))
    )
    ours = timed(lambda _: jg.evaluate(weights, truth))
    yield Row(f"`evaluate`, {n_genes:,} genes", ours, "scikit-learn", theirs.warm)


GROUPS = {"sparsity": sparsity, "scoring": scoring}
