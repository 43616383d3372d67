"""Laplacian pyramids (Burt and Adelson 1983) of float32 (rows, columns) planes.

Level l holds the detail about 2 ** l pixels wide, on a grid 2 ** l times coarser than the picture.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import kernel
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
    bands, rests = split_each([plane])
    return bands[0], rests[0]


def split_each(planes: Planes) -> tuple[np.ndarray, np.ndarray]:
    """`split` for each channel, as two (channels, rows, columns) arrays."""
    rows, columns = planes[0].shape
    bands = np.empty((len(planes), rows, columns), np.float32)
    rests = np.empty((len(planes), (rows + 1) // 2, (columns + 1) // 2), np.float32)
    for channel, plane in enumerate(planes):
        _less_expanded(
            np.ascontiguousarray(plane), cv2.pyrDown(plane, rests[channel]), bands[channel]
        )
    return bands, rests


def less_expanded(plane: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    out = np.empty(plane.shape, np.float32)
    _less_expanded(plane, coarse, out)
    return out


@kernel
def _less_expanded(plane: np.ndarray, coarse: np.ndarray, out: np.ndarray) -> None:
    """`plane - expanded(coarse)`, in one pass."""
    rows, columns = coarse.shape
    line = np.empty(columns + 2, np.float32)
    for row in range(len(out)):
        at, odd = row // 2, row % 2
        above, below = min(abs(at - 1), rows - 1), min(at + 1, rows - 1)
        a, b, c = (
            np.float32((1 - odd) / 64),
            np.float32((6 - 2 * odd) / 64),
            np.float32((1 + 3 * odd) / 64),
        )
        for n in range(columns):
            line[n + 1] = a * coarse[above, n] + b * coarse[at, n] + c * coarse[below, n]
        line[0], line[columns + 1] = line[min(2, columns)], line[columns]
        for n in range(out.shape[1] // 2):
            out[row, 2 * n] = plane[row, 2 * n] - (
                line[n] + np.float32(6) * line[n + 1] + line[n + 2]
            )
            out[row, 2 * n + 1] = plane[row, 2 * n + 1] - np.float32(4) * (
                line[n + 1] + line[n + 2]
            )
        if out.shape[1] % 2:
            out[row, -1] = plane[row, -1] - (line[-3] + np.float32(6) * line[-2] + line[-1])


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
