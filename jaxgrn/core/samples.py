"""What a method sees: regulators and targets apart, for a batch of datasets."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int32, PyTree, Shaped, UInt32

from .screens import FEW_EXPERIMENTS, experiments

# A gene is flat if it spans no more than this share of its level.
FLAT = 1e-9


@dataclasses.dataclass(frozen=True)
class Timeline:
    """How consecutive samples form time series."""

    lengths: tuple[int, ...]
    groups: tuple[int, ...]  # Series of one group have the same time points.
    # Set where several timelines must be rotated by the same offsets.
    period: int | None = None
    paired: bool = False  # Whether each sample already joins two points in time.

    @classmethod
    def of(cls, times: Sequence[np.ndarray]) -> Self:
        """The timeline of series sampled at these times."""
        seen: dict[tuple[str, ...], int] = {}
        spelt = (tuple(f"{time:.12g}" for time in series) for series in times)
        groups = tuple(seen.setdefault(series, len(seen)) for series in spelt)
        return cls(tuple(len(series) for series in times), groups)

    @property
    def longest(self) -> int:
        """The number of offsets that a rotation chooses from."""
        return self.period or max(self.lengths)

    @property
    def series(self) -> np.ndarray:
        """For each sample, its series."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    @property
    def starts(self) -> np.ndarray:
        """For each series, its first sample."""
        return np.cumsum((0, *self.lengths[:-1]), dtype=np.int32)

    @property
    def steps(self) -> np.ndarray:
        """For each sample, its place in its series."""
        return np.arange(sum(self.lengths), dtype=np.int32) - self.starts[self.series]

    @property
    def alike(self) -> list[np.ndarray]:
        """The series of each group."""
        groups = np.array(self.groups)
        return [np.flatnonzero(groups == g).astype(np.int32) for g in np.unique(groups)]

    def transitions(
        self, lag: int, steady: bool = False
    ) -> tuple[np.ndarray, np.ndarray, Self]:
        """Pairs of samples `lag` steps apart within a series, and their timeline.

        With `steady`, a series of one point is a steady state, paired with itself.
        """
        lags = np.where(steady & (np.array(self.lengths) == 1), 0, lag)
        later = np.flatnonzero(self.steps >= lags[self.series])
        lengths = self.lengths - lags
        kept = (
            tuple(np.compress(lengths > 0, x).tolist()) for x in (lengths, self.groups)
        )
        return (
            later - lags[self.series[later]],
            later,
            type(self)(next(kept), next(kept), paired=True),
        )


