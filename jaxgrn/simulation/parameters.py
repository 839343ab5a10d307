"""Taking in numbers that may be either known or traced."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ..core.naming import a_few

Numbers = Float[np.ndarray | Array, "..."]


def as_numbers(values: Any, name: str) -> Numbers:
    """Check known values and keep them in float64; let traced ones through.

    Known values stay on the host, so that they are not rounded to the precision in
    force when a motif, gate or profile happens to be built.
    """
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values)):
        return jnp.asarray(values)
    try:
        numbers = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"`{name}` must be numbers, got {values!r}.") from None
    valid = np.isfinite(numbers) & (numbers >= 0)
    if not valid.all():
        offenders = a_few(map(str, numbers[~valid]))
        raise ValueError(f"`{name}` must be finite and not negative, got {offenders}.")
    return numbers
