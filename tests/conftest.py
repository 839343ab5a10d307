import os
import re
from pathlib import Path

import pytest

# Compiling is most of the cost. This spares LLVM's slowest passes, and none of XLA's.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1")

# The cases of a test that are marked slow: they repeat a check at a shape, or for a
# method, that is costly to compile. CI and `-m slow` run them.
SLOW_CASES = {
    r"test_contract\.py.*": "spearman|lasso_at|dyngenie3|lagged|reversed",
    "test_(array_level|the_seed|regulators_and|three_genes|sparse_data_in)": (
        "genie3|spike_slab|least_squares|consensus|clr|dbn|lasso|tigress|mider"
    ),
    "test_(scores_are_consistent|column_order)": "genie3",
    "test_the_rules_hold_in_a_screen": "lasso|least_squares|knockdown",
    "test_kernels_lower": ".*pooled",
    "test_q_calls_nothing": "genie3|consensus|mider|lasso|tigress|clr",
    "test_honest_in": "genie3|consensus|mider|lasso|tigress|clr",
    "test_honest_among": "genie3|consensus|mider|lasso|tigress|clr|ridge",
    "test_honest_on": r"(?!correlation|lagged)\w+",
    "test_importances_match_scikit_learn": "shape[012]",
    "test_both_importances_match_the_reference": r"(?!21x5)\w+",
    "test_levels_scores_and_parents_match_banjo": "optional",
    "test_a_point_agrees_with_a_single_run": "mider|banjo",
    "test_it_scores_like_the_built_in_method": "auto|pooled",
    "test_a_result_takes_under_60_bytes": "knockdown",
    "test_the_examples_of_a_page_run": (
        "stimulus|simulation|networks|pictures|analyses|fitting|screens|methods"
    ),
}
SLOW = re.compile(
    "|".join(rf"{test}\w*\[({cases})[]-]" for test, cases in SLOW_CASES.items())
)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public benchmark data, which is not part of the repository."""
    if not (folder := os.environ.get("JAXGRN_DATA")):
        pytest.skip("set JAXGRN_DATA to the folder of public benchmark data")
    return Path(folder)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the slow tests, and keep those that share kernels in one process."""
    for item in items:
        params = getattr(getattr(item, "callspec", None), "params", {})
        method = params.get("method", params.get("name", ""))
        by_method = item.path.stem in ("test_contract", "test_calibration")
        group = f"{item.path.stem}-{method}" if by_method else item.path.stem
        if SLOW.search(item.nodeid):
            item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group(group))
