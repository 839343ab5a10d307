"""The one-way flow of imports, and an import that changes nothing."""

import ast
import subprocess
import sys
from pathlib import Path

import jaxgrn as jg

ORDER = (
    "data batch simulation nulls methods scoring engine networks study selection fit "
    "plot browser demo cli __main__"
)


def test_imports_point_only_to_the_left():
    root, rank = Path(jg.__file__).parent, ORDER.split().index
    backwards = []
    for file in set(root.rglob("*.py")) - {root / "__init__.py"}:
        parts = file.relative_to(root).with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                package = (node.module or node.names[0].name).split(".")[0]
                if rank(package) > rank(parts[0]):
                    backwards.append(f"{'.'.join(parts)} imports {package}")
    assert not backwards


def test_importing_everything_leaves_jax_as_it_was():
    script = """
import jax, jax._src.xla_bridge as bridge
before = dict(jax.config.values)
import jaxgrn
for name in jaxgrn.__all__:
    getattr(jaxgrn, name)
assert not bridge.backends_are_initialized()
assert before.items() <= jax.config.values.items()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
