"""Whether a file's genes are its rows, by all that came with it."""

from collections.abc import Callable

import pandas as pd

from ..core.labels import Axis, count_up, heads_genes, heads_samples, heads_time
from ..core.naming import quoted
from ..core.notices import note
from ..core.orientation import gene_axis
from . import headings as says
from .clues import Clues
from .gene_facts import Findings


def side_of_genes(
    numbers: pd.DataFrame,
    labels: pd.DataFrame,
    names: pd.Series | None,
    clues: Clues,
    facts: Callable[[], Findings],
) -> Axis:
    """Settle the genes' axis, and say so if it is the rows.

    `names` are the row labels, and `facts` finds the columns that would be no samples.
    """
    columns = list(map(str, numbers.columns))
    rows = [] if names is None else names.tolist()
    if axis := _by_sheet(rows, columns, len(numbers), clues):
        evidence = "the sample sheet shows"
    elif sum(map(says.heads_statistic, columns)) > 1:
        axis, evidence = "rows", "its columns of statistics show"
    elif names is None:
        return "columns"
    elif axis := _by_regulators(labels, columns, clues):
        evidence = "the regulators show"
    else:
        axis = _by_table(numbers, labels, names, facts)
        evidence = "the labels and numbers suggest"
    if axis is None:
        raise ValueError(
            f"the table does not show whether the genes are the rows ({quoted(rows)}) "
            f"or the columns ({quoted(columns)}). Pass genes_in='rows' or "
            "genes_in='columns', or head the first column Gene or Sample."
        )
    if axis == "rows":
        note(
            f"Read with genes in rows ({quoted(rows) or 'unnamed'}), as {evidence}. "
            "Pass genes_in='rows' or genes_in='columns' to say so yourself."
        )
    return axis


def _by_sheet(
    rows: list[str], columns: list[str], n_rows: int, clues: Clues
) -> Axis | None:
    if (sheet := clues.sheet) is None:
        return None
    in_rows, in_columns = sheet.share_of(rows), sheet.share_of(columns)
    if in_rows >= 0.5 > in_columns:
        return "columns"
    # The sheet of a screen may list the genes, in any column.
    by_position = len(sheet) == n_rows and (not rows or count_up(rows))
    return "rows" if in_columns >= 0.5 > in_rows and not by_position else None


def _by_regulators(
    labels: pd.DataFrame, columns: list[str], clues: Clues
) -> Axis | None:
    # A screen's labels name genes that need not have been measured.
    naming = [
        name
        for name in labels
        if not (says.heads_design(name) or says.heads_group(name))
    ]
    in_rows = max((clues.regulators_in(labels[name]) for name in naming), default=0)
    in_columns = clues.regulators_in(columns)
    # A sample or two may share a gene's name, as WT1 does.
    enough = min(3, len(clues.regulators))
    if in_rows >= max(enough, 4 * in_columns + 1):
        return "rows"
    return "columns" if in_columns >= max(enough, 4 * in_rows + 1) else None


def _by_table(
    numbers: pd.DataFrame,
    labels: pd.DataFrame,
    names: pd.Series,
    facts: Callable[[], Findings],
) -> Axis | None:
    rows, columns = names.tolist(), list(map(str, numbers.columns))
    if heads_time(names.name):
        if not all(map(says.is_time, columns)):
            raise ValueError(
                f"{names.name!r} heads {quoted(rows)}, which are not times. Give them "
                "as numbers."
            )
        return "rows"
    is_screen = says.heads_design(names.name) and labels.shape[1] == 1
    # Target heads the perturbed genes in a screen, but the measured ones in qPCR.
    if is_screen and not set(rows).isdisjoint(columns):
        return "columns"
    may_head_header = heads_samples(names.name) and names.is_unique
    if not (is_screen or heads_genes(names.name)) and any(
        heads_time(name)
        or says.heads_design(name)
        or (says.heads_group(name) and not (name == names.name and may_head_header))
        for name in labels
    ):
        return "columns"
    axis = gene_axis(names.name, rows, columns, numbers).axis
    if axis != "rows" and (is_fact := facts().sure | facts().doubtful).any():
        # Annotation differs in level as genes do, and so may hide the genes.
        samples = numbers.loc[:, ~is_fact]
        bare = gene_axis(names.name, rows, list(map(str, samples.columns)), samples)
        return bare.axis if bare.axis != "rows" or samples.shape[1] > 1 else axis
    return axis
