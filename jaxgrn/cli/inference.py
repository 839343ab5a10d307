"""`jaxgrn infer`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jaxgrn as jg

from .console import Seed, say, start_jax
from .source import Source, reads_data

GeneList = Annotated[Path | None, Option(help="A file of one gene to a line.")]


@reads_data
def infer(
    source: Source,
    output: Annotated[
        Path,
        Option("--output", "-o", help="To write: .tsv, .csv, .xlsx, .graphml or .nc."),
    ],
    method: Annotated[str, Option(help="correlation, genie3, tigress, ...")] = "auto",
    nulls: Annotated[
        int | None, Option(min=1, help="By default 1,000, or fewer if they are costly.")
    ] = None,
    null: Annotated[str, Option(help="permute, series, shift, nudge, pooled")] = "auto",
    regulators: GeneList = None,
    targets: GeneList = None,
    seed: Seed = 0,
    store: Annotated[
        Path | None, Option(help="A folder for checkpoints, to resume from.")
    ] = None,
    format: Annotated[
        str | None, Option(help="scenic or dream; by default, as the output ends.")
    ] = None,
    top: Annotated[
        int | None, Option(min=1, help="Write only this many of the best edges.")
    ] = None,
    save: Annotated[
        Path | None, Option(help="A .nc file to keep the whole result in as well.")
    ] = None,
) -> None:
    """Infer a network, and write its edges with their confidence, best first."""
    from ..data.export import check_output
    from ..data.tables import read_gene_list

    check_output(output, format, top)
    if save is not None:
        check_output(save, "nc")
    source.check_outputs([output, save], [regulators, targets])
    data = source.read(seed)
    lists = [path and read_gene_list(path) for path in (regulators, targets)]
    start_jax()
    result = jg.confidence(
        data,
        method,
        n_nulls=nulls,
        null=null,
        regulators=lists[0],
        targets=lists[1],
        seed=seed,
        store=store,
    )
    _summarise(result)
    if save is not None:
        jg.save(result, save)
    jg.write(result, output, format, top)
    say(f"Wrote {' and '.join(str(path) for path in (output, save) if path)}.")


def _summarise(result: Any) -> None:
    from ..data.naming import count, quoted

    run = result.attrs
    if run["flat_genes"]:
        say(f"Left out genes that do not vary: {quoted(run['flat_genes'])}.")
    say(
        f"Ran {run['method']} against {run['n_nulls']:,} {run['null']!r} nulls, which "
        f"resolve p down to {run['min_p']:.2g}."
    )
    n_edges, n_selected = (
        int(result["iw"].count()),
        int((result["selected"] == 1).sum()),
    )
    say(f"Selected {n_selected:,} of {count(n_edges, 'edge')}.")
