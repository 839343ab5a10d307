"""How well each candidate network predicts a screen, and the criterion made of that."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int32

from ..batch.linalg import each
from ..engine.runtime import current_device, kernel, precision, run_tasks
from .candidates import Candidates

_CPU_BLOCK_CELLS, _BLOCK_CELLS = 2**17, 2**25


class _Screen(NamedTuple):
    experiments: Float[Any, "experiment gene"]  # The distinct rows of the design.
    observed: Float[Any, "sample gene"]
    cutoff: Float[Any, ""]  # Singular values below it are dropped.


def prediction_errors(
    candidates: Candidates, changes: np.ndarray, design: np.ndarray, seed: int
) -> Float[np.ndarray, "2 candidate"]:
    """The squared error of `-P pinv(A)`, and that with its experiments shuffled."""
    networks, n_samples = candidates.networks, len(changes)
    # Rows as single values: NumPy finds distinct rows of floats far more slowly.
    whole = np.ascontiguousarray(design).view(f"V{8 * design.shape[1]}").ravel()
    _, first, which = np.unique(whole, return_index=True, return_inverse=True)
    orders = np.tile(which.astype(np.int32), (len(networks), 2, 1))
    orders[:, 1] = np.random.default_rng(seed).permuted(orders[:, 1], axis=1)
    cells = _CPU_BLOCK_CELLS if current_device().platform == "cpu" else _BLOCK_CELLS
    size = max(1, cells // (max(n_samples // 3, len(design.T)) * len(design.T)))

    def errors(chosen: np.ndarray, truncate: bool) -> tuple[np.ndarray, ...]:
        def block(start: int) -> tuple[Array, Array]:
            some = chosen[np.arange(start, start + size).clip(max=len(chosen) - 1)]
            options = candidates.signed, truncate
            return _errors(networks[some], orders[some], screen, *options)

        parts = zip(*run_tasks(block, range(0, len(chosen), size)), strict=True)
        return tuple(np.concatenate(part)[: len(chosen)] for part in parts)

    with precision(double=True):
        cutoff = np.array(1 / max(changes.shape))
        screen = jax.device_put(_Screen(design[first], changes, cutoff))
        found, regular = errors(np.arange(len(networks)), truncate=False)
        if not regular.all():
            found[~regular] = errors(np.flatnonzero(~regular), truncate=True)[0]
    return found.T


@kernel
def _errors(
    networks: Float[Array, "candidate gene gene"],
    orders: Int32[Array, "candidate 2 sample"],
    screen: _Screen,
    signed: bool,
    truncate: bool,
) -> tuple[Float[Array, "candidate 2"], Bool[Array, " candidate"]]:
    """The errors, and whether the inverse is sure to have needed no truncation."""

    def product(a: Array, b: Array) -> Array:
        return jnp.matmul(a, b, precision="highest")

    if truncate:
        u, s, vt = each(jnp.linalg.svd, networks)
        gain = jnp.where(s >= screen.cutoff, 1 / s, 0)
        inverse = product(u * gain[:, None], vt).mT
    else:
        inverse = each(jnp.linalg.inv, networks)
    # No singular value of the inverse exceeds its Frobenius norm.
    regular = (inverse**2).sum((1, 2)) * screen.cutoff**2 <= 1

    def normalised(x: Array) -> Array:
        largest = jnp.abs(x).max(-1, keepdims=True)
        # Where a truncated inverse predicts nothing, it leaves only rounding.
        x *= jnp.where(largest > 1e-11 * largest.max(-2, keepdims=True), 1 / largest, 0)
        return x if signed else jnp.abs(x)

    predicted = normalised(product(-screen.experiments, inverse))
    predicted = jax.vmap(lambda x, order: x[order])(predicted, orders)
    return ((predicted - normalised(screen.observed)) ** 2).sum((2, 3)), regular


def curves(n_regulators: np.ndarray, errors: np.ndarray) -> dict[str, np.ndarray]:
    """K, L and GRNIC = K + L, each term scaled from 0 to 1 over the candidates."""
    penalty = _unit(n_regulators)
    badness, shuffled = (_unit(np.exp(_unit(error))) for error in errors)
    return {
        "grnic": penalty + badness,
        "K": penalty,
        "L": badness,
        "L_shuffled": shuffled,
        "n_regulators": n_regulators,
        "error": errors[0],
        "error_shuffled": errors[1],
    }


def _unit(x: np.ndarray) -> np.ndarray:
    varies = np.ptp(x) > 1e-12 * np.abs(x).max()
    return (x - x.min()) / np.ptp(x) if varies else np.zeros(len(x))
