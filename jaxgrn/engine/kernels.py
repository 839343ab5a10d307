"""The steps that every compiled program of the engine is made of."""

from typing import Any, NamedTuple, NoReturn

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int32, PyTree

from .._xla.axes import rows
from ..core.samples import Roles
from ..methods.base import Method
from ..methods.contract import Stream
from ..methods.weighing import Prepared, oriented, started, surveyed, totals
from ..nulls.base import Null, Reordering, Resampling
from ..scoring.reducers import Chunk, Reducer
from .planning import Plan

stored = lax.optimization_barrier


class Streams(NamedTuple):
    """The method draws the same numbers for the data and for every null."""

    method: Any
    null: Any

    @classmethod
    def of(cls, seed: int) -> "Streams":
        return cls(*map(np.asarray, np.random.SeedSequence(seed).generate_state(2)))


class Job(eqx.Module):
    """What is the same for every task of a run."""

    method: Method
    null: Null
    reducers: tuple[Reducer, ...]
    edges: Int32[Any, " edge"]
    plan: Plan = eqx.field(static=True)

    def prepared(self, values: Array, roles: Roles, present: Any = None) -> Prepared:
        """A batch of whole datasets, as [sample, gene, batch], ready to weigh."""
        samples = roles.samples(stored(values), present)
        return started(self.method, surveyed(self.method, samples))

    def nulls(self, data: Any, stream: Any, numbers: Int32[Array, " null"]) -> Prepared:
        """Reorder `Prepared` data, or draw from the arguments of `prepared`."""
        if isinstance(self.null, Reordering):
            samples = self.null.reorder(data.samples, stream, numbers)
            held = self.null.hold_regulators
            return (
                Prepared(samples, data.state) if held else started(self.method, samples)
            )
        assert isinstance(self.null, Resampling)
        drawn = self.null.draw(data[0], data[1], stream, numbers)
        return single(self.prepared(drawn, *data[1:]))

    def weights(self, data: Prepared, stream: Stream) -> Float[Array, "edge batch"]:
        total = totals(self.method, data, stream, self.plan.tiles)
        return self.pooled(data.state, total)

    def pooled(self, state: Any, total: PyTree) -> Float[Array, "edge batch"]:
        """Each edge's magnitude, from what the method gave for the whole network."""
        weights = stored(oriented(self.method, self.method.pool(state, total)))
        return stored(jnp.abs(rows(weights.reshape(-1, weights.shape[2]), self.edges)))

    def start(
        self, weights: Float[Array, "dataset edge point"], factors: Any = None
    ) -> tuple:
        return tuple(reducer.start(weights, factors) for reducer in self.reducers)

    def update(self, own: tuple, chunk: Chunk) -> tuple:
        return tuple(
            r.update(x, chunk) for r, x in zip(self.reducers, own, strict=True)
        )

    def merge(self, a: tuple, b: tuple) -> tuple:
        return tuple(
            r.merge(*pair) for r, *pair in zip(self.reducers, a, b, strict=True)
        )

    def no_sums(self, own: tuple, points: int = 1) -> tuple:
        """The shapes and types of the reducers' sums."""
        weights = jax.ShapeDtypeStruct((len(self.edges), 1, points), np.float32)
        chunk = Chunk(weights, np.ones(1, bool), np.zeros(1, np.int32))
        return jax.eval_shape(self.update, own, chunk)


def numbered(first: Array, size: int, stop: Any) -> tuple[Array, Array]:
    """For a chunk of nulls: which are counted, and the number of each."""
    numbers = stored(first + jnp.arange(size, dtype=jnp.int32))
    return stored(numbers < stop), numbers


def single(tree: PyTree) -> PyTree:
    """Cast every floating array to float32."""
    return jax.tree.map(
        lambda x: x.astype(np.float32) if eqx.is_inexact_array(x) else x, tree
    )


def refuse_undefined(method: Method, where: str) -> NoReturn:
    """Explain weights that are not finite, by any error of a host function."""
    for leaf in jax.tree.leaves(method):
        if errors := getattr(leaf, "errors", None):
            raise errors.pop()
    raise ValueError(
        f"The method {method.name!r} gave NaN or infinite weights {where}. Make it "
        "return 0 where a weight is undefined, and any null of your own finite."
    )
