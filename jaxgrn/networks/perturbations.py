"""The kinds of experiment: what each does to which genes."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.expression import Expression
from ..core.matrices import floats
from ..core.naming import lookup, quoted
from ..core.settings import require_count
from ..data.inputs import gene_indices
from ..simulation.network.genes import Gene

_FACTORS = {"knockout": 0.0, "knockdown": 0.5, "dual_knockout": 0.0}
_RANDOM = "multifactorial", "dream4"
_KINDS = {kind: kind for kind in ("wildtype", *_FACTORS, "stimulus", *_RANDOM)}
MAX_EXPERIMENTS = 10**6
MAX_CELLS = 2 * 10**8  # Experiments times genes times time points.


class Protocol(NamedTuple):
    """A set of experiments. The arrays are [experiment, gene]."""

    kind: str
    labels: list[str]
    factor: np.ndarray
    shift: np.ndarray

    @property
    def design(self) -> np.ndarray:
        """-1 for a gene knocked down or out, or else the shift in its activation."""
        return np.where(self.factor < 1, -1.0, self.shift)


def protocol(
    genes: Sequence[Gene],
    kind: Any,
    which: Any,
    n: int | None,
    rng: np.random.Generator,
    n_times: int = 1,
) -> Protocol:
    """The experiments that `Model.steady_states` describes."""
    names = [gene.name for gene in genes]
    basal = np.array([gene.levels[0] for gene in genes])
    if not isinstance(kind, str):
        kind, shifts = "custom", _given_shifts(kind, names)
    else:
        word = kind.lower().replace(" ", "_").replace("-", "_").replace("d_t", "dt")
        kind = lookup(
            word if word in _KINDS else word.rstrip("s"), _KINDS, "experiment"
        )
    if which is not None and kind in ("wildtype", "custom"):
        raise ValueError(f"`genes` does not apply to {kind} experiments. Leave it out.")
    chosen = gene_indices(Expression([basal], names), which, "genes")
    if n is None:
        n = {"multifactorial": len(genes), "dream4": 10}.get(kind, 1)
    require_count("n", n, 1)

    hit: list[tuple[int, ...]] = [(gene,) for gene in chosen]
    if kind == "dual_knockout":
        hit = _co_regulators(genes, set(chosen))
    elif kind not in (*_FACTORS, "stimulus"):
        hit = [()] * (len(shifts) if kind == "custom" else 1)
    if (total := len(hit) * int(n)) > MAX_EXPERIMENTS or (
        total * len(genes) * n_times > MAX_CELLS
    ):
        raise MemoryError(
            f"{total:,} experiments on {len(genes):,} genes exceed the limit of "
            f"{MAX_EXPERIMENTS:,} experiments or {MAX_CELLS:,} values. Name fewer "
            "`genes`, or use fewer repeats or times."
        )
    hit *= n
    factor, shift = np.ones((len(hit), len(genes))), np.zeros((len(hit), len(genes)))
    for row, columns in enumerate(hit):
        factor[row, list(columns)] = _FACTORS.get(kind, 1)
        shift[row, list(columns)] = kind == "stimulus"
    size = len(hit), len(chosen)
    if kind == "custom":
        shift = np.tile(shifts, (n, 1))
    elif kind == "multifactorial":
        shift[:, chosen] = rng.normal(0, 0.25, size)
    elif kind == "dream4":
        level, moved = np.moveaxis(rng.random((*size, 2)), -1, 0)
        shift[:, chosen] = np.where(moved < 0.33, level - basal[chosen], 0)
    labels = [
        "+".join(names[gene] for gene in columns) or f"{kind} {row + 1}"
        for row, columns in enumerate(hit)
    ]
    return Protocol(kind, labels, factor, shift.clip(-basal, 1 - basal))


def _co_regulators(genes: Sequence[Gene], chosen: set[int]) -> list[tuple[int, ...]]:
    column = {gene.name: i for i, gene in enumerate(genes)}
    teams = (
        sorted({column[name] for name, _ in gene.signed_regulators()} & chosen)
        for gene in genes
    )
    pairs = {pair for team in teams for pair in itertools.combinations(team, 2)}
    if not pairs:
        raise ValueError(
            "No two of these genes share a target, so no pair is knocked out."
        )
    return sorted(pairs)


def _given_shifts(shifts: Any, names: list[str]) -> np.ndarray:
    if isinstance(shifts, Expression):
        shifts = shifts.to_frame()
    if isinstance(shifts, pd.DataFrame):
        if unknown := [name for name in shifts if name not in names]:
            raise ValueError(f"The shifts name unknown genes: {quoted(unknown)}.")
        shifts = shifts.reindex(columns=names, fill_value=0)
    return Expression(np.atleast_2d(floats(shifts, "kind")), names).values
