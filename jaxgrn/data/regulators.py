"""`regulators` and `targets`: lists from elsewhere, which fit the data only in part."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from contextlib import nullcontext, suppress
from itertools import product
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..core.labels import heads_genes, matcher
from ..core.matrices import is_sparse
from .edge_files import names_edges
from .files import about, is_path
from .gene_lists import less_numbering, listed_table, names_in, tabulated
from .tables import open_table

LISTS = "regulators", "targets"  # These may name genes that the data lacks.
_heads_factors = matcher(r"regulator|tf|transcription[ _.]factor")
# Annotation that is often spelt like a gene, as are the families MYB and SRF.
_heads_lookalikes = matcher(r".*(family|domain|dbd|class|alias|synonym).*")
_VERSION = re.compile(r"(?i)(?<=^ENS)([A-Z]*\d+)\.\d+$")


def is_table(names: Any) -> bool:
    """Whether `names` is a DataFrame or a file; text may also be one gene's name."""
    if isinstance(names, str):
        with suppress(OSError, RuntimeError):  # Not every name can be a path.
            return Path(names).expanduser().is_file()
    return isinstance(names, os.PathLike | pd.DataFrame)


def _as_table(names: Any, role: str) -> pd.DataFrame:
    """The cells of a file or a DataFrame, as text."""
    if is_path(names):
        with open_table(names) as (text, layout):
            return listed_table(text, layout)
    if names.empty:
        raise ValueError(f"`{role}` is empty. Name some genes, or pass None for all.")
    if names.index.dtype.kind not in "iu":
        names = names.reset_index(allow_duplicates=True)
    cells = names.convert_dtypes().astype(object).where(names.notna(), "")
    return less_numbering(cells.map(lambda x: str(x).strip()).rename(columns=str))


def possible_names(regulators: Any) -> list[str]:
    """Whatever in `regulators` may name a gene, before the genes are known."""
    if not is_table(regulators):
        is_empty = regulators is None or (
            isinstance(regulators, Sized) and not len(regulators)
        )
        names = [] if is_empty else flat(regulators, "regulators")
        return [name for name in names if isinstance(name, str)]
    table = _as_table(regulators, "regulators")
    cells = pd.Series(table.to_numpy().ravel(), dtype=object)
    # Beside names, numbers are more often scores than ids.
    names = cells if table.shape[1] == 1 else cells[~cells.str.fullmatch(r"[\d.]*")]
    return names.unique().tolist()


def best_column(source: Any, genes: Sequence[str], role: str) -> list[str]:
    """The names in whichever column of a file or DataFrame holds the most genes."""
    table, find = _as_table(source, role), Finder(genes)
    with about(source) if is_path(source) else nullcontext():
        if table.shape[1] == 1 and not find(names := names_in(table, 0)):
            table = _split_at_spaces(table, names)
        listed = [names_in(table, column) for column in range(table.shape[1])]
        if not listed:
            raise ValueError(f"`{role}` lists no genes.")
        best = max(range(len(listed)), key=lambda column: len(find(listed[column])))
        if len(listed) > 1 and _holds_edges(table, best, find):
            _refuse_network(role, "an edge table or a matrix")
    return listed[best]


def _split_at_spaces(table: pd.DataFrame, lines: list[str]) -> pd.DataFrame:
    rows = [line.replace('"', "").split() for line in [table.columns[0], *lines]]
    is_table = rows[1:] and all(len(row) > 1 for row in rows[1:])
    return tabulated(list(filter(None, rows))) if is_table else table


