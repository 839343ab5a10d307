"""What a fit does and does not show, in words."""

import numpy as np
import xarray as xr

from ..core.naming import a_few, count
from .intervals import FACTOR


def verdict(fit: xr.Dataset) -> str:
    """A sentence on the models, and one on each rate."""
    kept = fit.isel(model=fit["plausible"].values)
    names, total = kept["model"].values.tolist(), fit.sizes["model"]
    if not names:
        return (
            f"No model fits: the closest, {fit['model'].values[0]}, misses the data by "
            f"more than noise (p = {fit.attrs['p_fit']:.2g}). Check `stimulated`, "
            "`profile`, any `noise` given, and the units of time and level; or add "
            "`motifs` and `gates`."
        )
    unfinished = fit["status"].isin(["stalled", "failed"]).values
    ruled_out = int(np.sum(~unfinished & ~fit["plausible"].values))
    if len(names) > 1:
        models = (
            f"The data cannot tell {len(names)} of {total} models apart: "
            f"{a_few(names)}."
        )
    elif ruled_out:
        models = f"{names[0]} fits, and rules out {count(ruled_out, 'other model')}."
    else:
        models = f"{names[0]} fits."
    rates = (_rate(kept.sel(parameter=name)) for name in fit["parameter"].values)
    sentences = [models, *rates]
    if stalled := fit["model"].values[unfinished].tolist():
        sentences.append(f"The search did not finish for {a_few(stalled)}.")
    observed, fitted = fit["observed"].values, fit["fitted"].values[0]
    measured = np.isfinite(observed[0])
    misses = np.sum((observed - fitted)[:, measured] ** 2)
    if misses >= len(observed) * observed[:, measured].var(0).sum():
        sentences.append("No model follows the data better than flat lines do.")
    return " ".join(sentences)


def _rate(fit: xr.Dataset) -> str:
    name, estimates = fit["parameter"].item(), fit["estimate"].values
    low, high = float(fit["low"].min()), float(fit["high"].max())
    if fit["identifiable"].all():
        if estimates.max() <= FACTOR * estimates.min():
            return f"{name} is {estimates[0]:.3g} ({low:.3g} to {high:.3g})."
        return f"{name} depends on the model: {low:.3g} to {high:.3g}."
    span = {
        (True, True): f"{low:.3g} to {high:.3g}",
        (True, False): f"at least {low:.3g}",
        (False, True): f"at most {high:.3g}",
        (False, False): "it has no bound either way",
    }[low > 0, bool(np.isfinite(high))]
    return f"{name} is not identifiable: {span}."
