"""The five-node study as a lean SciPy `odeint` loop, sharing no code with jaxgrn."""

import itertools

import numpy as np
from scipy.integrate import odeint

# Matched to jaxgrn over all the study's cases, against this loop at 1e-13 and 1e-16.
# The largest error in a level is 2.6e-8 here and 1.3e-8 in jaxgrn; in a correlation,
# on any interval, 7.8e-7 here and 4.4e-7 in jaxgrn.
RTOL, ATOL = 1e-9, 1e-11

# The weights of A->B, B->A, C->A and C->B.
MOTIFS = {
    "FI": (0.0, 0.0, 0.0, 0.0),
    "FF": (0.5, 0.0, 0.0, 0.0),
    "UFB": (0.5, 0.5, 0.0, 0.0),
    "SFB": (0.0, 0.0, 0.0, 0.5),
    "DFB": (0.0, 0.0, 0.5, 0.5),
    "FFFB": (0.5, 0.0, 0.5, 0.0),
}
# The coefficients of 1, a + b and ab.
GATES = {
    "AND": (0.0, 0.0, 1.0),
    "OR": (0.0, 1.0, -1.0),
    "SUM": (0.0, 0.5, 0.0),
    "NAND": (1.0, 0.0, -1.0),
    "NOR": (1.0, -1.0, 1.0),
    "SUB": (1.0, -0.5, 0.0),
}
STIMULUS_END = 5.0001
_TIMES_ON = np.append(np.linspace(0, 5, 11), STIMULUS_END)
_TIMES_OFF = np.append(STIMULUS_END, np.linspace(5.5, 10, 10))


def study_cases():
    """All 31,212 cases, in the order of `jg.simulate`'s dimensions."""
    ks = np.logspace(-2, 2, 17).tolist()
    return list(itertools.product(MOTIFS, GATES, ("AB", "A", "B"), ks, ks))


def trajectories(cases, rtol=RTOL, atol=ATOL):
    """Step responses [case, time, gene] of each (motif, gate, stimulated, k_a, k_b)."""
    resting = {}
    return np.array([_trajectory(*case, resting, rtol, atol) for case in cases])


def _trajectory(motif, gate, stimulated, k_a, k_b, resting, rtol, atol):
    a_to_b, b_to_a, c_to_a, c_to_b = MOTIFS[motif]
    basal, linear, joint = GATES[gate]
    k_a, k_b = float(k_a), float(k_b)  # Python floats are faster than NumPy's.

    def rates(y, _):
        A, B, C, D, E = y.tolist()
        z_a = b_to_a * B + c_to_a * C + u_a
        z_b = a_to_b * A + c_to_b * C + u_b
        a, b = k_a * A, k_b * B
        a, b = a / (1.0 + a), b / (1.0 + b)
        output = C / (2.0 + C)
        return (
            z_a / (1.0 + z_a) - 0.5 * A,
            z_b / (1.0 + z_b) - 0.5 * B,
            basal + linear * (a + b) + joint * a * b - 0.5 * C,
            output - 0.5 * D,
            output - 0.5 * E,
        )

    def solve(start, times):
        return odeint(rates, start, times, rtol=rtol, atol=atol, mxstep=10_000)

    u_a = u_b = 0.0
    # Like jaxgrn, find a resting state once for all three stimulus targets. With no
    # basal production it is zero.
    if (circuit := (motif, gate, k_a, k_b)) not in resting:
        resting[circuit] = (
            solve(np.zeros(5), (0.0, 100.0))[-1] if basal else np.zeros(5)
        )
    u_a, u_b = float("A" in stimulated), float("B" in stimulated)
    on = solve(resting[circuit], _TIMES_ON)
    u_a = u_b = 0.0
    off = solve(on[-1], _TIMES_OFF)
    return np.concatenate([on[:-1], off[1:]])
