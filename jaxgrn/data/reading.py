"""`read`: from a file of any supported kind to an `Expression`."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.designs import Effect
from ..core.expression import Expression
from ..core.labels import Axis, is_control
from ..core.naming import lookup
from . import arrays, formats
from .cells import along_pseudotime
from .changes import over_wild_type
from .courses import in_series
from .design_sources import with_design
from .files import FilePath, about, is_path
from .gaps import Missing, without_gaps
from .gene_ids import with_gene_names
from .objects import needs_reading
from .opening import open_data
from .options import Names, Options
from .regulators import possible_names
from .sample_names import with_name_parts
from .sheets import read_sheet, with_sheet

_AXES: dict[str, Axis] = {"rows": "rows", "columns": "columns"}


def read(
    path: FilePath | Any,
    *,
    obs: FilePath | pd.DataFrame | None = None,
    regulators: FilePath | Iterable[str] | None = None,
    genes_in: Axis | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    variable: Names | None = None,
    ignore: Names | None = None,
    keep: Names | None = None,
    genes: FilePath | Sequence[str] | None = None,
    times: Any = None,
    series: int | Sequence[int] | Names | None = None,
    pseudotime: FilePath | None = None,
    missing: Missing | None = None,
    design: Any = None,
    effect: Effect | None = None,
    wild_type: Any = None,
    replicates: int = 1,
    snr: float | None = None,
    seed: int = 0,
) -> Expression:
    """Read expression data from a table, a workbook, a file of cells or arrays.

    Most files need no option. An ambiguous one gets an error that names the option
    to pass, and whatever was guessed or left out is reported in a warning. Sparse data
    stay sparse, and the columns that describe the samples become `obs`.

    Args:
        path: the file, or a DataFrame or AnnData to treat like one.
        obs: a sample sheet, as a file or a DataFrame. Its rows are matched by name,
            or by position if the samples have no names.
        regulators: some genes' names, as evidence of which labels name the genes.
        genes_in: "rows" or "columns"; by default, as the evidence shows.
        header: whether a first row of numbers holds names rather than measurements.
        decimal: the decimal mark, "." or ",". The other may then group thousands.
        sheet: the name of an Excel sheet.
        variable: which numbers to read: a variable, an AnnData layer or "raw", or a
            long table's column. Several variables, or a pattern like "a*", are series.
        ignore: columns to leave out, or rows if the genes are in rows.
        keep: samples or genes that would be taken for annotation.
        genes: the gene names: a list, a file with one to a line, or a variable.
        times: a column or variable; numbers for every sample or for one series;
            "labels" for the sample labels; or "none" for independent samples.
        series: how to split the samples: a number of equal series, their lengths, or
            the columns that tell them apart. With no times, steps are taken as equal.
        pseudotime: a column that orders the cells into a series, or BEELINE's file of
            cells by branches, each of which becomes a series.
        missing: "drop_genes", "drop_samples" or "interpolate"; by default, an error.
        design: the perturbed genes: a column, variable or file; "labels" for the
            sample labels; "diagonal"; "none"; or whatever `Expression` takes.
        effect: whether the perturbations "lower" or "raise" their genes.
        wild_type: a file or variable of unperturbed levels, for `fold_changes`.
        replicates: as for `fold_changes`.
        snr: likewise.
        seed: likewise.
    """
    if genes_in is not None:
        genes_in = lookup(genes_in, _AXES, "`genes_in`")
    if wild_type is None and (replicates != 1 or snr is not None):
        raise ValueError("`replicates` and `snr` need a `wild_type` to compare with.")
    if pseudotime is not None and not (times is None and series is None):
        raise ValueError("`pseudotime` replaces `times` and `series`. Leave them out.")
    given = Options(
        *(genes_in, header, decimal, sheet, variable, ignore, genes, times, series),
        design=design,
        pseudotime=pseudotime,
        keep=keep,
        obs=None if obs is None else read_sheet(obs),
        regulators=possible_names(regulators),
    )
    draft, given, wild_type = open_data(path, given, wild_type)
    if is_path(wild_type):
        wild_type = _read_wild_type(wild_type, given)
    elif needs_reading(wild_type):
        wild_type = read(wild_type)
    with about(path) if is_path(path) else nullcontext():
        draft, own_labels = with_gene_names(draft, given.genes), set(draft.notes)
        if given.obs is not None:
            draft = with_sheet(draft, given.obs)
        draft = with_name_parts(with_design(draft, given.design))
        is_square = draft.n_samples == len(draft.genes)
        if wild_type is not None and draft.design is None and is_square:
            draft = with_design(draft, "diagonal")  # Before any row is dropped.
        if pseudotime is None:
            draft = in_series(draft, given.times, series, own_labels)
        else:
            draft = along_pseudotime(draft, pseudotime)
        data = without_gaps(draft, missing).finish(effect)
        if wild_type is None:
            return data
        return over_wild_type(data, wild_type, replicates, snr, seed)


def _read_wild_type(path: FilePath, given: Options) -> Any:
    file = Path(path).expanduser()
    if file.suffix.lower() in arrays.SUFFIXES:
        with about(path):
            levels = arrays.only_variable(file, is_control)
        return levels.T if given.genes_in == "rows" else levels
    with about(path):
        loaded = formats.load(file)
    if loaded is not None:
        genes_in = given.genes_in if isinstance(loaded, pd.DataFrame) else None
        return read(loaded, genes_in=genes_in, times="none", design="none")
    return read(
        path,
        genes_in=given.genes_in,
        header=given.header,
        decimal=given.decimal,
        keep=given.keep,
        genes=given.genes,
        regulators=given.regulators,
        times="none",
        design="none",
    )
