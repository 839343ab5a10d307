"""The simulators, the sweeps over them, and fitting."""

import tempfile

import numpy as np
from baselines import numpy_study, odeint, scipy_fit, scipy_network
from measure import Row, Timing, public_data, timed

import jaxgrn as jg


def five_nodes():
    motifs, gates, cases = list(odeint.MOTIFS), list(odeint.GATES), odeint.study_cases()
    ours = timed(lambda _: jg.simulate(motifs, gates, ["AB", "A", "B"]))
    theirs = timed(lambda _: odeint.trajectories(cases), warm_up=False)
    yield Row("31,212 trajectories", ours, "`odeint` loop", theirs.warm, 50)
    k = np.logspace(-2, 2, 170)
    ours = timed(lambda _: jg.simulate("FFFB", "NOR", "AB", k_a=k, k_b=k))
    some = [("FFFB", "NOR", "AB", a, b) for a in k for b in k][::100]
    theirs = timed(lambda _: odeint.trajectories(some)).warm * 100
    yield Row("one landscape, 170 x 170", ours, "`odeint` loop, scaled", theirs)


def _steady_states(job, models, goal=2):
    def ours(_):
        for model in models:
            fresh = jg.Model(model.parts)  # A model remembers its wild type.
            for kind in "wildtype", "knockdown", "knockout":
                fresh.steady_states(kind)

    def theirs(_):
        for model in models:
            scipy_network.steady_states(model.parts)

    each = Timing(*(seconds / len(models) for seconds in timed(ours)))
    time = timed(theirs, warm_up=False).warm / len(models)
    return Row(f"steady states, {job}", each, "vectorised `solve_ivp`", time, goal)


def networks():
    if models := list(map(jg.read_model, public_data("gnw/ecoli100/*.xml"))):
        yield _steady_states(f"mean of {len(models)} E. coli networks", models, 10)
    for n in 100, 300:
        yield _steady_states(f"{n} genes", [jg.random_model(n, seed=1)])
    for n in 100, 1000:
        parts = jg.random_model(n, seed=1).parts
        shift = np.random.default_rng().uniform(-0.5, 0.5, (10, n))
        for amplitude, peer in (0, "vectorised `solve_ivp`"), (0.05, "NumPy's Euler"):

            def ours(_, parts=parts, shift=shift, amplitude=amplitude):
                jg.Model(parts).time_courses(shift, stochastic=amplitude)

            def theirs(_, parts=parts, shift=shift, amplitude=amplitude):
                scipy_network.time_courses(parts, shift.T, amplitude)

            job = f"10 {'noisy ' * bool(amplitude)}time courses, {n:,} genes"
            yield Row(job, timed(ours), peer, timed(theirs, warm_up=False).warm)


def study():
    def to_store(run):
        def job(_):
            with tempfile.TemporaryDirectory() as folder:
                run(folder)

        return job

    design = jg.Study(methods=["corr"])
    ours = timed(to_store(lambda folder: jg.sweep(design, folder, progress=False)), 4)
    theirs = timed(to_store(numpy_study.main_experiment), warm_up=False).warm
    job = "main experiment, correlation, to a store"
    yield Row(job, ours, "NumPy and SciPy", theirs, 10)


def random_case(rng, motif, gate, stimulated):
    """A step response with 5% noise at log-uniform rates, made by SciPy."""
    k = 10 ** rng.uniform(-2, 2, 2)
    levels = odeint.trajectories([(motif, gate, stimulated, *k)], 1e-10, 1e-14)[0]
    noisy = levels * (1 + 0.05 / 3 * rng.normal(size=levels.shape))
    return jg.Expression(noisy, list("ABCDE"), np.arange(21) / 2), k


def fitting():
    """All 36 models from the same 8 starts. Only jaxgrn also finds intervals."""
    rng, ours, theirs = np.random.default_rng(), [], []
    for motif, gate in zip(odeint.MOTIFS, odeint.GATES, strict=True):
        data, _ = random_case(rng, motif, gate, "AB")
        ours.append(timed(lambda _, data=data: jg.fit_kinetics(data, "AB"), 0))
        fit = jg.fit_kinetics(data, "AB")

        def scipy(_, data=data, fit=fit):
            for model in zip(fit.motif.values, fit.gate.values, strict=True):
                scipy_fit.fit(data.values, *model, "AB", fit.start.values, fit.floor)

        theirs.append(timed(scipy, warm_up=False).warm)
    mean = Timing(ours[0].first, np.mean([timing.warm for timing in ours]))
    peer = "`least_squares` over `odeint`"
    yield Row("`fit_kinetics`, 36 models", mean, peer, np.mean(theirs), 10)


GROUPS = {f.__name__: f for f in (five_nodes, networks, study, fitting)}
