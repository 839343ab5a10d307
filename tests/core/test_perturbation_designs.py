"""Designs: their forms, and the check of their sign."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from jaxgrn.core.expression import Expression

GENES = ["A", "B", "WT1"]
FLAT = np.zeros((4, 3))
DESIGN = np.array([[0, -1, 0], [0, 0, 0], [-1, -1, 0], [0, 0, -1]])


@pytest.mark.parametrize("none", [None, "", np.nan, "WT", "ctrl_2", "non-targeting"])
@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical])
def test_a_gene_per_sample(none, container):
    data = Expression(FLAT, GENES, design=container(["B", none, "A + B", "WT1+ctrl"]))
    assert_array_equal(data.design, DESIGN)
    assert data.describe() == "3 genes, 4 samples, 3 genes knocked down"


def test_a_frame_of_some_genes_is_matched_by_both_labels():
    design = pd.DataFrame({"B": [0, 0, 0, 1], "A": [0, 1, 0, 0]}, list("zyxw"))
    data = Expression(FLAT, GENES, design=design, samples=list("wxyz"))
    assert data.design.tolist() == [[0, 1, 0], [0, 0, 0], [1, 0, 0], [0, 0, 0]]
    assert data.describe().endswith("2 genes raised")


def test_diagonal_and_effect():
    data = Expression(np.zeros((4, 2)), design="diagonal", effect="raise")
    assert data.design.tolist() == [[1, 0], [0, 1], [1, 0], [0, 1]]
    assert not data.design.flags.writeable


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": ["A", "b", "", ""]}, r"not measured: 'b' \(did you mean 'B'"),
        ({"design": ["A"]}, "1 name for 4 samples"),
        ({"design": "diagonal"}, "4 rows for 3 genes"),
        ({"design": "A"}, "must be 'diagonal'"),
        ({"design": pd.DataFrame({"C": [1] * 4})}, "measured genes, but 'C'"),
        ({"design": pd.Series(["A"], ["w"]), "samples": "wxyz"}, "lacks the samples"),
        ({"design": DESIGN + 0.5, "effect": "lower"}, "both lowers and raises"),
        ({"design": DESIGN, "effect": "down"}, "lower, raise"),
        ({"effect": "lower"}, "needs a `design`"),
    ],
)
def test_bad_designs(options, message):
    with pytest.raises(ValueError, match=message):
        Expression(FLAT, GENES, **options)


@pytest.mark.parametrize(("sign", "effect"), [(1, "lower"), (-1, "raise")])
def test_a_contradicted_sign_is_caught_and_its_remedy_works(sign, effect):
    design = sign * np.eye(10)
    values = np.random.default_rng(0).normal(size=(10, 10)) - 6 * design
    with pytest.raises(ValueError, match=f"10 of 10 .*effect='{effect}'"):
        Expression(values, design=design)
    assert_array_equal(Expression(values, design=design, effect=effect).design, -design)
    Expression(values, times=range(10), design=design)


@pytest.mark.parametrize(
    "design", [-np.eye(5), -np.eye(30), np.repeat([[-1, 0], [0, 0]], [200, 2], axis=0)]
)
def test_noise_alone_contradicts_nothing(design):
    rng = np.random.default_rng(0)
    for _ in range(200):
        Expression(rng.normal(size=design.shape), design=design)
