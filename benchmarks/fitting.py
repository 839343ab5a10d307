"""How well `fit_kinetics` and `design_stimulus` work, and how fast the first is.

python benchmarks/fitting.py [recovery] [speed] [design]
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from baselines import odeint, scipy_fit
from measure import in_new_process, row

import jaxgrn as jg

MOTIFS, GATES = list(odeint.MOTIFS), list(odeint.GATES)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def random_case(rng, motif, gate, stimulated):
    """A step response with 5% noise at log-uniform rates, made by SciPy."""
    k = 10 ** rng.uniform(-2, 2, 2)
    levels = odeint.trajectories([(motif, gate, stimulated, *k)], 1e-10, 1e-14)[0]
    noisy = levels * (1 + 0.05 / 3 * rng.normal(size=levels.shape))
    return jg.Expression(noisy, list("ABCDE"), np.arange(21) / 2), k


def recovery(repeats=3):
    """All 36 models on each of the 108 motifs, gates and receiving nodes."""
    rng, cases, rates = np.random.default_rng(0), [], []
    triples = [(m, g, s) for m in MOTIFS for g in GATES for s in ("AB", "A", "B")]
    for seed, (motif, gate, stimulated) in enumerate(triples * repeats):
        data, k = random_case(rng, motif, gate, stimulated)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            fit = jg.fit_kinetics(data, stimulated, seed=seed)
        true = fit.sel(model=f"{motif}/{gate}")
        cases.append((bool(true.plausible), int(fit.plausible.sum())))
        error = np.exp(np.abs(np.log(true.estimate.values / k)))
        covered = (true.low.values <= k) & (k <= true.high.values)
        rates += zip(true.identifiable.values, error, covered, strict=True)
    cases = pd.DataFrame(cases, columns=["kept", "size"])
    rates = pd.DataFrame(rates, columns=["identifiable", "error", "covered"])
    known = rates[rates.identifiable]
    heading(f"{len(cases)} datasets, {len(rates)} rates", "Result", "Goal")
    for label, shares, goal in [
        ("Rates called identifiable", rates.identifiable, ""),
        ("of which within a factor of 1.5", known.error <= 1.5, "100%"),
        ("95% intervals that cover the truth", rates.covered, "85%"),
        ("the same, for identifiable rates", known.covered, "85%"),
        ("True model not ruled out", cases.kept, "90%"),
        ("True model the only one left", cases.kept & (cases["size"] == 1), ""),
        ("No model said to fit", cases["size"] == 0, ""),
    ]:
        row(label, f"{shares.mean():.1%} ({shares.sum()} of {len(shares)})", goal)
    row("Worst factor of an identifiable rate", f"{known.error.max():.2f}", "1.5")
    row("Mean number of models left", f"{cases['size'].mean():.1f}", "")


def _race(n_datasets):
    rng, times, worst = np.random.default_rng(), [], 0
    for _ in range(n_datasets + 1):
        conditions = [str(rng.choice(x)) for x in (MOTIFS, GATES, ["AB", "A", "B"])]
        data, _ = random_case(rng, *conditions)
        clocks = [(time.perf_counter(), time.process_time())]
        fit = jg.fit_kinetics(data, conditions[2])
        clocks.append((time.perf_counter(), time.process_time()))
        if not times:  # This call compiled.
            times.append(np.diff(clocks, axis=0))
            continue
        theirs = [
            scipy_fit.fit(
                data.values, *model, conditions[2], fit.start.values, fit.floor
            )[0]
            for model in zip(fit.motif.values, fit.gate.values, strict=True)
        ]
        clocks.append((time.perf_counter(), time.process_time()))
        times.append(np.diff(clocks, axis=0))
        misses = np.arcsinh(fit.fitted / fit.floor) - np.arcsinh(
            fit.observed / fit.floor
        )
        worst = max(worst, ((misses**2).sum(["sample", "gene"]) / theirs).max().item())
    return times[0][0, 0], np.mean(times[1:], 0), worst


def speed(n_datasets=10):
    """All 36 models from the same 8 starts, each side on one core and in full.

    jaxgrn's time includes its intervals and labelling, which SciPy's does not.
    """
    first, (ours, theirs), worst = in_new_process(_race, n_datasets, cores=1)
    heading("Clock", "jaxgrn", "`least_squares` over `odeint`", "Ratio", "Goal")
    for clock, a, b in zip(("wall", "CPU"), ours, theirs, strict=True):
        goal = "10x" if b / a >= 10 else "10x, MISSED"
        row(clock, f"{a:.2f} s", f"{b:.2f} s", f"{b / a:.1f}x", goal)
    print(f"\nThe first call took {first:.1f} s, with compilation.")
    print(f"No sum of squares of jaxgrn's was over {worst:.4f} times SciPy's.")


def design():
    """Each motif with all six gates, scored on rates drawn at random.

    The standard profiles end at t = 5. So there is also a design that ends there, and
    a plain step that lasts as long as the default design.
    """
    held_out = np.sort(10 ** np.random.default_rng(1).uniform(-2, 2, 16))
    study = jg.Study(
        methods="correlation",
        profiles=jg.Profile([1], [10.0001], name="held"),
        k=held_out,
        noise=0.05,
        intervals="full",
    )
    held = jg.sweep(study, progress=False).ers.sel(source=["A", "B"], target="C")
    held = held.fillna(0).mean(set(held.dims) - {"motif", "stimulated"})
    heading("Motif", "Best standard", "Designed", "Designed, ending at 5", "Held step")
    for motif in MOTIFS:
        cells = []
        for duration in 10, 5:
            found = jg.design_stimulus(
                motif, held_out_k=held_out, duration=duration, progress=False
            )
            ers = found.table.ers["designed"]
            cells.append(f"{ers:.3f} ({found.gain:+.3f}), to {found.stimulated}")
        rival = found.table.drop("designed").iloc[0]
        best = f"{rival.ers:.3f}, `{rival.name}` to {rival.stimulated}"
        row(motif, best, *cells, f"{held.sel(motif=motif).max():.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recovery, speed, design)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from: {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        parts[name]()
