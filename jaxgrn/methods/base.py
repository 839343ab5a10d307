"""The interface of an inference method."""

import functools
import math
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int32, PRNGKeyArray, UInt32

from .._xla.axes import cross
from .._xla.linalg import factorises
from .._xla.random import from_key, to_key
from ..core.samples import Roles, Samples, Shape, varies
from .encoding import unit_length


class Workload(NamedTuple):
    """What a method tells the engine about its cost.

    A lane is one target in one repeat of one dataset. The figures are rough: they
    choose block sizes and the default number of nulls, and change no result.
    """

    lane_bytes: float
    lane_nanoseconds: float  # On one CPU core.
    repeats: int = 1  # Trees, splits or other rounds that are summed.
    lanes: int = 128  # Targets times datasets that it takes to run efficiently.


class Blocks(NamedTuple):
    """How many targets and repeats are worked on at once."""

    targets: int
    repeats: int
    budget: tuple[float, float]  # The bytes aimed at, and the limit.


class Method(eqx.Module):
    """Scores every edge from a regulator to a target.

    A new method needs only `fit`. A tuned one defines `prepare`, which runs once for
    all nulls that reorder samples, and `weigh`, which takes a batch of datasets.
    """

    # Whether the weight of i -> j always equals that of j -> i.
    symmetric: ClassVar[bool] = False
    # Whether weights carry the direction of effect in their sign.
    signed: ClassVar[bool] = False
    # Whether it draws random numbers. It then needs a key.
    stochastic: ClassVar[bool] = False
    # Whether targets can be weighed a few at a time.
    by_target: ClassVar[bool] = False
    # Weights closer than this are tied, however small they are.
    resolution: ClassVar[float] = 0.0
    min_samples: ClassVar[int] = 3
    # Whether a weight means the same on every edge, so that q may pool them unscaled.
    comparable: ClassVar[bool] = False
    # Whether `significance` gives p and q, in place of the nulls.
    analytic: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def coarse(self) -> bool:
        """Whether rounding could change a weight visibly. Then the data, like their
        nulls, are weighed in float32.
        """
        return self.stochastic

    @property
    def runs_alone(self) -> bool:
        """Whether tasks must take turns on a CPU, for the reason in `batch.linalg`."""
        if type(self).__module__.startswith("jaxgrn."):
            return False
        return factorises(lambda x: self(x, key=jax.random.key(0)), np.zeros((21, 5)))

    def fit(
        self,
        regulators: Float[Array, "sample source"],
        targets: Float[Array, "sample target"],
        candidates: Bool[Array, "source target"],
        key: PRNGKeyArray,
    ) -> Float[Array, "source target"]:
        """Weigh the edges of one dataset, whose genes are centred and of length one.

        A target must not be explained by a regulator that `candidates` rules out.
        """
        raise NotImplementedError(f"{type(self).__name__} must define `fit`.")

    def check(self, shape: Shape) -> Shape:
        """Refuse data that the method cannot use, and return its prepared shape."""
        if shape.samples < self.min_samples:
            raise ValueError(
                f"{type(self).__name__} needs at least {self.min_samples} samples, and "
                f"got {shape.samples}. Add samples or choose another method; if your "
                "genes are in rows, transpose the table."
            )
        return shape

    def workload(self, shape: Shape) -> Workload:
        """The cost of weighing prepared data of this shape."""
        size = shape.samples * shape.sources
        return Workload(lane_bytes=8 * size, lane_nanoseconds=size)

    def seconds(self, shape: Shape) -> float:
        """The rough cost of one null on one CPU core, the same on every machine."""
        load = self.workload(shape)
        shuffle_and_score = 3 * shape.samples + 10 * shape.sources
        per_target = load.lane_nanoseconds * load.repeats + shuffle_and_score
        return 1e-9 * per_target * shape.targets

    def resolution_in(self, prepared: Samples) -> Any:
        """The `resolution` in these data, for weights that carry their units."""
        return self.resolution

    def prepare(self, samples: Samples) -> Samples:
        """Do the work that reordering each gene's rows would not change."""
        return samples.encode(unit_length)

    def weigh(
        self,
        samples: Samples,
        stream: UInt32[Array, ""],
        repeats: Int32[Array, " repeat"],
    ) -> Float[Array, "source target batch"]:
        """The share of the weights that comes from these repeats.

        Repeat numbers past the last are padding, and must add nothing.
        """
        inputs = samples.sources, samples.targets, samples.candidates
        batched = [jnp.broadcast_to(x, (*x.shape[:2], samples.batch)) for x in inputs]
        fit = functools.partial(self.fit, key=to_key(stream))
        return jax.vmap(fit, in_axes=2, out_axes=2)(*batched)

    def finish(
        self, total: Float[Array, "source target batch"]
    ) -> Float[Array, "source target batch"]:
        """The last step, which sees the whole network."""
        return total

    def signs(self, samples: Samples) -> Float[Array, "source target batch"]:
        """For a method that is not `signed`: a number with each edge's sign."""
        samples = samples.encode(unit_length)
        return cross(samples.sources, samples.targets)

    def significance(self, samples: Samples) -> dict[str, Array]:
        """For an `analytic` method: p and q of prepared data, as [source, target]."""
        raise NotImplementedError

    def count_blocks(self, shape: Shape, blocks: Blocks) -> tuple[int, int]:
        """The number of blocks of targets, and of repeats."""
        repeats = self.workload(shape).repeats
        return -(-shape.targets // blocks.targets), -(-repeats // blocks.repeats)

    def partial_weights(
        self,
        samples: Samples,
        stream: UInt32[Array, ""],
        blocks: Blocks,
        span: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Float[Array, "source target batch"]:
        """The sum over a span of blocks, or over all of them."""
        _, n_sources, n_targets, *_ = shape = samples.shape
        target_blocks, repeat_blocks = self.count_blocks(shape, blocks)

        def weigh(block: Array) -> Array:
            first = block // repeat_blocks * blocks.targets
            targets = first + jnp.arange(blocks.targets, dtype=jnp.int32)
            repeats = jnp.arange(blocks.repeats, dtype=jnp.int32)
            repeats += block % repeat_blocks * blocks.repeats
            part = samples
            if target_blocks > 1:
                part = samples.narrowed(jnp.minimum(targets, n_targets - 1))
            part, repeats = lax.optimization_barrier((part, repeats))
            return jnp.where(part.candidates, self.weigh(part, stream, repeats), 0)

        if target_blocks == repeat_blocks == 1:
            return weigh(jnp.int32(0))

        def add(block: Array, total: Array) -> Array:
            block = jnp.int32(block)
            return total.at[block // repeat_blocks].add(weigh(block))

        dtype = samples.dtype
        size = target_blocks, n_sources, blocks.targets, samples.batch
        first, last = span or (0, target_blocks * repeat_blocks)
        total = lax.fori_loop(first, last, add, jnp.zeros(size, dtype))
        return total.swapaxes(0, 1).reshape(n_sources, -1, samples.batch)[:, :n_targets]

    def weights(
        self, samples: Samples, stream: UInt32[Array, ""], blocks: Blocks | None = None
    ) -> Float[Array, "source target batch"]:
        """The weights of a batch of prepared datasets."""
        blocks = blocks or self.fit_blocks(samples.shape, samples.batch, 2**26, 2**28)
        return self.finish(self.partial_weights(samples, stream, blocks))

    def fit_blocks(self, shape: Shape, batch: int, aim: float, limit: float) -> Blocks:
        """Even blocks of about `aim` bytes, or up to `limit` if that is too narrow."""
        load = self.workload(shape)
        lanes, most = (size / (load.lane_bytes * batch) for size in (aim, limit))
        targets = shape.targets
        if self.by_target:
            targets = _even(targets, min(max(lanes, load.lanes / batch), most))
        return Blocks(targets, _even(load.repeats, lanes / targets), (aim, limit))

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
        if key is None and self.stochastic:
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
            design,
        )
        roles = jax.tree.map(
            lambda x: jnp.asarray(x, values.dtype if x.dtype.kind == "f" else None),
            roles,
        )
        present = varies(values) if mask is None else varies(values) & mask
        samples = roles.samples(values[..., None], present[:, None])
        self.check(samples.shape)
        stream = jnp.uint32(0) if key is None else from_key(key)
        return jnp.abs(self.weights(self.prepare(samples), stream)[..., 0])

    def _needs_times(self, n_samples: int, n_genes: int) -> bool:
        try:
            self.check(Shape(n_samples, n_genes, n_genes, None))
        except ValueError:
            return True
        return False


class TwoPass(Method):
    """A method that learns from a first fit. The engine runs both with one kernel."""

    @property
    def revises(self) -> bool:
        return True

    def draft(self, samples: Samples) -> Samples:
        """Prepare the data for the first fit."""
        raise NotImplementedError

    def revise(
        self, samples: Samples, weights: Float[Array, "source target batch"]
    ) -> Samples:
        """Change the draft's values, but not its shapes, given its weights."""
        raise NotImplementedError

    def prepare(self, samples: Samples) -> Samples:
        draft = self.draft(samples)
        if not self.revises:
            return draft
        return self.revise(draft, self.weights(draft, jnp.uint32(0)))


def _even(total: int, most: float) -> int:
    """The block size that covers `total` in the fewest blocks, with least padding."""
    return math.ceil(total / math.ceil(total / max(1, math.floor(most))))
