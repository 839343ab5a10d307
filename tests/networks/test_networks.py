"""The kinetic model of gene networks, and the experiments run on it."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

import jaxgrn as jg
from jaxgrn.networks.measurement import assay
from jaxgrn.simulation.network.genes import Gene, Input, Module


@pytest.fixture(scope="module")
def model():
    graph = jg.random_graph(9, 2.6, seed=1)
    graph.add_edges_from([("G1", "G1"), ("G2", "G2")])
    return jg.random_model(graph, seed=1)


def literal_rates(model, factor, shift):
    """The published equations, gene by gene and state by state."""

    def occupancy(module, protein):
        a, d = (
            np.array([(max(protein[x.regulator], 0) / x.k) ** x.n for x in inputs])
            for inputs in module[:2]
        )
        if not module.complex:
            return a.prod() / (1 + a).prod() / (1 + d).prod()
        return a.prod() / (1 + a.prod() + (a.prod() * d.prod() if len(d) else 0))

    def rates(_, state):
        x, y = state.reshape(2, -1)
        dx, dy, protein = [], [], dict(zip(model.genes, y, strict=True))
        for i, gene in enumerate(model.parts):
            on = [occupancy(module, protein) for module in gene.modules]
            level = sum(
                np.clip(alpha + shift[i], 0, 1)
                * np.prod([m if s >> q & 1 else 1 - m for q, m in enumerate(on)])
                for s, alpha in enumerate(gene.levels)
            )
            dx.append(factor[i] * gene.transcription * level - gene.mrna_decay * x[i])
            dy.append(gene.translation * x[i] - gene.protein_decay * y[i])
        return np.r_[dx, dy]

    return rates


def integrated(model, start, duration, factor=1, shift=0):
    ones = np.ones(len(model.genes))
    rates = literal_rates(model, factor * ones, shift * ones)
    return solve_ivp(rates, (0, duration), start, "LSODA", rtol=1e-9, atol=1e-11).y[
        :, -1
    ]


def state(data, row=0):
    return np.r_[data.values[row], data.proteins[row]]


@pytest.mark.parametrize("kind, left", [("knockdown", 0.5), ("Knockouts", 0)])
@pytest.mark.slow
def test_steady_states_end_the_path_from_the_wild_type(model, kind, left):
    basal = [gene.levels[0] for gene in model.parts]
    wild_type = integrated(model, np.tile(basal, 2), 20_000)
    np.testing.assert_allclose(state(model.steady_states()), wild_type, atol=1e-7)
    data = model.steady_states(kind)
    assert data.settled.all() and data.samples == model.genes
    np.testing.assert_array_equal(data.design, -np.eye(9))
    for row, factor in enumerate(1 - (1 - left) * np.eye(9)):
        expected = integrated(model, wild_type, 20_000, factor)
        np.testing.assert_allclose(state(data, row), expected, atol=1e-7)
    assert left or not np.diag(data.values).any()


@pytest.mark.slow
def test_a_time_course_responds_and_recovers(model):
    data = model.time_courses(n=2, times=[0, 120, 700], until=300, seed=4)
    start, shift = state(model.steady_states()), data.design[3]
    assert shift.any() and not data.design[5].any()
    removed = integrated(model, start, 300, shift=shift)
    expected = start, integrated(model, start, 120, shift=shift)
    expected += (integrated(model, removed, 400),)
    np.testing.assert_allclose([state(data, i) for i in (3, 4, 5)], expected, atol=1e-6)


def test_a_profile_is_stretched_to_the_perturbation(model):
    data = model.time_courses(
        "knockout", "G3", times=[0, 400], until=300, profile="pulse_two"
    )
    levels, factor = state(model.steady_states()), np.array(model.genes) != "G3"
    for acts in True, False, True, False:
        levels = integrated(model, levels, 100, factor if acts else 1)
    np.testing.assert_allclose(state(data, 1), levels, atol=1e-6)


def test_kinds_of_perturbation(model):
    basal = np.array([gene.levels[0] for gene in model.parts])
    np.testing.assert_array_equal(
        model.steady_states("stimulus").design, np.diag(1 - basal)
    )
    dual = model.steady_states("dual knockout")
    regulates = model.truth.values != 0
    sharing = sum((a & b).any() for a, b in itertools.combinations(regulates, 2))
    assert len(dual.values) == sharing and not dual.values[dual.design < 0].any()
    many = model.steady_states("multifactorial", n=60)
    assert (abs(many.design + basal - 0.5) <= 0.5 + 1e-12).all()
    assert abs(np.mean(abs(many.design) > 0.1686) - 0.4) < 0.15
    own = model.steady_states(pd.DataFrame(many.design[:2], columns=model.genes))
    np.testing.assert_allclose(own.values, many.values[:2], atol=1e-7)


def test_oscillation_is_flagged_for_that_experiment():
    def ring(name, repressor):
        module = Module((Input(repressor, 0.2, 6),))
        return Gene(name, 0.03, 0.03, 0.03, 0.03, (module,), (1, 0))

    held = Module((Input("c", 0.2, 6),)), Module((Input("brake", 0.2, 6),))
    first = Gene("a", 0.03, 0.03, 0.03, 0.03, held, (1, 0, 0, 0))
    brake = Gene("brake", 0.03, 0.03, 0.03, 0.03)
    model = jg.Model([first, ring("b", "a"), ring("c", "b"), brake])
    with pytest.warns(UserWarning, match="1 experiment did not come to rest.*'brake'"):
        data = model.steady_states("knockout")
    assert list(data.settled) == [True, True, True, False]


def test_molecular_noise_has_the_variance_of_the_langevin_equation():
    lone = [Gene(f"g{i}", 0.02, 0.02, 0.03, 0.03) for i in range(40)]
    model = jg.Model(lone)
    data = model.time_courses("wildtype", n=48, times=[0, 500], stochastic=True)
    # Near x = 1, the variance is c^2 (V + D) / 2 delta = c^2, and the Stratonovich
    # reading adds c^2 / 4 to the mean.
    assert data.values.std() == pytest.approx(0.05, rel=0.04)
    assert data.values.mean() == pytest.approx(1 + 0.05**2 / 4, abs=0.003)
    assert abs(np.corrcoef(data.values.T) - np.eye(40)).max() < 0.45
    again = model.time_courses("wildtype", n=48, times=[0, 500], stochastic=True)
    np.testing.assert_array_equal(again.values, data.values)
    halved = model.steady_states("knockdown", stochastic=0.05, n=4, seed=1)
    assert halved.values[halved.design < 0].mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    "noise, standardised",
    [
        (
            "microarray",
            lambda y, x: np.log(y / x) / (0.001 + 0.689 / (1 + 100 * x)) ** 0.5,
        ),
        ("log-normal", lambda y, x: np.log10(y / x) / 0.075),
        ("normal", lambda y, x: (y - x) / 0.025),
        (0.3, lambda y, x: (y / x - 1) / 0.1),
    ],
)
def test_measurement_noise(noise, standardised):
    levels = np.linspace(0.15, 1, 20_000)
    measured = assay(noise)(levels, np.random.default_rng(0))
    assert stats.kstest(standardised(measured, levels), "norm").pvalue > 0.01
    assert assay([noise, "normal"])(0 * levels, np.random.default_rng(0)).min() == 0


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda m: m.steady_states("knockdwon"), "did you mean 'knockdown'"),
        (lambda m: m.steady_states("knockout", ["G77"]), "Unknown: 'G77'"),
        (lambda m: m.steady_states("knockout", noise="chip"), "Unknown noise"),
        (lambda m: m.steady_states(np.ones((2, 4))), "9 names"),
        (lambda m: m.time_courses(times=[0, 5, 5]), "rising"),
        (lambda m: m.time_courses(stochastic=-1), "stochastic"),
    ],
)
def test_bad_requests(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)


@pytest.mark.parametrize("network", [1, 3, 5, 7])
def test_steady_states_match_genenetweaver(data_dir, network):
    stem = data_dir / f"gnw/ecoli100/ecoli100_{network}"
    model = jg.read_model(f"{stem}.xml")
    for kind in "wildtype", "knockdowns", "knockouts":
        data = model.steady_states(kind)
        assert data.settled.all()
        expected = np.loadtxt(f"{stem}_{kind}.tsv", skiprows=1, ndmin=2)
        np.testing.assert_allclose(data.values, expected, atol=2e-7)
    gold = pd.read_csv(f"{stem}_goldstandard_signed.tsv", sep="\t", header=None)
    signed = model.edges.assign(sign=model.edges.sign.map({1: "+", -1: "-"}))
    assert set(map(tuple, signed.values)) == set(map(tuple, gold.values))


@pytest.mark.parametrize("network", [1, 4])
def test_time_courses_match_genenetweaver(data_dir, network):
    stem = data_dir / f"gnw/yeast50/yeast50_{network}"
    data = jg.read_model(f"{stem}.xml").time_courses("stimulus")
    expected = jg.read(f"{stem}_dream4_timeseries.tsv")
    np.testing.assert_allclose(data.values, expected.values, atol=1e-6)


def test_the_dream4_oscillator_is_flagged(data_dir):
    model = jg.read_model(data_dir / "gnw/dream4like/insilico_size10_2.xml")
    with pytest.warns(UserWarning, match="did not come to rest"):
        assert not model.steady_states().settled.any()
