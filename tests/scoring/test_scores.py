"""ES, ERS, p, q and their errors against independent values."""

import itertools

import jax
import numpy as np
import pytest
from scipy import stats
from support import reference

import jaxgrn as jg

RNG = np.random.default_rng


def plain_scores(weights, nulls):
    def share(ours, theirs):
        return (np.sign(ours - theirs).mean(0) + 1) / 2

    return share(weights, nulls), share(
        stats.rankdata(weights), stats.rankdata(nulls, axis=1)
    )


def test_edge_scores_match_the_reference():
    off = ~np.eye(5, dtype=bool)
    cases = [case for case in reference("small") if case["function"] == "confidence"]
    assert len(cases) == 10
    for case in cases:
        scores = jg.edge_scores(case["weights"], case["null_weights"])
        for ours, name in zip(scores, ["es", "ers"], strict=True):
            np.testing.assert_allclose(ours[off], np.array(case[name])[off], atol=1e-12)
            assert np.isnan(ours[~off]).all()


@pytest.mark.parametrize(
    "shape, n, levels", [((4, 4), 1, 3), ((3, 7), 2500, 4), ((40, 40), 33, 999)]
)
def test_ties_share_their_mean_rank(shape, n, levels):
    every = RNG(n).integers(-1, levels, size=(n + 1, *shape)).astype(float)
    every[0, 0, 1] = np.nan
    weights, nulls = every[0], every[1:] * (1 + 2e-16 * RNG(0).normal(size=(n, *shape)))
    for run, slack in (jg.edge_scores, 1e-12), (jax.jit(jg.edge_scores), 1e-6):
        es, ers = map(np.asarray, run(weights, nulls))
        edges = ~np.isnan(es)
        assert edges.sum() == weights.size - 1 - (
            len(weights) if shape[0] == shape[1] else 0
        )
        expected = plain_scores(weights[edges], every[1:, edges])
        np.testing.assert_allclose([es[edges], ers[edges]], expected, atol=slack)


def test_edge_scores_refuse_mismatched_shapes():
    with pytest.raises(ValueError, match=r"\(3, 3\) and \(3, 3, 9\)"):
        jg.edge_scores(np.eye(3), np.zeros((3, 3, 9)))


def test_scores_converge_on_the_exact_permutation_test():
    x = RNG(0).normal(size=(4, 3))
    orders = [list(order) for order in itertools.permutations(range(4))]
    nulls = [np.corrcoef([x[:, 0], x[a, 1], x[b, 2]]) for a in orders for b in orders]
    pairs = np.triu_indices(3, 1)
    nulls = abs(np.array(nulls))[:, *pairs].round(12)
    es, ers = plain_scores(nulls[0], nulls)
    exact = {
        "es": es,
        "ers": ers,
        "nw": nulls.mean(0),
        "p": (nulls >= nulls[0]).mean(0),
    }
    r = jg.confidence(x, "correlation", null="permute", n_nulls=200_000)
    for name, expected in exact.items():
        error = abs(r[name].values[pairs] - expected)
        assert (error < 4 * r[f"{name}_se"].values[pairs] + 1e-5).all()
    q = stats.false_discovery_control(exact["p"])
    np.testing.assert_allclose(r.q.values[pairs], q, atol=0.15)


def test_standard_errors_match_the_spread_over_seeds():
    x = RNG(0).normal(size=(21, 5))
    runs = [
        jg.confidence(x, "correlation", n_nulls=300, seed=seed) for seed in range(60)
    ]
    for name in "es", "ers", "nw", "p":
        spread = np.nanmean(np.std([r[name] for r in runs], 0))
        assert np.nanmean(runs[0][f"{name}_se"]) == pytest.approx(spread, rel=0.15)


def test_p_is_one_where_every_weight_is_zero():
    class Nothing(jg.Method):
        def fit(self, regulators, targets, candidates, key):
            return 0 * regulators.T @ targets

    r = jg.confidence(RNG(0).normal(size=(9, 3)), Nothing(), n_nulls=50).isel(
        source=0, target=1
    )
    assert (r.p, r.q, r.es, r.ers, r.selected) == (1, 1, 0.5, 0.5, False)


def test_nulls_that_keep_the_network_are_reported():
    x = RNG(0).normal(size=(20, 8)).cumsum(1)
    copies = jg.nulls.Ensemble(x + 0.01 * RNG(1).normal(size=(3, 20, 8)))
    with pytest.warns(UserWarning, match="keep some of the network"):
        r = jg.confidence(x, "correlation", null=copies, n_nulls=50)
    assert r.attrs["iw_nw_correlation"] > 0.99
