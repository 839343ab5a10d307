"""The options of `read` that bear on how a file is opened."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from ..core.labels import Axis
from ..core.naming import quoted
from ..core.settings import is_several, require_type
from .clues import Clues
from .sheets import Sheet

Names = str | Sequence[str]

WORDS = "diagonal", "labels", "none"  # Never the names of files.


@dataclass(frozen=True)
class Options:
    """As `read` takes them, but with the sample sheet read."""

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
    pseudotime: Any
    keep: Names | None
    obs: Sheet | None
    regulators: Any

    def __post_init__(self) -> None:
        require_type("header", self.header, bool | np.bool_ | None, "True or False")
        if self.decimal is not None and str(self.decimal) not in (".", ","):
            raise ValueError(f"`decimal` must be '.' or ',', got {self.decimal!r}.")
        if not (isinstance(self.series, Integral | None) or np.iterable(self.series)):
            raise TypeError("`series` must be a whole number, lengths or columns.")
        for option in "variable", "ignore", "keep":
            for name in _listed(getattr(self, option)):
                require_type(option, name, str, "a name or a list of names")

    @property
    def columns(self) -> set[str]:
        """The columns that an option names, and which are thus not measurements."""
        single = names_in([self.times, self.design, self.pseudotime])
        return {*names_in(self.ignore), *names_in(self.series), *single}.difference(
            WORDS
        )

    @property
    def clues(self) -> Clues:
        return Clues(
            self.obs,
            frozenset(name.strip() for name in names_in(self.regulators)),
            frozenset(names_in(self.keep)),
            frozenset(names_in(self.ignore)),
            None if self.genes is None else len(self.genes),
        )

    def refuse(self, kind: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"`{name}` does not apply to {kind}. Leave it out.")


def _listed(option: Any) -> list[Any]:
    if option is None:
        return []
    return [*option] if is_several(option) else [option]


def names_in(option: Any) -> list[str]:
    return [item for item in _listed(option) if isinstance(item, str)]


def one_name(variable: Any) -> str | None:
    if len(names := names_in(variable)) > 1:
        raise ValueError(f"`variable` takes one name here, not {quoted(names)}.")
    return names[0] if names else None


def is_file(name: str) -> bool:
    return Path(name).expanduser().is_file()
