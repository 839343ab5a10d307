"""[sample, gene] matrices, dense or sparse. SciPy is imported only for sparse ones."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .limits import require_room

Matrix: TypeAlias = Any  # An ndarray or a `scipy.sparse.csc_array`.

_BLOCK_VALUES = 2**20


def is_sparse(x: object) -> bool:
    """Whether `x` is a SciPy sparse array or matrix, of any format."""
    return hasattr(type(x), "tocsc")


def columns(matrix: Matrix, genes: np.ndarray) -> np.ndarray:
    """These columns, in any order, as a new C-ordered float64 [sample, gene]."""
    genes = np.asarray(genes, np.intp)
    if is_sparse(matrix):
        return matrix[:, genes].astype(np.float64, copy=False).toarray(order="C")
    return matrix.take(genes, axis=1).astype(np.float64, order="C", copy=False)


def blocks(matrix: Matrix, genes: np.ndarray) -> Iterator[np.ndarray]:
    """Split `genes` into runs whose columns are small enough to hold dense."""
    step = max(1, _BLOCK_VALUES // matrix.shape[0])
    return (genes[first : first + step] for first in range(0, len(genes), step))


def extremes(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's lowest and highest value, in float64."""
    if not is_sparse(matrix):
        return matrix.min(axis=0).astype(float), matrix.max(axis=0).astype(float)
    matrix = matrix.tocsc()
    counts = np.diff(matrix.indptr)
    starts, has_zeros = matrix.indptr[:-1][counts > 0], counts < matrix.shape[0]
    low, high = np.zeros((2, len(counts)))
    for bound, pick in (low, np.minimum), (high, np.maximum):
        bound[counts > 0] = pick.reduceat(matrix.data, starts)
        pick(bound, 0, out=bound, where=has_zeros)
    return low, high


def count_nonzero(matrix: Matrix) -> np.ndarray:
    """For each gene, the number of samples in which it is not 0."""
    if is_sparse(matrix):
        return np.diff(matrix.tocsc().indptr).astype(int)
    return np.count_nonzero(matrix, axis=0)


def nonzero_entries(matrix: Matrix) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows and float64 values of the entries that are not 0, some at a time."""
    if not is_sparse(matrix):
        for genes in blocks(matrix, np.arange(matrix.shape[1])):
            part = columns(matrix, genes).T
            yield part.nonzero()[1], part[part != 0]
        return
    for first in range(0, matrix.nnz, _BLOCK_VALUES):
        some = slice(first, first + _BLOCK_VALUES)
        yield matrix.indices[some], matrix.data[some].astype(float)


def map_nonzero(
    matrix: Matrix, function: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> Matrix:
    """Apply `function(rows, values)`, which keeps 0 at 0. Indices are shared."""
    if not is_sparse(matrix):
        return function(np.arange(len(matrix))[:, None], matrix)
    data, first = np.empty_like(matrix.data), 0
    for rows, values in nonzero_entries(matrix):
        data[first : (first := first + len(rows))] = function(rows, values)
    return type(matrix)((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def find_gaps(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the NaN and infinite values, row by row."""
    held = matrix.data if is_sparse(matrix) else matrix
    if np.isfinite([held.min(initial=0), held.max(initial=0)]).all():
        return np.empty(0, int), np.empty(0, int)
    bad = ~np.isfinite(held)
    if is_sparse(matrix):
        parts = bad, matrix.indices, matrix.indptr
        bad = type(matrix)(parts, shape=matrix.shape, copy=True).tocsr()
        bad.sum_duplicates()
    return bad.nonzero()


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """One part below another; sparse if any of them is."""
    if not any(map(is_sparse, parts)):
        return np.concatenate(parts)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")


def dense(data: Any) -> Any:
    """A sparse matrix as an array, if that fits in memory; anything else as it is."""
    if not is_sparse(data):
        return data
    require_room(*data.shape)
    return data.toarray()


def floats(data: Any, what: str) -> np.ndarray:
    """Copy `data` to a read-only float64 array, with NaN wherever it is missing."""
    try:
        array = np.asarray(dense(data))
        if array.dtype.kind in "cmM":  # NumPy would cast these without an error.
            raise TypeError(f"it holds {array.dtype} values")
        if array.dtype == object:
            array = np.where(pd.isna(array), np.nan, array)
        # Nothing else can change an array that is read-only and owns its memory.
        is_safe = array.flags.owndata and not array.flags.writeable
        array = array.astype(np.float64, order="C", copy=not is_safe)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"`{what}` must be real numbers, in rows of equal length: {error}."
        ) from None
    if np.ma.isMaskedArray(data):
        array = np.where(np.ma.getmaskarray(data), np.nan, array)
    return read_only(array)


