"""`fit_kinetics`, against a model and an optimiser written apart in SciPy."""

import json
import re
import runpy
from pathlib import Path

import jax
import numpy as np
import optax
import pandas as pd
import pytest
import xarray as xr
from scipy import optimize, stats

import jaxgrn as jg
from jaxgrn.fit import search
from jaxgrn.fit.circuits import pairs, stacks
from jaxgrn.fit.marquardt import levenberg_marquardt
from jaxgrn.fit.observations import Observations
from jaxgrn.plot import fitting

ROOT = Path(__file__).parents[2]
odeint = runpy.run_path(str(ROOT / "benchmarks/baselines/odeint.py"))["trajectories"]
TIMES = np.arange(21) / 2


def measured(*case, noise=0.05, seed=0):
    levels = odeint([case])[0]
    draws = np.random.default_rng(seed).normal(size=levels.shape)
    index = pd.Index(TIMES, name="time")
    return pd.DataFrame(levels * (1 + noise / 3 * draws), index, list("ABCDE"))


def plausible(fit):
    return set(fit.model.values[fit.plausible])


@pytest.mark.slow
def test_estimates_and_intervals_are_those_of_scipy():
    data = measured("SFB", "NOR", "A", 2.0, 0.5)
    fit = jg.fit_kinetics(data, "A")
    assert plausible(fit) == {"SFB/NOR"} == {fit.model.values[0]}

    def misses(log_k):
        levels = odeint([("SFB", "NOR", "A", *np.exp(log_k))])[0]
        return np.log(levels.ravel()[1:] / data.values.ravel()[1:])  # A starts at 0.

    theirs = optimize.least_squares(misses, [0.5, -0.5], diff_step=1e-4)
    best, freedom = fit.isel(model=0), len(theirs.fun) - 2
    variance = 2 * theirs.cost / freedom
    np.testing.assert_allclose(best.estimate, np.exp(theirs.x), rtol=1e-3)
    assert fit.noise == pytest.approx(3 * variance**0.5, rel=1e-3)
    for end in best.low, best.high:
        pinned = np.log(end.values[0])
        profile = optimize.minimize_scalar(
            lambda x, a=pinned: np.sum(misses([a, x]) ** 2), bounds=(-2, 1)
        )
        rise = (profile.fun - 2 * theirs.cost) / variance
        assert rise == pytest.approx(stats.f.ppf(0.95, 1, freedom), rel=0.03)
    expected = odeint([("SFB", "NOR", "A", *best.estimate.values)])[0]
    np.testing.assert_allclose(best.fitted, expected, rtol=1e-4)
    np.testing.assert_allclose(best.curve[::2], expected, rtol=1e-4)
    assert fit.weight.sum() == pytest.approx(1)


def test_intervals_cover_and_identifiable_rates_are_close():
    rng, covered, errors = np.random.default_rng(1), [], []
    for seed, circuit in enumerate(pairs()[::2]):
        names, k = circuit.name.split("/"), 10 ** rng.uniform(-1.5, 1.5, 2)
        nodes = ["AB", "A", "B"][seed % 3]
        data = measured(*names, nodes, *k, seed=seed)
        fit = jg.fit_kinetics(data, nodes, motifs=names[0], gates=names[1]).squeeze()
        covered += list((fit.low.values <= k) & (k <= fit.high.values))
        errors += list(np.log(fit.estimate.values / k)[fit.identifiable.values])
    assert np.mean(covered) >= 0.85
    assert len(errors) >= 10 and np.abs(errors).max() < np.log(1.5)


def test_twin_inputs_cannot_say_which_rate_is_which():
    data = measured("FI", "AND", "AB", 0.2, 5.0)
    fit = jg.fit_kinetics(data, "AB", motifs="FI", gates="AND")
    assert not fit.identifiable.any() and "k_a is not identifiable" in fit.verdict
    assert (fit.low < 0.22).all() and (fit.high > 4.5).all()


def test_a_shut_gate_hides_its_rates_and_its_feedback():
    fit = jg.fit_kinetics(measured("FI", "AND", "A", 1.0, 1.0), "A")
    assert plausible(fit) == {"FI/AND", "SFB/AND", "DFB/AND"}
    assert "cannot tell 3 of 36 models apart" in fit.verdict
    assert (fit.low[:3] == 0).all() and np.isinf(fit.high[:3]).all()


@pytest.mark.parametrize("wrong", [{"profile": "ramp_up"}, {"noise": 0.01, "floor": 0}])
def test_it_says_when_no_model_fits(wrong):
    data = measured("FF", "OR", "A", 1.0, 2.0)
    with pytest.warns(RuntimeWarning, match="No model fits"):
        fit = jg.fit_kinetics(data, "A", motifs="FF", gates=["OR", "SUM"], **wrong)
    assert not fit.plausible.any() and not fit.identifiable.any()
    assert fitting.fit(fit).axes


def test_replicates_at_uneven_times_of_some_nodes():
    case, rows = ("FF", "SUM", "A", 3.0, 0.7), [[0, 1, 3, 8, 20], [2, 3, 11, 14]] * 3
    tables = [
        measured(*case, seed=seed).iloc[kept][["D", "B", "C"]]
        for seed, kept in enumerate(rows)
    ]
    data = jg.Expression(tables, times=[table.index for table in tables])
    fit = jg.fit_kinetics(data, "A", motifs="FF", gates="SUM").squeeze()
    assert (fit.low < case[3:]).all() and (fit.high > case[3:]).all()
    expected = odeint([case])[0][np.concatenate(rows)]
    np.testing.assert_allclose(fit.fitted, expected, rtol=0.03)
    assert fit.observed.sel(gene="A").isnull().all()