class Screen(NamedTuple):
    """What kind of perturbation design the samples have."""

    single: bool  # No sample perturbs two genes.
    sparse: bool  # Every gene is left alone in half of the samples or more.
    broad: bool  # Half of the regulators or more are perturbed.
    # If there are a few, replicated: each sample's experiment, or 0 for a control.
    few: tuple[int, ...] | None

    @classmethod
    def of(cls, design: np.ndarray, regulators: Any = None) -> "Screen":
        hit = np.asarray(design) != 0
        numbers = experiments(np.asarray(design, float))
        few = numbers.max() < FEW_EXPERIMENTS
        replicated = len(numbers) - len(np.unique(numbers)) >= 2
        perturbed = hit.any(0)[slice(None) if regulators is None else regulators]
        return cls(
            bool(hit.sum(1).max() <= 1),
            bool((hit.mean(0) <= 0.5).all()),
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


class Samples(eqx.Module):
    """Aligned rows of regulators and targets.

    A null that reorders rows moves every array of `targets` alike, so anything that
    must travel with a target, such as its own past, belongs there. A batch or sample
    axis of length one is shared by the whole of it.
    """

    sources: PyTree[Shaped[Array, "sample source #batch"]]
    targets: PyTree[Shaped[Array, "sample target #batch"]]
    candidates: Bool[Array, "source target #batch"]
    source_ids: UInt32[Array, " source"]  # Labels for random draws, from gene names.
    target_ids: UInt32[Array, " target"]
    times: Float[Array, " sample"] | None = None
    timeline: Timeline | None = eqx.field(static=True, default=None)
    # Whether `sources` and `targets` are equal, so that work on them can be shared.
    mirrored: bool = eqx.field(static=True, default=False)
    # The same data as prepared by other methods, which a null reorders in step.
    parts: tuple["Samples", ...] = ()
    # How each sample perturbs each gene. A null leaves these in place.
    source_design: Float[Array, "sample source 1"] | None = None
    target_design: Float[Array, "sample target 1"] | None = None
    screen: Screen | None = eqx.field(static=True, default=None)
    # What a method believes of each edge beforehand, in the data and its nulls alike.
    prior: Float[Array, "source target #batch"] | None = None
    # What a method has worked out from the regulators, for nulls that hold them.
    solved: PyTree = None

    @property
    def shape(self) -> Shape:
        n_samples = len(jax.tree.leaves(self.targets)[0])
        n_sources, n_targets, _ = self.candidates.shape
        return Shape(n_samples, n_sources, n_targets, self.timeline, self.screen)

    @property
    def batch(self) -> int:
        return jax.tree.leaves(self.targets)[0].shape[-1]

    @property
    def dtype(self) -> np.dtype:
        """The precision to compute in, which prepared targets must carry."""
        return next(filter(eqx.is_inexact_array, jax.tree.leaves(self.targets))).dtype

    @property
    def itself(self) -> Bool[Array, "source target 1"]:
        """Where a source and a target are one gene."""
        return (self.source_ids[:, None] == self.target_ids[None])[..., None]

    def replace(self, **changes: Any) -> Self:
        solved = None if "sources" in changes else self.solved
        return dataclasses.replace(
            self, **{"mirrored": False, "solved": solved, **changes}
        )

    def encode(self, encoder: Callable[[Array], PyTree]) -> Self:
        """Apply one gene-by-gene transformation to both sides."""
        targets = encoder(self.targets)
        sources = targets if self.mirrored else encoder(self.sources)
        return self.replace(sources=sources, targets=targets, mirrored=self.mirrored)

    def lagged(self, lag: int) -> Self:
        """Pair each regulator's value with each target's `lag` steps later."""
        assert self.timeline is not None  # The method's `check` has seen to it.
        earlier, later, timeline = self.timeline.transitions(lag)
        return self.replace(
            sources=self.sources[earlier],
            targets=self.targets[later],
            times=None if self.times is None else self.times[later],
            timeline=timeline,
        )

    def swapped(self) -> Self:
        """Exchange regulators and targets."""
        return self.replace(
            sources=self.targets,
            targets=self.sources,
            candidates=self.candidates.swapaxes(0, 1),
            source_ids=self.target_ids,
            target_ids=self.source_ids,
            source_design=self.target_design,
            target_design=self.source_design,
            mirrored=self.mirrored,
        )

    def narrowed(self, targets: Int32[Array, " block"]) -> Self:
        """Keep only some targets."""
        values, design, prior = jax.tree.map(
            lambda x: x[:, targets], (self.targets, self.target_design, self.prior)
        )
        return self.replace(
            targets=values,
            target_design=design,
            prior=prior,
            candidates=self.candidates[:, targets],
            target_ids=self.target_ids[targets],
        )


class Roles(eqx.Module):
    """Which columns of an expression matrix are regulators, and which targets."""

    ids: UInt32[Any, " gene"]
    sources: Int32[Any, " source"] | None = None  # None means every gene.
    targets: Int32[Any, " target"] | None = None
    times: Float[Any, " sample"] | None = None
    timeline: Timeline | None = eqx.field(static=True, default=None)
    design: Float[Any, "sample gene"] | None = None
    screen: Screen | None = eqx.field(static=True, default=None)

    @classmethod
    def of(
        cls,
        ids: np.ndarray,
        sources: np.ndarray | None,
        targets: np.ndarray | None,
        times: Sequence[np.ndarray] | None,
        design: np.ndarray | None,
    ) -> Self:
        """Roles in time series, a screen, or neither. Series ignore their design."""
        if times is not None:
            joined = np.concatenate(times, dtype=float)
            return cls(ids, sources, targets, joined, Timeline.of(times))
        if design is None or not np.any(design):
            return cls(ids, sources, targets)
        screen = Screen.of(design, sources)
        return cls(ids, sources, targets, None, None, np.asarray(design, float), screen)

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
            values[:, sources],
            values[:, targets],
            distinct & present[sources][:, None] & present[targets][None],
            self.ids[sources],
            self.ids[targets],
            self.times,
            self.timeline,
            mirrored=self.sources is None and self.targets is None,
            source_design=None if design is None else design[:, sources],
            target_design=None if design is None else design[:, targets],
            screen=self.screen,
        )


def varies(values: Any) -> Any:
    """Whether each gene changes by more than rounding along the first axis."""
    low, high = values.min(0), values.max(0)
    share = max(FLAT, 2 * float(jnp.finfo(values.dtype).eps))
    return high / 2 - low / 2 > share * (abs(high) / 4 + abs(low) / 4)
