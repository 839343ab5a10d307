"""Matrix factorisations that are safe while every core runs a task of its own.

On a CPU, JAX shares a batch of factorisations among XLA's threads and waits for them.
If each of those threads is already waiting in such a call, they all wait for ever.
"""

import re
from collections.abc import Callable
from typing import Any

import jax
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


def factorises(function: Callable, *arguments: Any) -> bool:
    """Whether a function may call for a factorisation."""
    try:
        return bool(_FACTORISATION.search(str(jax.make_jaxpr(function)(*arguments))))
    except Exception:  # A user's method may refuse made-up arguments in any way.
        return True
