"""Time courses to be fitted: checking them, and the scale of their noise."""

import dataclasses
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from ..core.matrices import floats
from ..core.naming import quoted
from ..data.inputs import as_expression
from ..simulation.five_node import TIMES, stimulated_name
from ..simulation.motifs import GENES
from ..simulation.profiles import PROFILES, Profile

# Below this the solver's own error shows, so smaller levels count as zero.
LEAST_FLOOR = 1e-7
MIN_VALUES = 6
_LATEST_TIME, _HIGHEST_LEVEL = 1000, 1e12


class Targets(NamedTuple):
    """All that a sum of squares needs of the data, however many replicates it has."""

    times: Float[Any, " time"]
    counts: Float[Any, "time gene"]
    means: Float[Any, "time gene"]
    scatter: Float[Any, ""]  # The sum of squares about the means.
    floor: Float[Any, ""]


def stabilised(levels: np.ndarray, floor: float) -> np.ndarray:
    """The scale on which noise in proportion to sqrt(level^2 + floor^2) is even."""
    return np.arcsinh(levels / floor)


def padded(times: np.ndarray) -> np.ndarray:
    """Times from 0 on, repeating the last so that most datasets compile as one."""
    times = np.union1d(0.0, times)
    return np.pad(times, (0, -len(times) % len(TIMES)), "edge")


@dataclasses.dataclass(frozen=True)
class Observations:
    """Measured levels of some of the nodes, with replicates one after another."""

    values: Float[np.ndarray, "sample measured"]
    times: Float[np.ndarray, " sample"]
    nodes: Int[np.ndarray, " measured"]

    @classmethod
    def of(cls, data: Any) -> Self:
        """Check anything that `as_expression` takes."""
        data = as_expression(data)
        if data.times is None:
            raise ValueError(
                "Fitting kinetics needs time courses, and these data have no times. "
                "Add a column called 'time', or pass `Expression(values, times=...)`."
            )
        names = [gene.upper() for gene in data.genes]
        if not set(names) <= set(GENES) or len(set(names)) < len(names):
            raise ValueError(
                f"Each gene must be named for its own node, of {', '.join(GENES)}, but "
                f"they are {quoted(data.genes)}. Rename those that play these parts (C "
                "is the gate, A and B its inputs), and drop the rest."
            )
        times = np.concatenate(data.times)
        if not 0 < times.max() <= _LATEST_TIME:
            raise ValueError(
                f"The last sample is at time {times.max():g}, and must be after 0 and "
                f"by {_LATEST_TIME}. Count time from the start of the stimulus, in "
                "units in which a node's half-life is 1.39."
            )
        values = floats(data.values, "data")
        if (highest := np.abs(values).max()) > _HIGHEST_LEVEL:
            raise ValueError(
                f"The levels reach {highest:.3g}. Rescale them to the model's units, "
                "in which a node at full production settles at 2."
            )
        if values.size < MIN_VALUES:
            raise ValueError(
                f"Two rates and a noise level need at least {MIN_VALUES} values, and "
                f"the data have {values.size}. Add times, replicates or genes."
            )
        return cls(values, times, np.array([GENES.index(n) for n in names]))

    @cached_property
    def solved_times(self) -> Float[np.ndarray, " time"]:
        """Where the model is solved. Before the stimulus it is at rest, as at 0."""
        return padded(self.times.clip(0))

    @cached_property
    def rows(self) -> Int[np.ndarray, " sample"]:
        """Each sample's place in `solved_times`."""
        return np.searchsorted(self.solved_times, self.times)

    @cached_property
    def noisy(self) -> np.ndarray:
        """The values that tell of the noise: a node that is off reads exactly 0."""
        return np.abs(self.values) > LEAST_FLOOR

    def matching(
        self, levels: Float[np.ndarray, "time gene"]
    ) -> Float[np.ndarray, "sample measured"]:
        """A trajectory's counterpart of each value."""
        return levels[np.ix_(self.rows, self.nodes)]

    def residuals(
        self, levels: Float[np.ndarray, "time gene"], floor: float
    ) -> Float[np.ndarray, "sample measured"]:
        return stabilised(self.values, floor) - stabilised(self.matching(levels), floor)

    def targets(self, floor: float) -> Targets:
        times, values = self.solved_times, stabilised(self.values, floor)
        counts, totals = np.zeros((2, len(times), len(GENES)))
        np.add.at(counts, np.ix_(self.rows, self.nodes), 1)
        np.add.at(totals, np.ix_(self.rows, self.nodes), values)
        means = totals / counts.clip(1)
        scatter = np.sum((values - self.matching(means)) ** 2)
        return Targets(times, counts, means, np.array(scatter), np.array(floor, float))


def conditions(
    data: Any, stimulated: str | None, profile: str | Profile | None
) -> tuple[str, Profile]:
    """The stimulus as given, or else as `simulate` recorded it."""
    stimulated = _recorded(data, "stimulated") if stimulated is None else stimulated
    if stimulated is None:
        raise ValueError(
            "Say which nodes got the stimulus: `stimulated='A'`, 'B' or 'AB'."
        )
    if profile is None:
        profile = _recorded(data, "profile") or "step"
        if profile not in PROFILES:
            raise ValueError(
                f"The data record only the name of their profile, {profile!r}. Pass "
                "the profile itself as `profile=`."
            )
    if np.ndim(stimulated) or isinstance(profile, list | tuple | np.ndarray):
        raise ValueError(
            "A fit takes one `stimulated` and one `profile`, a name or a `jg.Profile`. "
            "Fit each condition apart."
        )
    return stimulated_name(stimulated), Profile.of(profile)


def _recorded(data: Any, name: str) -> str | None:
    if not hasattr(type(data), "coords") or name not in data.coords:
        return None
    first, *others = np.unique(data.coords[name]).tolist()
    if others:
        raise ValueError(
            f"The series differ in `{name}`: {quoted([first, *others])}. They must be "
            "replicates, so fit each condition apart."
        )
    return first