def test_additive_noise_raises_the_floor():
    data = measured("FF", "OR", "A", 1.0, 2.0, noise=0)
    data += np.random.default_rng(0).normal(0, 0.02, data.shape)
    fit = jg.fit_kinetics(data, "A", motifs="FF", gates=["OR", "AND"])
    assert fit.noise / 3 * np.hypot(fit.floor, 0.7) == pytest.approx(0.02, rel=0.25)
    np.testing.assert_allclose(fit.estimate[0], [1, 2], rtol=0.2)


def test_exact_data_of_a_custom_circuit_and_profile():
    motif = jg.Motif(["A->C", "B->C", "C->D", "D->B"], name="loop")
    gate = jg.Gate([[0.2, 1], [0, 0.5]], name="leaky")
    late = jg.Profile([0, 2], [1, 4], name="late")
    data = jg.simulate(motif, gate, "A", late, k_a=4, k_b=0.3)
    with pytest.raises(ValueError, match="only the name of their profile"):
        jg.fit_kinetics(data)
    fit = jg.fit_kinetics(data, profile=late, motifs=["FF", motif], gates=["OR", gate])
    assert plausible(fit) == {"loop/leaky"}
    np.testing.assert_allclose(fit.estimate[0], [4, 0.3], rtol=1e-3)


def test_a_seed_fixes_the_result_and_the_truth_is_not_read():
    data = jg.simulate("UFB", "SUB", "B", "pulse_two", k_a=1, k_b=2, noise=0.1)
    options = {"motifs": ["FF", "UFB"], "gates": "SUB", "seed": 3}
    first = jg.fit_kinetics(data, **options)
    with jax.enable_x64(True):
        second = jg.fit_kinetics(data.to_pandas(), "B", "pulse_two", **options)
    xr.testing.assert_identical(first, second)


def test_gates_that_are_functions_are_batched_apart():
    steep = jg.Gate(lambda a, b: a**4 * b, name="steep")
    batches = stacks(pairs(["FI", "FF"], ["OR", steep, "AND"]), "A", "step")
    assert [members.tolist() for members, _ in batches] == [[0, 2, 3, 5], [1, 4]]


def test_the_optimiser_follows_a_curved_valley_to_a_bound():
    point = np.array([[-1.2, -1.2], [1, 1]], np.float32)
    high = np.array([[2, 0.5], [2, 2]], np.float32)
    optimiser = levenberg_marquardt(-2 + 0 * high, high)
    state, update = optimiser.init(point), jax.jit(optimiser.update)
    for _ in range(60):
        x, y = np.asarray(point)
        misses = np.array([10 * (y - x**2), 1 - x])
        jacobian = np.array([[-20 * x, 10 + 0 * x], [0 * x - 1, 0 * x]])
        step, state = update(
            2 * np.einsum("rpl,rl->pl", jacobian, misses),
            state,
            point,
            value=(misses**2).sum(0),
            curvature=2 * np.einsum("rpl,rql->pql", jacobian, jacobian),
        )
        point = optax.apply_updates(point, step)
    np.testing.assert_allclose(state.point, [[1, 0.5], [1, 0.25]], atol=1e-3)


def test_lowers_for_cuda_with_no_host_callback():
    targets = Observations.of(measured("FF", "OR", "A", 1, 1)).targets(1e-3)
    ((_, stack),) = stacks(pairs(), "A", "step")
    lanes = search.begin(targets, *np.zeros((3, 2, 64)))
    with jax.enable_x64(True):
        export = jax.export.export(
            jax.jit(lambda: search.iterate.__wrapped__(*arguments).trial),
            platforms=["cuda"],
        )
        arguments = jax.device_put(
            (stack, np.zeros(64, int), np.array(50.0), targets, lanes)
        )
        assert not re.search(r"custom_call @\w*callback", export().mlir_module())


TABLE = pd.DataFrame({"time": [0, 1, 2, 3], "A": 1.0, "C": 2.0})


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (TABLE, {"stimulated": None}, "which nodes got the stimulus"),
        (TABLE.drop(columns="time"), {}, "needs time courses"),
        (TABLE.rename(columns={"A": "lacI"}), {}, "named for its own node.*lacI"),
        (TABLE.assign(time=[0, 600, 1200, 1800]), {}, "time 1800.*units"),
        (TABLE[:2], {}, "at least 6 values"),
        (TABLE, {"motifs": "FFBF"}, "did you mean"),
        (TABLE, {"gates": ["OR", "or"]}, "distinct names"),
        (TABLE, {"k_range": (0, 1)}, "`k_range`"),
        (TABLE, {"noise": -1}, "`noise`"),
        (TABLE, {"n_starts": 0}, "`n_starts`"),
    ],
)
def test_bad_input_is_explained(data, options, message):
    with pytest.raises(ValueError, match=message):
        jg.fit_kinetics(data, **{"stimulated": "A"} | options)


def test_the_notebook_runs():
    notebook, names = (ROOT / "notebooks/fit_kinetics.ipynb").read_text(), {}
    for cell in json.loads(notebook)["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert plausible(names["fit"]) == {"FFFB/OR"} < plausible(names["sparse"])
