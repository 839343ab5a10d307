"""`SpikeSlab`: its posterior, and what each of its parts is for."""

import jax
import numpy as np
import pytest
from scipy import special, stats
from support import in_time, weights

import jaxgrn as jg
from jaxgrn.core.timeline import Timeline
from jaxgrn.methods.spike_slab import conditional, smoothing
from jaxgrn.methods.spike_slab.effects import Columns

RNG = np.random.default_rng


def test_one_effect_has_the_exact_posterior():
    rng = RNG(0)
    x = rng.normal(size=(200, 4))
    x[:, 3] += 0.25 * x[:, 0]
    found = weights(x, jg.SpikeSlab(n_effects=1, hubs=0))[:3, 3]

    level = (x - x.min(0)) / np.ptp(x, 0)
    shapes = [level, *(special.expit((level - t) / 0.1) for t in (0.1, 0.2, 0.35, 0.6))]
    y = stats.zscore(x[:, 3])
    columns = stats.zscore(np.array(shapes)[..., :3], axis=1).swapaxes(1, 2)
    noise = (1 - ((columns @ y).max() / 200) ** 2) * 200 / 199
    # The data's density with each column in the model, over that with none.
    none = stats.multivariate_normal(cov=noise * np.eye(200)).logpdf(y)
    factors = [
        stats.multivariate_normal(
            cov=noise * np.eye(200) + 0.2 * np.outer(c, c)
        ).logpdf(y)
        for c in columns.reshape(-1, 200)
    ]
    odds = np.exp(np.reshape(factors, (5, 3)) - none).sum(0) / 15
    np.testing.assert_allclose(-np.expm1(-found), odds / (1 + odds.sum()), rtol=0.05)


def test_a_switch_is_told_from_its_linear_sibling():
    rng = RNG(0)
    x = rng.uniform(size=(200, 4))
    x[:, 1] = x[:, 0] + 0.1 * rng.normal(size=200)
    x[:, 3] = special.expit((x[:, 0] - 0.2) / 0.05) + 0.1 * rng.normal(size=200)
    found = weights(x, jg.SpikeSlab(n_effects=1, hubs=0))
    assert found[0, 3] > 10 and found[1, 3] < 0.01


def test_an_effect_in_time_has_the_odds_of_a_gaussian_model(monkeypatch):
    monkeypatch.setattr(conditional, "SWEEPS", 1)  # The pushes keep their first prior.
    rng, n = RNG(0), 20
    x, past = rng.uniform(-0.5, 0.5, (n, 3)), rng.normal(size=n)
    pushes = np.kron(np.eye(2), np.arange(10)[:, None] < 4)
    y = x[:, 0] + pushes[:, 1] + 0.2 * (past + rng.normal(size=n))
    y, past = (stats.zscore(v) / np.sqrt(n) for v in (y, past))

    def odds(x, y, past, pushes):
        columns, even = Columns.of(x[..., None]), np.zeros((3, 1, 1), "f")
        targets = y[:, None, None], past[:, None, None]
        return conditional.conditional(columns, targets, even, pushes[..., None], 1)

    def density(covariance):
        misfit = 0.9 * (n - 1) * np.log(y @ np.linalg.solve(covariance, y))
        return -(np.linalg.slogdet(covariance)[1] + misfit) / 2

    rest = np.eye(n) + 1e3 + 0.1 * n * np.outer(past, past) + 2 * pushes @ pushes.T
    expected = [density(rest + 25 * np.outer(c, c)) - density(rest) for c in x.T]
    found = jax.jit(odds)(x, y, past, pushes).ravel()
    np.testing.assert_allclose(found, np.log(0.3) + np.array(expected), atol=1e-3)


