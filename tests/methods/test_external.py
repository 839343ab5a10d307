"""Plain Python functions get confidence from the same engine."""

import numpy as np
import pytest
import xarray as xr
from sklearn.ensemble import RandomForestRegressor
from support import in_time

import jaxgrn as jg

RNG = np.random.default_rng


def correlation(x):
    return np.corrcoef(x.T)


def test_a_scikit_learn_forest():
    def forest(x):
        weights = np.zeros((4, 4))
        for target in range(4):
            others = np.arange(4) != target
            model = RandomForestRegressor(5, random_state=0).fit(
                x[:, others], x[:, target]
            )
            weights[others, target] = model.feature_importances_
        return weights

    x = RNG(0).normal(size=(40, 4))
    x[:, 1] -= 2 * x[:, 0]
    r = jg.confidence(x, jg.External(forest), n_nulls=20)
    np.testing.assert_allclose(r.iw.fillna(0), forest(x), atol=1e-6)
    edge = r.sel(source="G1", target="G2")
    assert (edge.es, edge.p, edge.sign) == (1, 1 / 21, -1) and edge.ers > 0.5


@pytest.mark.parametrize("null", ["auto", "permute", "pooled"])
def test_it_scores_like_the_built_in_method(null):
    data = in_time(RNG(0).normal(size=(5, 9, 5)))
    options = {"null": null, "n_nulls": 30, "regulators": [3, 0, 1]}
    for wrap in jg.Reversed, jg.Lagged:
        ours = jg.confidence(
            data, wrap(jg.External(correlation, signed=True)), **options
        )
        xr.testing.assert_allclose(
            ours, jg.confidence(data, wrap("correlation"), **options), atol=1e-4
        )


def test_it_sees_the_values_unrounded_and_once_for_each_full_shuffle():
    x, seen = 1e9 + RNG(0).normal(size=(8, 3)), []
    method = jg.External(lambda values: seen.append(values) or np.ones((3, 3)))
    jg.confidence(x, method, null="permute", n_nulls=5)
    assert len(seen) == 6 and (seen[0] == x).all()
    assert all((np.sort(values, 0) == np.sort(x, 0)).all() for values in seen)


def test_p_is_honest_among_coexpressed_regulators():
    def ridge(x):
        z = (x - x.mean(0)) / x.std(0)
        precision = np.linalg.inv(z.T @ z / len(z) + np.eye(z.shape[1]))
        return precision / np.diag(precision)

    def called(seed):
        x = RNG(seed).normal(size=(40, 30))
        x[:, :25] += 3 * RNG(seed + 99).normal(size=(40, 1))
        p = jg.confidence(x, method, n_nulls=59, seed=seed).p.values
        return np.mean(p[:25, 25:] <= 0.05), np.nanmean(p[25:] <= 0.05)

    method = jg.External(ridge)
    assert np.mean([called(seed) for seed in range(10)], 0).max() <= 0.08


def test_its_errors_reach_the_user():
    x = RNG(0).normal(size=(8, 3))
    with pytest.raises(ZeroDivisionError):
        jg.infer(x, jg.External(lambda values: 1 / 0))
    with pytest.raises(ValueError, match=r"must return \(3, 3\)"):
        jg.confidence(x, jg.External(np.corrcoef))


def test_an_error_within_a_consensus_is_raised():
    method = jg.Consensus("correlation", jg.External(lambda x: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        jg.infer(np.random.default_rng(0).normal(size=(12, 3)), method)
