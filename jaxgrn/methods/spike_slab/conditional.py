"""Single effects in time series, each weighed with all other coefficients unknown.

SuSiE subtracts the mean of the other effects. Along a trajectory a regulator, a push
and the target's past are so alike that the first to be fitted would keep the credit.
So here they are integrated out, by Gram-Schmidt with a ridge. The pushes mark different
samples, so integrating them out has a closed form.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..._xla.axes import cross, fold
from .effects import Columns, LogOdds, Targets, chances, stored

SWEEPS = 2
# Prior variances of coefficients, over that of the noise: for a regulator's whole
# range, for one deviation of the target's past, for a push, and for the intercept.
_EFFECT, _PAST, _PUSH, _LEVEL = 25.0, 0.1, 20.0, 1e3
_EFFECT_ODDS, _PUSH_ODDS = 0.3, 0.3
_FIRST_PUSH = 2.0  # The variance of every push, before any is known to be there.
_INDEPENDENT = 0.9  # What a sample counts for, as neighbours share their errors.

Stack = Float[Array, "term sample target batch"]
ByPush = Float[Array, "push target batch"]


class _Fit(NamedTuple):
    effects: Stack  # What each one picked, from the longest ago to the latest.
    pushes: ByPush  # Their prior variances.
    odds: Float[Array, "effect column target batch"]


def conditional(
    columns: Columns,
    targets: tuple[Targets, Targets],
    log_prior: LogOdds,
    pushes: Float[Array, "sample push #batch"],
    n_effects: int,
) -> Float[Array, "effect column target batch"]:
    """Each effect's log odds of each column.

    Args:
        columns: Centred, in shares of each regulator's range.
        targets: The response and the target's past, each of length one.
        log_prior: Of each column, against none.
        pushes: Ones in the samples of each push, which do not overlap.
        n_effects: The most columns of one target.
    """
    response, past = targets
    n, split, dtype = len(response), len(log_prior), response.dtype
    counted = _INDEPENDENT * (n - 1)
    marks = Columns.of(pushes)
    both = stored(jnp.concatenate([columns.values, pushes], 1))
    lengths = (both * both).sum(0)[:, None]
    shared = stored(cross(pushes, both) ** 2)
    ridges = [1 / _LEVEL, 1 / (_PAST * n), *[1 / _EFFECT] * (n_effects - 1), 1e-8]

    def refit(step: Array, fit: _Fit) -> _Fit:
        absorbed = stored(fit.pushes / (1 + fit.pushes * lengths[split:]))

        def direction(basis: Stack, term: Targets, ridge: Array | float) -> tuple:
            """What the pushes and the basis leave of a term; and its squared length."""
            pushed = cross(marks.transposed, stored(absorbed * cross(pushes, term)))
            overlaps = fold(jnp.add, basis * term[None], 1)[:, None]
            left = stored(term - pushed - fold(jnp.add, basis * overlaps))
            square = fold(jnp.add, left * term).clip(0) + ridge
            return stored(left * stored(lax.rsqrt(square))[None]), square

        def remove(carried: tuple, new: tuple) -> tuple:
            (basis, squares, overlap), (place, term, ridge) = carried, stored(new)
            unit, square = direction(basis, term, ridge)
            basis = lax.dynamic_update_index_in_dim(basis, unit, place, 0)
            return (basis, squares - overlap**2, cross(both, unit)), square

        # The response comes last, so its overlaps are those that are left in the end.
        terms = jnp.stack([jnp.ones_like(past), past, *fit.effects[1:], response])
        squares = lengths - cross(shared, absorbed)
        totals: Array
        (basis, squares, overlap), totals = lax.scan(
            remove,
            (jnp.zeros_like(terms), squares, jnp.zeros_like(squares)),
            (jnp.arange(len(terms), dtype=jnp.int32), terms, jnp.array(ridges, dtype)),
        )
        own = overlap[:split]
        odds = _log_factor(own, squares[:split], _EFFECT, counted)
        odds = stored(odds + log_prior + math.log(_EFFECT_ODDS))
        share, scale = chances(odds)
        signed = stored(share * (12 * own).clip(-1, 1))  # A sign, without its jump.
        effect = stored(cross(columns.transposed, signed) * scale[None])

        # The pushes are judged with this effect in the model too.
        unit, _ = direction(basis[:-1], effect, 1 / _EFFECT)
        taken = (fold(jnp.add, unit * response) * lax.rsqrt(totals[-1]))[None]
        along = cross(pushes, unit)
        left = (overlap[split:] - along * taken) * lax.rsqrt((1 - taken**2).clip(1e-6))
        return _Fit(
            jnp.concatenate([fit.effects[1:], effect[None]]),
            _variances(fit.pushes, left, squares[split:] - along**2, counted),
            lax.dynamic_update_index_in_dim(fit.odds, odds, step % n_effects, 0),
        )

    lanes = response.shape[1:]
    start = _Fit(
        jnp.zeros((n_effects, n, *lanes), dtype),
        jnp.full((pushes.shape[1], *lanes), _FIRST_PUSH, dtype),
        jnp.zeros((n_effects, split, *lanes), dtype),
    )
    return lax.fori_loop(0, SWEEPS * n_effects, refit, start).odds


def _log_factor(overlap: Array, square: Array, variance: float, n: float) -> Array:
    """The Bayes factor of a column, given a response of length one and any noise."""
    spread = 1 + variance * square.clip(0)
    unexplained = (1 - variance * overlap**2 / spread).clip(1e-6)
    return -(jnp.log(spread) + n * jnp.log(unexplained)) / 2


def _variances(old: ByPush, overlap: ByPush, square: ByPush, n: float) -> ByPush:
    """Variances that absorb as much as a push would, times its probability."""
    # As they would be without that push itself in the model.
    without = 1 / (1 - old * square).clip(1e-4)
    overlap, square = overlap * without, (square * without).clip(0)
    odds = n / 2 * overlap**2 / (square + 1 / _PUSH) - jnp.log1p(_PUSH * square) / 2
    chance = jax.nn.sigmoid(odds + math.log(_PUSH_ODDS))
    return chance * _PUSH / (1 + (1 - chance) * _PUSH * square)
