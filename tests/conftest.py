import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public benchmark data, which is not part of the repository."""
    if not (folder := os.environ.get("JAXGRN_DATA")):
        pytest.skip("set JAXGRN_DATA to the folder of public benchmark data")
    return Path(folder)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep tests that share compiled kernels in one process: compiling is the cost."""
    for item in items:
        params = getattr(getattr(item, "callspec", None), "params", {})
        method = params.get("method", params.get("name", ""))
        by_method = item.path.stem in ("test_contract", "test_calibration")
        group = f"{item.path.stem}-{method}" if by_method else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
