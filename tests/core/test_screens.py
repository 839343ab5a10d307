"""Experiments and baselines, against the plain formulas on dense arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array

from jaxgrn.core import matrices
from jaxgrn.core.screens import baseline, experiments

pytestmark = pytest.mark.parametrize("convert", [np.asarray, csc_array])


def plain_experiments(design):
    rows = np.ascontiguousarray(design + 0.0).view(f"V{8 * design.shape[1]}").ravel()
    perturbing, numbers = design.any(1), np.zeros(len(design), int)
    numbers[perturbing] = 1 + np.unique(rows[perturbing], return_inverse=True)[1]
    return numbers


def plain_changes(values, design):
    hit, numbers = design != 0, plain_experiments(design)
    usual = np.ma.median(np.ma.masked_array(values, hit & ~hit.all(0)), axis=0).data
    if numbers.max() < 10:
        follows_design = np.mean((values * design)[hit] > 0) >= 0.95
        if not numbers.all():
            usual = values[numbers == 0].mean(0)
        elif follows_design and values.min() < 0 <= values.max():
            return values
    if np.median(np.abs(usual)) <= np.median(np.abs(values - usual)[hit]) / 4:
        return values
    return values - usual


@pytest.mark.parametrize(("n_genes", "share"), [(4, 0.4), (300, 0.005), (3, 0), (3, 1)])
def test_experiments(convert, n_genes, share):
    rng = np.random.default_rng(0)
    design = rng.choice([-1, 1, 0.3, -2], (400, n_genes))
    design *= rng.random(design.shape) < share
    assert_array_equal(experiments(convert(design)), plain_experiments(design))


@pytest.mark.filterwarnings("ignore:With so few")
def test_baselines(convert, monkeypatch):
    monkeypatch.setattr(matrices, "_BLOCK_VALUES", 70)
    rng, unchanged = np.random.default_rng(0), []
    for _ in range(200):
        n_hit, n_controls = rng.choice([3, 7, 16]), rng.choice([0, 0, 3])
        design = np.vstack([-np.eye(n_hit, 16)] * 2 + [np.zeros((n_controls, 16))])
        design[:, -1] -= rng.random() < 0.2  # A gene that every sample perturbs.
        values = rng.normal(rng.choice([0, 8]), 1, design.shape) + 5 * design
        values *= rng.random(design.shape) < rng.choice([0.5, 1])
        genes = rng.permutation(16)[: rng.choice([15, 16])]
        usual = baseline(convert(values), convert(design), genes)
        expected = plain_changes(values[:, genes], design[:, genes])
        assert_allclose(values[:, genes] - usual, expected, atol=1e-13)
        unchanged.append(not usual.any())
    assert 0.1 < np.mean(unchanged) < 0.9


def test_few_perturbations_and_no_control(convert):
    with pytest.warns(UserWarning, match="Add control samples"):
        usual = baseline(convert(9 - np.eye(3)), convert(-np.eye(3)), np.arange(3))
    assert usual.tolist() == [9, 9, 9]
