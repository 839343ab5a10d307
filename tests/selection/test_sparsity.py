"""Fold changes, the knockdown test, and the choice of one network."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from sklearn import linear_model

import jaxgrn as jg

N = 12
OFF = ~np.eye(N, dtype=bool)
DESIGN = -np.tile(np.eye(N), (3, 1))
# A chain 0 -> 1 -| 2 -> 3, and a hub 4.
NETWORK = -np.eye(N)
NETWORK[[0, 1, 2, 4, 4, 4], [1, 2, 3, 5, 6, 7]] = 0.9, -0.8, 0.9, 0.7, -0.7, 0.8


def screen(noise=0.02, seed=0, design=DESIGN):
    error = noise * np.random.default_rng(seed).normal(size=design.shape)
    return jg.Expression(-design @ np.linalg.inv(NETWORK) + error, design=design)


def f1(links, truth):
    return 2 * (links & truth).sum((-2, -1)) / (links.sum((-2, -1)) + truth.sum())


def grnic(networks, data, signed=True):
    """The criterion, candidate by candidate."""

    def unit(v):
        return (v - v.min()) / (np.ptp(v) or 1)

    def scaled(y):
        top = np.abs(y).max(1, keepdims=True)
        y = y / np.where(top > 1e-9, top, np.inf)
        return y if signed else np.abs(y)

    errors = []
    for a in networks:
        inverse = np.linalg.pinv(a, 1 / len(DESIGN) / np.linalg.norm(a, 2))
        errors.append(((scaled(-DESIGN @ inverse) - scaled(data.values)) ** 2).sum())
    regulators = ((networks != 0) & OFF).any(2).sum(1)
    return unit(regulators) + unit(np.exp(unit(np.array(errors))))


def test_fold_changes_and_their_noise():
    levels = 2.0 ** -np.linalg.inv(-NETWORK) * np.arange(1, N + 1)
    levels[5, 5] = 0
    expected = np.log2(levels.clip(1e-7) / np.arange(1, N + 1))
    clean = jg.fold_changes(levels, np.arange(1, N + 1), replicates=30)
    np.testing.assert_allclose(clean.values, np.tile(expected, (30, 1)), atol=1e-12)
    np.testing.assert_array_equal(clean.design[:N], -np.eye(N))
    noisy = jg.fold_changes(levels, np.arange(1, N + 1), replicates=30, snr=0.1)
    weakest = np.linalg.svd(clean.values)[1][-1]
    sigma = weakest / (0.1 * stats.chi2.ppf(0.99, clean.values.size) ** 0.5)
    assert (noisy.values - clean.values).std() == pytest.approx(sigma, rel=0.03)
    with pytest.raises(ValueError, match="already logarithms"):
        jg.fold_changes(expected, np.ones(N))
    with pytest.raises(ValueError, match="needs a `design`"):
        jg.fold_changes(levels[:5], np.ones(N))


@pytest.mark.parametrize("replicates", [1, 3])
@pytest.mark.slow
def test_knockdown_finds_direct_links_and_prunes_the_rest(replicates):
    r = jg.confidence(screen(design=DESIGN[: N * replicates]), n_nulls=20)
    assert r.method == "knockdown"
    np.testing.assert_array_equal(r.selected, (NETWORK != 0) & OFF)
    np.testing.assert_array_equal(r.sign.where(r.selected, 0), np.sign(NETWORK) * OFF)
    assert r.q[0, 2] == r.q[0, 3] == r.q[1, 3] == 1
    assert (jg.select(r, "fdr") == r.selected).all()


def test_responses_alone_get_benjamini_hochberg():
    r = jg.confidence(screen(), jg.Knockdown(prune=False), n_nulls=20)
    assert r.selected[0, 3]
    expected = stats.false_discovery_control(r.p.values[OFF])
    np.testing.assert_allclose(r.q.values[OFF], expected, rtol=1e-9)


@pytest.mark.parametrize("replicates", [1, 3])
@pytest.mark.slow
def test_knockdown_calls_nothing_in_noise_of_any_size(replicates):
    rng, design = np.random.default_rng(0), DESIGN[: N * replicates]

    def calls():
        noise = 0.05 * rng.lognormal(size=N) * rng.normal(size=design.shape)
        data = jg.Expression(design + noise, design=design)
        return jg.confidence(data, n_nulls=20).selected.any()

    assert np.mean([calls() for _ in range(50)]) <= 0.1


def test_one_wild_replicate_is_no_response():
    values = screen().values.copy()
    values[9, 10] += 1
    r = jg.confidence(jg.Expression(values, design=DESIGN), n_nulls=20)
    assert not r.selected[9, 10]


def test_grnic_of_given_networks_singular_ones_too():
    rng, data = np.random.default_rng(0), screen()
    density = np.linspace(0, 0.5, 15)[:, None, None]
    networks = NETWORK + rng.normal(0, 0.3, (N, N)) * (rng.random((N, N)) < density)
    networks[3, :, 9] = networks[3, 9] = 0
    networks[7, :, 2] = networks[7, :, 1] * (1 + 1e-4 * np.arange(N))
    r = jg.select_sparsity(data, networks, criterion="grnic")
    np.testing.assert_allclose(r.grnic, grnic(networks, data), atol=1e-9)
    np.testing.assert_array_equal(r.selected, (NETWORK != 0) & OFF)
    assert (r.error_shuffled > 5 * r.error.min()).all()

    genes = {"source": list(data.genes), "target": list(data.genes)}
    labelled = xr.DataArray(networks, genes, ["candidate", *genes])
    turned = labelled[:, ::-1].transpose("target", "candidate", "source")
    xr.testing.assert_equal(jg.select_sparsity(data, turned, criterion="grnic"), r)


def test_unsigned_weights_get_a_diagonal():
    data = screen()
    w = jg.infer(data, "correlation").fillna(0).values
    r = jg.select_sparsity(data, "correlation", criterion="grnic")
    np.testing.assert_array_equal(r.links, np.arange(N, 5 * N + 1, 2))
    expected = grnic(r.candidates.values * w - np.eye(N), data, signed=False)
    np.testing.assert_allclose(r.grnic, expected, atol=1e-6)


def test_lasso_candidates_are_the_first_models_of_each_size():
    data = screen()
    r = jg.select_sparsity(data, "lasso", links_per_gene=(0.25, 2), criterion="grnic")
    np.testing.assert_array_equal(r.links, np.arange(3, 2 * N + 1))
    spread = data.values.std(0)
    models = (
        linear_model.Lasso(penalty, tol=1e-13, max_iter=10**6)
        for penalty in r.penalty.values
    )
    fits = np.array([m.fit(data.values / spread, -DESIGN).coef_.T for m in models])
    np.testing.assert_array_equal(r.candidates, (fits != 0) & OFF)
    np.testing.assert_allclose(r.grnic, grnic(fits / spread[:, None], data), atol=1e-5)


def test_agreement_is_the_default_and_thinning_is_recorded():
    r = jg.select_sparsity(
        screen(), "ridge", links_per_gene=(0.25, 2), max_candidates=8
    )
    assert r.criterion == "agreement" and r.link_step == 3
    truth = (NETWORK != 0) & OFF
    np.testing.assert_allclose(r.agreement, f1(r.candidates.values, truth))
    np.testing.assert_array_equal(r.selected, truth)


def test_data_without_a_design_are_sent_to_select():
    with pytest.raises(ValueError, match=r"jg\.select`"):
        jg.select_sparsity(screen().values, "lasso")
    with pytest.raises(ValueError, match="design"):
        jg.infer(screen().values, "knockdown")
    with pytest.raises(ValueError, match="candidate, source, target"):
        jg.select_sparsity(screen(), np.zeros((3, 5, 5)))


def test_the_e_coli_screens(data_dir):
    rows = []
    for seed, path in enumerate(sorted(data_dir.glob("gnw/ecoli100/*.xml"))):
        truth = (jg.read_model(path).truth.values != 0) & ~np.eye(100, dtype=bool)
        files = [f"{path.with_suffix('')}_{x}.tsv" for x in ("knockdowns", "wildtype")]
        low, high = (
            jg.fold_changes(*files, replicates=3, snr=snr, seed=seed)
            for snr in (0.1, 0.01)
        )
        r = jg.select_sparsity(low, "lasso")
        scores = f1(r.candidates.values, truth)
        own = (jg.confidence(x, n_nulls=1).selected.values for x in (low, high))
        picks = scores[[r.grnic.values.argmin(), r.chosen]] / scores.max()
        rows.append([*picks, *(f1(links, truth) for links in own)])
    assert (np.mean(rows, 0) >= [0.90, 0.96, 0.65, 0.30]).all()


@pytest.mark.parametrize("level", [0, 7])
@pytest.mark.slow
def test_a_few_perturbations_that_move_most_genes(level):
    """Genes 0 and 1 share seven targets, and gene 2 has none."""
    design = -np.repeat(np.eye(4, N) * [[1], [1], [1], [0]], 3, 0)
    truth = np.zeros((N, N), bool)
    truth[:2, 3:10] = True
    noise = 0.02 * np.random.default_rng(1).normal(size=design.shape)
    values = level + design @ (np.eye(N) + 0.8 * truth) + noise
    r = jg.confidence(jg.Expression(values, design=design), n_nulls=20)
    assert r.selected.values[truth].all()
    assert r.selected.values[~truth].sum() <= 1  # What a rate of 0.05 allows.
    if level:
        with pytest.warns(UserWarning, match="no control"):
            jg.infer(jg.Expression(values[:9], design=design[:9]), "correlation")


@pytest.mark.parametrize("noise, own", [(0, -1), (0.02, -23)])
def test_noise_free_screens_and_knockouts(noise, own):
    values = screen(noise, design=DESIGN[:N]).values * np.where(OFF, 0.5, -own)
    r = jg.confidence(jg.Expression(values, design=DESIGN[:N]), n_nulls=20)
    assert r.selected.values[(NETWORK != 0) & OFF].all()
