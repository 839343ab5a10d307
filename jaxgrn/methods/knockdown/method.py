"""Which genes respond to each perturbation, and which responses are direct."""

from typing import NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import erfc, ndtri
from jaxtyping import Array, Bool, Float

from ..._xla.axes import at_itself, cross, fold, product
from ..._xla.linalg import each
from ...core.samples import Inputs, Samples, Shape, transposed
from ...core.settings import require_range
from ..base import Method
from ..contract import Cost, FirstPass, Repeats, Stream, Traits, Weights
from .background import Experiments, Genes, Noise, centred, level_variance

_LARGEST_EFFECT = 2
_WILD = 3  # Replicates that scatter this many times the variance are not trusted.


class Knockdown(Method["_State"]):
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

    def __check_init__(self) -> None:
        require_range("fdr", self.fdr, 1e-9, 1)
        require_range("min_effect", self.min_effect, 0, 1)

    @property
    def traits(self) -> Traits:
        return Traits(
            by_target=True,
            resolution=1e-5,
            signed=True,
            first_pass=FirstPass(self._target_noise, self._noises),
            test=self._test,
        )

    def cost(self, shape: Shape) -> Cost:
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
        size = shape.samples + 5 * shape.sources
        time = shape.sources * (30 + size / 20)
        return Cost(shape.at_least(3, self.name), 12 * size, time)

    def encode(self, samples: Samples) -> Samples:
        few, mirrored = _few(samples), samples.mirrored
        sources = targets = centred(samples.sources, samples.source_design, few)
        if not mirrored:
            targets = centred(samples.targets, samples.target_design, few)
        return samples.replace(sources=sources, targets=targets, mirrored=mirrored)

    def init(self, samples: Samples) -> "_State":
        tested = samples.candidates & samples.source_design.any(0)[:, None]
        paths = _Paths.of(samples, self.fdr) if self.prune else None
        return _State(samples.inputs["target_noise"], tested, paths)

    def weigh(
        self, state: "_State", samples: Samples, stream: Stream, repeats: Repeats
    ) -> tuple[Weights, Weights]:
        genes = samples.targets[0], samples.target_design
        noise = samples.inputs["target_noise"]
        return _mean_changes(samples, *genes, noise, samples.candidates)

    def pool(self, state: "_State", total: tuple[Weights, Weights]) -> Weights:
        return self._direct(state, total)[1]

    def _floor(self, samples: Samples) -> Float[Array, "1 1 batch"]:
        (changes, usual), design = samples.sources, samples.source_design
        effects = jnp.where(design != 0, jnp.abs(changes + usual), 0).sum(1)
        effects = jnp.where(design.any(1), effects, jnp.nan)
        typical = jnp.nan_to_num(jnp.nanmedian(lax.stop_gradient(effects), 0))
        # A knockout's own fold change is huge, and says nothing of what is small.
        return self.min_effect * typical.clip(max=_LARGEST_EFFECT)[None, None]

    def _target_noise(self, samples: Samples) -> Noise:
        genes = samples.targets[0], samples.target_design
        return Noise.of_each(*genes, self._floor(samples), _few(samples))

    def _noises(self, samples: Samples, targets: Noise) -> Inputs:
        floor = self._floor(samples)
        sources = targets = targets.moderated(floor)
        if not samples.mirrored:
            genes = samples.sources[0], samples.source_design
            sources = Noise.of_each(*genes, floor, _few(samples)).moderated(floor)
        return {"source_noise": transposed(sources), "target_noise": targets}

    def _test(
        self, state: "_State", total: tuple[Weights, Weights]
    ) -> dict[str, Weights]:
        responses, z = self._direct(state, total)
        tested, z = responses.tested.ravel(), jnp.abs(z).ravel()
        # Benjamini-Hochberg on the responses, read off at each link's own score.
        ranked = -jnp.sort(-jnp.abs(responses.z).ravel())
        ranks = jnp.arange(1, z.size + 1).clip(1, tested.sum())
        rates = erfc(ranked / 2**0.5) * tested.sum() / ranks
        rates = jnp.append(lax.cummin(rates, reverse=True), 1).clip(max=1)
        q = rates[jnp.searchsorted(-ranked, -z * (1 + 1e-12))]
        pruned = responses.accepted.ravel() & (q > self.fdr)
        scores = {"p": erfc(z / 2**0.5), "q": jnp.where(pruned | ~tested, 1, q)}
        return {name: x.reshape(responses.z.shape) for name, x in scores.items()}

    def _direct(
        self, state: "_State", total: tuple[Weights, Weights]
    ) -> tuple["_Responses", Weights]:
        """The responses, and the signed score of each as a direct link."""
        found = _Responses.of(*total, state.noise, state.tested, self.fdr)
        if state.paths is None:
            return found, found.z
        direct = state.noise.z_score(state.paths.direct(found))
        size = jnp.minimum(jnp.abs(found.z), jnp.abs(direct))
        return found, jnp.sign(direct) * size


