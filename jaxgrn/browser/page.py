"""`report`: from a result, or its file, to one HTML page."""

import os
from importlib import resources
from pathlib import Path

import jinja2
import xarray as xr
from plotly.offline import get_plotlyjs

from ..data.archive import load
from ..data.edge_files import read_network
from ..data.files import FilePath, check_writable, written
from .content import Content
from .networks import result_content, table_content

_TABLES = ".tsv", ".csv", ".txt", ".gz"


def report(result: xr.Dataset | xr.DataArray | FilePath, path: FilePath) -> None:
    """Write a result as one HTML file, to browse offline or to send to someone.

    Args:
        result: What `confidence`, `infer` or `sweep` returns, or a slice of it. Or
            the path of a saved result, of a sweep's store, or of an edge table from
            `jaxgrn infer`.
        path: The file to write, whole or not at all.
    """
    check_writable(path)
    if isinstance(result, str | os.PathLike):
        content = _from_file(Path(result).expanduser(), Path(path).expanduser())
    else:
        content = _from_result(result)
    page = _templates().get_template(content.template)
    pieces = page.generate(
        content.for_template, index=content.for_scripts, blocks=content.blocks
    )
    with written(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(pieces)


def _from_file(source: Path, output: Path) -> Content:
    if not source.exists():
        raise FileNotFoundError(f"There is no result at {source}. Check the path.")
    if output.exists() and output.samefile(source):
        raise ValueError(
            f"The report would replace its own result, {source}. Give it another "
            "name, such as report.html."
        )
    if source.is_file() and source.suffix.lower() in _TABLES:
        return table_content(read_network(source))
    return _from_result(load(source))


def _from_result(result: xr.Dataset | xr.DataArray) -> Content:
    if isinstance(result, xr.Dataset) and "k_a" in result.coords:
        from .sweeps import sweep_content  # Other reports are spared importing JAX.

        return sweep_content(result)
    return result_content(result)


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    assets = resources.files(__package__) / "assets"
    templates.globals["asset"] = lambda name: (assets / name).read_text("utf-8")
    templates.globals["plotly"] = get_plotlyjs
    templates.filters["grouped"] = "{:,}".format
    return templates