def read_only(matrix: Matrix) -> Matrix:
    """Lock a matrix against changes, in place."""
    sparse = is_sparse(matrix)
    for array in (matrix.data, matrix.indices, matrix.indptr) if sparse else [matrix]:
        array.flags.writeable = False
    return matrix


def checked(matrix: Any, what: str) -> Any:
    """A sparse matrix as CSR or CSC that is safe to use: SciPy trusts the indices."""
    from scipy import sparse

    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"`{what}` must be real numbers, not {matrix.dtype}.")
    require_room(*matrix.shape, stored=matrix.nnz)
    if matrix.format not in ("csr", "csc"):
        listed = matrix.tocoo()
        entries = _summable(listed.data), (listed.row, listed.col)
        return sparse.csc_array(entries, shape=matrix.shape)
    indptr, indices = matrix.indptr, matrix.indices
    n_major, n_minor = matrix.shape[:: 1 if matrix.format == "csr" else -1]
    if not (
        len(indptr) == n_major + 1
        and indptr[0] == 0
        and (indptr[:-1] <= indptr[1:]).all()
        and indptr[-1] <= len(indices) == len(matrix.data)
        and 0 <= indices.min(initial=0) <= indices.max(initial=0) < max(n_minor, 1)
    ):
        raise ValueError(
            f"`{what}` is a damaged sparse matrix: its indices do not fit its shape, "
            f"{matrix.shape}. Build or save it again."
        )
    return matrix


def canonical(matrix: Any, what: str, dtype: type = np.float32) -> Matrix:
    """Copy a matrix to a read-only `csc_array`, in `dtype` if that loses nothing.

    Its indices are sorted and distinct, and no zero is stored. The copy is filled a
    piece at a time, as SciPy would take a whole one for each change of layout or type.
    """
    from scipy import sparse

    source = checked(matrix if is_sparse(matrix) else sparse.coo_array(matrix), what)
    counts = np.diff(source.indptr)
    if source.format == "csr":
        counts = np.zeros(source.shape[1], int)
        for first in range(0, source.nnz, _BLOCK_VALUES):
            genes = source.indices[first : min(first + _BLOCK_VALUES, source.nnz)]
            counts += np.bincount(genes, minlength=len(counts))
    index = np.int32 if max(source.nnz, *source.shape) < 2**31 else np.int64
    indptr = np.append(0, np.cumsum(counts)).astype(index)
    data: np.ndarray = np.zeros(source.nnz, dtype)
    rows, ends = np.zeros(source.nnz, index), indptr[:-1].astype(int)
    for first_row, genes, piece in _pieces(source):
        with np.errstate(over="ignore"):
            values = piece.data.astype(dtype, copy=False)
        if dtype != np.float64 and not np.array_equal(values, piece.data, True):
            del data, rows
            return canonical(source, what, np.float64)
        sizes = np.diff(piece.indptr)
        slots = np.repeat(ends[genes] - piece.indptr[:-1], sizes) + np.arange(piece.nnz)
        data[slots], rows[slots] = values, piece.indices.astype(index) + first_row
        ends[genes] += sizes
    result = sparse.csc_array((data, rows, indptr), shape=source.shape)
    result.eliminate_zeros()  # Among them the slots that summed duplicates left over.
    result.has_canonical_format = True
    return read_only(result)


def _pieces(matrix: Any) -> Iterator[tuple[int, slice, Any]]:
    """Runs of CSR's rows or CSC's columns: the first row, the columns, and as CSC."""
    from scipy import sparse

    by_row, indptr = matrix.format == "csr", matrix.indptr
    starts = indptr.searchsorted(np.arange(0, matrix.nnz, _BLOCK_VALUES), "right") - 1
    for first, last in pairwise([*np.unique(starts).tolist(), len(indptr) - 1]):
        held = slice(indptr[first], indptr[last])
        pointers = indptr[first : last + 1] - held.start
        parts = _summable(matrix.data[held]), matrix.indices[held].copy(), pointers
        piece = sparse.csr_array(parts, shape=(last - first, matrix.shape[int(by_row)]))
        piece = piece.tocsc() if by_row else piece.T
        piece.sum_duplicates()
        yield (first, slice(None), piece) if by_row else (0, slice(first, last), piece)


def _summable(values: np.ndarray) -> np.ndarray:
    """A copy in which duplicates can be summed; small integers would overflow."""
    return values.astype(values.dtype if values.dtype in (bool, np.float32) else float)
