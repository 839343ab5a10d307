"""Finding a screen's design: in a column, the row labels or a file of its own."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.axes import in_sample_order
from ..core.designs import by_guides, design_matrix, directed, lists_names
from ..core.guides import Guides, guide_targets, is_blank
from ..core.labels import heads_genes
from ..core.matrices import is_sparse
from ..core.naming import quoted
from ..core.notices import note
from . import arrays
from . import headings as says
from .draft import Draft
from .files import FilePath, about, unprotected
from .layout import is_value
from .tables import open_table, parse_table


def read_design(path: FilePath) -> Any:
    """Read a file of one gene per sample, or of a matrix either way round."""
    file = Path(path).expanduser()
    if file.suffix.lower() in arrays.SUFFIXES:
        with about(path):
            return arrays.only_variable(file, says.heads_design)
    with open_table(path) as (text, layout):
        headings = layout.rows[0].cells
        column = _naming_column(headings)
        lists_genes = not any(is_value(cell) for cell in layout.rows[-1].cells[1:])
        if column is None or not (lists_genes or says.heads_design(headings[column])):
            if not lists_genes:
                header = False if set(headings) <= {"0", "1", "-1"} else None
                return _labelled(*parse_table(text, layout, header, set(), None))
            column, first_row = layout.width - 1, layout.rows[0].line
        else:
            column += max(0, layout.width - len(headings))  # As R writes a header.
            first_row = layout.rows[0].line + 1
        table = layout.parse(text, first_row, range(layout.n_fields))
        names = unprotected(table[column].fillna("").str.strip())
        return names.set_axis(table[0].str.strip()) if column else names.tolist()


def _naming_column(headings: list[str]) -> int | None:
    for fits in says.heads_design, heads_genes:
        if (heading := next(filter(fits, headings), None)) is not None:
            return headings.index(heading)
    return None


def _labelled(numbers: pd.DataFrame, labels: pd.DataFrame) -> Any:
    if not labels.empty:
        return numbers.set_axis(labels.iloc[:, -1])
    unnamed = isinstance(numbers.columns, pd.RangeIndex)
    return numbers.to_numpy() if unnamed else numbers.reset_index(drop=True)


def genes_in_design(design: Any) -> int | None:
    """The number of genes, if a matrix shows it by perturbing one gene per sample."""
    if getattr(design, "ndim", None) != 2:
        return None
    hits = (design if is_sparse(design) else np.asarray(design)) != 0
    single = [axis for axis in (0, 1) if hits.sum(axis=axis).max() == 1]
    return hits.shape[single[0]] if len(single) == 1 else None


def with_design(draft: Draft, design: Any) -> Draft:
    """Attach the design that `read` was given, or else the one that the labels show."""
    heading = None
    if design is None:
        design = _naming_notes(draft)
        if design in draft.notes and _is_compendium(draft.column(design)):
            note(
                f"No design was read, as {design!r} is blank for nearly all samples. "
                f"To test those few against the rest, pass design={design!r}."
            )
            return draft
    if isinstance(design, str) and design not in ("diagonal", "none"):
        heading = design
        design = draft.column(heading).astype(object).fillna("").tolist()
    if design is None or (isinstance(design, str) and design == "none"):
        return draft
    samples = None if draft.samples is None else list(map(str, draft.samples))
    if (
        isinstance(design, pd.Series)
        and samples
        and not design.index.isin(samples).any()
    ):
        design = design.tolist()
    named = design
    try:
        design, guides = by_guides(design, draft.genes, samples)
        matrix = design_matrix(
            _samples_in_rows(design, draft), draft.values, draft.genes, samples
        )
    except ValueError as error:
        opt_out = " To read no design, pass design='none'." * (heading is not None)
        raise ValueError(f"{error}{opt_out}") from None
    effect: Any = "raise" if says.heads_raising(heading) else None
    draft = replace(draft, design=directed(matrix, effect), effect=effect)
    if guides is None:
        return draft
    if isinstance(named, pd.Series) and samples:
        named = in_sample_order(named, samples, "The design")
    return replace(draft, guides=np.array(list(named), object))


def _naming_notes(draft: Draft) -> str | None:
    """The column that names the perturbed genes, or "labels" if the row labels do."""
    genes, headed = set(draft.genes), draft.headed(says.heads_design)
    if (guides := _guide_column(draft)) is not None:
        return guides

    def targets(name: str) -> set[str]:
        hits = guide_targets(draft.column(name).unique(), genes)
        return {gene for hit in hits for gene in hit or ()}

    naming = [name for name in headed if targets(name) & genes]
    naming = (
        naming or [n for n in draft.headed(says.heads_guides) if targets(n) & genes][:1]
    )
    if len(naming) > 1:
        raise ValueError(
            f"several columns name perturbed genes: {quoted(naming)}. Choose one, as "
            f"in design={naming[0]!r}, or give a matrix as `design`."
        )
    if naming:
        return naming[0]
    if headed:
        note(
            f"No design was read, as {quoted(headed)} names no measured gene. If it "
            "names the perturbed genes, spell them as the data do."
        )
    others = draft.headed(says.heads_group) + ["labels"] * (draft.samples is not None)
    for name in others:
        if set() < targets(name) <= genes:
            where = "the sample labels" if name == "labels" else repr(name)
            note(
                f"Read {where} as the perturbed genes. If they are not, pass "
                "design='none'; if the axes are the other way round, set `genes_in`."
            )
            return name
    return None


def _is_compendium(perturbed: pd.Series) -> bool:
    """Whether a few perturbations lie among many samples of other experiments."""
    n_named = sum(not is_blank(str(name)) for name in perturbed.dropna())
    return n_named < 100 <= len(perturbed) and 10 * n_named < len(perturbed)


def _guide_column(draft: Draft) -> str | None:
    """In a screen of single cells, the column that gives their targets most plainly."""
    genes, found = set(draft.genes), {}
    for name, column in draft.notes.items():
        is_headed = says.heads_design(name) or says.heads_guides(name)
        if column.dtype.kind != "O" or 5 * column.nunique() > len(column):
            continue
        labels = column.astype(object).tolist()
        if guides := Guides.of_labels(labels, guide_targets(labels, genes)):
            measured = len(genes.intersection(guides.targets))
            # Treatments have controls too, but are no genes.
            if is_headed or (guides.controls and 3 * measured >= len(guides.targets)):
                found[name] = measured, len(guides.targets) > 1, -column.nunique()
    return max(found, key=found.__getitem__, default=None)


def _samples_in_rows(design: Any, draft: Draft) -> Any:
    """Turn a matrix to fit; a square one lies as the data's file does."""
    if isinstance(design, pd.DataFrame):
        genes = set(draft.genes)
        in_rows, in_columns = (genes.issuperset(axis) for axis in design.axes)
        turn = in_rows and (not in_columns or draft.transposed)
    elif getattr(design, "ndim", None) == 2 and not lists_names(design):
        turn = design.shape == draft.values.shape[::-1] and (
            draft.transposed or design.shape != draft.values.shape
        )
    else:
        return design
    return design.T if turn else design
