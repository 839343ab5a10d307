"""Taking covariates out of genes, one dense block at a time."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from ..core.matrices import Matrix, blocks, columns, is_sparse
from .counts import CountModel
from .groups import less_means, means, n_groups

_EXPLAINED = 1e-10  # A gene with this share of its variance left is flat.


@dataclasses.dataclass(frozen=True)
class Correction:
    """Subtracts each stratum's mean, and the fit to any numeric covariates.

    Residuals of k numeric covariates have k fewer degrees of freedom than their
    shuffles, which would make p too small. So they are reflected until k samples, the
    pivots, are zero, and the nulls leave those in place (Theil 1965). That changes no
    inner product.
    """

    strata: np.ndarray
    basis: np.ndarray  # [sample, k]: orthonormal, and centred in each stratum.
    pivots: np.ndarray
    spread: np.ndarray  # [sample, pivot]: what a pivot's residual adds to each sample.
    counts: CountModel | None = None  # Shallow samples are noisier, and weigh less.
    power: float = 0.5  # Of the precision. An edge takes it from both of its genes.
    jitter: tuple[np.ndarray, ...] = ()  # From `CountModel.jitter`.

    @classmethod
    def of(cls, strata: np.ndarray, numbers: np.ndarray, reflect: bool = True) -> Self:
        basis = basis_of(numbers, strata)
        pivots = _pivots(basis, strata) if reflect else np.zeros(0, int)
        if not len(pivots):
            return cls(strata, basis, pivots, np.zeros((len(strata), 0)))
        marks = np.equal.outer(np.arange(len(strata)), pivots).astype(float)
        axes, lengths = np.linalg.qr(less_means(marks, strata))
        left, cosines, right = np.linalg.svd(axes.T @ basis)
        mirrors = (axes @ left + basis @ right.T) / (1 + cosines)
        return cls(strata, basis, pivots, -mirrors @ left.T @ np.linalg.inv(lengths).T)

    @property
    def freedom(self) -> int:
        """The degrees of freedom that are left."""
        return len(self.strata) - n_groups(self.strata) - self.basis.shape[1]

    @property
    def exchangeable(self) -> np.ndarray:
        """The groups within which corrected samples may trade places."""
        groups = self.strata.copy()
        groups[self.pivots] = n_groups(groups) + np.arange(len(self.pivots))
        return groups

    def reordered(self, order: np.ndarray) -> Self:
        """For the samples in another order."""
        counts = self.counts and self.counts._replace(depths=self.counts.depths[order])
        return dataclasses.replace(
            self,
            strata=self.strata[order],
            basis=self.basis[order],
            pivots=np.argsort(order)[self.pivots],
            spread=self.spread[order],
            counts=counts,
            jitter=self.jitter and (self.jitter[0][order], self.jitter[1]),
        )

    def __call__(self, values: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """Correct the dense columns of these genes, in place."""
        fits, terms, last_fits, last_terms = self._operators
        if self.counts is not None:
            values -= terms @ np.vstack([fits @ values, -self.jitter[1][genes]])
            if self.power:
                values *= self.counts.weights(genes, self.power)
        values -= last_terms @ (last_fits @ values)
        return values

    @cached_property
    def _operators(self) -> tuple[Matrix, ...]:
        """From values to their coefficients, and back: with jitter, and with pivots."""
        from scipy import sparse

        def joined(stack: Callable, *parts: Matrix) -> Matrix:
            return stack([sparse.csr_array(part) for part in parts], format="csr")

        same = sparse.eye_array(len(self.strata), format="csr")
        averages = means(same, self.strata)
        fits = joined(sparse.vstack, averages, self.basis.T)
        terms = joined(sparse.hstack, averages.T.sign(), self.basis)
        at_pivots = same[self.pivots] - terms[self.pivots] @ fits
        return (
            fits,
            joined(sparse.hstack, terms, *(x[:, None] for x in self.jitter[:1])),
            joined(sparse.vstack, fits, at_pivots),
            joined(sparse.hstack, terms, -self.spread),
        )

    def variances(self, values: Matrix, genes: np.ndarray) -> np.ndarray:
        """What the covariates leave of each gene's variance; 0 if only rounding."""
        sizes, found = np.bincount(self.strata), [np.zeros(0)]
        averages = self._operators[0][: len(sizes)].tocsc()
        for block in blocks(values, genes):
            if is_sparse(values):
                x = values[:, block].astype(float)
            else:
                x = columns(values, block) - values[:1, block]
            total, centres = (x * x).sum(0), averages @ x
            fitted = sizes @ (centres * centres) + ((x.T @ self.basis) ** 2).sum(1)
            found.append(np.where(fitted < (1 - _EXPLAINED) * total, total - fitted, 0))
        return np.concatenate(found) / max(self.freedom, 1)


def basis_of(numbers: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Orthonormal columns for all that `numbers` vary by within strata."""
    if not numbers.size:
        return numbers
    lengths = np.linalg.norm(numbers - numbers.mean(0), axis=0)
    varying = lengths > 1e-9 * np.linalg.norm(numbers, axis=0)
    centred = less_means(numbers[:, varying] / lengths[varying], strata)
    vectors, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    return vectors[:, sizes > 1e-7]


def _pivots(basis: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Samples with the most leverage, none of which is the last of its stratum."""
    left, pivots = np.bincount(strata), list[int]()
    for _ in range(basis.shape[1]):
        leverage = np.where(left[strata] > 1, (basis**2).sum(1), -1)
        leverage[pivots] = -1
        pivots.append(pivot := int(leverage.argmax()))
        left[strata[pivot]] -= 1
        row = basis[pivot] / np.linalg.norm(basis[pivot]).clip(1e-12)
        basis = basis - np.outer(basis @ row, row)
    return np.array(pivots, int)
