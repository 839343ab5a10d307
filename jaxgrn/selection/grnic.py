"""How well each candidate network predicts a screen, and the criterion made of that."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int32
from threadpoolctl import threadpool_limits

from .._xla.linalg import each
from .._xla.memory import shrinking_to_fit, working_memory
from .._xla.runtime import kernel, on_cpu, precision, run_tasks
from ..core.screens import experiments
from .candidates import Candidates

_BYTES_PER_CELL, _CPU_CELLS = 64, 2**19


class _Screen(NamedTuple):
    """The samples, gathered into experiments: the distinct rows of the design."""

    design: Float[Any, "experiment gene"]
    replicates: Float[Any, " experiment"]
    observed: Float[Any, "experiment gene"]  # Normalised, and averaged over replicates.
    cutoff: Float[Any, ""]  # Singular values below it are dropped.


@shrinking_to_fit
def prediction_errors(
    candidates: Candidates, changes: np.ndarray, design: np.ndarray, seed: int
) -> Float[np.ndarray, "2 candidate"]:
    """The squared error of `-P pinv(A)`, and that with its experiments shuffled."""
    networks, signed = candidates.networks, candidates.signed
    _, first, which, counts = np.unique(experiments(design), True, True, True)
    observed, means = _normalised(changes, signed), np.zeros_like(design[first])
    np.add.at(means, which, observed / counts[which, None])
    orders = np.tile(np.arange(len(first), dtype=np.int32), (len(networks), 1))
    orders = np.random.default_rng(seed).permuted(orders, axis=1)
    cells = _CPU_CELLS if on_cpu() else int(working_memory()[0] / _BYTES_PER_CELL)
    size = max(1, cells // (max(means.shape) * means.shape[1]))
    size = min(size, len(networks))

    def errors(chosen: np.ndarray, truncate: bool) -> tuple[np.ndarray, ...]:
        def block(start: int) -> tuple[Array, Array]:
            some = chosen[np.arange(start, start + size).clip(max=len(chosen) - 1)]
            return _errors(networks[some], orders[some], screen, signed, truncate)

        parts = zip(*run_tasks(block, range(0, len(chosen), size)), strict=True)
        return tuple(np.concatenate(part)[: len(chosen)] for part in parts)

    # Each core has a task, so LAPACK's own threads would only get in the way.
    with precision(double=True), threadpool_limits(1):
        cutoff = np.array(1 / max(changes.shape))
        screen = jax.device_put(_Screen(design[first], 1.0 * counts, means, cutoff))
        found, regular = errors(np.arange(len(networks)), truncate=False)
        if not regular.all():
            found[~regular] = errors(np.flatnonzero(~regular), truncate=True)[0]
    return found.T + ((observed - means[which]) ** 2).sum()


@kernel
def _errors(
    networks: Float[Array, "candidate gene gene"],
    orders: Int32[Array, "candidate experiment"],
    screen: _Screen,
    signed: bool,
    truncate: bool,
) -> tuple[Float[Array, "candidate 2"], Bool[Array, " candidate"]]:
    """The errors, and whether the inverse is sure to have needed no truncation."""

    def invert(network: Array) -> Array:
        if not truncate:
            return jnp.linalg.inv(network)
        u, s, vt = jnp.linalg.svd(network)
        gain = jnp.where(s >= screen.cutoff, 1 / s, 0)
        return jnp.matmul(u * gain, vt, precision="highest").T

    def error(predicted: Array) -> Array:
        return (screen.replicates[:, None] * (predicted - screen.observed) ** 2).sum()

    def judge(network: Array, order: Array) -> tuple[Array, Array]:
        inverse = invert(network)
        predicted = jnp.matmul(-screen.design, inverse, precision="highest")
        predicted = _normalised(predicted, signed)
        # No singular value of the inverse exceeds its Frobenius norm.
        regular = (inverse**2).sum() * screen.cutoff**2 <= 1
        return jnp.stack([error(predicted), error(predicted[order])]), regular

    return each(judge, networks, orders)


def _normalised(x: Any, signed: bool) -> Float[Any, "experiment gene"]:
    """Each experiment over its largest magnitude, on the host or the device."""
    largest = abs(x).max(1, keepdims=True)
    # Where a truncated inverse predicts nothing, it leaves only rounding.
    x = x * ((largest > 1e-11 * largest.max()) / largest.clip(1e-300))
    return x if signed else abs(x)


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
