"""The rules that every method obeys."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from scipy import sparse
from support import check_program, in_time

import jaxgrn as jg
from jaxgrn.engine import planning, whole
from jaxgrn.engine.kernels import Job, single
from jaxgrn.engine.run import observe
from jaxgrn.inference.problem import Problem
from jaxgrn.methods.names import method_named
from jaxgrn.methods.regression import Regression
from jaxgrn.nulls.choice import resolve_null
from jaxgrn.scoring.discovery import DiscoveryRate
from jaxgrn.scoring.reducers import EdgeScore, RankScore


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
    "lasso": jg.Lasso(),
    "lasso_at": jg.Lasso(0.05),
    "ridge": jg.Ridge(),
    "least_squares": jg.LeastSquares(),
    "spike_slab": jg.SpikeSlab(),
    "mixed": jg.Mixed(),
    "mixed_effects": jg.Mixed(10, n_effects=2, saturating=True),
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
    lagged = isinstance(
        method, jg.Lagged | jg.DynGenie3 | jg.Dbn | Regression | jg.SpikeSlab
    )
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
    assert not (r.q < r.p).any()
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
    slack = 0.08 if method.traits.stochastic else 1e-6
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
    monkeypatch.setattr("jaxgrn._xla.runtime.n_cores", lambda: 1)
    xr.testing.assert_identical(confidence(series, method), first)
    xr.testing.assert_allclose(confidence(series, method, memory=2e4), first, atol=1e-5)


def test_sparse_data_in_blocks_of_targets_give_the_same_result(method, series):
    values = np.maximum(series, -1).reshape(30, 6) + 1
    dense, thin = (
        jg.Expression(x, GENES, [np.arange(15)] * 2)
        for x in (values, sparse.csr_array(values))
    )
    options = {"n_nulls": 40, "memory": 4000}  # Blocks of two targets, or fewer.
    expected = jg.confidence(dense, method, n_nulls=40)
    xr.testing.assert_allclose(
        jg.confidence(thin, method, **options), expected, atol=1e-5
    )


def test_three_genes_by_ten_samples(method, series):
    rows = 11 if isinstance(method, jg.Lagged) else 10
    assert np.isfinite(infer(series[:1, :rows, :3], method, GENES[:3])).sum() == 6


def check_array_level(method, batch, **options):
    """`batch` has six genes and one of padding."""
    key, present = jax.random.key(KEY), np.arange(7) < 6
    padded = jax.vmap(lambda x: method(x, present, key=key, **options))
    options_alone = {name: x[:, :6] for name, x in options.items()}

    def alone(x):
        weights = method(x, key=key, **options_alone)
        return weights.sum(), weights

    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        with jax.enable_x64(True):
            assert jax.eval_shape(padded, batch).dtype == np.float64
        batch = batch.astype(np.float32)
        weights = jax.jit(padded)(batch)
        gradient, single = jax.jit(jax.grad(alone, has_aux=True))(batch[1, :, :6])
    assert weights.dtype == np.float32 and single.any()
    np.testing.assert_allclose(weights[1, :6, :6], single, atol=3e-3, rtol=1e-4)
    assert not weights[:, 6].any() and not weights[:, :, 6].any()
    assert np.isfinite(gradient).all()


def test_array_level_under_transforms(method, series):
    if isinstance(method, jg.External):
        pytest.skip("takes no masks or gradients")
    check_array_level(method, np.concatenate([series, np.full((2, 15, 1), np.nan)], -1))


@pytest.mark.parametrize("null", ["auto", "pooled"])
def test_kernels_lower_for_accelerators(method, series, null):
    if isinstance(method, jg.External):
        pytest.skip("runs on the host by design")
    check_lowering(Problem.of(in_time(series), method, None, None), null)


@pytest.mark.parametrize("name", ["knockdown", "lasso", "least_squares"])
def test_the_rules_hold_in_a_screen(name):
    method, design = method_named(name), -np.tile(np.eye(7), (5, 1))
    x = design + 0.05 * np.random.default_rng(0).normal(size=design.shape)
    x[:, 1] += 0.8 * design[:, 0]
    x[:, 6] = 0
    genes = np.array([*GENES, "flat"])

    def run(order, **options):
        data = jg.Expression(x[:, order], genes[order], design=design[:, order])
        return jg.confidence(data, method, n_nulls=40, **options)

    r = run(np.arange(7))
    assert r.null == "unperturbed" and r.flat_genes == ["flat"]
    assert r.iw.loc["a", "b"] == r.iw.max() and r.p.loc["a", "b"] < 0.05
    assert r.sign.loc["a", "b"] == 1
    moved = run([3, 1, 6, 5, 0, 2, 4]).sel(source=genes, target=genes)
    xr.testing.assert_allclose(moved, r, atol=1e-4)
    thin = jg.Expression(sparse.csr_array(x), genes, design=sparse.csr_array(design))
    xr.testing.assert_allclose(
        jg.confidence(thin, method, n_nulls=40, memory=7000), r, atol=1e-4
    )
    few = jg.Expression(x, genes, design=design)
    few = jg.infer(few, method, regulators=["c", "a", "b"], targets=["b", "d"])
    assert few.loc["a", "b"] == few.max() and few.isnull().sum() == 1
    x[:, 6], design[:, 6] = np.nan, 0
    check_array_level(method, np.stack([2 * x, x]), design=design)
    data = jg.Expression(x[:, :6], design=design[:, :6])
    check_lowering(Problem.of(data, method, None, None), "auto")


def check_lowering(problem, null):
    scheme, data = resolve_null(null, problem.cost.shape), problem.dataset
    observed = observe(problem.method, data, scheme)
    plan = planning.plan(problem.cost, False, 100, observed.budget)
    reducers = EdgeScore(), DiscoveryRate(True), RankScore()
    job = Job(problem.method, scheme, reducers, data.edges.flat, plan)
    drawn = single(observed.prepared) if null == "auto" else data.whole()
    weights = np.linspace(0, 1, len(job.edges), dtype="f")[None, :, None]
    arrays, static = eqx.partition(
        (job, drawn, observed.streams, weights), eqx.is_array
    )
    leaves, tree = jax.tree.flatten(arrays)

    def compare(*leaves):
        job, *rest, weights = eqx.combine(jax.tree.unflatten(tree, leaves), static)
        own, span = job.start(weights), jnp.array([0, 100], jnp.int32)
        return jax.tree.leaves(whole.compare.__wrapped__(job, *rest, own, span))

    with jax.enable_x64(False):
        exported = jax.export.export(jax.jit(compare), platforms=["cuda", "tpu"])(
            *leaves
        )
    check_program(exported.mlir_module())
    assert "f64" not in exported.mlir_module()
