"""Connected regions of a grid, and the borders between them."""

from typing import Annotated

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import Vector, kernel


def linked_regions(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Label from 0 the regions held together by links to the next row and the next column."""
    lattice = np.zeros((2 * across.shape[0] - 1, 2 * down.shape[1] - 1), np.uint8)
    lattice[::2, ::2], lattice[1::2, ::2], lattice[::2, 1::2] = 1, down, across
    return cv2.connectedComponents(lattice, connectivity=4)[1][::2, ::2] - 1


def equal_regions(labels: np.ndarray) -> np.ndarray:
    """Label from 0 the connected regions of one value."""
    return linked_regions(labels[1:] == labels[:-1], labels[:, 1:] == labels[:, :-1])


def region_sums(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(2, count): each label's area, and the sum of a float32 map over it."""
    sums = np.zeros((2, count))
    _sum_runs(np.asarray(labels, np.int32).ravel(), values.ravel(), sums)
    return sums


@kernel
def _sum_runs(
    labels: Annotated[np.ndarray, np.int32, 1],
    values: Vector,
    sums: Annotated[np.ndarray, float, 2],
) -> None:
    """Run by run, which is several times faster than `np.bincount`."""
    start, total = 0, np.float64(0)
    for n in range(len(labels)):
        total += values[n]
        if n + 1 == len(labels) or labels[n + 1] != labels[n]:
            sums[0, labels[n]] += n + 1 - start
            sums[1, labels[n]] += total
            start, total = n + 1, np.float64(0)


def borders(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the two ends of every link between unlike labels."""
    return _link_ends(labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1])


def _link_ends(down: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    width = down.shape[1]
    above, left = np.flatnonzero(down), np.flatnonzero(across)
    left += left // (width - 1)
    return np.concatenate([above, left]), np.concatenate([above + width, left + 1])
