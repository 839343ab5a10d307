"""Accuracy on public data with known networks, printed as Markdown.

JAXGRN_DATA=... python benchmarks/accuracy.py [methods] [screens] [rules]
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from baselines import forests
from findings import markdown, number

import jaxgrn as jg
from jaxgrn.data.tables import read_gene_list

DATA = Path(os.environ["JAXGRN_DATA"])
IRMA = "CBF1>GAL4 GAL4>SWI5 SWI5>CBF1 SWI5>GAL80 SWI5>ASH1 ASH1>CBF1"
SOS_GENES = ["uvrD", "lexA", "umuD", "recA", "uvrA", "uvrY", "ruvA", "polB"]
SOS = "recA>lexA lexA>uvrD lexA>umuD lexA>uvrA lexA>uvrY lexA>ruvA lexA>polB"
RULES = {"q <= 0.05": {"q": 0.05}, "q <= 0.2": {"q": 0.2}} | {
    rule: {"rule": rule} for rule in ("elbow", "elbow_ers", "es", "ers", "es_ers")
}


def dream(folder, kind):
    """Each network's data and the path of its gold standard."""
    for path in sorted(DATA.glob(f"{folder}/*_{kind}.tsv")):
        network = path.stem.split("_")[2]
        golds = path.parent.glob(f"*_{network}[._]*tsv")
        gold = min(x for x in golds if "goldstandard" in x.name.lower())
        yield jg.read(path, design="diagonal" if "knock" in kind else None), gold


def listed(edges, genes):
    truth = xr.DataArray(0, [list(genes)] * 2, ["source", "target"])
    for source, target in (edge.split(">") for edge in edges.split()):
        truth.loc[source, target] = 1
    return truth


def irma(switch, variables):
    genes = ["SWI5", "CBF1", "GAL4", "GAL80", "ASH1"]
    path = DATA / f"irma/data_samples_irma_S{switch}Dct.mat"
    cycles = jg.read(path, variable=variables, genes=genes)
    return jg.Expression(2.0**-cycles.values, genes, cycles.times), listed(IRMA, genes)


def stress(condition):
    data = jg.read(condition, series=3)
    logs = jg.Expression(np.log2(data.values), data.genes, data.times)
    folder = condition.parent
    regulators = read_gene_list(folder / "TF_from_gold.txt")
    return logs, folder / "integrated_gold_network.txt", regulators


def collections():
    sos = jg.read(DATA / "ecoli_sos/data_samples_SOS.mat", genes=SOS_GENES)
    cells, gsd = (
        DATA / "beeline_gsd" / x for x in ("ExpressionData", "GroundTruthNetwork")
    )
    conditions = [x for x in DATA.glob("ecoli_stress/*") if "gold" not in x.name]
    return {
        "DREAM4 10, series": dream("dream4_size10", "timeseries"),
        "DREAM4 100, series": dream("dream4_size100", "timeseries"),
        "DREAM4 100, multifactorial": dream(
            "dream4_size100_multifactorial", "multifactorial"
        ),
        "IRMA, on and off": [irma("On", "a*"), irma("Off", "b*")],
        "E. coli SOS": [(sos, listed(SOS, SOS_GENES))],
        "E. coli stress": map(stress, sorted(conditions)),
        "BEELINE GSD": [(jg.read(f"{cells}.csv"), f"{gsd}.csv")],
    }


def peer(data, regulators):
    """dynGENIE3 or scenic-rs, with 1,000 trees or, where those take long, fewer."""
    columns = pd.Index(data.genes).get_indexer(regulators)
    if data.times is None:
        weights = forests.scenic_weights(data.values, columns, 1000)
    else:
        n_trees = (
            1000 if len(data.genes) <= 10 else 100 if len(data.genes) <= 100 else 20
        )
        weights = forests.dyngenie3_weights(data.values, data.times, columns, n_trees)
    return xr.DataArray(weights, [regulators, list(data.genes)], ["source", "target"])


def methods():
    rows = {}
    for name, cases in collections().items():
        found = []
        for data, truth, *regulators in cases:
            regulators = regulators[0] if regulators else list(data.genes)
            jg.infer(data, regulators=regulators, progress=False)
            start = time.perf_counter()
            ours = jg.infer(data, regulators=regulators, progress=False)
            middle = time.perf_counter()
            theirs = peer(data, regulators)
            seconds = {
                "auto, s": middle - start,
                "peer, s": time.perf_counter() - middle,
            }
            weights = {"auto": ours, "peer": theirs, "chance": xr.ones_like(ours) / 2}
            scores = {k: jg.evaluate(w, truth)["aupr"] for k, w in weights.items()}
            found.append(scores | seconds)
        rows[name] = {"sets": len(found), **pd.DataFrame(found).mean()}
    return pd.DataFrame(rows).T


def screens():
    rows = {}
    for size in 10, 100:
        for kind in "knockouts", "knockdowns":
            found = []
            for data, truth in dream(f"dream4_size{size}", kind):
                z = np.abs(data.values - data.values.mean(0)) / data.values.std(0)
                weights = {"auto": jg.infer(data), "z-score": z}
                found.append(
                    {k: jg.evaluate(w, truth)["aupr"] for k, w in weights.items()}
                )
            rows[f"DREAM4 {size}, {kind}"] = pd.DataFrame(found).mean()
    return pd.DataFrame(rows).T


def rules():
    """F1 and, in brackets, the edges chosen, under `auto` with 1,000 nulls."""
    groups = dict(list(collections().items())[:3])
    groups["DREAM4 100, knockouts"] = dream("dream4_size100", "knockouts")
    noise = np.random.default_rng(0).normal(size=(3, 100, 100))
    groups["Unrelated genes"] = [(x, None) for x in noise]
    rows = {}
    for name, cases in groups.items():
        found = []
        for data, truth in cases:
            result = jg.confidence(data, n_nulls=1000, progress=False)
            chosen = [jg.select(result, **rule) for rule in RULES.values()]
            found.append(
                [(jg.evaluate(x, truth)["f1"] if truth else 0, x.sum()) for x in chosen]
            )
        cells = (f"{f1:.2f} ({size:,.0f})" for f1, size in np.mean(found, 0))
        rows[name] = dict(zip(RULES, cells, strict=True))
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tables = {table.__name__: table for table in (methods, screens, rules)}
    for name in sys.argv[1:] or tables:
        table = tables[name]()
        print(markdown(table if name == "rules" else table.map(number), "Data"), "\n")
