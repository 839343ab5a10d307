"""dynGENIE3: forests that predict each gene's rate of production."""

import equinox as eqx
import jax.numpy as jnp

from ..._xla.axes import cross
from ...core.samples import Samples, Shape
from ...core.settings import require_range
from ..contract import Cost, Traits, Weights
from ..encoding import residualise, unit_length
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

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        return Genie3.traits._replace(signs=self._signs)

    def cost(self, shape: Shape) -> Cost:
        shape.lagged(1, self.name)  # Steady states alone are not enough.
        cost = super().cost(shape.lagged(1, self.name, steady=True))
        return cost._replace(nanoseconds=1.5 * cost.nanoseconds)

    def encode(self, samples: Samples) -> Samples:
        paired = self._paired(samples)
        production, past = paired.targets
        return paired.replace(
            sources=ranked(paired.sources),
            targets=(unit_length(production), ranked(past)),
        )

    def _signs(self, samples: Samples) -> Weights:
        paired = self._paired(samples)
        production, past = map(unit_length, paired.targets)
        return cross(unit_length(paired.sources), residualise(past, production))

    def _paired(self, samples: Samples) -> Samples:
        """Regulators at the start of each interval; targets' production and level."""
        paired, past, interval, usual = samples.lagged(steady=True)
        interval = jnp.where(interval > 0, interval, 1).astype(past.dtype)
        slope = (paired.targets - past) / interval[:, None, None]
        decay = 0.5 / usual.astype(past.dtype) if self.decay is None else self.decay
        return paired.replace(targets=(slope + decay * past, past))
