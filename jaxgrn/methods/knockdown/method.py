"""Which genes respond to each perturbation, and which responses are direct."""

from typing import ClassVar, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import erfc, ndtri
from jaxtyping import Array, Bool, Float, Int32, UInt32

from ..._xla.axes import at_itself, cross, fold, product
from ..._xla.linalg import each
from ...core.samples import Samples, Shape
from ...core.settings import require_range
from ..base import Method, Workload
from .background import Background, background

_LARGEST_EFFECT = 2
_WILD = 3  # Replicates that scatter this many times the variance are not trusted.

Pairs = Float[Array, "source target batch"]


class Knockdown(Method):
    """A test of each response in a screen, with indirect links removed.

    The response of a gene is its mean change where the source is perturbed, against
    that gene's own noise. The responses accepted at the rate `fdr` form a matrix whose
    inverse holds the direct effects. The weight is the smaller of the z-scores of the
    response and of its direct part, and p is the larger p. A response that is accepted
    but not direct gets q = 1. One replicate is enough.

    Args:
        fdr: The false discovery rate at which responses are accepted.
        min_effect: A share of a typical perturbation's own effect, or of 2 if that is
            less, added to the noise. Without it, tiny indirect effects pass in very
            clean data.
        prune: False tests the responses alone.
    """

    fdr: float = eqx.field(static=True, default=0.05)
    min_effect: float = eqx.field(static=True, default=0.01)
    prune: bool = eqx.field(static=True, default=True)

    signed: ClassVar = True
    analytic: ClassVar = True
    resolution: ClassVar = 1e-5

    def __check_init__(self) -> None:
        require_range("fdr", self.fdr, 1e-9, 1)
        require_range("min_effect", self.min_effect, 0, 1)

    def check(self, shape: Shape) -> Shape:
        if shape.screen is None:
            raise ValueError(
                "The method 'knockdown' needs steady states with a `design` that says "
                "which gene each sample perturbs. Give one, or choose another method."
            )
        if not shape.screen.single:
            raise ValueError(
                "The method 'knockdown' needs each sample to perturb one gene at most. "
                "Leave the other samples out, or use 'lasso' or 'least_squares'."
            )
        return super().check(shape)

    def workload(self, shape: Shape) -> Workload:
        size = shape.samples + 5 * shape.sources
        return Workload(12 * size, shape.sources * (30 + size / 20))

    def prepare(self, samples: Samples) -> Samples:
        design = samples.source_design
        assert design is not None and samples.target_design is not None
        effects = jnp.where(design != 0, jnp.abs(samples.sources), 0).sum(1)
        effects = jnp.where(design.any(1), effects, jnp.nan)
        typical = jnp.nan_to_num(jnp.nanmedian(lax.stop_gradient(effects), 0))
        # A knockout's own fold change is huge, and says nothing of what is small.
        floor = self.min_effect * typical.clip(max=_LARGEST_EFFECT)[None]
        few = samples.screen.few if samples.screen else None
        sources = targets = background(samples.sources, design, floor, few)
        if not samples.mirrored:
            targets = background(samples.targets, samples.target_design, floor, few)
        samples = samples.replace(sources=sources, targets=targets)
        return samples.replace(
            solved=_Paths.of(samples, self.fdr) if self.prune else None
        )

    def weigh(
        self,
        samples: Samples,
        stream: UInt32[Array, ""],
        repeats: Int32[Array, " repeat"],
    ) -> Pairs:
        return self._tests(samples)[1]

    def significance(self, samples: Samples) -> dict[str, Array]:
        responses, z = self._tests(samples)
        tested, z = responses.tested.ravel(), jnp.abs(z).ravel()
        # Benjamini-Hochberg on the responses, read off at each link's own score.
        ranked = -jnp.sort(-jnp.abs(responses.z).ravel())
        ranks = jnp.arange(1, z.size + 1).clip(1, tested.sum())
        rates = erfc(ranked / 2**0.5) * tested.sum() / ranks
        rates = jnp.append(lax.cummin(rates, reverse=True), 1).clip(max=1)
        q = rates[jnp.searchsorted(-ranked, -z * (1 + 1e-12))]
        pruned = responses.accepted.ravel() & (q > self.fdr)
        scores = {"p": erfc(z / 2**0.5), "q": jnp.where(pruned | ~tested, 1, q)}
        return {name: x.reshape(responses.z.shape[:2]) for name, x in scores.items()}

    def _tests(self, samples: Samples) -> tuple["_Responses", Pairs]:
        """The responses, and the signed score of each as a direct link."""
        design, own = samples.source_design, samples.target_design
        assert design is not None and own is not None
        found = _respond(design, samples.targets, own, samples.candidates, self.fdr)
        if not self.prune:
            return found, found.z
        paths = samples.solved or _Paths.of(samples, self.fdr)
        direct = samples.targets.z_score(paths.direct(found, samples.itself))
        size = jnp.minimum(jnp.abs(found.z), jnp.abs(direct))
        return found, jnp.sign(direct) * size


