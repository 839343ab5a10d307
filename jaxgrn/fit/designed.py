"""`DesignedStimulus`: what the search found, beside the standard profiles."""

import dataclasses

import numpy as np
import pandas as pd
import xarray as xr

from ..simulation.profiles import Profile

NAME = "designed"


@dataclasses.dataclass(frozen=True, eq=False)
class DesignedStimulus:
    """A stimulus, and how it compares with the standard ones.

    Attributes:
        profile: The stimulus, for `simulate` or any `Study`.
        stimulated: The nodes that receive it.
        scores: Mean `es` and `ers` over [profile, stimulated], on held-out kinetics.
        sweep: The sweep behind `scores`.
        search: Each climb's `levels`, its final `score` and its `history`.
    """

    profile: Profile
    stimulated: str
    scores: xr.Dataset
    sweep: xr.Dataset
    search: xr.Dataset

    @property
    def levels(self) -> np.ndarray:
        """The stimulus on each piece."""
        return np.array(self.profile.stimulus.levels)[: self.search.sizes["piece"]]

    @property
    def table(self) -> pd.DataFrame:
        """The stimulus, and each standard profile at its best nodes; the best first."""
        table = self.scores.to_dataframe().reset_index()
        table = table[
            (table["profile"] != NAME) | (table["stimulated"] == self.stimulated)
        ]
        table = table.sort_values("ers", ascending=False, kind="stable")
        return table.drop_duplicates("profile").set_index("profile")

    @property
    def gain(self) -> float:
        """The lead in mean ERS over the best standard profile; negative if behind."""
        ers = self.table["ers"]
        return float(ers[NAME] - ers.drop(NAME).max())

    def __repr__(self) -> str:
        levels = ", ".join(f"{level:.2g}" for level in self.levels)
        return (
            f"Stimulate {self.stimulated} with {levels}, in equal pieces until t = "
            f"{self.search['end'].values[-1]:.4g}. Its ERS is {abs(self.gain):.3f} "
            f"{'above' if self.gain > 0 else 'below'} the best standard profile's.\n"
            f"{self.table.round(3)}"
        )


def mean_scores(swept: xr.Dataset, wanted: xr.DataArray) -> xr.Dataset:
    """Mean scores of the wanted edges. One that touches a flat node is never found."""
    scores = swept[["es", "ers"]].fillna(0).astype(float).weighted(wanted)
    by_network = scores.mean(["source", "target"])
    others = set(by_network.dims) - {"profile", "stimulated"}
    return by_network.mean(others).transpose("profile", "stimulated")
