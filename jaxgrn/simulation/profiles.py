"""The stimulus over time."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ..core.naming import lookup
from .parameters import Numbers, as_numbers

Signal = Callable[[Float[Array, ""]], Float[Array, ""]]

# Just past t = 5, so that no sample falls on a jump.
STIMULUS_END = 5.0001

PROFILES: dict[str, dict[str, Any]] = {
    "step": {"levels": (1,)},
    "ramp_up": {"levels": (0,), "end_levels": (1,)},
    "ramp_down": {"levels": (1,), "end_levels": (0,)},
    "step_up": {"levels": (0.5, 1)},
    "step_down": {"levels": (1, 0.5)},
    "pulse_two": {"levels": (1, 0, 1)},
    "pulse_three": {"levels": (1, 0, 1, 0, 1)},
}

# Padding to the longest built-in profile lets all of them compile as one.
_MIN_PIECES = 5


class Stimulus(eqx.Module):
    """A signal that is smooth between `jumps`."""

    jumps: Numbers
    function: Signal | None = None
    levels: Numbers | None = None
    end_levels: Numbers | None = None

    def between(self, start: Float[Array, ""], end: Float[Array, ""]) -> Signal:
        """The signal on a stretch with no jump inside, continued to both its ends."""
        if (function := self.function) is not None:
            # Stay clear of the ends, where a jump may belong to either side.
            margin = 4 * jnp.finfo(end.dtype).eps * jnp.maximum(end, 1)
            return lambda t: function(jnp.clip(t, start + margin, end - margin))
        assert self.levels is not None and self.end_levels is not None
        onsets = jnp.pad(self.jumps[:-1], (1, 0))
        active = (onsets <= start) & (start < self.jumps)
        durations = jnp.where(active, self.jumps - onsets, 1)
        slopes = (self.end_levels - self.levels) / durations
        level = jnp.sum(jnp.where(active, self.levels + slopes * (start - onsets), 0))
        slope = jnp.sum(jnp.where(active, slopes, 0))
        return lambda t: level + slope * (t - start)

    def __call__(self, t: Float[Array, ""]) -> Float[Array, ""]:
        """The signal at one time."""
        return self.between(t, t)(t) if self.function is None else self.function(t)


class Profile(eqx.Module):
    """A stimulus from t = 0 on, made of pieces or given as a function of time.

    Args:
        levels: The level at the start of each piece, or a JAX function of scalar time.
        jumps: For pieces, the time at which each ends; the stimulus is 0 after the
            last. The default is equal parts of 0 to 5.0001. For a function, every
            time at which it jumps.
        end_levels: The level that each piece ramps to. By default pieces are constant.
        name: The label in results.
    """

    stimulus: Stimulus
    name: str = eqx.field(static=True)

    def __init__(
        self,
        levels: Signal | Any,
        jumps: Any = None,
        *,
        end_levels: Any = None,
        name: str = "custom",
    ) -> None:
        self.name = name
        if not callable(levels):
            self.stimulus = _pieces(levels, jumps, end_levels)
        elif end_levels is None:
            self.stimulus = Stimulus(
                _jump_times(() if jumps is None else jumps), levels
            )
        else:
            raise ValueError("`end_levels` is for pieces; a function needs none.")

    @classmethod
    def of(cls, profile: "str | Profile") -> "Profile":
        """The built-in profile of this name; a `Profile` is returned as it is."""
        if isinstance(profile, Profile):
            return profile
        name = lookup(profile, {name: name for name in PROFILES}, "profile")
        return cls(**PROFILES[name], name=name)


def _jump_times(jumps: Any) -> Numbers:
    times = as_numbers(jumps, "jumps").reshape(-1)
    if isinstance(times, np.ndarray) and (np.diff(times) <= 0).any():
        raise ValueError(f"`jumps` must increase, got {times.tolist()}.")
    return times


def _pieces(levels: Any, jumps: Any, end_levels: Any) -> Stimulus:
    first = as_numbers(levels, "levels").reshape(-1)
    last = as_numbers(levels if end_levels is None else end_levels, "end_levels")
    last, n_pieces = last.reshape(-1), len(first)
    if jumps is None:
        jumps = np.linspace(0, STIMULUS_END, n_pieces + 1)[1:]
    ends = _jump_times(jumps)
    if not n_pieces == len(ends) == len(last) > 0:
        raise ValueError(
            "A profile needs one or more pieces, each with a level and the time at "
            f"which it ends; got {n_pieces} `levels`, {len(ends)} `jumps` and "
            f"{len(last)} `end_levels`."
        )
    # Repeats of the last piece end where they start, so they are never active.
    padded = np.minimum(np.arange(max(n_pieces, _MIN_PIECES)), n_pieces - 1)
    return Stimulus(ends[padded], levels=first[padded], end_levels=last[padded])
