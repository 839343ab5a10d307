"""A result in the forms that other programs read."""

import errno
import io
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
import xarray as xr

from ..core.labels import matcher
from ..core.naming import lookup, quoted
from . import archive
from .edge_files import ENDS
from .edges import Ranking, as_printed, check_top, edge_table, in_network, one_network
from .files import (
    FilePath,
    check_writable,
    check_xml,
    ending,
    opened,
    protected,
    write_text,
    written,
)
from .workbooks import SHEET_ROWS

if TYPE_CHECKING:
    import networkx as nx

Result = xr.Dataset | xr.DataArray

_SHEET_ROWS = SHEET_ROWS - 1  # Below the header.
_looks_like_a_date = matcher(
    r"(jan|feb|mar(ch)?|apr|may|jun|jul|aug|sept?|oct|nov|dec)-?\d\d?"
)


def to_networkx(result: Result, top: int | None = None) -> "nx.DiGraph":
    """Return the network as a directed graph, with a node for every gene.

    Args:
        result: What `confidence`, `infer` or `select_sparsity` returns.
        top: Keep this many of the best edges. By default the selected edges are kept,
            or from `infer` all that have weight.

    Returns:
        A graph whose edges carry the columns of `edge_table`, and `iw` again as
        `weight`, which is where networkx's algorithms look.
    """
    import networkx as nx  # Writing a table does without it.

    network = one_network(result)
    if top is None:
        network = network.assign(iw=network["iw"].where(in_network(network)))
    table = as_printed(edge_table(network, top))
    graph = nx.DiGraph()
    graph.add_nodes_from(gene for end in ENDS for gene in network[end].values.tolist())
    graph.add_edges_from(
        (edge.pop("source"), edge.pop("target"), edge)
        for edge in table.assign(weight=table["iw"]).to_dict("records")
    )
    return graph


def write(
    result: Result, path: FilePath, format: str | None = None, top: int | None = None
) -> None:
    """Write a result to a file, whole or not at all.

    Args:
        result: What `confidence`, `infer` or `select_sparsity` returns.
        path: Its ending sets the format: `.tsv`, `.csv` or `.xlsx` for the edge table,
            `.graphml` for the graph of `to_networkx`, or `.nc` for the whole result.
            Text and GraphML are compressed if `.gz` follows.
        format: One of those endings; `"scenic"` for the `TF, target, importance` table
            that pySCENIC reads; or `"dream"` for a DREAM prediction.
        top: Write only this many of the best edges.
    """
    FORMATS[check_output(path, format, top)].write(result, path, top)


def check_output(
    path: FilePath,
    format: str | None = None,
    top: int | None = None,
    genes: Iterable[str] = (),
) -> str:
    """Return the format that `write` would use, or raise as it would, before a run."""
    check_writable(path)
    check_top(top)
    suffix = ending(path)
    fitting = [name for name, known in FORMATS.items() if suffix in known.endings]
    if format is None and not fitting:
        raise ValueError(
            f"No format goes by the ending of {path}. End it in .tsv, .csv, .xlsx, "
            ".graphml or .nc, or name a format, such as format='tsv'."
        )
    word = fitting[0] if format is None else str(format).removeprefix(".")
    name = lookup(word, {name: name for name in FORMATS}, "format")
    endings, compresses, _ = FORMATS[name]
    if (suffix if fitting else "") not in endings:
        raise ValueError(
            f"Other programs would misread {path} in the format {name!r}. End its "
            f"name in {' or '.join(filter(None, endings))}."
        )
    if Path(path).suffix.lower() == ".gz" and not compresses:
        raise ValueError(f"The format {name!r} cannot be gzipped. Take .gz off {path}.")
    if name == "nc" and top is not None:
        raise ValueError("A .nc file holds the whole result. Leave out `top`.")
    if name in ("xlsx", "graphml"):
        check_xml(genes)
    return name


