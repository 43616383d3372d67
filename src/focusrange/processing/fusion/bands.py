"""Laplacian pyramids (Burt and Adelson 1983) of float32 (rows, columns) planes.

Level l holds the detail about 2 ** l pixels wide, on a grid 2 ** l times coarser than the picture.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from focusrange.processing.intake.reduction import BLUE, GREEN, RED

LUMA = RED, GREEN, BLUE
STRIP_PIXELS = 250_000

Planes = Sequence[np.ndarray] | np.ndarray
"""One for each channel."""


def expanded(coarse: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """On the next finer grid, which has the given shape."""
    return cv2.pyrUp(coarse, dstsize=(shape[-1], shape[-2]))


def split(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A plane's finest band, and the rest on the next coarser grid."""
    rest = cv2.pyrDown(plane)
    band = expanded(rest, plane.shape)
    return cv2.subtract(plane, band, band), rest


def energy(band: np.ndarray) -> np.ndarray:
    """The mean square around each place, on the next coarser grid."""
    return cv2.GaussianBlur(cv2.pyrDown(cv2.multiply(band, band)), (3, 3), 0.5)


def above_noise(energies: np.ndarray, variance: float) -> np.ndarray:
    """The share of each energy that is not noise: Wiener's gain."""
    return 1 - np.float32(variance) / np.maximum(energies, np.float32(variance))


def grey(planes: Planes, shares: tuple[float, ...]) -> np.ndarray:
    """The sum of the first few planes, each times its share."""
    if len(shares) == 1:
        return planes[0]
    total = cv2.addWeighted(planes[0], shares[0], planes[1], shares[1], 0)
    for plane, share in zip(planes[2:], shares[2:], strict=False):
        cv2.scaleAdd(plane, share, total, total)
    return total


def halved(rows: slice) -> slice:
    """The same rows on the next coarser grid. They start at an even one."""
    return slice(rows.start // 2, (rows.stop + 1) // 2)


def strips(rows: int, columns: int, margin: int) -> list[tuple[slice, slice]]:
    """Strips small enough for the processor's cache. Each is given by its rows with a margin on
    both sides, and by its own rows within those. They start at multiples of the margin."""
    count = max(1, min(rows // (12 * margin), max(2, rows * columns // STRIP_PIXELS)))
    height = margin * -(-rows // (count * margin))
    found = []
    for top in range(0, rows, height):
        start, bottom = max(top - margin, 0), min(top + height, rows)
        found.append((slice(start, min(bottom + margin, rows)), slice(top - start, bottom - start)))
    return found
