"""A dynamic Bayesian network at lag one, scored by BDe."""

import itertools
import math

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.nn import logsumexp
from jaxtyping import Array, Float, Int32, UInt32

from ..._xla.axes import along, choose, fold, positions
from ..._xla.random import branch
from ...core.naming import lookup
from ...core.samples import Samples, Shape
from ...core.settings import require_count, require_range
from ..base import Method
from ..contract import Cost, Repeats, Stream, Traits, Weights, correlations
from .bde import Families, tabulates, transitions_in_levels

_stored = lax.optimization_barrier

_TIED = 1e-4  # Log scores this close are equal.
_BANJO_PARENTS = 10
MAX_SAMPLES = 5000


class Dbn(Method[Array]):
    """Which regulators, one time point earlier, best predict a target's level.

    Genes are cut into quantile levels, and each target's sets of parents get the BDe
    score of Heckerman et al. 1995, as in Banjo. Every set is scored if there are at
    most `max_sets`. Otherwise each single regulator is, then every set of the best few.

    Args:
        output: `"posterior"` for the probability that the source is a parent, with a
            flat prior over the scored sets; `"best"` for 1 if it is in the best set and
            0 if not. Of equally good sets, one of the smallest is drawn at random.
        max_parents: The most parents, the gene itself included. None is the first
            paper's rule: one fewer than there are genes, and at most ten.
        self_parent: `"forced"`, or `"optional"` to give each set the better of its
            scores with and without the gene itself.
        n_levels: Quantile levels for each gene.
        prior_size: The equivalent sample size of the prior.
        max_sets: The most parent sets to score for each target.
    """

    output: str = eqx.field(static=True, default="posterior")
    max_parents: int | None = eqx.field(static=True, default=4)
    self_parent: str = eqx.field(static=True, default="forced")
    n_levels: int = eqx.field(static=True, default=3)
    prior_size: float = eqx.field(static=True, default=1.0)
    max_sets: int = eqx.field(static=True, default=256)

    def __post_init__(self) -> None:
        self.output = lookup(
            self.output, {o: o for o in ("posterior", "best")}, "output"
        )
        rules = {rule: rule for rule in ("forced", "optional")}
        self.self_parent = lookup(self.self_parent, rules, "`self_parent`")
        if self.max_parents is not None:
            require_count(
                "max_parents", self.max_parents, 1 + self._forced, _BANJO_PARENTS
            )
        require_count("n_levels", self.n_levels, 2, 8)
        require_range("prior_size", self.prior_size, 1e-3, 1e3)
        require_count("max_sets", self.max_sets, 8, 10**5)

    @property
    def traits(self) -> Traits:
        return Traits(
            by_target=True,
            stochastic=self.output == "best",
            float32=True,
            signs=lambda samples: correlations(samples.lagged().samples),
        )

    @property
    def _forced(self) -> bool:
        return self.self_parent == "forced"

    def cost(self, shape: Shape) -> Cost:
        if shape.samples > MAX_SAMPLES:
            raise ValueError(
                f"Dbn takes at most {MAX_SAMPLES:,} samples, not {shape.samples:,}. "
                "Use fewer series, or DynGenie3."
            )
        shape = shape.lagged(1, self.name)
        n_slots, sets = self._sets(shape.sources)
        scored = len(sets) + shape.sources * (n_slots < shape.sources)
        cells, words = scored * shape.samples, math.ceil(shape.samples / 32)
        held = 4 * (2 * cells + n_slots * words * shape.samples)
        if tabulates(shape.samples, self.n_levels, sets.shape[1]):
            return Cost(shape, 20 * cells, 2 * cells, width=16, tiled=True)
        return Cost(shape, held, cells * (0.3 + 0.15 * words), width=64, tiled=True)

    def encode(self, samples: Samples) -> Samples:
        return transitions_in_levels(samples, self.n_levels)

    def weigh(
        self, state: Array, samples: Samples, stream: Stream, repeats: Repeats
    ) -> Weights:
        n_sources = samples.shape.sources
        n_slots, sets = self._sets(n_sources)
        families = self.families(state, samples)
        tickets = branch(stream, samples.source_ids[:, None], samples.target_ids[None])
        if n_slots == n_sources:
            return self._credit(families.scores(sets), sets, tickets[..., None])

        singles = families.scores(np.arange(n_sources, dtype=np.int32)[:, None])
        shortlist, others = _shortlist(singles, state, n_slots)
        scores = families.of(shortlist).scores(sets)
        tickets = along(tickets[..., None], shortlist, 0)
        credit, share = self._credit(scores, sets, tickets), jnp.zeros_like(singles)
        if self.output == "posterior":  # The others count as sets of one.
            inside, outside = logsumexp(scores, 0), logsumexp(others, 0)
            evidence = jnp.logaddexp(inside, outside)[None]
            credit, share = (
                credit * jnp.exp(inside[None] - evidence),
                jnp.exp(others - evidence),
            )
        target, dataset = jnp.indices(shortlist.shape, jnp.int32)[1:]
        return share.at[shortlist, target, dataset].set(credit, unique_indices=True)

    def families(self, state: Array, samples: Samples) -> Families:
        """The scorer of parent sets for encoded samples."""
        most = jnp.int32(self.max_parents or _BANJO_PARENTS)[None, None]
        if self.max_parents is None:
            most = samples.candidates.sum(0, jnp.int32).clip(2, _BANJO_PARENTS)
        return Families.of_samples(
            state, samples, self.n_levels, self.prior_size, most, self._forced
        )

    def _credit(
        self,
        scores: Float[Array, "set target batch"],
        sets: np.ndarray,
        tickets: UInt32[Array, "slot target #batch"],
    ) -> Float[Array, "slot target batch"]:
        """Weigh each of the regulators that the sets are made of."""
        contains = (sets[:, :, None] == np.arange(len(tickets))).any(1)
        best = fold(jnp.maximum, scores)[None]
        if self.output == "posterior":
            odds = _stored(jnp.exp(scores - best))
            chosen = odds / fold(jnp.add, odds)[None]
        else:
            size = contains.sum(1, np.int32)[:, None, None]
            tied = scores >= best - _TIED
            tied &= size == fold(jnp.minimum, jnp.where(tied, size, len(tickets)))[None]
            luck = fold(
                jnp.add, jnp.where(contains[..., None, None], tickets[None], 0), 1
            )
            winner = choose(_stored(tied), _stored(branch(luck, 0)))
            chosen = (positions(scores) == winner[None]).astype(scores.dtype)
        return jnp.tensordot(
            contains.T.astype(scores.dtype), chosen, 1, precision="highest"
        )

    def _sets(self, n_sources: int) -> tuple[int, np.ndarray]:
        """How many regulators are combined, and their sets, padded with that number."""
        most = (
            self.max_parents or min(_BANJO_PARENTS, max(n_sources - 1, 2))
        ) - self._forced

        def fits(n_slots: int) -> bool:
            return sum(math.comb(n_slots, k) for k in range(most + 1)) <= self.max_sets

        n_slots = max(itertools.takewhile(fits, range(n_sources + 1)))
        sizes = range(min(most, n_slots) + 1)
        sets = itertools.chain(
            *(itertools.combinations(range(n_slots), k) for k in sizes)
        )
        padded = [s + (n_slots,) * (sizes[-1] - len(s)) for s in sets]
        return n_slots, np.array(padded, np.int32)


def _shortlist(
    singles: Float[Array, "source target batch"], levels: Array, n_slots: int
) -> tuple[Int32[Array, "slot target batch"], Float[Array, "source target batch"]]:
    """Each target's best single regulators, and the scores of the others."""
    # A digest of its levels settles ties, so that a regulator's column cannot.
    digest = fold(jnp.add, branch(positions(levels), levels))[:, None]

    def take_best(left: Array, _: None) -> tuple[Array, Array]:
        best = choose(left >= fold(jnp.maximum, left)[None] - _TIED, digest)
        return jnp.where(positions(left) == best[None], -jnp.inf, left), best

    others, shortlist = lax.scan(take_best, singles, length=n_slots)
    return shortlist, others