class _Responses(NamedTuple):
    mean: Pairs  # For each unit by which the source is raised.
    variance: Pairs
    z: Pairs
    tested: Bool[Array, "source target #batch"]
    accepted: Bool[Array, "source target batch"]


def _respond(
    design: Float[Array, "sample source 1"],
    genes: Background,
    own: Float[Array, "sample target 1"],
    candidates: Bool[Array, "source target #batch"],
    fdr: float,
) -> _Responses:
    changes, dose = genes.changes, fold(jnp.add, design * design)[:, None]
    tested = candidates & (dose > 0)
    dose = jnp.where(dose > 0, dose, 1)
    mean = cross(design, changes) / dose
    # Replicates show noise with long tails, which the background's trimming misses.
    counted = design.any(1)[:, None] & (own == 0)
    squares = jnp.where(counted, changes - product(design, mean), 0) ** 2
    spare = jnp.subtract(
        *(fold(jnp.add, x.astype(mean.dtype)) for x in (counted, tested))
    )
    within = fold(jnp.add, squares) / spare.clip(1)
    noise = jnp.maximum(genes.variance[0], jnp.where(spare >= 10, within, 0))
    # Nor may one wild replicate pass for a response.
    hit = (design != 0).astype(mean.dtype)
    scatter = cross(hit, squares) / (hit.sum(0)[:, None] - 1).clip(1)
    noise = jnp.maximum(noise[None], scatter / _WILD)
    variance = noise * (1 / dose + genes.offset) + genes.floor**2
    z = jnp.where(tested, genes.z_score(mean * lax.rsqrt(variance)), 0)
    return _Responses(mean, variance, z, tested, _accepted(jnp.abs(z), tested, fdr))


def _accepted(z: Pairs, tested: Array, fdr: float) -> Array:
    """Benjamini-Hochberg with no sort: tighten the cut until its count is stable."""
    z = lax.stop_gradient(z)

    def total(marks: Array) -> Array:
        return fold(jnp.add, fold(jnp.add, marks.astype(z.dtype)))

    n_tested = jnp.broadcast_to(total(tested), z.shape[2:])

    def passing(count: Array) -> Array:
        return z > -ndtri(fdr * count / n_tested.clip(1) / 2)[None, None]

    def tighten(counts: tuple) -> tuple:
        return counts[1], total(passing(counts[1]))

    counts = n_tested + 1, n_tested
    return passing(lax.while_loop(lambda c: (c[0] > c[1]).any(), tighten, counts)[1])


class _Paths(NamedTuple):
    """The responses R of a target are S c, where S holds the regulators' accepted
    responses to each other and c their direct effects on it.
    """

    inverse: Float[Array, "source source #batch"]
    doubt: Float[Array, "source source #batch"]  # What the errors of S do to c.
    detour: Float[Array, "source target #batch"]

    @classmethod
    def of(cls, samples: Samples, fdr: float) -> Self:
        design, itself = samples.source_design, samples.itself
        assert design is not None
        diagonal = jnp.eye(len(itself), dtype=bool)[..., None]
        relays = _respond(design, samples.sources, design, ~diagonal, fdr)
        # A perturbation that did nothing to its own gene must not be divided by.
        lost = diagonal & (relays.mean**2 < relays.variance)
        known = jnp.where(relays.accepted | diagonal, relays.mean, 0)
        known = jnp.where(lost, jnp.sqrt(relays.variance), known)
        inverse = jnp.moveaxis(each(jnp.linalg.inv, jnp.moveaxis(known, -1, 0)), 0, -1)
        # Long paths fade to numbers whose squares a processor is slow to work with.
        inverse = jnp.where(jnp.abs(inverse) < 1e-9, 0, inverse)

        doubt = product(inverse**2, jnp.where(relays.accepted, relays.variance, 0))
        # How far a source itself fell scales its effects, but cannot make them zero.
        fall = jnp.diagonal(relays.variance).T[None]
        doubt += jnp.where(diagonal, 0, inverse**2) * fall
        # No path to a gene leads through that gene.
        detour = product(inverse, itself.astype(inverse.dtype))
        through = at_itself(itself, detour)
        return cls(inverse, doubt, detour / jnp.where(through != 0, through, 1))

    def direct(self, found: _Responses, itself: Array) -> Pairs:
        """Each response less what accepted paths explain, over its standard error."""
        mean, variance, *_, accepted = found
        direct = product(self.inverse, jnp.where(accepted, mean, 0))
        direct -= self.detour * at_itself(itself, direct)
        doubt = product(self.doubt, direct**2)
        doubt += product(self.inverse**2, jnp.where(accepted, variance, 0))
        # A response that was left out is judged as if it alone had been let in.
        gain = jnp.where(accepted, 0, jnp.diagonal(self.inverse).T[:, None])
        score = (direct + gain * mean) * lax.rsqrt(doubt + gain**2 * variance)
        return jnp.where(jnp.isfinite(score), score, mean * lax.rsqrt(variance))
