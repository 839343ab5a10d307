"""Pictures show the numbers that they claim to, and null weights are the real ones."""

import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.patches import ArrowStyle
from sklearn import metrics
from test_edge_files import result as three_genes

import jaxgrn as jg
from jaxgrn import plot

ENDS = "source", "target"
GENES = list("ABCDE")
K = [0.01, 0.1, 1.0, 10.0, 100.0]
FORMULAS = r"$\nothing$", "_hidden", "a$b"


def random_scores(coords, seed=0):
    rng, shape = np.random.default_rng(seed), [len(x) for x in coords.values()]
    names = "iw", "nw", "es", "ers"
    scores = xr.Dataset({n: (list(coords), rng.random(shape)) for n in names}, coords)
    return scores.where(scores.source != scores.target)


@pytest.fixture(scope="module")
def swept():
    factors = {"method": ["corr", FORMULAS[0]], "motif": ["FI", "FF"], "gate": ["OR"]}
    factors |= {"stimulated": ["AB"], "profile": ["step", "ramp_up"]}
    factors |= {"hidden_node": [False, True], "noise": [0.0, 0.1]}
    factors |= {"interval": ["full", "first"], "k_a": K, "k_b": K}
    result = random_scores(factors | dict.fromkeys(ENDS, GENES))
    truth = [jg.Motif.of(name).adjacency == 1 for name in factors["motif"]]
    result = result.assign_coords(time=[0.0, 1, 2], gene=GENES)
    dims = "motif", "gate", "stimulated", "profile", "k_a", "k_b", "time", "gene"
    levels = np.random.default_rng(1).random([result.sizes[dim] for dim in dims])
    return result.assign(truth=(("motif", *ENDS), truth), trajectory=(dims, levels))


@pytest.fixture(scope="module")
def known():
    """Scores with ties and a flat gene, and the truth behind them."""
    genes = [f"G{i}" for i in range(8)]
    scores = random_scores(dict.fromkeys(ENDS, genes))
    truth = scores.iw + scores.nw > 1.3
    scores = scores.assign(iw=scores.iw.round(1), q=(1 - scores.iw) / 4)
    scores = scores.where((scores.source != "G7") & (scores.target != "G7"))
    return scores.assign(selected=scores.q <= 0.05), truth


def texts(figure):
    """Every string in a figure, once it has been drawn."""
    figure.draw_without_rendering()
    return {text.get_text() for text in figure.findobj(mpl.text.Text)}


def legend_lines(figure):
    """The lines of a one-panel figure, by their entries in its legend."""
    (ax,) = figure.axes
    drawn = [line for line in ax.lines if line.get_linewidth() > 1]
    return dict(zip((t.get_text() for t in ax.get_legend().texts), drawn, strict=True))


def test_network_shows_sign_confidence_weight_and_selection():
    places = {"A": (0, 0), "B": (1, 0), "C": (0, 1)}
    scores = three_genes()
    ax = plot.network(scores, 4, confidence="es", positions=places).axes[0]
    assert {text.get_text(): text.get_position() for text in ax.texts} == places
    weakest, _, _, best = ax.patches  # B -> C and C -> A.
    assert isinstance(best.get_arrowstyle(), ArrowStyle.BracketB)
    assert isinstance(weakest.get_arrowstyle(), ArrowStyle.CurveFilledB)
    assert best.get_linewidth() < weakest.get_linewidth()
    assert [arrow.get_linestyle() == "-" for arrow in ax.patches] == [0, 0, 0, 1]
    red, green, blue, _ = weakest.get_edgecolor()
    assert red == pytest.approx(green) == blue  # ES is 0.5.
    red, green, blue, _ = best.get_edgecolor()
    assert blue > green > red


def test_network_says_what_it_draws():
    scores = three_genes()
    assert "1 selected edge" in texts(plot.network(scores))
    nothing = scores.assign(selected=scores.q < 0)
    assert "The best 6 edges; none selected in all" in texts(plot.network(nothing))
    mutual = scores.iw + scores.iw.values.T
    assert "6 edges, as 3 pairs with no direction" in texts(plot.network(mutual))
    signed = scores.iw.copy(data=[[1, -1, 0], [0, 0, 1], [0, 0, 0]])
    assert {"2 edges", "raises", "lowers"} <= texts(plot.network(signed))
    assert "1 edge" in texts(plot.network(scores.selected))
    with pytest.raises(ValueError, match="No edge has any weight"):
        plot.network(scores.iw * 0)
    with pytest.raises(ValueError, match="for 'C'"):
        plot.network(scores, positions={"A": (0, 0)})


