"""The report of a sweep: its landscapes and trajectories, a part at a time."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ..analyses.tables import DIMENSIONS, KINETICS, levels, ordered, require
from ..data.edges import ENDS
from ..simulation.five_node import TIMES
from ..simulation.gates import GATES, Gate
from ..simulation.landscape import noise_draws, stimulus
from ..simulation.motifs import MOTIFS, Motif
from ..simulation.noise import add_noise
from ..simulation.profiles import PROFILES, Profile
from ..study.factors import HIDDEN, INTERVALS
from ..study.results import PART
from .blocks import Block, quantised
from .content import Content, settings

# Both are multiples of 200, so ES and ERS from 100 nulls are kept exactly.
FINE_STEPS, COARSE_STEPS = 60_000, 200
MAX_FINE_VALUES = 10_000_000
MAX_VALUES = 600_000_000  # Past this, a browser's tab may run out of memory.

_IS_SHARE = {"iw": False, "nw": False, "es": True, "ers": True}
_CIRCUIT = "motif", "gate"
# One block for each combination of these, which is also how a store is chunked.
_SCORE_BLOCK = PART[:-1]
_COURSE_BLOCK = "stimulated", "profile", *_CIRCUIT


def sweep_content(result: xr.Dataset) -> Content:
    """The page of a sweep, or of any slice of one that has kept its labels."""
    _check(result)
    factors = {dim: levels(result, dim) for dim in DIMENSIONS}
    n_values = len(_IS_SHARE) * result["iw"].size
    steps = FINE_STEPS if n_values <= MAX_FINE_VALUES else COARSE_STEPS
    blocks = _score_blocks(result, steps)
    index: dict[str, Any] = {
        "levels": factors,
        "scoreBlock": _SCORE_BLOCK,
        "truth": ordered(result["truth"], ["motif", *ENDS]).values.tolist(),
        "hidden": HIDDEN,
    }
    if "trajectory" in result:
        noisy = max(factors["noise"]) > 0 and "seed" in result.attrs
        blocks = itertools.chain(blocks, _course_blocks(result, noisy, steps))
        index["courses"] = _course_index(result)
    text = {
        "settings": settings(result.attrs),
        "n_datasets": result["iw"].size // math.prod(len(factors[e]) for e in ENDS),
        "steps": steps if steps == COARSE_STEPS else None,
        "share_done": float(result["done"].mean()) if "done" in result else 1,
    }
    return Content("sweep.html", text, index, blocks)


def _check(result: xr.Dataset) -> None:
    require(result, *_IS_SHARE, "truth")
    if len({gene for end in ENDS for gene in levels(result, end)}) < 2:
        raise ValueError("This slice has no edge. Keep two different genes.")
    if (n_values := len(_IS_SHARE) * result["iw"].size) > MAX_VALUES:
        raise ValueError(
            f"This sweep has {n_values:,} scores, and one page holds {MAX_VALUES:,}. "
            "Report a slice at a time, such as `result.isel(method=[0])`."
        )


def _parts(
    result: xr.Dataset, kind: str, dims: Sequence[str]
) -> Iterator[tuple[str, xr.Dataset]]:
    """Each combination of levels, still unread, with the name of its block."""
    for places in np.ndindex(*(result[dim].size for dim in dims)):
        where = dict(zip(dims, places, strict=True))
        name = "-".join([kind, *map(str, places)])
        yield name, result.isel(where, missing_dims="ignore")


def _score_blocks(result: xr.Dataset, steps: int) -> Iterator[Block]:
    n_points = math.prod(result[dim].size for dim in KINETICS)
    for name, part in _parts(result, "scores", _SCORE_BLOCK):
        arrays: dict[str, np.ndarray] = {}
        for score, is_share in _IS_SHARE.items():
            # Circuits share their nulls, so side by side their NW deflates to little.
            landscapes = ordered(part[score], [*ENDS, *_CIRCUIT, *KINETICS])
            rows = landscapes.values.reshape(-1, n_points)
            arrays |= quantised(score, rows, steps, shares=is_share)
        yield Block.of(name, arrays)


def _course_index(result: xr.Dataset) -> dict[str, Any]:
    times = levels(result, "time")
    return {
        "block": _COURSE_BLOCK,
        "times": times,
        "genes": levels(result, "gene"),
        "spans": {name: TIMES[rows] for name, rows in INTERVALS.items()},
        # A result names its profiles, but does not keep their shapes.
        "stimuli": [
            stimulus(name).sel(time=times).values.tolist() if name in PROFILES else None
            for name in levels(result, "profile")
        ],
    }


def _course_blocks(result: xr.Dataset, noisy: bool, steps: int) -> Iterator[Block]:
    n_times = result["time"].size

    def rows(courses: xr.DataArray) -> np.ndarray:
        return ordered(courses, [*KINETICS, "gene", "time"]).values.reshape(-1, n_times)

    for outer, stimulated in _parts(result, "courses", _COURSE_BLOCK[:2]):
        loaded = stimulated[["trajectory"]].compute()  # A store's chunk, read once.
        for name, part in _parts(loaded, outer, _CIRCUIT):
            arrays = quantised("level", rows(part["trajectory"]), FINE_STEPS)
            if noisy:
                errors = add_noise(1, 1, _draws(part)) - 1  # Relative, at noise 1.
                arrays |= quantised("error", rows(errors).reshape(1, -1), steps)
            yield Block.of(name, arrays)


def _draws(part: xr.Dataset) -> xr.DataArray:
    """The noise that a landscape's data had, which a result does not keep."""
    # Draws follow the names alone, so stand-ins serve for custom parts too.
    draws = noise_draws(
        Motif(MOTIFS["FI"], name=part["motif"].item()),
        Gate(GATES["OR"], name=part["gate"].item()),
        part["stimulated"].item(),
        Profile([1], name=part["profile"].item()),
        k_a=levels(part, "k_a"),
        k_b=levels(part, "k_b"),
        seed=int(part.attrs["seed"]),
    )
    return draws.sel(time=levels(part, "time"), gene=levels(part, "gene"))
