"""GENIE3: the importance of each regulator in a forest that predicts the target."""

import math

import equinox as eqx
import jax.numpy as jnp
from jax import lax

from ..._xla.axes import fold
from ..._xla.random import branch
from ...core.naming import lookup
from ...core.samples import Samples, Shape
from ...core.settings import require_count
from ..base import Method
from ..contract import Cost, Repeats, Stream, Traits, Weights
from ..encoding import unit_length
from .growing import grow
from .planting import MAX_SAMPLES, Layout, Ranked, plant, ranked
from .splitting import Rules


class Genie3(Method[Ranked]):
    """The share of a target's variance that a regulator explains in a random forest.

    After Huynh-Thu et al. 2010. Trees are exact and fully grown. Equal values are never
    split apart, and regulators that offer equally good splits win equally often.

    Args:
        n_trees: Trees for each target.
        max_features: Regulators tried at each node: `"sqrt"`, `"all"` or a number.
        importance: `"in_bag"` credits a split on the bootstrap, as scikit-learn does;
            `"full_sample"`, on every sample once, as the original MATLAB code did.
        extra_trees: Cut each regulator at random, with no bootstrap.
        max_depth: The most splits from the root to a leaf.
        min_samples_leaf: The fewest samples in a leaf, counted as often as drawn.
    """

    n_trees: int = eqx.field(static=True, default=1000)
    max_features: str | int = eqx.field(static=True, default="sqrt")
    importance: str = eqx.field(static=True, default="in_bag")
    extra_trees: bool = eqx.field(static=True, default=False)
    max_depth: int | None = eqx.field(static=True, default=None)
    min_samples_leaf: int = eqx.field(static=True, default=1)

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

    def cost(self, shape: Shape) -> Cost:
        if shape.samples > MAX_SAMPLES:
            raise ValueError(
                f"Forests take at most {MAX_SAMPLES:,} samples, and got "
                f"{shape.samples:,}. Take a random subset, or pool similar cells."
            )
        shape = shape.at_least(3, self.name)
        n_rows, small, siblings, scanned = self._layout(shape)
        slots = min(self._candidates(shape.sources) + 1, shape.sources)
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

    def weigh(
        self, state: Ranked, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        state, samples = lax.stop_gradient((state, samples))
        n, n_sources, n_targets, *_ = samples.shape
        layout, full = self._layout(samples.shape), self.importance == "full_sample"
        rules = Rules(
            self._candidates(n_sources),
            random_cuts=self.extra_trees,
            credit_all_rows=full and not self.extra_trees,
            max_depth=self.max_depth,
            min_leaf=self.min_samples_leaf,
        )
        streams = branch(stream, repeats)
        forest = plant(state, samples, streams, layout, not self.extra_trees)
        real = repeats[:, None] * layout.siblings + forest.sibling[None] < self.n_trees
        total = fold(jnp.add, jnp.where(real[:, None], grow(forest, rules), 0))
        total = total[:, : layout.siblings * n_targets * samples.batch]
        total = fold(
            jnp.add, total.reshape(n_sources, layout.siblings, n_targets, -1), 1
        )
        # The original scales the target by a variance that divides by n - 1.
        return total * ((n - 1) / n if full else 1)

    def pool(self, state: Ranked, total: Weights) -> Weights:
        return total / self.n_trees

    def _candidates(self, n_sources: int) -> int:
        """The number of regulators tried at a node."""
        if self.max_features == "sqrt":
            return round(math.sqrt(n_sources))
        return n_sources if self.max_features == "all" else int(self.max_features)

    def _layout(self, shape: Shape) -> Layout:
        only_drawn = self.importance == "in_bag" and not self.extra_trees
        return Layout.of(shape.samples, shape.sources, only_drawn)
