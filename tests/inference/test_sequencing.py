"""No network out of depth, batches, cell types or replicates, and no loss of power."""

from collections import Counter

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from simulated import perturb_seq, reads, study, wilcoxon

import jaxgrn as jg
from jaxgrn._xla.random import MOST_SORTED, branch
from jaxgrn.core.samples import Roles
from jaxgrn.core.strata import Strata

RNG = np.random.default_rng
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROLES = {"regulators": range(30), "targets": range(30, 60), "n_nulls": 400}
slow = pytest.mark.slow


def share_called(results):
    p = np.concatenate([r.p.values.ravel() for r in results])
    return np.mean(p[~np.isnan(p)] <= 0.05)


@pytest.mark.parametrize(
    "nuisances, options",
    [
        ("depth batch condition", {}),
        pytest.param("depth logged batch", {}, marks=slow),
        pytest.param("batch age", {}, marks=slow),
        pytest.param("replicate batch", {"n": 216, "strength": 0.6}, marks=slow),
        pytest.param("type batch scaled", {"n": 400, "cells": True}, marks=slow),
    ],
)
def test_nuisances_make_no_edges_and_hide_none(nuisances, options):
    def run(data, **settings):
        return jg.confidence(data, "correlation", **ROLES, **settings)

    named = {"covariates": ["auto", "age"]} if "age" in nuisances else {}
    empty = [run(study(seed, nuisances, **options).data, **named) for seed in range(20)]
    assert share_called(empty) <= 0.08
    assert np.mean([r.selected.any() for r in empty]) <= 0.1
    found = Counter()
    for seed in range(20):
        data, true, clean = study(seed, nuisances, n_edges=10, **options)
        true, selected = true[:30, 30:], run(data, **named).selected.values
        oracle = run(clean, normalize="none", covariates=[]).selected.values
        found.update(
            true=np.sum(selected & true), all=selected.sum(), best=np.sum(oracle & true)
        )
    assert found["true"] >= 0.9 * max(found["all"], found["best"]) > 100


def test_the_settings_that_turn_correction_off_give_plain_correlation():
    data = study(0, "depth batch").data
    plain = jg.confidence(data, "correlation", normalize="none", covariates=[], **ROLES)
    assert_allclose(plain.iw, abs(np.corrcoef(data.values.T))[:30, 30:])
    assert plain.selected.sum() > 50


def test_what_was_done_is_said_once_and_recorded(tmp_path):
    data = study(0, "depth batch").data
    with pytest.warns(UserWarning, match=r"as counts.*Covariates: 'batch'") as said:
        result = jg.confidence(data, "correlation", store=tmp_path, **ROLES)
    assert [str(note.message) for note in said] == [result.attrs["preparation"]]
    assert jg.load(tmp_path).attrs["covariates"] == ["batch"]
    with pytest.raises(ValueError, match="data"):
        jg.confidence(data, "correlation", covariates=[], store=tmp_path, **ROLES)


@pytest.mark.parametrize(
    "n_others, held", [(5, False), (5, True), (MOST_SORTED, False)]
)
def test_a_shuffle_is_uniform_within_strata(n_others, held):
    groups = np.array([0] * n_others + [1] + [2] * 4)
    own, design = np.flatnonzero(groups == 2), np.zeros((len(groups), 1), np.float32)
    design[own[0]] = -1
    roles = Roles(np.zeros(1, np.uint32), design=design, strata=Strata.of(groups))
    null = jg.nulls.Unperturbed() if held else jg.nulls.Permute()

    @jax.jit
    def orders(roles):
        samples = roles.samples(roles.design[..., None])
        return null.order(
            branch(1, np.zeros((1, 1), int)), np.arange(2400)[None], samples
        )

    order = np.asarray(orders(roles))[:, 0]
    assert (groups[order] == groups[:, None]).all()
    assert (np.sort(order, 0) == np.arange(len(groups))[:, None]).all()
    seen = np.unique(order[own], axis=1, return_counts=True)[1]
    assert len(seen) == (6 if held else 24) and (order[own[0]] == own[0]).all() == held
    assert abs(seen - seen.mean()).max() < 4.5 * seen.mean() ** 0.5


@slow
def test_p_is_no_smaller_than_the_strata_allow():
    x = RNG(0).normal(size=(6, 1)) + 0.01 * RNG(1).normal(size=(6, 3))
    data = jg.Expression(x, obs=pd.DataFrame({"batch": list("aaabbb")}))
    result = jg.confidence(data, "correlation")
    assert result.p.min() >= result.attrs["min_p"] == 1 / 36


