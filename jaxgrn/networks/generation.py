"""Random kinetics for a graph, drawn as GeneNetWeaver draws them."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from ..core.settings import require_count
from ..simulation.network.genes import MAX_MODULES, Gene, Input, Module
from .graphs import as_graph, random_graph
from .model import Model

# Mean, deviation, and the bounds outside which a draw is made again.
_HALF_LIFE = 27.5, 7.5, 5, 50
_HILL = 2, 2, 1, 10
_EFFECT = 0.625, 0.125, 0.25, 1
_LOW_BASAL = 0, 0.05, 0, 0.25
_MEDIUM_BASAL = 0.5, 1 / 12, 0.25, 0.75


def random_model(graph: Any, *, seed: int = 0, name: str = "network") -> Model:
    """Give a graph random kinetics that keep the signs of its edges.

    Args:
        graph: A networkx graph, a file or DataFrame of edges, a list of (source,
            target) or (source, target, sign), or a size for `jg.random_graph`.
        seed: Fixes the result.
        name: What the model's files are called.
    """
    require_count("seed", seed, 0)
    if isinstance(graph, Integral):
        graph = random_graph(int(graph), seed=seed)
    graph, rng = as_graph(graph), np.random.default_rng([seed, 1])
    signed = any(sign for *_, sign in graph.edges(data="sign"))
    genes = []
    for gene in graph:
        signs = {source: edge["sign"] for source, edge in graph.pred[gene].items()}
        drawn = [
            _module(team, signs, signed, rng) for team in _teams(sorted(signs), rng)
        ]
        mrna, protein = (math.log(2) / _bounded(rng, *_HALF_LIFE) for _ in range(2))
        modules = tuple(module for module, _ in drawn)
        levels = _levels(np.array([effect for _, effect in drawn]), rng)
        genes.append(Gene(gene, mrna, mrna, protein, protein, modules, levels))
    return Model(genes, name)


def _bounded(rng: np.random.Generator, *distribution: float) -> float:
    mean, deviation, low, high = distribution
    while not low <= (draw := rng.normal(mean, deviation)) <= high:
        pass
    return draw


def _teams(regulators: list[str], rng: np.random.Generator) -> list[list[str]]:
    """Each regulator joins one of the modules so far, or starts a new one."""
    teams: dict[int, list[str]] = {}
    for place in rng.permutation(len(regulators)):
        team = int(rng.integers(min(len(teams) + 1, MAX_MODULES)))
        teams.setdefault(team, []).append(regulators[place])
    return list(teams.values())


def _module(
    team: list[str], signs: dict[str, int], signed: bool, rng: np.random.Generator
) -> tuple[Module, int]:
    """A module, with +1 if it enhances its gene and -1 if it silences it."""
    effect = int(np.sign(sum(signs[name] for name in team)) or rng.choice([-1, 1]))
    roles = np.array([signs[name] * effect for name in team])
    if not roles.any():
        roles[: 1 if signed else math.ceil(len(team) / 2)] = 1
    roles = np.where(roles, roles, rng.choice([-1, 1], len(team)))
    inputs = [Input(name, rng.uniform(0.01, 1), _bounded(rng, *_HILL)) for name in team]
    activators, deactivators = (
        tuple(x for x, role in zip(inputs, roles, strict=True) if role == wanted)
        for wanted in (1, -1)
    )
    return Module(activators, deactivators, bool(rng.random() < 0.5)), effect


def _levels(directions: np.ndarray, rng: np.random.Generator) -> tuple[float, ...]:
    """Levels in which the enhancers can reach 1, and the silencers a low level."""
    effects = directions * [_bounded(rng, *_EFFECT) for _ in directions]
    up, down = np.flatnonzero(effects > 0), np.flatnonzero(effects < 0)
    basal = (
        _bounded(rng, *(_MEDIUM_BASAL if len(down) else _LOW_BASAL)) if len(up) else 1
    )
    if len(up) and (highest := basal + effects[up].sum()) < 1:
        effects[up[effects[up].argmin()]] += 1 - highest
    if len(down) and (lowest := basal + effects[down].sum()) > 0.25:
        effects[down[effects[down].argmax()]] += _bounded(rng, *_LOW_BASAL) - lowest
    on = np.arange(2 ** len(effects))[:, None] >> np.arange(len(effects)) & 1
    return tuple((basal + on @ effects).clip(0, 1).tolist())
