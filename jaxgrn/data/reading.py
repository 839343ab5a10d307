"""`read`: from a file of any supported kind to an `Expression`."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.axes import gene_names, in_order
from ..core.designs import Effect
from ..core.expression import Expression
from ..core.labels import Axis, is_control
from ..core.naming import did_you_mean, lookup, quoted
from ..core.settings import is_several, require_type
from . import arrays, formats, workbooks
from . import headings as says
from .cells import along_pseudotime, from_anndata, read_pseudotime
from .changes import over_wild_type
from .courses import in_series
from .design_sources import genes_in_design, read_design, with_design
from .draft import Draft
from .files import FilePath, about, is_path
from .frames import arrange, from_frame
from .gaps import Missing, without_gaps
from .objects import is_anndata, needs_reading
from .tables import open_table, parse_table, read_gene_list

Names = str | Sequence[str]

_AXES: dict[str, Axis] = {"rows": "rows", "columns": "columns"}
_WORDS = "diagonal", "labels", "none"  # Never the names of files.


def read(
    path: FilePath | Any,
    *,
    genes_in: Axis | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    variable: Names | None = None,
    ignore: Names | None = None,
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
    """Read expression data from text, Excel, .h5ad, .mat, .npy or .npz.

    Most files need no option. An ambiguous one gets an error that names the option
    to pass, and whatever was guessed or left out is reported in a warning. Sparse data
    stay sparse, and the columns that describe the samples become `obs`.

    Args:
        path: the file, or a DataFrame or AnnData to treat like one.
        genes_in: "rows" or "columns"; by default, as the labels show.
        header: whether a first row of numbers holds names rather than measurements.
        decimal: the decimal mark, "." or ",". The other may then group thousands.
        sheet: the name of an Excel sheet.
        variable: which numbers to read: a variable, an AnnData layer or "raw", or a
            long table's column. Several variables, or a pattern like "a*", are series.
        ignore: columns to leave out.
        genes: the gene names: a list, a file with one to a line, or a variable.
        times: a column or variable; numbers for every sample or for one series;
            "labels" for the sample labels; or "none" for independent samples.
        series: how to split the samples: a number of equal series, their lengths, or
            the columns that tell them apart. With no times, steps are taken as equal.
        pseudotime: BEELINE's file of cells by branches. Each branch becomes a series.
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
    given = _Options(
        genes_in, header, decimal, sheet, variable, ignore, genes, times, series, design
    )
    draft, given, wild_type = _open(path, given, wild_type)
    branches = None if pseudotime is None else read_pseudotime(pseudotime)
    if is_path(wild_type):
        wild_type = _read_wild_type(wild_type, given)
    elif needs_reading(wild_type):
        wild_type = read(wild_type)
    with about(path) if is_path(path) else nullcontext():
        draft = with_design(_named(draft, given.genes), given.design)
        is_square = draft.n_samples == len(draft.genes)
        if wild_type is not None and draft.design is None and is_square:
            draft = with_design(draft, "diagonal")  # Before any row is dropped.
        if branches is None:
            draft = in_series(draft, given.times, series)
        else:
            draft = along_pseudotime(draft, branches)
        data = without_gaps(draft, missing).finish(effect)
        if wild_type is None:
            return data
        return over_wild_type(data, wild_type, replicates, snr, seed)


@dataclass(frozen=True)
class _Options:
    """The options of `read` that bear on how a file is opened."""

    genes_in: Axis | None
    header: bool | None
    decimal: str | None
    sheet: str | None
    variable: Any
    ignore: Names | None
    genes: Any
    times: Any
    series: Any
    design: Any

    def __post_init__(self) -> None:
        require_type("header", self.header, bool | np.bool_ | None, "True or False")
        if self.decimal is not None and str(self.decimal) not in (".", ","):
            raise ValueError(f"`decimal` must be '.' or ',', got {self.decimal!r}.")
        if not (isinstance(self.series, Integral | None) or np.iterable(self.series)):
            raise TypeError("`series` must be a whole number, lengths or columns.")
        for option in "variable", "ignore":
            for name in _listed(getattr(self, option)):
                require_type(option, name, str, "a name or a list of names")

    @property
    def columns(self) -> set[str]:
        """The columns that an option names, and which are thus not measurements."""
        single = [name for name in (self.times, self.design) if isinstance(name, str)]
        return {*_names(self.ignore), *_names(self.series), *single}.difference(_WORDS)

    def refuse(self, kind: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"`{name}` does not apply to {kind}. Leave it out.")


def _open(source: Any, given: _Options, wild_type: Any) -> tuple[Draft, _Options, Any]:
    """Load the data, and replace the names of variables and files by their contents."""
    if not is_path(source):
        given = _with_files(given)
        return _from_memory(source, given), given, wild_type
    file = Path(source).expanduser()
    suffix = file.suffix.lower()
    if suffix in arrays.SUFFIXES:
        return _open_arrays(file, given, wild_type)
    given = _with_files(given)
    with about(source):
        if (loaded := formats.load(file)) is not None:
            return _from_memory(loaded, given), given, wild_type
    with open_table(source, given.sheet) as (text, layout):
        if suffix not in workbooks.SUFFIXES:
            given.refuse("a text file", "sheet")
        if given.decimal is not None:
            layout = replace(layout, decimal=given.decimal, decimal_is_sure=True)
        clock = given.times if isinstance(given.times, str) else None
        numbers, labels = parse_table(text, layout, given.header, given.columns, clock)
        labels = _less_ignored(labels, given.ignore, numbers.columns)
        draft = arrange(numbers, labels, given.genes_in, _one(given.variable))
        return draft, given, wild_type


