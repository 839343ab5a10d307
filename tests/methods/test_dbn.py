"""The dynamic Bayesian network against Banjo and the BDe formula."""

import itertools

import jax
import numpy as np
import pytest
from scipy.special import gammaln, softmax
from support import in_time, reference, weights

import jaxgrn as jg
from jaxgrn._xla.runtime import kernel
from jaxgrn.inference.problem import Problem
from jaxgrn.methods.dbn.bde import quantile_levels, tabulates

RNG = np.random.default_rng


@pytest.mark.parametrize("rule", ["forced", "optional"])
def test_levels_scores_and_parents_match_banjo(rule):
    method = jg.Dbn(output="best", max_parents=None, self_parent=rule)

    @kernel
    def best_scores(values, roles):
        samples = method.encode(roles.samples(values[..., None]))
        _, sets = method._sets(values.shape[1])
        return quantile_levels(values, 3), method.families(
            method.init(samples), samples
        ).scores(sets).max(0)[:, 0]

    for case in reference("banjo"):
        expected, data = case[f"self_{rule}"], in_time([np.array(case["data"])])
        with jax.enable_x64(True):
            roles = Problem.of(data, method).dataset.whole().roles
            levels, scores = jax.device_get(best_scores(data.values, roles))
        np.testing.assert_array_equal(levels, case["discretised"])
        np.testing.assert_allclose(
            scores, expected["exhaustive_child_scores"], atol=1e-9, rtol=0
        )
        assert scores.sum() == pytest.approx(expected["score"], abs=1e-4)
        for child, parents in enumerate(weights(data, method).T):
            optimal = [set(s) - {child} for s in expected["optimal_parent_sets"][child]]
            assert set(np.flatnonzero(parents)) in optimal and set(parents) <= {0, 1}


def bde(series, child, parents):
    before, after = (
        np.concatenate([s[rows] for s in series]) for rows in (np.s_[:-1], np.s_[1:])
    )
    counts = np.zeros((3 ** len(parents), 3))
    np.add.at(
        counts, (before[:, parents] @ 3 ** np.arange(len(parents)), after[:, child]), 1
    )
    a, b = 1 / len(counts), 1 / counts.size
    return (gammaln(a) - gammaln(a + counts.sum(1))).sum() + (
        gammaln(b + counts) - gammaln(b)
    ).sum()


def test_posterior_over_several_series():
    series = [RNG(n).integers(3, size=(n, 4)) for n in (30, 12, 25)]
    for s in series:
        s[1::2, 0] = s[:-1:2, 1]
    w = weights(in_time(series), jg.Dbn(max_parents=3))
    for child in range(4):
        others = set(range(4)) - {child}
        sets = [s for size in range(3) for s in itertools.combinations(others, size)]
        posterior = softmax([bde(series, child, [child, *s]) for s in sets])
        expected = [posterior @ [gene in s for s in sets] for gene in range(4)]
        np.testing.assert_allclose(w[:, child], expected, rtol=1e-3)


@pytest.mark.parametrize("output", ["best", "posterior"])
@pytest.mark.slow
def test_bounded_search_finds_two_parents_among_a_hundred_genes(output):
    x = RNG(0).normal(size=(10, 41, 100))
    x[:, 1:, 0] = x[:, :-1, 17] + x[:, :-1, 60]
    w = weights(in_time(x), jg.Dbn(output))
    assert np.flatnonzero(w[:, 0] > 0.5).tolist() == [17, 60]
    assert (w[:, 1:] > 0.5).sum() <= 5


def test_twins_are_drawn_as_the_best_parent_equally_often():
    x = RNG(0).normal(size=(1, 40, 4))
    x[..., 3] = x[..., 1]
    x[0, 1:, 0] = x[0, :-1, 1]
    method = jg.Dbn("best", max_parents=2)
    w = np.mean([weights(in_time(x), method, seed=s)[:, 0] for s in range(100)], 0)
    assert w[1] + w[3] == 1 and abs(w[1] - 0.5) < 0.15


@pytest.mark.parametrize("self_parent", ["forced", "optional"])
def test_tables_and_masks_score_alike(monkeypatch, self_parent):
    x = np.random.default_rng(0).normal(size=(30, 5))
    x[1:, 1] += 9 * x[:-1, 0]
    x[:, 4] = x[:, 4] > 0
    method = jg.Dbn(max_parents=3, self_parent=self_parent, max_sets=8)
    by_masks = jax.jit(lambda x: method(x))(x)
    assert not tabulates(29, 3, 2) and by_masks[0, 1] > 0.5
    monkeypatch.setattr("jaxgrn.methods.dbn.bde.tabulates", lambda *_: True)
    np.testing.assert_allclose(jax.jit(lambda x: method(x))(x), by_masks, atol=1e-4)
