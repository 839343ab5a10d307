"""`Draft`: data on its way from a file to an `Expression`, gaps and all."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..core.designs import Effect
from ..core.expression import Expression
from ..core.matrices import Matrix
from ..core.naming import did_you_mean, quoted


@dataclass(frozen=True)
class Draft:
    """Measurements as [sample, gene], and whatever is known about each sample.

    Attributes:
        values: dense, or sparse as CSR or CSC.
        notes: the columns that describe the samples, such as their condition.
        series: for each sample, the number of its series.
        guides: in a screen of single cells, each one's label, and their `effect`.
        transposed: whether the file had the genes in rows.
    """

    values: Matrix
    genes: Any = None
    samples: np.ndarray | None = None
    notes: pd.DataFrame = field(default_factory=pd.DataFrame)
    series: np.ndarray | None = None
    times: np.ndarray | None = None
    design: Matrix | None = None
    guides: np.ndarray | None = None
    effect: Effect | None = None
    transposed: bool = False

    @property
    def n_samples(self) -> int:
        return self.values.shape[0]

    def headed(self, fits: Callable[[object], bool]) -> list[str]:
        """The columns of `notes` whose heading fits."""
        return list(filter(fits, self.notes.columns))

    def column(self, name: str) -> pd.Series:
        """A column of `notes`, or for "labels" the samples' own labels."""
        if name in self.notes:
            return self.notes[name]
        if name == "labels" and self.samples is not None:
            return pd.Series(self.samples, name=name)
        known = list(map(str, self.notes.columns))
        raise ValueError(
            f"found no column or file {name!r}{did_you_mean(name, known)}. Columns "
            f"of labels: {quoted(known) or 'none'}."
        )

    def rows(self, chosen: np.ndarray) -> Self:
        """Keep the samples at these positions, in this order."""
        names = "values", "samples", "series", "times", "design", "guides"
        kept = {
            name: array[chosen]
            for name in names
            if (array := getattr(self, name)) is not None
        }
        notes = self.notes.reindex(chosen).reset_index(drop=True)
        return replace(self, notes=notes, **kept)

    def courses(self) -> list[np.ndarray]:
        """The positions of each series' samples, once the series are in order."""
        assert self.series is not None
        starts = np.flatnonzero(np.diff(self.series)) + 1
        return np.split(np.arange(self.n_samples), starts)

    def finish(self, effect: Effect | None) -> Expression:
        times = None if self.times is None else [self.times[i] for i in self.courses()]
        # A column with no heading holds the samples' labels, or numbers the rows.
        headings = self.notes.columns
        obs = self.notes.loc[:, (headings != "") & ~headings.duplicated()]
        by_guides = self.guides is not None and times is None
        return Expression(
            self.values,
            self.genes,
            times,
            list(self.guides) if by_guides else self.design,  # type: ignore[arg-type]
            samples=self.samples,
            obs=None if obs.empty else obs,
            effect=effect or (self.effect if by_guides else None),
        )
