"""The one-way flow of imports, and an import that changes nothing."""

import ast
from pathlib import Path

import jaxgrn as jg

ORDER = (
    "core data _xla nulls methods scoring engine simulation inference networks analyses study "
    "selection fit plot browser demo cli __main__"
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
