"""Each null scheme keeps what it promises to keep."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import in_time, reference

import jaxgrn as jg
from jaxgrn._xla.runtime import kernel
from jaxgrn.core.samples import Shape
from jaxgrn.core.strata import Strata
from jaxgrn.inference.problem import Problem

RNG = np.random.default_rng


def coded(lengths):
    """Data whose every cell says where it is from: 1000 gene + 100 series + time."""
    cells = [
        np.arange(n)[:, None] + 100 * s + 1000 * np.arange(3)
        for s, n in enumerate(lengths)
    ]
    return Problem.of(in_time(cells), "correlation", None, None)


def draw(null, problem, numbers=range(300)):
    """The gene, series and time that the targets' cells come from."""

    @kernel
    def run(values, roles, numbers):
        if isinstance(null, jg.nulls.Reordering):
            return null.reorder(roles.samples(values[..., None]), 5, numbers).targets
        return null.draw(values, roles, 5, numbers)

    cells = np.array(run(*problem.dataset.whole(), np.array(numbers, np.int32)), int)
    return cells // 1000, cells // 100 % 10, cells % 100


@pytest.mark.parametrize(
    "null", [jg.nulls.Permute(), jg.nulls.Series(), jg.nulls.Shift(), jg.nulls.Nudge()]
)
def test_reorderings_keep_each_genes_values(null):
    problem = coded([6, 4, 6, 4])
    gene, series, time = draw(null, problem)
    cells = np.sort(1000 * gene + 100 * series + time, 0)
    assert (cells == problem.data.values[..., None]).all()
    assert (series[:, 0] != series[:, 1]).any()
    np.testing.assert_array_equal(draw(null, problem, [7])[2][..., 0], time[..., 7])


def test_series_swap_only_with_the_same_time_points():
    problem = coded([6, 4, 6, 4, 5])
    _, series, time = draw(jg.nulls.Series(), problem)
    assert (time == problem.cost.shape.timeline.steps[:, None, None]).all()
    sources = [set(series[start].ravel()) for start in (0, 6, 20)]
    assert sources == [{0, 2}, {1, 3}, {4}]


def test_shift_rotates_all_series_alike():
    _, _, time = draw(jg.nulls.Shift(), coded([7, 7]))
    assert (time[:7] == time[7:]).all() and (np.diff(time[:7], axis=0) % 7 == 1).all()
    assert set(time[0].ravel()) == set(range(7))


@pytest.mark.parametrize("n_series, expected", [(1, 38), (2, 38), (3, 30), (4, 72)])
def test_nudge_visits_every_arrangement_in_turn(n_series, expected):
    problem = coded([21] * n_series)
    assert jg.nulls.Nudge().arrangements(problem.cost.shape) == expected
    _, series, time = draw(jg.nulls.Nudge(), problem, range(2 * expected))
    cells = (100 * series + time)[:, 0].T
    seen, visits = np.unique(cells, axis=0, return_counts=True)
    assert len(seen) == expected and (visits == 2).all()
    assert (seen == problem.data.values[:, 0]).all(1).any()


def test_pooled_keeps_only_the_time():
    problem = coded([6, 4, 6])
    gene, series, time = draw(jg.nulls.Pooled(), problem)
    assert (time == problem.cost.shape.timeline.steps[:, None, None]).all()
    assert set(series[0].ravel()) == {0, 2} and set(series[6].ravel()) == {1}
    np.testing.assert_allclose(np.bincount(gene.ravel()) / gene.size, 1 / 3, atol=0.02)


def test_ensemble_keeps_time_and_gene():
    problem = coded([6])
    members = problem.data.values + 100 * np.arange(4)[:, None, None]
    gene, member, time = draw(jg.nulls.Ensemble(members), problem)
    assert (1000 * gene + time == problem.data.values[..., None]).all()
    np.testing.assert_allclose(
        np.bincount(member.ravel()) / gene.size, 1 / 4, atol=0.02
    )


def test_ensemble_of_a_simulation_matches_the_reference():
    case = reference("landscapes")[0]
    y = jg.simulate(
        "FFFB", case["gate"], case["target"], k_a=case["k"][3], k_b=case["k"][1]
    )
    r = jg.confidence(y, "correlation", null="ensemble", n_nulls=10_000)
    for edge, expected in case["edges"].items():
        ours = r.sel(source=edge[0], target=edge[-1])
        for name, theirs in [("nw", "nw"), ("es", "es"), ("ers", "ers_average")]:
            assert abs(ours[name] - expected[theirs][3][1]) < 2.5 * np.sqrt(2e-4)


