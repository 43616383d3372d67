"""A two-way choice at many sites at once, by graph cut.

Greig, Porteous and Seheult, "Exact maximum a posteriori estimation for binary images", 1989.
"""

from collections.abc import Iterable

import numpy as np

from focusrange.errors import InputError

Edges = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Pairs of sites, as two arrays of flat indices, and what it costs to label each pair apart."""


def minimum_cut(cost: np.ndarray, links: Iterable[Edges]) -> np.ndarray:
    """The set of sites with the least total cost, as a mask of the shape of `cost`.

    A site in the set pays its `cost`, which may be negative. A link with just one end in the set
    pays its own cost, which may not.
    """
    try:
        import maxflow
    except ModuleNotFoundError:  # it has no wheels for Linux on Arm, so it is not installed there
        raise InputError(
            "Graph cuts need PyMaxflow. With a C++ compiler installed, run: pip install PyMaxflow"
        ) from None
    links = list(links)
    graph = maxflow.GraphFloat(cost.size, sum(weight.size for _, _, weight in links))
    nodes = graph.add_grid_nodes(cost.shape)
    for first, second, weight in links:
        graph.add_edges(first.ravel(), second.ravel(), weight.ravel(), weight.ravel())
    graph.add_grid_tedges(nodes, np.maximum(cost, 0), np.maximum(-cost, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def grid_links(weight: np.ndarray, down: int, right: int) -> Edges:
    """A link from each site of a grid to the one `down` rows and `right` columns from it.

    `weight` is (rows, columns), and holds each link's cost at the site where it starts. Links
    that would leave the grid are dropped.
    """
    rows, columns = weight.shape
    starts = np.s_[max(-down, 0) : rows - max(down, 0), max(-right, 0) : columns - max(right, 0)]
    first = np.arange(weight.size).reshape(weight.shape)[starts]
    return first, first + down * columns + right, weight[starts]
