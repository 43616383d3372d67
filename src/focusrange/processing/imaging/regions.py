"""Connected regions of a grid, and the borders between them."""

import cv2
import numpy as np

from focusrange.processing.imaging.grids import nearest_inside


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


def across_steps(
    depth: np.ndarray, segments: np.ndarray, between: float, within: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each site, the flat index of a site across the nearest step, and that step's distance.

    A step is a rise of more than `between` from one segment to another, or `within` in one.
    """

    def steps(a: tuple[slice, ...], b: tuple[slice, ...]) -> np.ndarray:
        rise = cv2.absdiff(depth[a], depth[b])
        return (rise > within) | ((rise > between) & (segments[a] != segments[b]))

    here, there = _link_ends(steps(np.s_[1:, :], np.s_[:-1, :]), steps(np.s_[:, 1:], np.s_[:, :-1]))
    across = np.full(depth.shape, -1, np.int32)
    across.put(here, there)
    across.put(there, here)
    nearest, distance = nearest_inside(across >= 0)
    return across.take(nearest), distance


def _link_ends(down: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    width = down.shape[1]
    above, left = np.flatnonzero(down), np.flatnonzero(across)
    left += left // (width - 1)
    return np.concatenate([above, left]), np.concatenate([above + width, left + 1])