def _from_memory(data: Any, given: _Options) -> Draft:
    if isinstance(data, pd.DataFrame):
        given.refuse("a DataFrame", "header", "decimal", "sheet")
        data = _less_ignored(data, given.ignore, [])
        return from_frame(data, given.columns, given.genes_in, _one(given.variable))
    if not is_anndata(data):
        raise TypeError(
            f"`read` takes a path, a DataFrame or an AnnData, not {type(data).__name__}"
            ". Pass arrays to `Expression`."
        )
    given.refuse("AnnData", "genes_in", "header", "decimal", "sheet", "ignore")
    find_times = given.times is None and given.series is None
    return from_anndata(data, _one(given.variable), find_times=find_times)


def _open_arrays(
    file: Path, given: _Options, wild_type: Any
) -> tuple[Draft, _Options, Any]:
    with about(file):
        given.refuse(f"a {file.suffix} file", "header", "decimal", "sheet", "ignore")
        variables = arrays.load_variables(file)
    found = {}
    for option, fits in says.VARIABLE_NAMES.items():
        name = getattr(given, option)
        if name is None and len(variables) > 1:
            others = {
                n: v for n, v in variables.items() if n not in _names(given.variable)
            }
            name = arrays.called(others, fits)
        if isinstance(name, str) and name in variables:
            found[option] = arrays.squeezed(variables.pop(name))
        elif isinstance(name, str) and not (name in _WORDS or _exists(name)):
            raise ValueError(
                f"`{option}`: {name!r} is neither a file nor a variable of {file}, "
                f"which has {quoted(variables)}."
            )
    if isinstance(wild_type, str) and wild_type in variables:
        wild_type = arrays.squeezed(variables.pop(wild_type))
    given = _with_files(replace(given, **found))
    n_genes = genes_in_design(given.design) if given.genes is None else len(given.genes)
    times = None if isinstance(given.times, str) else given.times
    with about(file):
        parts = arrays.choose(variables, _names(given.variable))
        draft = arrays.from_arrays(parts, given.genes_in, n_genes, times)
    return draft, given, wild_type


def _with_files(given: _Options) -> _Options:
    genes, design = given.genes, given.design
    if is_path(genes):
        genes = read_gene_list(genes)
    elif genes is not None:
        genes = in_order(genes, "genes")
    if isinstance(design, os.PathLike) or (
        isinstance(design, str) and design not in _WORDS and _exists(design)
    ):
        design = read_design(design)
    return replace(given, genes=genes, design=design)


def _read_wild_type(path: FilePath, given: _Options) -> Any:
    file = Path(path).expanduser()
    if file.suffix.lower() in arrays.SUFFIXES:
        with about(path):
            levels = arrays.only_variable(file, is_control)
        return levels.T if given.genes_in == "rows" else levels
    if file.suffix.lower() == ".h5ad":
        return read(path, times="none", design="none")
    return read(
        path,
        genes_in=given.genes_in,
        header=given.header,
        decimal=given.decimal,
        genes=given.genes,
        times="none",
        design="none",
    )


def _named(draft: Draft, genes: Any) -> Draft:
    n_genes = draft.values.shape[1]
    if genes is not None and len(genes) != n_genes:
        raise ValueError(
            f"`genes` has {len(genes):,} names for {n_genes:,} genes. Give one each, "
            "or set `genes_in` if the table is the other way round."
        )
    if genes is None and draft.genes is not None:
        genes = draft.genes
        if dates := list(filter(says.is_date, genes)):
            raise ValueError(
                f"some gene names are dates: {quoted(dates)}. Excel does this to names "
                "such as SEPT2 and MARCH1. Type them again in cells formatted as Text, "
                "or give all the names as `genes`."
            )
    return replace(draft, genes=gene_names(genes, draft.values.shape))


def _less_ignored(table: pd.DataFrame, ignore: Any, others: Any) -> pd.DataFrame:
    for name in _names(ignore):
        if name not in table:
            hint = did_you_mean(name, map(str, [*table.columns, *others]))
            raise ValueError(f"`ignore` names {name!r}, which is no column{hint}.")
    return table.drop(columns=_names(ignore))


def _listed(option: Any) -> list[Any]:
    if option is None:
        return []
    return [*option] if is_several(option) else [option]


def _names(option: Any) -> list[str]:
    return [item for item in _listed(option) if isinstance(item, str)]


def _one(variable: Any) -> str | None:
    if len(names := _names(variable)) > 1:
        raise ValueError(f"`variable` takes one name here, not {quoted(names)}.")
    return names[0] if names else None


def _exists(name: str) -> bool:
    return Path(name).expanduser().is_file()
