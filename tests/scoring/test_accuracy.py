"""`evaluate` against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn import metrics

import jaxgrn as jg
from jaxgrn.data.edge_files import write_edges

RNG = np.random.default_rng
EDGES = ~np.eye(8, dtype=bool)
TRUTH = RNG(0).random((8, 8)) < 0.25


def test_a_batch_with_ties_matches_scikit_learn():
    weights = RNG(1).integers(6, size=(2, 3, 8, 8)) + 2 * TRUTH
    scores = jg.evaluate(weights, TRUTH)
    for index in np.ndindex(2, 3):
        pair = TRUTH[EDGES], weights[index][EDGES]
        assert scores["aupr"][index] == pytest.approx(
            metrics.average_precision_score(*pair)
        )
        assert scores["auroc"][index] == pytest.approx(metrics.roc_auc_score(*pair))


def test_no_information_scores_chance():
    scores, density = jg.evaluate(np.full((8, 8), 0.3), TRUTH), TRUTH[EDGES].mean()
    expected = [density, 0.5, density, density, density, 1 - density]
    np.testing.assert_allclose(list(scores.values()), expected)


def test_a_selection_is_scored_as_it_stands():
    chosen = RNG(2).random((8, 8)) < 0.4
    scores, pair = jg.evaluate(chosen, TRUTH), (TRUTH[EDGES], chosen[EDGES])
    assert scores["f1"] == pytest.approx(metrics.f1_score(*pair))
    assert scores["sensitivity"] == pytest.approx(metrics.recall_score(*pair))
    assert scores["specificity"] == pytest.approx(
        metrics.recall_score(*pair, pos_label=0)
    )


@pytest.mark.parametrize("layout", ["dream", "beeline"])
def test_files_and_labels_give_the_matrix_result(tmp_path, layout):
    x = RNG(3).normal(size=(30, 8)) @ (np.eye(8) + TRUTH)
    x[:, 5] = 1  # Its true edges are missed, not forgotten.
    r = jg.confidence(x, "correlation", n_nulls=200)
    pairs = [(f"G{i + 1}", f"G{j + 1}", TRUTH[i, j]) for i, j in np.argwhere(EDGES)]
    lines = [f"{a}\t{b}\t{true:d}" for a, b, true in pairs]
    if layout == "beeline":
        lines = [
            "Gene1,Gene2,Type",
            "G1,G1,-",
            *2 * [f"{a},{b},+" for a, b, true in pairs if true],
        ]
    (tmp_path / "gold").write_text("\n".join(lines))
    write_edges(jg.edge_table(r), tmp_path / "edges.tsv")

    expected = jg.evaluate(r, TRUTH)
    flat_last = r.iw.fillna(-1).values[EDGES].round(12)
    assert expected["auroc"] == pytest.approx(
        metrics.roc_auc_score(TRUTH[EDGES], flat_last)
    )
    for weights in r.isel(source=slice(None, None, -1)), tmp_path / "edges.tsv":
        assert jg.evaluate(weights, tmp_path / "gold") == pytest.approx(expected)


def test_labelled_batches_keep_their_labels():
    w = jg.infer(RNG(0).normal(size=(20, 8)), "correlation")
    scores = jg.evaluate(xr.concat([w, -w], "run").assign_coords(run=["a", "b"]), TRUTH)
    assert scores["auroc"].sel(run="a") == pytest.approx(
        1 - scores["auroc"].sel(run="b").item()
    )


def test_mismatches_are_refused(tmp_path):
    (tmp_path / "gold").write_text("lexA\trecA\n")
    for truth, message in [
        (tmp_path / "gold", "same names"),
        (np.eye(7), "differ in shape"),
        (np.eye(8), "both edges and non-edges"),
    ]:
        with pytest.raises(ValueError, match=message):
            jg.evaluate(np.ones((8, 8)), truth)


def test_a_plain_truth_follows_the_columns_of_the_data():
    frame = pd.DataFrame(RNG(3).normal(size=(30, 8)), columns=range(101, 109))
    expected = jg.evaluate(jg.infer(frame, "correlation"), TRUTH)
    backwards = jg.infer(frame, "correlation", regulators=range(7, -1, -1))
    for truth in TRUTH, pd.DataFrame(TRUTH, frame.columns, frame.columns):
        assert jg.evaluate(backwards, truth) == pytest.approx(expected)
    with pytest.warns(UserWarning, match="true edges are left out"):
        jg.evaluate(backwards[:4], TRUTH)
