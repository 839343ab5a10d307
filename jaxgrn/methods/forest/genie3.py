"""GENIE3: the importance of each regulator in a forest that predicts the target."""

import math
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import lax

from ..._xla.axes import fold
from ..._xla.random import branch
from ...core.naming import lookup
from ...core.samples import Samples, Shape
from ...core.settings import require_count
from ..base import Method
from ..contract import ADDED, Cost, Repeats, Stream, Traits, Weights
from ..encoding import unit_length
from .bins import BINS, scales_of
from .growing import grow
from .histograms import ONE_ROW
from .levels import ROWS_PER_NODE, grow_by_level
from .listing import listed
from .planting import MAX_SAMPLES, Layout, plant, ranked
from .splitting import Rules

BINNED_ABOVE = 1000  # Samples.
_ROWS_IN_TILE = 2**14  # Their histograms then stay in the cache.


class Genie3(Method[Any]):
    """The share of a target's variance that a regulator explains in a random forest.

    After Huynh-Thu et al. 2010. Trees are fully grown. Equal values are never split
    apart, and regulators that offer equally good splits win equally often.

    Args:
        n_trees: Trees for each target.
        max_features: Regulators tried at each node: `"sqrt"`, `"all"` or a number.
        importance: `"in_bag"` credits a split on the bootstrap, as scikit-learn does;
            `"full_sample"`, on every sample once, as the original MATLAB code did.
        extra_trees: Cut each regulator at random, with no bootstrap.
        max_depth: The most splits from the root to a leaf.
        min_samples_leaf: The fewest samples in a leaf, counted as often as drawn.
        splits: `"exact"` tries every gap between a regulator's values, and `"binned"`
            15 of its quantiles, which shift at random from level to level. `"auto"` is
            exact for up to 1,000 samples. Extra trees are cut alike in both.
    """

    n_trees: int = eqx.field(static=True, default=1000)
    max_features: str | int = eqx.field(static=True, default="sqrt")
    importance: str = eqx.field(static=True, default="in_bag")
    extra_trees: bool = eqx.field(static=True, default=False)
    max_depth: int | None = eqx.field(static=True, default=None)
    min_samples_leaf: int = eqx.field(static=True, default=1)
    splits: str = eqx.field(static=True, default="auto", kw_only=True, metadata=ADDED)

    traits = Traits(by_target=True, stochastic=True)

    def __post_init__(self) -> None:
        require_count("n_trees", self.n_trees, 1, 10**6)
        require_count("min_samples_leaf", self.min_samples_leaf, 1, MAX_SAMPLES)
        if self.max_depth is not None:
            require_count("max_depth", self.max_depth, 1, MAX_SAMPLES)
        if isinstance(self.max_features, str):
            options = {"sqrt": "sqrt", "all": "all"}
            self.max_features = lookup(self.max_features, options, "`max_features`")
        else:
            require_count("max_features", self.max_features, 1)
        kinds = {kind: kind for kind in ("in_bag", "full_sample")}
        self.importance = lookup(self.importance, kinds, "importance")
        kinds = {kind: kind for kind in ("auto", "exact", "binned")}
        self.splits = lookup(self.splits, kinds, "`splits`")

    def cost(self, shape: Shape) -> Cost:
        shape = shape.at_least(3, self.name)
        n, binned = shape.samples, self._is_binned(shape)
        if n > (most := ONE_ROW - 1 if binned else MAX_SAMPLES):
            remedy = "Take a random subset" if binned else 'Use `splits="binned"`'
            raise ValueError(
                f"Forests with `splits={self.splits!r}` take at most {most:,} samples, "
                f"and got {n:,}. {remedy}."
            )
        slots = min(self._candidates(shape.sources) + 1, shape.sources)
        if binned:
            return Cost(
                shape,
                bytes=n * (80 + slots * (1 + 16 * BINS / ROWS_PER_NODE)),
                nanoseconds=5 * (slots + 3) * n * math.log2(n),
                repeats=self.n_trees,
                width=math.ceil(_ROWS_IN_TILE / n),
                tiled=True,
            )
        n_rows, small, siblings, scanned = self._layout(shape)
        steps = small + 0.8 * scanned / small
        return Cost(
            shape,
            bytes=4 * siblings * (n_rows * (4 + slots) + shape.sources),
            nanoseconds=siblings * n_rows * (slots + 3) * steps,
            repeats=math.ceil(self.n_trees / siblings),
            width=128 // siblings,
            tiled=True,
        )

    def encode(self, samples: Samples) -> Samples:
        return samples.replace(
            sources=ranked(samples.sources), targets=unit_length(samples.targets)
        )

    def init(self, samples: Samples) -> Any:
        if self._is_binned(samples.shape):
            return scales_of(lax.stop_gradient(samples.sources), self.extra_trees)
        return samples.sources

    def weigh(
        self, state: Any, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        state, samples = lax.stop_gradient((state, samples))
        n, n_sources, n_targets, *_ = samples.shape
        full, streams = self.importance == "full_sample", branch(stream, repeats)
        rules = Rules(
            self._candidates(n_sources),
            random_cuts=self.extra_trees,
            credit_all_rows=full and not self.extra_trees,
            max_depth=self.max_depth,
            min_leaf=self.min_samples_leaf,
        )
        if self._is_binned(samples.shape):
            found = grow_by_level(*listed(state, samples, streams, rules))
            trees = found.reshape(n_sources, len(repeats), n_targets, -1)
            real = (repeats < self.n_trees)[None, :, None, None]
            total = fold(jnp.add, jnp.where(real, trees, 0), 1).astype(samples.dtype)
        else:
            layout = self._layout(samples.shape)
            forest = plant(state, samples, streams, layout, not self.extra_trees)
            number = repeats[:, None] * layout.siblings + forest.sibling[None]
            real = number[:, None] < self.n_trees
            total = fold(jnp.add, jnp.where(real, grow(forest, rules), 0))
            total = total[:, : layout.siblings * n_targets * samples.batch]
            total = fold(
                jnp.add, total.reshape(n_sources, layout.siblings, n_targets, -1), 1
            )
        # The original scales the target by a variance that divides by n - 1.
        return total * ((n - 1) / n if full else 1)

    def pool(self, state: Any, total: Weights) -> Weights:
        return total / self.n_trees

    def _candidates(self, n_sources: int) -> int:
        """The number of regulators tried at a node."""
        if self.max_features == "sqrt":
            return round(math.sqrt(n_sources))
        return n_sources if self.max_features == "all" else int(self.max_features)

    def _is_binned(self, shape: Shape) -> bool:
        if self.splits == "auto":
            return shape.samples > BINNED_ABOVE
        return self.splits == "binned"

    def _layout(self, shape: Shape) -> Layout:
        only_drawn = self.importance == "in_bag" and not self.extra_trees
        return Layout.of(shape.samples, shape.sources, only_drawn)
