"""The data file and the options for reading it, declared once for every command."""

import functools
import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import jaxgrn as jg

from .console import say


def _file(help: str) -> Any:
    return Option(help=help, rich_help_panel="Reading the file")


def _time(help: str) -> Any:
    return Option(help=help, rich_help_panel="Time series")


def _screen(help: str) -> Any:
    return Option(help=help, rich_help_panel="Perturbation screens")


@dataclass(frozen=True)
class Source:
    """The arguments of `jg.read`, as the command line spells them."""

    file: Annotated[
        Path,
        Argument(help="Expression data: a table, a workbook, cells or arrays."),
    ]
    obs: Annotated[
        Path | None, _file("A sample sheet, with a row for each sample.")
    ] = None
    genes_in: Annotated[
        Literal["rows", "columns"] | None, _file("If the data does not show it.")
    ] = None
    header: Annotated[
        bool | None, _file("Whether a first row of numbers holds gene names.")
    ] = None
    decimal: Annotated[str | None, _file("The decimal mark, if unclear.")] = None
    sheet: Annotated[str | None, _file("The name of an Excel sheet.")] = None
    variable: Annotated[
        str | None,
        _file("The variable, layer or column of values. 'a,b' and 'a*' are series."),
    ] = None
    ignore: Annotated[str | None, _file("Columns to leave out: a,b.")] = None
    keep: Annotated[
        str | None, _file("Samples or genes that look like annotation: a,b.")
    ] = None
    genes: Annotated[str | None, _file("Gene names: a,b,c, a file or a variable.")] = (
        None
    )
    missing: Annotated[
        Literal["drop_genes", "drop_samples", "interpolate"] | None,
        _file("What to do about missing values."),
    ] = None
    times: Annotated[
        str | None, _time("A column, a variable, 0,10,20, 'labels' or 'none'.")
    ] = None
    series: Annotated[
        str | None, _time("How many series, their lengths (8,8,7), or columns (a,b).")
    ] = None
    pseudotime: Annotated[
        str | None, _time("A column, or BEELINE's PseudoTime file.")
    ] = None
    design: Annotated[
        str | None,
        _screen(
            "The perturbed genes: a column, file or variable, 'labels', 'diagonal' or "
            "'none'."
        ),
    ] = None
    effect: Annotated[
        Literal["lower", "raise"] | None, _screen("What is done to a perturbed gene.")
    ] = None
    wild_type: Annotated[
        str | None, _screen("A file or variable of levels to take fold changes over.")
    ] = None
    replicates: Annotated[int, _screen("For benchmarks: copies of each sample.")] = 1
    snr: Annotated[
        float | None,
        _screen("For benchmarks: add noise at this signal-to-noise ratio."),
    ] = None

    def read(self, seed: int = 0, regulators: Any = None) -> Any:
        """Read the data, and say what it is. `regulators` help to find the genes."""
        options = asdict(self)
        path = options.pop("file")
        options |= {
            "variable": _listed(self.variable),
            "ignore": _listed(self.ignore),
            "keep": _listed(self.keep),
            "genes": _listed(self.genes),
            "times": _listed(self.times, float),
            "series": _listed(self.series, int),
        }
        data = jg.read(path, **options, regulators=regulators, seed=seed)
        say(f"Read {data.describe()}.")
        return data

    def check_outputs(
        self, outputs: Iterable[Path | None], other_inputs: Iterable[Path | None] = ()
    ) -> None:
        """Raise `ValueError` if an output would replace an input or another output."""
        inputs = [self.file, self.obs, self.genes, self.pseudotime]
        inputs += [self.design, self.wild_type]
        files = [Path(name).expanduser() for name in (*inputs, *other_inputs) if name]
        targets = [output.expanduser().resolve() for output in outputs if output]
        for target in targets:
            if targets.count(target) > 1:
                raise ValueError(f"{target} is named twice. Give each output its own.")
            if target.exists() and any(map(target.samefile, filter(_is_file, files))):
                raise ValueError(f"{target} is an input. Write to another file.")


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the arguments of `Source`, in place of its first parameter."""
    shared = inspect.signature(Source).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(Source(**{name: given.pop(name) for name in shared}), **given)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def _is_file(path: Path) -> bool:
    with suppress(OSError):  # A list of genes may be too long for a file name.
        return path.expanduser().is_file()
    return False


def _listed(text: str | None, kind: Callable[[str], Any] = str) -> Any:
    """Split "a,b" into a list, of numbers if all are of that `kind`; leave one bare."""
    if text is None or _is_file(Path(text)):
        return text
    items = [item.strip() for item in text.split(",")]
    with suppress(ValueError):
        items = list(map(kind, items))
    return items if len(items) > 1 else items[0]
