"""What is done to the data before any method sees them. Nothing here compiles."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from simulated import reads, study

import jaxgrn as jg
from jaxgrn.core.matrices import columns, is_sparse
from jaxgrn.preparation.correction import Correction
from jaxgrn.preparation.counts import CountModel
from jaxgrn.preparation.prepare import prepare

RNG = np.random.default_rng
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def prepared(data, normalize="auto", covariates="auto", **obs):
    if not isinstance(data, jg.Expression):
        data = jg.Expression(data, obs=pd.DataFrame(obs) if obs else None)
    return prepare(data, normalize, covariates)


def corrected(found):
    genes = np.flatnonzero(found.usable)
    values = columns(found.data.values, genes)
    return found.correction(values, genes) if found.correction else values


def z_scores(found):
    """Of all pairs' correlations, which are standard normal if nothing is left."""
    r = np.corrcoef(corrected(found).T)
    return r[np.triu_indices_from(r, 1)] * found.correction.freedom**0.5


def test_markers_do_not_leak_into_the_depths():
    rng = RNG(0)
    depth, is_marked = rng.lognormal(0, 0.5, 600), np.arange(600) < 200
    means = np.outer(depth, rng.lognormal(0, 1, 300))
    means[is_marked, :10] += 60 * depth[is_marked, None]
    counts = rng.poisson(means).astype(float)

    def leak(depths):
        error = np.log(depths / depth)
        return error[is_marked].mean() - error[~is_marked].mean()

    assert leak(counts.sum(1)) > 0.7 and abs(leak(CountModel.of(counts).depths)) < 0.02


@pytest.mark.parametrize("nuisances, cells", [("depth", False), ("type batch", True)])
def test_estimated_depths_leave_genes_uncorrelated_in_many_samples(nuisances, cells):
    z = z_scores(prepared(study(0, nuisances, n=2000, cells=cells).data))
    assert abs(z.mean()) < 0.25 and 0.9 < z.std() < 1.1


