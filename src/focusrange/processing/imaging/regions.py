"""Connected regions of a grid, and the borders between them."""

import cv2
import numpy as np


def linked_regions(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Label from 0 the regions held together by links to the next row and the next column."""
    lattice = np.zeros((2 * across.shape[0] - 1, 2 * down.shape[1] - 1), np.uint8)
    lattice[::2, ::2], lattice[1::2, ::2], lattice[::2, 1::2] = 1, down, across
    return cv2.connectedComponents(lattice, connectivity=4)[1][::2, ::2] - 1


def equal_regions(labels: np.ndarray) -> np.ndarray:
    """Label from 0 the connected regions of one value."""
    return linked_regions(labels[1:] == labels[:-1], labels[:, 1:] == labels[:, :-1])


def borders(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the two ends of every link between unlike labels."""
    return _link_ends(labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1])


def _link_ends(down: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    width = down.shape[1]
    above, left = np.flatnonzero(down), np.flatnonzero(across)
    left += left // (width - 1)
    return np.concatenate([above, left]), np.concatenate([above + width, left + 1])
