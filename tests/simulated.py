"""Simulated sequencing data with known edges, and known nuisances that are no edges."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats

import jaxgrn as jg


class Simulated(NamedTuple):
    data: jg.Expression
    true: np.ndarray  # [source, target]
    clean: np.ndarray | None = None  # Corrected with the true nuisance values.


def reads(rng, means, dispersion):
    return rng.poisson(means * rng.gamma(1 / dispersion, dispersion, means.shape))


def study(seed, nuisances, n=72, n_genes=60, n_edges=0, cells=False, strength=0.75):
    """Gene i drives gene i + n_genes / 2, for the first `n_edges` genes.

    `nuisances` names any of depth, logged, scaled, batch, type, condition, replicate,
    duplicate and age. `cells` gives sparse counts.
    """
    rng, has, half = np.random.default_rng(seed), nuisances.split(), n_genes // 2
    repeats = 3 if "replicate" in has else 2 if "duplicate" in has else 1
    units = np.arange(n) // repeats
    signal = rng.normal(size=(units[-1] + 1, n_genes))
    driven = slice(half, half + n_edges)
    signal[:, driven] *= np.sqrt(1 - strength**2)
    signal[:, driven] += strength * signal[:, :n_edges]
    signal = signal[units] * (0.7 if cells else 0.5)
    signal += ("replicate" in has) * 0.2 * rng.normal(size=signal.shape)

    obs, shift = {}, np.zeros((n, n_genes))
    for name, levels, share, size in [
        ("batch", 3, 1, 0.5),
        ("type", 4, 0.2, 2.0),
        ("condition", 2, 0.5, 1.0),
    ]:
        if name in has:
            group = rng.integers(levels, size=n)[units]
            effects = size * rng.normal(size=(levels, n_genes))
            shift += (effects * (rng.random(effects.shape) < share))[group]
            obs["cell_type" if name == "type" else name] = [f"k{k}" for k in group]
    if "age" in has:
        obs["age"] = rng.uniform(20, 80, n)[units]
        shift += np.outer(obs["age"] - 50, rng.normal(size=n_genes)) / 30
    if "replicate" in has:
        obs["strain"] = [f"u{unit}" for unit in units]

    if cells or "depth" in has:
        depth = rng.lognormal(0, 0.5, (n, 1))
        level = rng.lognormal(0 if cells else 5, 1, n_genes)
        values = reads(rng, depth * level * np.exp(signal + shift), 0.02)
        clean = np.log1p(values / depth / np.exp(shift))
        if "scaled" in has:
            values = np.log1p(1e4 * values / values.sum(1, keepdims=True))
        elif "logged" in has:
            values = np.log2(values + 1).round(3)
    else:
        values, clean = 8 + signal + shift, signal
    if repeats > 1:
        clean = clean.reshape(-1, repeats, n_genes).mean(1)
    true = np.zeros((n_genes, n_genes), bool)
    true[np.arange(n_edges), half + np.arange(n_edges)] = True
    values = sparse.csr_array(values) if cells else values
    data = jg.Expression(values, obs=pd.DataFrame(obs) if obs else None)
    return Simulated(data, true, clean)


def perturb_seq(
    seed, n_targets=15, n_cells=80, n_controls=700, n_genes=300, logs=False
):
    """Guides that fall unevenly in batches and at uneven depths, with heavy tails."""
    rng = np.random.default_rng(seed)
    target = np.append(
        np.repeat(np.arange(n_targets), n_cells), np.full(n_controls, -1)
    )
    true = rng.random((n_targets, n_genes)) < 0.06
    effects = true * rng.choice([-1, 1], true.shape) * rng.uniform(0.3, 1.2, true.shape)
    effects[np.diag_indices(n_targets)], true[np.diag_indices(n_targets)] = -1.5, False
    effects = np.vstack([effects, np.zeros(n_genes)])[target]
    batch = rng.random(len(target)) < rng.uniform(0.3, 0.7, n_targets + 1)[target]
    effects += np.outer(batch, 0.3 * rng.normal(size=n_genes))
    depth = rng.lognormal(rng.normal(0, 0.1, n_targets + 1)[target], 0.5)[:, None]
    means = depth * rng.lognormal(np.log(0.6), 1.3, n_genes) * np.exp(effects)
    values = reads(rng, means, rng.lognormal(-1.2, 0.7, n_genes))
    if logs:
        values = np.log1p(1e4 * values / values.sum(1, keepdims=True))
    data = jg.Expression(
        sparse.csr_array(values),
        design=[f"G{number + 1}" if number >= 0 else "NT" for number in target],
        obs=pd.DataFrame({"batch": np.where(batch, "a", "b")}),
    )
    return Simulated(data, true)


def wilcoxon(data):
    """What Wilcoxon's test on Scanpy's logs calls in a screen, as [target, gene]."""
    x, cells = data.values.toarray(), data.guides.cells
    if (x == np.rint(x)).all():
        x = np.log1p(1e4 * x / x.sum(1, keepdims=True))
    own = sorted(map(data.genes.index, data.guides.targets))
    codes = (data.guides.targets.index(data.genes[gene]) for gene in own)
    p = [stats.mannwhitneyu(x[cells == code], x[cells < 0]).pvalue for code in codes]
    p = np.nan_to_num(p, nan=1)
    p[range(len(own)), own] = 1
    return stats.false_discovery_control(p.ravel()).reshape(p.shape) <= 0.05
