"""The dense background: every regulator has a small effect, as in ridge regression.

With regulators X and a penalty, a target's covariance is in proportion to
`I + X X' / penalty`. All inner products here are weighted by its inverse, so they
measure what the background does not explain.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax.scipy.linalg import cho_factor, cho_solve
from jaxtyping import Array, Bool, Float

from ..._xla.axes import at_itself, cross, fold, product, rows
from ..._xla.linalg import each
from ..regression import lengths
from .tails import heaviness

Columns = Float[Array, "sample column #batch"]
Overlaps = Float[Array, "column target batch"]


class Background(NamedTuple):
    """The work on the regulators. They are the first of the columns."""

    weighted: Columns
    with_sources: Float[Array, "source column #batch"]
    # What it takes to leave a regulator out of its own background (Sherman-Morrison).
    release: Float[Array, "source #batch"]
    chance: Float[Array, "source #batch"]  # In proportion to a coefficient's in a null.
    heaviness: Float[Array, "source #batch"]

    @classmethod
    def of(cls, columns: Columns, n_sources: int, penalty: Float[Array, ""]) -> Self:
        x = columns[:, :n_sources]
        if n_sources <= len(x):
            fitted = _solve(cross(x, x), cross(x, columns), penalty)
            weighted, with_sources = columns - product(x, fitted), penalty * fitted
        else:
            weighted = penalty * _solve(product(x, x.swapaxes(0, 1)), columns, penalty)
            with_sources = cross(x, weighted)
        linear = weighted[:, :n_sources]
        own = fold(jnp.add, x * linear)
        release = (penalty - own) ** -0.5
        return cls(weighted, with_sources, release, lengths(linear), heaviness(linear))

    def overlaps(
        self, targets: Float[Array, "sample target batch"], itself: Bool[Array, "..."]
    ) -> "Fit":
        """Each column with each target, whose background is all other regulators."""
        place = itself.argmax(0)[:, 0].astype(jnp.int32)
        release = jnp.where(itself.any(0), rows(self.release, place), 0)
        freed = (rows(self.with_sources, place) * release[:, None]).swapaxes(0, 1)
        overlaps = cross(self.weighted, targets)
        own = at_itself(itself, overlaps[: len(itself)]) * release[None]
        return Fit(overlaps, freed, own)


class Fit(NamedTuple):
    """Leaving a target out adds `freed * freed'` to the columns' inner products."""

    shared: Overlaps  # With every regulator in the background.
    freed: Float[Array, "column target #batch"]
    own: Float[Array, "1 target batch"]  # The like of `freed`, for the target.

    @property
    def overlaps(self) -> Overlaps:
        return self.shared + self.freed * self.own


def _solve(gram: Array, right: Array, penalty: Array) -> Array:
    def one(gram: Array, right: Array) -> Array:
        ridge = penalty * jnp.eye(len(gram), dtype=gram.dtype)
        return cho_solve(cho_factor(gram + ridge), right)

    return jnp.moveaxis(
        each(one, *(jnp.moveaxis(x, -1, 0) for x in (gram, right))), 0, -1
    )
