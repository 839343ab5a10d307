"""Sweeps against reference landscapes, single runs, and slices of themselves."""

import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from support import reference

import jaxgrn as jg

SCORES = ["iw", "nw", "es", "ers", "p"]
SMALL = {"k": [0.1, 3], "n_nulls": 20, "intervals": "full"}


def corr(**settings):
    return jg.sweep(jg.Study(methods=["corr"], **settings))


@pytest.fixture(scope="module")
def noise_free():
    return corr(noise=0).squeeze()


def test_the_default_is_the_main_experiment():
    sizes = {name: len(levels) for name, levels in jg.Study().levels.items()}
    assert np.prod(list(sizes.values())) == 5 * 468_180 * 25
    assert jg.Study().levels["method"] == [
        "corr",
        "tigress",
        "mider",
        "genie3",
        "banjo",
    ]


def test_landscapes_match_the_reference():
    cases = reference("landscapes")
    result = corr(k=cases[0]["k"], noise=0, n_nulls=10_000).squeeze()
    for case in cases:
        where = {"motif": case["motif"].replace("FBFF", "FFFB"), "gate": case["gate"]}
        where |= {"stimulated": case["target"], "interval": case["interval"]}
        for edge, expected in case["edges"].items():
            ours = result.sel(where | {"source": edge[0], "target": edge[-1]})
            if expected is None:
                assert ours.iw.isnull().all()
                continue
            slack = 2.5 * np.sqrt(2e-4)
            np.testing.assert_allclose(ours.iw, expected["iw"], atol=1e-6)
            np.testing.assert_allclose(ours.nw, expected["nw"], atol=slack)
            np.testing.assert_allclose(ours.ers, expected["ers_average"], atol=slack)
            # The reference counts a null with a flat gene as a loss; here it is a win.
            es = np.add(expected["es"], expected["null_nan_fraction"])
            np.testing.assert_allclose(ours.es, es, atol=slack)


def test_p_counts_the_nulls_that_an_edge_does_not_beat():
    r = corr(noise=0.2, **SMALL)
    # With noise there are no ties, so ES is the share of nulls beaten.
    np.testing.assert_allclose(r.p, (21 - 20 * r.es) / 21, atol=1e-6)


def test_28_triples_have_flat_nodes(noise_free):
    absent = noise_free.iw.isnull().all(["interval", "k_a", "k_b", "target"])
    assert absent.any("source").sum() == 28
    assert absent.sel(motif="FI", gate="OR", stimulated="A").values.tolist() == [
        0,
        1,
        0,
        0,
        0,
    ]


def test_correlation_is_best_on_the_first_half(noise_free):
    ers = noise_free.ers.sel(gate="OR", stimulated="AB", source=["A", "B"], target="C")
    means = ers.mean(["motif", "k_a", "k_b", "source"])
    np.testing.assert_allclose(means, [0.547, 0.697, 0.447], atol=0.02)


def test_a_slice_equals_that_slice_of_the_whole():
    methods = {"corr": "corr", "lars": jg.Tigress(n_fits=20)}
    options = {
        "n_nulls": 7,
        "replicates": 2,
        "motifs": ["FI", "FF"],
        "gates": ["OR", "NAND"],
    }
    whole = jg.sweep(
        jg.Study(
            methods=methods,
            k=[0.1, 1, 3],
            noise=[0, 0.2],
            intervals=["first", "second"],
            **options,
        )
    )
    options |= {"motifs": ["FF", "FI"], "stimulated": "B", "intervals": "second"}
    part = jg.sweep(
        jg.Study(methods={"lars": methods["lars"]}, k=[3, 1], noise=0.2, **options)
    )
    xr.testing.assert_equal(part, whole.reindex_like(part))
    assert part.iw_sd.max() > 0 and whole.iw_sd.sel({"method": "corr"}).isnull().all()


@pytest.mark.parametrize("name", ["mider", "banjo"])
def test_a_point_agrees_with_a_single_run(name):
    method = jg.paper_methods()[name] if name == "mider" else jg.Dbn()
    where = {"motifs": "FI", "gates": "OR", "stimulated": "A", "k": 2, "noise": 0.1}
    point = jg.sweep(
        jg.Study(methods=[method], intervals="full", n_nulls=4000, **where), seed=3
    ).squeeze()
    y = jg.simulate("FI", "OR", "A", k_a=2, k_b=2, noise=0.1, seed=3)
    single = jg.confidence(y, method, null="ensemble", n_nulls=4000)
    np.testing.assert_allclose(point.iw, single.iw, atol=1e-5)
    for score in SCORES[1:]:
        np.testing.assert_allclose(point[score], single[score], atol=0.05)


def test_the_hidden_node_is_the_unshuffled_stimulus():
    r = corr(
        motifs="FF",
        gates="OR",
        stimulated="A",
        profiles="ramp_up",
        hidden_node=[False, True],
        noise=0,
        **SMALL,
    )
    hidden, plain = (
        r.sel(hidden_node=h, k_a=3, k_b=3).squeeze() for h in (True, False)
    )
    expected = np.corrcoef(jg.stimulus("ramp_up"), hidden.trajectory.sel(gene="A"))[
        0, 1
    ]
    assert hidden.iw.loc["HN", "A"] == pytest.approx(abs(expected), abs=1e-6)
    assert plain.iw.loc["HN"].isnull().all()
    np.testing.assert_array_equal(hidden.es[:5, :5], plain.es[:5, :5])


@pytest.mark.slow
def test_custom_parts_use_the_built_in_nulls():
    motif = jg.Motif(jg.Motif.of("FF").edges, name="mine")
    gate = jg.Gate(lambda a, b: a + b - a * b, name="or")
    profile = jg.Profile(lambda t: jnp.exp(-t), name="fade")
    shared = {"stimulated": "AB", "profiles": profile, "noise": 0, **SMALL}
    ours, built_in = (
        corr(motifs=motif, gates=gate, **shared),
        corr(motifs="FF", gates="OR", **shared),
    )
    for score in SCORES:
        np.testing.assert_allclose(ours[score], built_in[score], atol=1e-6)


def test_a_device_without_float64_keeps_faint_signals(monkeypatch):
    faint = {
        "motifs": "DFB",
        "gates": "NAND",
        "stimulated": "A",
        "k": [0.01, 100],
        "noise": 0,
    }
    exact = corr(intervals="second", **faint)
    for module in "engine.run", "study.landscapes":
        monkeypatch.setattr(f"jaxgrn.{module}.has_double", lambda: False)
    np.testing.assert_allclose(
        corr(intervals="second", **faint).iw, exact.iw, atol=1e-5
    )


def test_an_estimate_comes_before_the_run():
    study = jg.Study(methods=["corr"], noise=0, **SMALL)
    estimate = study.estimate()
    stored = sum(x.nbytes for x in jg.sweep(study).values() if x.dtype.kind == "f")
    assert estimate.nbytes == stored and estimate.seconds["corr"] > 0


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"motif": "FF"}, "did you mean 'motifs'"),
        ({"gates": ["NADN"]}, "did you mean 'NAND'"),
        ({"intervals": ["frist"]}, "did you mean 'first'"),
        ({"methods": ["genie"]}, "did you mean 'genie3'"),
        ({"methods": [jg.Lagged("mider", lag=2)]}, "at least 10 samples"),
        ({"k": [1, 1]}, "distinct"),
        ({"noise": -1}, "noise"),
        ({"hidden_node": "yes"}, "true or false"),
    ],
)
def test_a_bad_study_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        jg.Study(**settings)
