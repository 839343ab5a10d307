"""The batched primitives against NumPy and SciPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxgrn._xla.axes import along, cross, fold, pick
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


@pytest.mark.parametrize("n", [2049, 4096, 100_000])
def test_long_shuffles_are_permutations_with_no_trace_of_order(n):
    orders = np.asarray(kernel(permutations)(branch(7, jnp.arange(16)), n))
    assert (np.sort(orders, 0) == np.arange(n)[:, None]).all()
    for lag in 1, 2, 64, 256:
        ascents = np.mean(orders[lag:] > orders[:-lag])
        assert ascents == pytest.approx(0.5, abs=4 * (12 * orders.size) ** -0.5)


def test_long_shuffles_give_a_statistic_its_permutation_variance():
    n = 2100
    orders = np.asarray(kernel(permutations)(branch(3, jnp.arange(4000)), n))
    place = np.arange(n)
    for pattern in place, place % 64 == 0, place < 64, place >= 2048, place % 2:
        x = stats.zscore(pattern.astype(float))
        z = x @ x[orders] / (n - 1) ** 0.5 * (n - 1) / n
        assert abs(z.mean()) < 0.06 and z.std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("n", [40, 3000])
def test_held_numbers_keep_their_place_and_the_rest_are_mixed(n):
    held = RNG(0).random((n, 3, 1)) < np.array([0, 0.5, 0.9])[:, None]
    streams = branch(1, jnp.arange(3)[:, None], jnp.arange(400)[None])
    orders = np.asarray(kernel(permutations)(streams, n, held))
    place = np.broadcast_to(np.arange(n)[:, None, None], orders.shape)
    assert (np.sort(orders, 0) == place).all() and (orders == place)[held[..., 0]].all()
    # A random permutation has one fixed point on average.
    np.testing.assert_allclose(((orders == place) & ~held).sum(0).mean(1), 1, atol=0.2)


def test_gathers_from_over_two_billion_values_use_no_flat_index(monkeypatch):
    x = jax.ShapeDtypeStruct((100_000, 22_000, 1), np.float32)
    index = jax.ShapeDtypeStruct((10, 22_000, 1), np.int32)
    assert "[2200000000]" not in str(jax.make_jaxpr(pick)(x, index))
    monkeypatch.setattr("jaxgrn._xla.axes._MOST_FLAT", 0)
    x, index = (
        RNG(0).random((9, 4, 1), "f"),
        RNG(1).integers(9, size=(9, 4, 5), dtype="i"),
    )
    for found in pick(jnp.asarray(x), index), along(jnp.asarray(x), index, 0):
        np.testing.assert_array_equal(found, np.take_along_axis(x, index, 0))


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
