"""What an outsider's method or null can do, and what wrappers keep."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

import jaxgrn as jg
from jaxgrn.methods import FirstPass, Traits
from jaxgrn.methods.contract import AbstractMethod

RNG = np.random.default_rng
GENES = list("abcde")


class Regulators(NamedTuple):
    rows: jax.Array


class WithinBatches(jg.Method[Regulators]):
    """Covariance within two batches, times a prior, over the largest target's sum."""

    traits = Traits(
        by_target=True,
        obs=("batch",),
        first_pass=FirstPass(
            lambda samples: jnp.abs(samples.targets).sum(0, keepdims=True),
            lambda samples, sums: {"largest": sums.max(1, keepdims=True)},
        ),
    )

    def encode(self, samples):
        member = jax.nn.one_hot(samples.obs["batch"], 2, dtype=samples.dtype)
        means = member @ (member / member.sum(0)).T
        return samples.encode(lambda x: x - jnp.tensordot(means, x, 1))

    def init(self, samples):
        return Regulators(samples.sources)

    def weigh(self, state, samples, stream, repeats):
        products = (state.rows[:, :, None] * samples.targets[:, None]).sum(0)
        return products * samples.inputs["prior"] / samples.inputs["largest"]


class InBatches(jg.nulls.Reordering):
    obs = ("batch",)

    def order(self, genes, numbers, samples):
        n, batch = samples.shape.samples, samples.obs["batch"]
        shuffled = jg.nulls.Permute().rows(genes, numbers, samples.shape)
        by_batch = jnp.argsort(n * batch[:, None, None] + shuffled, 0)
        return by_batch[jnp.argsort(jnp.argsort(batch))].astype(jnp.int32)


@pytest.fixture
def batches():
    obs = pd.DataFrame({"batch": ["late", "early"] * 15, "unused": range(30)})
    x = RNG(0).poisson(3, (30, 5)) + 20.0 * (obs[["batch"]] == "late").to_numpy()
    return jg.Expression(sparse.csr_array(x), GENES, obs=obs)


@pytest.mark.parametrize("memory", [None, 3000])
def test_a_tuned_method_reads_obs_and_edge_inputs(batches, memory):
    prior = pd.DataFrame(RNG(1).random((3, 5)), list("dba"), GENES[::-1])
    options = {"edge_inputs": {"prior": prior}, "memory": memory, "n_nulls": 20}
    r = jg.confidence(batches, WithinBatches(), regulators=list("abc"), **options)
    x = batches.to_frame()
    x -= x.groupby(batches.obs["batch"].to_numpy()).transform("mean")
    expected = ((x.T @ x).abs() * prior / x.abs().sum().max()).fillna(0)
    expected = expected.loc[list("abc"), GENES].mask(np.eye(3, 5, dtype=bool))
    np.testing.assert_allclose(r.iw, expected, rtol=1e-6)


def test_a_null_reads_obs(batches):
    plain, within = (
        jg.confidence(batches, "correlation", null=null, n_nulls=99, covariates=[])
        for null in ("auto", InBatches(hold_regulators=True))
    )
    assert plain.p.max() == 0.01 and within.nw.min() > 0.9 and within.p.mean() > 0.2


@pytest.mark.parametrize("step, memory", [(1, None), (-1, 3000), (0.5, None)])
def test_a_nulls_rows_must_exist(batches, step, memory):
    class OffByOne(jg.nulls.Reordering):
        def rows(self, genes, numbers, shape):
            return jg.nulls.Permute().rows(genes, numbers, shape) + step

    with pytest.raises(ValueError, match=r"^The null .* whole numbers from 0 to 29\."):
        jg.confidence(batches, "correlation", null=OffByOne(), memory=memory)


def test_a_method_reads_times_and_a_design_together():
    class Dose(jg.Method):
        def weigh(self, state, samples, stream, repeats):
            dose = jnp.tensordot(samples.times, samples.source_design, 1)[:, None]
            return dose + 0 * samples.targets[:1]

    design = np.outer(np.ones(8), [-1, 0, 2])
    data = jg.Expression(RNG(0).normal(size=(8, 3)), times=range(8), design=design)
    np.testing.assert_allclose(jg.infer(data, Dose()).max("target"), [28, 0, 56])


@pytest.mark.parametrize(
    "options, message",
    [
        ({"data": np.eye(5)}, "reads the sample label 'batch'"),
        (
            {"data": jg.Expression(np.eye(5), obs=pd.DataFrame({"bach": range(5)}))},
            "'bach'",
        ),
        ({"edge_inputs": {"prior": np.ones((5, 4))}}, r"shape \(5, 4\)"),
        ({"edge_inputs": {"prior": pd.DataFrame(np.ones((5, 5)))}}, "names none"),
        (
            {
                "regulators": "a",
                "edge_inputs": {"prior": pd.DataFrame(1, GENES, ["a"])},
            },
            "transposed",
        ),
    ],
)
def test_a_missing_input_is_named(batches, options, message):
    with pytest.raises(ValueError, match=message):
        jg.infer(**{"data": batches, "method": WithinBatches()} | options)


def test_the_contract_is_six_abstract_members():
    members = {"traits", "cost", "encode", "init", "weigh", "pool"}
    assert AbstractMethod.__abstractmethods__ == members
    with pytest.raises(TypeError, match="weigh"):
        type("Nothing", (jg.Method,), {})()
    with pytest.raises(TypeError, match="`encode`"):
        type("Earlier", (jg.Method,), {"prepare": lambda self, samples: samples})


@pytest.mark.parametrize("memory", [None, 3000])
def test_the_state_follows_a_revised_input(memory):
    class Rescaled(jg.Method):
        traits = Traits(
            by_target=True,
            first_pass=FirstPass(
                lambda _: None,
                lambda samples, _: {"gain": jnp.ones((1, 1, 1), samples.dtype)},
                lambda weights: {"gain": 1 / abs(weights).max(keepdims=True)},
            ),
        )

        def init(self, samples):
            return samples.sources * samples.inputs["gain"]

        def weigh(self, state, samples, stream, repeats):
            return (state[:, :, None] * samples.targets[:, None]).sum(0)

    weights = jg.infer(RNG(0).normal(size=(30, 5)), Rescaled(), memory=memory)
    assert weights.max() == pytest.approx(1)


@pytest.mark.slow
def test_a_wrapper_keeps_an_analytic_test():
    design = -np.tile(np.eye(12), (3, 1))
    x = design + 0.05 * RNG(0).normal(size=design.shape)
    x[:, 1] += design[:, 0]
    plain, backwards = (
        jg.confidence(jg.Expression(x, design=design), method, n_nulls=10)
        for method in (jg.Knockdown(), jg.Reversed(jg.Knockdown()))
    )
    backwards = backwards.rename(source="target", target="source")
    assert backwards.attrs["min_p"] == 0 and plain.p.min() < 1e-10
    scores = ["iw", "sign", "p", "q"]
    xr.testing.assert_allclose(
        backwards[scores].transpose(*plain.iw.dims), plain[scores]
    )
