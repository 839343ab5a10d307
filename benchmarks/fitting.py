"""How well `fit_kinetics` and `design_stimulus` work.

python benchmarks/fitting.py [recovery] [design]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from baselines import odeint
from jobs.simulation import random_case
from measure import row

import jaxgrn as jg

MOTIFS, GATES = list(odeint.MOTIFS), list(odeint.GATES)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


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
    parts = {part.__name__: part for part in (recovery, design)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from: {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        parts[name]()
