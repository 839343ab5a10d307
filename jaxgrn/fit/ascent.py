"""Climbing the stand-in by stochastic gradient, from several starts."""

import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jaxtyping import Array, Float

from .._xla.runtime import kernel, precision, run_tasks
from ..engine.progress import Progress
from ..simulation.motifs import GENES
from .surrogate import Dose, Draws, Landscape, overlaps, soft_ers

_LEARNING_RATE = 0.5
_SOFTNESS = 1.0, 0.3  # At the first step and the last.
_JUDGING_SOFTNESS = 0.01
_JUDGING_ROUNDS = 24

Levels = Float[Array, " piece"]


class Family(NamedTuple):
    """The stimuli that may be chosen for one set of receiving nodes."""

    overlaps: Float[Any, "step piece"]
    bounds: Float[Any, "2"]
    stimulated: Float[Any, " gene"]

    def levels(self, logits: Levels) -> Levels:
        """Near the lower bound, a step in the logit scales a level."""
        low, high = self.bounds
        return low + (high - low) * jax.nn.sigmoid(logits)


class Climb(NamedTuple):
    levels: Float[np.ndarray, " piece"]
    score: float  # The stand-in at its sharpest, on draws that all climbs share.
    history: Float[np.ndarray, " step"]


def adam(learning_rate: Any) -> optax.GradientTransformation:
    """Adam uphill, with a short memory, since gradients fade as the levels saturate."""
    return optax.chain(optax.scale_by_adam(0.8, 0.95), optax.scale(learning_rate))


@kernel
def ascend(
    landscape: Landscape,
    family: Family,
    state: tuple[Levels, Any],
    draws: Draws,
    schedule: Float[Array, "2"],
) -> tuple[tuple[Levels, Any], Float[Array, ""], Levels]:
    """One step: the new logits and moments, and the score and levels before it."""
    (logits, moments), (learning_rate, softness) = state, schedule

    def score(logits: Levels) -> Array:
        dose = Dose(family.overlaps @ family.levels(logits), family.stimulated)
        return soft_ers(landscape, dose, draws, softness)

    value, gradient = jax.value_and_grad(score)(logits)
    # One draw with no finite gradient must not end the climb.
    gradient = jnp.where(jnp.isfinite(gradient).all(), gradient, 0)
    updates, moments = adam(learning_rate).update(gradient, moments)
    moved: Any = optax.apply_updates(logits, updates)
    return (moved, moments), value, family.levels(logits)


def climb(
    landscape: Landscape, family: Family, start: Any, n_steps: int, seed: int
) -> Climb:
    """Climb from these logits, with ever shorter steps on an ever sharper stand-in."""
    learning_rates = _LEARNING_RATE * np.cos(np.pi / 2 * np.arange(n_steps) / n_steps)
    steps = np.stack([learning_rates, np.geomspace(*_SOFTNESS, n_steps)], 1)
    # The judging is steps of no length, so that it needs no compilation of its own.
    judging = np.tile([0, _JUDGING_SOFTNESS], (_JUDGING_ROUNDS, 1))
    state, values = (jnp.asarray(start), adam(0).init(start)), []
    for number, schedule in enumerate(np.concatenate([steps, judging])):
        draws = Draws.of(landscape, np.random.default_rng([seed, 1 + number]))
        state, value, levels = ascend(landscape, family, state, draws, schedule)
        values.append(float(value))
    history, judged = np.split(np.array(values), [n_steps])
    return Climb(np.asarray(levels), float(judged.mean()), history)


def search_all(
    landscape: Landscape,
    choices: list[str],
    jumps: np.ndarray,
    bounds: np.ndarray,
    n_starts: int,
    n_steps: int,
    seed: int,
    progress: bool,
) -> xr.Dataset:
    """Every climb, as [stimulated, start]. The nodes are few, so each is tried."""
    starts = np.random.default_rng([seed, 0]).normal(-1, 2, (n_starts, len(jumps)))
    # Half strength, a late rise and a faint stimulus lead to different summits.
    plain = np.linspace([0, -8, -5], [0, 1, -5], len(jumps)).T
    starts[: len(plain)] = plain[:n_starts]

    def work(task: tuple[str, np.ndarray]) -> Climb:
        nodes = np.array([gene in task[0] for gene in GENES], float)
        family = Family(overlaps(jumps), bounds, nodes)
        return climb(landscape, family, task[1], n_steps, seed)

    tasks, climbs = list(itertools.product(choices, starts)), []
    with precision(double=True), Progress("Stimulus", len(tasks), progress) as bar:
        for finished in run_tasks(work, tasks):
            climbs.append(finished)
            bar.advance(1)
    dims, size = ("stimulated", "start"), (len(choices), n_starts)
    levels, scores, histories = zip(*climbs, strict=True)
    variables = {
        "levels": ((*dims, "piece"), np.reshape(levels, (*size, -1))),
        "score": (dims, np.reshape(scores, size)),
        "history": ((*dims, "step"), np.reshape(histories, (*size, -1))),
    }
    coords = {"stimulated": choices, "end": ("piece", jumps)}
    return xr.Dataset(variables, coords, {"bounds": bounds.tolist()})
