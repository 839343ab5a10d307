"""From a file or an object in memory to a `Draft` of its samples and genes."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.axes import in_order
from ..core.naming import quoted
from . import arrays, formats, workbooks
from . import headings as says
from .anndata_files import Annotated
from .cells import from_anndata
from .clues import Clues
from .design_sources import genes_in_design, read_design
from .draft import Draft
from .files import about, is_path
from .frames import arrange, from_frame
from .objects import is_anndata
from .options import WORDS, Options, is_file, names_in, one_name
from .sheets import typed
from .tables import open_table, parse_table, read_gene_list


def open_data(
    source: Any, given: Options, wild_type: Any
) -> tuple[Draft, Options, Any]:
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
        labels, clues = _less_ignored(labels, given.clues)
        variable = one_name(given.variable)
        draft = arrange(numbers, labels, given.genes_in, variable, clues)
        notes = typed(draft.notes, layout.decimal)
        return replace(draft, notes=notes), given, wild_type


def _from_memory(data: Any, given: Options) -> Draft:
    if isinstance(data, pd.DataFrame):
        given.refuse("a DataFrame", "header", "decimal", "sheet")
        data, clues = _less_ignored(data, given.clues)
        variable = one_name(given.variable)
        return from_frame(data, given.columns, given.genes_in, variable, clues)
    if not is_anndata(data):
        raise TypeError(
            f"`read` takes a path, a DataFrame or an AnnData, not {type(data).__name__}"
            ". Pass arrays to `Expression`."
        )
    given.refuse("data that are labelled already", "header", "decimal", "sheet")
    if not isinstance(data, Annotated) or given.genes_in == "columns":
        given.refuse("data that say where their genes are", "genes_in")
    given.refuse("data that say what is measured", "ignore")
    return from_anndata(data, one_name(given.variable), given.clues)


def _open_arrays(
    file: Path, given: Options, wild_type: Any
) -> tuple[Draft, Options, Any]:
    with about(file):
        given.refuse(f"a {file.suffix} file", "header", "decimal", "sheet", "ignore")
        variables = arrays.load_variables(file)
    found = {}
    for option, fits in says.VARIABLE_NAMES.items():
        name = getattr(given, option)
        if name is None and len(variables) > 1:
            others = {
                n: v for n, v in variables.items() if n not in names_in(given.variable)
            }
            name = arrays.called(others, fits)
        if isinstance(name, str) and name in variables:
            found[option] = arrays.squeezed(variables.pop(name))
        elif isinstance(name, str) and not (name in WORDS or is_file(name)):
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
        parts = arrays.choose(variables, names_in(given.variable))
        if n_genes is None and given.obs is not None and len(parts) == 1:
            sizes = [size for size in parts[0].shape if size != len(given.obs)]
            n_genes = sizes[0] if len(sizes) == 1 else None
        draft = arrays.from_arrays(parts, given.genes_in, n_genes, times)
    return draft, given, wild_type


def _with_files(given: Options) -> Options:
    genes, design = given.genes, given.design
    if is_path(genes):
        genes = read_gene_list(genes)
    elif genes is not None:
        genes = in_order(genes, "genes")
    if isinstance(design, os.PathLike) or (
        isinstance(design, str) and design not in WORDS and is_file(design)
    ):
        design = read_design(design)
    return replace(given, genes=genes, design=design)


def _less_ignored(table: pd.DataFrame, clues: Clues) -> tuple[pd.DataFrame, Clues]:
    """Drop the ignored columns. The names that are left over may be those of rows."""
    found = clues.ignore.intersection(table.columns)
    return table.drop(columns=list(found)), replace(clues, ignore=clues.ignore - found)
