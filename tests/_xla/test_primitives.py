"""The batched primitives against NumPy and SciPy."""

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxgrn._xla.axes import cross, fold
from jaxgrn._xla.binning import binned_ranks
from jaxgrn._xla.counting import contingency
from jaxgrn._xla.random import branch, permutations, uniform
from jaxgrn._xla.runtime import kernel
from jaxgrn._xla.sorting import doubled_ranks, merge, sort

RNG = np.random.default_rng


@pytest.mark.parametrize("n", [1, 2, 3, 21, 32, 33, 100, 1027])
def test_sorting_merging_ranking_and_folding(n):
    @kernel
    def run(a, b):
        return sort(a), merge(sort(a), sort(b)), doubled_ranks(a), fold(jnp.add, a)

    a, b = RNG(n).integers(-n, n, size=(2, n, 40), dtype=np.int32)
    ordered, merged, ranks, total = run(a, b)
    np.testing.assert_array_equal(ordered, np.sort(a, 0))
    np.testing.assert_array_equal(merged, np.sort(np.concatenate([a, b]), 0))
    np.testing.assert_array_equal(ranks, 2 * stats.rankdata(a, axis=0) - 1)
    np.testing.assert_array_equal(total, a.sum(0))


@pytest.mark.parametrize("n, genes, x_batch", [(21, 5, 1), (21, 5, 7), (50, 30, 7)])
def test_cross(n, genes, x_batch):
    x, y = (RNG(b).random((n, genes, b), np.float32) for b in (x_batch, 7))
    np.testing.assert_allclose(
        kernel(cross)(x, y), np.einsum("sib,sjb->ijb", x, y), 1e-5
    )


@pytest.mark.parametrize("n, bins", [(21, 3), (70, 5), (300, 13)])
def test_contingency(n, bins):
    x, y, z = RNG(n).integers(bins, size=(3, n, 2, 3), dtype=np.int32)
    expected = np.einsum(
        "siba,sjbc,sjbd->acdijb", *(np.eye(bins)[v] for v in (x, y, z))
    )
    table = kernel(contingency)(x, [y, z], bins)
    np.testing.assert_array_equal(table, expected.reshape(table.shape))


def test_every_permutation_is_equally_likely_and_genes_are_independent():
    streams = branch(7, jnp.arange(2)[:, None], jnp.arange(60_000)[None])
    codes = np.einsum("s,sgn->gn", 4 ** np.arange(4), permutations(streams, 4))
    pairs = stats.contingency.crosstab(*codes).count
    assert pairs.shape == (24, 24)
    assert stats.chisquare(pairs.ravel()).pvalue > 0.001


def test_uniform_draws():
    draws = np.asarray(uniform(branch(0, jnp.arange(100_000))))
    assert stats.kstest(draws, "uniform").pvalue > 0.001
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 0.01


@pytest.mark.parametrize("n", [1500, 70_000])
def test_binned_ranks_are_nearly_exact_however_values_cluster(n):
    rng = np.random.default_rng(0)
    noise, few = np.abs(rng.normal(size=n)), rng.random(n) < 0.1
    near_one = 1 - 1e-3 * noise
    spread = [noise, np.exp(9 * noise), near_one, np.where(few, noise / 4, near_one)]
    tied = [noise.round(1), 0 * noise, 0 * noise + 3, few * noise.round(2)]
    x = np.float32([*spread, *tied]).T
    errors = abs(kernel(binned_ranks)(x, 0) - (2 * stats.rankdata(x, axis=0) - 1)) / 2
    assert errors[:, :4].max() < 0.01 * n and errors[:, :4].mean() < 0.001 * n
    assert not errors[:, 4:].any()
