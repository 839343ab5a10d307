"""Read counts: how to know them, each sample's depth, and an even variance."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ..core.matrices import Matrix, is_sparse, map_nonzero, nonzero_entries
from .groups import coins

# With fewer genes, depth cannot be told from what the genes do to each other.
FEWEST_GENES = 10
_SHALLOW = 1 / 20  # A sample with this share of the usual reads has failed.
_LEAST_DISPERSION = 0.01
_SCALES = {"": None, "natural logs": np.e, "logs to base 2": 2, "logs to base 10": 10}
_TRIED, _SMALL_COUNT = 2**16, 50


def is_whole(values: Matrix) -> bool:
    """Whether non-negative values are whole numbers, and more than a few levels."""
    held = values.data if is_sparse(values) else values.ravel()
    pieces = (held[first : first + _TRIED] for first in range(0, len(held), _TRIED))
    return all((x == np.rint(x)).all() for x in pieces) and held.max(initial=0) > 2


def hidden_counts(values: Matrix) -> tuple[Matrix, str] | None:
    """The counts behind non-negative values that were logged, scaled or both.

    In a cell the least value that is not zero is one read, which gives its scale.
    """
    least = np.full(values.shape[0], np.inf)
    tried: list[tuple[np.ndarray, np.ndarray]] = []
    for rows, entries in nonzero_entries(values):
        np.minimum.at(least, rows, entries)
        step = 1 + len(rows) // _TRIED
        tried.append((rows[::step], entries[::step]))
    rows, entries = map(np.concatenate, zip(*tried, strict=True))
    # A step of rounding must not pass for one read.
    steps = np.log10(np.median(least)) + np.arange(7)
    is_coarse = any(
        np.allclose(entries, entries.round(n), 1e-6, 0)
        for n in np.flatnonzero(steps < 1)
    )
    for name, base in _SCALES.items():

        def linear(x: np.ndarray, base: float | None = base) -> np.ndarray:
            return np.expm1(x.clip(max=50) * np.log(base)) if base else x

        for scaled, unit in enumerate(
            [np.ones_like(least), linear(least)][: 2 - is_coarse]
        ):
            reads = linear(entries) / unit[rows]
            reads = reads[(reads < _SMALL_COUNT) & (entries > least[rows])]
            if len(reads) >= 50 and np.mean(abs(reads - np.rint(reads)) < 0.03) > 0.98:
                counts = map_nonzero(values, partial(_reads, linear, unit))
                kind = "scaled counts" if scaled else "counts"
                return counts, f"{name} of {kind}" if name else kind
    return None


def _reads(
    linear: Callable, unit: np.ndarray, rows: np.ndarray, x: np.ndarray
) -> np.ndarray:
    return np.rint(linear(x) / unit[rows])


def have_failed(amounts: np.ndarray) -> np.ndarray:
    """Which samples have next to nothing, given their reads or genes detected."""
    return amounts <= _SHALLOW * np.median(amounts[amounts > 0])


def fewest_detections(n_samples: int) -> int:
    """The samples in which a gene must be seen for it to be judged."""
    return int(np.clip(n_samples // 5, min(3, n_samples), 20))


class CountModel(NamedTuple):
    """Negative binomial counts, whose mean is a gene's level times a sample's depth."""

    depths: np.ndarray  # Size factors, with a mean of 1.
    levels: np.ndarray
    dispersion: float  # Of a typical gene.
    shares: np.ndarray  # Each gene's say in the depths.
    totals: np.ndarray  # Each sample's reads.

    @classmethod
    def of(cls, counts: Matrix) -> Self:
        """Fit the depths to the genes that vary least, so that markers have no say."""
        n, levels = counts.shape[0], counts.sum(0, dtype=float) / counts.shape[0]
        squares = map_nonzero(counts, lambda _, x: x * x)
        means, votes = levels.clip(1e-12), levels / (1 + levels)
        weights = 1 / (1 + levels)
        for _ in range(5):
            depths = _times(counts, weights)
            depths = (depths / depths.mean()).clip(1e-3)
            # The variance over the mean, which is 1 for Poisson counts.
            fano = (_times(squares.T, 1 / depths) / means - n * means) / max(n - 1, 1)
            dispersion = max(_median((fano - 1) / means, votes), _LEAST_DISPERSION)
            usual, used = 1 + dispersion * levels, weights
            spread = np.maximum(fano, usual)
            weights = np.minimum(1, 2 * usual / spread) / spread
        shares, totals = used * levels / (used @ levels), counts.sum(1, dtype=float)
        return cls(depths, levels, dispersion, shares, totals)

    def of_units(self, units: np.ndarray) -> Self:
        """For the means of these groups of samples."""
        depths = np.bincount(units, self.depths) / np.bincount(units)
        return self._replace(depths=depths, totals=np.bincount(units, self.totals))

    def jitter(self, logs: Matrix, variances: np.ndarray) -> tuple[np.ndarray, ...]:
        """A second error in the depths, as its sign by sample and its size by gene.

        Depths that are fitted to the genes make these correlate negatively, as shares
        of a whole do. An independent error of the same size cancels that.
        """
        slopes = 1 - 2 ** -(logs.sum(0, dtype=float) / logs.shape[0])
        says = self.shares / slopes.clip(1e-12)
        error = np.sqrt(says**2 @ variances).clip(1e-12)
        return coins(self.totals), says * variances / error

    @property
    def pseudocount(self) -> float:
        """What evens the variance of the logs (Ahlmann-Eltze and Huber 2023)."""
        return max(1.0, 1 / (4 * self.dispersion))

    def logs(self, counts: Matrix) -> Matrix:
        """Logs to base 2 of the counts at an even depth. Zero stays zero."""
        gain = 1 / (self.depths * self.pseudocount)
        return map_nonzero(counts, lambda rows, x: np.log2(1 + x * gain[rows]))

    def weights(self, genes: np.ndarray, power: float) -> np.ndarray:
        """A power of each log's precision, over its gene's at the usual depth."""
        excess = self.dispersion * self.levels[genes]
        weights = np.add.outer(1 / self.depths, excess)
        np.divide(1 + excess, weights, out=weights)
        weights **= power
        return weights


def fold_changes(counts: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """log2 of a screen's counts over unperturbed levels, as far as the reads bear out.

    A change is at most its signed root deviance times the gene's usual error. So a zero
    or a shallow sample gives no larger changes by chance than any other does.
    """
    model, usual = CountModel.of(counts), np.broadcast_to(levels, counts.shape).mean(0)
    scale = _median(model.levels / usual.clip(1e-9), usual.clip(1e-9, 100))
    expected = (scale * model.depths[:, None] * levels).clip(1e-9)
    # Most genes do not respond, so the median squared residual shows the dispersion.
    trials = np.geomspace(1e-4, 10, 21)
    residuals, means = (x[:, usual >= np.median(usual)] for x in (counts, expected))
    residuals = (residuals - means) ** 2 / means
    fits = (np.median(residuals / (1 + trial * means)) < 0.455 for trial in trials)
    size = 1 / next((t for t, fit in zip(trials, fits, strict=True) if fit), trials[-1])
    deviance = 2 * (
        counts * np.log(counts.clip(1e-9) / expected)
        - (counts + size) * np.log((counts + size) / (expected + size))
    )
    deviance /= 1 + 1 / (6 * expected.clip(0.5))  # Bartlett's, for small means.
    error = np.sqrt(1 / (scale * usual + 0.5) + 1 / size)
    change = np.log((counts + 0.5) / (expected + 0.5))
    bound = np.sqrt(deviance.clip(0)) * error
    # A few reads take so few values that their noise cannot be measured from them.
    bound[(scale * usual < 2) & (deviance < 4**2)] = 0
    return change.clip(-bound, bound) / np.log(2)


def _median(x: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(x, 0.5, weights=weights, method="inverted_cdf"))


def _times(matrix: Matrix, vector: np.ndarray) -> np.ndarray:
    """A product in the matrix's precision, as SciPy would otherwise copy it."""
    return (matrix @ vector.astype(matrix.dtype)).astype(float)
