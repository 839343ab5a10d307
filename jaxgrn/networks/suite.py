"""`benchmark`: DREAM4's experiments on a known network, from one call."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ..core.expression import Expression
from ..core.settings import require_count
from ..data.edge_files import ENDS, write_edges
from ..data.files import FilePath, filled, protected
from .generation import random_model
from .measurement import Noise
from .model import Model, Simulated
from .sbml import write_model

# The largest come first, so that a network too large for them is refused at once.
_KINDS = {
    "knockouts": "knockout",
    "knockdowns": "knockdown",
    "multifactorial": "multifactorial",
    "wildtype": "wildtype",
}


@dataclasses.dataclass(frozen=True)
class Benchmark:
    """A model, and a set of experiments on it."""

    model: Model
    wildtype: Simulated
    knockouts: Simulated
    knockdowns: Simulated
    multifactorial: Simulated
    timeseries: Simulated

    @property
    def truth(self) -> xr.DataArray:
        return self.model.truth

    def write(self, folder: FilePath) -> None:
        """Write the data, gold standards and model into a new or empty folder."""
        check_unused(folder)
        with filled(Path(folder).expanduser()) as drafts:
            self._write(f"{drafts}/{Path(self.model.name).name}")

    def _write(self, stem: str) -> None:
        for name in (*_KINDS, "timeseries"):
            _write_table(getattr(self, name), f"{stem}_{name}.tsv")
        pairs = (self.truth != 0).astype(int).to_series().reset_index(name="edge")
        pairs = pairs[pairs.source != pairs.target]
        pairs = pairs.sort_values("edge", ascending=False, kind="stable")
        write_edges(pairs, f"{stem}_goldstandard.tsv", header=False)
        edges = self.model.edges
        signed = edges[ENDS].assign(sign=edges["sign"].map({1: "+", -1: "-"}))
        write_edges(signed, f"{stem}_goldstandard_signed.tsv", header=False)
        write_model(self.model, f"{stem}.xml")


def benchmark(
    network: Any = 100,
    *,
    n_series: int = 10,
    stochastic: bool | float = True,
    noise: Noise = "microarray",
    seed: int = 0,
) -> Benchmark:
    """Simulate the experiments of the DREAM4 challenge, by default with its noise.

    Noisy data are divided by their largest value, as the challenge's were.

    Args:
        network: A `Model`, or a graph or number of genes for `jg.random_model`.
        n_series: The number of time courses.
        stochastic: As for `Model.steady_states`.
        noise: Likewise.
        seed: Fixes the network, the perturbations and the noise.
    """
    require_count("n_series", n_series, 1)
    model = network if isinstance(network, Model) else random_model(network, seed=seed)
    options: dict[str, Any] = {"stochastic": stochastic, "noise": noise, "seed": seed}
    data = {name: model.steady_states(kind, **options) for name, kind in _KINDS.items()}
    data["timeseries"] = model.time_courses(n=n_series, **options)
    largest = (max(part.values.max() for part in data.values()) or 1) if noise else 1
    for part in data.values():
        vars(part).update(
            values=part.values / largest, proteins=part.proteins / largest
        )
        part.values.flags.writeable = False
    return Benchmark(model, **data)


def check_unused(path: FilePath) -> None:
    """Raise `ValueError` unless the folder is new or empty."""
    folder = Path(path).expanduser()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ValueError(f"{path} is in use. Name a new or empty folder.")


def _write_table(data: Expression, path: str) -> None:
    """DREAM's layout: genes in columns, and a blank line before each series."""
    frame, timed = data.to_frame().rename_axis("Time"), data.times is not None
    frame.columns = protected(pd.Series(frame.columns))
    options: dict[str, Any] = {"sep": "\t", "index": timed, "lineterminator": "\n"}
    with Path(path).open("w", encoding="utf-8", newline="") as text:
        frame.iloc[:0].to_csv(text, **options)
        for length in map(len, data.times or [frame]):
            text.write("\n" * timed)
            frame.iloc[:length].to_csv(
                text, header=False, float_format="%.7f", **options
            )
            frame = frame.iloc[length:]
