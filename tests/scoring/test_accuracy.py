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


NAMES = ["Sox2", "NA", "Gene1", "Gene2", "Klf4", "Myc", "to", "Esrrb"]
SPELLINGS = {
    "csv": lambda m, file: m.to_csv(file),
    "r": lambda m, file: m.to_csv(file, sep="\t", index_label=False, na_rep="NA"),
    "german": lambda m, file: (
        m[::-1].rename_axis("TF").to_csv(file, sep=";", decimal=",")
    ),
    "turned": lambda m, file: m.T.rename_axis("target").to_csv(file),
    "frame": lambda m, _: m[::-1],
    "unindexed": lambda m, _: m.reset_index(),
    "edges": lambda m, _: (
        m.rename_axis("TF").reset_index().melt("TF", var_name="target").dropna()
    ),
    "stacked": lambda m, _: (
        m.rename_axis(index="source", columns="target").stack().dropna().to_frame("iw")
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_labelled_matrices_and_frames_of_edges(tmp_path, spelling):
    weights = np.where(EDGES, RNG(4).random((8, 8)) + TRUTH / 2, np.nan)
    expected = metrics.average_precision_score(TRUTH[EDGES], weights[EDGES])
    pair = []
    for name, matrix in ("w.txt", weights), ("t.txt", TRUTH):
        frame = SPELLINGS[spelling](pd.DataFrame(matrix, NAMES, NAMES), tmp_path / name)
        pair.append(tmp_path / name if frame is None else frame)
    assert jg.evaluate(*pair)["aupr"] == pytest.approx(expected)
    listed = pd.DataFrame(np.array(NAMES)[np.argwhere(TRUTH)])
    assert jg.evaluate(pair[0], listed)["aupr"] == pytest.approx(expected)


def test_numeric_ids_in_a_matrix_and_in_edges(tmp_path):
    (tmp_path / "matrix").write_text(",1,2,3\n1,0,9,1\n2,2,0,8\n3,3,4,0\n")
    (tmp_path / "edges").write_text("1,2,1\n2,3,1\n3,1,1\n")
    assert jg.evaluate(tmp_path / "matrix", tmp_path / "edges")[
        "auroc"
    ] == pytest.approx(8 / 9)


def test_edges_cannot_name_the_rows_of_a_plain_truth():
    names = [f"G{n}" for n in range(1, 13)]  # Not in alphabetical order.
    truth = np.eye(12, k=1)
    edges = pd.DataFrame({"source": names[:-1], "target": names[1:]})
    assert jg.evaluate(edges, truth)["aupr"] == 1
    with pytest.raises(ValueError, match="same names"):
        jg.evaluate("x" + edges, truth)


@pytest.mark.parametrize(
    ("last", "message"),
    [("C,1,x,0", "line 4 has 'x' under 'B'"), ("Total,1,1,1", "'Total' sums up")],
)
def test_a_bad_matrix_names_its_cause(tmp_path, last, message):
    (tmp_path / "matrix").write_text(f",A,B,C\nA,0,1,0\nB,1,0,1\n{last}\n")
    with pytest.raises(ValueError, match=message):
        jg.evaluate(tmp_path / "matrix", np.eye(3, k=1))
