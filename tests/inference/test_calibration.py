"""Default p-values are honest, and have power."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import autoregressive, in_time

import jaxgrn as jg

RNG = np.random.default_rng
STATIC = {
    "correlation": jg.Correlation(),
    "tigress": jg.Tigress(n_fits=40),
    "mider": jg.Mider(),
    "genie3": jg.Genie3(n_trees=5),
    "clr": jg.Clr(),
    "lasso": jg.Lasso(max_regulators=3),
    "ridge": jg.Ridge(),
    "auto": "auto",
    "consensus": jg.Consensus("correlation", "clr"),
}
DYNAMIC = {
    "lagged": jg.Lagged("correlation"),
    "dyngenie3": jg.DynGenie3(n_trees=5),
    "dbn": jg.Dbn(),
}
METHODS = STATIC | DYNAMIC
MOST_FALSE = 0.08
N_SERIES = [1, 2, 3, 5, 10]
LEFT, RIGHT = range(12), range(12, 24)


def share_called(datasets, method, **roles):
    """The share of p at or below 0.05, over several datasets."""
    results = (
        jg.confidence(data, method, n_nulls=200, seed=seed, **roles)
        for seed, data in enumerate(datasets)
    )
    p = np.concatenate([r.p.values.ravel() for r in results])
    return np.mean(p[~np.isnan(p)] <= 0.05)


def dream(data_dir, network):
    path = data_dir / "dream4_size100" / f"insilico_size100_{network}_timeseries.tsv"
    return jg.read(path)


@pytest.mark.parametrize("name", STATIC)
def test_honest_in_steady_state(name):
    datasets = (RNG(seed).lognormal(size=(40, 8)) for seed in range(48))
    assert share_called(datasets, METHODS[name]) <= MOST_FALSE


@pytest.mark.parametrize("name", STATIC)
def test_honest_among_coexpressed_regulators(name):
    def dataset(rng):
        x = rng.normal(size=(40, 50))
        x[:, :25] += 3 * rng.normal(size=(40, 1))
        return x

    roles = {"regulators": range(30), "targets": range(30, 50)}
    results = [
        jg.confidence(
            dataset(RNG(seed)), METHODS[name], n_nulls=200, seed=seed, **roles
        )
        for seed in range(10)
    ]
    called = np.array([r.p <= 0.05 for r in results])
    assert max(called[:, :25].mean(), called[:, 25:].mean()) <= MOST_FALSE


@pytest.mark.parametrize("name, n_series", list(product(METHODS, N_SERIES)))
def test_honest_on_autoregressive_series(name, n_series):
    datasets = (in_time(autoregressive(RNG(seed), n_series, 24)) for seed in range(12))
    assert (
        share_called(datasets, METHODS[name], regulators=LEFT, targets=RIGHT)
        <= MOST_FALSE
    )


@pytest.mark.parametrize("name, n_series", list(product(METHODS, N_SERIES)))
def test_honest_on_genes_of_different_networks(name, n_series, data_dir):
    networks = [dream(data_dir, n).values.reshape(10, 21, 100) for n in (1, 2, 3)]

    def dataset(rng):
        pair = (networks[n] for n in rng.permutation(3)[:2])
        parts = [
            x[rng.permutation(10)[:n_series]][..., rng.permutation(100)[:12]]
            for x in pair
        ]
        return in_time(np.concatenate(parts, -1))

    datasets = (dataset(RNG(seed)) for seed in range(24))
    assert (
        share_called(datasets, METHODS[name], regulators=LEFT, targets=RIGHT)
        <= MOST_FALSE
    )


def test_plain_shuffling_is_dishonest_on_time_courses():
    datasets = [in_time(autoregressive(RNG(0), 3, 24))]
    assert share_called(datasets, "correlation", null="permute") > 0.2


@pytest.mark.parametrize("name, n_series", list(product(STATIC, [0, 2, 5])))
def test_q_calls_nothing_in_null_data(name, n_series):
    def selects(seed):
        rng = RNG(seed)
        data = (
            in_time(autoregressive(rng, n_series, 8))
            if n_series
            else rng.normal(size=(40, 8))
        )
        return jg.confidence(data, METHODS[name], n_nulls=200, seed=seed).selected.any()

    assert np.mean([selects(seed) for seed in range(80)]) <= 0.1


@pytest.mark.parametrize("n_series", [2, 3, 4, 5, 10])
@pytest.mark.slow
def test_a_noisy_copy_is_found(n_series):
    rng = RNG(n_series)
    x = autoregressive(rng, n_series, 50)
    copies = x + 0.5 * x.std((0, 1)) * rng.normal(size=x.shape)
    r = jg.confidence(in_time(np.concatenate([x, copies], -1)), "correlation")
    assert np.mean(np.diag(r.p[:50, 50:]) <= 0.05) >= 0.9


@pytest.mark.parametrize("network, loose, strict", [(1, 106, 3), (2, 5, 0), (3, 73, 1)])
def test_power_on_dream4(data_dir, network, loose, strict):
    r = jg.confidence(dream(data_dir, network), "correlation")
    path = data_dir / "dream4_size100" / f"insilico_size100_{network}_goldstandard.tsv"
    gold = pd.read_csv(path, sep="\t", header=None, index_col=[0, 1])[2]
    small = r.p.to_series()[gold.index] <= 0.01
    assert gold[small].mean() >= 3 * gold.mean()
    # What pooling plain z-scores of the same nulls calls, in pairs of genes.
    assert (r.q <= 0.2).sum() / 2 >= loose and (r.q <= 0.05).sum() / 2 >= strict


def screen(rng, n_genes=24, replicates=3):
    """Knockdowns and controls. The only links are from a hub to half the genes."""
    design = -np.tile(np.eye(n_genes + 4, n_genes), (replicates, 1))
    noise = 0.1 * rng.lognormal(0, 0.5, n_genes) * rng.normal(size=design.shape)
    x = design + noise
    x[:, 1 : n_genes // 2] += x[:, :1]
    return jg.Expression(x, design=design)


@pytest.mark.parametrize("name", ["lasso", "ridge", "least_squares", "knockdown"])
def test_honest_in_a_screen(name):
    results = [
        jg.confidence(screen(RNG(seed)), name, n_nulls=200, seed=seed)
        for seed in range(20)
    ]
    p = np.array([r.p.values for r in results])
    for sources in slice(12), slice(12, 24):
        unlinked = p[:, sources, 12:]
        assert np.mean(unlinked[np.isfinite(unlinked)] <= 0.05) <= MOST_FALSE
    if name != "ridge":  # Centring costs it the edges of a hub this large.
        assert np.mean(p[:, 0, 1:12] <= 0.05) >= 0.9
