"""The sink of `confidence`: from scores for each edge to labelled matrices."""

from typing import Any

import numpy as np
import xarray as xr

from ..core.notices import note
from ..engine.run import Sink
from ..nulls.base import Null
from ..scoring.rules import DEFAULT_Q, DEFAULT_RULE
from .problem import Problem
from .twins import twins_of

DIMS = "source", "target"
SCORES = "iw", "sign", "nw", "es", "ers", "p", "q"
ERRORS = "nw_se", "es_se", "ers_se", "p_se", "q_se"
# p and q must meet thresholds such as 0.01 exactly, and half a float holds a sign.
DTYPES = dict.fromkeys(SCORES + ERRORS, "f4") | dict.fromkeys(["iw", "p", "q"], "f8")
DTYPES["sign"] = "f2"
_CHECKED_EDGES = 2**20


class Result(Sink):
    """Holds the scores in memory, at 59 bytes an edge."""

    def __init__(self, problem: Problem, null: Null, attrs: dict[str, Any]) -> None:
        self.problem, self.null, self.attrs = problem, null, attrs
        self.matrices: dict[str, np.ndarray] = {}

    def write(self, scores: dict[str, np.ndarray]) -> None:
        ((name, values),) = scores.items()
        if name == "pooled_p":
            return self._extend_p(values)
        if name == "iw":
            self._iw = _some(values)
        elif name == "nw":
            self._check_nulls(_some(values))
        elif name == "p":
            self._p = values
        elif name == "q":  # The pool may not vouch for an edge more than its own nulls.
            values = np.maximum(values, self._p)
            self._selected = self.problem.edges.matrix(values <= DEFAULT_Q, False)
            del self._p
        values = values.astype(DTYPES[name], copy=False)
        self.keep(name, self.problem.edges.matrix(values))

    def keep(self, name: str, matrix: np.ndarray) -> None:
        self.matrices[name] = matrix

    def dataset(self) -> xr.Dataset:
        variables = {n: (DIMS, self.matrices[n]) for n in DTYPES if n in self.matrices}
        selected = DIMS, self._selected, {"rule": DEFAULT_RULE}
        labels = self.problem.labels | twins_of(self.problem, self._selected)
        return xr.Dataset(variables | {"selected": selected}, labels, self.attrs)

    def _extend_p(self, pooled: np.ndarray) -> None:
        """An edge that beats all of its own nulls goes on against all edges' nulls."""
        n_nulls = self.attrs["n_nulls"]
        goes_on = (self._p <= 1 / (n_nulls + 1)) & (pooled < self._p)
        p = np.where(goes_on, pooled.clip(self.attrs["min_p"]), self._p)
        self.write({"p": p})
        self.write(
            {"p_se": np.sqrt(p * (1 - p) / n_nulls / np.where(goes_on, p.size, 1))}
        )

    def _check_nulls(self, nw: np.ndarray) -> None:
        """The first paper's check: a pool must not carry the data's weights over."""
        varies = np.ptp(self._iw) > 0 and np.ptp(nw) > 0
        r = float(np.corrcoef(self._iw, nw)[0, 1]) if varies else np.nan
        self.attrs["iw_nw_correlation"] = r
        if self.null.may_leak and r > max(0.3, 3 / np.sqrt(len(nw))):
            note(
                f"Weights and mean null weights correlate at {r:.2f} across edges, so "
                f"the {self.null.name!r} nulls keep some of the network. Prefer "
                "null='auto'."
            )


def _some(per_edge: np.ndarray) -> np.ndarray:
    return per_edge[:: 1 + len(per_edge) // _CHECKED_EDGES].copy()
