"""An accelerator's plans, run here; and devices that run out of memory."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from support import check_program

import jaxgrn as jg
from jaxgrn._xla import runtime
from jaxgrn.core.samples import Shape
from jaxgrn.engine import planning, whole

DATA = np.random.default_rng(0).normal(size=(21, 5))


@pytest.fixture
def accelerator(monkeypatch):
    return lambda: monkeypatch.setattr(runtime, "_platform", lambda: "gpu")


def test_an_accelerators_chunks_give_the_same_scores(accelerator):
    expected = jg.confidence(DATA, "correlation", n_nulls=5000)
    accelerator()
    found = jg.confidence(DATA, "correlation", n_nulls=5000)
    xr.testing.assert_equal(found[["es", "ers", "p"]], expected[["es", "ers", "p"]])
    xr.testing.assert_allclose(found.nw, expected.nw)


@pytest.mark.parametrize("method", [jg.Correlation(), jg.Mider(), jg.Genie3()])
def test_an_accelerator_gets_few_wide_tasks_within_32_bits(accelerator, method):
    accelerator()
    cost = method.cost(Shape(100, 100, 100, None))
    budget = planning.Budget.of(cost, 8e10, 100, True, False)
    batch, tiles = planning.plan(cost, method.traits.symmetric, 10**6, budget)
    width = batch * tiles.targets * tiles.repeats
    assert width >= 10_000 and width * cost.bytes <= 2**32
    tasks = planning.spans(range(10**6), batch, 1e-9, 9900)
    assert len(tasks) <= 16 and max(map(len, tasks)) * 9900 < 2**31


def test_the_program_check_sees_float_atomics_and_short_products():
    for function in lambda x: x.at[x.astype(int)].add(x), lambda x: x @ x:
        with pytest.raises(AssertionError):
            check_program(jax.jit(function).lower(jnp.ones(4)).as_text())


def running_out(monkeypatch, widest):
    batches, compare = [], whole.compare

    def limited(job, *rest):
        batches.append(job.plan.batch)
        if batches[-1] > widest:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: no room for 9 GiB")
        return compare(job, *rest)

    monkeypatch.setattr(whole, "compare", limited)
    return batches


def test_running_out_of_memory_shrinks_the_chunk(monkeypatch, accelerator):
    expected = jg.confidence(DATA, "correlation", n_nulls=5000)
    accelerator()
    batches = running_out(monkeypatch, 300)
    with pytest.warns(RuntimeWarning, match="smaller chunks"):
        found = jg.confidence(DATA, "correlation", n_nulls=5000, memory=1e7)
    assert batches[0] > 300 >= batches[-1]
    xr.testing.assert_equal(found[["es", "ers", "p"]], expected[["es", "ers", "p"]])


@pytest.mark.filterwarnings("ignore:The device ran out")
def test_a_job_that_never_fits_says_what_to_do(monkeypatch):
    running_out(monkeypatch, 0)
    with pytest.raises(MemoryError, match=r"name the `regulators`.*9 GiB"):
        jg.confidence(DATA, "correlation")
