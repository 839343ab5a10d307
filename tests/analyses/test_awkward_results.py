"""Empty, repeated and mistaken input to the analyses, pictures, fits and studies."""

import io
import json
import re
from xml.dom import minidom

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats
from test_plot import ENDS, GENES, random_scores, swept  # noqa: F401

import jaxgrn as jg
from jaxgrn import plot
from jaxgrn.analyses.rules import _signed_ranks

SCATTERS = [plot.scores, plot.quadrants, plot.speckling, plot.interventions]
OF_EDGES = [*SCATTERS, plot.landscapes, plot.violins]
TABLES = [
    jg.analyses.summaries,
    jg.analyses.quadrants,
    jg.analyses.contrasts,
    jg.analyses.robustness,
    jg.analyses.interventions,
]
NETWORK = random_scores(dict.fromkeys(ENDS, GENES))
TRUTH = NETWORK.nw > 0.5
COURSE = pd.DataFrame({"time": [0, 1, 2, 3], "A": 1.0, "C": 2.0})


@pytest.fixture
def sweep(swept):  # noqa: F811
    return swept.isel(noise=[0], k_a=[0, 1], k_b=[0, 1])


@pytest.mark.parametrize(
    "call", [*OF_EDGES, *TABLES, jg.analyses.compare_rules, plot.rules, plot.robustness]
)
def test_an_empty_or_repeating_selection_is_named(sweep, call):
    with pytest.raises(ValueError, match="empty along 'method'"):
        call(sweep.isel({"method": []}))
    with pytest.raises(ValueError, match="'method' repeats 'corr'"):
        call(sweep.isel({"method": [0, 0]}))


@pytest.mark.parametrize("draw", OF_EDGES)
def test_no_picture_of_a_sweep_is_silently_blank(sweep, draw):
    with pytest.raises(ValueError, match="only a self-edge"):
        draw(sweep.sel(source=["A"], target=["A"]))
    with pytest.raises(ValueError, match="nothing to draw"):
        draw(sweep.assign(ers=sweep.ers * np.nan, es=sweep.es * np.nan))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: plot.ranking(NETWORK * np.nan), "nothing to draw"),
        (lambda s: plot.ranking(NETWORK.isel(source=[])), "empty along 'source'"),
        (lambda s: plot.trajectories(s.isel(k_a=[])), "empty along 'k_a'"),
        (lambda s: plot.trajectories(s, []), "no level to draw"),
        (lambda s: plot.network(NETWORK, ax=Figure()), "one matplotlib Axes"),
        (lambda s: plot.network(NETWORK, positions=dict.fromkeys(GENES)), "x, y"),
        (lambda s: plot.network(many_pairs(), 200), "400 genes.*Lower `top`"),
        (lambda s: plot.quadrants(s, edges=("E", "A")), "None of these edges is true"),
        (lambda s: plot.quadrants(s, np.inf), "`threshold`"),
        (lambda s: plot.gate(["OR"]), "Unknown gate"),
        (lambda s: jg.analyses.quadrants(s, np.nan), "`threshold`"),
        (lambda s: jg.analyses.interventions(s, tolerance="0.1"), "`tolerance`"),
        (
            lambda s: jg.analyses.compare_rules(s.sel(source="A", target="C")),
            "true and false",
        ),
        (lambda s: jg.speckling(s), "`result.ers`"),
        (lambda s: jg.speckling([[0, np.inf]]), "infinite"),
        (lambda s: jg.evaluate(s, s.truth), "truth holds many networks"),
        (lambda s: jg.evaluate(s.sel(target="C"), TRUTH), "give a list of names"),
        (lambda s: jg.evaluate(NETWORK, NETWORK), "got a Dataset"),
        (lambda s: jg.evaluate(NETWORK.isel(source=[0, 0]), TRUTH), "repeat 'A'"),
        (lambda s: jg.Study(motifs=[["FF"]]), "flat list"),
        (lambda s: jg.Study(k=np.eye(2)), "flat list"),
        (lambda s: jg.validate(NETWORK), "takes a `jg.Model`"),
        (lambda s: jg.fit_kinetics(COURSE, ["A", "B"]), "one `stimulated`"),
        (lambda s: jg.fit_kinetics(COURSE.assign(C=1e200), "A"), "Rescale"),
        (lambda s: jg.fit_kinetics(COURSE, "A", k_range="12"), "`k_range`"),
        (lambda s: jg.design_stimulus("FF", edges=None), "`edges`"),
        (lambda s: jg.design_stimulus("FF", n_steps=10**12), "`n_steps`"),
    ],
)
def test_a_mistake_is_explained(sweep, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(sweep)


def many_pairs():
    genes = {end: [f"{end}{i}" for i in range(200)] for end in ENDS}
    return xr.DataArray(np.eye(200), genes)


def test_a_study_labels_a_class_and_explains_its_file(tmp_path):
    study = jg.Study(methods=jg.Tigress, k=np.array(2))
    assert (list(study.methods), study.k) == (["tigress"], [2.0])
    (tmp_path / "study.toml").write_text("motifs = FF")
    with pytest.raises(ValueError, match="not TOML"):
        jg.Study.from_toml(tmp_path / "study.toml")


def test_evaluate_follows_dimension_names_and_opens_a_saved_result(tmp_path):
    expected = jg.evaluate(NETWORK, TRUTH)
    assert jg.evaluate(NETWORK.iw.T.drop_vars(ENDS), TRUTH.values) == expected
    jg.save(NETWORK, tmp_path / "result.nc")
    assert jg.evaluate(tmp_path / "result.nc", TRUTH) == expected


def test_the_curve_ties_what_the_area_ties():
    rounding = 1 + 1e-15 * TRUTH
    roc = plot.accuracy(NETWORK.iw * 0 + rounding, TRUTH).axes[0]
    assert roc.get_title() == "AUROC 0.50"
    assert roc.lines[0].get_xydata().tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize("changes", [[0.5, 0.5], [1, -1, 0, 2, 2, -3], [3, -1, 2, 4]])
def test_few_signed_ranks_are_those_of_scipy(changes):
    found, moved = _signed_ranks(np.array(changes)), [x for x in changes if x]
    for name, tail in ("p_higher", "greater"), ("p_lower", "less"):
        expected = stats.wilcoxon(moved, alternative=tail).pvalue
        assert found[name] == pytest.approx(expected)


def test_odd_names_are_text_in_a_title_and_in_an_svg_file():
    edge = {"source": r"$\nothing$", "target": "a\x1bb", "iw": 0.3, "es": 1.0}
    figure = plot.null_distribution(xr.DataArray([0.1, 0.2], edge, "null"))
    figure.savefig(image := io.BytesIO(), format="svg")
    assert r"$\nothing$ → a\x1bb" in minidom.parseString(image.getvalue()).toxml()


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_a_report_correlates_extreme_weights(tmp_path, scale):
    page, scaled = tmp_path / "report.html", NETWORK[["iw", "nw"]] * scale
    jg.report(scaled, page)
    index = json.loads(re.findall('id="index">(.*?)<', page.read_text("utf-8"))[0])
    expected = float(xr.corr(NETWORK.iw, NETWORK.nw))
    assert index["dots"]["correlation"] == pytest.approx(expected)
