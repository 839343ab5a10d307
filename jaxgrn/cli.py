"""The `jaxgrn` command. JAX is imported only once there is work for it."""

import os
import re
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
import typer
from typer import Argument, Option

import jaxgrn as jg

app = typer.Typer(
    help="Which edges of an inferred gene regulatory network can you trust?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_INTERRUPTED = 130
Seed = Annotated[int, Option(min=0, help="Fixes the result.")]


@app.command()
def infer(
    file: Annotated[Path, Argument(help="An expression table: CSV, TSV or DREAM.")],
    output: Annotated[Path, Option("--output", "-o", help="The edge table to write.")],
    method: Annotated[str, Option(help="correlation, genie3, tigress, ...")] = "auto",
    nulls: Annotated[
        int | None, Option(min=1, help="By default 1,000, or fewer if they are costly.")
    ] = None,
    null: Annotated[str, Option(help="permute, series, shift, nudge, pooled")] = "auto",
    regulators: Annotated[Path | None, Option(help="One gene to a line.")] = None,
    targets: Annotated[Path | None, Option(help="One gene to a line.")] = None,
    seed: Seed = 0,
    store: Annotated[
        Path | None, Option(help="A folder for checkpoints, to resume from.")
    ] = None,
    genes_in: Annotated[
        Literal["rows", "columns"] | None, Option(help="If the labels do not show it.")
    ] = None,
    header: Annotated[
        bool | None, Option(help="Whether a first row of numbers holds gene names.")
    ] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark, if unclear.")] = None,
) -> None:
    """Infer a network, and write every edge with its confidence, best first."""
    from .data.edges import write_edges
    from .data.files import check_writable
    from .data.tables import read_gene_list

    check_writable(output)
    for given in filter(None, (file, regulators, targets)):
        if output.exists() and given.exists() and output.samefile(given):
            raise ValueError(f"{output} is an input. Write the edges to another file.")
    data = jg.read(file, genes_in=genes_in, header=header, decimal=decimal)
    _say(f"Read {data.describe()}.")
    _start_jax()
    result = jg.confidence(
        data,
        method,
        n_nulls=nulls,
        null=null,
        regulators=regulators and read_gene_list(regulators),
        targets=targets and read_gene_list(targets),
        seed=seed,
        store=store,
    )
    table = jg.edge_table(result)
    write_edges(table, output)
    _summarise(result)
    _say(f"Wrote {len(table):,} edges to {output}; {table.selected.sum():,} selected.")


@app.command()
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
    _start_jax(distributed)
    design = jg.Study.from_toml(study)
    if estimate:
        print(design.estimate())
        return
    jg.sweep(design, output, seed)
    _say(f"Finished {design}. Open it with xarray.open_zarr({str(output)!r}).")


@app.command()
def evaluate(
    edges: Annotated[Path, Argument(help="An edge table, ranked by its weights.")],
    gold: Annotated[Path, Argument(help="A DREAM or BEELINE gold standard.")],
) -> None:
    """Score an edge table against a known network."""
    for name, value in jg.evaluate(edges, gold).items():
        print(f"{name}\t{value:.4f}")


@app.command()
def demo(seed: Seed = 0) -> None:
    """Simulate a small network, infer it, and compare with the truth."""
    _start_jax()
    from .demo import run_demo

    run_demo(seed)


def _summarise(result: Any) -> None:
    from .data.naming import quoted

    run = result.attrs
    if run["flat_genes"]:
        _say(f"Left out genes that do not vary: {quoted(run['flat_genes'])}.")
    _say(
        f"Ran {run['method']} against {run['n_nulls']:,} {run['null']!r} nulls, which "
        f"resolve p down to {run['min_p']:.2g}."
    )


def _start_jax(distributed: bool = False) -> None:
    """Keep compiled kernels between commands, unless the user has arranged that."""
    import jax

    if distributed:
        jax.distributed.initialize()
    if not jax.config.values["jax_compilation_cache_dir"]:
        cache = platformdirs.user_cache_dir("jaxgrn")
        jax.config.update("jax_compilation_cache_dir", cache)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def _say(message: object) -> None:
    print(message, file=sys.stderr)


def _in_flags(message: object) -> str:
    """Respell the Python arguments that a message recommends as options."""
    text = re.sub(r"\b(genes_in|decimal|null)='([^']*)'", r"--\1 \2", str(message))
    text = text.replace("--genes_in", "--genes-in").replace("header=True", "--header")
    return re.sub(r"header=False|(?<=--header or )False", "--no-header", text)


def main() -> None:
    """Run the command line, reporting bad input as one message."""
    warnings.formatwarning = lambda message, *_, **__: f"Note: {_in_flags(message)}\n"
    try:
        app(prog_name="jaxgrn")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:  # A normal exit would wait for running kernels.
            os._exit(_INTERRUPTED)
        raise
    except (ValueError, MemoryError, OSError) as error:
        sys.exit(f"Error: {_in_flags(error)}")
