"""A user's own null, as one function."""

from collections.abc import Callable

import jax
from jaxtyping import Array, Float, Int32, PRNGKeyArray, UInt32

from .._xla.random import to_key
from ..core.samples import Roles
from .base import Resampling


class Custom(Resampling):
    """Nulls from a JAX function `(key, values[sample, gene]) -> values`."""

    function: Callable[[PRNGKeyArray, Float[Array, "sample gene"]], Array]

    def draw(
        self,
        values: Float[Array, "sample gene"],
        roles: Roles,
        stream: UInt32[Array, ""],
        numbers: Int32[Array, " null"],
    ) -> Float[Array, "sample gene null"]:
        def one(number: Array) -> Array:
            return self.function(to_key(stream, number), values)

        try:
            nulls = jax.vmap(one, out_axes=-1)(numbers)
        except TypeError as error:  # JAX's errors of tracing are of this kind.
            raise TypeError(
                "A null function must take `(key, values)`, and use `jax.numpy` and "
                f"`jax.random` on them. This one failed: {str(error).splitlines()[0]}"
            ) from error
        if nulls.shape[:-1] != values.shape:
            raise ValueError(
                f"The null function returned shape {nulls.shape[:-1]}. It must return "
                f"the shape it is given, {values.shape}: samples by varying genes."
            )
        return nulls.astype(values.dtype)
