"""The rules that every method obeys."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from support import in_time

import jaxgrn as jg
from jaxgrn.engine import kernels
from jaxgrn.engine.driver import Driver
from jaxgrn.engine.problem import Problem
from jaxgrn.nulls.choice import resolve_null
from jaxgrn.scoring.discovery import Scale


class Covariance(jg.Method):
    """A user's method: one pure call."""

    def fit(self, regulators, targets, candidates, key):
        return jnp.matmul(regulators.T, targets, precision="highest") ** 2


METHODS = {
    "correlation": jg.Correlation(),
    "spearman": jg.Correlation("spearman"),
    "tigress": jg.Tigress(),
    "mider": jg.Mider(),
    "genie3": jg.Genie3(n_trees=400, max_features=2),
    "dyngenie3": jg.DynGenie3(n_trees=400, max_features=2),
    "dbn": jg.Dbn(),
    "clr": jg.Clr(),
    "consensus": jg.Consensus("correlation", "lagged_correlation"),
    "external": jg.External(lambda x: np.corrcoef(((x - x[0]) / np.ptp(x, 0)).T)),
    "reversed": jg.Reversed(jg.Mider()),
    "lagged": jg.Lagged(jg.Tigress()),
    "own": Covariance(),
}
GENES = list("abcdef")
KEY = 3


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param]


@pytest.fixture
def series(method):
    """Two series in which a drives b, at the lags that the method looks at."""
    lagged = isinstance(method, jg.Lagged | jg.DynGenie3 | jg.Dbn)
    lags = [0, 1] if isinstance(method, jg.Consensus) else [int(lagged)]
    x = np.random.default_rng(0).normal(size=(2, 15, 6))
    x[..., 1] = sum(np.roll(x[..., 0], lag, axis=1) for lag in lags) + 0.1 * x[..., 1]
    return x


def infer(series, method, genes=GENES, **options):
    return jg.infer(in_time(series, genes), method, **options)


def confidence(series, method, genes=GENES, **options):
    return jg.confidence(in_time(series, genes), method, n_nulls=40, **options)


def test_weights_are_magnitudes_and_find_the_planted_edge(method, series):
    w = infer(series, method)
    assert w.dims == ("source", "target")
    np.testing.assert_array_equal(np.isnan(w), np.eye(6, dtype=bool))
    assert w.min() >= 0
    strongest = max(w.sel(target="b").max(), w.sel(source="b").max())
    assert max(w.loc["a", "b"], w.loc["b", "a"]) == strongest


def test_scores_are_consistent(method, series):
    r = confidence(series, method)
    xr.testing.assert_equal(r.iw, infer(series, method))
    for name in "es", "ers", "p", "q":
        np.testing.assert_array_equal(np.isnan(r[name]), np.isnan(r.iw))
        assert r[name].min() >= 0 and r[name].max() <= 1
    assert not (1 - r.es > r.p * 41 / 40).any()
    assert r.sign.loc["a", "b"] == 1
    series[..., 1] *= -1
    assert confidence(series, method).sign.loc["a", "b"] == -1


def test_column_order_changes_nothing(method, series):
    order = [3, 1, 5, 0, 2, 4]
    moved = confidence(series[..., order], method, [GENES[i] for i in order])
    expected = confidence(series, method)
    xr.testing.assert_allclose(
        moved.sel(source=GENES, target=GENES), expected, atol=1e-5
    )


def test_twins_weigh_the_same(method, series):
    series[..., 5] = series[..., 0]
    w = infer(series, method)
    slack = 0.08 if method.stochastic else 1e-6
    np.testing.assert_allclose(w[0, 1:5], w[5, 1:5], atol=slack)


def test_a_flat_gene_is_masked_and_named(method, series):
    flat = np.full((2, 15, 1), 0.1) + 1e-17 * series[..., :1]
    r = confidence(np.concatenate([flat, series], -1), method, ["flat", *GENES])
    assert r.attrs["flat_genes"] == ["flat"]
    assert r.iw.loc["flat"].isnull().all() and r.p.loc[:, "flat"].isnull().all()
    xr.testing.assert_equal(
        r.sel(source=GENES, target=GENES), confidence(series, method)
    )


