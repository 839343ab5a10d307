"""Test the eight findings of Muldoon et al. 2019, and print the evidence as Markdown.

    python benchmarks/findings.py --store DIR [--full | --quick]

Each finding is a function that measures one method and a function that judges the
table of all five. The rules and their limits are fixed here, not fitted to results.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import jaxgrn as jg
from jaxgrn.analyses.interventions import interventions
from jaxgrn.analyses.landscapes import summaries
from jaxgrn.analyses.robustness import robustness
from jaxgrn.simulation.profiles import PROFILES

K = np.logspace(-2, 2, 17)
NOISE_ENDS = [0.0, 0.5]
# Without --full, the costly methods run these slices, and their corrected defaults
# run the same slices at fewer noise levels, in the main experiment only.
SLICES = {
    "tigress": {"replicates": 1},
    "genie3": {
        "k": np.logspace(-2, 2, 5),
        "noise": NOISE_ENDS,
        "replicates": 1,
        "n_nulls": 20,
    },
}
QUICK = {
    "motifs": ["FF", "FFFB"],
    "gates": ["OR", "AND"],
    "k": K[::8],
    "noise": NOISE_ENDS,
    "n_nulls": 10,
    "replicates": 1,
}
EXPERIMENTS = {
    "main": {},
    "second": {
        "motifs": ["FF", "FFFB"],
        "gates": ["OR", "AND"],
        "stimulated": ["A"],
        "profiles": list(PROFILES),
        "intervals": ["full"],
        "hidden_node": [False, True],
    },
}

INTERVALS = ["full", "first", "second"]
GATE_EDGES = {"source": ["A", "B"], "target": "C"}
PAPER_CROSSINGS = pd.Series({"corr": 0.2, "tigress": 0.4, "genie3": 0.15})
PAPER_BEST_INTERVALS = {"corr": "first", "mider": "full", "genie3": "second"}


def measure_crossing(result):
    edge = result.sel(stimulated="AB", interval="full", noise=0, source="A", target="C")
    points = edge[["iw", "es"]].to_dataframe().dropna()
    # If ES rises with IW, as many weights lie below the crossing as ES lie below 0.5.
    below = ((points.es < 0.5).mean() + (points.es <= 0.5).mean()) / 2
    varies = points.iw.nunique() > 1 and points.es.nunique() > 1
    return {
        "Spearman": stats.spearmanr(points.iw, points.es)[0] if varies else np.nan,
        "share of ES below 0.5": below,
        "crossing": points.iw.quantile(below) if 0 < below < 1 else np.nan,
    }


def judge_crossing(table):
    miss = (table["crossing"][PAPER_CROSSINGS.index] - PAPER_CROSSINGS).abs()
    return {
        "Spearman correlation of IW and ES above 0.3": table["Spearman"] > 0.3,
        "Crossing within 0.05 of the paper's": miss <= 0.05,
    }


def measure_intervals(result):
    table = summaries(result.sel(noise=0, **GATE_EDGES))
    figure = table.query("gate == 'OR' and stimulated == 'AB'")
    return {
        **figure.groupby("interval").ers_mean.mean()[INTERVALS],
        **table.groupby("interval").ers_mean.mean()[INTERVALS].add_suffix(", all"),
    }


def judge_intervals(table):
    def is_best(suffix):
        means = table[[interval + suffix for interval in INTERVALS]]
        return pd.Series(
            {
                method: _leads(means.loc[method], interval + suffix)
                for method, interval in PAPER_BEST_INTERVALS.items()
            }
        )

    return {
        "The paper's interval is best with the OR gate and AB": is_best(""),
        "It is best over all gates and stimulated nodes": is_best(", all"),
    }


def measure_stimulus(result):
    table = summaries(result.sel(noise=0, stimulated=["A", "B"], **GATE_EDGES))
    table["own"] = np.where(table.source == table.stimulated, "own", "other")
    landscape = ["interval", "motif", "gate", "stimulated"]
    pairs = table.pivot(index=landscape, columns="own", values="ers_mean").dropna()
    other_wins = (pairs["other"] > pairs["own"]).groupby("interval")
    return {"landscapes": other_wins.size()["full"], **other_wins.mean()[INTERVALS]}


def judge_stimulus(table):
    return {
        "In 80% of landscapes or more on the full interval": table["full"] >= 0.8,
        "In most landscapes on every interval": table[INTERVALS].min(axis=1) > 0.5,
    }


def measure_null_weights(result):
    table = summaries(result.sel(noise=0, **GATE_EDGES))
    return dict(table.groupby("interval").nw_mean.mean()[INTERVALS])


def judge_null_weights(table):
    mider = table.loc[["mider"]]
    halves = mider[["first", "second"]].min(axis=1)
    return {"Both halves above twice the full interval": halves > 2 * mider["full"]}


def measure_noise(result):
    table = summaries(result.sel(**GATE_EDGES))
    landscape = ["motif", "gate", "stimulated", "interval", "source"]
    ers = table.pivot(index=landscape, columns="noise", values="ers_mean")
    return {
        **(ers - 0.5).abs().mean().rename("distance {:g}".format),
        **table.groupby("noise").ers_speckling.mean().rename("speckling {:g}".format),
        "shift": (ers[0.5] - ers[0.0]).abs().mean(),
    }


def judge_noise(table):
    return {
        "ERS is nearer 0.5 at noise 0.5": table["distance 0.5"] < table["distance 0"],
        "Speckling is higher at noise 0.5": table["speckling 0.5"]
        > table["speckling 0"],
        "The smallest shift": pd.Series({"genie3": _leads(-table["shift"], "genie3")}),
    }


def measure_robustness(result):
    clean = result.sel(noise=0, interval="full")
    both = robustness(clean, "kinetics").merge(
        robustness(clean, "topology"),
        on=["motif", "gate", "stimulated", "source", "target"],
        suffixes=(" kinetic", " topological"),
    )
    means = both.filter(like="_std").mean()
    return {
        "landscapes": len(both.groupby(["motif", "gate", "stimulated"])),
        **means.rename(lambda name: name.replace("_std", "")),
    }


def judge_robustness(table):
    def alike(score):
        kinetic, topological = table[f"{score} kinetic"], table[f"{score} topological"]
        return (kinetic <= 2 * topological) & (topological <= 2 * kinetic)

    return {
        "Within a factor of 2 for ERS": alike("ers"),
        "Within a factor of 2 for IW": alike("iw"),
    }


def measure_interventions(result):
    gate_edges = result.sel(**GATE_EDGES)
    ers, iw = (interventions(gate_edges, score=score) for score in ("ers", "iw"))
    helped = ers.query("source == 'A'").set_index("profile").profile_effect > 0

    weights = result.iw.sel(profile="step", hidden_node=True).compute()
    wanted = weights.sel(source="HN", target="A", drop=True)
    rivals = [
        weights.sel(source="HN", drop=True).drop_sel(target="A"),
        weights.sel(target="HN", drop=True),
    ]
    margins = np.concatenate([(wanted - rival).values.ravel() for rival in rivals])
    return {
        "IW change": iw.hidden_node_effect.abs().mean(),
        "ERS change": ers.hidden_node_effect.abs().mean(),
        "HN->A IW": float(wanted.mean()),
        "HN->A wins": (np.nanmean(np.sign(margins)) + 1) / 2,
        **helped.groupby("profile").mean(),
    }


def judge_interventions(table):
    corr = table.loc[["corr"]]
    helped = table.filter(items=list(PROFILES)).mean()
    return {
        "The hidden node changes IW by under 0.01": corr["IW change"] < 0.01,
        "The hidden node changes ERS by under 0.01": corr["ERS change"] < 0.01,
        "HN->A wins most often": pd.Series(
            {"banjo": _leads(table["HN->A wins"], "banjo")}
        ),
        "`ramp_up` helps most often": pd.Series(
            {"methods pooled": _leads(helped, "ramp_up")}
        ),
    }


def measure_rules(result):
    table = jg.analyses.compare_rules(result).query("not by_weight").set_index("rule")
    loose, strict = table.loc["es"], table.loc["elbow_ers"]
    return {
        "networks": loose.networks,
        "sensitivity gain": loose.sensitivity_change,
        "p of sensitivity": loose.sensitivity_p_higher,
        "specificity gain": strict.specificity_change,
        "p of specificity": strict.specificity_p_higher,
        **table.f1.add_prefix("F1 "),
    }


def judge_rules(table):
    return {
        "ES > 0.5 raises sensitivity, p < 0.05": table["p of sensitivity"] < 0.05,
        "Adding ERS > 0.5 raises specificity, p < 0.05": table["p of specificity"]
        < 0.05,
    }


def _leads(values, label):
    return values[label] > values.drop(label).max()


class Finding(NamedTuple):
    claim: str
    numbers: str
    measure: Callable
    judge: Callable
    experiment: str = "main"


FINDINGS = [
    Finding(
        "ES rises with IW, and crosses 0.5 near 0.15 (forest), 0.2 (correlation) and "
        "0.4 (regression)",
        "A->C in every network; AB stimulated, full interval, no noise.",
        measure_crossing,
        judge_crossing,
    ),
    Finding(
        "The best interval is the first for correlation, the second for the forest "
        "and the full one for MIDER",
        "Mean ERS of the gate edges without noise: with the OR gate and AB stimulated, "
        "then over all gates and stimulated nodes.",
        measure_intervals,
        judge_intervals,
    ),
    Finding(
        "The gate edge from the unstimulated node has the higher confidence",
        "Share of landscapes in which it has the higher mean ERS; no noise.",
        measure_stimulus,
        judge_stimulus,
    ),
    Finding(
        "MIDER's null weights are high on half intervals",
        "Mean NW of the gate edges; no noise.",
        measure_null_weights,
        judge_null_weights,
    ),
    Finding(
        "With noise, confidence tends to 0.5 and speckling rises; the forest is least "
        "affected",
        "Gate edges, by noise level: the distance of a landscape's mean ERS from 0.5, "
        "and its speckling (comparable only on the same k grid). The shift is how far "
        "that mean moves between noise 0 and 0.5.",
        measure_noise,
        judge_noise,
    ),
    Finding(
        "Kinetic and topological variation have effects of like size",
        "Mean standard deviation over all edges, in the landscapes that have twins in "
        "another motif; full interval, no noise.",
        measure_robustness,
        judge_robustness,
    ),
    Finding(
        "The hidden node leaves correlation unchanged; the dynamic Bayesian method "
        "finds HN->A best; `ramp_up` helps most often",
        "Over all noise levels run: the mean absolute change that the hidden node "
        "makes to a gate edge's landscape; the weight of HN->A under `step`, and the "
        "share of the other HN edges that it outweighs, a tie counting one half; the "
        "share of landscapes in which each profile raises the ERS of A->C.",
        measure_interventions,
        judge_interventions,
        experiment="second",
    ),
    Finding(
        "ES > 0.5 raises sensitivity over the elbow, and the elbow with ERS > 0.5 "
        "raises specificity",
        "Mean gains over the elbow in all five-node networks, and each rule's mean F1.",
        measure_rules,
        judge_rules,
    ),
]


def measured(finding, results):
    """A row per method. Its missing numbers are NA, so rules on them stay undecided."""
    rows = {name: finding.measure(result) for name, result in results.items()}
    return pd.DataFrame.from_dict(rows, orient="index").astype("Float64")


def verdict(holds):
    """Put into words whether a rule holds, given that for each method."""
    holds = holds.astype("boolean")
    if holds.isna().all():
        return "undecided"
    words = holds.map({True: "yes", False: "no"}).fillna("undecided")
    detail = "; ".join(
        f"{word}: {', '.join(group.index)}" for word, group in words.groupby(words)
    )
    if words.eq("yes").all():
        return f"**reproduces** ({detail})"
    return f"**{'in part' if holds.any() else 'does not reproduce'}** ({detail})"


def report(finding, paper, corrected):
    """One finding as Markdown, given a Dataset per method for both sets of methods."""
    ours = measured(finding, paper)
    defaults = measured(finding, paper | corrected)
    # A change must come from the method, not from its having run fewer noise levels.
    matched = {
        name: paper[name].sel(noise=result.noise.values)
        for name, result in corrected.items()
        if result.noise.size < paper[name].noise.size
    }
    like_for_like = ours.copy()
    like_for_like.update(measured(finding, matched))
    before, after = finding.judge(like_for_like), finding.judge(defaults)
    verdicts = {
        rule: {
            "paper's methods": verdict(holds),
            "corrected defaults": verdict(after[rule]),
            "changed": "no" if verdict(before[rule]) == verdict(after[rule]) else "yes",
        }
        for rule, holds in finding.judge(ours).items()
    }
    numbers = pd.concat([ours, defaults.loc[list(corrected)].rename("{}*".format)])
    return "\n\n".join(
        [
            finding.numbers,
            markdown(numbers.map(number), "method"),
            markdown(pd.DataFrame.from_dict(verdicts, orient="index"), "rule"),
        ]
    )


def number(value):
    return "-" if pd.isna(value) else f"{value:.3f}".removesuffix(".000")


def markdown(table, corner):
    rows = [[corner, *table], ["---"] * (1 + table.shape[1]), *table.itertuples()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def grid(name, corrected, scale):
    """The arguments in which a method's study departs from the whole experiment."""
    if scale == "quick":
        return QUICK
    if scale == "full" or name not in SLICES:
        return {}
    return SLICES[name] | ({"noise": NOISE_ENDS} if corrected else {})


