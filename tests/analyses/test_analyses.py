"""The study's analyses on made-up results, against plain loops and SciPy."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from support import reference

from jaxgrn.analyses.contrasts import contrasts
from jaxgrn.analyses.interventions import interventions
from jaxgrn.analyses.landscapes import speckling, summaries
from jaxgrn.analyses.quadrants import quadrants
from jaxgrn.analyses.robustness import robustness

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LEVELS = {
    "method": ["corr", "mider"],
    "motif": ["FI", "FF", "UFB"],
    "gate": ["OR", "AND"],
    "stimulated": ["AB", "A"],
    "profile": ["step", "ramp_up"],
    "hidden_node": [False, True],
    "noise": [0.0],
    "interval": ["full", "first", "second"],
    "k_a": [0.1, 1.0, 10.0],
    "k_b": [0.1, 10.0],
    "source": ["A", "B", "C", "HN"],
    "target": ["A", "B", "C", "HN"],
}
NETWORK = ["motif", "gate", "stimulated", "profile", "k_a", "k_b"]
ANALYSES = [
    summaries,
    quadrants,
    contrasts,
    robustness,
    lambda result: robustness(result, "topology"),
    interventions,
]


def made_up(**levels):
    """Random scores, NaN where a sweep has NaN, with B flat in FI when A is driven."""
    rng, levels = np.random.default_rng(0), LEVELS | levels
    result = xr.Dataset(coords=levels)
    source, target = result.source, result.target
    absent = (
        (source == target)
        | ((source == "HN") | (target == "HN")) & ~result.hidden_node
        | ((source == "B") | (target == "B"))
        & (result.motif == "FI")
        & (result.stimulated == "A")
    )
    for score in ["iw", "nw", "es", "ers"]:
        shape = [len(values) for values in levels.values()]
        result[score] = list(levels), rng.random(shape, np.float32)
        result[score] = result[score].where(~absent)
    result["truth"] = (source.isin(["A", "B"]) & (target == "C")) | (
        (result.motif != "FI") & (source == "A") & (target == "B")
    )
    shape = [len(levels[dim]) for dim in NETWORK]
    result["trajectory"] = [*NETWORK, "time", "gene"], rng.random([*shape, 2, 2]) / 5
    return result


@pytest.fixture(scope="module")
def result():
    return made_up()


def labels(row):
    return {name: row[name] for name in LEVELS if name in row}


def landscape(result, score, row, **changes):
    return result[score].sel(labels(row) | changes).values.astype(float)


def some_rows(table, n=15):
    return table.sample(n, random_state=0).to_dict("records")


def test_speckling_matches_the_reference():
    cases = [case for case in reference("small") if case["function"] == "speckling"]
    assert cases
    for case in cases:
        value = speckling(case["matrix"])
        assert type(value) is float
        assert value == pytest.approx(case["value"], rel=0, abs=1e-12)


def test_speckling_of_oblong_and_incomplete_grids():
    board = np.indices((3, 5)).sum(axis=0) % 2.0
    assert speckling(board) == speckling(board[:1]) == 1
    board[1, 2] = np.nan
    assert speckling(board) == 1
    assert speckling([[0, 1], [3, np.nan]]) == (1 + 3 + 2) / 2
    assert np.isnan(speckling([[1.0]]))
    assert np.isnan(speckling([[1, np.nan], [np.nan, 0]]))


def test_speckling_is_batched():
    grids = np.random.default_rng(0).random((4, 3, 5))
    expected = [speckling(grid) for grid in grids]
    labelled = xr.DataArray(grids, dims=["case", "k_a", "k_b"]).transpose()
    np.testing.assert_allclose(speckling(grids), expected)
    xr.testing.assert_allclose(speckling(labelled), xr.DataArray(expected, dims="case"))


def test_summaries(result):
    table = summaries(result)
    assert len(table) == result.iw.notnull().any(["k_a", "k_b"]).sum()
    for row, score in itertools.product(some_rows(table), ["iw", "nw", "es", "ers"]):
        values = landscape(result, score, row)
        assert row[f"{score}_mean"] == pytest.approx(values.mean())
        assert row[f"{score}_std"] == pytest.approx(values.std(ddof=1))
        assert row[f"{score}_speckling"] == pytest.approx(speckling(values))
        edge = {name: row[name] for name in result.truth.dims}
        assert row["true_edge"] == result.truth.sel(edge)


def test_quadrants(result):
    thresholds = {"mider": 0.7, "corr": 0.2}
    table = quadrants(result, thresholds, confidence="es")
    assert len(table) == (result.iw.notnull().any(["k_a", "k_b"]) & result.truth).sum()
    for row in some_rows(table):
        called = landscape(result, "iw", row) > thresholds[row["method"]]
        confident = landscape(result, "es", row) > 0.5
        assert row["right"] == np.mean(called & confident)
        assert row["chance"] == np.mean(called & ~confident)
        assert row["deceived"] == np.mean(~called & confident)
        assert row["difficult"] == np.mean(~called & ~confident)


def test_a_value_on_the_boundary_is_low(result):
    half = result.iw * 0 + 0.5
    assert (quadrants(result.assign(iw=half, ers=half)).difficult == 1).all()


@pytest.mark.parametrize("between", ["interval", "stimulated"])
def test_contrasts(result, between):
    result = result.copy(deep=True)
    result.ers.loc[{"k_a": 1.0, "k_b": 0.1, between: LEVELS[between][0]}] = np.nan
    table = contrasts(result, between)
    pairs = set(zip(table[between], table.versus, strict=True))
    assert pairs == set(itertools.combinations(LEVELS[between], 2))
    for row in some_rows(table):
        one = landscape(result, "ers", row).ravel()
        other = landscape(result, "ers", row, **{between: row["versus"]}).ravel()
        test = stats.ttest_ind(one, other, equal_var=False, nan_policy="omit")
        assert (row["t"], row["p"]) == pytest.approx((test.statistic, test.pvalue))
        assert row["difference"] == pytest.approx(np.nanmean(one) - np.nanmean(other))
    family = table.query("method == 'mider' and source == 'B' and target == 'C'")
    p = np.sort(family.p)
    q = [min(p[i:] * len(p) / np.arange(i + 1, len(p) + 1)) for i in range(len(p))]
    np.testing.assert_allclose(family.sort_values("p").q, q)


def test_contrasts_of_uniform_landscapes(result):
    uniform = result.assign(ers=(result.ers * 0 + 0.3) + (result.interval == "second"))
    table = contrasts(uniform)
    assert (table.query("versus == 'second'")[["p", "q"]] == 0).all(axis=None)
    assert table.query("versus == 'first'")[["t", "p", "q"]].isna().all(axis=None)
    assert contrasts(uniform.sel(interval=["full", "first"])).q.isna().all()


def test_kinetic_robustness(result):
    for row in some_rows(robustness(result)):
        assert row["n_points"] == 6
        for score in ["iw", "ers"]:
            expected = landscape(result, score, row).std(ddof=1)
            assert row[f"{score}_std"] == pytest.approx(expected)


def test_topological_robustness(result):
    result = result.copy(deep=True)
    result.trajectory[1, 0, :, :, 0, 0] = np.nan  # A failed solve is nobody's twin.
    table = robustness(result, "topology", tolerance=0.06)
    assert table.n_points.nunique() > 1
    for row in some_rows(table, 25):
        stimulus = {name: row[name] for name in ["stimulated", "profile"]}
        data = result.trajectory.sel(stimulus).values
        everywhere = {"motif": LEVELS["motif"], "gate": LEVELS["gate"]}
        ers = landscape(result, "ers", row, **everywhere)
        motif, gate = (LEVELS[name].index(row[name]) for name in everywhere)
        variances = []
        for k in np.ndindex(3, 2):
            group = [ers[motif, gate][k]]
            for other in {0, 1, 2} - {motif}:
                gaps = abs(data[other] - data[motif, gate][k]).max(axis=(-2, -1))
                if (gaps < 0.06).any():
                    group.append(ers[other].flat[np.nanargmin(gaps)])
            if np.isfinite(group).sum() > 1:
                variances.append(np.nanvar(group, ddof=1))
        assert row["n_points"] == len(variances)
        assert row["ers_std"] == pytest.approx(np.mean(variances) ** 0.5)
    assert robustness(result, "topology", tolerance=1e-9).empty


def test_interventions(result):
    table = interventions(result, tolerance=0.1)
    assert set(table.profile) == {"ramp_up"} and "HN" not in set(table.source)
    assert set(table.combination) == {"synergistic", "antagonistic", "additive"}
    for row in some_rows(table):
        base, hidden, profile, both = (
            landscape(result, "ers", row, profile=profile, hidden_node=hidden).mean()
            for profile in ["step", "ramp_up"]
            for hidden in [False, True]
        )
        excess = both - profile - hidden + base
        assert row["profile_effect"] == pytest.approx(profile - base)
        assert row["hidden_node_effect"] == pytest.approx(hidden - base)
        assert row["joint_effect"] == pytest.approx(both - base)
        assert row["interaction"] == pytest.approx(excess)
        sign = "synergistic" if excess > 0 else "antagonistic"
        assert row["combination"] == (sign if abs(excess) > 0.1 else "additive")


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_selection_gives_the_same_rows(result, analysis):
    chosen = {"method": "mider", "stimulated": "A", "source": "B", "target": "C"}
    whole = analysis(result)
    expected = whole[whole[list(chosen)].eq(chosen).all(axis=1)].reset_index(drop=True)
    table = analysis(result.sel(chosen).sel(noise=0).transpose())
    # q alone depends on which other tests are in the table.
    columns = whole.columns.drop("q", errors="ignore")
    pd.testing.assert_frame_equal(table[columns], expected[columns])


@pytest.mark.filterwarnings("ignore:.*Zarr")
def test_a_store_gives_the_same_tables(result, tmp_path):
    pytest.importorskip("zarr")
    result.to_zarr(tmp_path / "store")
    stored = xr.open_zarr(tmp_path / "store", chunks=None)
    for analysis in ANALYSES:
        pd.testing.assert_frame_equal(analysis(stored), analysis(result))


def test_a_single_point_has_a_mean_but_no_spread(result):
    table = summaries(result.sel(k_a=1, k_b=10))
    assert table.iw_mean.notna().all()
    assert table[["iw_std", "iw_speckling"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: contrasts(r.sel(interval="full")), "more in `intervals`"),
        (lambda r: contrasts(r.sel(k_a=1, k_b=10)), "k_a or k_b"),
        (lambda r: contrasts(r, "intervals"), "did you mean 'interval'"),
        (lambda r: contrasts(r, score="erss"), "did you mean 'ers'"),
        (lambda r: robustness(r.sel(motif=["FF"]), "topology"), "more in `motifs`"),
        (lambda r: robustness(r, "topology", tolerance=0), "above 0"),
        (lambda r: interventions(r.sel(hidden_node=True)), "more in `hidden_node`"),
        (lambda r: interventions(r.sel(profile="step")), "more in `profiles`"),
        (lambda r: interventions(r, baseline="pulse_two"), "Choose from: step"),
        (lambda r: quadrants(r, {"corr": 0.2}), "no value for 'mider'"),
        (lambda r: summaries(r.drop_vars("nw")), "lacks 'nw'"),
        (lambda r: summaries(r.sel(gate="OR", drop=True)), "without `drop=True`"),
        (lambda r: speckling(r.iw.sel(k_a=1)), "needs the dimensions"),
        (lambda r: speckling([1, 2]), "two or more axes"),
    ],
)
def test_errors_give_the_remedy(result, call, message):
    with pytest.raises(ValueError, match=message):
        call(result)


def test_only_a_dataset_is_a_result(result):
    with pytest.raises(TypeError, match="not a DataArray"):
        summaries(result.ers)


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "findings.py")


@pytest.mark.slow
def test_the_findings_script_sees_a_planted_change(script):
    main = made_up(
        method=["any"],
        stimulated=["AB", "A", "B"],
        profile=["step"],
        hidden_node=[False],
        noise=[0.0, 0.1, 0.5],
    )
    paper = dict.fromkeys(["corr", "tigress", "mider", "genie3", "banjo"], main)
    paper["mider"] = main.assign(nw=main.nw + (main.interval != "full"))
    corrected = {"mider": main.sel(noise=[0, 0.5])}
    for number, finding in enumerate(script["FINDINGS"][:6], start=1):
        text = script["report"](finding, paper, corrected)
        assert ("| yes |" in text) == (number == 4)
        if number == 4:
            assert "**reproduces** (yes: mider) | **does not reproduce**" in text


@pytest.mark.slow
def test_the_findings_script_sees_planted_interventions(script):
    second = made_up(method=["any"], profile=["step", "ramp_up", "step_up"])
    flat = second.iw * 0
    second = second.assign(iw=flat, ers=flat + (second.profile == "ramp_up"))
    results = dict.fromkeys(["corr", "banjo"], second)
    hn_to_a = (second.source == "HN") & (second.target == "A")
    results["banjo"] = second.assign(iw=flat + hn_to_a)
    finding = script["FINDINGS"][6]
    table = script["measured"](finding, results)
    assert list(table["HN->A wins"]) == [0.5, 1]
    assert all(holds.all() for holds in finding.judge(table).values())