@slow
def test_blocks_of_targets_are_corrected_as_the_whole_is():
    data = study(0, "type batch", n=400, cells=True).data
    whole, blocks = (
        jg.confidence(data, "correlation", memory=memory, **ROLES | {"n_nulls": 20})
        for memory in (None, 2e5)
    )
    xr.testing.assert_allclose(whole[["iw", "nw"]], blocks[["iw", "nw"]], atol=1e-5)


@slow
def test_each_conditions_response_is_in_the_nulls():
    def series(rng):
        response = rng.normal(size=(3, 1, 1, 20)) * np.log1p(np.arange(8))[:, None]
        x = (response + 0.3 * rng.normal(size=(3, 3, 8, 20))).reshape(9, 8, 20)
        obs = pd.DataFrame({"drug": np.repeat(list("abc"), 24)})
        return jg.Expression(x, times=range(8), obs=obs)

    results = [jg.confidence(series(RNG(s)), "correlation") for s in range(10)]
    assert 0.02 < share_called(results) <= 0.08
    assert not any(r.selected.any() for r in results)


def test_perturb_seq_is_honest_and_finds_what_wilcoxon_does():
    found = Counter()
    for logs in False, True:
        data, true, _ = perturb_seq(0, logs=logs)
        result = jg.confidence(data).sel(source=list(data.genes[:15]))
        selected, p = result.selected.values, result.p.values[~true]
        found.update(true=np.sum(selected & true), all=selected.sum())
        found.update(best=np.sum(wilcoxon(data) & true))
        assert np.mean(p[~np.isnan(p)] <= 0.05) <= 0.08
    assert found["true"] >= max(0.9 * found["all"], found["best"]) > 200
    assert (result.attrs["method"], result.attrs["null"]) == ("knockdown", "controls")
    with pytest.raises(ValueError, match="cannot use the null 'pooled'"):
        jg.confidence(data, null="pooled")


@slow
def test_unmeasured_targets_are_sources_and_cells_with_no_guide_are_left_out():
    rng, labels = (
        RNG(0),
        np.repeat(["G1", "ABSENT", "NT", "unassigned"], [40, 40, 60, 90]),
    )
    means = np.ones((230, 30))
    means[40:80, 5], means[140:, 9] = 4, 6
    data = jg.Expression(rng.poisson(means), design=labels)
    result, blocks = (jg.confidence(data, memory=size) for size in (None, 4e4))
    # With one true edge, a q of 0.05 lets a chance one in about once in ten screens.
    edges = jg.edge_table(result).query("q <= 0.01")
    assert edges[["source", "target", "sign"]].values.tolist() == [["ABSENT", "G6", -1]]
    assert result.iw.sel(target="G10").max() < 2.5
    assert list(result.source) == ["ABSENT", "G1"] and len(result.target) == 30
    xr.testing.assert_allclose(result[["iw", "nw"]], blocks[["iw", "nw"]], atol=1e-4)


@slow
@pytest.mark.parametrize("wild_type", [False, True])
def test_zeros_and_a_shallow_sample_make_no_hub_in_a_bulk_screen(wild_type):
    def selects(rng):
        level, depth = rng.lognormal(3, 1, 30).clip(3), rng.lognormal(0, 0.3, (30, 1))
        depth[3] = 0.1
        counts = reads(rng, depth * level * (1 - 0.9 * np.eye(30)), 0.03)
        data = jg.Expression(counts, design="diagonal")
        data = jg.fold_changes(data, level) if wild_type else data
        return int(jg.confidence(data, n_nulls=1).selected.sum())

    selected = [selects(RNG(seed)) for seed in range(30)]
    assert np.mean(np.greater(selected, 0)) <= 0.1 and max(selected) <= 2


@slow
def test_papalexi(data_dir):
    folder = data_dir / "real" / "papalexi"
    data = jg.read(folder / "counts.csv.gz", obs=folder / "cells.csv")
    result = jg.confidence(data, n_nulls=200)
    assert result.sizes == {"source": 25, "target": 299}
    pathway = result.sel(source=["IFNGR1", "IFNGR2", "JAK2", "STAT1"])
    assert pathway.selected.all("source").sum() > 30
