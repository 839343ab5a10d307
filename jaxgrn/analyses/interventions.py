"""What another stimulus profile, the hidden node, or both, do to a score."""

import numpy as np
import pandas as pd
import xarray as xr

from ..core.settings import require_range
from .tables import (
    KINETICS,
    Columns,
    Loader,
    choice,
    levels,
    require_variation,
    tabulate,
)


def interventions(
    result: xr.Dataset,
    *,
    score: str = "ers",
    baseline: str = "step",
    tolerance: float = 0.01,
) -> pd.DataFrame:
    """The change in a landscape's mean from each intervention, alone and together.

    Args:
        result: A sweep of several profiles, with and without the hidden node.
        score: `"iw"`, `"nw"`, `"es"` or `"ers"`.
        baseline: The profile that, without the hidden node, changes are measured from.
        tolerance: The largest interaction, of either sign, that counts as additive.

    Returns:
        A row per landscape of another profile and edge among A to E, with
        `profile_effect`, `hidden_node_effect`, `joint_effect`, `interaction` (the
        joint effect minus the other two) and `combination`: `"synergistic"`,
        `"antagonistic"` or `"additive"`.
    """
    require_variation(result, "interventions", "profile")
    require_variation(result, "interventions", "hidden_node")
    baseline = choice(baseline, levels(result, "profile"), "baseline profile")
    require_range("tolerance", tolerance, 0, np.inf)

    def effects(load: Loader) -> Columns:
        values = load(score)
        change = values - values.sel(profile=baseline, hidden_node=False, drop=True)
        without, with_node = (
            change.sel(hidden_node=hidden, drop=True) for hidden in (False, True)
        )
        changes = {
            "profile_effect": without.drop_sel(profile=baseline),
            "hidden_node_effect": with_node.sel(profile=baseline, drop=True),
            "joint_effect": with_node.drop_sel(profile=baseline),
        }
        profile, hidden_node, joint = changes.values()
        changes["interaction"] = interaction = joint - profile - hidden_node
        # The effects only add up if they are means over the same points.
        shared = interaction.notnull()
        return {name: x.where(shared).mean(KINETICS) for name, x in changes.items()}

    table = tabulate(result, effects)
    table["combination"] = np.select(
        [table["interaction"] > tolerance, table["interaction"] < -tolerance],
        ["synergistic", "antagonistic"],
        "additive",
    )
    return table
