"""The regressions against scikit-learn and NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn import linear_model
from support import autoregressive, in_time

import jaxgrn as jg
from jaxgrn.engine.workers import may_factorise

N = 8
OFF = ~np.eye(N, dtype=bool)


def signed(data, method):
    r = jg.confidence(data, method, n_nulls=1)
    return (r.iw * r.sign).fillna(0).values


def standard(x):
    return (x - x.mean(0)) / x.std(0)


def each_on_the_others(x, fit):
    z, weights = standard(x), np.zeros((N, N))
    for target in range(N):
        weights[OFF[target], target] = fit(z[:, OFF[target]], z[:, target])
    return weights


def exact_lasso(penalty):
    model = linear_model.Lasso(penalty, tol=1e-13, max_iter=10**6)
    return lambda z, y: model.fit(z, y).coef_


@pytest.fixture
def samples():
    rng = np.random.default_rng(1)
    return rng.normal(size=(24, N)) @ (np.eye(N) + 0.6 * rng.normal(size=(N, N)))


@pytest.fixture
def screen():
    rng = np.random.default_rng(0)
    network = rng.normal(0, 0.4, (N, N)) * (rng.random((N, N)) < 0.3) * OFF - np.eye(N)
    design = -np.tile(np.eye(N), (3, 1))
    changes = -design @ np.linalg.inv(network) + 0.03 * rng.normal(size=design.shape)
    return jg.Expression(changes, design=design)


@pytest.mark.slow
def test_a_screen_is_regressed_on_its_design(screen):
    y, p = screen.values, screen.design
    z, per_unit = standard(y), OFF / y.std(0)[:, None]
    ridge = linear_model.Ridge(0.01 * len(y)).fit(z, -p).coef_.T
    for method, expected in [
        (jg.Ridge(), ridge * per_unit),
        (jg.Lasso(0.004), exact_lasso(0.004)(z, -p).T * per_unit),
        (jg.LeastSquares(), -np.linalg.pinv(y) @ p * OFF),
    ]:
        np.testing.assert_allclose(signed(screen, method), expected, atol=1e-7)


def test_levels_give_the_network_that_changes_do(screen):
    levels = jg.Expression(screen.values + np.arange(5, 5 + N), design=screen.design)
    usual = np.nanmedian(np.where(screen.design, np.nan, screen.values), 0)
    expected = np.abs(np.linalg.pinv(screen.values - usual) @ screen.design)
    np.testing.assert_allclose(
        jg.infer(levels, "least_squares").values[OFF], expected[OFF]
    )


def test_an_unperturbed_gene_is_its_own_response(screen):
    design = screen.design * (np.arange(N) != 2)
    y = screen.values
    expected = np.linalg.lstsq(y[:, OFF[2]], y[:, 2])[0]
    found = jg.infer(jg.Expression(y, design=design), "least_squares").values
    np.testing.assert_allclose(found[OFF[2], 2], np.abs(expected))


def test_samples_regress_each_gene_on_the_others(samples):
    ridge = linear_model.Ridge(0.2 * len(samples))
    expected = each_on_the_others(samples, lambda z, y: ridge.fit(z, y).coef_)
    np.testing.assert_allclose(signed(samples, jg.Ridge(0.2)), expected, atol=1e-9)


@pytest.mark.parametrize("twins", [False, True])
def test_least_squares_with_too_few_samples_is_the_pseudoinverse(samples, twins):
    x = samples[:6].copy()
    x[:, 3] = x[:, 0] if twins else x[:, 3]
    expected = each_on_the_others(x, lambda z, y: np.linalg.pinv(z, 1e-9) @ y)
    found = jg.infer(x, "least_squares").fillna(0)
    np.testing.assert_allclose(found, np.abs(expected), atol=1e-8)


def test_series_are_lagged_with_the_own_past():
    x = autoregressive(np.random.default_rng(0), 2, N)
    past, present = (standard(x[:, part].reshape(-1, N)) for part in np.s_[:-1, 1:])
    expected = np.abs(np.linalg.lstsq(past, present)[0])
    found = jg.infer(in_time(x), "least_squares").values
    np.testing.assert_allclose(found[OFF], expected[OFF])


def test_the_whole_path_with_predictors_that_leave(samples):
    path = jg.lasso_path(samples)
    assert not path[0].fillna(0).round(12).any() and path[1].fillna(0).any()
    active = path.fillna(0).values != 0
    assert (active[:-1] & ~active[1:]).any()
    for step in path[::9]:
        expected = each_on_the_others(samples, exact_lasso(float(step.penalty)))
        np.testing.assert_allclose(step.fillna(0), expected, atol=1e-6)


def test_the_default_weight_is_the_penalty_of_entry(samples):
    def entry(z, y):
        penalties, _, path = linear_model.lars_path(z, y, method="lasso")
        return penalties[(path != 0).argmax(1) - 1]

    expected = each_on_the_others(samples, entry)
    np.testing.assert_allclose(
        jg.infer(samples, "lasso").fillna(0), expected, atol=1e-9
    )


def test_bad_penalties_are_refused(samples):
    with pytest.raises(ValueError, match="penalties"):
        jg.lasso_path(samples, [0.1, -1])
    with pytest.raises(ValueError, match="penalty"):
        jg.Ridge(-1)


@pytest.mark.slow
def test_a_users_factorisation_does_not_hang_the_cores():
    class Partial(jg.Method):
        def fit(self, regulators, targets, candidates, key):
            gram = regulators.T @ regulators + jnp.eye(regulators.shape[1])
            return jnp.linalg.solve(gram, regulators.T @ targets)

    assert may_factorise(jg.Reversed(Partial())) and not may_factorise(jg.Ridge())
    x = jax.random.normal(jax.random.key(0), (30, 60))
    assert jg.confidence(x, Partial(), n_nulls=512, null="permute").p.count() == 3540


def test_nothing_is_lagged_twice_or_unasked(samples):
    x = autoregressive(np.random.default_rng(0), 2, N, memory=0)
    x[:, 1:, 1] = x[:, :-1, 0]
    assert jg.infer(in_time(x), jg.Lagged("ridge"))[0, 1] > 0.9
    expected = jg.infer(samples, "ridge").fillna(0)
    np.testing.assert_allclose(jax.jit(jg.Ridge())(samples), expected, atol=1e-3)


def test_a_screens_units_change_no_score():
    design, network = -np.tile(np.eye(6), (4, 1)), 0.8 * np.eye(6, k=1) - np.eye(6)
    noise = 0.03 * np.random.default_rng(0).normal(size=design.shape)
    changes = noise - design @ np.linalg.inv(network)
    usual, *others = (
        jg.confidence(jg.Expression(unit * changes, design=design), "least_squares")
        for unit in (1, 1e6, 1e12, 1e-12)
    )
    for other in others:
        for name in "sign", "es", "p":
            np.testing.assert_allclose(other[name], usual[name], atol=0.003)
