"""`Study`: the factors of a five-node experiment, checked before it runs."""

import dataclasses
import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..analyses.tables import choice
from ..core.samples import Shape
from ..core.settings import distinct, require_count, require_range
from ..core.timeline import Timeline
from ..methods.base import Method
from ..methods.catalogue import paper_methods
from ..methods.names import method_named
from ..simulation.five_node import STIMULATED, TIMES, stimulated_name
from ..simulation.gates import GATES, Gate
from ..simulation.landscape import STUDY_K
from ..simulation.motifs import GENES, MOTIFS, Motif
from ..simulation.profiles import Profile

INTERVALS = {"full": slice(0, 21), "first": slice(0, 11), "second": slice(10, 21)}
HIDDEN = "HN"
MAX_NULLS = 10**6  # Sums of null weights are float32.

_DEFAULTS: dict[str, Any] = {
    "methods": None,
    "motifs": MOTIFS,
    "gates": GATES,
    "stimulated": STIMULATED,
    "profiles": "step",
    "k": STUDY_K,
    "noise": (0, 0.05, 0.1, 0.2, 0.5),
    "intervals": INTERVALS,
    "hidden_node": False,
    "n_nulls": 100,
    "replicates": 3,
}


@dataclasses.dataclass(frozen=True, init=False, eq=False)
class Factors:
    """Every combination of some levels; by default, Muldoon et al.'s main experiment.

    Each factor takes one level or a list of them.

    Args:
        methods: Labels and methods, or a list of names; by default `paper_methods()`.
        motifs: Names or `Motif`s; by default all six.
        gates: Names or `Gate`s; by default all six.
        stimulated: Of `"AB"`, `"A"` and `"B"`.
        profiles: Names or `Profile`s; by default `"step"`.
        k: The values of both k_a and k_b; by default 17, from 0.01 to 100.
        noise: By default 0, 0.05, 0.1, 0.2 and 0.5.
        intervals: Of `"full"`, `"first"` and `"second"`.
        hidden_node: Whether the stimulus is a sixth gene, `"HN"`; by default not.
        n_nulls: Nulls for each dataset; by default 100.
        replicates: Runs of each random method; by default 3.
    """

    methods: dict[str, Method]
    motifs: list[Motif]
    gates: list[Gate]
    stimulated: list[str]
    profiles: list[Profile]
    k: list[float]
    noise: list[float]
    intervals: list[str]
    hidden_node: list[bool]
    n_nulls: int
    replicates: int

    def __init__(self, /, **settings: Any) -> None:
        given = _DEFAULTS | {
            choice(key, list(_DEFAULTS), "study setting"): value
            for key, value in settings.items()
        }
        checks: dict[str, Callable[[Any], Any]] = {
            "motifs": Motif.of,
            "gates": Gate.of,
            "stimulated": stimulated_name,
            "profiles": Profile.of,
            "k": _number("k", 10**12),
            "noise": _number("noise", 100),
            "intervals": lambda name: choice(name, list(INTERVALS), "interval"),
            "hidden_node": _flag,
        }
        require_count("n_nulls", given["n_nulls"], 1, MAX_NULLS)
        require_count("replicates", given["replicates"], 1, 1000)
        vars(self).update(
            {
                factor: distinct(factor, given[factor], check)
                for factor, check in checks.items()
            },
            methods=_methods(given["methods"]),
            n_nulls=int(given["n_nulls"]),
            replicates=int(given["replicates"]),
        )
        for method in self.methods.values():
            for interval in self.intervals:
                times = np.array(TIMES[INTERVALS[interval]])
                method.cost(
                    Shape(len(times), len(GENES), len(GENES), Timeline.of([times]))
                )

    @classmethod
    def from_toml(cls, path: str | os.PathLike) -> Self:
        """Read a study from a file whose keys are this class's arguments."""
        try:
            return cls(**tomllib.loads(Path(path).expanduser().read_text("utf-8-sig")))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise ValueError(
                f"{path} is not TOML in UTF-8: {error}. Write each setting on a line, "
                'such as motifs = ["FF", "FI"].'
            ) from None
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}: {error}") from None

    @property
    def levels(self) -> dict[str, list[Any]]:
        """The labels along each dimension of the result."""
        genes = [*GENES, *[HIDDEN] * any(self.hidden_node)]
        return {
            "method": list(self.methods),
            "motif": [motif.name for motif in self.motifs],
            "gate": [gate.name for gate in self.gates],
            "stimulated": self.stimulated,
            "profile": [profile.name for profile in self.profiles],
            "hidden_node": self.hidden_node,
            "noise": self.noise,
            "interval": self.intervals,
            "k_a": self.k,
            "k_b": self.k,
            "source": genes,
            "target": genes,
        }

    def runs(self, method: Method) -> int:
        """How often a method is run: a deterministic one needs no replicates."""
        return self.replicates if method.traits.stochastic else 1

    def __repr__(self) -> str:
        sizes = (f"{name}: {len(levels)}" for name, levels in self.levels.items())
        return f"{type(self).__name__}({', '.join(sizes)}, n_nulls: {self.n_nulls})"


def _number(name: str, most: float) -> Callable[[Any], float]:
    def check(value: Any) -> float:
        value = value.item() if hasattr(value, "item") else value
        require_range(name, value, 0, most)
        return float(value)

    return check


def _flag(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"`hidden_node` takes true or false, got {value!r}.")
    return bool(value)


def _methods(given: Any) -> dict[str, Method]:
    if given is None:
        return paper_methods()
    if not isinstance(given, Mapping):
        # A name labels its method as it was typed.
        methods = distinct(
            "methods", given, lambda x: x if isinstance(x, str) else method_named(x)
        )
        given = {getattr(method, "name", method): method for method in methods}
    if not given:
        raise ValueError("`methods` is empty. Name one, such as 'correlation'.")
    return {str(label): method_named(method) for label, method in given.items()}
