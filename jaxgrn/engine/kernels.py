"""The compiled programs behind `infer` and `confidence`."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int32, PyTree, UInt32

from .._xla.axes import rows
from .._xla.runtime import kernel
from ..core.samples import Roles, Samples
from ..methods.base import Blocks, Method, TwoPass
from ..methods.regression import Coefficients, Regression
from ..nulls.base import Null, Reordering, Resampling
from ..scoring.discovery import Scale
from ..scoring.tally import Observed, Tally
from .planning import Plan


class Streams(NamedTuple):
    """The method draws the same numbers for the data and for every null."""

    method: UInt32[Any, ""]
    null: UInt32[Any, ""]


class Comparison(eqx.Module):
    """Everything that a chunk of nulls is made from and compared with."""

    method: Method
    null: Null
    data: Samples | tuple[Float[Array, "sample gene"], Roles]  # Prepared, if reordered.
    streams: Streams
    edges: Int32[Any, " edge"]
    observed: Observed
    plan: Plan = eqx.field(static=True)

    def null_weights(self, numbers: Int32[Array, " null"]) -> Float[Array, "edge null"]:
        """The weights of the nulls with these numbers."""
        if isinstance(self.null, Reordering):
            assert isinstance(self.data, Samples)
            samples = self.null.reorder(self.data, self.streams.null, numbers)
        else:
            assert isinstance(self.null, Resampling) and isinstance(self.data, tuple)
            values, roles = self.data
            nulls = self.null.draw(values, roles, self.streams.null, numbers)
            samples = roles.samples(lax.optimization_barrier(nulls))
            samples = single(self.method.prepare(samples))
        weights = self.method.weights(samples, self.streams.method, self.plan.blocks)
        weights = lax.optimization_barrier(weights).reshape(-1, len(numbers))
        return lax.optimization_barrier(jnp.abs(rows(weights, self.edges)))


class Sums(NamedTuple):
    """All that leaves the device of a span of nulls."""

    tally: Tally
    histogram: Int32[Any, " bin"]

    def plus(self, other: "Sums") -> "Sums":
        return Sums(self.tally.plus(other.tally), self.histogram + other.histogram)


def single(tree: PyTree) -> PyTree:
    """Cast every floating array to float32."""
    return jax.tree.map(
        lambda x: x.astype(jnp.float32) if eqx.is_inexact_array(x) else x, tree
    )


@kernel
def prepare(
    method: Method, values: Float[Array, "sample gene"], roles: Roles
) -> Samples:
    """The data, as the method weighs them."""
    return method.prepare(roles.samples(values[..., None]))


@kernel
def draft(
    method: TwoPass, values: Float[Array, "sample gene"], roles: Roles
) -> Samples:
    return method.draft(roles.samples(values[..., None]))


@kernel
def revise(method: TwoPass, samples: Samples, weights: Array) -> Samples:
    return method.revise(samples, weights)


@kernel
def signs(method: Method, values: Float[Array, "sample gene"], roles: Roles) -> Array:
    """A number with the sign of each edge, for a method whose weights have none."""
    return method.signs(roles.samples(values[..., None]))


@kernel
def weigh(
    method: Method,
    samples: Samples,
    stream: UInt32[Array, ""],
    blocks: Blocks,
    span: Int32[Array, " 2"],
) -> Float[Array, "source target 1"]:
    """A span of the blocks of one inference."""
    return method.partial_weights(samples, stream, blocks, (span[0], span[1]))


@kernel
def finish(method: Method, total: Float[Array, "source target 1"]) -> Array:
    return method.finish(total)


@kernel
def significance(method: Method, samples: Samples) -> dict[str, Array]:
    return method.significance(samples)


@kernel
def coefficients(method: Regression, samples: Samples) -> Coefficients:
    return method.coefficients(samples)


observe = kernel(Observed.of)


@kernel
def keep(
    comparison: Comparison, places: Int32[Array, " edge"], span: Int32[Array, " 2"]
) -> Float[Array, "edge null"]:
    """The weights of a few edges, in one chunk of nulls."""
    numbers = span[0] + jnp.arange(comparison.plan.batch, dtype=jnp.int32)
    return comparison.null_weights(lax.optimization_barrier(numbers))[places]


@kernel
def compare(comparison: Comparison, scale: Scale, span: Int32[Array, " 2"]) -> Sums:
    """Draw, infer and score a span of nulls, keeping nothing but the sums."""
    batch, (start, stop) = comparison.plan.batch, span

    def chunk(first: Array) -> Sums:
        numbers = lax.optimization_barrier(first + jnp.arange(batch, dtype=jnp.int32))
        counted = lax.optimization_barrier(numbers < stop)
        weights = comparison.null_weights(numbers)
        tally = comparison.observed.tally(weights, counted)
        return Sums(tally, scale.histogram(weights, counted))

    def step(state: tuple) -> tuple:
        first, sums = state
        return first + batch, sums.plus(chunk(first))

    chunk = jax.jit(chunk, inline=True)  # Traced once, for its shape and for the loop.
    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(chunk, start))
    return lax.while_loop(lambda state: state[0] < stop, step, (start, zeros))[1]
