import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public benchmark data, which is not part of the repository."""
    if not (folder := os.environ.get("JAXGRN_DATA")):
        pytest.skip("set JAXGRN_DATA to the folder of public benchmark data")
    return Path(folder)
