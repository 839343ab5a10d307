"""`design_stimulus`, against the simulator and the real scores."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxgrn as jg
from jaxgrn._xla.runtime import precision
from jaxgrn.fit import ascent, stimulus, surrogate
from jaxgrn.plot import fitting

ROOT = Path(__file__).parents[2]
K = [0.01, 0.1, 1, 10, 100]
JUMPS = np.linspace(2, 10, 5) + 1e-4


@pytest.fixture(scope="module")
def notebook():
    text, names = (ROOT / "notebooks/design_stimulus.ipynb").read_text(), {}
    for cell in json.loads(text)["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    return names


def study_of(motif, gate, **settings):
    return jg.Study(
        methods="correlation",
        motifs=motif,
        gates=gate,
        k=K,
        noise=0.05,
        intervals="full",
        **settings,
    )


def landscape_of(study):
    return stimulus._landscape(study, stimulus._wanted(study.motifs, ["A->C", "B->C"]))


def family_of(nodes):
    receiving = np.array([gene in nodes for gene in "ABCDE"], float)
    return ascent.Family(surrogate.overlaps(JUMPS), np.array([0.0, 1.0]), receiving)


@pytest.mark.slow
def test_the_design_beats_every_standard_profile_on_other_kinetics(notebook):
    design = notebook["design"]
    assert not set(design.sweep.k_a.values) & set(notebook["K"])
    ers = design.sweep.ers.sel(source=["A", "B"], target="C")
    means = ers.mean(set(ers.dims) - {"profile", "stimulated"}, skipna=False)
    ours = means.sel(profile="designed", stimulated=design.stimulated)
    lead = float(ours - means.drop_sel(profile="designed").max())
    assert means.sizes["profile"] == 8 and lead > 0.1
    assert design.gain == pytest.approx(lead, abs=1e-6)
    assert ((design.levels >= 0) & (design.levels <= 1)).all()
    assert notebook["by_profile"].idxmax() == "designed"


@pytest.mark.slow
def test_the_picture_shows_the_design(notebook):
    shape, scores = fitting.stimulus(notebook["design"]).axes
    sampled = jg.stimulus(notebook["design"].profile).sel(time=[1, 3, 5, 7, 9])
    np.testing.assert_allclose(shape.patches[0].get_data().values, sampled)
    assert scores.get_yticklabels()[0].get_text().startswith("designed")


@pytest.mark.parametrize(
    ("motif", "gate", "nodes"), [("DFB", "NOR", "A"), ("FI", "OR", "B")]
)
def test_the_sharp_stand_in_is_the_real_score(motif, gate, nodes):
    """In the second case A is flat, so its edge counts as 0."""
    logits = np.array([1.0, -2, 0, 2, -1])
    profile = jg.Profile(1 / (1 + np.exp(-logits)), JUMPS)
    study = study_of(motif, gate, stimulated=nodes, profiles=profile)
    real = jg.sweep(study).ers.sel(source=["A", "B"], target="C").fillna(0).mean()
    landscape, rng, values = landscape_of(study), np.random.default_rng(0), []
    with precision(double=True):
        state = logits, ascent.adam(0).init(logits)
        for step in range(25):  # Each point equally often.
            points = np.arange(8 * step, 8 * step + 8, dtype=np.int32) % 25
            draws = surrogate.Draws.of(landscape, rng)._replace(points=points)
            sharp = np.array([0, 0.01])
            found = ascent.ascend(landscape, family_of(nodes), state, draws, sharp)
            values.append(float(found[1]))
    assert np.mean(values) == pytest.approx(float(real), abs=0.05)


def test_the_gradient_matches_finite_differences():
    landscape, logits = landscape_of(study_of("FF", "OR")), np.linspace(-1, 1, 5)
    draws = surrogate.Draws.of(landscape, np.random.default_rng(0))

    def step(x):
        state, still = (x, ascent.adam(0).init(x)), np.array([0.0, 1])
        return ascent.ascend(landscape, family_of("AB"), state, draws, still)

    with precision(double=True):
        gradient = step(logits)[0][1][0].mu / 0.2  # Adam's first moment, one step in.
        shifts = 1e-6 * np.eye(5)
        slopes = [(step(logits + h)[1] - step(logits - h)[1]) / 2e-6 for h in shifts]
        np.testing.assert_allclose(gradient, slopes, rtol=1e-4, atol=1e-8)


def test_a_seed_fixes_the_search_and_bounds_hold():
    landscape = landscape_of(study_of("FF", "OR"))
    first, again, other = (
        ascent.search_all(landscape, ["A"], JUMPS, np.array([0.5, 3]), 1, 5, s, False)
        for s in (1, 1, 2)
    )
    assert first.identical(again) and not first.equals(other)
    assert 0.5 <= first.levels.min() < first.levels.max() <= 3


def test_the_search_prefers_nodes_that_move_both_inputs():
    landscape, bounds = landscape_of(study_of("FF", "AND")), np.array([0.0, 1])
    found = ascent.search_all(landscape, ["B", "A"], JUMPS, bounds, 1, 5, 0, False)
    unreached, reached = found.score.values.ravel()
    assert unreached == 0 and reached > 0.3  # B alone leaves A, and so C, at zero.


def test_lowers_for_cuda_with_no_host_callback():
    landscape, logits = landscape_of(study_of("FF", "OR")), np.zeros(5)
    draws = surrogate.Draws.of(landscape, np.random.default_rng(0))
    with precision(double=True):
        state = logits, ascent.adam(0).init(logits)
        arguments = jax.device_put(
            (landscape, family_of("A"), state, draws, np.ones(2))
        )
        step = jax.jit(lambda: ascent.ascend.__wrapped__(*arguments)[0][0])
        module = jax.export.export(step, platforms=["cuda"])().mlir_module()
    assert not re.search(r"custom_call @\w*callback", module)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": "B->A"}, "true edges of every motif: A->B, A->C"),
        ({"bounds": (1, 0)}, "`bounds`"),
        ({"duration": 20}, "`duration`"),
        ({"n_pieces": 0}, "`n_pieces`"),
        ({"k": 1}, "two or more above 0"),
        ({"k": [1, 2], "held_out_k": [2, 3]}, "shares 2 with `k`"),
        ({"stimulated": "C"}, "stimulus target"),
        ({"method": "tigres"}, "did you mean"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        jg.design_stimulus("FF", **options)
