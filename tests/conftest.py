import os
import re
from pathlib import Path

import pytest

# Compiling is most of the cost. This spares LLVM's slowest passes, and none of XLA's.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1")

# Left out by default, to keep the usual run short; CI and `-m slow` run them. Most
# repeat a check at a shape, or for a method, that is costly to compile, or start new
# processes.
SLOW = re.compile(
    r"test_contract.*\[(spearman|lasso_at|dyngenie3|lagged|reversed)[]-]"
    r"|test_(array_level|the_seed|regulators_and|three_genes|sparse_data_in).*"
    r"\[(genie3|spike_slab|least_squares|consensus|clr|dbn|lasso|tigress|mider)\]"
    r"|test_kernels_lower.*pooled|test_full_disk|test_cache|past_a_ulimit"
    r"|test_q_calls_nothing.*\[(genie3|consensus|lasso|clr)-"
    r"|test_honest_among.*\[(mider|clr|genie3|consensus|ridge|lasso)\]"
    r"|test_honest_on.*\[(genie3|consensus|ridge|clr)-"
    r"|test_importances_match_scikit_learn\[shape[12]"
    r"|test_a_targets_own_past_moves|test_nulls_with_their_own_regulators"
    r"|test_devices_and_hosts_change_nothing|match_banjo\[optional"
    r"|test_a_point_agrees_with_a_single_run\[mider|page_run\[stimulus"
    r"|test_both_importances_match_the_reference\[(?!21x5)|in_a_screen\[lasso"
    r"|test_dyngenie3_on_uneven|test_honest_on.*\[(dyngenie3|lasso|tigress|mider|dbn)-"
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
