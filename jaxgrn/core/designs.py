"""A screen's design: which gene each sample perturbs, and in which direction."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from .axes import has_labels, in_sample_order
from .guides import Guides, guide_targets
from .labels import perturbed_by
from .matrices import (
    Matrix,
    blocks,
    canonical,
    columns,
    count_nonzero,
    find_gaps,
    floats,
    is_sparse,
)
from .naming import a_few, count, did_you_mean, lookup, quoted
from .series import stack_series

Effect = Literal["lower", "raise"]
# A design's shape, and the rows, columns and values of its entries.
_Entries = tuple[tuple[int, int], Any, Any, Any]

_SIGNS = {"lower": -1.0, "raise": 1.0}
# A design is refused only if most of it is wrong, and by far more than chance.
_WRONG_SHARE, _WRONG_Z = 0.8, 4.0


def design_matrix(
    design: Any, values: Matrix, genes: Sequence[str], samples: Sequence[str] | None
) -> Matrix:
    """Any form of design as [sample, gene]; sparse if it or the `values` are."""
    shape = values.shape
    if isinstance(design, pd.DataFrame | pd.Series) and _shares_labels(design, samples):
        design = in_sample_order(design, samples or (), "The design")
    if isinstance(design, str):
        design = _filled(_diagonal(design, *shape), is_sparse(values))
    elif isinstance(design, pd.DataFrame):
        design = _filled(_from_frame(design, genes), is_sparse(values))
    elif lists_names(design):
        design = _filled(_from_names(list(design), shape[0], genes), is_sparse(values))
    matrix, _ = stack_series(design, "design")
    if matrix.shape != shape:
        raise ValueError(
            f"`design` must be [sample, gene] like the values, {shape}, but is "
            f"{matrix.shape}."
        )
    if len(find_gaps(matrix)[0]):
        raise ValueError("`design` has NaN or infinite entries; 0 is unperturbed.")
    if is_sparse(values) or is_sparse(matrix):
        return canonical(matrix, "design", np.float64)
    return matrix


def lists_names(design: Any) -> bool:
    """Whether `design` is one label per sample, and not an array of numbers."""
    is_flat = isinstance(design, list | tuple) or getattr(design, "ndim", None) == 1
    return is_flat and any(isinstance(item, str | None) for item in design)


def by_guides(
    design: Any, genes: Sequence[str], samples: Sequence[str] | None
) -> tuple[Any, Guides | None]:
    """Turn names of reagents into genes; for single cells, give their guides too."""
    if not lists_names(design):
        return design, None
    if isinstance(design, pd.Series) and _shares_labels(design, samples):
        design = in_sample_order(design, samples or (), "The design")
    known, labels = set(genes), list(design)
    hits = guide_targets(labels, known)
    if (guides := Guides.of_labels(labels, hits)) is not None:
        return ["+".join(filter(known.__contains__, x or ())) for x in hits], guides
    pairs = zip(labels, hits, strict=True)
    return [label if hit is None else "+".join(hit) for label, hit in pairs], None


def sign_of(effect: Effect) -> float:
    return lookup(effect, _SIGNS, "`effect`")


def directed(design: Matrix, effect: Effect | None) -> Matrix:
    """Give every perturbation the sign of `effect`, if there is one."""
    if effect is None:
        return design
    sign = sign_of(effect)
    if design.min() < 0 < design.max():
        raise ValueError(
            "The design both lowers and raises genes, so leave `effect` out."
        )
    return sign * abs(design) + 0.0  # Adding 0 clears the sign of -0.


def summary(design: Matrix) -> str:
    """Say what a design does: "10 genes knocked down"."""
    lowers, raises = design.min() < 0, design.max() > 0
    how = "perturbed" if lowers == raises else "knocked down" if lowers else "raised"
    return f"{count((count_nonzero(design) > 0).sum(), 'gene')} {how}"


def check_direction(values: Matrix, design: Matrix) -> None:
    """Raise `ValueError` if the perturbed genes plainly move against the design."""
    n_wrong = n_moved = 0
    rank_sum = variance = 0.0
    for levels, signs in _partly_perturbed(values, design):
        rest, hit = np.sort(levels[signs == 0]), levels[signs != 0]
        signs = signs[signs != 0]
        sides = signs * np.sign(hit - np.median(rest))
        n_wrong += int(np.sum(sides < 0))
        n_moved += int(np.sum(sides != 0))
        # Van Elteren's rank test, which allows for samples that share their controls.
        ranks = (rest.searchsorted(hit, "left") + rest.searchsorted(hit, "right")) / 2
        rank_sum += signs @ (ranks - len(rest) / 2) / (len(levels) + 1)
        variance += len(hit) * len(rest) / (12 * (len(levels) + 1))
    if n_wrong < _WRONG_SHARE * n_moved or rank_sum >= -_WRONG_Z * variance**0.5:
        return
    if design.min() < 0 < design.max():
        remedy = "Negate it: -1 is a knockdown and +1 an over-expression."
    elif design.max() > 0:
        remedy = "It says they rise (+1). If they are knockdowns, pass effect='lower'."
    else:
        remedy = (
            "It says they fall (-1). If they are over-expressed, pass effect='raise'; "
            "if the values are Ct, where more means less, negate the values."
        )
    raise ValueError(
        f"The design's sign contradicts the data: {n_wrong:,} of {n_moved:,} perturbed "
        f"values lie on the wrong side of their gene's usual level. {remedy}"
    )


def _partly_perturbed(values: Matrix, design: Matrix) -> Iterator[tuple[Any, Any]]:
    """The levels and signs of each gene that some samples perturb and some do not."""
    genes = np.flatnonzero(count_nonzero(design) % design.shape[0])
    for block in blocks(values, genes):
        signs = np.sign(columns(design, block))
        yield from zip(columns(values, block).T, signs.T, strict=True)


def _diagonal(word: str, n_samples: int, n_genes: int) -> _Entries:
    if word != "diagonal":
        raise ValueError(
            f"`design` must be 'diagonal', a gene per sample or a matrix, not {word!r}."
        )
    if n_samples % n_genes:
        raise ValueError(
            f"design='diagonal' takes one row per gene, or whole repeats of that, but "
            f"there are {count(n_samples, 'row')} for {count(n_genes, 'gene')}. Name "
            "the perturbed genes in a column headed 'perturbation'."
        )
    rows = np.arange(n_samples)
    return (n_samples, n_genes), rows, rows % n_genes, np.full(n_samples, -1.0)


def _from_names(labels: list[Any], n_samples: int, genes: Sequence[str]) -> _Entries:
    if len(labels) != n_samples:
        raise ValueError(
            f"`design` has {count(len(labels), 'name')} for "
            f"{count(n_samples, 'sample')}. Give one each, with 'control' for none."
        )
    places = {gene: place for place, gene in enumerate(genes)}
    hits = [dict.fromkeys(perturbed_by(label, places)) for label in labels]
    named = dict.fromkeys(name for names in hits for name in names)
    if unknown := [name for name in named if name not in places]:
        hints = (f"{name!r}{did_you_mean(name, genes)}" for name in unknown)
        raise ValueError(
            f"The design names genes that were not measured: "
            f"{a_few(hints, len(unknown))}. Correct them, drop their samples, or call "
            "them 'control' if they perturb nothing."
        )
    rows = np.repeat(np.arange(n_samples), list(map(len, hits)))
    perturbed = np.array([places[name] for names in hits for name in names], int)
    return (n_samples, len(genes)), rows, perturbed, np.full(len(rows), -1.0)


def _shares_labels(design: Any, samples: Sequence[str] | None) -> bool:
    labels = map(str, design.index) if has_labels(design.index) else ()
    return not set(samples or ()).isdisjoint(labels)


def _from_frame(design: pd.DataFrame, genes: Sequence[str]) -> _Entries:
    shape, places = design.shape, np.arange(design.shape[1])
    if has_labels(design.columns):
        names = pd.Index([str(name).strip() for name in design.columns])
        if len(unknown := names.difference(genes)):
            raise ValueError(
                f"The design's columns must be measured genes, but {quoted(unknown)} "
                "are not. Correct or drop them; samples go in rows."
            )
        if len(repeated := names[names.duplicated()]):
            raise ValueError(
                f"The design repeats {quoted(repeated)}. Keep one of each."
            )
        shape, places = (len(design), len(genes)), pd.Index(genes).get_indexer(names)
    rows, strengths = [np.empty(0, int)], [np.empty(0)]
    for _, column in design.items():  # One at a time, as they may be sparse.
        numbers = floats(column, "design")
        rows.append(np.flatnonzero(numbers))
        strengths.append(numbers[rows[-1]])
    perturbed = np.repeat(places, list(map(len, rows[1:])))
    return shape, np.concatenate(rows), perturbed, np.concatenate(strengths)


def _filled(entries: _Entries, sparse: bool) -> Matrix:
    shape, rows, genes, strengths = entries
    if sparse:
        from scipy.sparse import csc_array

        return csc_array((strengths, (rows, genes)), shape=shape)
    design = np.zeros(shape)
    design[rows, genes] = strengths
    return design