def test_smoothing_is_the_posterior_mean_within_each_series():
    timeline = Timeline.of([np.arange(n) for n in (12, 1, 7)])
    x = np.sin(np.arange(20) / 2) + 0.4 * RNG(0).normal(size=20)
    apart = np.abs(timeline.steps[:, None] - timeline.steps)
    together, z = timeline.series[:, None] == timeline.series, x - x.mean()
    means, densities = [], []
    for lasting in 0.7, 0.9:
        for share in 0.15, 0.4, 0.65, 0.85, 0.95, 0.99:
            signal = share * together * lasting**apart
            total = signal + (1 - share) * np.eye(20)
            solved = np.linalg.solve(total, z)
            means.append(x.mean() + signal @ solved)
            densities.append(-np.linalg.slogdet(total)[1] / 2 - 10 * np.log(z @ solved))
    found = jax.jit(smoothing.smoothed, static_argnums=1)(x[:, None, None], timeline)
    np.testing.assert_allclose(
        found.ravel(), special.softmax(densities) @ means, atol=1e-4
    )


def test_a_push_to_two_genes_of_one_series_ranks_below_an_edge():
    rng, x = RNG(0), np.zeros((5, 21, 8))
    for time in range(1, 21):
        x[:, time] = 0.5 * x[:, time - 1] + 0.1 * rng.normal(size=(5, 8))
        x[:, time, 3] += 0.8 * x[:, time - 1, 2]
        x[0, time, :2] += time <= 7
    found = weights(in_time(x), jg.SpikeSlab(hubs=0, memory=0))
    assert found[2, 3] > 4 * max(found[0, 1], found[1, 0])
    plain = weights(in_time(x), "lagged_correlation")
    assert plain[2, 3] < plain[0, 1]


@pytest.mark.slow
def test_a_hubs_prior_leaves_its_p_honest():
    def unrelated_to_the_hub(seed):
        x = RNG(seed).normal(size=(40, 30))
        x[:, 1:10] += x[:, :1]
        r = jg.confidence(x, "spike_slab", n_nulls=200, seed=seed)
        assert r.method == "spike_slab"
        return r.p.values[0, 10:], r.selected.values[0, 10:]

    p, selected = np.array([unrelated_to_the_hub(seed) for seed in range(25)]).swapaxes(
        0, 1
    )
    assert np.mean(p <= 0.05) <= 0.08 and selected.mean() <= 0.03


@pytest.mark.slow
def test_uneven_ragged_series_with_steady_states():
    rng = RNG(0)
    times = [np.cumsum(rng.uniform(0.3, 2, n)) for n in (25, 18, 30)]
    series = [rng.normal(size=(len(t), 4)) for t in times]
    for x, t in zip(series, times, strict=True):
        for step, kept in enumerate(np.exp(-0.7 * np.diff(t))):
            x[step + 1, 1] = kept * x[step, 1] - (1 - kept) * x[step, 0]
    states = rng.normal(size=(6, 4))
    states[:, 1] = -states[:, 0]
    data = jg.Expression(series, times=times).with_steady_states(jg.Expression(states))
    r = jg.confidence(data, n_nulls=40)
    assert r.iw[0, 1] == r.iw.max() and r.sign[0, 1] == -1


@pytest.mark.parametrize(
    "folder, kind, gold, least",
    [
        ("dream4_size10", "timeseries", "DREAM4_GoldStandard_InSilico_Size10_{}", 0.68),
        ("dream4_size100", "timeseries", "insilico_size100_{}_goldstandard", 0.50),
        (
            "dream4_size100_multifactorial",
            "multifactorial",
            "insilico_size100_multifactorial_{}_goldstandard",
            0.30,
        ),
    ],
)
def test_accuracy_on_dream4(data_dir, folder, kind, gold, least):
    size = folder.split("_")[1]

    def precision(n):
        found = jg.infer(data_dir / folder / f"insilico_{size}_{n}_{kind}.tsv")
        return jg.evaluate(found, data_dir / folder / f"{gold.format(n)}.tsv")["aupr"]

    assert np.mean([precision(n) for n in (1, 2, 3)]) >= least