def test_names_are_never_formulas(swept):
    assert set(FORMULAS) <= texts(plot.network(three_genes(FORMULAS), 6))
    data = jg.Expression(np.eye(3), FORMULAS, [0, 1, 2])
    assert set(FORMULAS) <= texts(plot.trajectories(data))
    for figure in (
        plot.violins(swept, "method", columns=None),
        plot.violins(swept, across="method", columns=None),
        plot.landscapes(swept, columns=None),
    ):
        assert FORMULAS[0] in texts(figure)


def test_landscapes_put_k_a_across_and_say_what_is_fixed(swept):
    figure = plot.landscapes(swept.sel(noise=0.1, k_a=K[::-1]))
    *panels, _ = figure.axes
    assert len(panels) == 8
    assert panels[3].get_title() == "B → C\ninterval first"
    fixed = {"motif": "FI", "profile": "step", "hidden_node": False, "noise": 0.1}
    wanted = swept.ers.sel(fixed | {"method": "corr", "interval": "first"})
    (image,) = panels[3].images
    wanted = wanted.sel(source="B", target="C").squeeze()
    np.testing.assert_array_equal(image.get_array(), wanted.T)
    assert (image.origin, image.norm(0.5)) == ("lower", 0.5)
    assert "motif FI" in figure.get_suptitle()
    assert "noise 0.1" in figure.get_suptitle()


def test_violins_mark_each_mean(swept):
    figure = plot.violins(swept, "noise", score="iw", edges=("C", "D"))
    dots = [line.get_ydata()[0] for line in figure.axes[1].lines]
    first = dict.fromkeys(
        ["gate", "stimulated", "profile", "hidden_node", "interval"], 0
    )
    wanted = swept.iw.isel(first | {"method": 1}).sel(source="C", target="D")
    np.testing.assert_allclose(dots, wanted.mean(["k_a", "k_b"]).values.ravel())


def points(ax):
    return sorted(map(tuple, np.vstack([c.get_offsets() for c in ax.collections])))


@pytest.mark.parametrize(
    ("picture", "table", "columns"),
    [
        (plot.quadrants, jg.analyses.summaries, ["iw_mean", "ers_mean"]),
        (plot.speckling, jg.analyses.summaries, ["ers_speckling", "ers_mean"]),
        (
            plot.interventions,
            jg.analyses.interventions,
            ["profile_effect", "hidden_node_effect"],
        ),
    ],
)
def test_scatters_hold_the_rows_of_their_tables(swept, picture, table, columns):
    rows = table(swept).query("method == 'corr' and source < 'C' and target == 'C'")
    wanted = sorted(map(tuple, rows[columns].values))
    np.testing.assert_allclose(points(picture(swept).axes[0]), wanted)


def test_quadrants_keep_true_edges_and_each_methods_threshold(swept):
    cuts = {"corr": 0.2, FORMULAS[0]: 0.7}
    figure = plot.quadrants(swept, cuts, edges=("A", "B"), average=False)
    assert len(points(figure.axes[0])) == 2**4 * 25  # Only FF has this edge.
    assert [ax.lines[-1].get_xdata()[0] for ax in figure.axes] == [0.2, 0.7]
    assert {"right", "chance", "deceived", "difficult"} <= texts(figure)


def test_scores_of_one_result(known):
    scores, _ = known
    table = jg.edge_table(scores)
    wanted = sorted(map(tuple, table[["iw", "nw"]].values))
    assert points(plot.scores(scores, "iw", "nw").axes[0]) == wanted
    assert "right" not in texts(plot.quadrants(scores))


def test_trajectories_of_a_landscape_and_their_spread(swept):
    one = swept.trajectory.sel(motif="FF", profile="step").squeeze()
    panels = plot.trajectories(one).axes
    assert len(panels) == 9
    wanted = one.sel(k_a=0.01, k_b=100, gene="C")
    np.testing.assert_array_equal(panels[0].lines[2].get_ydata(), wanted)
    (ax,) = plot.trajectories(one, "C", spread=True).axes
    levels = one.sel(gene="C").values
    np.testing.assert_allclose(ax.lines[0].get_ydata(), levels.mean((0, 1)))
    highest = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    assert highest == pytest.approx((levels.mean((0, 1)) + levels.std((0, 1))).max())


