"""`Clues`: what the user gave beside a table, as evidence of what the table means."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..core.labels import count_up
from .sheets import Sheet

_VERSION = re.compile(r"(?<=\d{5})\.\d+$")


@dataclass(frozen=True)
class Clues:
    """Evidence of which labels are genes and which are samples.

    Attributes:
        sheet: the sample sheet.
        regulators: the names of some genes.
        keep: columns or rows that are measurements, however they look.
        ignore: rows to leave out, with genes in rows.
        n_genes: how many gene names were given.
    """

    sheet: Sheet | None = None
    regulators: frozenset[str] = frozenset()
    keep: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()
    n_genes: int | None = None

    def regulators_in(self, labels: Iterable[object]) -> int:
        """How many regulators are among these labels, but for case and version."""
        if not self.regulators or count_up(names := list(map(str, labels))):
            return 0
        return len(self._regulator_keys.intersection(map(_key, names)))

    @cached_property
    def _regulator_keys(self) -> set[str]:
        return set(map(_key, self.regulators))


def _key(name: str) -> str:
    return _VERSION.sub("", name.strip()).casefold()