@pytest.mark.parametrize("level, scale", [(1, 1e-6), (0, 1e-200), (-3e200, 1e200)])
def test_level_and_scale_change_nothing(method, series, level, scale):
    moved = confidence(level + scale * series, method)
    np.testing.assert_allclose(moved.iw, infer(series, method), atol=3e-3)
    np.testing.assert_allclose(moved.nw, confidence(series, method).nw, atol=3e-3)


def test_mostly_zero_data_give_finite_scores(method, series):
    r = confidence(np.maximum(series - 1, 0).round(1), method)
    assert np.isfinite(r.q).sum() == 30


def test_regulators_and_targets(method, series):
    w = infer(series, method, regulators=["c", "a", "b"], targets=["b", "d", "e", "a"])
    assert list(w.source) == ["c", "a", "b"] and list(w.target) == ["b", "d", "e", "a"]
    assert w.isnull().sum() == 2 and w.loc["b", "b"].isnull()
    assert w.loc["a", "b"] > w.loc["c", "b"]


def test_the_seed_alone_fixes_the_result(method, series, monkeypatch):
    first = confidence(series, method)
    assert not first.es.equals(confidence(series, method, seed=1).es)
    with jax.enable_x64(not jax.config.jax_enable_x64):
        xr.testing.assert_identical(confidence(series, method), first)
    monkeypatch.setattr("jaxgrn.engine.runtime.n_cores", lambda: 1)
    xr.testing.assert_identical(confidence(series, method), first)
    xr.testing.assert_allclose(confidence(series, method, memory=2e4), first, atol=1e-5)


def test_three_genes_by_ten_samples(method, series):
    rows = 11 if isinstance(method, jg.Lagged) else 10
    assert np.isfinite(infer(series[:1, :rows, :3], method, GENES[:3])).sum() == 6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_array_level_under_transforms(method, series, dtype):
    if isinstance(method, jg.External):
        pytest.skip("takes no masks or gradients")
    batch = np.concatenate([series, np.full((2, 15, 1), np.nan)], -1).astype(dtype)
    with (
        jax.enable_x64(dtype == np.float64),
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("strict"),
    ):
        key = jax.random.key(KEY)
        padded = jax.jit(jax.vmap(lambda x: method(x, jnp.arange(7) < 6, key=key)))(
            batch
        )
        single = jax.jit(lambda x: method(x, key=key))
        gradient = jax.jit(jax.grad(lambda x: single(x).sum()))(batch[1, :, :6])
        assert padded.dtype == dtype
        np.testing.assert_allclose(
            padded[1, :6, :6], single(batch[1, :, :6]), atol=3e-3
        )
        assert not padded[:, 6].any() and not padded[:, :, 6].any()
        assert np.isfinite(gradient).all()


@pytest.mark.parametrize("null", ["auto", "permute", "pooled"])
def test_kernels_lower_for_accelerators(method, series, null):
    if isinstance(method, jg.External):
        pytest.skip("runs on the host by design")
    problem = Problem.of(in_time(series), method, None, None)
    scheme = resolve_null(null, problem.shape)
    weights = np.linspace(0, 1, len(problem.edges))
    comparison = Driver(problem, 0, None, False).comparison(weights, scheme, 100)
    arrays, static = eqx.partition(comparison, eqx.is_array)
    leaves, tree = jax.tree.flatten(arrays)

    def compare(*leaves):
        whole = eqx.combine(jax.tree.unflatten(tree, leaves), static)
        scale, span = Scale.neutral(len(weights)), jnp.array([0, 100], jnp.int32)
        return jax.tree.leaves(kernels.compare.__wrapped__(whole, scale, span))

    with jax.enable_x64(False):
        exported = jax.export.export(jax.jit(compare), platforms=["cuda", "tpu"])(
            *leaves
        )
    program = exported.mlir_module()
    assert "callback" not in program and "f64" not in program
    products = [line for line in program.splitlines() if "dot_general" in line]
    assert all("HIGHEST" in line for line in products if "stablehlo." in line)
