"""`run`: a method on data and on their nulls, reduced to scores for a sink."""

import abc
import itertools
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import numpy as np

from .._xla.memory import check_budget, shrinking_to_fit
from .._xla.runtime import has_double, precision
from ..core.matrices import count_nonzero
from ..core.samples import Shape
from ..core.settings import require_count
from ..methods.base import Method
from ..nulls.base import Null, Reordering
from ..scoring.reducers import Reducer
from . import planning
from .dataset import Dataset
from .groups import Groups, every_pair, score_group
from .kernels import Job
from .observed import Observed, start
from .progress import Progress
from .streamed import Streamed
from .whole import Whole
from .workers import Workers

_FEW_ARRANGEMENTS = 1e7
_FEW_VALUES = 16


class Sink(abc.ABC):
    """Where scores go, and where a run may keep its sums, to resume from."""

    @abc.abstractmethod
    def write(self, scores: dict[str, Any]) -> None:
        """Take all the scores of a group, or one score of a dataset's edges."""

    def load(self, stage: int) -> tuple[int, list[np.ndarray]] | None:
        """What was last saved of a stage."""
        return None

    def save(
        self, stage: int, next_null: int, sums: list[np.ndarray], last: bool
    ) -> None:
        """A chance to keep the sums so far. `last` marks the end of the stage."""
        return None


class Gathered(Sink, list):
    """A sink that is a list of all that it was given."""

    def write(self, scores: dict[str, np.ndarray]) -> None:
        self.append(scores)


def run(
    method: Method,
    null: Null,
    reducers: Sequence[Reducer],
    sink: Sink,
    data: Dataset | Groups,
    stages: Sequence[int],
    **options: Any,
) -> None:
    """Weigh the data and their nulls alike, and hand the sink the reducers' scores.

    Args:
        data: One dataset of any size, or many groups of small ones.
        stages: Rising numbers of nulls, the last of which is all of them. Reducers may
            learn from each stage. Groups have only one.
        **options: For a dataset, those of `observe`.
    """
    if isinstance(data, Dataset):
        return _run_dataset(method, null, reducers, sink, data, stages, **options)
    edges = every_pair(method, len(data.roles.ids)).flat
    job = _job(method, null, reducers, method.traits.resolution, edges, data.plan)
    shared = job, data._replace(groups=()), np.array(stages[-1], np.int32)
    workers = Workers(ahead=12)  # So that the cores stay busy while the sink writes.
    with precision(double=has_double()):
        for scores in workers.run(score_group, shared, data.groups):
            sink.write(scores)


def observe(
    method: Method,
    data: Dataset,
    null: Null | None = None,
    seed: int = 0,
    memory: float | None = None,
    progress: bool = False,
) -> Observed:
    """Set a method to work on a dataset, in blocks of targets if it must and can."""
    require_count("seed", seed, 0)
    check_budget(memory)
    resamples = not isinstance(null, Reordering | None)
    dense = data.moving if resamples else np.union1d(data.sources, data.targets)
    divisible, cost = method.traits.by_target and not resamples, method.cost(data.shape)
    budget = planning.Budget.of(cost, memory, len(dense), divisible, null is not None)
    if resamples or (null and not null.hold_regulators):  # type: ignore[attr-defined]
        per_null = cost.expansion * cost.shape.samples * cost.shape.sources
        budget = budget._replace(per_null=per_null)
    kind = Streamed if budget.streamed else Whole
    return kind(method, data, seed, budget, progress)


@shrinking_to_fit
def _run_dataset(
    method: Method,
    null: Null,
    reducers: Sequence[Reducer],
    sink: Sink,
    data: Dataset,
    stages: Sequence[int],
    **options: Any,
) -> None:
    observed = observe(method, data, null, **options)
    test, cost = observed.infer(), observed.cost
    signs, weights = observed.signs(test["iw"]), np.abs(test.pop("iw"))
    sink.write({"iw": weights})
    plan = planning.plan(cost, method.traits.symmetric, stages[-1], observed.budget)
    edges = jax.device_put(data.edges.flat)
    job = _job(method, null, reducers, observed.resolution, edges, plan)
    weights = weights.astype(np.float32)[None, :, None]
    # Resampled nulls are centred or ranked in float64, as the data were.
    reorders = isinstance(null, Reordering)
    with precision(double=has_double() and not reorders):
        if reorders and observed.double and _may_repeat(null, data, cost.shape):
            weights = observed.as_null(job, weights)
        own = list(start(job, weights, observed.factors()))
        del weights
        sums = _stages(observed, job, own, sink, stages)

    del observed, edges  # Each thing goes as soon as it can, to make room for scores.
    exact = {f"{name}_se": np.zeros_like(x) for name, x in test.items()}
    for name, values in (test | exact).items():
        sink.write({name: values})
    parts = list(zip(job.reducers, jax.device_get(own), sums, strict=True))
    del job, own, sums
    while parts:
        reducer, *kept = parts.pop(0)
        for name, values in reducer.finish(*kept, stages[-1]):  # type: ignore[call-arg]
            if name.removesuffix("_se") not in test:
                sink.write({name: values.ravel()})
    sink.write({"sign": signs})


def _may_repeat(null: Null, data: Dataset, shape: Shape) -> bool:
    """Whether a null may leave a target as it is, being one of few, or mostly zero.

    That must be a tie, which float32 against float64 cannot promise.
    """
    return (
        null.arrangements(shape) < _FEW_ARRANGEMENTS
        or count_nonzero(data.values)[data.moving].min() < _FEW_VALUES
    )


def _stages(
    observed: Observed, job: Job, own: Any, sink: Sink, stages: Sequence[int]
) -> tuple:
    """The sums of all nulls, from wherever the sink has got to. It updates `own`."""
    sums: Any = None
    leaves: Any
    with Progress("Nulls", stages[-1], observed.progress) as bar:
        for stage, (first, stop) in enumerate(itertools.pairwise([0, *stages])):
            if sums:
                sums = list(jax.device_get(sums))
                for i, reducer in enumerate(job.reducers):
                    own[i], sums[i] = reducer.after_stage(
                        jax.device_get(own[i]), sums[i], first
                    )
                    own[i] = jax.device_put(own[i])
            done = first
            if saved := sink.load(stage):
                done, leaves = saved
                sums = jax.tree.unflatten(jax.tree.structure(job.no_sums(own)), leaves)
                bar.skip(done - first)
            if done == stop:
                continue
            steps = observed.sums(job, own, sums, range(first, stop), done, bar)
            sums = leaves = saved = None  # The steps free them as soon as they can.
            for done, sums in steps:
                leaves = jax.tree.leaves(sums)
                for x in leaves:
                    if x.dtype.kind == "f" and x.shape == (1, len(job.edges), 1):
                        observed.check_finite(np.asarray(x), "a null")
                sink.save(stage, done, leaves, last=done == stop)
    return jax.device_get(sums)


def _job(method: Method, null: Null, reducers: Any, resolution: Any, *rest: Any) -> Job:
    tuned = (eqx.tree_at(lambda x: x.resolution, r, resolution) for r in reducers)
    return Job(method, null, tuple(tuned), *rest)
