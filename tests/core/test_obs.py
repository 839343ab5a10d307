"""`obs`: matching a table of labels to the samples."""

import numpy as np
import pandas as pd
import pytest

from jaxgrn import Expression, fold_changes

VALUES = np.arange(1.0, 10).reshape(3, 3)
OBS = pd.DataFrame({"kind": pd.Categorical(list("TBT")), 7: [1, 2, 3]}, list("abc"))
UNLABELLED = OBS.reset_index(drop=True)


def test_without_labels_it_has_rows_and_no_columns():
    assert Expression(VALUES).obs.shape == (3, 0)
    assert Expression(VALUES, samples="xyz").obs.index.tolist() == list("xyz")


def test_rows_are_matched_by_label():
    obs = Expression(VALUES[:2], samples=["c", "a"], obs=OBS).obs
    assert obs.to_dict() == {"kind": {"c": "T", "a": "T"}, "7": {"c": 3, "a": 1}}
    assert obs.index.tolist() == ["c", "a"] and obs["kind"].dtype == "category"


def test_either_side_may_supply_the_labels():
    given = UNLABELLED.copy()
    data = Expression(VALUES, samples="xyz", obs=given)
    given.loc[0, 7] = 99
    assert data.obs["7"].to_dict() == {"x": 1, "y": 2, "z": 3}
    assert Expression(VALUES, obs=OBS).samples == ("a", "b", "c")
    assert Expression(VALUES, obs=UNLABELLED).samples is None


@pytest.mark.parametrize(
    ("obs", "samples", "message"),
    [
        (OBS, "abz", "lacks the samples 'z'"),
        (OBS.iloc[[0, 1, 2, 1]], "abc", r"repeat \('b'\)"),
        (UNLABELLED[:2], "abc", "2 rows for 3 samples"),
        (OBS[:2], None, "2 rows for 3 samples"),
        (OBS.set_axis([7, "7"], axis=1), None, "repeats the columns '7'"),
        (["T", "B", "T"], None, "must be a DataFrame"),
    ],
)
def test_a_table_that_does_not_fit(obs, samples, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Expression(VALUES, samples=samples, obs=obs)


def test_derived_data_keep_it():
    data = Expression(VALUES, obs=OBS)
    changes = fold_changes(data, [9, 9, 9], replicates=2)
    assert changes.obs["7"].tolist() == [1, 2, 3] * 2
    assert changes.obs.index.tolist() == list("abcabc")
    joined = Expression(VALUES, times=range(3)).with_steady_states(data)
    assert joined.obs["7"].fillna(0).tolist() == [0, 0, 0, 1, 2, 3]
