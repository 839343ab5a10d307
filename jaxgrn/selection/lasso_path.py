"""Whole LASSO paths, for blocks of targets on every core."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import xarray as xr
from jax import lax
from jaxtyping import Array, Float, Int32

from .._xla.memory import shrinking_to_fit, working_memory
from .._xla.runtime import kernel, on_cpu, precision, run_tasks
from ..data.edges import ENDS
from ..engine.dataset import Block
from ..inference.problem import Problem
from ..methods.lasso.homotopy import MAX_KNOTS_PER_SLOT, Path, Segment
from ..methods.lasso.method import Lasso, Models
from ..simulation.parameters import as_numbers

_KNOTS = 16  # In one call.
_MAX_VALUES = 2**29


class Paths(NamedTuple):
    """Every target's path. The last predictor is the target's own column."""

    segments: Segment  # As [segment, target, ...].
    models: Models

    def at(
        self, penalties: np.ndarray
    ) -> Float[np.ndarray, "penalty predictor target"]:
        """The coefficients. Below the end of its path, a target keeps its last."""
        ends, active, fit, shrinkage = self.segments
        n_targets, n_predictors = self.models.scale.shape
        dense = np.zeros((len(penalties), n_predictors + 1, n_targets))
        rows = np.arange(len(penalties))[:, None]
        for target in range(n_targets):
            levels = penalties.clip(ends[-1, target])
            on = np.searchsorted(-ends[:, target], -levels), target
            dense[rows, active[on], target] = fit[on] - levels[:, None] * shrinkage[on]
        return dense[:, :-1] / self.models.scale.T


@shrinking_to_fit
def follow(problem: Problem, n_slots: int, floor: Callable[[Models], float]) -> Paths:
    """The paths down to a penalty, or until each has `n_slots` predictors."""
    n_targets = problem.cost.shape.targets
    with precision(double=True):
        models = _models(problem.method, problem.dataset.whole())
        on_host = jax.device_get(models)
        lowest = np.array(floor(on_host))
        model_bytes = 8 * n_slots * (n_slots + problem.cost.shape.sources)
        widest = max(4, (4 if on_cpu() else 1) * working_memory()[1] // model_bytes)
        size = math.ceil(n_targets / math.ceil(n_targets / widest))

        def block(first: int) -> list[Segment]:
            targets = np.arange(first, first + size).clip(max=n_targets - 1)
            some, path = _start(models, targets, n_slots)
            parts = []
            for _ in range(0, MAX_KNOTS_PER_SLOT * n_slots, _KNOTS):
                path, segments = _advance(some, path, lowest)
                parts.append(segments)
                if np.asarray(path.done).all():
                    break
            return parts

        blocks = list(run_tasks(block, range(0, n_targets, size), ahead=n_targets))

    def joined(field: int) -> np.ndarray:
        sample = blocks[0][0][field]
        shape = _KNOTS * max(map(len, blocks)), size * len(blocks), *sample.shape[2:]
        whole = np.empty(shape, sample.dtype)
        for number, parts in enumerate(blocks):
            columns = whole[:, number * size : (number + 1) * size]
            for call, part in enumerate(parts):
                columns[call * _KNOTS : (call + 1) * _KNOTS] = part[field]
            columns[len(parts) * _KNOTS :] = parts[-1][field][-1]
        return whole[:, :n_targets]

    return Paths(Segment._make(map(joined, range(4))), on_host)


@kernel
def _models(method: Lasso, block: Block) -> Models:
    samples = method.encode(block.samples())
    return Models.of(samples.sources, samples)


@kernel
def _start(
    models: Models, targets: Int32[Array, " model"], n_slots: int
) -> tuple[Models, Path]:
    some = Models(models.gram, *(x[targets] for x in models[1:]))
    return some, some.start(n_slots)


@kernel
def _advance(models: Models, path: Path, floor: Any) -> tuple[Path, Segment]:
    return lax.scan(lambda p, _: p.advance(models.gram_row, floor), path, length=_KNOTS)


def lasso_path(
    data: Any,
    penalties: Any = None,
    *,
    regulators: Any = None,
    targets: Any = None,
    normalize: str = "auto",
    covariates: Any = "auto",
) -> xr.DataArray:
    """The exact coefficients of `Lasso` for every target, at each of many penalties.

    Args:
        data: As for `confidence`, like all arguments but the penalties.
        penalties: By default 100, from the least that leaves every model empty down to
            a thousandth of it.

    Returns:
        Signed coefficients as [penalty, source, target].
    """
    problem = Problem.of(
        data, Lasso(0.0), regulators, targets, None, normalize, covariates
    )
    given = None if penalties is None else np.ravel(as_numbers(penalties, "penalties"))
    if given is not None and (given.size == 0 or given.min() < 0):
        raise ValueError(f"`penalties` must be numbers of 0 or more, got {penalties}.")
    size = 100 if given is None else len(given), *map(len, problem.labels.values())
    if np.prod(size, dtype=float) > _MAX_VALUES:
        raise MemoryError(
            "{:,} penalties by {:,} regulators by {:,} targets is too many. Give fewer "
            "`penalties`, or name the `regulators`.".format(*size)
        )

    def grid(models: Models) -> np.ndarray:
        top = np.abs(models.correlations)[models.allowed].max()
        return top * np.logspace(0, -3, 100) if given is None else given

    slots = Lasso(0.0).slots(problem.cost.shape)
    paths = follow(problem, slots, lambda models: grid(models).min())
    levels = grid(paths.models)
    values = problem.laid_out(paths.at(levels)[:, :-1], np.nan)
    coords = {"penalty": levels, **problem.labels}
    return xr.DataArray(values, coords, ["penalty", *ENDS], "coefficient")
