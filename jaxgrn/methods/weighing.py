"""A method's members put together, as pure functions of a batch of datasets."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, PyTree

from ..core.samples import Inputs, Samples, map_samples, transposed
from .contract import AbstractMethod, Cost, Stream, Weights


class Tiles(NamedTuple):
    """How the work on a block is cut to fit the cache."""

    targets: int  # In one tile.
    repeats: int
    counts: tuple[int, int]  # Of tiles, along the targets and along the repeats.

    @classmethod
    def of(
        cls, cost: Cost, batch: int, limit: float = 2**28, aim: float = 2**26
    ) -> "Tiles":
        """Even tiles of about `aim` bytes, or up to `limit` if that is too narrow."""
        ideal, most = (size / (cost.bytes * batch) for size in (aim, limit))
        wide = min(max(ideal, cost.width / batch), most) if cost.tiled else 2**31
        targets, across = _even(cost.shape.targets, wide)
        repeats, deep = _even(cost.repeats, ideal / targets)
        return cls(targets, repeats, (across, deep))


class Prepared(NamedTuple):
    """Encoded data, and the method's work on their regulators."""

    samples: Any
    state: Any


def informed(samples: Samples, inputs: Inputs) -> Samples:
    return samples.replace(inputs=samples.inputs | inputs)


def encoded(method: AbstractMethod, samples: Samples) -> Any:
    """Encode a whole network, and learn what the first pass can without weighing."""
    samples = method.encode(samples)
    if first := method.traits.first_pass:
        return informed(samples, first.learn(samples, first.summarise(samples)))
    return samples


def surveyed(method: AbstractMethod, samples: Samples) -> Any:
    """Encode a whole network, and make all of the first pass."""
    tiles = Tiles.of(method.cost(samples.shape), samples.batch)
    samples, first = encoded(method, samples), method.traits.first_pass
    if first and first.revise:
        fit = totals(method, started(method, samples), jnp.uint32(0), tiles)
        return informed(samples, first.revise(fit))
    return samples


def started(method: AbstractMethod, samples: Any) -> Prepared:
    return Prepared(samples, method.init(samples))


def totals(
    method: AbstractMethod,
    prepared: Prepared,
    stream: Stream,
    tiles: Tiles,
    span: tuple[ArrayLike, ArrayLike] | None = None,
) -> PyTree[Weights]:
    """What `weigh` gives, summed over a span of the tiles or over all of them."""
    (samples, state), (across, deep) = prepared, tiles.counts

    def weigh(tile: Array) -> PyTree[Weights]:
        part = map_samples(
            lambda x: x.replace(sources=None, mirrored=x.mirrored), samples
        )
        repeats = jnp.arange(tiles.repeats, dtype=jnp.int32)
        repeats += tile % deep * tiles.repeats
        if across > 1:
            targets = jnp.arange(tiles.targets, dtype=jnp.int32)
            targets += tile // deep * tiles.targets
            part = part.narrowed(jnp.minimum(targets, samples.shape.targets - 1))
        own, part, repeats = lax.optimization_barrier((state, part, repeats))
        found = method.weigh(own, part, stream, repeats)
        if not isinstance(part, Samples):  # Each of several has been masked already.
            return found
        wanted, shapes = part.candidates.shape, map(jnp.shape, jax.tree.leaves(found))
        if wrong := [s for s in shapes if len(s) != 3 or s[0] not in (1, wanted[0])]:
            raise ValueError(
                f"`weigh` gave shape {wrong[0]}. It must be [source, target, batch], "
                f"here {(*wanted[:2], part.batch)}."
            )
        return jax.tree.map(lambda x: jnp.where(part.candidates, x, 0), found)

    if across == deep == 1:
        return weigh(jnp.int32(0))

    def add(tile: Array, total: PyTree) -> PyTree:
        tile = jnp.int32(tile)
        return jax.tree.map(lambda x, y: x.at[tile // deep].add(y), total, weigh(tile))

    def joined(x: Array) -> Weights:
        x = x.swapaxes(0, 1).reshape(x.shape[1], -1, x.shape[3])
        return x[:, : samples.shape.targets]

    weigh = jax.jit(weigh, inline=True)  # Traced once, for its shape and for the loop.
    like = jax.eval_shape(weigh, jnp.int32(0))
    zeros = jax.tree.map(lambda x: jnp.zeros((across, *x.shape), x.dtype), like)
    return jax.tree.map(joined, lax.fori_loop(*span or (0, across * deep), add, zeros))


def oriented(method: AbstractMethod, edges: PyTree[Weights]) -> Any:
    """From the method's own idea of source and target to the data's."""
    return transposed(edges) if method.traits.reversed else edges


def weights(
    method: AbstractMethod, prepared: Prepared, stream: Stream, tiles: Tiles
) -> Weights:
    """The weights of a whole network, signed if the method's are."""
    total = totals(method, prepared, stream, tiles)
    return oriented(method, method.pool(prepared.state, total))


def _even(total: int, most: float) -> tuple[int, int]:
    """The size and number of the fewest pieces that cover `total`, padded least."""
    count = math.ceil(total / max(1, math.floor(most)))
    size = math.ceil(total / count)
    return size, math.ceil(total / size)
