"""Choosing edges, comparing the rules, and the validation on larger networks."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from support import reference

import jaxgrn as jg

NAN = np.nan
DIMS = "source", "target"


@pytest.fixture
def result():
    scores = {
        "iw": [[NAN, 0.9, 0.8], [0.1, NAN, 0.1], [0.05, 0, NAN]],
        "es": [[NAN, 1, 0.4], [0.7, NAN, 0.5], [0.6, 0, NAN]],
        "ers": [[NAN, 0.3, 0.9], [0.6, NAN, 0.1], [0.2, 0, NAN]],
        "q": [[NAN, 0.01, 0.1], [0.5, NAN, 1], [1, 1, NAN]],
    }
    variables = {name: (DIMS, x) for name, x in scores.items()}
    return xr.Dataset(variables, {dim: list("abc") for dim in DIMS})


def test_elbow_matches_the_first_paper():
    cases = [x for x in reference("small") if x["function"] == "elbow"]
    assert len(cases) > 5
    for case in cases:
        expected = len(case["weights"]) // 2 if case["count"] is None else case["count"]
        assert jg.elbow(case["weights"]) == expected
        assert jg.elbow([[NAN, *case["weights"][::-1]]] * 2).tolist() == [expected] * 2
    assert [jg.elbow(x) for x in ([], [0, 0], [NAN], [3])] == [0, 0, 0, 1]


@pytest.mark.parametrize(
    "rule, options, edges",
    [
        (None, {}, "ab"),
        ("FDR", {"q": 0.2}, "ab ac"),
        ("elbow", {}, "ab ac ba bc"),
        ("es", {}, "ab ba ca"),
        ("ers", {}, "ac ba"),
        ("elbow+ers", {}, "ac ba"),
        ("es_ers", {}, "ba"),
        ("ers", {"by_weight": True}, "ab ac"),
        (None, {"k": 1}, "ab"),
        ("top-k", {"k": 3}, "ab ac ba bc"),
        ("top_k", {"k": 99}, "ab ac ba bc ca"),
        ("top_k", {"k": 0}, ""),
        ("density", {"density": 1 / 3}, "ab ac"),
    ],
)
def test_rules(result, rule, options, edges):
    chosen = jg.select(result, rule, **options).to_series()
    assert ["".join(edge) for edge in chosen.index[chosen]] == edges.split()


def test_bad_rules(result):
    with pytest.raises(ValueError, match="needs 'q'"):
        jg.select(result.iw)
    with pytest.raises(ValueError, match="takes no `k`"):
        jg.select(result, "elbow", k=3)
    with pytest.raises(ValueError, match="`k` must be"):
        jg.select(result, "top_k")


@pytest.fixture(scope="module")
def model():
    return jg.random_model(jg.random_graph(14, seed=3), seed=3)


@pytest.fixture(scope="module")
def validation(model):
    return jg.validate(model, ["correlation"], n_nulls=3000)


def test_validation_matches_numpy(model, validation):
    courses = model.time_courses("stimulus").values.reshape(14, 21, 14)[:, 10:]
    rng = np.random.default_rng(0)
    for stimulus in validation.stimulated.values:
        found = validation.sel(stimulated=stimulus, interval="second").isel(method=0)
        found = found.dropna("source", how="all", subset=["iw"])
        found = found.sel(target=found.source.values)
        genes = [model.genes.index(gene) for gene in found.source.values]
        pairs = ~np.eye(len(genes), dtype=bool)
        iw = abs(np.corrcoef(courses[model.genes.index(stimulus)][:, genes].T))[pairs]
        series, gene = rng.integers(14, size=(2, 3000, len(genes), 11))
        nulls = [
            abs(np.corrcoef(x))[pairs] for x in courses[series, np.arange(11), gene]
        ]
        ers = (
            stats.rankdata(iw.round(9)) > stats.rankdata(np.round(nulls, 9), axis=1)
        ).mean(0)
        np.testing.assert_allclose(found.iw.values[pairs], iw, atol=1e-5)
        np.testing.assert_allclose(
            found.es.values[pairs], (iw > nulls).mean(0), atol=0.05
        )
        np.testing.assert_allclose(found.ers.values[pairs], ers + 1 / len(iw), atol=0.1)


def test_rules_are_compared_network_by_network(validation):
    def sensitivities(rule):
        true = (validation.truth != 0) & validation.iw.notnull()
        found = (jg.select(validation, rule) & true).sum(DIMS) / true.sum(DIMS)
        return found.values.ravel()

    row = (
        jg.analyses.compare_rules(validation)
        .query("rule == 'es' and not by_weight")
        .iloc[0]
    )
    changes = sensitivities("es") - sensitivities("elbow")
    assert row.sensitivity == pytest.approx(sensitivities("es").mean())
    assert row.sensitivity_change == pytest.approx(changes.mean())
    expected = stats.wilcoxon(changes[changes != 0].round(12), alternative="greater")
    assert row.sensitivity_p_higher == pytest.approx(expected.pvalue)


def test_fan_in_contrasts(validation):
    ers = validation.ers.isel(method=0)
    for row in (table := jg.analyses.fan_in_contrasts(validation)).itertuples():
        edges = ers.sel(stimulated=row.stimulated, target=row.target)
        parents = edges.sel(interval=row.interval)[
            validation.truth.loc[:, row.target] != 0
        ]
        assert parents.count() == 2
        edge = edges.sel(source=row.source)
        assert row.difference == edge.loc[row.interval] - edge.loc[row.versus]
    assert len(table) and table.difference.is_monotonic_decreasing
    for row in (
        table := jg.analyses.fan_in_contrasts(validation, "stimulated")
    ).itertuples():
        edges = ers.sel(
            stimulated=row.stimulated, interval=row.interval, target=row.target
        )
        assert row.difference == edges.loc[row.source] - edges.loc[row.stimulated]
    assert len(table)


@pytest.mark.parametrize("network, n_stimuli", [(1, 4), (2, 4), (3, 6), (4, 4)])
def test_the_stimuli_kept_in_yeast(data_dir, network, n_stimuli):
    path = data_dir / f"gnw/yeast50/yeast50_{network}.xml"
    assert jg.validate(path, ["corr"], intervals="full").stimulated.size == n_stimuli
