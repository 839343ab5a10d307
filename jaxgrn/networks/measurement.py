"""What an assay adds to simulated levels: the noise models of GeneNetWeaver."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.naming import lookup
from ..core.settings import is_several, require_range
from ..simulation.noise import add_noise

Noise = str | float | Sequence[str | float] | None
_Assay = Callable[[np.ndarray, np.ndarray], np.ndarray]

_ASSAYS: dict[str, _Assay] = {
    # Tu et al. 2002: weak signals are the noisiest.
    "microarray": lambda x, w: x * np.exp(w * np.sqrt(0.001 + 0.689 / (1 + x / 0.01))),
    "lognormal": lambda x, w: x * 10 ** (0.075 * w),
    "normal": lambda x, w: x + 0.025 * w,
}


def assay(noise: Noise) -> Callable[[np.ndarray, np.random.Generator], np.ndarray]:
    """The function that adds this noise, or each of several in turn, to levels."""
    listed: Any = [] if noise is None else noise if is_several(noise) else [noise]
    steps = [_step(one) for one in listed]

    def measure(levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        for step in steps:
            levels = step(levels.clip(0), rng.standard_normal(levels.shape))
        return levels.clip(0)

    return measure


def _step(noise: str | float) -> _Assay:
    if isinstance(noise, str):
        return lookup(noise.replace("-", ""), _ASSAYS, "noise")
    require_range("noise", noise, 0, 10)
    return lambda x, w: add_noise(x, noise, w)
