"""The five-node simulator against independent values.

`reference/trajectories.json` was produced by the programs of Muldoon et al. 2019, and
is rounded here to nine decimals. `reference/landscapes.json` comes from an independent
implementation that was checked against those programs. Both call FFFB "FBFF".
"""

import itertools
import json
import re
import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from scipy.integrate import solve_ivp

from jaxgrn.engine.provenance import versions
from jaxgrn.simulation.five_node import STIMULATED, TIMES, trajectory
from jaxgrn.simulation.gates import GATES, Gate
from jaxgrn.simulation.landscape import noise_draws, simulate, stimulus
from jaxgrn.simulation.motifs import MOTIFS, Motif
from jaxgrn.simulation.noise import add_noise
from jaxgrn.simulation.profiles import PROFILES, Profile

HERE = Path(__file__).parents[1]
INTERVALS = {"full": slice(0, 21), "first": slice(0, 11), "second": slice(10, 21)}


@pytest.fixture(autouse=True)
def strict_ranks():
    # Not the context manager, which would not reach the worker threads.
    before = jax.config.jax_numpy_rank_promotion
    jax.config.update("jax_numpy_rank_promotion", "raise")
    yield
    jax.config.update("jax_numpy_rank_promotion", before)


@pytest.fixture
def study():
    return simulate(list(MOTIFS), list(GATES), STIMULATED)


def reference(name):
    for case in json.loads((HERE / "reference" / f"{name}.json").read_text()):
        motif = case["motif"].replace("FBFF", "FFFB")
        yield (motif, case["gate"], case["target"], case["profile"]), case


def assert_close(actual, expected, atol):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=atol, equal_nan=False)


@pytest.mark.slow
def test_trajectories_and_stimuli_match_the_authors():
    for names, case in reference("trajectories"):
        assert_close(simulate(*names, case["k_a"], case["k_b"]), case["values"], 1e-6)
        assert_close(stimulus(case["profile"]), case["stimulus"], 1e-9)


def test_landscape_correlations_match_the_reference():
    for names, case in reference("landscapes"):
        y = simulate(*names, case["k"], case["k"])
        y = y.isel(time=INTERVALS[case["interval"]])
        for edge, expected in case["edges"].items():
            if expected is not None:
                iw = abs(xr.corr(y.sel(gene=edge[0]), y.sel(gene="C"), "time"))
                assert_close(iw, expected["iw"], 1e-6)


def test_faintest_signals_match_a_tight_scipy_solve(study):
    baseline = runpy.run_path(str(HERE.parent / "benchmarks/baselines/odeint.py"))
    cases, values = baseline["study_cases"](), study.values.reshape(-1, 21, 5)
    spans = np.ptp(values[:, INTERVALS["second"]], axis=1)
    faintest = np.argsort(np.where(spans > 1e-12, spans, np.inf).min(axis=1))[:150]
    chosen = [*faintest, *range(0, len(cases), 101)]
    tight = baseline["trajectories"]([cases[i] for i in chosen], 1e-13, 1e-16)
    assert_close(values[chosen], tight, 1e-6)
    for ours, theirs in zip(values[chosen], tight, strict=True):
        for rows in INTERVALS.values():
            moves = np.ptp(theirs[rows], axis=0) > 1e-11
            pair = (np.corrcoef(y[rows, moves].T) for y in (ours, theirs))
            assert_close(*pair, 1e-5)


def test_exactly_the_flat_nodes_are_flat(study):
    expected = xr.zeros_like(study.isel(time=0), dtype=bool)
    for motifs, target, other in [(["FI"], "A", "B"), (["FI", "FF", "SFB"], "B", "A")]:
        expected.loc[motifs, :, target, :, :, other] = True
        expected.loc[motifs, "NAND", target, :, :, ["C", "D", "E"]] = True
    expected.loc[["FI", "SFB", "DFB"], "AND", "A", :, :, list("BCDE")] = True
    expected.loc[["FI", "FF", "SFB", "DFB", "FFFB"], "AND", "B", :, :, list("ACDE")] = 1
    assert expected.any(["k_a", "k_b", "gene"]).sum() == 28
    flat = study.max("time") - study.min("time") <= 1e-10 * study.max("time")
    np.testing.assert_array_equal(flat, expected)


def test_twin_nodes_are_equal(study):
    assert_close(study.sel(gene="D"), study.sel(gene="E"), 1e-13)
    symmetric = study.sel(motif=["FI", "UFB", "DFB"], stimulated="AB")
    assert_close(symmetric.sel(gene="A"), symmetric.sel(gene="B"), 1e-13)


