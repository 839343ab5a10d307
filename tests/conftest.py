import os
import re
from importlib.metadata import version
from pathlib import Path

import pytest

# Compiling is most of the cost. These flags spare LLVM's slowest passes, and none of
# XLA's. `XLA_FLAGS=` runs the tests with the compiler as users have it.
FLAGS = "--xla_backend_optimization_level=1"
if version("jaxlib").startswith("0.10."):  # Its older code generator is a third faster.
    FLAGS += " --xla_cpu_use_fusion_emitters=false"
    FLAGS += " --xla_cpu_parallel_codegen_split_count=1"
os.environ.setdefault("XLA_FLAGS", FLAGS)

# The cases of a test that are marked slow: they repeat a check at a shape, or for a
# method, that is costly to compile. CI and `-m slow` run them.
SLOW_CASES = {
    r"test_(contract|calibration)\.py.*": (
        "spearman|lasso_at|dyngenie3|lagged|reversed|genie3|least_squares|consensus"
        "|clr|dbn|lasso|tigress|mider|knockdown|mixed_effects"
    ),
    "test_(array_level|the_seed|regulators_and|three_genes|sparse_data_in)": (
        "spike_slab|mixed"
    ),
    "test_kernels_lower": ".*pooled",
    "test_honest_(among|on)": r"(?!correlation)\w+",
    "test_q_calls_nothing": r"(?!correlation)\w+-[25]",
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
