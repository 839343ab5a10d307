"""`jaxgrn demo`: simulate a known network, infer it, and compare."""

from rich import box
from rich.console import Console
from rich.table import Table

import jaxgrn as jg

from .simulation.profiles import PROFILES


def run_demo(seed: int) -> None:
    """Print every edge of a five-gene network by confidence, beside the truth."""
    screen = Console(highlight=False)
    motif = jg.Motif.of("FFFB")
    screen.print(f"Simulating the network {', '.join(motif.edges)} ...")
    y = jg.simulate(
        motif, "OR", ["A", "B"], list(PROFILES), 1, 1, noise=0.05, seed=seed
    )
    data = jg.Expression(
        y.values.reshape(-1, *y.shape[-2:]), y.gene.values, y.time.values
    )

    screen.print(f"Running TIGRESS on {data.describe()} and on 1,000 nulls ...")
    result = jg.confidence(data, jg.Tigress(n_fits=200), n_nulls=1000, seed=seed)

    scores = ["iw", "nw", "es", "ers", "p", "q"]
    table = Table("edge", *scores, "selected", "truth", box=box.SIMPLE_HEAD)
    for edge in jg.edge_table(result).to_dict("records"):
        source, target = edge["source"], edge["target"]
        true = f"{source}->{target}" in motif.edges
        table.add_row(
            f"{source} -> {target}",
            *(f"{edge[score]:.3f}" for score in scores),
            "yes" * edge["selected"],
            "true" if true else "reversed" * (f"{target}->{source}" in motif.edges),
            style="bold" if true else "dim",
        )
    screen.print(table)
    screen.print(
        "iw: inferred weight; nw: its mean in the nulls; es and ers: the share of "
        "nulls whose weight, and rank, it beats; q: false discovery rate.\n"
        "Only the edges that these data can support are selected.\n"
        "Next: jaxgrn infer your_table.tsv -o edges.tsv"
    )