def test_jumps_on_and_between_samples_match_the_closed_form():
    levels, jumps = [0, 3, 0.2, 4, 1], [1, 1.01, 4, 7.3, 12]
    t, expected = np.array(TIMES), 0
    for u, start, end in zip(levels, [0, *jumps[:-1]], jumps, strict=True):
        decays = [np.exp(-np.maximum(t - edge, 0) / 2) for edge in (end, start)]
        expected += 2 * u / (1 + u) * (decays[0] - decays[1])
    y = simulate("FI", "OR", "A", Profile(levels, jumps), 1, 1)
    assert_close(y.sel(gene="A"), expected, 1e-8)


def test_a_profile_may_have_many_pieces():
    levels = np.arange(10)
    sampled = stimulus(Profile(levels, levels + 1, end_levels=levels + 0.5))
    assert_close(sampled, [*np.add.outer(levels, [0, 0.25]).ravel(), 0], 1e-15)


@pytest.fixture(scope="module")
def custom():
    """A gate that is NaN once `a` passes 0.9, and a profile that jumps on a sample."""
    gate = Gate(lambda a, b: jnp.sqrt(0.9 - a) * (1 - b**2), name="root")
    wave = Profile(lambda t: jnp.where(t <= 3, 1 + jnp.sin(2 * t), 0.2), jumps=[3])
    motif = Motif(["A->C", "B->C", ("c", "d"), "D -> E", "E->B"], name="loop")
    return motif, gate, "A", wave


def test_custom_motif_gate_and_profile_match_scipy(custom):
    def rates(t, y, u):
        a, b = 2 * y[0] / (1 + 2 * y[0]), 5 * y[1] / (1 + 5 * y[1])
        z = np.array([u(t), y[4] / 2, 0, y[2] / 2, y[3] / 2])
        production = z / (1 + z)
        production[2] = np.sqrt(0.9 - a) * (1 - b**2)
        return production - y / 2

    expected, state = [], np.zeros(5)
    for start, times, u in [
        (-100, TIMES[:1], lambda t: 0),
        (0, TIMES[1:7], lambda t: 1 + np.sin(2 * t)),
        (3, TIMES[7:], lambda t: 0.2),
    ]:
        span, tight = (start, times[-1]), {"rtol": 1e-11, "atol": 1e-13}
        expected.extend(
            solve_ivp(rates, span, state, t_eval=times, args=(u,), **tight).y.T
        )
        state = expected[-1]
    assert_close(simulate(*custom, 2, 5), expected, 1e-7)
    assert_close(stimulus(custom[3])[5:8], [1 + np.sin(5), 1 + np.sin(6), 0.2], 1e-15)


def test_a_failed_solve_is_reported_and_sinks_no_other(custom):
    motif, gate, _, wave = custom
    with pytest.warns(RuntimeWarning, match=r"1 of 4 solves failed.*'k_a': 100"):
        y = simulate(motif, gate, ["A", "B"], wave, [2, 100], 5)
    assert y.solved.values.tolist() == [[True, False], [True, True]]
    assert y[0, 1].isnull().all()
    np.testing.assert_array_equal(y[0, 0], simulate(*custom, 2, 5))
    np.testing.assert_array_equal(y[1], simulate(motif, gate, "B", wave, [2, 100], 5))


def test_extreme_kinetics_solve():
    y = simulate(list(MOTIFS), list(GATES), "A", k_a=[0, 1e-9, 1e6], k_b=[0, 1e6])
    assert y.solved.all()
    assert y.min() >= -1e-9 and y.max() <= 2 + 1e-7


def test_labels():
    y = simulate("fffb", ["or", Gate([[0, 1], [1, 1]], name="mine")], "ab", k_b=1)
    assert y.dims == ("gate", "k_a", "time", "gene")
    assert (y.dtype, y.solved.dims) == (np.float64, ("gate", "k_a"))
    assert y.attrs == versions() | {
        "motif": "FFFB",
        "gate": ["OR", "mine"],
        "stimulated": "AB",
        "profile": "step",
        "noise": 0,
        "seed": 0,
    }
    np.testing.assert_array_equal(y.k_a, np.logspace(-2, 2, 17))
    np.testing.assert_array_equal(y[0], y[1])


def test_a_slice_equals_that_slice_of_the_whole():
    ks = np.logspace(-2, 2, 21)  # More points than one call holds.
    whole = simulate(["FF", "DFB"], "NOR", STIMULATED, "step", ks, ks, 0.2, seed=3)
    part = simulate("dfb", "nor", "b", "step", ks[[20, 3]], ks[7], 0.2, seed=3)
    np.testing.assert_array_equal(part, whole[1, 2, [20, 3], 7])


def test_noise_is_one_independent_normal_draw_per_cell():
    names = ["FF", "FI"], "OR", "AB"
    draws, clean = noise_draws(*names, seed=1), simulate(*names)
    noisy = simulate(*names, noise=0.3, seed=1)
    assert_close(noisy, clean * (1 + 0.1 * draws), 1e-15)
    np.testing.assert_array_equal(noisy, add_noise(clean, 0.3, draws))
    assert_close([draws.mean(), draws.std()], [0, 1], 0.02)
    assert np.unique(draws).size == draws.size
    assert abs(xr.corr(draws, noise_draws(*names, seed=2))) < 0.02
    rounded = noise_draws(*names, k_a=[0.3, 0.1 + 0.2], k_b=1)
    np.testing.assert_array_equal(rounded[:, 0], rounded[:, 1])


