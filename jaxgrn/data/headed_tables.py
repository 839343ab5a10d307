"""Genes in rows, below lines that describe the samples: GCT and GEO series matrices."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from ..core.naming import quoted
from .anndata_files import Annotated
from .files import decoded
from .layout import Layout, Row, numbers

_GCT_MISSING = "-666"  # As the Connectivity Map's tools write a missing label.
_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_TRAITS = "!Sample_characteristics_ch"


def load_gct(file: Path) -> Annotated:
    """Read version 1.2, or 1.3 with its metadata for rows and columns."""
    with decoded(file) as text:
        layout = Layout.of(text)
        sizes = " ".join(layout.rows[1].cells).split() if layout.rows[2:] else []
        if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
            raise ValueError(
                "the second line of a GCT file must give its numbers of genes and "
                "samples, above a header. Correct it, or delete the first two lines."
            )
        n_genes, n_samples, n_gene_facts, n_traits = [*map(int, sizes), 1, 0][:4]
        header = layout.rows[2]
        samples = header.cells[1 + n_gene_facts :]
        text.seek(0)
        below = islice(enumerate(text, 1), header.line, None)
        rows = (Row(number, layout.split(line)) for number, line in below)
        traits = list(islice((row for row in rows if row.cells), n_traits))
        first_line = [header, *traits][-1].line + 1
        table = layout.parse(text, first_line, range(len(header.cells) - len(samples)))
    if (len(table), len(samples)) != (n_genes, n_samples) or not samples:
        raise ValueError(
            f"the second line promises {n_genes:,} genes and {n_samples:,} samples, "
            f"but there are {len(table):,} and {len(samples):,}. Copy the file again, "
            "or correct that line if you edited the table."
        )
    labels = {
        row.cells[0]: dict(enumerate(row.cells[1 + n_gene_facts :])) for row in traits
    }
    obs = pd.DataFrame(labels, range(n_samples), dtype=object)
    return _annotated(table, layout, header, samples, obs.mask(obs == _GCT_MISSING))


def load_series_matrix(file: Path) -> Annotated:
    """Read GEO's table, with the samples' titles and characteristics as labels."""
    with decoded(file) as text:
        described, begin = _above_table(text)
        layout = Layout.of(text)
        if len(layout.rows) < 2 or layout.rows[1].cells[0] == _END:
            raise ValueError(
                "this series matrix has no values, as is usual for sequencing. Give "
                "the table of counts from the series' supplementary files."
            )
        header = Row(begin + layout.rows[0].line, layout.rows[0].cells)
        table = layout.parse(text, header.line + 1, [0])
    if table[0].iloc[-1] != _END or len(header.cells) < 2:
        raise ValueError(f"the table is cut short, or lacks {_END}. Copy it again.")
    samples = header.cells[1:]
    obs = _geo_labels(list(map(layout.split, described)), samples)
    return _annotated(table[:-1], layout, header, samples, obs)


def _above_table(text: TextIO) -> tuple[list[str], int]:
    """The distinct lines about the samples, and the number of the last line read."""
    described: list[str] = []
    for number, line in enumerate(iter(text.readline, ""), 1):
        start = line.lstrip('" ')
        if start.startswith(_BEGIN):
            return list(dict.fromkeys(described)), number
        if start.startswith(("!Sample_title", "!Sample_geo_accession", _TRAITS)):
            described.append(line)
    raise ValueError(f"there is no line {_BEGIN}. Give GEO's series matrix, whole.")


def _geo_labels(lines: list[list[str]], samples: list[str]) -> pd.DataFrame:
    """Go by each cell's own tag, since a sample that lacks one shifts the others."""
    accessions = next((x[1:] for x in lines if "accession" in x[0]), samples)
    if unknown := sorted(set(samples) - set(accessions)):
        raise ValueError(f"!Sample_geo_accession lacks {quoted(unknown)}. Add them.")
    labels: dict[str, dict[str, str]] = {sample: {} for sample in accessions}
    traits = [line for line in lines if line[0].startswith(_TRAITS)]
    titles = next((line[1:] for line in lines if line[0] == "!Sample_title"), [])
    for known, title in zip(labels.values(), titles, strict=False):
        known["title"] = title
    for number, (kind, *cells) in enumerate(traits, 1):
        channel = "" if kind.endswith("ch1") else kind[-4:]
        for known, cell in zip(labels.values(), cells, strict=False):
            for tag, value in _tagged(cell, f"characteristics_{number}"):
                name = tag + channel
                known[name] = f"{known[name]}; {value}" if name in known else value
    return pd.DataFrame([labels[sample] for sample in samples], dtype=object)


def _tagged(cell: str, untagged: str) -> list[tuple[str, str]]:
    """Split "tissue: liver", or as older series have it, "sex: F; age: 3"."""
    if ":" not in cell:
        return [(untagged, cell)] * bool(cell)
    parts = cell.split(";")
    parts = parts if all(":" in part for part in parts) else [cell]
    pairs = (part.split(":", 1) for part in parts)
    return [(tag.strip(), value.strip()) for tag, value in pairs]


def _annotated(
    table: pd.DataFrame,
    layout: Layout,
    header: Row,
    samples: list[str],
    obs: pd.DataFrame,
) -> Annotated:
    """The samples are the last columns that the header names."""
    width = len(header.cells)
    if len(lines := table.index[table.iloc[:, width:].notna().any(axis=1)]):
        raise ValueError(f"line {lines[0]} has more cells than the header has names.")
    values = np.empty((len(samples), len(table)))
    for row, sample in enumerate(samples):
        cells = table[width - len(samples) + row]
        values[row] = numbers(
            cells, sample, layout.decimal, decimal_is_sure=layout.decimal_is_sure
        )
    # None is a treatment, and ND a diet.
    obs = obs.mask(obs.isin(["", "NA", "na", "N/A", "NaN", "nan"]))
    for name, cells in obs.items():
        with suppress(ValueError):
            obs[name] = pd.to_numeric(cells)
    var = table.iloc[:, : width - len(samples)].fillna("")
    var = var.set_axis(header.cells[: var.shape[1]], axis=1).set_axis(var[0].tolist())
    return Annotated(values, var, obs.set_axis(samples))