def test_ragged_series_get_a_line_each():
    data = jg.Expression(np.arange(10).reshape(5, 2), times=[0, 1, 2, 0, 5])
    first, second = plot.trajectories(data, "G2").axes[0].lines
    assert first.get_xydata().tolist() == [[0, 1], [1, 3], [2, 5]]
    assert second.get_xydata().tolist() == [[0, 7], [5, 9]]
    with pytest.raises(ValueError, match="no times"):
        plot.trajectories(np.eye(3))


def test_robustness_widens_the_edges_that_vary(swept):
    steady = swept.assign(iw=swept.iw.where(swept.source == "A", swept.iw * 0))
    figure = plot.robustness(steady, motif="FF")
    assert sum(arrow.get_linestyle() == "-" for arrow in figure.axes[0].patches) == 4
    assert "motif FF" in figure.get_suptitle()
    with pytest.raises(ValueError, match="larger `tolerance`"):
        plot.robustness(swept, "topology", tolerance=1e-6)


def test_gate_is_drawn_with_a_across():
    ax = plot.gate(jg.Gate([[0, 0], [1, 0]], name="A not B")).axes[0]
    corners = np.asarray(ax.collections[0].get_array())[::40, ::40]
    assert corners.tolist() == [[0, 1], [0, 0]]


def test_curves_and_rules_agree_with_scikit_learn(known):
    scores, truth = known
    pairs = ~np.eye(8, dtype=bool)
    true, weights = truth.values[pairs], scores.iw.fillna(-1).values[pairs]
    roc, pr = plot.accuracy(scores, truth).axes
    wanted = metrics.roc_curve(true, weights, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc.lines[0].get_data(), wanted, atol=1e-12)
    recall, precision = pr.lines[0].get_data()
    area = np.diff(recall) @ precision[1:]
    assert area == pytest.approx(metrics.average_precision_score(true, weights))
    called = scores.selected.values[pairs]
    wanted = metrics.recall_score(true, called), metrics.precision_score(true, called)
    np.testing.assert_allclose(pr.lines[2].get_xydata()[0], wanted)
    assert f"q ≤ 0.05 ({called.sum()})" in texts(roc.figure)
    assert len(plot.accuracy(scores.iw, truth).legends[0].texts) == 1


def test_ranking_follows_the_weights(known):
    scores, _ = known
    strip, curve, _ = plot.ranking(scores, top=30).axes
    wanted = jg.edge_table(scores.iw)["iw"][:30]
    np.testing.assert_array_equal(curve.lines[0].get_ydata(), wanted)
    assert len(strip.collections[0].get_paths()) == scores.selected.sum()
    assert "30 of 42" in strip.get_title()


def test_fan_in_and_rules_draw_their_tables(swept):
    factors = {"method": ["corr"], "stimulated": GENES, "interval": ["full", "first"]}
    scores = random_scores(factors | dict.fromkeys(ENDS, GENES))
    scores["truth"] = swept.truth.sel(motif="FI", drop=True)
    wide = scores.ers.sel(source=["A", "B"], target="C")
    wanted = np.sort(-wide.diff("interval").values.ravel())[::-1]
    drawn = plot.fan_in(scores).axes[0].patches[0].get_data().values
    np.testing.assert_allclose(drawn, wanted)
    many = swept.sel({"method": "corr", "noise": 0, "motif": "FI"})
    table = jg.analyses.compare_rules(many).query("rule != 'elbow'")
    widths = [bar.get_width() for bar in plot.rules(many).axes[1].patches]
    np.testing.assert_allclose(widths, table["specificity_change"])


def test_sparsity_marks_the_choice_and_the_best(known):
    scores, truth = known
    candidates = xr.concat([scores.iw > cut for cut in (0.8, 0.6, 0.2)], "candidate")
    links = candidates.sum(ENDS)
    curves = {"K": [0, 0.2, 1], "L": [1, 0.3, 0], "grnic": [1, 0.5, 1]}
    result = scores[["iw"]].assign(
        {name: ("candidate", x) for name, x in curves.items()}
        | {"candidates": candidates}
    )
    result = result.assign_coords(links=links, links_per_gene=links / 7)
    result.attrs = {"criterion": "grnic", "chosen": 1, "method": "lasso"}
    f1 = [metrics.f1_score(truth.values.ravel(), c.ravel()) for c in candidates.values]
    lines = legend_lines(plot.sparsity(result, truth))
    np.testing.assert_allclose(lines["F1"].get_ydata(), f1)
    assert lines["chosen"].get_xydata().tolist() == [[links[1] / 7, 0.5]]
    assert "F1" not in legend_lines(plot.sparsity(result))
    left, right = plot.sparsity_choices({"lasso": result}, truth).axes
    np.testing.assert_allclose(left.lines[0].get_xdata(), [f1[1], max(f1)])
    assert right.lines[-1].get_xdata() == [truth[:7, :7].sum() / 7]


