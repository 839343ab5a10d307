"""`Expression`: validated measurements, the one form of data the library works on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from . import axes, designs
from .guides import Guides
from .matrices import Matrix, count_nonzero, dense, find_gaps, read_only, stacked
from .naming import a_few, count
from .series import is_list_of, series_times, stack_series
from .settings import require_type


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Expression:
    """Expression levels of genes, in independent samples or in time series.

    Args:
        values: [sample, gene]. With `times`, also [time, gene], [series, time, gene]
            or a list of [time, gene] of any lengths. A DataFrame supplies the names,
            and its column or index called "time" supplies the times. A SciPy sparse
            matrix stays sparse.
        genes: one name per gene; G1, G2, ... by default.
        times: one vector for all series, or one per series. Beside two-dimensional
            `values`, a new series starts wherever the times go back.
        design: [sample, gene], -1 where a gene was knocked down and +1 where raised.
            Also a DataFrame with some of the genes; "diagonal", if row i perturbs gene
            i; or each sample's gene by name: "A", "A+B", or None or "control". In a
            screen of single cells the names may be guides', or of unmeasured genes.
        samples: one label per sample.
        obs: a DataFrame that describes the samples. Its rows are matched by label if
            both sides have labels, and else by position.
        effect: "lower" or "raise": what every perturbation does to its gene. By
            default a matrix keeps its signs, and named genes are lowered.

    The attributes hold read-only copies: `values` as float64 [sample, gene], with
    series one after another, and `times` as one rising array per series. Sparse
    `values` are a `csc_array`, in float32 if that loses nothing. `design` is a float64
    `csc_array` if it or the values came sparse. `obs` is always a DataFrame.
    `guides` is None but for a screen of single cells.
    """

    values: Matrix
    genes: tuple[str, ...]
    times: tuple[np.ndarray, ...] | None
    design: Matrix | None
    samples: tuple[str, ...] | None
    obs: pd.DataFrame
    guides: Guides | None

    def __init__(
        self,
        values: Any,
        genes: Iterable[object] | None = None,
        times: Any = None,
        design: Any = None,
        *,
        samples: Iterable[object] | None = None,
        obs: pd.DataFrame | None = None,
        effect: designs.Effect | None = None,
    ) -> None:
        if isinstance(values, pd.DataFrame):
            values, frame_times = axes.split_off_times(values)
            times = frame_times if times is None else times
            axes.check_frame(values, trust_labels=genes is None)
            if genes is None and axes.has_labels(values.columns):
                genes = values.columns
            if samples is None and axes.has_labels(values.index):
                samples = values.index
        elif genes is None and is_list_of(values, ndim=2):
            genes = axes.shared_columns(values)
        matrix, lengths = stack_series(values, "values")
        fields = vars(self)  # The class is frozen, even to its own constructor.
        fields["values"] = matrix
        fields["genes"] = axes.gene_names(genes, matrix.shape)
        n_samples = matrix.shape[0]
        labels = axes.sample_labels(samples, n_samples)
        fields["obs"] = obs = axes.sample_table(obs, labels, n_samples)
        fields["samples"] = tuple(obs.index) if axes.has_labels(obs.index) else None
        fields["times"] = series_times(times, lengths, n_samples)
        if len(find_gaps(matrix)[0]):
            raise ValueError(
                f"{list_gaps(matrix, self.genes, self.samples)} Fill them in, or drop "
                "those genes or samples, as `read` does with its option `missing`."
            )
        guides = None
        if times is None and design is not None:
            design, guides = designs.by_guides(design, self.genes, self.samples)
        fields["design"] = matrix = self._checked_design(design, effect)
        if guides is not None:
            guides = guides._replace(sign=designs.sign_of(effect or "lower"))
        elif times is None and matrix is not None:
            guides = Guides.of_design(matrix, self.genes)
        fields["guides"] = guides

    def describe(self) -> str:
        """Say what the data is: "100 genes, 10 series of 21 points"."""
        parts = [count(len(self.genes), "gene"), self._describe_samples()]
        if self.guides is not None:
            how = "knocked down" if self.guides.sign < 0 else "raised"
            parts.append(f"{count(len(self.guides.targets), 'gene')} {how}")
        elif self.design is not None and count_nonzero(self.design).any():
            parts.append(designs.summary(self.design))
        return ", ".join(parts)

    def _describe_samples(self) -> str:
        if self.times is None:
            return count(self.values.shape[0], "sample")
        shortest, longest = min(map(len, self.times)), max(map(len, self.times))
        at_least = f"{shortest:,} to " if shortest < longest else ""
        points = at_least + count(longest, "point")
        return f"{len(self.times):,} series of {points}"

    def __repr__(self) -> str:
        return f"Expression({self.describe()})"

    def with_steady_states(self, states: "Expression") -> "Expression":
        """Add steady states to time series, each as a series of one point."""
        require_type("states", states, Expression, "an Expression")
        if self.times is None or set(states.genes) != set(self.genes):
            raise ValueError(
                "Steady states join time series of the same genes, but these are "
                f"{self.describe()} and {states.describe()}."
            )
        order = pd.Index(states.genes).get_indexer(list(self.genes))
        return Expression(
            stacked([self.values, states.values[:, order]]),
            self.genes,
            [*self.times, *np.zeros((states.values.shape[0], 1))],
            obs=pd.concat([self.obs, states.obs], ignore_index=True),
        )

    def to_frame(self) -> pd.DataFrame:
        """Return a dense copy as [sample, gene], indexed by time if there are times."""
        index: pd.Index | None = None
        if self.times is not None:
            index = pd.Index(np.concatenate(self.times), name="time")
        elif self.samples is not None:
            index = pd.Index(self.samples, name="sample")
        return pd.DataFrame(
            np.array(dense(self.values), float), index, list(self.genes)
        )

    def _checked_design(
        self, design: Any, effect: designs.Effect | None
    ) -> Matrix | None:
        if design is None:
            if effect is not None:
                raise ValueError("`effect` needs a `design` of perturbed genes.")
            return None
        matrix = designs.design_matrix(design, self.values, self.genes, self.samples)
        matrix = read_only(designs.directed(matrix, effect))
        # Over time a gene may overshoot, or lag behind its perturbation.
        if self.times is None:
            designs.check_direction(self.values, matrix)
        return matrix


def list_gaps(values: Matrix, genes: Sequence[str], samples: Any) -> str:
    """A sentence that says where values are missing or infinite."""
    rows, columns = find_gaps(values)
    cells = (
        f"{genes[gene]!r} in sample "
        f"{row + 1 if samples is None else repr(str(samples[row]))} "
        f"({values[row, gene]})"
        for row, gene in zip(rows, columns, strict=True)
    )
    return (
        f"The data has {count(len(rows), 'missing (NaN) or infinite value')}: "
        f"{a_few(cells, len(rows))}."
    )