def test_a_users_function_is_a_null():
    x = RNG(0).normal(size=(12, 4))
    fixed = RNG(1).normal(size=(12, 4))
    r = jg.confidence(
        x, "correlation", null=lambda key, x: jnp.asarray(fixed), n_nulls=9
    )
    expected = abs(np.corrcoef(fixed.T))[0, 1:]
    np.testing.assert_allclose(r.nw[0, 1:], expected, atol=1e-6)
    np.testing.assert_array_equal(r.es[0, 1:], r.iw[0, 1:] > expected)

    def shuffle(key, x):
        return jax.random.permutation(key, x, independent=True)

    own, built_in = (
        jg.confidence(x, "correlation", null=n) for n in (shuffle, "permute")
    )
    np.testing.assert_allclose(own.p, built_in.p, atol=0.08)


@pytest.mark.parametrize(
    "n_series, name, floor",
    [(0, "permute", 0.01), (3, "nudge", 1 / 30), (5, "series", 0.01)],
)
def test_auto_records_its_choice(n_series, name, floor):
    x = RNG(0).normal(size=(max(n_series, 1), 21, 3))
    r = jg.confidence(in_time(x) if n_series else x[0], "correlation", n_nulls=99)
    assert (r.attrs["null"], r.attrs["min_p"]) == (name, floor)


@pytest.mark.parametrize(
    "null, timed, message",
    [
        ("series", False, "needs time series"),
        ("series", True, "no two do here"),
        ("ensemble", True, "needs datasets"),
        ("permut", False, "did you mean 'permute'"),
        (jg.nulls.Ensemble(np.zeros((2, 9, 3))), True, "12 samples, 3 genes"),
        (lambda key, x: x[1:], False, "must return"),
    ],
)
def test_an_unsuitable_null_is_refused(null, timed, message):
    x = RNG(0).normal(size=(1, 12, 3))
    with pytest.raises(ValueError, match=message):
        jg.confidence(in_time(x) if timed else x[0], "correlation", null=null)


def test_steady_states_do_not_hide_a_short_supply_of_series():
    x = RNG(0).normal(size=(1, 40, 3))
    x[..., 1] += 5 * x[..., 0]
    data = in_time(x).with_steady_states(jg.Expression(RNG(1).normal(size=(10, 3))))
    r = jg.confidence(data, "correlation")
    assert r.attrs["null"] == "nudge" and r.p[0, 1] <= 0.05


@pytest.mark.parametrize("hold", [False, True])
@pytest.mark.parametrize("sizes", [[2100], [1500, 590, 7, 2, 1]], ids=len)
def test_long_shuffles_of_two_genes_are_unrelated_and_keep_to_strata(sizes, hold):
    groups, place = np.repeat(range(len(sizes)), sizes), np.arange(2100)
    strata = Strata.of(groups) if len(sizes) > 1 else None
    samples = SimpleNamespace(shape=Shape(2100, 2, 2, None), strata=strata)
    null = jg.nulls.Permute(hold_regulators=hold)
    orders = kernel(lambda genes, numbers: null.order(genes, numbers, samples))(
        np.array([[5], [6]], np.uint32), np.arange(2000, dtype=np.int32)[None]
    )
    a, b = np.asarray(orders).swapaxes(0, 1)
    assert (np.sort(a, 0) == place[:, None]).all() and (groups == groups[a].T).all()
    for pattern in place, place % 64 == 0, place < 64, place % 2:
        x = pattern - (np.bincount(groups, pattern) / sizes)[groups]
        # The variance of a sum of products, if all orders are equally likely.
        spread = sum(np.bincount(groups, x**2) ** 2 / (np.maximum(sizes, 2) - 1))
        with_regulator, with_other = x @ x[a], (x[a] * x[b]).sum(0)
        assert abs(with_regulator.mean()) < 0.08 * spread**0.5
        assert with_regulator.var() == pytest.approx(spread, rel=0.12)
        assert abs(np.corrcoef(with_regulator, x @ x[b])[0, 1]) < 0.08
        # Held regulators meet each target alone. Moved ones meet another order.
        assert hold or with_other.var() == pytest.approx(spread, rel=0.12)