def describe(settings):
    return "; ".join(
        f"{key} = "
        + ", ".join(f"{x:g}" if isinstance(x, float) else str(x) for x in np.ravel(v))
        for key, v in settings.items()
    )


def sweep_all(methods, corrected, experiment, scale, store):
    """A Dataset per method, since their grids differ."""
    results = {}
    for name, method in methods.items():
        settings = grid(name, corrected, scale)
        # Named after the grid, so that --full reuses the sweeps that were whole.
        version = "corrected" if corrected else "paper"
        folder = f"{experiment}-{name}-{version}-{scale if settings else 'full'}"
        print(f"Sweeping {folder}", file=sys.stderr)
        study = jg.Study(methods={name: method}, **EXPERIMENTS[experiment] | settings)
        results[name] = jg.sweep(study, store=store / folder, seed=0)
    return results


def run(store, scale):
    paper = jg.paper_methods()
    corrected = {
        "tigress": jg.Tigress(),
        "mider": jg.Mider(),
        "genie3": jg.Genie3(),
        "banjo": jg.Dbn(),
    }
    grids = {name: grid(name, False, scale) for name in paper}
    grids |= {f"{name}*": grid(name, True, scale) for name in corrected}
    slices = pd.Series({name: describe(x) or "none" for name, x in grids.items()})
    print("## Grids\n\nA star marks a corrected default. Correlation needs none.\n")
    print(markdown(slices.to_frame("departures from the full grid"), "method"))
    results = {}
    for place, finding in enumerate(FINDINGS, start=1):
        if (experiment := finding.experiment) not in results:
            again = {
                name: method
                for name, method in corrected.items()
                if experiment == "main" or scale != "sliced" or name not in SLICES
            }
            results[experiment] = (
                sweep_all(paper, False, experiment, scale, store),
                sweep_all(again, True, experiment, scale, store),
            )
        evidence = report(finding, *results[experiment])
        print(f"\n## {place}. {finding.claim}\n\n{evidence}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--store", type=Path, help="keep and resume the sweeps here")
    scales = parser.add_mutually_exclusive_group()
    for scale, purpose in [
        ("full", "every method on the full grid, for a GPU"),
        ("quick", "a tiny grid, to check this script"),
    ]:
        scales.add_argument(
            f"--{scale}", dest="scale", action="store_const", const=scale, help=purpose
        )
    options = parser.parse_args()
    # On disk even without --store: together, the results are several gigabytes.
    with tempfile.TemporaryDirectory() as scratch:
        store = options.store or Path(scratch)
        store.mkdir(parents=True, exist_ok=True)
        run(store, options.scale or "sliced")


if __name__ == "__main__":
    main()
