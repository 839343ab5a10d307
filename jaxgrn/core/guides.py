"""A screen of single cells: the gene that each cell's guide targets."""

import re
from collections.abc import Container, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from .labels import is_control, matcher
from .matrices import Matrix

CONTROL, UNASSIGNED, SEVERAL = -1, -2, -3
_FEWEST_CELLS, _FEWEST_CONTROLS = 10, 20

is_blank = matcher(r"|-|n/?a|nan|none")
_is_unassigned = matcher(
    r"un(assigned|known|determined|labell?ed)|(no|not)[ _.-]?"
    r"(guide|s?grna|call|assigned|detected)s?"
    r"|negative|ambiguous|doublet|multiplet|multiple|\*"
)
_is_inert = matcher(
    r"(neg[ _.-]?ctrl|neg|nt|scr|no[ _.-]?(target|site)|aavs1|intergenic|lacz|e?gfp"
    r"|luc(iferase)?|safe([ _.-]?(harbou?r|target\w*))?)[ _.-]*\d*|.*non[ _.-]?target.*"
)
# How the names of guides, siRNAs and shRNAs begin and end.
_PREFIX = re.compile(r"^(?:(?i:s?grna|guide|s[gih])[ _.-]|s[gih](?=[A-Z]))")
_SUFFIX = re.compile(
    r"(?:[ _.-]?(?:sg|g|gRNA|sgRNA|guide)[ _.-]?\d+|[ _.-](?:s[ih]|rep)?\d+|_[+-]_.*"
    r"|_[ACGT]{15,}|[ _.-](?i:k[do]))$"
)
_JOINS = re.compile(r"(?<!_)\+|[|;,]")


class Guides(NamedTuple):
    """What each cell of a screen perturbs. A target need not have been measured."""

    targets: tuple[str, ...]
    cells: np.ndarray  # The number of each one's target, or one of the codes above.
    sign: float = -1.0  # Whether a guide lowers or raises its target.
    controls: tuple[str, ...] = ()  # What they were called, unless that is blank.

    @classmethod
    def of_targets(
        cls, hits: Sequence[tuple[str, ...] | None], any_size: bool = False
    ) -> Self | None:
        """From each cell's targets. None if this is no screen of single cells."""
        targets = sorted({hit[0] for hit in set(hits) if hit and len(hit) == 1})
        codes: dict[Any, int] = {(name,): code for code, name in enumerate(targets)}
        codes |= {(): CONTROL, None: UNASSIGNED}
        cells = np.array([codes.get(hit, SEVERAL) for hit in hits], int)
        return cls(tuple(targets), cells) if _are_cells(cells, any_size) else None

    @classmethod
    def of_labels(
        cls, labels: Sequence[Any], hits: Sequence[tuple[str, ...] | None]
    ) -> Self | None:
        """From each cell's label, and its targets as `guide_targets` gives them."""
        names = {
            str(x).strip() for x, hit in zip(labels, hits, strict=True) if hit == ()
        }
        controls = sorted(name for name in names - {"<NA>"} if not is_blank(name))
        guides = cls.of_targets(hits)
        return guides and guides._replace(controls=tuple(controls))

    @classmethod
    def of_design(
        cls, design: Matrix, genes: Sequence[str], any_size: bool = False
    ) -> Self | None:
        rows, columns = design.nonzero()
        strengths = np.unique(design[rows, columns] if len(rows) else [])
        if len(strengths) != 1:  # Doses, or both directions.
            return None
        hits: list[tuple[str, ...]] = [()] * design.shape[0]
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            hits[row] += (genes[column],)
        guides = cls.of_targets(hits, any_size)
        return guides and guides._replace(sign=float(np.sign(strengths[0])))

    def fit(self, genes: Sequence[str]) -> bool:
        """Whether a design over these genes says all that the guides do."""
        return set(genes).issuperset(self.targets) and UNASSIGNED not in self.cells

    def rows(self, chosen: np.ndarray) -> Self:
        return self._replace(cells=self.cells[chosen])


def guide_targets(
    labels: Sequence[Any], genes: Container[str]
) -> list[tuple[str, ...] | None]:
    """Each cell's targets, from names of genes or guides; None if it has no guide."""
    codes, distinct = pd.factorize(np.array(labels, object), use_na_sentinel=False)
    texts = ["" if pd.isna(label) else str(label).strip() for label in distinct]
    parts = [[t] if t in genes else [*map(str.strip, _JOINS.split(t))] for t in texts]
    gene_of = _genes_of_guides({name for names in parts for name in names}, genes)
    # Beside cells that are called controls, a blank means that no guide was found.
    named = any(not any(map(gene_of.get, x)) and not is_blank(x[0]) for x in parts)

    def targets(text: str, names: list[str]) -> tuple[str, ...] | None:
        if text not in genes and (_is_unassigned(text) or (named and is_blank(text))):
            return None
        return tuple(dict.fromkeys(filter(None, map(gene_of.get, names))))

    hits = list(map(targets, texts, parts))
    return [hits[code] for code in codes]


def stem(name: str) -> str:
    """A reagent's name, less whatever is not its gene's."""
    return _SUFFIX.sub("", _PREFIX.sub("", name))


def _genes_of_guides(names: set[str], genes: Container[str]) -> dict[str, str]:
    """The gene behind each name, or "" for a control."""

    def controls(name: str) -> bool:
        return name not in genes and (is_control(name) or _is_inert(name))

    stems = {name: stem(name) for name in names}
    inert = {n for n in names if controls(n) or (n not in genes and controls(stems[n]))}
    others = {name for name in names - inert if not _is_unassigned(name)}
    # NKX2-1 is a gene, so an ending numbers a guide only if most names have one.
    cut = {name for name in others if name not in genes and stems[name] != name}
    numbered = len(cut) >= 0.8 * len(others) and len(set(map(stems.get, cut))) > 1
    return dict.fromkeys(inert, "") | {
        name: stems[name]
        if name in cut and (numbered or stems[name] in genes)
        else name
        for name in names - inert
    }


def _are_cells(cells: np.ndarray, any_size: bool) -> bool:
    """Whether there are controls, and many samples with one target each."""
    sizes = np.bincount(cells[cells >= 0])
    n_controls = np.sum(cells == CONTROL)
    if not n_controls or sizes.sum() <= np.sum(cells == SEVERAL):
        return False
    return any_size or bool(
        np.median(sizes) >= _FEWEST_CELLS and n_controls >= _FEWEST_CONTROLS
    )
