"""Fitting k_a and k_b with SciPy's `least_squares` over `odeint`, sharing no code
with jaxgrn. It finds each model's best fit, and no intervals.
"""

import numpy as np
from scipy.optimize import least_squares

from . import odeint

# The tolerances of jaxgrn's fits: for the solver, and for the cost.
RTOL, ATOL, FTOL = 1e-5, 1e-9, 1e-6


def fit(values, motif, gate, stimulated, starts, floor, k_range=(1e-3, 1e3)):
    """The least sum of squares over `starts`, for a step response [time, gene]."""
    target = np.arcsinh(values / floor)

    def residuals(log_k):
        case = motif, gate, stimulated, *np.exp(log_k)
        levels = odeint.trajectories([case], RTOL, ATOL)[0]
        return (np.arcsinh(levels / floor) - target).ravel()

    def jacobian(log_k):
        # SciPy's own step, 1e-8, would measure only the solver's error.
        centre = last["value"] if np.array_equal(last["at"], log_k) else cached(log_k)
        return np.transpose([(residuals(log_k + h) - centre) / 1e-2 for h in steps])

    def cached(log_k):
        last.update(at=log_k.copy(), value=residuals(log_k))
        return last["value"]

    last, steps = {}, 1e-2 * np.eye(2)
    fits = [
        least_squares(cached, start, jacobian, np.log(k_range), ftol=FTOL)
        for start in np.log(starts)
    ]
    best = min(fits, key=lambda fit: fit.cost)
    return 2 * best.cost, np.exp(best.x)