def _holds_edges(table: pd.DataFrame, best: int, find: "Finder") -> bool:
    """Whether genes stand beside other genes, rather than beside their annotation."""
    n_genes_on_top = len(set(find([*table.columns, *table.iloc[0]]).values()))
    if names_edges(table.columns) or n_genes_on_top > max(2, table.shape[1] / 2):
        return True
    if _fans_out(table):
        return True
    own = table.iloc[:, best]
    for column, (heading, other) in enumerate(table.items()):
        differs = (own.str.casefold() != other.str.casefold()) & (other != "")
        if differs.mean() < 0.5 or _heads_lookalikes(heading):
            continue
        # Numbers are scores, unless they are Entrez ids in the first two columns.
        if max(column, best) > 1 and other.str.fullmatch(r"[\d.]*").all():
            continue
        ours, theirs = set(own[differs]), set(other[differs])
        # Regulators are also targets, which shows even if few of them were measured.
        is_shared = 2 * len(ours & theirs) >= min(len(ours), len(theirs))
        if is_shared or 2 * len(find(theirs)) >= len(theirs):
            return True
    return False


def _fans_out(table: pd.DataFrame) -> bool:
    """Whether regulators have several genes each, be they named in different ways."""
    sources = [cells for name, cells in table.items() if _heads_factors(name)]
    genes = [cells for name, cells in table.items() if heads_genes(name)]
    return any(
        # A column called TF may also say yes or no.
        3 < source.nunique() < len(set(zip(source, gene, strict=True))) / 2
        for source, gene in product(sources, genes)
    )


def flat(names: Any, role: str) -> list[Any]:
    """One name or position after another; edges would look as if they were used."""
    if role in LISTS and isinstance(names, Mapping):
        _refuse_network(role, "a dictionary")
    if role in LISTS and (hasattr(type(names), "edges") or is_sparse(names)):
        _refuse_network(role, "a network")
    if hasattr(names, "__array__"):
        array = np.asarray(names)
        is_edges = role in LISTS and (
            array.shape[1:] == (2,) or np.squeeze(array).ndim > 1
        )
        names = (array if is_edges else array.ravel()).tolist()
    names = list(names) if _is_several(names) else [names]
    if not names:
        raise ValueError(f"`{role}` is empty. Name some genes, or pass None for all.")
    if role in LISTS and any(map(_is_several, names)):
        _refuse_network(role, "pairs or rows of a table")
    if any(isinstance(name, bool | np.bool_) for name in names):
        raise ValueError(
            f"`{role}` takes names or positions, not a mask; use `np.flatnonzero`."
        )
    return names


def _is_several(names: Any) -> bool:
    return isinstance(names, Iterable) and not isinstance(names, str)


def _refuse_network(role: str, what: str) -> NoReturn:
    ends = "targets" if role == "targets" else "sources"
    raise ValueError(
        f"`{role}` takes a list of genes, not {what}: no prior network is used. To "
        f"keep just its {ends}, pass their names alone, in a list or one to a line."
    )


class Finder:
    """Finds names among genes, with or without Ensembl's versions."""

    def __init__(self, genes: Sequence[str]) -> None:
        self._exact = {gene: column for column, gene in enumerate(genes)}
        self._unversioned = _unambiguous(genes, _less_version)
        self._folded = _unambiguous(genes, _folded)

    def __call__(self, names: Iterable[str]) -> dict[str, int]:
        """The column of each name that has one."""
        names = list(dict.fromkeys(names))
        strict = self.in_same_case(names)
        loose = {n: self._folded[k] for n in names if (k := _folded(n)) in self._folded}
        # Only a list in another species' style is folded: in flies, dl is not Dl.
        found = loose | strict if 10 * len(strict) <= len(loose) else strict
        return {name: found[name] for name in names if name in found}

    def in_same_case(self, names: Iterable[str]) -> dict[str, int]:
        pairs = (
            (name, self._exact.get(name, self._unversioned.get(_less_version(name))))
            for name in names
        )
        return {name: column for name, column in pairs if column is not None}


def _less_version(name: str) -> str:
    return _VERSION.sub(r"\1", name)


def _folded(name: str) -> str:
    return _less_version(name).casefold()


def _unambiguous(genes: Sequence[str], key: Callable[[str], str]) -> dict[str, int]:
    keys = list(map(key, genes))
    uses = Counter(keys)
    return {name: column for column, name in enumerate(keys) if uses[name] == 1}
