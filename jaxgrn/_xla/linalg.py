"""Matrix factorisations that are safe while every core runs a task of its own.

On a CPU, JAX shares a batch of factorisations among XLA's threads and waits for them.
If each of those threads is already waiting in such a call, they all wait for ever.
"""

import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import lax
from jaxtyping import Array, Shaped

_FACTORISATION = re.compile(
    r"= (lu|cholesky|svd|eigh?|qr|geqrf|schur|hessenberg|tridiagonal\w*"
    r"|triangular_solve|householder_product)\b"
)


def each(function: Callable[..., Any], *batches: Shaped[Array, "n ..."]) -> Any:
    """`vmap(function)`, but one member at a time on a CPU."""

    def in_turn(*batches: Array) -> Any:
        return lax.map(lambda member: function(*member), batches)

    return lax.platform_dependent(*batches, cpu=in_turn, default=jax.vmap(function))


def factorises(function: Callable) -> bool:
    """Whether a function of a key and a table may call for a factorisation."""
    try:
        program = jax.make_jaxpr(function)(jax.random.key(0), np.zeros((21, 5)))
        return bool(_FACTORISATION.search(str(program)))
    except Exception:  # A user's method may refuse made-up arguments in any way.
        return True
