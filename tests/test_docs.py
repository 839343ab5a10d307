"""The notebook and the manual's extension examples run."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxgrn as jg

ROOT = Path(__file__).parent.parent


def test_the_notebook_runs():
    cells = json.loads((ROOT / "notebooks/quickstart.ipynb").read_text())["cells"]
    names = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["result"].selected.sel(source="D", target="E")


@pytest.mark.parametrize("page", ["nulls", "methods"])
def test_the_first_example_of_a_page_runs(page):
    text = (ROOT / f"docs/{page}.md").read_text()
    *setup, call = re.search("```python\n(.*?)\n```", text, re.DOTALL)[1].splitlines()
    data = np.random.default_rng(0).normal(size=(12, 3))
    names = {"jg": jg, "jax": jax, "jnp": jax.numpy, "data": data}
    exec("\n".join(setup), names)
    assert np.isfinite(eval(call, names).p).sum() == 6
