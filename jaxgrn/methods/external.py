"""Any Python function as a method, run on the host."""

import threading
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, UInt32

from ..core.samples import Samples, Shape
from ..core.settings import require_count
from .base import Method
from .contract import Cost, Repeats, Stream, Traits, Weights

Words = tuple[Array, ...]


class External(Method[Words]):
    """Confidence for a function from `values[sample, gene]` to `weights[gene, gene]`.

    The function gets a NumPy copy of the regulators and targets that vary, on their
    own scale, and is never called twice at once. Seed it yourself if it is random.

    It takes one matrix, but the default null holds the regulators still while a target
    moves. So the targets move a few at a time, in several calls for each null. With a
    null that moves every gene, such as `"permute"`, there is one call.

    Args:
        function: Returns weights as [source, target]; their magnitudes are used.
        signed: Whether their signs give the direction of effect.
        max_calls: The most calls for one null. As many as there are targets is exact,
            and one is enough if a weight depends on its two genes alone.
    """

    function: "_Guarded"
    signed: bool = eqx.field(static=True)
    max_calls: int = eqx.field(static=True)

    def __init__(
        self,
        function: Callable[[np.ndarray], Any],
        signed: bool = False,
        max_calls: int = 8,
    ) -> None:
        if not callable(function):
            raise TypeError(f"`External` wraps a function, not {function!r}.")
        require_count("max_calls", max_calls, 1)
        self.function, self.signed, self.max_calls = (
            _Guarded(function),
            signed,
            max_calls,
        )

    @property
    def traits(self) -> Traits:
        return Traits(float32=True, signed=self.signed)

    def cost(self, shape: Shape) -> Cost:
        share = 1 / max(shape.targets, 1)
        return Cost(shape.at_least(3, self.name), 2**30 * share, 1e9 * share, width=1)

    def encode(self, samples: Samples) -> Samples:
        """Carry the values as bits, which casting to float32 leaves whole."""

        def words(x: Array) -> Words:
            bits = lax.bitcast_convert_type(x, jnp.uint32).reshape(*x.shape, -1)
            return jnp.zeros_like(x), *jnp.moveaxis(bits, -1, 0)

        return samples.encode(words)

    def weigh(
        self, state: Words, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        def on_host(x: Any, y: Any, ids: Any) -> np.ndarray:
            y = _from_words(y)
            if x is None:
                return np.stack(
                    [self.function(v.astype(float)) for v in y], -1, dtype="f"
                )
            x, ids = _from_words(x), np.split(np.asarray(ids), [samples.shape.sources])
            x = np.broadcast_to(x, (len(y), *x.shape[1:]))
            return np.stack(
                [self._apart(*pair, *ids) for pair in zip(x, y, strict=True)], -1
            )

        # Each array that crosses to the host costs as much as a cheap function does.
        x, y = (jnp.stack(side[1:], -1) for side in (state, samples.targets))
        ids = jnp.concatenate([samples.source_ids, samples.target_ids])
        shape = *samples.candidates.shape[:2], samples.batch
        weights = jax.pure_callback(
            on_host,
            jax.ShapeDtypeStruct(shape, jnp.float32),
            *((None, y, None) if samples.mirrored else (x, y, ids)),
            vmap_method="sequential",
        )
        return weights.astype(samples.dtype)

    def _apart(
        self,
        x: np.ndarray,
        y: np.ndarray,
        source_ids: np.ndarray,
        target_ids: np.ndarray,
    ) -> np.ndarray:
        """Weigh regulators against targets, where a gene may differ between roles."""
        columns = {
            gene: i for i, gene in enumerate(dict.fromkeys([*source_ids, *target_ids]))
        }
        own = np.array([columns[gene] for gene in target_ids])
        matrix = np.hstack([x, y[:, own >= len(source_ids)]]).astype(float)
        n_calls = self.max_calls if (matrix[:, own] != y).any() else 1
        if (np.sort(matrix[:, own], 0) != np.sort(y, 0)).any():
            n_calls = len(own)  # Lagged values must never stand in as regulators.
        weights = np.empty((len(source_ids), len(own)), np.float32)
        by_name = np.argsort(target_ids)
        for call in range(min(n_calls, len(own))):
            moved, values = by_name[call::n_calls], matrix.copy()
            values[:, own[moved]] = y[:, moved]
            weights[:, moved] = self.function(values)[: len(source_ids), own[moved]]
        return weights


def _from_words(words: UInt32[Any, "sample gene batch word"]) -> np.ndarray:
    """The values that `encode` carried as bits, as [batch, sample, gene]."""
    values = np.ascontiguousarray(words).view(f"f{4 * words.shape[-1]}")
    return np.moveaxis(values[..., 0], -1, 0)


class _Guarded:
    """Calls a user's function, keeping its errors for the engine to raise."""

    def __init__(self, function: Callable[[np.ndarray], Any]) -> None:
        self.__wrapped__, self.lock = function, threading.Lock()
        self.errors: list[Exception] = []

    def __repr__(self) -> str:
        return getattr(self.__wrapped__, "__qualname__", None) or repr(self.__wrapped__)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        square = (values.shape[1],) * 2
        with self.lock:
            try:
                if not self.errors:
                    weights = np.asarray(self.__wrapped__(values), float)
                    if weights.shape == square:
                        return weights
                    raise ValueError(
                        f"{self} returned shape {weights.shape} for data of shape "
                        f"{values.shape}. It must return {square}: [source, target]."
                    )
            except Exception as error:  # XLA would turn it into a page of its own text.
                self.errors.append(error)
        return np.full(square, np.nan)
