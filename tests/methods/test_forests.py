"""GENIE3 and dynGENIE3 against reference values and scikit-learn."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from support import in_time, reference, weights

import jaxgrn as jg

RNG = np.random.default_rng


def scikit_importance(x, y, forest):
    trees = forest.fit(x, y / y.std()).estimators_
    return np.mean(
        [t.tree_.compute_feature_importances(normalize=False) for t in trees], 0
    )


def raw_weights(x, method, **options):
    return weights(x, method, covariates=[], normalize="none", **options)


def network(n, n_genes):
    x = RNG(n).normal(size=(n, n_genes))
    x[:, 0] = x[:, 1] + np.abs(x[:, 2]) + 0.5 * x[:, 0]
    return x


@pytest.mark.parametrize(
    "case", reference("genie3"), ids=lambda x: "{}x{}_".format(*np.shape(x["data"]))
)
def test_both_importances_match_the_reference(case):
    full = weights(case["data"], jg.paper_methods()["genie3"])
    np.testing.assert_allclose(full, case["spec_full_sample"], atol=0.06)
    slack = 0.06 if len(case["data"]) >= 21 else 0.13
    np.testing.assert_allclose(full, case["weights_mean"], atol=slack)
    in_bag = weights(case["data"], jg.Genie3(max_features="all"))
    np.testing.assert_allclose(in_bag, case["spec_in_bag"], atol=0.06)


@pytest.mark.parametrize(
    "shape, ours, theirs",
    [
        ((300, 9), {}, RandomForestRegressor(max_features=3)),
        ((90, 60), {"max_features": 20}, RandomForestRegressor(max_features=20)),
        ((80, 9), {"max_depth": 3}, RandomForestRegressor(max_features=3, max_depth=3)),
        (
            (80, 9),
            {"extra_trees": True, "min_samples_leaf": 4, "max_features": "all"},
            ExtraTreesRegressor(max_features=1.0, min_samples_leaf=4),
        ),
    ],
)
def test_importances_match_scikit_learn(shape, ours, theirs):
    x = network(*shape)
    theirs.set_params(n_estimators=1500, random_state=0)
    expected = scikit_importance(x[:, 1:], x[:, 0], theirs)
    w = weights(x, jg.Genie3(n_trees=3000, **ours), targets=[0])[1:, 0]
    np.testing.assert_allclose(w, expected, atol=0.015)
    assert w.sum() == pytest.approx(expected.sum(), abs=0.015)


def test_binned_splits_match_scikit_learn_on_counts_with_many_zeros():
    x = np.log1p(RNG(0).poisson(np.exp(network(1100, 10) / 2 - 0.5)))
    theirs = RandomForestRegressor(200, max_features=3, random_state=0)
    expected = scikit_importance(x[:, 1:], x[:, 0], theirs)
    w = raw_weights(x, jg.Genie3(n_trees=400), targets=[0])[1:, 0]
    np.testing.assert_allclose(w, expected, atol=0.015)
    assert w.sum() == pytest.approx(expected.sum(), abs=0.015)


@pytest.mark.slow
@pytest.mark.parametrize(
    "ours, theirs",
    [
        ({}, RandomForestRegressor(max_features=3)),
        (
            {"max_depth": 4, "max_features": "all"},
            RandomForestRegressor(max_features=1.0, max_depth=4),
        ),
        (
            {"extra_trees": True, "min_samples_leaf": 4, "max_features": "all"},
            ExtraTreesRegressor(max_features=1.0, min_samples_leaf=4),
        ),
    ],
)
def test_binned_splits_match_scikit_learn(ours, theirs):
    x = network(1100, 9)
    theirs.set_params(n_estimators=300, random_state=0)
    expected = scikit_importance(x[:, 1:], x[:, 0], theirs)
    w = raw_weights(x, jg.Genie3(n_trees=600, **ours), targets=[0])[1:, 0]
    # The best of 15 cuts fits less of the noise than the best of all.
    slack = 0 if "extra_trees" in ours else 0.05
    np.testing.assert_allclose(w, expected, atol=0.015, rtol=slack)
    assert w.sum() == pytest.approx(expected.sum(), abs=0.015, rel=slack)


@pytest.mark.slow
def test_binned_splits_credit_the_full_sample_as_exact_ones_do():
    exact, binned = (
        weights(network(100, 5), jg.Genie3(2000, importance="full_sample", splits=kind))
        for kind in ("exact", "binned")
    )
    np.testing.assert_allclose(binned, exact, atol=0.025)


@pytest.mark.slow
def test_more_samples_than_16_bits_can_count():
    x = RNG(0).normal(size=(70_000, 4))
    x[:, 0] = 2 * (x[:, 1] > 0) + (x[:, 2] > 0)  # Four fifths, and one fifth.
    method = jg.Genie3(n_trees=2, max_features="all")
    w = raw_weights(x, method, targets=[0])[1:, 0]
    np.testing.assert_allclose(w, [0.8, 0.2, 0], atol=0.02)


def test_exact_splits_refuse_too_many_samples():
    with pytest.raises(ValueError, match=r"at most 30,000 samples.*binned"):
        raw_weights(network(30_001, 3), jg.Genie3(splits="exact"))


@pytest.mark.slow
def test_equal_values_are_never_split_apart():
    x = np.maximum(network(150, 6) - 0.7, 0).round(1)
    theirs = RandomForestRegressor(1500, max_features=2, random_state=0)
    expected = scikit_importance(x[:, 1:], x[:, 0], theirs)
    w = weights(x, jg.Genie3(n_trees=3000), targets=[0])[1:, 0]
    assert expected.sum() < 0.95  # Duplicate rows leave some variance unexplained.
    np.testing.assert_allclose(w, expected, atol=0.015)


@pytest.mark.parametrize("n", [17, 700])
@pytest.mark.slow
def test_trees_grow_until_all_variance_is_explained(n):
    w = weights(network(n, 5), jg.Genie3(n_trees=3, extra_trees=True))
    np.testing.assert_allclose(w.sum(0), 1, atol=1e-3)


@pytest.mark.filterwarnings("ignore:Weights and mean null")
@pytest.mark.slow
@pytest.mark.parametrize("splits", ["exact", "binned"])
def test_nulls_with_their_own_regulators_are_inferred_like_data(splits):
    x, other = network(50, 4), network(51, 4)[:50]
    forest = jg.Genie3(n_trees=20, splits=splits)
    r = jg.confidence(x, forest, null=jg.nulls.Ensemble(other[None]), n_nulls=8)
    np.testing.assert_allclose(r.nw.fillna(0), weights(other, forest), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("splits", ["exact", "binned"])
def test_dyngenie3_on_uneven_ragged_series_with_steady_states(splits):
    rng = RNG(0)
    times = [rng.uniform(0.5, 2, n).cumsum() for n in (30, 17, 25)]
    series = [rng.normal(size=(len(t), 5)).cumsum(0) for t in times]
    steady = rng.normal(size=(6, 5))
    if splits == "binned":  # Of five levels each has a bin, so no cut is missed.
        *series, steady = (np.clip((s / 2).round(), -2, 2) for s in (*series, steady))
    data = jg.Expression(series, times=times).with_steady_states(jg.Expression(steady))
    x = np.vstack([*(s[:-1] for s in series), steady])
    slopes = [np.diff(s[:, 0]) / np.diff(t) for s, t in zip(series, times, strict=True)]
    y = np.concatenate([*slopes, np.zeros(6)]) + 0.3 * x[:, 0]
    expected = scikit_importance(
        x, y, RandomForestRegressor(1500, max_features=2, random_state=0)
    )
    w = weights(data, jg.DynGenie3(n_trees=3000, decay=0.3, splits=splits), targets=[0])
    np.testing.assert_allclose(w[1:, 0], expected[1:], atol=0.015)


@pytest.mark.slow
def test_a_targets_own_past_moves_with_it():
    x = RNG(0).normal(size=(6, 21, 4)).cumsum(1)
    r = jg.confidence(in_time(x), jg.DynGenie3(n_trees=50, decay=5), n_nulls=30)
    # Its own past explains nearly all of a random walk, in the nulls as in the data.
    assert r.nw.sum("source").max() < 0.6


@pytest.mark.parametrize(
    "method, table, gold, least",
    [
        (
            "genie3",
            "dream4_size100_multifactorial/insilico_size100_{}_multifactorial",
            "dream4_size100_multifactorial/insilico_size100_multifactorial_{}_goldstandard",
            0.18,
        ),
        (
            "dyngenie3",
            "dream4_size10/insilico_size10_{}_timeseries",
            "dream4_size10/DREAM4_GoldStandard_InSilico_Size10_{}",
            0.40,
        ),
        (
            "dyngenie3",
            "dream4_size100/insilico_size100_{}_timeseries",
            "dream4_size100/insilico_size100_{}_goldstandard",
            0.135,
        ),
    ],
)
def test_accuracy_on_dream4(data_dir, method, table, gold, least):
    def precision(network):
        table_file, gold_file = (
            data_dir / f"{f.format(network)}.tsv" for f in (table, gold)
        )
        return jg.evaluate(jg.infer(table_file, method), gold_file)["aupr"]

    assert np.mean([precision(network) for network in (1, 2, 3)]) >= least
