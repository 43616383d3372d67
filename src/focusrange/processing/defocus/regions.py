"""Split a picture into what is in focus and what is not, on the grid of cells."""

import cv2
import maxflow
import numpy as np

from focusrange.processing.defocus.propagation import spread

DETAIL_WEIGHT = 0.3
COLOUR_WEIGHT = 0.7
"""The votes of fine detail and of colour. Sigma's vote is its logarithm below the threshold."""
OUTLINE_COST = 10.0
"""The votes that a cell's length of outline costs, where it follows no step in colour or detail."""
COLOUR_BIN = (12, 8, 8)
"""In Lab."""

_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))


def split_by_focus(
    softness: np.ndarray, certainty: np.ndarray, detail: np.ndarray, colours: np.ndarray
) -> np.ndarray:
    """The in-focus cells of a picture that has both kinds.

    `softness` is sigma over the threshold of focus, known with a `certainty` from 0 to 1, and
    `detail` is the logarithm of the finest useful band. Smooth parts of an object have neither,
    and join it by their colour and outline.
    """
    smooth_detail = spread(detail, colours, reach=30, contrast=60)
    threshold = _otsu(smooth_detail)
    detailed = smooth_detail > threshold
    if detailed.all() or not detailed.any():
        return softness < 1
    half_gap = (smooth_detail[detailed].mean() - smooth_detail[~detailed].mean()) / 2
    detail_vote = spread(np.clip((detail - threshold) / half_gap, -1, 1), colours, 6, 20)
    focus_vote = DETAIL_WEIGHT * detail_vote - certainty * np.log(softness.clip(2 / 3, 3))

    palettes = [_colour_bins(colours, shift) for shift in (0, 1 / 3, 2 / 3)]
    belief = detailed.astype(np.float32)
    for _ in range(4):
        colour_vote = np.mean([_colour_vote(palette, belief) for palette in palettes], axis=0)
        vote = focus_vote + COLOUR_WEIGHT * colour_vote
        belief = (1 + np.tanh(3 * spread(vote, colours, reach=15, contrast=20))) / 2
    return _cut(vote.clip(-1, 1), colours, cv2.blur(detail, (3, 3)) / half_gap)


def _otsu(values: np.ndarray) -> float:
    low, step = values.min(), np.ptp(values) / 255 + 1e-6
    levels = np.rint((values - low) / step).astype(np.uint8)
    return float(low + step * (cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] + 0.5))


def _colour_bins(colours: np.ndarray, shift: float) -> np.ndarray:
    """Each cell's bin. Histograms at several shifts make up a smooth one."""
    bins = ((colours + np.array([0, 128, 128])) / COLOUR_BIN + shift).astype(np.intp)
    return np.ravel_multi_index(tuple(np.moveaxis(bins, -1, 0)), (40, 40, 40))


def _colour_vote(bins: np.ndarray, belief: np.ndarray) -> np.ndarray:
    """From -1, for a colour found only out of focus, to 1."""
    inside, outside = (
        np.bincount(bins.ravel(), share.ravel()) / (share.sum() + 1)
        for share in (belief, 1 - belief)
    )
    return ((inside - outside) / (inside + outside + 1e-4))[bins]


def _cut(vote: np.ndarray, colours: np.ndarray, detail: np.ndarray) -> np.ndarray:
    """The region with the most votes, less the cost of its outline."""
    graph = maxflow.GraphFloat()
    nodes = graph.add_grid_nodes(vote.shape)
    for down, right in _NEIGHBOURS:
        colour_step = np.linalg.norm(colours - np.roll(colours, (-down, -right), (0, 1)), axis=-1)
        step = colour_step / (colour_step.mean() + 1e-6)
        step += abs(detail - np.roll(detail, (-down, -right), (0, 1)))
        cost = OUTLINE_COST * np.exp(-step) / np.hypot(down, right)
        link = np.zeros((3, 3))
        link[1 + down, 1 + right] = 1
        graph.add_grid_edges(nodes, cost, link, symmetric=True)
    graph.add_grid_tedges(nodes, np.maximum(-vote, 0), np.maximum(vote, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)
