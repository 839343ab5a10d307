"""The first paper's null for one simulated five-node dataset."""

import xarray as xr

from ..nulls.pooled import Ensemble
from ..simulation.gates import GATES
from ..simulation.landscape import simulate
from ..simulation.motifs import MOTIFS


def study_ensemble(point: xr.DataArray) -> Ensemble:
    """All 36 pairs of motif and gate, under the conditions of a point of `simulate`."""
    conditions = {
        name: point[name].item() for name in ("stimulated", "profile", "k_a", "k_b")
    }
    noise = {name: point.attrs[name] for name in ("noise", "seed")}
    members = simulate(list(MOTIFS), list(GATES), **conditions, **noise)
    members = members.sel(time=point["time"].values, gene=point["gene"].values)
    return Ensemble(members.values.reshape(-1, *members.shape[2:]))
