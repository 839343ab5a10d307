"""Small datasets that are made on the device, in groups that share their nulls."""

import abc
from collections.abc import Iterable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int32

from .._xla.memory import working_memory
from .._xla.runtime import kernel
from ..core.samples import Roles, Shape
from ..methods.base import Method
from ..scoring.reducers import Chunk
from .dataset import Edges
from .kernels import Job, Streams, numbered, refuse_undefined, single, stored
from .planning import Budget, Plan, plan


class Group(eqx.Module):
    """Datasets with the same nulls, at each of several points. It is one task."""

    streams: Streams
    present: Bool[Any, " gene"]  # The other genes are masked, in the nulls too.
    wanted: Bool[Any, " dataset"]  # The other datasets' scores mean nothing.

    @abc.abstractmethod
    def observed(
        self, datasets: Int32[Array, " n"]
    ) -> Float[Array, "sample gene n*point"]:
        """The values of these datasets."""

    @abc.abstractmethod
    def pool(self) -> Any:
        """What the null draws from."""


class Groups(NamedTuple):
    """Groups of one shape, in which every gene is a regulator and a target."""

    roles: Roles
    plan: Plan
    double: bool  # Whether the data are weighed in float64.
    points: int = 1
    scores: tuple[str, ...] = ()  # Those that are wanted.
    groups: Iterable[Group] = ()

    @classmethod
    def of(
        cls, method: Method, times: np.ndarray, n_genes: int, most: int, memory: Any
    ) -> "Groups":
        """For one time series of each gene, and `most` datasets worth a chunk."""
        roles = Roles.of(np.arange(n_genes, dtype=np.uint32), times=[times])
        cost = method.cost(Shape(len(times), n_genes, n_genes, roles.timeline))
        traits, budget = method.traits, Budget(*working_memory(memory))
        return cls(roles, plan(cost, traits.symmetric, most, budget), traits.double)


@kernel
def score_group(
    job: Job, kind: Groups, n_nulls: Int32[Array, ""], group: Group
) -> dict[str, Float[Array, "dataset point source target"]]:
    """Infer a group's datasets and then its nulls, a chunk at a time."""
    width, n_datasets = job.plan.batch // kind.points, len(group.wanted)
    present, pool = group.present[:, None], group.pool()
    live = (present & present.T).ravel()[job.edges]
    queue = jnp.argsort(~group.wanted).astype(jnp.int32)
    # Steps below zero infer the data, and the others the nulls.
    first = -group.wanted.sum(dtype=jnp.int32) // width

    def datasets(step: Array) -> Array:
        places = numbered((step - first) * width, width, n_datasets)[1]
        return stored(queue[jnp.minimum(places, n_datasets - 1)])

    def data(step: Array) -> Any:
        return job.prepared(group.observed(datasets(step)), kind.roles, present)

    def nulls(step: Array) -> Any:
        numbers = numbered(step * width, width, n_nulls)[1]
        return job.nulls((pool, kind.roles, present), group.streams.null, numbers)

    def weigh(prepared: Any) -> Float[Array, "edge width point"]:
        weights = job.weights(prepared, group.streams.method)
        weights = jnp.where(live[:, None], weights, -1)  # Absent edges rank last.
        return stored(weights).reshape(len(live), width, -1)

    def known(weights: Array) -> tuple:
        return single((weights.swapaxes(0, 1), job.start(weights.swapaxes(0, 1))))

    def record(step: Array, weights: Array, own: tuple) -> tuple:
        new = known(weights)
        return jax.tree.map(lambda x, y: x.at[datasets(step)].set(y), own, new)

    def add(step: Array, weights: Array, own: tuple, sums: tuple) -> tuple:
        chunk = Chunk(weights, *numbered(step * width, width, n_nulls))
        return job.merge(sums, job.update(own[1], chunk))

    def either(step: Array, carried: tuple) -> tuple:
        """In one precision, the method need be compiled only once."""
        own, sums = carried
        weights = weigh(lax.cond(step < 0, lambda x: single(data(x)), nulls, step))
        return lax.cond(
            step < 0,
            lambda: (record(step, weights, own), sums),
            lambda: (own, add(step, weights, own, sums)),
        )

    like = jax.ShapeDtypeStruct((len(live), n_datasets, kind.points), np.float32)
    own = jax.tree.map(jnp.zeros_like, jax.eval_shape(known, like))
    sums = jax.tree.map(jnp.zeros_like, job.no_sums(own[1], kind.points))
    zero, last = jnp.int32(0), -(-n_nulls // width)
    if kind.double:
        own = lax.fori_loop(first, zero, lambda i, x: record(i, weigh(data(i)), x), own)
        sums = lax.fori_loop(
            zero, last, lambda i, x: add(i, weigh(nulls(i)), own, x), sums
        )
    else:
        own, sums = lax.fori_loop(first, last, either, (own, sums))

    # Dividing by a scalar may or may not be compiled to an inexact product.
    scores, total = {"iw": own[0]}, stored(jnp.full_like(own[0], n_nulls))
    for reducer, *parts in zip(job.reducers, own[1], sums, strict=True):
        scores.update(reducer.finish(*parts, total))  # type: ignore[call-arg]
    edges = every_pair(job.method, len(present))
    where = edges.matrix(np.arange(len(live)), -1)

    def matrices(x: Array) -> Array:
        x = stored(jnp.where(live[None, :, None], single(x), jnp.nan))
        x = x.swapaxes(1, 2)[..., where.clip(0)]
        return jnp.where((where >= 0)[None, None], x, jnp.nan)

    return {name: matrices(scores[name]) for name in kind.scores}


def check_defined(method: Method, scores: dict[str, np.ndarray], where: str) -> None:
    """Refuse a weight that is not finite on an edge that is present, and so has ES."""
    if (np.isfinite(scores["iw"] + scores["nw"]) < (scores["es"] >= 0)).any():
        refuse_undefined(method, where)


def every_pair(method: Method, n_genes: int) -> Edges:
    return Edges.of(np.arange(n_genes), np.arange(n_genes), method.traits.symmetric)
