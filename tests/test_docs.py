"""The notebooks and the manual's examples run, and its links lead somewhere."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import jaxgrn as jg

ROOT = Path(__file__).parent.parent
PAGES = {page.stem: page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
EXAMPLES = {
    name: re.findall("```python\n(.*?)\n```", page.read_text(), re.DOTALL)
    for name, page in sorted(PAGES.items())
}
# What each notebook claims. The two on fitting run with that feature's tests.
CLAIMS = {
    "your_data": lambda n: (
        n["result"].selected.sum() == n["result"].selected.loc["lexA"].sum() == 2
    ),
    "landscapes": lambda n: np.ptp(n["result"].ers.sel(source="A", target="C").values),
    "knockdown_screen": lambda n: (
        jg.evaluate(n["result"], n["model"].truth)["f1"] > 0.5
    ),
    "your_method": lambda n: n["result"].selected[0, 1] > n["result"].selected[0, 2],
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", CLAIMS)
@pytest.mark.slow
def test_a_notebook_runs_and_shows_what_it_says(name):
    names = {}
    for cell in json.loads((ROOT / f"notebooks/{name}.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert CLAIMS[name](names)


@pytest.mark.parametrize("name", [name for name in EXAMPLES if EXAMPLES[name]])
def test_the_examples_of_a_page_run(name):
    genes = ["lexA", "recA", "uvrD", "polB", "rpoS"]
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 5)), columns=genes)
    data.to_csv("expression.csv", index=False)
    names = {"jg": jg, "jax": jax, "jnp": jax.numpy, "np": np, "data": data}
    for example in EXAMPLES[name]:
        exec(example, names)


def test_links_lead_to_files_and_headings():
    broken = []
    for page in PAGES.values():
        for file, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            text = target.read_text() if anchor and target.exists() else ""
            headings = re.findall(
                "^#+ (.*)", text.lower().replace("-", " ").replace(".", ""), re.M
            )
            if not target.exists() or anchor.replace("-", " ") not in ["", *headings]:
                broken.append((page.name, file, anchor))
    assert not broken


def test_the_tests_that_the_manual_cites_exist():
    text = "".join(page.read_text() for page in PAGES.values())
    cited = re.findall(r"tests/[\w/]+(?:\.py)?", text)
    assert cited and all((ROOT / path).exists() for path in cited)


def test_the_reference_lists_every_public_name():
    text = PAGES["api"].read_text()
    assert [name for name in jg.__all__ if f"`{name}" not in text] == []