@pytest.mark.parametrize(
    "form",
    [
        np.log1p,
        lambda x: np.log2(x + 1).round(3),
        lambda x: np.log1p(1e4 * x / x.sum(1, keepdims=True)).astype(np.float32),
        lambda x: 1e6 * x / x.sum(1, keepdims=True),
    ],
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_logged_and_scaled_counts_are_the_counts(form, container):
    counts = study(0, "", n=200, cells=True).data.values.toarray().astype(float)
    found = prepared(container(form(counts)))
    assert_allclose(corrected(found), corrected(prepared(counts)), atol=2e-3)
    assert is_sparse(found.data.values) == (container is not np.asarray)


@pytest.mark.parametrize(
    "form, done",
    [
        (np.log1p, "depth"),
        (lambda x: (np.log1p(x) - np.log1p(x).mean(0)) / np.log1p(x).std(0), "depth"),
        (lambda x: x * RNG(1).uniform(0.99, 1, x.shape), "counts"),
    ],
)
def test_depth_is_found_in_bulk_values_that_are_not_counts(form, done):
    found = prepared(form(study(0, "depth").data.values))
    assert found.record.attrs["normalization"] == done
    assert abs(z_scores(found).mean()) < 0.1


@pytest.mark.parametrize("seed", range(5))
def test_plain_values_are_left_alone(seed):
    x = RNG(seed).normal(size=(60, 40))
    x[:, :20] += 2 * x[:, :1]  # A hub of half the genes is no depth.
    for values in x, np.exp(x), np.rint(x), np.rint(abs(x[:, :9]) * 9):
        data = jg.Expression(values)
        assert not (found := prepared(data)).changes(data) and not str(found.record)


def test_the_guess_can_be_overridden():
    data = study(0, "depth").data
    assert not prepared(data, "none").changes(data)
    assert prepared(data.values[:, :5], "Counts").record.counts
    with pytest.raises(ValueError, match="needs values of 0 or more"):
        prepared(data.values - 500, "counts")
    with pytest.raises(ValueError, match="Choose from: auto, counts, none"):
        prepared(data, "tpm")


@pytest.mark.parametrize("form, share", [(np.asarray, 0.01), (np.log1p, 0)])
def test_a_failed_sample_is_named_and_left_out(form, share):
    counts = study(0, "depth").data.values.copy()
    counts[4] = np.rint(share * counts[4])
    found = prepared(jg.Expression(form(counts), samples=[f"s{n}" for n in range(72)]))
    assert found.record.failed == ["s4"] and len(corrected(found)) == 71
    assert "1 failed sample ('s4')" in str(found.record)


def test_rare_genes_are_left_out():
    counts = study(0, "depth").data.values.copy()
    counts[13:, 0] = counts[14:, 1] = 0
    assert prepared(counts).record.rare == ["G1"]


@pytest.mark.parametrize("seed", range(5))
def test_a_correction_keeps_the_inner_products_of_least_squares(seed):
    rng = RNG(seed)
    strata, numbers = np.arange(20) % 3, rng.normal(size=(20, 1 + seed))
    x, terms = rng.normal(size=(20, 6)), np.hstack([np.eye(3)[strata], numbers])
    residuals = x - terms @ np.linalg.lstsq(terms, x)[0]
    correction = Correction.of(strata, numbers)
    found = correction(x.copy(), np.arange(6))
    assert_allclose(found.T @ found, residuals.T @ residuals, atol=1e-9)
    # Independent noise comes out with one variance and one covariance in each group.
    operator, groups = correction(np.eye(20), np.arange(20)), correction.exchangeable
    same = np.equal.outer(groups, groups)
    assert_allclose(operator @ operator.T, np.eye(20) - same / same.sum(0), atol=1e-9)


def test_every_label_is_used_or_reported():
    rng = RNG(0)
    tone = np.arange(60) % 2
    x = rng.normal(size=(60, 30)) + np.outer(tone, rng.normal(size=30))
    obs = {
        "Plate": np.arange(60) // 20,
        "tone": np.array(["low", "high"])[tone],
        "colour": rng.choice(list("rgb"), 60),
        "age": rng.uniform(size=60),
        "tube": [f"t{n}" for n in range(60)],
        "kit": "v3",
    }
    record = prepared(x, **obs).record
    assert record.used == ["Plate", "tone"]
    assert set(record.unused) == {"colour", "age", "tube", "kit"}
    assert all(repr(name) in str(record) for name in obs)
    assert prepared(x, covariates="AGE", **obs).record.used == ["age"]
    both = prepared(x, covariates=["auto", "age"], **obs).record
    assert set(both.used) == {"age", "Plate", "tone"}
    none = prepared(x, covariates=[], **obs)
    assert none.correction is None and list(none.record.unused) == list(obs)


@pytest.mark.parametrize(
    "covariates, error, message",
    [
        ("tube", ValueError, "'tube' leave nothing to infer from"),
        ("bach", ValueError, "did you mean 'batch'"),
        ("age", ValueError, "'age' has no value for '3'"),
        ("twin", ValueError, "they explain every gene"),
        (np.arange(12.0), TypeError, "takes names of columns"),
    ],
)
def test_bad_covariates(covariates, error, message):
    obs = {"tube": list("abcdefghijkl"), "batch": list("ab") * 6}
    obs |= {"age": [1, 2, 3, None, *range(8)], "twin": list("abc") * 4}
    with pytest.raises(error, match=message):
        prepared(np.tile(RNG(0).normal(size=(3, 4)), (4, 1)), "auto", covariates, **obs)


def test_a_gene_that_the_covariates_explain_is_flat():
    x, kind = RNG(0).normal(size=(30, 4)), np.arange(30) % 2
    x[:, 2] = 1e6 + 0.1 * kind
    assert_array_equal(prepared(x, cell_type=kind).usable, [True, True, False, True])


@pytest.mark.parametrize("labelled", [True, False])
def test_replicates_are_averaged(labelled):
    data = study(0, "replicate", n=60).data
    found = prepared(data if labelled else data.values)
    assert_allclose(corrected(found), data.values.reshape(20, 3, -1).mean(1))
    assert not prepared(data, covariates=[]).changes(data)


@pytest.mark.parametrize("n, cells", [(40, False), (2100, True)])
def test_a_few_duplicated_samples_count_once(n, cells):
    values = study(0, "", n=n, cells=cells).data.values
    found = prepared(values[np.append(np.arange(n), [3, 7])])
    assert found.record.replicates == ("near-copies", n + 2, n)


def test_conditions_are_a_covariate_if_the_network_shows_within_them():
    rng, strain = RNG(0), np.arange(60) // 6
    x = rng.normal(size=(60, 30))
    x[:, :5] += 2 * x[:, 5:10]
    record = prepared(x + 4 * rng.normal(size=(10, 30))[strain], strain=strain).record
    assert record.used == ["strain"] and record.replicates is None


def test_names_give_conditions():
    x = RNG(0).normal(size=(30, 12))
    x[15:] += RNG(1).normal(size=12) * 2
    names = [f"{kind}_{n}" for kind in ("ctrl", "drug") for n in range(15)]
    found = prepared(jg.Expression(x, samples=names))
    assert_array_equal(found.strata, np.arange(30) // 15)


@pytest.mark.parametrize("n_replicates", [2, 3])
def test_series_swap_within_their_condition(n_replicates):
    n = 2 * n_replicates
    x = RNG(0).normal(size=(n, 8, 5))
    obs = {"replicate": np.tile(range(n_replicates), 2).repeat(8)}
    obs["drug"] = np.repeat(["no", "yes"], 8 * n_replicates)
    found = prepared(jg.Expression(x, times=range(8), obs=pd.DataFrame(obs)))
    assert found.timeline.groups == (0,) * n_replicates + (1,) * n_replicates
    x = x.reshape(2, n_replicates, 8, 5)
    x = x - x.mean(1, keepdims=True)
    assert_allclose(corrected(found), x.reshape(-1, 5), atol=1e-12)


def test_the_order_of_samples_and_genes_changes_nothing():
    data, rng = study(0, "type batch", n=300, cells=True).data, RNG(1)
    rows, genes = rng.permutation(300), rng.permutation(60)
    obs = data.obs.iloc[rows].reset_index(drop=True)
    mixed = prepared(jg.Expression(data.values[rows][:, genes], obs=obs))
    assert mixed.usable.all()
    expected = corrected(prepared(data))[rows][:, genes]
    assert_allclose(corrected(mixed), expected, atol=1e-4)


def test_sorting_by_stratum_changes_no_value():
    found = prepared(study(0, "type batch", n=300, cells=True).data)
    expected = corrected(found)
    found.sort_by_stratum()
    assert (np.diff(found.strata) >= 0).all()
    assert_allclose(corrected(found), expected[found.data.obs.index], atol=1e-9)


def test_fold_changes_of_counts_are_as_noisy_in_a_shallow_sample_as_in_any():
    rng = RNG(0)
    level, depth = rng.lognormal(3.5, 1, 400), np.array([0.08, *np.ones(9)])
    means = np.outer(depth, level)
    means[1, :20] *= 4
    screen = jg.Expression(reads(rng, means, 0.02), design=np.zeros((10, 400)))
    changes = jg.fold_changes(screen, level).values
    assert (screen.values[0] == 0).any()
    assert changes[0].std() < 1.2 * changes[2:].std() and abs(changes[0]).max() < 3
    assert np.median(changes[1, :20]) == pytest.approx(2, abs=0.2)


def test_a_label_that_replicates_mix_is_still_taken_out():
    rng = RNG(0)
    patient, is_normal = np.append(np.arange(68), np.arange(12)), np.arange(80) >= 68
    x = rng.normal(size=(80, 40)) + np.outer(is_normal, 4 * rng.normal(size=40))
    found = prepared(x, patient=patient, state=np.where(is_normal, "normal", "tumour"))
    assert found.record.used == ["state"] and z_scores(found).std() < 1.1


@pytest.mark.parametrize(
    "heading, amounts",
    [
        ("dose", [100, *np.repeat([0, 1, 10], 26)]),
        ("hours", np.repeat(np.arange(0, 28, 2), 40)),
        ("hours", np.linspace(0, 9, 80)),
    ],
)
def test_doses_and_times_are_covariates(heading, amounts):
    rng = RNG(0)
    x = rng.normal(size=(len(amounts), 40)) + np.outer(amounts, rng.normal(size=40))
    assert z_scores(prepared(x, **{heading: amounts})).std() < 1.15


def test_crossed_labels_spare_the_freedom_of_a_small_study():
    rng = RNG(0)
    obs = {"donor": np.arange(48) // 4, "treatment": np.arange(48) % 2}
    obs["batch"] = rng.permutation(48) % 3
    logs = sum(rng.normal(size=(12, 60))[codes] for codes in obs.values())
    depth = rng.lognormal(0, 0.5, (48, 1))
    found = prepared(reads(rng, 50 * depth * np.exp(logs / 2), 0.05), **obs)
    # Six strata of batch and treatment, eleven terms for the donors, and depth.
    assert set(found.record.used) == set(obs) and found.correction.freedom == 48 - 18
    assert z_scores(found).std() < 1.1


def test_series_that_share_a_response_are_one_condition():
    rng = RNG(0)
    x = 0.3 * rng.normal(size=(6, 8, 30))
    x[::2] += np.outer(np.arange(8), rng.normal(size=30))
    assert prepared(jg.Expression(x, times=range(8))).timeline.groups == (0, 1) * 3


def test_only_the_column_of_times_is_no_label_of_series():
    obs = pd.DataFrame({"time": [0, 5, 9] * 4, "day": np.repeat([1, 2], 6)})
    data = jg.Expression(RNG(0).random((12, 3)), times=obs["time"], obs=obs)
    assert (record := prepared(data).record).used == ["day"] and not record.unused


@pytest.mark.parametrize("decimals", [1, 2])
def test_a_step_of_rounding_is_no_read(decimals):
    logs = np.log2(1 + RNG(0).lognormal(0, 3, (30, 2000))).round(decimals)
    assert prepared(logs).record.counts is None


def test_a_batch_with_no_controls_loses_its_own_cells():
    labels = np.repeat(["G1", "G2", "G3", "NT"], 30)
    obs = pd.DataFrame({"batch": np.where(labels == "G3", "b", "a"), "guide": labels})
    data = jg.Expression(RNG(0).poisson(1, (120, 20)), design=labels, obs=obs)
    record = prepare(data, "auto", "auto", tests=True).record
    assert (record.used, record.unmatched) == (["batch"], 30)
    assert "30 control cells ('NT')" in str(record) and "guide" in record.unused


def test_blanks_are_no_controls_beside_a_name_that_may_be_one():
    labels = np.repeat(["G1", "inert", ""], 30)
    data = jg.Expression(RNG(0).poisson(1, (90, 20)), design=labels)
    with pytest.raises(ValueError, match="No cell is called a control, and 'inert'"):
        prepare(data, "auto", "auto", tests=True)


def test_many_replicates_in_bulk_are_no_cells():
    design = np.vstack([-np.eye(50)] * 10 + [np.zeros((20, 50))])
    data = jg.Expression(design + 0.1 * RNG(0).normal(size=design.shape), design=design)
    assert data.guides and prepare(data, "auto", "auto", True).data.guides is None


def test_a_compendium_is_no_screen_and_its_conditions_are_its_labels_together(tmp_path):
    rng = np.random.default_rng(0)
    sheet = pd.MultiIndex.from_product([range(6), list("abcdefghij"), [1, 2]])
    sheet = sheet.to_frame(index=False, name=["medium", "drug", "repeat"])
    sheet["overexpressed"] = ["g0", "g0"] + [None] * 118
    levels = rng.normal(size=(60, 30))
    levels[:, 1::2] += 2 * levels[:, ::2]
    table = pd.DataFrame(levels.repeat(2, 0) + 0.5 * rng.normal(size=(120, 30)))
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    table.add_prefix("g").to_csv(tmp_path / "x.csv", index=False)
    with pytest.warns(UserWarning, match="blank for nearly all"):
        data = jg.read(tmp_path / "x.csv", obs=tmp_path / "sheet.csv")
    assert data.design is None
    assert prepare(data, "auto", "auto").record.replicates == ("all labels", 120, 60)


def test_genes_that_each_follow_one_other_show_no_depth():
    values = np.random.default_rng(0).normal(size=(2000, 50))
    values[:, 1::2] += values[:, ::2]
    assert not prepare(jg.Expression(values), "auto", "auto").record.hidden_depth


def test_tpm_is_logged_and_other_large_values_are_not():
    noise = np.random.default_rng(0).normal(size=(60, 200))
    amounts = np.exp(noise + 2 * noise[0])
    tpm = 1e6 * amounts / amounts.sum(1, keepdims=True)
    for values, form in (tpm, "amounts such as TPM"), (500 + 50 * noise, None):
        assert prepare(jg.Expression(values), "auto", "auto").record.counts == form
