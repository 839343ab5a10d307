"""The experiment of Secilmis et al. 2022, figures 2 and 3, printed as Markdown.

    python benchmarks/sparsity.py

With $JAXGRN_DATA it also runs GeneNetWeaver's E. coli networks and the K562 screen.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from findings import markdown
from scipy import stats

import jaxgrn as jg

METHODS = {
    "LASSO": "lasso",
    "ridge": "ridge",
    "least squares": "least_squares",
    "GENIE3": jg.Reversed(jg.Genie3(100)),
}


def f1(links, truth):
    return 2 * (links & truth).sum((-2, -1)) / (links.sum((-2, -1)) + truth.sum())


def choices(result, truth):
    """Each selector's F1 as a share of the best candidate's, and its links per gene."""
    scores, density = f1(result.candidates.values, truth), result.links_per_gene.values
    picks = {
        "GRNIC": result.grnic.values.argmin(),
        "agreement": result.chosen,
        "1 link": np.abs(density - 1).argmin(),
        "2 links": np.abs(density - 2).argmin(),
    }
    return (
        {"best F1": scores.max()}
        | {name: scores[pick] / scores.max() for name, pick in picks.items()}
        | {"random": scores.mean() / scores.max()}
        | {"links: best": density[scores.argmax()], "GRNIC's": density[picks["GRNIC"]]}
    )


def plain_z_score(data):
    """Each mean response against its gene's spread over all knockdowns, at FDR 0.05."""
    means = data.values.reshape(3, -1, len(data.genes)).mean(0)
    others = np.ma.masked_array(means, np.eye(len(means)))
    p = 2 * stats.norm.sf(np.abs((others - others.mean(0)) / others.std(0)).filled(0))
    return stats.false_discovery_control(p, axis=None).reshape(p.shape) <= 0.05


def experiment(title, models):
    picks, tests, densities = [], [], []
    for seed, model in enumerate(models):
        truth = (model.truth.values != 0) & ~np.eye(len(model.genes), dtype=bool)
        densities.append(truth.sum() / len(truth))
        states = model.steady_states("knockdown"), model.steady_states()
        for snr in 0.01, 0.1:
            data = jg.fold_changes(*states, replicates=3, snr=snr, seed=seed)
            for name, method in METHODS.items():
                result = jg.select_sparsity(data, method, progress=False)
                picks.append({"row": f"{name}, {snr}"} | choices(result, truth))
            networks = {
                name: jg.confidence(data, method, n_nulls=1).selected.values
                for name, method in [
                    ("`Knockdown`", jg.Knockdown()),
                    ("without pruning", jg.Knockdown(prune=False)),
                ]
            } | {"plain z-score": plain_z_score(data)}
            tests.append({"row": snr} | {k: f1(x, truth) for k, x in networks.items()})
    print(f"### {title}: {len(models)}, of {np.mean(densities):.2f} links per gene\n")
    for rows, corner in (picks, "Method, SNR"), (tests, "F1 at SNR"):
        means = pd.DataFrame(rows).groupby("row", sort=False).mean()
        print(markdown(means.map("{:.2f}".format), corner), "\n", flush=True)


def k562(folder):
    data = jg.read(
        folder / "Y_bulk_k562.mat", design=folder / "P_bulk_k562.mat", effect="lower"
    )
    accepted = jg.confidence(data, n_nulls=100).selected
    print(
        f"### K562: {data.describe()}\n\n`Knockdown` selects {int(accepted.sum())}.\n"
    )
    rows = {}
    for name, method in METHODS.items():
        result = jg.select_sparsity(data, method, criterion="grnic", progress=False)
        shared = int((result.selected & accepted).sum())
        rows[name] = {"GRNIC's links": int(result.selected.sum()), "shared": shared}
    print(markdown(pd.DataFrame(rows).T, "Method"))


if __name__ == "__main__":
    experiment("Generated networks", [jg.random_model(100, seed=s) for s in range(5)])
    if folder := os.environ.get("JAXGRN_DATA"):
        paths = sorted(Path(folder).glob("gnw/ecoli100/*.xml"))
        experiment("E. coli networks", list(map(jg.read_model, paths)))
        k562(Path(folder, "genespider2_perturbation"))