class _State(NamedTuple):
    noise: Noise
    tested: Bool[Array, "source target #batch"]
    paths: "_Paths | None"


class _Responses(NamedTuple):
    mean: Weights
    variance: Weights
    z: Weights
    tested: Bool[Array, "source target #batch"]
    accepted: Bool[Array, "source target batch"]

    @classmethod
    def of(
        cls, mean: Weights, variance: Weights, noise: Noise, tested: Array, fdr: float
    ) -> Self:
        variance = jnp.where(variance > 0, variance, 1)  # Of what is no candidate.
        z = jnp.where(tested, noise.z_score(mean * lax.rsqrt(variance)), 0)
        return cls(mean, variance, z, tested, _accepted(jnp.abs(z), tested, fdr))


def _few(samples: Samples) -> Experiments:
    return samples.screen.few if samples.screen else None


def _mean_changes(
    samples: Samples,
    changes: Genes,
    own: Float[Array, "sample target 1"],
    genes: Noise,
    candidates: Bool[Array, "source target #batch"],
) -> tuple[Weights, Weights]:
    """Each gene's mean change for each unit of a source, and that mean's variance."""
    design, gain = samples.source_design, 1 / genes.unit
    dose = fold(jnp.add, design * design)[:, None]
    tested = candidates & (dose > 0)
    dose = jnp.where(dose > 0, dose, 1)
    mean = cross(design, changes) * (gain / dose)
    # Replicates show noise with long tails, which the background's trimming misses.
    counted = design.any(1)[:, None] & (own == 0)
    squares = jnp.where(counted, changes * gain - product(design, mean), 0) ** 2
    spare = jnp.subtract(
        *(fold(jnp.add, x.astype(mean.dtype)) for x in (counted, tested))
    )
    within = fold(jnp.add, squares) / spare.clip(1)
    noise = jnp.maximum(genes.variance[0], jnp.where(spare >= 10, within, 0))
    # Nor may one wild replicate pass for a response.
    hit = (design != 0).astype(mean.dtype)
    scatter = cross(hit, squares) / (hit.sum(0)[:, None] - 1).clip(1)
    noise = jnp.maximum(noise[None], scatter / _WILD)
    offset = level_variance(len(changes), _few(samples))
    return mean, noise * (1 / dose + offset) + genes.floor**2


def _accepted(z: Weights, tested: Array, fdr: float) -> Array:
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
    variances: Float[Array, "source source #batch"]  # What the errors of S do to c.
    detour: Float[Array, "source target #batch"]
    itself: Bool[Array, "source target 1"]

    @classmethod
    def of(cls, samples: Samples, fdr: float) -> Self:
        design, itself = samples.source_design, samples.itself
        noise = transposed(samples.inputs["source_noise"])
        diagonal = jnp.eye(len(itself), dtype=bool)[..., None]
        moments = _mean_changes(samples, samples.sources[0], design, noise, ~diagonal)
        relays = _Responses.of(*moments, noise, ~diagonal & design.any(0)[:, None], fdr)
        # A perturbation that did nothing to its own gene must not be divided by.
        lost = diagonal & (relays.mean**2 < relays.variance)
        known = jnp.where(relays.accepted | diagonal, relays.mean, 0)
        known = jnp.where(lost, jnp.sqrt(relays.variance), known)
        inverse = jnp.moveaxis(each(jnp.linalg.inv, jnp.moveaxis(known, -1, 0)), 0, -1)
        # Long paths fade to numbers whose squares a processor is slow to work with.
        inverse = jnp.where(jnp.abs(inverse) < 1e-9, 0, inverse)

        variances = product(inverse**2, jnp.where(relays.accepted, relays.variance, 0))
        # How far a source itself fell scales its effects, but cannot make them zero.
        fall = jnp.diagonal(relays.variance).T[None]
        variances += jnp.where(diagonal, 0, inverse**2) * fall
        # No path to a gene leads through that gene.
        detour = product(inverse, itself.astype(inverse.dtype))
        through = at_itself(itself, detour)
        return cls(
            inverse, variances, detour / jnp.where(through != 0, through, 1), itself
        )

    def direct(self, found: _Responses) -> Weights:
        """Each response less what accepted paths explain, over its standard error."""
        mean, variance, *_, accepted = found
        direct = product(self.inverse, jnp.where(accepted, mean, 0))
        direct -= self.detour * at_itself(self.itself, direct)
        variances = product(self.variances, direct**2)
        variances += product(self.inverse**2, jnp.where(accepted, variance, 0))
        # A response that was left out is judged as if it alone had been let in.
        gain = jnp.where(accepted, 0, jnp.diagonal(self.inverse).T[:, None])
        score = (direct + gain * mean) * lax.rsqrt(variances + gain**2 * variance)
        return jnp.where(jnp.isfinite(score), score, mean * lax.rsqrt(variance))