def test_x64_makes_no_difference():
    results = []
    for double in (False, True):
        with jax.enable_x64(double):
            results.append(simulate("SFB", "SUB", "A", Profile([0.1, 0.7]), noise=0.1))
    xr.testing.assert_identical(*results)


def test_built_in_choices_do_not_recompile():
    def run(motif, gate, stimulated, profile, k):
        simulate(motif, gate, stimulated, profile, k_a=[1.5] * k)
        trajectory(motif, gate, stimulated, k, k / 2, profile)

    def record(event, duration, **_):
        events.append(event)

    run("FI", "AND", "A", "step", 1)
    events = []
    jax.monitoring.register_event_duration_secs_listener(record)
    try:
        cycles = map(itertools.cycle, (MOTIFS, GATES, STIMULATED))
        for choices in zip(*cycles, PROFILES, itertools.count(15), strict=False):
            run(*choices)
        assert not [event for event in events if "backend_compile" in event]
        jax.jit(lambda x: x + 1)(0)
        assert [event for event in events if "backend_compile" in event]
    finally:
        jax.monitoring.unregister_event_duration_listener(record)


def test_trajectory_under_jit_and_vmap_in_float32():
    ks = np.array([0.01, 1, 100])
    with jax.enable_x64(False):
        solve = jax.vmap(lambda k: trajectory("DFB", "NOR", "A", k, 3, "pulse_two"))
        y = jax.jit(solve)(jnp.append(ks, -1))
    assert y.dtype == jnp.float32
    assert_close(y[:3], simulate("DFB", "NOR", "A", "pulse_two", ks, 3), 1e-5)
    assert np.isnan(y[3]).all()


@pytest.mark.slow
def test_gradient_matches_finite_differences():
    weights = np.random.default_rng(0).normal(size=(21, 5))

    def loss(solve, x):
        profile = Profile([x[2], x[3]])
        y = solve("FFFB", "NOR", "A", k_a=x[0], k_b=x[1], profile=profile)
        return (y * weights).sum()

    x = np.array([2.0, 0.5, 0.3, 1.2])
    with jax.enable_x64(True):
        gradient = np.asarray(jax.jit(jax.grad(lambda x: loss(trajectory, x)))(x))
    steps = 1e-4 * np.eye(4)
    expected = [(loss(simulate, x + h) - loss(simulate, x - h)) / 2e-4 for h in steps]
    np.testing.assert_allclose(gradient, expected, rtol=1e-5)


@pytest.mark.parametrize(("platform", "double"), [("cuda", True), ("tpu", False)])
def test_lowers_for_accelerators_with_no_host_callback(platform, double):
    solve = jax.jit(jax.vmap(lambda k: trajectory("FFFB", "OR", "AB", k, k)))
    with jax.enable_x64(double):
        exported = jax.export.export(solve, platforms=[platform])(jnp.ones(7))
    assert not re.search(r"custom_call @\w*callback", exported.mlir_module())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate("FFBF", "OR", "A"), "motif 'FFBF' .did you mean"),
        (lambda: simulate("FF", "OR", "A", "rampup"), "did you mean 'ramp_up'"),
        (lambda: simulate("FF", "OR", "C"), "stimulus target 'C'"),
        (lambda: simulate("FF", ["OR", "or"], "A"), "distinct names"),
        (lambda: simulate([], "OR", "A"), "one or more"),
        (lambda: simulate("FF", "OR", "A", k_a=[1, -2]), r"`k_a`.*negative.*-2"),
        (lambda: simulate("FF", "OR", "A", k_b=np.nan), r"`k_b`.*finite.*nan"),
        (lambda: simulate("FF", "OR", "A", k_b=[[1]]), "shape"),
        (lambda: simulate("FF", "OR", "A", noise=-1), "`noise`"),
        (lambda: simulate("FF", "OR", "A", noise=[0, 1]), "one level"),
        (lambda: trajectory("FF", "OR", "A", -1, 1), "`k_a`.*negative"),
        (lambda: trajectory("FF", "OR", "A", 1, [1, 2]), "`k_b` must be a scalar"),
        (lambda: Motif(["A->B"]), "edges into C"),
        (lambda: Motif(["A->F"]), "node 'F'"),
        (lambda: Motif(["A-B"]), "Write an edge"),
        (lambda: Gate([0, 1, 1, 1]), r"shape \(2, 2\)"),
        (lambda: Profile([1, 0], jumps=[2]), "2 `levels`, 1 `jumps`"),
        (lambda: Profile([1, 0], jumps=[2, 1]), "must increase"),
        (lambda: Profile([]), "one or more pieces"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()
