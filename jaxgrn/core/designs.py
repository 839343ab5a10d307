"""A screen's design: which gene each sample perturbs, and in which direction."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from .labels import perturbed_by
from .naming import a_few, count, did_you_mean, lookup, quoted

Effect = Literal["lower", "raise"]

_SIGNS = {"lower": -1.0, "raise": 1.0}
# A design is refused only if most of it is wrong, and by far more than chance.
_WRONG_SHARE, _WRONG_Z = 0.8, 4.0


def by_position(
    design: Any, genes: Sequence[str], samples: Sequence[str] | None, n_samples: int
) -> Any:
    """Turn a design that names genes into [sample, gene]; leave numbers as they are."""
    if isinstance(design, str):
        return _diagonal(design, n_samples, len(genes))
    if isinstance(design, pd.DataFrame | pd.Series):
        design = _in_sample_order(design, samples)
    if isinstance(design, pd.DataFrame):
        return _in_gene_order(design, genes)
    if not lists_names(design):
        return design
    if len(design) != n_samples:
        raise ValueError(
            f"`design` has {count(len(design), 'name')} for "
            f"{count(n_samples, 'sample')}. Give one each, with 'control' for none."
        )
    return _from_names(list(design), genes)


def lists_names(design: Any) -> bool:
    """Whether `design` is one label per sample, and not an array of numbers."""
    is_flat = isinstance(design, list | tuple) or getattr(design, "ndim", None) == 1
    return is_flat and any(isinstance(item, str | None) for item in design)


def directed(design: np.ndarray, effect: Effect | None) -> np.ndarray:
    """Give every perturbation the sign of `effect`, if there is one."""
    if effect is None:
        return design
    sign = lookup(effect, _SIGNS, "`effect`")
    if design.min() < 0 < design.max():
        raise ValueError(
            "The design both lowers and raises genes, so leave `effect` out."
        )
    return np.where(design == 0, 0.0, sign * np.abs(design))


def summary(design: np.ndarray) -> str:
    """Say what a design does: "10 genes knocked down"."""
    lowers, raises = design.min() < 0, design.max() > 0
    how = "perturbed" if lowers == raises else "knocked down" if lowers else "raised"
    return f"{count(design.any(axis=0).sum(), 'gene')} {how}"


def check_direction(values: np.ndarray, design: np.ndarray) -> None:
    """Raise `ValueError` if the perturbed genes plainly move against the design."""
    n_wrong = n_moved = 0
    rank_sum = variance = 0.0
    for gene in np.flatnonzero(design.any(axis=0) & ~design.all(axis=0)):
        levels, signs = values[:, gene], np.sign(design[:, gene])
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


def _diagonal(word: str, n_samples: int, n_genes: int) -> np.ndarray:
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
    return np.tile(np.diag(np.full(n_genes, -1.0)), (n_samples // n_genes, 1))


def _from_names(labels: list[Any], genes: Sequence[str]) -> np.ndarray:
    columns = {gene: column for column, gene in enumerate(genes)}
    hits = [perturbed_by(label, columns) for label in labels]
    named = dict.fromkeys(name for names in hits for name in names)
    if unknown := [name for name in named if name not in columns]:
        hints = (f"{name!r}{did_you_mean(name, genes)}" for name in unknown)
        raise ValueError(
            f"The design names genes that were not measured: "
            f"{a_few(hints, len(unknown))}. Correct them, drop their samples, or call "
            "them 'control' if they perturb nothing."
        )
    design = np.zeros((len(labels), len(genes)))
    for row, names in enumerate(hits):
        design[row, [columns[name] for name in names]] = -1
    return design


def _in_sample_order(design: Any, samples: Sequence[str] | None) -> Any:
    """Match rows by label where both sides have labels in common."""
    labels = list(map(str, design.index))
    if samples is None or isinstance(design.index, pd.RangeIndex):
        return design
    if labels == list(samples) or set(labels).isdisjoint(samples):
        return design
    rows = {label: row for row, label in enumerate(labels)}
    if len(rows) < len(labels):
        raise ValueError(
            "The design's row labels repeat, and are not in the order of the data's. "
            "Give both the same order."
        )
    if absent := [sample for sample in samples if sample not in rows]:
        raise ValueError(f"The design lacks the samples {quoted(absent)}. Add them.")
    return design.iloc[[rows[sample] for sample in samples]]


def _in_gene_order(design: pd.DataFrame, genes: Sequence[str]) -> pd.DataFrame:
    if isinstance(design.columns, pd.RangeIndex):
        return design
    design = design.rename(columns=lambda name: str(name).strip())
    if len(unknown := design.columns.difference(genes)):
        raise ValueError(
            f"The design's columns must be measured genes, but {quoted(unknown)} are "
            "not. Correct or drop them; samples go in rows."
        )
    if len(repeated := design.columns[design.columns.duplicated()]):
        raise ValueError(f"The design repeats {quoted(repeated)}. Keep one of each.")
    return design.reindex(columns=list(genes), fill_value=0)
