"""A two-way choice at many sites at once, by graph cut."""

import maxflow
import numpy as np


def cheapest_switch(
    price: np.ndarray, first: np.ndarray, second: np.ndarray, parting: np.ndarray
) -> np.ndarray:
    """Which sites to switch, where each pays `price`, and each link that is split `parting`."""
    graph = maxflow.Graph[float](len(price), len(parting))
    nodes = graph.add_nodes(len(price))
    graph.add_edges(first, second, parting, parting)
    graph.add_grid_tedges(nodes, np.maximum(price, 0), np.maximum(-price, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)
