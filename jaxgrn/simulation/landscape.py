"""Simulating labelled kinetic landscapes on every core."""

import functools
import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import ArrayLike

from .._xla.memory import shrinking_to_fit, working_memory
from .._xla.runtime import device_for, kernel, on_cpu, precision, run_tasks
from ..core.settings import distinct, is_several, require_count
from ..engine.provenance import versions
from .five_node import (
    EQUILIBRATION_TIME,
    TIMES,
    Network,
    solve,
    stimulated_name,
)
from .gates import Gate
from .motifs import GENES, Motif
from .noise import add_noise, landscape_key, unit_normal
from .parameters import as_numbers
from .profiles import Profile

STUDY_K = tuple(np.logspace(-2, 2, 17).tolist())

# Points per call on a CPU: a 17 by 17 landscape, rounded up to whole vectors. Every
# grid is cut or padded to this, so none recompiles and a point rounds alike in all.
_LANES = 304
MAX_TRAJECTORIES = 10**7  # 8 GB.
_BYTES_PER_POINT = 2**13

Kinetics = ArrayLike | Sequence[float]
Landscape = tuple[Motif, Gate, str, Profile]

_solve_points: Callable[..., Any] = kernel(
    jax.vmap(solve, in_axes=(None, 0, 0, 0, None))
)
_draw_points: Callable[..., Any] = kernel(jax.vmap(unit_normal, in_axes=(None, 0, 0)))


def simulate(
    motif: str | Motif | Iterable[str | Motif],
    gate: str | Gate | Iterable[str | Gate],
    stimulated: str | Iterable[str],
    profile: str | Profile | Iterable[str | Profile] = "step",
    k_a: Kinetics = STUDY_K,
    k_b: Kinetics = STUDY_K,
    noise: float = 0,
    seed: int = 0,
) -> xr.DataArray:
    """Simulate five-node networks over a grid of kinetics, in float64.

    Args:
        motif: `"FI"`, `"FF"`, `"UFB"`, `"SFB"`, `"DFB"`, `"FFFB"` or a `Motif`.
        gate: `"AND"`, `"OR"`, `"SUM"`, `"NAND"`, `"NOR"`, `"SUB"` or a `Gate`.
        stimulated: `"A"`, `"B"` or `"AB"`.
        profile: `"step"`, `"ramp_up"`, `"ramp_down"`, `"step_up"`, `"step_down"`,
            `"pulse_two"`, `"pulse_three"` or a `Profile`.
        k_a: How readily A saturates the gate; by default 17 values from 0.01 to 100.
        k_b: The same for B.
        noise: Three standard deviations of each value's relative error.
        seed: With the names and k values, fixes the noise.

    Returns:
        Levels as [k_a, k_b, time, gene]. A list for any of the first four arguments
        adds a leading dimension of that name; a scalar k drops its dimension. Where a
        solve fails the levels are NaN and the coordinate `solved` is false.
    """
    require_count("seed", seed, 0)
    level, seed = as_numbers(noise, "noise"), int(seed)
    if level.ndim:
        raise ValueError(
            f"`noise` must be one level, got {noise!r}. For several, scale "
            "`noise_draws` with `add_noise`."
        )
    grid = _Grid(motif, gate, stimulated, profile, k_a, k_b)
    values = grid.evaluate(_responses)
    solved = np.isfinite(values[..., -1, 0])
    if level > 0:
        values = add_noise(
            values, float(level), grid.evaluate(functools.partial(_draws, seed))
        )
    result = grid.label(values, "expression", solved=solved)
    result.attrs.update(noise=float(level), seed=seed, **versions())
    if not solved.all():
        first = np.argwhere(~solved)[0]
        point = {
            dim: labels[index]
            for (dim, labels), index in zip(grid.labels.items(), first, strict=True)
        }
        warnings.warn(
            f"{np.sum(~solved)} of {solved.size} solves failed, the first at {point}. "
            "Their values are NaN and `solved` is false there. Check that the gate "
            "and profile are finite, and that the profile declares its jumps.",
            RuntimeWarning,
            stacklevel=2,
        )
    return result


def noise_draws(
    motif: str | Motif | Iterable[str | Motif],
    gate: str | Gate | Iterable[str | Gate],
    stimulated: str | Iterable[str],
    profile: str | Profile | Iterable[str | Profile] = "step",
    k_a: Kinetics = STUDY_K,
    k_b: Kinetics = STUDY_K,
    seed: int = 0,
) -> xr.DataArray:
    """The standard normal draws that `simulate` scales into noise, laid out alike."""
    require_count("seed", seed, 0)
    grid, seed = _Grid(motif, gate, stimulated, profile, k_a, k_b), int(seed)
    return grid.label(
        grid.evaluate(functools.partial(_draws, seed)), "draw"
    ).assign_attrs(seed=seed)


def stimulus(profile: str | Profile = "step") -> xr.DataArray:
    """The noise-free stimulus at the sample times, as [time]."""
    profile = Profile.of(profile)
    with precision(double=True):
        signal = jax.vmap(profile.stimulus.__call__)(jnp.asarray(TIMES))
    coords, attrs = {"time": list(TIMES)}, {"profile": profile.name}
    return xr.DataArray(np.array(signal, float), coords, "time", "stimulus", attrs)


