"""What methods and nulls read: regulators, targets, and all that is known of them."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int32, PyTree, Shaped, UInt32

from .screens import FEW_EXPERIMENTS, experiments
from .strata import MANY_ORDERS, Pools, Strata
from .timeline import Timeline

# A gene is flat if it spans no more than this share of its level.
FLAT = 1e-9

Inputs = dict[str, PyTree[Shaped[Array, "#source #target #batch"]]]


class Screen(NamedTuple):
    """What kind of perturbation design some steady states have."""

    single: bool  # No sample perturbs two genes.
    sparse: bool  # Every gene is left alone in half of the samples or more.
    broad: bool  # Half of the regulators or more are perturbed.
    # If there are a few, replicated: each sample's experiment, or 0 for a control.
    few: tuple[int, ...] | None

    @classmethod
    def of(cls, design: Any, regulators: Any = None) -> "Screen | None":
        """From a dense or sparse design; None if it perturbs nothing."""
        if not (hits := (design != 0).sum(0)).any():
            return None
        numbers = experiments(design.astype(float))
        few = numbers.max() < FEW_EXPERIMENTS
        replicated = len(numbers) - len(np.unique(numbers)) >= 2
        perturbed = hits[slice(None) if regulators is None else regulators] > 0
        return cls(
            bool((design != 0).sum(1).max() <= 1),
            bool(2 * hits.max() <= len(numbers)),
            bool(2 * perturbed.sum() >= len(perturbed)),
            tuple(numbers.tolist()) if replicated and few else None,
        )


class Shape(NamedTuple):
    """The size of one inference."""

    samples: int
    sources: int
    targets: int
    timeline: Timeline | None
    screen: Screen | None = None
    orders: int = MANY_ORDERS  # The ways to shuffle within strata, if these are few.

    @property
    def is_lagged(self) -> bool:
        """Whether enough samples follow one another to relate them in time."""
        if self.timeline is None or self.timeline.paired:
            return False
        return self.samples - len(self.timeline.lengths) >= 3

    def lagged(self, lag: int, method: str, steady: bool = False) -> "Shape":
        """The shape of the pairs of samples `lag` steps apart, which `method` needs."""
        if self.timeline is None:
            raise ValueError(
                f"The method {method!r} needs time series, and these data have no "
                "times. Give them `times`, or choose another method."
            )
        _, later, timeline = self.timeline.transitions(lag, steady)
        if len(later) < 3:
            raise ValueError(
                f"The method {method!r} pairs samples {lag} apart in time, and these "
                f"series have only {len(later)} such pairs. Use longer or more series."
            )
        return self._replace(samples=len(later), timeline=timeline)

    def at_least(self, samples: int, method: str) -> "Shape":
        """This shape, if it has the samples that `method` needs."""
        if self.samples < samples:
            raise ValueError(
                f"The method {method!r} needs at least {samples} samples, and got "
                f"{self.samples}. Add samples or choose another method; if your genes "
                "are in rows, transpose the table."
            )
        return self


class Samples(eqx.Module):
    """Aligned rows of regulators and targets, for a batch of datasets.

    A null that reorders rows moves every array of `targets` alike, so anything that
    must travel with a target, such as its own past, belongs there. All else stays in
    place. An axis of length one is shared by the whole of it.
    """

    targets: PyTree[Shaped[Array, "sample target #batch"]]
    sources: PyTree[Shaped[Array, "sample source #batch"]]
    candidates: Bool[Array, "source target #batch"]
    source_ids: UInt32[Array, " source"]  # Labels for random draws, from gene names.
    target_ids: UInt32[Array, " target"]
    # How each sample perturbs each gene; None if there is no design.
    source_design: PyTree[Float[Array, "sample source 1"]]
    target_design: PyTree[Float[Array, "sample target 1"]]
    times: Float[Array, " sample"] | None
    obs: dict[str, Shaped[Array, " sample"]]  # Numbers, or codes for text.
    inputs: Inputs  # What is known of each edge beforehand.
    strata: Strata | Pools | None  # What a null keeps apart, if anything.
    timeline: Timeline | None = eqx.field(static=True)
    screen: Screen | None = eqx.field(static=True)
    # Whether `sources` and `targets` are equal, so that work on them can be shared.
    mirrored: bool = eqx.field(static=True)

    @property
    def shape(self) -> Shape:
        n_samples = len(jax.tree.leaves(self)[0])
        n_sources, n_targets, _ = self.candidates.shape
        return Shape(n_samples, n_sources, n_targets, self.timeline, self.screen)

    @property
    def batch(self) -> int:
        return jax.tree.leaves(self)[0].shape[-1]

    @property
    def dtype(self) -> np.dtype:
        """The precision to compute in, which encoded targets must carry."""
        return next(filter(eqx.is_inexact_array, jax.tree.leaves(self))).dtype

    @property
    def itself(self) -> Bool[Array, "source target 1"]:
        """Where a source and a target are one gene."""
        return (self.source_ids[:, None] == self.target_ids[None])[..., None]

    def replace(self, **changes: Any) -> Self:
        mirrored = self.mirrored and not changes.keys() & {"sources", "targets"}
        return dataclasses.replace(self, **{"mirrored": mirrored, **changes})

    def encode(self, encoder: Callable[[Array], PyTree]) -> Self:
        """Apply one gene-by-gene transformation to both sides."""
        targets = encoder(self.targets)
        sources = targets if self.mirrored else encoder(self.sources)
        return self.replace(sources=sources, targets=targets, mirrored=self.mirrored)

    def lagged(self, lag: int = 1, steady: bool = False) -> "Lags":
        """Pair each regulator's value with each target's `lag` steps later."""
        assert self.timeline and self.times is not None  # `Shape.lagged` saw to it.
        earlier, later, timeline = self.timeline.transitions(lag, steady)
        sources, source_design, past = jax.tree.map(
            lambda x: x[earlier], (self.sources, self.source_design, self.targets)
        )
        names = "targets", "target_design", "times", "obs"
        rest = jax.tree.map(lambda x: x[later], {n: getattr(self, n) for n in names})
        paired = self.replace(
            sources=sources, source_design=source_design, timeline=timeline, **rest
        )
        interval = self.times[later] - self.times[earlier]
        return Lags(paired, past, interval, jnp.median(interval[later > earlier]))

    def swapped(self) -> Self:
        """Exchange regulators and targets."""
        return self.replace(
            sources=self.targets,
            targets=self.sources,
            candidates=transposed(self.candidates),
            source_ids=self.target_ids,
            target_ids=self.source_ids,
            source_design=self.target_design,
            target_design=self.source_design,
            inputs=transposed(self.inputs),
            mirrored=self.mirrored,
        )

    def narrowed(self, targets: Int32[Array, " block"]) -> Self:
        """Keep only some targets."""
        wide = {n: getattr(self, n) for n in ("targets", "target_design", "candidates")}
        inputs = jax.tree.map(
            lambda x: x[:, targets] if x.shape[1] > 1 else x, self.inputs
        )
        narrow = jax.tree.map(lambda x: x[:, targets], wide)
        return self.replace(
            target_ids=self.target_ids[targets], inputs=inputs, **narrow
        )


class Lags(NamedTuple):
    """Samples paired across a lag. A steady state's interval is 0."""

    samples: Samples
    past: PyTree[Shaped[Array, "sample target #batch"]]  # The targets, earlier.
    interval: Float[Array, " sample"]
    usual_interval: Float[Array, ""]


