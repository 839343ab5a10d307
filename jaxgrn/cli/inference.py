"""The commands that infer a network from data."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jaxgrn as jg

from .console import Seed, say, start_jax
from .source import Source, reads_data

GeneList = Annotated[Path | None, Option(help="A file of one gene to a line.")]
Normalize = Annotated[
    str, Option(help="counts or none; by default, counts are recognised.")
]
Covariates = Annotated[
    str, Option(help="Labels to correct for: a,b, or auto,a, or none.")
]
Output = Annotated[
    Path, Option("--output", "-o", help="To write: .tsv, .csv, .xlsx, .graphml or .nc.")
]
Format = Annotated[
    str | None, Option(help="scenic or dream; by default, as the output ends.")
]
Top = Annotated[
    int | None, Option(min=1, help="Write only this many of the best edges.")
]
Save = Annotated[
    Path | None, Option(help="A .nc file to keep the whole result in as well.")
]


@reads_data
def infer(
    source: Source,
    output: Output,
    method: Annotated[str, Option(help="correlation, genie3, tigress, ...")] = "auto",
    nulls: Annotated[
        int | None, Option(min=1, help="By default 1,000, or fewer if they are costly.")
    ] = None,
    null: Annotated[str, Option(help="permute, series, pooled, ...")] = "auto",
    regulators: GeneList = None,
    targets: GeneList = None,
    normalize: Normalize = "auto",
    covariates: Covariates = "auto",
    seed: Seed = 0,
    store: Annotated[
        Path | None, Option(help="A folder for checkpoints, to resume from.")
    ] = None,
    format: Format = None,
    top: Top = None,
    save: Save = None,
) -> None:
    """Infer a network, and write its edges with their confidence, best first."""
    from ..data.export import check_output

    write = _writer(output, format, top, save)
    source.check_outputs([output, save, store], [regulators, targets])
    data = source.read(seed, regulators)
    check_output(output, format, genes=data.genes)
    start_jax()
    result = jg.confidence(
        data,
        method,
        n_nulls=nulls,
        null=null,
        regulators=regulators,
        targets=targets,
        normalize=normalize,
        covariates=_names(covariates),
        seed=seed,
        store=store,
    )
    _summarise(result)
    write(result)


@reads_data
def sparsity(
    source: Source,
    output: Output,
    method: Annotated[str, Option(help="lasso, ridge, reversed_genie3, ...")] = "auto",
    criterion: Annotated[str, Option(help="grnic or agreement")] = "auto",
    normalize: Normalize = "auto",
    covariates: Covariates = "auto",
    seed: Seed = 0,
    format: Format = None,
    save: Save = None,
) -> None:
    """Choose one network from a perturbation screen, and write its edges."""
    from ..data.export import check_output

    write = _writer(output, format, None, save)
    source.check_outputs([output, save])
    data = source.read(seed)
    check_output(output, format, genes=data.genes)
    start_jax()
    result = jg.select_sparsity(
        data,
        method,
        criterion=criterion,
        normalize=normalize,
        covariates=_names(covariates),
        seed=seed,
    )
    chosen = result.isel(candidate=result.attrs["chosen"])
    say(
        f"Of {result.sizes['candidate']:,} networks from {result.attrs['method']}, "
        f"{result.attrs['criterion']} chose one of {int(chosen['links']):,} links, "
        f"{float(chosen['links_per_gene']):.2f} to a gene."
    )
    write(result)


def _names(listed: str) -> list[str]:
    return list(filter(None, map(str.strip, listed.split(","))))


def _writer(
    output: Path, format: str | None, top: int | None, save: Path | None
) -> Callable[[Any], None]:
    """Check the outputs now, and give the function that writes a result to them."""
    from ..data.export import check_output

    check_output(output, format, top)
    if save is not None:
        check_output(save, "nc")

    def write(result: Any) -> None:
        if save is not None:
            jg.save(result, save)
        jg.write(result, output, format, top)
        say(f"Wrote {' and '.join(str(path) for path in (output, save) if path)}.")

    return write


def _summarise(result: Any) -> None:
    from ..core.naming import count, quoted
    from ..data.edges import in_network

    run = result.attrs
    if run["flat_genes"]:
        say(f"Left out genes that do not vary: {quoted(run['flat_genes'])}.")
    limit = f", which resolve p down to {run['min_p']:.2g}" if run["min_p"] else ""
    nulls = count(run["n_nulls"], f"{run['null']!r} null")
    # Only this method takes settings from the data.
    method = run["method_settings" if run["method"] == "mixed" else "method"]
    say(f"Ran {method} against {nulls}{limit}.")
    n_edges, n_selected = int(result["iw"].count()), int(in_network(result).sum())
    say(f"Selected {n_selected:,} of {count(n_edges, 'edge')}.")