def _responses(
    landscapes: Iterable[Landscape], k_a: np.ndarray, k_b: np.ndarray
) -> Iterator[np.ndarray]:
    """Solve one circuit under each stimulus, finding its resting state only once."""
    initial, wait = np.zeros((len(k_a), len(GENES))), EQUILIBRATION_TIME
    for landscape in landscapes:
        network = Network(*landscape)
        values = np.asarray(_solve_points(network, k_a, k_b, initial, np.array(wait)))
        yield values
        if np.isfinite(values[:, 0]).all():
            initial, wait = values[:, 0], 0.0


def _draws(
    seed: int, landscapes: Iterable[Landscape], k_a: np.ndarray, k_b: np.ndarray
) -> Iterator[np.ndarray]:
    for landscape in landscapes:
        key = landscape_key(seed, [_name(level) for level in landscape])
        yield np.asarray(_draw_points(key, k_a, k_b))


def _name(level: str | Motif | Gate | Profile) -> str:
    return level if isinstance(level, str) else level.name


class _Grid:
    """Every combination of the levels asked for, and how to label it."""

    def __init__(
        self, motif: Any, gate: Any, stimulated: Any, profile: Any, k_a: Any, k_b: Any
    ) -> None:
        self.factors: dict[str, list[Any]] = {}
        self.labels: dict[str, list[Any]] = {}
        self.scalars: list[str] = []
        self._add_factor("motif", motif, Motif.of)
        self._add_factor("gate", gate, Gate.of)
        self._add_factor("stimulated", stimulated, stimulated_name)
        self._add_factor("profile", profile, Profile.of)
        self._add_kinetics("k_a", k_a)
        self._add_kinetics("k_b", k_b)
        if (size := math.prod(map(len, self.labels.values()))) > MAX_TRAJECTORIES:
            raise MemoryError(
                f"That is {size:,} trajectories, and one call makes at most "
                f"{MAX_TRAJECTORIES:,}. Simulate a part of the grid at a time."
            )

    def _add_factor(self, dim: str, given: Any, resolve: Callable[[Any], Any]) -> None:
        if not is_several(given):
            self.scalars.append(dim)
        self.factors[dim] = distinct(dim, given, resolve)
        self.labels[dim] = [_name(level) for level in self.factors[dim]]

    def _add_kinetics(self, dim: str, given: Any) -> None:
        values = as_numbers(given, dim)
        if not isinstance(values, np.ndarray):
            raise TypeError(f"`{dim}` is traced; inside a transform use `trajectory`.")
        if values.ndim > 1 or values.size == 0:
            raise ValueError(
                f"`{dim}` must be a number or a list of one or more, got shape "
                f"{values.shape}."
            )
        if values.ndim == 0:
            self.scalars.append(dim)
        self.labels[dim] = values.reshape(-1).tolist()

    @shrinking_to_fit
    def evaluate(self, at_points: Callable[..., Iterator[np.ndarray]]) -> np.ndarray:
        """Fill the grid from `at_points(landscapes, k_a, k_b)`, on every core.

        It gets landscapes of one motif and gate, and yields [point, time, gene] each.
        """
        motifs, gates, *stimuli = self.factors.values()
        circuits = [
            list(itertools.product([motif], [gate], *stimuli))
            for motif, gate in itertools.product(motifs, gates)
        ]
        mesh = np.meshgrid(self.labels["k_a"], self.labels["k_b"], indexing="ij")
        n_points, cells = mesh[0].size, (len(TIMES), len(GENES))
        padding = (0, 0), (0, -n_points % _LANES)
        points = np.pad(np.reshape(mesh, (2, -1)), padding, "edge")
        values = np.empty((len(circuits), len(circuits[0]), n_points, *cells))

        def fill(task: tuple[int, int]) -> None:
            circuit, start = task
            chunk = slice(start, start + width)
            results = at_points(circuits[circuit], *points[:, chunk])
            for block, result in zip(values[circuit, :, chunk], results, strict=True):
                block[...] = result[: len(block)]

        with precision(double=True, device=device_for(n_points * len(GENES))):
            fitting = max(1, int(working_memory()[0] / _BYTES_PER_POINT))
            width = _LANES if on_cpu() else min(points.shape[1], fitting)
            tasks = itertools.product(range(len(circuits)), range(0, n_points, width))
            list(run_tasks(fill, tasks))
        return values.reshape(*map(len, self.labels.values()), *cells)

    def label(self, values: np.ndarray, name: str, **flags: np.ndarray) -> xr.DataArray:
        """Label `values`, and any `flags` of each point, dropping scalar dimensions."""
        coords = {**self.labels, "time": list(TIMES), "gene": list(GENES)}
        attrs = {
            dim: self.labels[dim][0] if dim in self.scalars else self.labels[dim]
            for dim in self.factors
        }
        labelled = xr.DataArray(values, coords, list(coords), name, attrs)
        per_point = {flag: (list(self.labels), x) for flag, x in flags.items()}
        return labelled.assign_coords(per_point).squeeze(self.scalars)
