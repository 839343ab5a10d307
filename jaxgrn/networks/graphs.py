"""Graphs to put kinetics on: a user's, a module cut out of it, or one made up."""

from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..core.settings import is_several, require_count, require_range, require_type
from ..data.edge_files import ENDS, SIGNS, read_network
from ..data.files import is_path

MAX_GENES = 100_000
_SIGNS = SIGNS | {1: 1, -1: -1, 0: 0, None: 0}


def as_graph(network: Any) -> nx.DiGraph:
    """A graph with text for names, and on each edge a `sign` that is 0 if unknown.

    Takes a networkx graph, a file or DataFrame of edges, or (source, target[, sign]).
    """
    graph = nx.DiGraph()
    if is_path(network):
        network = read_network(network)
    require_type(
        "graph", network, Iterable, "a networkx graph, or a file or list of edges"
    )
    if _is_adjacency(network):
        raise ValueError(
            "A square matrix of numbers is no list of edges. Convert it with "
            "`networkx.from_numpy_array(matrix, create_using=networkx.DiGraph)`."
        )
    if isinstance(network, nx.Graph):
        if not network.is_directed():
            raise ValueError("The graph must be directed, from regulator to target.")
        graph.add_nodes_from(map(str, network))
        network = network.edges(data="sign")
    elif isinstance(network, pd.DataFrame):
        if set(ENDS) <= set(network):
            graph.add_nodes_from(map(str, network[ENDS].to_numpy().ravel()))
            present = network.get("selected", network.get("weight", 1)) != 0
            if "sign" not in network and np.any(network.get("weight", 1) < 0):
                network = network.assign(sign=np.sign(network["weight"]))
            network = network.assign(kept=present).query("kept").filter([*ENDS, "sign"])
        network = network.itertuples(index=False)
    for edge in network:
        source, target, sign = _checked(edge)
        agrees = graph.get_edge_data(source, target, {}).get("sign") in (None, sign)
        graph.add_edge(source, target, sign=sign * agrees)
    if not 0 < len(graph) <= MAX_GENES:
        raise ValueError(f"A graph needs 1 to {MAX_GENES:,} genes, not {len(graph):,}.")
    return graph


def _is_adjacency(network: Any) -> bool:
    shape: Any = getattr(network, "shape", ())
    is_square = len(shape) == 2 and shape[0] == shape[1]
    return is_square and np.asarray(network).dtype.kind in "biuf"


def _checked(edge: Any) -> tuple[str, str, int]:
    parts = (
        [None if pd.isna(x) is True else x for x in edge] if is_several(edge) else []
    )
    if len(parts) not in (2, 3) or any(end is None for end in parts[:2]):
        raise ValueError(f"An edge is (source, target[, sign]), not {edge!r}.")
    source, target, sign = (*parts, None)[:3]
    if not isinstance(sign, Hashable) or sign not in _SIGNS:
        raise ValueError(f"A sign is +1, -1 or 0 if unknown, not {sign!r}: {edge}.")
    return str(source), str(target), _SIGNS[sign]


def random_graph(
    n_genes: int, links_per_gene: float = 2.0, *, seed: int = 0
) -> nx.DiGraph:
    """A connected, signed graph with the traits of real transcription networks.

    A few hubs regulate most genes, many links close feed-forward loops, feedback is
    rare, and 60% of links activate. Genes are numbered at random.
    """
    require_count("n_genes", n_genes, 2, MAX_GENES)
    require_range("links_per_gene", links_per_gene, 1, 20)
    require_count("seed", seed, 0)
    rng = np.random.default_rng(seed)
    n_links = min(round(links_per_gene * n_genes), n_genes * (n_genes - 1) // 2)
    # Genes are in order of rank. The top ones regulate, with a reach that falls as a
    # power of rank; small or dense graphs need a larger share of them.
    n_regulators = min(n_genes, round(0.3 * n_genes + 2 * links_per_gene))
    reach = np.cumsum(np.arange(1, n_regulators + 1) ** -0.8)
    graph = nx.empty_graph(n_genes, nx.DiGraph)

    def regulator(among: int) -> int:
        return int(np.searchsorted(reach, rng.random() * reach[among - 1]))

    links = [(regulator(min(gene, n_regulators)), gene) for gene in range(1, n_genes)]
    graph.add_edges_from(links)
    while len(links) < n_links:
        source, target = regulator(n_regulators), int(rng.integers(n_genes))
        if rng.random() < 0.5:  # Close a feed-forward loop.
            middle, target = links[rng.integers(len(links))]
            source = int(rng.choice(list(graph.pred[middle]) or [source]))
        is_allowed = source < target or (source > target and rng.random() < 0.3)
        if is_allowed and not graph.has_edge(source, target):
            graph.add_edge(source, target)
            links.append((source, target))
    number = rng.permutation(n_genes) + 1
    named = nx.empty_graph([f"G{i + 1}" for i in range(n_genes)], nx.DiGraph)
    named.add_edges_from(
        (f"G{number[a]}", f"G{number[b]}", {"sign": 1 if rng.random() < 0.6 else -1})
        for a, b in links
    )
    return named


def subnetwork(
    source: Any,
    n_genes: int,
    *,
    n_regulators: int = 0,
    among_best: float = 0.1,
    self_loops: bool = False,
    seed: int = 0,
) -> nx.DiGraph:
    """Cut a module out of a larger network, as GeneNetWeaver does.

    From a random gene, it adds the neighbour that leaves Newman's modularity highest.

    Args:
        source: A networkx graph, a file or DataFrame of edges, or a list of pairs.
        n_genes: The size of the module.
        n_regulators: If above 0, take this many genes that regulate others in
            `source` first, and after them only genes that do not, where possible.
        among_best: Draw each gene from this share of the best candidates; 0 is greedy.
        self_loops: Whether to keep edges from a gene to itself.
        seed: Fixes the result.
    """
    graph = as_graph(source)
    require_count("n_genes", n_genes, 1, len(graph))
    require_count("n_regulators", n_regulators, 0, n_genes)
    require_range("among_best", among_best, 0, 1)
    require_count("seed", seed, 0)
    rng, names = np.random.default_rng(seed), np.array(list(graph), object)
    loopless = nx.restricted_view(graph, [], nx.selfloop_edges(graph))
    directed = nx.to_scipy_sparse_array(loopless, weight=None)
    linked = (directed + directed.T).sign().tocsr()
    degree, regulates = linked.sum(1), directed.sum(1) > 0
    inside, ties = np.zeros(len(names), bool), np.zeros(len(names))
    for size in range(n_genes):
        eligible = ~inside & ((ties > 0) | (size == 0))
        if n_regulators:
            eligible &= regulates == (size < n_regulators)
        candidates = rng.permutation(
            np.flatnonzero(eligible if eligible.any() else ~inside)
        )
        # The rise in modularity, times the number of links.
        gain = ties - degree * (degree @ inside + degree / 2) / max(degree.sum(), 1)
        best = candidates[np.argsort(-gain[candidates] * (size > 0), kind="stable")]
        gene = best[rng.integers(max(1, round(among_best * len(best))))]
        inside[gene] = True
        ties[linked[[gene]].indices] += 1
    module = nx.empty_graph(list(names[inside]), nx.DiGraph)
    edges = (graph if self_loops else loopless).edges(data=True)
    module.add_edges_from(
        edge for edge in edges if edge[0] in module and edge[1] in module
    )
    return module
