"""The default for data without times."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import average_precision_score
from support import weights

import jaxgrn as jg
from jaxgrn.engine import planning
from jaxgrn.inference.problem import Problem

RNG = np.random.default_rng
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PLAIN = {"normalize": "none", "covariates": []}
ROLES = {"regulators": range(30), "targets": range(30, 60), "n_nulls": 400} | PLAIN


def unit(x):
    return (x - x.mean(0)) / np.linalg.norm(x - x.mean(0), axis=0)


def made(seed, background=0.0, n_edges=10, n=72, strength=1.5):
    """Regulator i drives target i, on top of small effects of all regulators."""
    rng = RNG(seed)
    x, noise = rng.normal(size=(2, n, 30))
    true = np.diag(np.arange(30) < n_edges)
    effects = strength * true + background * rng.normal(size=true.shape)
    return np.hstack([x, x @ effects + noise]), true


def chosen(values, n_regulators=30):
    return Problem.of(values, "auto", range(n_regulators), **PLAIN).method


@pytest.mark.parametrize("n", [40, pytest.param(8, marks=pytest.mark.slow)])
def test_dense_weights_follow_their_definition(n):
    """From one ridge regression for each target, which leaves the target out."""
    values = RNG(0).standard_t(4, (n, 24))
    genes, ridge = unit(values), 0.5 * np.eye(12)
    x, b = genes[:, :12], np.zeros((12, 24))
    for target in range(24):
        others = x * (np.arange(12) != target)
        b[:, target] = np.linalg.solve(
            others.T @ others + ridge, others.T @ genes[:, target]
        )
    weighted = x @ np.linalg.inv(x.T @ x + ridge)
    b /= np.linalg.norm(weighted, axis=0)[:, None]
    size = np.where(np.eye(12, 24), np.nan, abs(b))
    usual = np.nanmean(size, 0)
    size /= np.nanmean(size / usual, 1).clip(max=2)[:, None]
    size /= np.sqrt(usual * usual.mean())
    profiles = b / np.linalg.norm(b, axis=0)
    alike = abs(profiles.T @ profiles) * (1 - np.eye(24))
    shares = (alike - np.sort(alike, 0)[-17]).clip(0)
    nearby = np.nan_to_num(size) ** 2 @ (shares / shares.sum(0))
    excess = np.outer(*(stats.kurtosis(y).clip(0) for y in (weighted, genes))) / n
    expected = size * np.sqrt((1 + nearby) / (1 + 0.75 * excess))
    found = jg.infer(values, jg.Mixed(0.5), regulators=range(12), **PLAIN)
    assert_allclose(found, expected, rtol=1e-4)


def test_the_data_choose_the_settings():
    assert chosen(made(0, background=0.3)[0]).n_effects == 0
    sparse = chosen(made(0)[0])
    assert sparse.n_effects == 4 and not sparse.saturating
    x = RNG(0).uniform(size=(200, 30))
    curved = x**2 / (x**2 + 0.02) + 0.1 * RNG(1).normal(size=x.shape)
    assert chosen(np.hstack([x, curved])).saturating
    # A few regulators have no bulk to stand out from.
    assert chosen(made(0, background=0.3)[0], 10).n_effects == 4


def test_the_penalty_follows_the_ratio_of_noise_to_background():
    for background in 0.05, 0.1:
        values = made(1, background, n_edges=0, n=400)[0]
        method = Problem.of(values, "auto", range(30), range(30, 60), **PLAIN).method
        assert_allclose(method.penalty, 4 / (400 * background**2), rtol=0.35)


def test_no_order_of_genes_or_samples_changes_the_settings():
    values = made(2, 0.03, n=2500)[0]
    frame = pd.DataFrame(values).add_prefix("g")
    moved = frame.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    first, second = (
        Problem.of(x.reset_index(drop=True), "auto", list(frame)[:30], **PLAIN).method
        for x in (frame, moved)
    )
    assert (first.penalty, first.n_effects) == (second.penalty, second.n_effects)


@pytest.mark.parametrize("background", [0, 0.2])
def test_only_edges_that_stand_out_are_selected(background):
    """With a background, every pair is dependent and beats a shuffle."""
    found = false = 0
    for seed in range(10):
        values, true = made(seed, background)
        selected = jg.confidence(values, **ROLES).selected.values
        found, false = found + selected[true].sum(), false + selected[~true].sum()
    assert found >= 85 and false <= 0.1 * found


@pytest.mark.parametrize("method", ["auto", jg.Mixed()], ids=["auto", "dense"])
def test_unrelated_skewed_genes_give_even_p_and_no_edges(method):
    results = [
        jg.confidence(RNG(seed).lognormal(size=(72, 60)), method, **ROLES)
        for seed in range(20)
    ]
    assert 0.04 < np.mean([r.p <= 0.05 for r in results]) < 0.06
    assert sum(r.selected.any() for r in results) <= 3


def test_an_unrelated_target_does_not_stand_out_among_well_explained_ones():
    p = []
    for seed in range(20):
        rng = RNG(seed)
        values = rng.normal(size=(72, 60))
        values[:, :50] *= np.exp(rng.uniform(-2.5, 0, 50))
        values[:, :50] += rng.normal(size=(72, 3)) @ rng.normal(size=(3, 50))
        p.append(jg.confidence(values, jg.Mixed(0.2), **ROLES).p[:, 20:])
    assert np.mean(np.array(p) <= 0.01) < 0.013


def test_a_hub_does_not_hide_itself_in_a_dense_background():
    values = made(0, 0.1, n_edges=0)[0]
    values[:, 30:50] += 3 * values[:, :1]
    assert jg.confidence(values, jg.Mixed(), **ROLES).selected[0, :20].all()


def test_a_gene_seen_in_a_few_of_many_cells_changes_no_setting():
    values = made(2, 0.03, n=9000)[0]
    usual = chosen(values)
    values[3:, 0] = 0
    assert 0.7 < chosen(values).penalty / usual.penalty < 1.5


def test_twins_are_selected_together_and_named(tmp_path):
    values, _ = made(3, n_edges=1, strength=3)
    values[:, 1] = values[:, 0] + 0.03 * values[:, 1]
    genes = ["=a", "b", *(f"g{i}" for i in range(2, 60))]
    with pytest.warns(UserWarning, match="too alike.*=a or b"):
        result = jg.confidence(jg.Expression(values, genes), **ROLES)
    into = jg.edge_table(result).query("selected and target == 'g30'")
    assert sorted(into.source) == ["=a", "b"] and set(into.twins) == {"=a or b"}
    assert (result.twins[2:] == "").all()
    jg.write(result, tmp_path / "edges.tsv")
    assert "\t=a" not in (tmp_path / "edges.tsv").read_text()
    for source in result, tmp_path / "edges.tsv":
        jg.report(source, tmp_path / "page.html")
        assert "=a or b" in (tmp_path / "page.html").read_text()
    jg.save(result, tmp_path / "r.nc")
    xr.testing.assert_identical(jg.load(tmp_path / "r.nc"), result)


def test_a_twin_that_the_data_rule_out_is_not_selected():
    values, _ = made(3, n_edges=1, strength=30)
    values[:, 1] = values[:, 0] + 0.2 * values[:, 1]
    result = jg.confidence(values, **ROLES)
    assert result.selected.values[:2, 0].tolist() == [True, False]
    assert "twins" not in result.coords


def test_a_large_network_has_few_nulls_and_p_goes_on_in_their_pool(monkeypatch):
    monkeypatch.setattr(planning, "_POOLED_WEIGHTS", 20 * 900)
    options = ROLES | {"n_nulls": None}
    values, true = made(0, strength=3)
    result = jg.confidence(values, jg.Mixed(), **options)
    assert result.n_nulls == 20 and result.min_p == 1 / (20 * 900 + 1)
    assert (result.p.values[true] == result.min_p).all()
    assert (result.q.values[true] < 0.01).all() and (result.q >= result.p).all()
    noise = (RNG(seed).normal(size=(72, 60)) for seed in range(20))
    p = np.array([jg.confidence(x, jg.Mixed(), **options).p for x in noise])
    for level in 0.002, 0.01, 0.05:
        assert 0.7 * level < np.mean(p <= level) < 1.3 * level


@pytest.mark.parametrize(
    "settings, cause",
    [({"penalty": 0}, "penalty"), ({"saturating": True}, "Set `n_effects`")],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        jg.Mixed(**settings)


@pytest.mark.slow
def test_a_large_hub_does_not_take_the_targets_that_have_no_source():
    rng, zipf = RNG(0), 1 / np.arange(1, 101)
    true = rng.random((100, 1000)) < (zipf / zipf.sum())[:, None]
    x = rng.normal(size=(200, 100))
    y = x @ (true * rng.uniform(0.1, 0.5, true.shape)) + rng.normal(size=(200, 1000))
    found = weights(
        np.hstack([x, y]), "auto", regulators=range(100), targets=range(100, 1100)
    )
    plain = np.abs(stats.zscore(x).T @ stats.zscore(y))
    ours, theirs = (
        average_precision_score(true.ravel(), w.ravel()) for w in (found, plain)
    )
    assert ours > theirs
