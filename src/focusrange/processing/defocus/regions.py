"""Split a picture into what is in focus and what is not, on the grid of cells.

Each cell's cues are weighed into the log odds that it is in focus. Those are right in the large but
vague at outlines. As in GrabCut (Rother, Kolmogorov and Blake 2004), each side's colours then vote
too, and a graph cut draws the outline along edges.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from focusrange.processing.defocus.propagation import spread
from focusrange.processing.imaging.cuts import grid_links, minimum_cut

COLOUR_BIN = (12, 8, 8)
"""In Lab."""
SURE_LOG_ODDS = 3.0
"""A vote levels off at about these odds, so that one sure mistake cannot outweigh the rest."""
OUTLINE_COST = 10.0
"""The votes that a cell's length of outline costs where it follows no edge."""

_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))


class Cues(NamedTuple):
    """Signs of focus: a (rows, columns) map of each, or the weight of each."""

    constant: Any
    network: Any
    """The network's log odds, levelled off."""
    detail: Any
    """From -1.5 to 1.5, as the cell's region has less or more fine detail than the picture."""
    sharpness: Any
    """The log of how far sigma lies below the limit of the sharp cells, where it is known."""
    off_centre: Any
    """The squared distance from the picture's centre, in sides."""
    lowness: Any
    """From -0.5 at the top to 0.5 at the bottom."""


class Weights(NamedTuple):
    """The constants that are chosen on real photographs, by benchmarks/defocus.py."""

    cues: Cues = Cues(-0.17, 2.27, 0.72, 0.97, -1.8, 1.22)
    colour: float = 0.3
    """The strongest vote of a cell's colour. The cues' strongest is 1."""
    detail_step: float = 1.1
    """How strongly a step in log detail draws the outline, against an average step in colour."""


def focus_cues(
    log_odds: np.ndarray, sharpness: np.ndarray, detail: np.ndarray, colours: np.ndarray
) -> Cues:
    """`detail` is the log energy of a fine band, and `colours` is (rows, columns, 3) in Lab."""
    # Dark parts have weaker detail at the same focus.
    regional = spread(detail - 0.3 * np.log(colours[..., 0] + 8), colours, reach=30, contrast=60)
    y, x = np.meshgrid(*(np.linspace(-0.5, 0.5, side) for side in detail.shape), indexing="ij")
    network = np.tanh(log_odds / SURE_LOG_ODDS)
    return Cues(np.ones_like(x), network, _two_classes(regional), sharpness, x * x + y * y, y)


def split_by_focus(
    cues: Cues, detail: np.ndarray, colours: np.ndarray, weights: Weights
) -> np.ndarray:
    """The in-focus cells, as a boolean (rows, columns) mask."""
    vote = focus_vote = np.tanh(np.tensordot(weights.cues, cues, 1) / SURE_LOG_ODDS)
    palettes = [_colour_bins(colours, shift) for shift in (0, 1 / 3, 2 / 3)]
    for _ in range(3):
        belief = (1 + np.tanh(3 * vote)) / 2
        colour_vote = np.mean([_colour_vote(palette, belief) for palette in palettes], axis=0)
        vote = focus_vote + weights.colour * colour_vote

    links = []
    for down, right in _NEIGHBOURS:
        colour_step = np.linalg.norm(colours - np.roll(colours, (-down, -right), (0, 1)), axis=-1)
        step = colour_step / (colour_step.mean() + 1e-6)
        step += weights.detail_step * abs(detail - np.roll(detail, (-down, -right), (0, 1)))
        cost = OUTLINE_COST * np.exp(-step) / np.hypot(down, right)
        links.append(grid_links(cost, down, right))
    return minimum_cut(-vote, links)


def _two_classes(values: np.ndarray) -> np.ndarray:
    """Values scaled so that Otsu's threshold is 0, and the means of its two classes are 2 apart."""
    levels = cv2.normalize(values, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    above = levels - (cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] + 0.5)
    if not levels.any():
        return np.zeros_like(values)
    return np.clip(2 * above / (above[above > 0].mean() - above[above < 0].mean()), -1.5, 1.5)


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
