"""Missing values, and the ways of dealing with them that a user can choose."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..core.expression import list_gaps
from ..core.naming import a_few, count, lookup, quoted
from ..core.notices import note
from .draft import Draft

Missing = Literal["drop_genes", "drop_samples", "interpolate"]


def without_gaps(draft: Draft, missing: Missing | None) -> Draft:
    """Deal with missing and infinite values as chosen, and say what was done."""
    choices = {
        "drop_genes": _drop_genes,
        "drop_samples": _drop_samples,
        "interpolate": _interpolate,
    }
    mend = _refuse if missing is None else lookup(missing, choices, "`missing`")
    gaps = ~np.isfinite(draft.values)
    return mend(draft, gaps) if gaps.any() else draft


def _refuse(draft: Draft, gaps: np.ndarray) -> Draft:
    n_samples, n_genes = gaps.shape
    raise ValueError(
        f"{list_gaps(draft.values, draft.genes, draft.samples)} Pass "
        f"missing='drop_genes' (loses {gaps.any(axis=0).sum():,} of {n_genes:,}) or "
        f"missing='drop_samples' (loses {gaps.any(axis=1).sum():,} of {n_samples:,})"
        + ("." if draft.times is None else ", or missing='interpolate'.")
    )


def _drop_genes(draft: Draft, gaps: np.ndarray) -> Draft:
    lost, genes = gaps.any(axis=0), np.array(draft.genes, object)
    if lost.all():
        raise ValueError("every gene has a missing value. Try missing='drop_samples'.")
    note(f"Dropped {count(lost.sum(), 'gene')} with gaps: {quoted(genes[lost])}.")
    draft = replace(draft, values=draft.values[:, ~lost], genes=genes[~lost])
    if draft.design is None:
        return draft
    # Without their gene, these samples would pass for controls.
    orphans: Any = draft.design[:, lost].any(axis=1)
    if orphans.any():
        note(f"Dropped {count(orphans.sum(), 'sample')} that perturbed those genes.")
    return replace(draft, design=draft.design[:, ~lost]).rows(~orphans)


def _drop_samples(draft: Draft, gaps: np.ndarray) -> Draft:
    lost: Any = gaps.any(axis=1)
    if lost.all():
        raise ValueError("every sample has a missing value. Try missing='drop_genes'.")
    names = np.arange(len(lost)) + 1 if draft.samples is None else draft.samples
    note(
        f"Dropped {count(lost.sum(), 'sample')} with gaps: "
        f"{a_few(map(str, names[lost]))}."
    )
    return draft.rows(~lost)


def _interpolate(draft: Draft, gaps: np.ndarray) -> Draft:
    if draft.times is None:
        raise ValueError(
            "only time series can be interpolated. Pass missing='drop_genes' or "
            "missing='drop_samples'."
        )
    values = draft.values.astype(float)
    for number, rows in enumerate(draft.courses(), 1):
        for gene in np.flatnonzero(gaps[rows].any(axis=0)):
            lost, known = rows[gaps[rows, gene]], rows[~gaps[rows, gene]]
            if not len(known):
                raise ValueError(
                    f"{draft.genes[gene]!r} has no value in series {number} to "
                    "interpolate from. Pass missing='drop_genes'."
                )
            values[lost, gene] = np.interp(
                draft.times[lost], draft.times[known], values[known, gene]
            )
    note(
        f"Interpolated {count(gaps.sum(), 'value')}, in "
        f"{quoted(np.array(draft.genes, object)[gaps.any(axis=0)])}."
    )
    return replace(draft, values=values)
