"""MIDER: mutual information and entropy reduction."""

import math
from collections.abc import Callable

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int32

from .._xla.axes import choose, fold, pick, positions
from .._xla.counting import MOST_MASKED_CELLS, contingency, entropy, histogram
from .._xla.random import branch
from .._xla.sorting import doubled_ranks
from ..core.naming import lookup
from ..core.samples import Samples, Shape
from ..core.settings import require_count, require_range
from .base import Method
from .contract import Cost, Repeats, Stream, Traits, Weights
from .encoding import mid_ranks

_FULL_CELL = 5  # Samples that make a cell well occupied.
_TIED_BITS = 4e-6


class Mider(Method[Array]):
    """The share of a target's entropy that each of its two best regulators removes.

    After Villaverde et al. 2014. Genes are cut into equally filled bins, as finely as
    each pair's table allows. The regulator with the most mutual information is found
    first, then the one that adds the most to it. Weights under an adaptive threshold,
    of at most 0.2, become zero.

    Args:
        ties: With `"equal"`, tied regulators all get the weight, and equal values share
            a bin. With `"first"`, the first column wins, and the first sample.
        min_bins: The coarsest binning. At 1, unrelated genes can collapse into one bin,
            where they seem to explain everything.
        occupancy: The share of a table's non-empty cells that must hold five samples.
    """

    ties: str = eqx.field(static=True, default="equal")
    min_bins: int = eqx.field(static=True, default=2)
    occupancy: float = eqx.field(static=True, default=0.1 * (math.log10(21) - 1))

    traits = Traits(by_target=True, resolution=2e-6)

    def __post_init__(self) -> None:
        self.ties = lookup(self.ties, {t: t for t in ("equal", "first")}, "tie rule")
        require_count("min_bins", self.min_bins, 1, 2)
        require_range("occupancy", self.occupancy, 0.001, 1)

    def cost(self, shape: Shape) -> Cost:
        cells = self._resolutions(shape.at_least(10, self.name).samples)[0] ** 3
        held = (8 * cells + 4 * shape.samples) * shape.sources
        # Scattered tables must stay near the cache; masked ones need full vectors.
        width = 1024 if cells < 100 else 64 if cells <= MOST_MASKED_CELLS else 1
        return Cost(shape, held, cells * shape.sources, width=width, tiled=True)

    def encode(self, samples: Samples) -> Samples:
        def descending_ranks(x: Array) -> Array:
            ranks = mid_ranks(-x)
            if self.ties == "first":
                ranks = doubled_ranks(ranks * len(x) + positions(x))
            return ranks.astype(x.dtype) / 2

        return samples.encode(descending_ranks)

    def weigh(
        self, state: Array, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        x, y = state, samples.targets
        n = len(y)

        def own_entropy(ranks: Array, bins: Array | int, most: int) -> Array:
            return entropy(histogram(_binned(ranks, bins), most).astype(y.dtype), n)

        def information(bins: Array | int, most: int) -> tuple[Array, Array]:
            table = contingency(_binned(x, bins), [_binned(y, bins)], most)
            table = table.reshape(-1, *table.shape[2:]).astype(y.dtype)
            apart = (
                own_entropy(x, bins, most)[:, None] + own_entropy(y, bins, most)[None]
            )
            return apart - entropy(table, n), table

        mutual = self._at_finest(information, n, samples.candidates)
        first, leader = self._best(mutual, samples.candidates, x)
        explained = pick(mutual, leader)
        partner = lax.optimization_barrier(_columns(x, leader))

        def remainder(bins: Array | int, most: int) -> tuple[Array, Array]:
            codes = [_binned(y, bins), _binned(partner, bins)]
            table = contingency(_binned(x, bins), codes, most)
            lanes = table.shape[2:]
            pair = fold(jnp.add, table.reshape(most, most, most, *lanes), 1)
            pair, table = (t.reshape(-1, *lanes).astype(y.dtype) for t in (pair, table))
            return entropy(table, n) - entropy(pair, n), pair

        others = samples.candidates & ~first
        left = self._at_finest(remainder, n, others)
        second, _ = self._best(-left, others, x)
        finest = self._resolutions(n)[0]
        whole = own_entropy(y, finest, finest)[None]
        gain = jnp.where(second, whole - explained[None] - left, 0)
        gain = jnp.where(first, mutual, gain)
        return jnp.where(whole > _TIED_BITS, gain / jnp.maximum(whole, _TIED_BITS), 0)

    def pool(self, state: Array, total: Weights) -> Weights:
        largest = fold(jnp.maximum, total.reshape(-1, total.shape[2]))
        threshold = ((largest - 0.3) / 2).clip(self.traits.resolution, 0.2)
        return jnp.where(total >= threshold[None, None], total, 0)

    def _resolutions(self, n: int) -> list[int]:
        """Bin counts, from the finest to one at which no table can be too sparse."""
        resolutions: list[int] = []
        for per_bin in range(2, n + 1):
            bins = max(n // math.ceil(math.sqrt(per_bin * n)), self.min_bins)
            if bins not in resolutions:
                resolutions.append(bins)
            sparse = _FULL_CELL - 1
            full_cells = math.ceil((n - sparse * bins**2) / (n // bins + bins - sparse))
            if full_cells >= self.occupancy * bins**2:
                break
        return resolutions

    def _at_finest(
        self,
        measure: Callable[[Array | int, int], tuple[Array, Array]],
        n: int,
        wanted: Bool[Array, "source target #batch"],
    ) -> Float[Array, "source target batch"]:
        """Take each pair's measure at the finest binning that its table can fill."""

        def refine(state: tuple, bins: Array | int, most: int) -> tuple[Array, Array]:
            value, pending = state
            measured, table = measure(bins, most)
            full = fold(jnp.add, (table >= _FULL_CELL).astype(table.dtype))
            used = fold(jnp.add, jnp.minimum(table, 1))
            sparse = full < self.occupancy * used
            return jnp.where(pending, measured, value), pending & sparse

        finest, *coarser = self._resolutions(n)
        state = refine((0, wanted), finest, finest)
        if len(coarser) == 1:
            state = refine(state, coarser[0], coarser[0])
        elif coarser:  # Seldom needed, so these share one compiled table.

            def step(state: tuple, bins: Array) -> tuple[tuple, None]:
                def work() -> tuple:
                    return refine(state, bins, coarser[0])

                return lax.cond(state[1].any(), work, lambda: state), None

            state = lax.scan(step, state, jnp.asarray(coarser, jnp.int32))[0]
        return state[0]

    def _best(
        self,
        merit: Float[Array, "source target batch"],
        allowed: Bool[Array, "source target #batch"],
        ranks: Float[Array, "sample source #batch"],
    ) -> tuple[Bool[Array, "source target batch"], Int32[Array, "target batch"]]:
        """Each target's winning regulators, and one of them to condition on."""
        best = fold(jnp.maximum, jnp.where(allowed, merit, -jnp.inf))
        tied = allowed & (merit >= best[None] - _TIED_BITS)
        if self.ties == "first":
            leader = fold(jnp.minimum, jnp.where(tied, positions(tied), len(tied) - 1))
            return tied & (positions(tied) == leader[None]), leader
        # A digest of its ranks picks the regulator, so that its column cannot.
        digest = branch(positions(ranks), (2 * ranks).astype(jnp.int32))
        return tied, choose(tied, fold(jnp.add, digest)[:, None])


def _binned(
    ranks: Float[Array, "sample gene batch"], bins: Array | int
) -> Int32[Array, "sample gene batch"]:
    """Equally filled bins, the last of which takes the remainder."""
    width = jnp.asarray(len(ranks) // bins).astype(ranks.dtype)
    return jnp.minimum(((ranks + 0.25) * (1 / width)).astype(jnp.int32), bins - 1)


def _columns(
    x: Float[Array, "sample source #batch"], chosen: Int32[Array, "target batch"]
) -> Float[Array, "sample target batch"]:
    """For each target, the column of its chosen source."""
    return pick(x.swapaxes(0, 1)[:, :, None], chosen[None])
