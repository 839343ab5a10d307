"""Unknown perturbations, which act on a gene for the first steps of a series."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from ..._xla.axes import cross
from ...core.samples import Samples
from ..encoding import unit_length

_MOST_CHANGE_POINTS = 24


def pushes(
    samples: Samples, until: Float[Array, " batch"]
) -> Float[Array, "sample series batch"]:
    """For each series, a column with ones in its first steps."""
    timeline = samples.timeline
    assert timeline is not None
    longer = np.flatnonzero(np.greater(timeline.lengths, 1))
    inside = timeline.series[:, None] == (longer if len(longer) else [-1])
    early = timeline.steps.astype(until.dtype)[:, None, None] < until[None, None]
    return (early & inside[..., None]).astype(until.dtype)


def pushed(samples: Samples) -> Float[Array, "end target batch"] | None:
    """In time series: how much of each target the pushes explain, for each end."""
    response, past = lax.stop_gradient(samples.targets)
    if past is None:
        return None

    # The past stays in, or it would take the credit for a push that lasts.
    def explained(end: Array) -> Array:
        return (cross(unit_length(pushes(samples, end[None])), response) ** 2).sum(0)

    return lax.map(explained, _ends(samples))


def push_end(
    samples: Samples, explained: Float[Array, "end target batch"]
) -> Float[Array, " batch"]:
    """The end of the pushes that explains most over all genes."""
    return _ends(samples)[explained.sum(1).argmax(0)]


def _ends(samples: Samples) -> Float[Array, " end"]:
    """The numbers of first steps that the pushes may have lasted."""
    assert samples.timeline is not None
    longest = max(samples.timeline.lengths)
    tried = np.linspace(min(2, longest), longest, min(longest, _MOST_CHANGE_POINTS))
    return jnp.asarray(np.unique(tried.round()), samples.dtype)