class Roles(eqx.Module):
    """Which columns of a dense table are regulators and targets, and its context."""

    ids: UInt32[Any, " gene"]
    sources: Int32[Any, " source"] | None = None  # None means every gene.
    targets: Int32[Any, " target"] | None = None
    design: Float[Any, "sample gene"] | None = None
    times: Float[Any, " sample"] | None = None
    obs: dict[str, Shaped[Any, " sample"]] = eqx.field(default_factory=dict)
    inputs: Inputs = eqx.field(default_factory=dict)
    strata: Strata | Pools | None = None
    timeline: Timeline | None = eqx.field(static=True, default=None)
    screen: Screen | None = eqx.field(static=True, default=None)

    @classmethod
    def of(
        cls,
        ids: np.ndarray,
        sources: np.ndarray | None = None,
        targets: np.ndarray | None = None,
        times: Sequence[np.ndarray] | None = None,
        design: Any = None,
    ) -> Self:
        """Roles in time series, a screen, or neither. Series are never a screen."""
        if times is not None:
            joined, timeline = np.concatenate(times, dtype=float), Timeline.of(times)
            return cls(ids, sources, targets, design, joined, timeline=timeline)
        screen = None if design is None else Screen.of(design, sources)
        return cls(ids, sources, targets, design if screen else None, screen=screen)

    def shape(self, samples: int, sources: int, targets: int) -> Shape:
        orders = getattr(self.strata, "orders", MANY_ORDERS)
        return Shape(samples, sources, targets, self.timeline, self.screen, orders)

    def samples(
        self,
        values: Float[Array, "sample gene batch"],
        present: Bool[Array, "gene #batch"] | None = None,
    ) -> Samples:
        """Split the genes by role. Self-edges and absent genes are no candidates."""
        if present is None:
            present = jnp.ones((len(self.ids), 1), bool)
        else:
            values = jnp.where(present[None], values, 0)
        sources = slice(None) if self.sources is None else self.sources
        targets = slice(None) if self.targets is None else self.targets
        distinct = self.ids[sources][:, None, None] != self.ids[targets][None, :, None]
        design = self.design
        if design is not None:
            design = jnp.where(present[None, :, :1], design[..., None], 0)
        return Samples(
            values[:, targets],
            values[:, sources],
            distinct & present[sources][:, None] & present[targets][None],
            self.ids[sources],
            self.ids[targets],
            None if design is None else design[:, sources],
            None if design is None else design[:, targets],
            self.times,
            self.obs,
            self.inputs,
            self.strata,
            self.timeline,
            self.screen,
            mirrored=self.sources is None and self.targets is None,
        )


def map_samples(function: Callable[..., Any], *trees: PyTree[Samples]) -> Any:
    """Apply a function to encoded data, which may be a tree of `Samples`."""
    return jax.tree.map(function, *trees, is_leaf=lambda x: isinstance(x, Samples))


def transposed(edges: PyTree[Shaped[Array, "source target batch"]]) -> Any:
    return jax.tree.map(lambda x: x.swapaxes(0, 1), edges)


def varies(values: Any) -> Any:
    """Whether each gene changes by more than rounding along the first axis."""
    low, high = values.min(0), values.max(0)
    share = max(FLAT, 2 * float(jnp.finfo(values.dtype).eps))
    return high / 2 - low / 2 > share * (abs(high) / 4 + abs(low) / 4)