def test_a_picture_goes_into_the_users_axes(swept):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert plot.network(three_genes(), ax=left) is figure
    one = swept.sel(
        {"method": "corr", "interval": "full", "source": "C", "target": "D"}
    )
    assert plot.landscapes(one, ax=right) is figure
    assert "C → D" in right.get_title()
    with pytest.raises(ValueError, match="8 panels"):
        plot.landscapes(swept, ax=right)


def test_wrong_input_names_the_remedy(swept):
    for draw, message in [
        (lambda: plot.landscapes(three_genes()), "jg.sweep"),
        (lambda: plot.landscapes(swept, rows="mootif"), "did you mean 'motif'"),
        (lambda: plot.landscapes(swept, edges=("A", "Z")), "no edge 'A → Z'"),
        (lambda: plot.landscapes(swept, edges="A->C"), "pair of names"),
        (lambda: plot.violins(swept.where(swept.noise > 0)), "nothing to draw"),
        (lambda: plot.network(swept), "Pick one"),
        (lambda: plot.scores(three_genes().iw), "jg.confidence"),
        (lambda: plot.null_distribution(three_genes()), "jg.null_weights"),
        (lambda: plot.sparsity(three_genes()), "jg.select_sparsity"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            draw()


@pytest.mark.slow
def test_drawing_changes_no_setting_and_shows_in_a_notebook():
    code = """
import sys, matplotlib, xarray, jaxgrn
before = dict(dict.items(matplotlib.rcParams))  # Reading the backend would choose one.
weights = xarray.DataArray([[0, 1], [0, 0]], dims=("source", "target"))
assert jaxgrn.plot.network(weights)._repr_png_().startswith(b"\\x89PNG")
assert dict(dict.items(matplotlib.rcParams)) == before
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture(scope="module")
def few_samples():
    """So few that many nulls tie with the data; `flat` shifts the others' places."""
    values = np.random.default_rng(0).normal(size=(4, 3))
    return pd.DataFrame(values, columns=list("abc")).assign(flat=1.0)[["flat", *"abc"]]


@pytest.mark.filterwarnings("ignore:Weights and mean null weights")
@pytest.mark.parametrize(
    "options", [{"null": "permute"}, {"null": "pooled", "regulators": ["c", "a"]}]
)
def test_null_weights_are_those_behind_confidence(few_samples, options):
    options = options | {"n_nulls": 1100, "seed": 5}
    table = jg.edge_table(jg.confidence(few_samples, "correlation", **options))
    nulls = jg.null_weights(few_samples, "correlation", table, **options)
    assert nulls.sizes == {"edge": len(table), "null": 1100}
    lead = (nulls.iw - nulls).values
    np.testing.assert_allclose(
        (1 + np.sign(lead.round(5)).mean(1)) / 2, table["es"], atol=1e-12
    )
    np.testing.assert_allclose(nulls.es, table["es"], atol=1e-12)
    np.testing.assert_allclose(nulls.mean("null"), table["nw"], rtol=1e-5)
    np.testing.assert_array_equal(nulls.iw, table["iw"])

    ax = plot.null_distribution(nulls).axes[1]
    assert ax.get_title() == f"{table.source[1]} → {table.target[1]}"
    assert sum(bar.get_height() for bar in ax.patches) == 1100
    assert ax.lines[0].get_xdata()[0] == table["iw"][1]


@pytest.mark.parametrize(
    ("edge", "message"),
    [
        (("a", "a"), "not inferred"),
        (("a", "flat"), "not inferred"),
        (("b", "a"), "not inferred"),
        (("a", "B"), "did you mean 'b'"),
        ([], "pair of names"),
    ],
)
def test_null_weights_need_real_edges(few_samples, edge, message):
    with pytest.raises(ValueError, match=message):
        jg.null_weights(few_samples, "correlation", edge, regulators="a")