def _table_writer(separator: str) -> Callable[[Result, FilePath, int | None], None]:
    def write_table(result: Result, path: FilePath, top: int | None) -> None:
        edges = Ranking.of(result, top)
        names = [protected(pd.Series(x)).to_numpy(object) for x in edges.names]
        write_text(replace(edges, names=names).tables(), path, separator=separator)
        if dates := list(filter(_looks_like_a_date, edges.genes())):
            warnings.warn(
                f"A spreadsheet that opens {path} may turn {quoted(dates)} into "
                "dates. In a .xlsx file they stay text.",
                stacklevel=3,
            )

    return write_table


def _write_workbook(result: Result, path: FilePath, top: int | None) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import Cell, WriteOnlyCell

    table = as_printed(edge_table(result, min(top or _SHEET_ROWS + 1, _SHEET_ROWS + 1)))
    if len(table) > _SHEET_ROWS:  # Refusing would lose the run that has just ended.
        warnings.warn(
            f"A sheet holds {_SHEET_ROWS:,} edges, so {path} has only the best. A .tsv "
            "file holds them all.",
            stacklevel=3,
        )
    check_xml(_genes(table))
    book = Workbook(write_only=True)
    sheet = book.create_sheet("edges")
    sheet.freeze_panes = "A2"

    def text(name: str) -> Cell:
        cell = WriteOnlyCell(sheet, name)
        # Neither a formula now, nor a date when someone edits the cell.
        cell.data_type, cell.number_format = "s", "@"
        return cell

    with written(path) as file:
        try:
            sheet.append(list(table))
            for row in table[:_SHEET_ROWS].itertuples(index=False):
                sheet.append([text(x) if isinstance(x, str) else x for x in row])
            book.save(zipped := io.BytesIO())  # Openpyxl leaves a failed zip open.
        except Exception as error:
            with suppress(Exception):  # Or it fails again, aloud, when it is collected.
                sheet.close()
            # With lxml, a failed write is an error of its own, such as "IO_ENOSPC".
            if code := getattr(errno, str(error).removeprefix("IO_"), None):
                raise OSError(code, str(error)) from None
            raise
        file.write_bytes(zipped.getbuffer())


def _write_graphml(result: Result, path: FilePath, top: int | None) -> None:
    import networkx as nx

    graph = to_networkx(result, top)
    check_xml(list(graph))
    if not graph.number_of_edges():
        warnings.warn(
            f"No edge is selected, so {path} has only genes. Ask for the best edges "
            "with `top`.",
            stacklevel=3,
        )
    with written(path) as file, opened(file, "wb") as stream:
        nx.write_graphml(graph, stream, named_key_ids=True)


def _write_scenic(result: Result, path: FilePath, top: int | None) -> None:
    # Like DREAM, it takes a listed edge as present, and ranks by its one number.
    tables = Ranking.of(result, top).by_weight().tables()
    headings = ["TF", "target", "importance"]
    write_text((table.set_axis(headings, axis=1) for table in tables), path)


def _write_dream(result: Result, path: FilePath, top: int | None) -> None:
    edges = Ranking.of(result, top).by_weight()
    highest = edges.table(slice(1))["iw"].max()  # DREAM's scores run from 0 to 1.
    tables = (table.assign(iw=table["iw"] / highest) for table in edges.tables())
    write_text(tables, path, header=False)


def _genes(table: pd.DataFrame) -> list[str]:
    return sorted({gene for end in ENDS for gene in table[end].unique()})


class Format(NamedTuple):
    """A kind of file. The ending "" stands for none, or one that means nothing here."""

    endings: tuple[str, ...]
    compresses: bool
    write: Callable[[Result, FilePath, int | None], None]


# An ending alone means the first format that has it.
FORMATS = {
    "tsv": Format((".tsv", ".txt", ""), True, _table_writer("\t")),
    "csv": Format((".csv", ""), True, _table_writer(",")),
    "xlsx": Format((".xlsx",), False, _write_workbook),
    "graphml": Format((".graphml", ""), True, _write_graphml),
    "nc": Format((".nc",), False, lambda result, path, _: archive.save(result, path)),
    "scenic": Format((".tsv", ".csv"), True, _write_scenic),
    "dream": Format((".tsv", ".txt", ""), True, _write_dream),
}
