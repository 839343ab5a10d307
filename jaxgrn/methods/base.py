"""`Method`: the contract with its usual answers, as a function of arrays too."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from .._xla.random import from_key, to_key
from ..core.samples import Roles, Samples, Shape, varies
from .contract import AbstractMethod, Cost, Repeats, State, Stream, Traits, Weights
from .encoding import unit_length
from .weighing import Tiles, started, surveyed, weights

_NOT_MEMBERS = {"prepare": "encode", "finish": "pool", "workload": "cost"}


class Method(AbstractMethod[State]):
    """Scores every edge from a regulator to a target.

    A simple method defines `fit(regulators, targets, candidates, key)`, which weighs
    the edges of one dataset as [source, target]. Its genes are centred and of length
    one, and a target must not be explained by a regulator that `candidates` rules out.

    A tuned method defines `weigh` instead, and any other member of `AbstractMethod`
    whose default here does not suit it.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in _NOT_MEMBERS.keys() & vars(cls):
            raise TypeError(
                f"{cls.__name__}.{name} would never be called. Do that work in "
                f"`{_NOT_MEMBERS[name]}`, as the manual's page on extending shows."
            )
        if hasattr(cls, "fit") and cls.weigh is AbstractMethod.weigh:
            cls.weigh = _weigh_by_fit  # type: ignore[method-assign]

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def traits(self) -> Traits:
        """By default, any attributes that are named as traits, such as `stochastic`."""
        flags = (n for n, x in Traits()._asdict().items() if x in (0, ()))
        return Traits(**{n: getattr(self, n) for n in flags if hasattr(self, n)})

    def cost(self, shape: Shape) -> Cost:
        size, tiled = shape.samples * shape.sources, self.traits.by_target
        return Cost(shape.at_least(3, self.name), 8 * size, size, tiled=tiled)

    def encode(self, samples: Samples) -> Any:
        """By default, centre each gene and scale it to length one."""
        return samples.encode(unit_length)

    def init(self, samples: Any) -> State:
        """By default, the state is the encoded regulators."""
        return samples.sources

    def pool(self, state: State, total: Any) -> Weights:
        return total

    def __call__(
        self,
        values: Float[ArrayLike, "sample gene"],
        mask: Bool[ArrayLike, " gene"] | None = None,
        *,
        key: PRNGKeyArray | None = None,
        regulators: Sequence[int] | None = None,
        targets: Sequence[int] | None = None,
        times: Sequence[np.ndarray] | None = None,
        design: np.ndarray | None = None,
    ) -> Float[Array, "source target"]:
        """Infer one network at array level, under your own `jit`, `vmap` or `grad`.

        Args:
            values: The expression matrix, in the precision to compute in.
            mask: False for genes to leave out, such as padding.
            key: Required if the method is `stochastic`.
            regulators: The columns that may be sources; all by default.
            targets: The columns that may be targets; all by default.
            times: The time points of each series; by default one even series, if
                the method cannot do without.
            design: For a screen, [sample, gene] perturbations as a NumPy array. The
                values are then changes from the wild type, and not a series.

        Returns:
            Magnitudes. Self-edges and edges of masked or flat genes are zero.
        """
        if key is None and self.traits.stochastic:
            raise ValueError(f"{type(self).__name__} is random, so it needs a `key`.")
        values = jnp.asarray(values)
        if values.ndim != 2 or (
            mask is not None and jnp.shape(mask) != values.shape[1:]
        ):
            raise ValueError(
                "`values` must be [sample, gene], and any `mask` [gene]; `vmap` the "
                f"method over further axes. `values` has shape {values.shape}."
            )
        if not jnp.issubdtype(values.dtype, jnp.floating):
            values = values.astype(float)
        if times is None and design is None and self._needs_times(*values.shape):
            times = [np.arange(len(values))]
        # NumPy refuses a column that is out of range, where JAX would take the last.
        columns = np.arange(values.shape[1], dtype=np.int32)
        roles = Roles.of(
            columns.astype(np.uint32),
            None if regulators is None else columns[np.asarray(regulators)],
            None if targets is None else columns[np.asarray(targets)],
            times,
            None if design is None else np.asarray(design, float),
        )
        roles = jax.tree.map(
            lambda x: jnp.asarray(x, values.dtype if x.dtype.kind == "f" else None),
            roles,
        )
        present = varies(values) if mask is None else varies(values) & mask
        samples = roles.samples(values[..., None], present[:, None])
        tiles = Tiles.of(self.cost(samples.shape), 1)
        prepared = started(self, surveyed(self, samples))
        stream = jnp.uint32(0) if key is None else from_key(key)
        return jnp.abs(weights(self, prepared, stream, tiles)[..., 0])

    def _needs_times(self, n_samples: int, n_genes: int) -> bool:
        try:
            self.cost(Shape(n_samples, n_genes, n_genes, None))
        except ValueError:
            return True
        return False


def _weigh_by_fit(
    self: Any, state: Any, samples: Any, stream: Stream, repeats: Repeats
) -> Weights:
    inputs = state, samples.targets, samples.candidates
    batched = [jnp.broadcast_to(x, (*x.shape[:2], samples.batch)) for x in inputs]
    fit = functools.partial(self.fit, key=to_key(stream))
    return jax.vmap(fit, in_axes=2, out_axes=2)(*batched)
