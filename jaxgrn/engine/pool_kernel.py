"""One time course against nulls from a pool, with genes masked to share shapes."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32, UInt32

from .._xla.axes import pick
from .._xla.random import below, branch, sequence
from .._xla.runtime import kernel
from ..core.samples import Roles
from ..methods.base import Method
from ..scoring.tally import Observed, Tally
from .kernels import Streams, single
from .planning import Plan


class Course(NamedTuple):
    values: Float[Any, "time gene"]
    present: Bool[Any, " gene"]
    pool: Float[Any, "time cell"]
    streams: Streams
    label: UInt32[Any, ""]


@kernel
def score_course(
    method: Method, roles: Roles, plan: Plan, n_nulls: Int32[Array, ""], course: Course
) -> tuple[Float[Array, " edge"], Tally]:
    """The weights of all pairs, negative for non-candidates, and their tally."""
    n_times, n_cells = course.pool.shape
    genes = branch(course.streams.null, course.label, roles.ids)

    def weigh(numbers: Int32[Array, " null"]) -> Float[Array, "edge null"]:
        bits = sequence(branch(genes[:, None], numbers[None]), n_times)
        nulls = pick(course.pool.T[:, :, None, None], below(bits, n_cells))
        # Number -1 is the data, so that the method is compiled only once.
        values = jnp.where(numbers[None, None] < 0, course.values[..., None], nulls)
        samples = roles.samples(
            lax.optimization_barrier(values), course.present[:, None]
        )
        prepared = single(method.prepare(samples))
        weights = method.weights(prepared, course.streams.method, plan.blocks)
        weights = jnp.where(samples.candidates, jnp.abs(weights), -1)
        return lax.optimization_barrier(weights.reshape(-1, len(numbers)))

    def step(chunk: Array, carry: tuple[Array, Tally]) -> tuple[Array, Tally]:
        numbers = chunk * plan.batch - 1 + jnp.arange(plan.batch, dtype=jnp.int32)
        weights = weigh(lax.optimization_barrier(numbers))
        iw = jnp.where(chunk == 0, weights[:, 0], carry[0])
        observed = Observed.of(iw, method.resolution, exact=True)
        counted = (numbers >= 0) & (numbers < n_nulls)
        return iw, carry[1].plus(observed.tally(weights, counted))

    floats, counts = (jnp.zeros(len(genes) ** 2, t) for t in (jnp.float32, jnp.int32))
    start = floats, Tally(*[counts] * 4, *[floats] * 3)
    return lax.fori_loop(jnp.int32(0), n_nulls // plan.batch + 1, step, start)
