"""dynGENIE3: forests that predict each gene's rate of production."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from ..._xla.axes import cross
from ...core.samples import Samples, Shape
from ...core.settings import require_range
from ..base import Workload
from ..encoding import beyond, unit_length
from .genie3 import Genie3
from .planting import ranked


class DynGenie3(Genie3):
    """GENIE3 for time series, after Huynh-Thu and Geurts 2018.

    A forest predicts `dx/dt + decay * x` from the regulators at the start of each
    interval, the gene's own level among them. Times may be uneven and series ragged. A
    series of one point is a steady state: see `Expression.with_steady_states`.

    Args:
        decay: The decay rate of every gene, per unit of time. By default, half of a
            gene's product decays in the median interval, whatever the data's scale.

    The other arguments are those of `Genie3`.
    """

    decay: float | None = eqx.field(static=True, default=None, kw_only=True)

    def __check_init__(self) -> None:
        if self.decay is not None:
            require_range("decay", self.decay, 0, float("inf"))

    def check(self, shape: Shape) -> Shape:
        shape.lagged(1, self.name)  # Steady states alone are not enough.
        return super().check(shape.lagged(1, self.name, steady=True))

    def workload(self, shape: Shape) -> Workload:
        load = super().workload(shape)
        return load._replace(lane_nanoseconds=1.5 * load.lane_nanoseconds)

    def prepare(self, samples: Samples) -> Samples:
        paired = self._paired(samples)
        production, past = paired.targets
        return paired.replace(
            sources=ranked(paired.sources),
            targets=(unit_length(production), ranked(past)),
        )

    def signs(self, samples: Samples) -> Float[Array, "source target batch"]:
        paired = self._paired(samples)
        production, past = map(unit_length, paired.targets)
        return cross(unit_length(paired.sources), beyond(past, production))

    def _paired(self, samples: Samples) -> Samples:
        """Regulators at the start of each interval; targets' production and level."""
        assert samples.timeline is not None and samples.times is not None
        earlier, later, timeline = samples.timeline.transitions(1, steady=True)
        x, times = samples.targets, samples.times.astype(samples.dtype)
        interval = jnp.where(later > earlier, times[later] - times[earlier], 1)
        slope = (x[later] - x[earlier]) / interval[:, None, None]
        decay: float | Array | None = self.decay
        if decay is None:
            decay = 0.5 / jnp.median(interval[later > earlier])
        return samples.replace(
            sources=samples.sources[earlier],
            targets=(slope + decay * x[earlier], x[earlier]),
            times=None,
            timeline=timeline,
        )
