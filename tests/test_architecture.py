"""The one-way flow of imports."""

import ast
from pathlib import Path

import networkx as nx

import jaxgrn as jg

ROOT = Path(jg.__file__).parent
ORDER = (
    "core preparation data _xla nulls methods scoring engine simulation inference "
    "networks analyses study selection fit plot browser demo cli __main__"
)


def imports():
    """Each module with each that it imports, inside a function too, as tuples."""
    for file in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        parts = file.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (
                    *parts[: -node.level],
                    *filter(None, (node.module or "").split(".")),
                )
                for name in node.names:
                    is_module = ROOT.joinpath(*base, f"{name.name}.py").exists()
                    yield parts, (*base, name.name) if is_module or not base else base


def test_imports_point_only_to_the_left():
    rank = ORDER.split().index
    assert not [(a, b) for a, b in imports() if rank(b[0]) > rank(a[0])]


def test_there_is_no_circle_of_imports():
    assert not list(nx.simple_cycles(nx.DiGraph(imports())))


def test_the_engine_knows_no_particular_method_or_null():
    used = {
        b for a, b in imports() if a[0] == "engine" and b[0] in ("methods", "nulls")
    }
    assert {name for _, name in used} == {"base", "contract", "weighing"}
