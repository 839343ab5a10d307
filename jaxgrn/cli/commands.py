"""The commands that read no expression data."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jaxgrn as jg

from .console import Seed, say, start_jax


def sweep(
    study: Annotated[Path, Argument(help="A TOML file of Study's arguments.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The store to fill or resume.")
    ] = None,
    seed: Seed = 0,
    estimate: Annotated[
        bool, Option("--estimate", help="Only say how long it will take.")
    ] = False,
    distributed: Annotated[
        bool, Option("--distributed", help="Join the other hosts of a cluster job.")
    ] = False,
) -> None:
    """Run a factorial study of five-node networks."""
    if output is None and not estimate:
        raise ValueError("Name a folder for the result with -o, or pass --estimate.")
    start_jax(distributed)
    plan = jg.Study.from_toml(study)
    if estimate:
        print(plan.estimate())
        return
    jg.sweep(plan, output, seed)
    say(f"Finished {plan}. Open it with jaxgrn.load({str(output)!r}).")


def evaluate(
    edges: Annotated[Path, Argument(help="An edge table, a matrix or a .nc result.")],
    gold: Annotated[Path, Argument(help="The known edges, or a matrix of them.")],
) -> None:
    """Score an edge table against a known network."""
    metrics = jg.evaluate(edges, gold)
    if not isinstance(metrics["aupr"], float):
        raise ValueError(f"{edges} holds many networks. Score them with `jg.evaluate`.")
    for name, value in metrics.items():
        print(f"{name}\t{value:.4f}")


def report(
    result: Annotated[
        Path, Argument(help="An edge table, a saved .nc result or a sweep's store.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")],
) -> None:
    """Write a result as one page to browse, which works offline."""
    jg.report(result, output)
    say(f"Wrote {output}.")


def generate(
    network: Annotated[
        str, Argument(help="A number of genes, a file of edges or an SBML model.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="A new or empty folder.")],
    seed: Seed = 0,
) -> None:
    """Simulate DREAM4's experiments on a known network, and write them as it did."""
    start_jax()
    from ..data.files import check_writable
    from ..networks.suite import check_unused

    check_unused(output)
    # Missing folders are made later, so the place to try is the outermost of them.
    folder = output.expanduser().absolute()
    places = folder / "network.xml", folder, *folder.parents
    check_writable(next(place for place in places if place.parent.exists()))
    source: Any = int(network) if network.isdecimal() else network
    if network.lower().endswith((".xml", ".sbml")):
        source = jg.read_model(network)
    made = jg.benchmark(source, seed=seed)
    made.write(output)
    say(f"Wrote {made.model} and its experiments to {output}.")


def demo(seed: Seed = 0) -> None:
    """Simulate a small network, infer it, and compare with the truth."""
    start_jax()
    from ..demo import run_demo

    run_demo(seed)
