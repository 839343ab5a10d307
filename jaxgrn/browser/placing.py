"""Where to draw the genes of a network."""

import math

import networkx as nx
import numpy as np

MAX_ON_CIRCLE = 16
_EVENNESS = 0.7
_ASPECT = 1.2  # Of the chart: its width over its height.
_GAP = 1.4  # Between clusters, where a cluster of n genes has radius about sqrt(n).

Places = dict[int, list[float]]


def on_circle(n_genes: int) -> Places:
    """Few genes are clearest in fixed places."""
    return _rounded(nx.circular_layout(range(n_genes)))


def in_clusters(edges: np.ndarray) -> Places:
    """Lay out each connected cluster of [edge, end] alone, then set them in rows."""
    graph = nx.Graph(edges.tolist())
    clusters = sorted(nx.connected_components(graph), key=len, reverse=True)
    layouts = [_spread(graph.subgraph(genes)) for genes in clusters]
    sizes = [np.max(list(layout.values()), 0) + _GAP for layout in layouts]
    width = math.sqrt(_ASPECT * sum(size.prod() for size in sizes))
    places: dict[int, tuple[float, float]] = {}
    left = top = row_height = 0.0
    for layout, size in zip(layouts, sizes, strict=True):
        if left > 0 and left + size[0] / 2 > width:
            left, top, row_height = 0.0, top + row_height, 0.0
        places |= {gene: (left + x, -top - y) for gene, (x, y) in layout.items()}
        left, row_height = left + size[0], max(row_height, size[1])
    return _rounded(places)


def _spread(cluster: nx.Graph) -> dict[int, np.ndarray]:
    """Places from 0 up, in an area that grows with the number of genes."""
    places = np.array(list(nx.spring_layout(cluster, seed=0).values()))
    # Springs pull a dense core into a knot, which ranks along each axis open up.
    ranks = places.argsort(0).argsort(0) / max(len(cluster) - 1, 1)
    places = (1 - _EVENNESS) * (places - places.min(0)) / 2 + _EVENNESS * ranks
    return dict(zip(cluster, places * (2 * math.sqrt(len(cluster)) - 1.7), strict=True))


def _rounded(places: dict) -> Places:
    return {
        gene: np.round(place, 3).astype(float).tolist()
        for gene, place in places.items()
    }
