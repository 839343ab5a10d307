"""From what was measured to levels: counts are logged, and what failed is left out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.expression import Expression
from ..core.guides import Guides
from ..core.matrices import Matrix, columns, count_nonzero, extremes, nonzero_entries
from ..core.naming import lookup
from ..core.samples import varies
from . import counts, depth
from .groups import crossed

_CHOICES = {name: name for name in ("auto", "counts", "none")}


@dataclass(frozen=True)
class Measurements:
    """The samples that are kept, with all that is known of each."""

    values: Matrix
    obs: pd.DataFrame
    times: tuple[np.ndarray, ...] | None
    design: Matrix | None
    guides: Guides | None

    @classmethod
    def of(cls, data: Expression) -> "Measurements":
        return cls(data.values, data.obs, data.times, data.design, data.guides)

    @property
    def labels(self) -> pd.DataFrame:
        """`obs`, less any column that gave the times."""
        if self.times is None:
            return self.obs
        times = crossed(np.concatenate(self.times))
        codes = {name: pd.factorize(column)[0] for name, column in self.obs.items()}
        return self.obs.drop(columns=[n for n in codes if (codes[n] == times).all()])

    def reordered(self, order: np.ndarray) -> "Measurements":
        """These samples in this order, with no times."""
        design = None if self.design is None else self.design[order]
        guides = self.guides and self.guides.rows(order)
        return Measurements(
            self.values[order], self.obs.iloc[order], None, design, guides
        )

    def rows(self, kept: np.ndarray) -> "Measurements":
        """Those of a mask."""
        if kept.all():
            return self
        rows, times = np.flatnonzero(kept), self.times
        if times is not None:
            masks = np.split(kept, np.cumsum(list(map(len, times)))[:-1])
            times = tuple(t[m] for t, m in zip(times, masks, strict=True) if m.any())
        return replace(self.reordered(rows), times=times)


def as_counts(data: Measurements, normalize: Any) -> tuple[Measurements, str | None]:
    """The data as counts, if they are that in any form, and what form it was."""
    normalize, values = lookup(normalize, _CHOICES, "`normalize`"), data.values
    is_negative = normalize != "none" and values.min() < 0
    if normalize == "counts":
        if is_negative or not values.max() > 0:
            raise ValueError(
                "normalize='counts' needs values of 0 or more, and some above 0. If "
                "these are logs or ratios, leave `normalize` out."
            )
        return data, "counts"
    if normalize == "none" or is_negative or values.shape[1] < counts.FEWEST_GENES:
        return data, None
    if not 0 < values.max() < 2**53:
        return data, None
    if counts.is_whole(values):
        return data, "counts"
    has_zeros = count_nonzero(values).mean() < 0.95 * values.shape[0]
    if has_zeros and (found := counts.hidden_counts(values)):
        return replace(data, values=found[0]), found[1]
    some = columns(values, depth.surveyed_genes(values, moving(values)))
    if some.size and depth.looks_linear(some) and not has_failed(data, False).all():
        logs = np.log1p(some[~has_failed(data, False)])
        if depth.is_shared(logs, np.zeros(len(logs), int)) and jumps(data, some.sum(1)):
            return data, "amounts that vary in depth"
        if data.times is None and data.design is None and depth.are_abundances(some):
            return data, "amounts such as TPM"
    return data, None


def has_failed(data: Measurements, are_counts: bool) -> np.ndarray:
    """The samples with next to no reads, or next to no genes detected."""
    values, none = data.values, np.zeros(data.values.shape[0], bool)
    if are_counts:
        return counts.have_failed(values.sum(1, dtype=float))
    if values.min() < 0 or values.shape[1] < counts.FEWEST_GENES:
        return none
    detected = sum(
        np.bincount(rows, minlength=len(none)) for rows, _ in nonzero_entries(values)
    )
    if np.median(detected) < counts.FEWEST_GENES:
        return none
    failed = counts.have_failed(np.asarray(detected))
    if data.times is not None:  # A simulated series may start from nothing.
        starts = np.cumsum([0, *map(len, data.times[:-1])])
        failed[starts] &= not failed[starts].all()
    return failed


def jumps(data: Measurements, amount: np.ndarray) -> bool:
    """Whether an amount may be depth. In series, a shared response changes smoothly."""
    if data.times is None:
        return True
    parts = np.split(amount, np.cumsum(list(map(len, data.times)))[:-1])
    steps = np.concatenate([np.diff(part) for part in parts])
    return len(steps) > 1 and np.median(abs(steps)) > 0.6 * amount.std()


def moving(values: Matrix) -> np.ndarray:
    return varies(np.stack(extremes(values)))
