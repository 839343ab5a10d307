"""Each method against independent values."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import interpolate, stats
from support import in_time, reference, weights

import jaxgrn as jg
from jaxgrn.methods.tigress.lars import least_angle

PAPER = jg.paper_methods()
RNG = np.random.default_rng


def off_diagonal(matrix):
    return matrix * (1 - np.eye(len(matrix)))


@pytest.mark.parametrize("n", [10, 77])
def test_correlations_match_scipy(n):
    x = RNG(0).normal(size=(n, 6)).round(1)
    for kind, expected in [
        ("pearson", np.corrcoef(x.T)),
        ("spearman", stats.spearmanr(x)[0]),
    ]:
        w = weights(x, jg.Correlation(kind))
        np.testing.assert_allclose(w, off_diagonal(abs(expected)), atol=1e-12)


def test_correlation_has_the_right_gradient():
    with jax.enable_x64(True):
        x = jnp.asarray(RNG(0).normal(size=(12, 3)))
        ours = jax.jit(jax.grad(lambda x: jg.Correlation()(x)[0, 1]))(x)
        theirs = jax.grad(lambda x: abs(jnp.corrcoef(x.T)[0, 1]))(x)
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_lags_never_span_two_series():
    series = [RNG(n).normal(size=(n, 4)) for n in (9, 2, 6)]
    earlier = np.concatenate([s[:-2] for s in series])
    later = np.concatenate([s[2:] for s in series])
    expected = abs(np.corrcoef(earlier.T, later.T)[:4, 4:])
    w = weights(in_time(series), jg.Lagged("correlation", lag=2))
    np.testing.assert_allclose(w, off_diagonal(expected), atol=1e-12)


def test_reversed_is_the_transpose():
    x = RNG(0).normal(size=(21, 5))
    np.testing.assert_array_equal(
        weights(x, jg.Reversed("tigress")), weights(x, "tigress").T
    )


def test_lars_matches_the_reference():
    @jax.jit(static_argnums=2)
    def run(gram, correlations, steps):
        everything, priority = (
            jnp.ones(len(gram), bool),
            jnp.zeros(len(gram), jnp.uint32),
        )
        return least_angle(
            correlations, lambda k: gram[:, k], everything, priority, steps
        )

    for case in reference("lars"):
        z, y = (np.array(case[k]) - np.mean(case[k], 0) for k in "xy")
        z, length = z / np.linalg.norm(z, axis=0), np.linalg.norm(y)
        gram, correlations = z.T @ z, z.T @ y / length
        with jax.enable_x64(True):
            order, levels = np.array(run(gram, correlations, case["steps"])).T
        assert order.tolist() == case["order"]
        # A step ends at the level where the next predictor enters; the last, at zero.
        expected = np.array(case["coefficients"])
        for step, level in enumerate([*levels[1:], 0], 1):
            active = order[:step].astype(int)
            signs = np.sign(correlations - gram @ expected[step - 1] / length)[active]
            fitted = correlations[active] - level * signs
            ours = np.linalg.solve(gram[np.ix_(active, active)], fitted) * length
            tolerance = 1e-8 * abs(expected).max()
            np.testing.assert_allclose(ours, expected[step, active], atol=tolerance)


@pytest.mark.slow
def test_tigress_matches_the_reference():
    for case in reference("tigress"):
        paper = weights(case["data"], PAPER["tigress"])
        assert (
            abs(paper - case["spec_mean"]) <= 5 * np.array(case["spec_sd"]) + 0.003
        ).all()
        np.testing.assert_allclose(paper, case["weights_realigned"], atol=0.09)
        np.testing.assert_allclose(paper.sum(0), 1.8, atol=1e-5)
        default = weights(case["data"], "tigress")
        np.testing.assert_allclose(
            default, case["spec_mean_alpha_effective"], atol=0.09
        )


def test_tigress_gives_a_perfect_predictor_everything():
    x = RNG(0).normal(size=(21, 5))
    x[:, 4] = 2 * x[:, 3] + 1
    w = weights(x, PAPER["tigress"])
    np.testing.assert_allclose(w[:, 4], [0, 0, 0, 1, 0], atol=1e-6)
    np.testing.assert_allclose(w[3, :3], w[4, :3], atol=0.06)


@pytest.mark.slow
def test_mider_matches_the_reference():
    for case in reference("mider"):
        expected = np.clip(case["weights"], 0, None)
        if case["lowest_index_rule_matches"]:
            np.testing.assert_allclose(
                weights(case["data"], PAPER["mider"]), expected, atol=1e-9
            )
        if not case["tied"] and len(case["data"]) > 11:
            np.testing.assert_allclose(
                weights(case["data"], "mider"), expected.T, atol=1e-9
            )


def plain_mider(x, occupancy):
    """The definition, one table at a time, for data with no ties."""
    n, n_genes = x.shape
    ranks = np.argsort(np.argsort(-x, 0), 0)

    def table(per_bin, *genes):
        bins = max(n // int(np.ceil(np.sqrt(per_bin * n))), 2)
        codes = np.minimum(ranks[:, genes] // (n // bins), bins - 1)
        return np.unique(codes, axis=0, return_counts=True)[1]

    def h(per_bin, *genes):
        return stats.entropy(table(per_bin, *genes), base=2)

    def p(i, j):
        return next(p for p in range(2, n) if (table(p, i, j) >= 5).mean() >= occupancy)

    w = np.zeros((n_genes, n_genes))
    for m in range(n_genes):
        others = set(range(n_genes)) - {m}
        shared = {a: h(p(m, a), m) + h(p(m, a), a) - h(p(m, a), m, a) for a in others}
        a = max(shared, key=shared.get)
        left = {k: h(p(a, k), a, k, m) - h(p(a, k), a, k) for k in others - {a}}
        k = min(left, key=left.get)
        w[a, m], w[k, m] = shared[a] / h(2, m), 1 - (shared[a] + left[k]) / h(2, m)
    return np.where(w >= np.clip((w.max() - 0.3) / 2, 0, 0.2), w, 0)


@pytest.mark.parametrize("n, occupancy", [(150, 0.3), (700, 0.032), (700, 0.2)])
@pytest.mark.slow
def test_mider_on_many_samples(n, occupancy):
    x = RNG(1).normal(size=(n, 5)) @ np.triu(np.ones((5, 5)))
    w = weights(x, jg.Mider(occupancy=occupancy))
    np.testing.assert_allclose(w, plain_mider(x, occupancy), atol=1e-9)


@pytest.mark.slow
def test_mider_finds_nothing_in_shared_zeros():
    x = np.maximum(RNG(0).normal(size=(200, 12)) - 1, 0)
    assert (jg.confidence(x, "mider", n_nulls=200).p <= 0.05).sum() <= 0.08 * 132


def test_clr_matches_its_definition():
    x = RNG(0).normal(size=(60, 7)).cumsum(1)
    knots = [0, 0, 0, 0.25, 0.5, 0.75, 1, 1, 1]
    quantiles = (stats.rankdata(x, axis=0) - 0.5) / 60
    bins = [
        interpolate.BSpline.design_matrix(q, knots, 2).toarray() for q in quantiles.T
    ]
    joint = np.array([[stats.entropy((a.T @ b).ravel()) for a in bins] for b in bins])
    own = np.array([stats.entropy(a.sum(0)) for a in bins])
    information = own[:, None] + own - joint + np.diag([np.nan] * 7)
    z = stats.zscore(information, nan_policy="omit").clip(0)
    np.testing.assert_allclose(jg.infer(x, "clr"), np.hypot(z, z.T), atol=1e-8)


@pytest.mark.slow
def test_consensus_is_the_mean_rank():
    data = in_time(RNG(0).normal(size=(3, 12, 5)))
    members = ["spearman", jg.Lagged("correlation"), jg.Reversed("mider")]
    edges = ~np.eye(5, dtype=bool)
    ranks = [stats.rankdata(weights(data, m)[edges].round(9)) for m in members]
    w = weights(data, jg.Consensus(members))
    np.testing.assert_allclose(w[edges], (np.mean(ranks, 0) - 0.5) / 20, atol=1e-6)


def test_consensus_members_see_the_same_null():
    x = RNG(0).normal(size=(1, 21, 4)).cumsum(1)
    x[..., 1] = x[..., 0] + np.roll(x[..., 0], 1, 1)
    r = jg.confidence(in_time(x), jg.Consensus("correlation", "lagged_correlation"))
    assert r.p.min() >= 0.9 * r.attrs["min_p"]  # The data are among the arrangements.


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: jg.Tigress(alpha=0), "alpha"),
        (lambda: jg.Tigress(n_fits=10.5), "n_fits"),
        (lambda: jg.Mider(ties="last"), "equal, first"),
        (lambda: jg.Correlation("spearmen"), "did you mean 'spearman'"),
        (lambda: jg.Lagged("correlation", lag=0), "lag"),
        (lambda: jg.Tigress()(np.eye(9)), "needs a `key`"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
