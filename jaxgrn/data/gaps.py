"""Missing values, and the ways of dealing with them that a user can choose."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ..core.expression import list_gaps
from ..core.matrices import count_nonzero, dense, find_gaps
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
    rows, columns = find_gaps(draft.values)
    if not len(rows):
        return draft
    n_samples, n_genes = draft.values.shape
    in_samples = np.bincount(rows, minlength=n_samples) > 0
    return mend(draft, in_samples, np.bincount(columns, minlength=n_genes) > 0)


def _refuse(draft: Draft, in_samples: np.ndarray, in_genes: np.ndarray) -> Draft:
    n_samples, n_genes = draft.values.shape
    raise ValueError(
        f"{list_gaps(draft.values, draft.genes, draft.samples)} Pass "
        f"missing='drop_genes' (loses {in_genes.sum():,} of {n_genes:,}) or "
        f"missing='drop_samples' (loses {in_samples.sum():,} of {n_samples:,})"
        + ("." if draft.times is None else ", or missing='interpolate'.")
    )


def _drop_genes(draft: Draft, in_samples: np.ndarray, in_genes: np.ndarray) -> Draft:
    lost, genes = in_genes, np.array(draft.genes, object)
    if lost.all():
        raise ValueError("every gene has a missing value. Try missing='drop_samples'.")
    note(f"Dropped {count(lost.sum(), 'gene')} with gaps: {quoted(genes[lost])}.")
    draft = replace(draft, values=draft.values[:, ~lost], genes=genes[~lost])
    if draft.design is None:
        return draft
    # Without their gene, these samples would pass for controls.
    orphans = count_nonzero(draft.design[:, lost].T) > 0
    if orphans.any():
        note(f"Dropped {count(orphans.sum(), 'sample')} that perturbed those genes.")
    return replace(draft, design=draft.design[:, ~lost]).rows(np.flatnonzero(~orphans))


def _drop_samples(draft: Draft, in_samples: np.ndarray, in_genes: np.ndarray) -> Draft:
    lost = in_samples
    if lost.all():
        raise ValueError("every sample has a missing value. Try missing='drop_genes'.")
    names = np.arange(len(lost)) + 1 if draft.samples is None else draft.samples
    note(
        f"Dropped {count(lost.sum(), 'sample')} with gaps: "
        f"{a_few(map(str, names[lost]))}."
    )
    return draft.rows(np.flatnonzero(~lost))


def _interpolate(draft: Draft, in_samples: np.ndarray, in_genes: np.ndarray) -> Draft:
    if draft.times is None:
        raise ValueError(
            "only time series can be interpolated. Pass missing='drop_genes' or "
            "missing='drop_samples'."
        )
    values = dense(draft.values).astype(float)
    gaps = ~np.isfinite(values)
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
        f"{quoted(np.array(draft.genes, object)[in_genes])}."
    )
    return replace(draft, values=values)
