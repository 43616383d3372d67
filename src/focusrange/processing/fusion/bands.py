"""Laplacian pyramids (Burt and Adelson 1983) of float32 (rows, columns) planes.

Level l holds the detail about 2 ** l pixels wide, on a grid 2 ** l times coarser than the picture.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import Maps, kernel, scratch
from focusrange.processing.imaging.labels import Slices

STRIP_PIXELS = 250_000

Planes = Sequence[np.ndarray] | np.ndarray
"""One for each channel."""


def expanded(coarse: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """On the next finer grid, which has the given shape."""
    return cv2.pyrUp(coarse, dstsize=(shape[-1], shape[-2]))


def split(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A plane's finest band, and the rest on the next coarser grid."""
    bands, rests = split_each(plane[None])
    return bands[0], rests[0]


def split_each(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`split` for each of (channels, rows, columns)."""
    channels, rows, columns = planes.shape
    bands = np.empty(planes.shape, np.float32)
    rests = np.empty((channels, (rows + 1) // 2, (columns + 1) // 2), np.float32)
    _split(planes, bands, rests)
    return bands, rests


@kernel
def _split(planes: Maps, bands: Maps, rests: Maps) -> None:
    rows, width = planes.shape[1], planes.shape[2]
    line, large = scratch(width + 4, np.float32), scratch(width + 1, np.float32)
    for k in range(len(planes)):
        done = 0
        for row in range(rows):
            while done < min(row // 2 + 2, rests.shape[1]):
                halve_row(planes[k], rows, -1, done, line, rests[k, done])
                done += 1
            expand_row(rests[k], row, line, large)
            for x in range(width):
                bands[k, row, x] = planes[k, row, x] - large[x]


def mirrored(index: int, length: int) -> int:
    """Where an index leads in a line that is mirrored at both ends."""
    return max(min(abs(index), abs(2 * length - 2 - abs(index))), 0) if length > 1 else 0


def halve_row(
    plane: np.ndarray, rows: int, ring: int, row: int, line: np.ndarray, out: np.ndarray
) -> None:
    """For kernels: a row of `cv2.pyrDown`. `plane` holds each of its rows at index & `ring`."""
    a, b = mirrored(2 * row - 2, rows) & ring, mirrored(2 * row - 1, rows) & ring
    d, e = mirrored(2 * row + 1, rows) & ring, mirrored(2 * row + 2, rows) & ring
    c, width = 2 * row & ring, plane.shape[1]
    for x in range(width):
        inner = 4.0 * (plane[b, x] + plane[d, x]) + 6.0 * plane[c, x]
        line[x + 2] = inner + plane[a, x] + plane[e, x]
    for x in range(2):
        line[x] = line[2 + mirrored(x - 2, width)]
        line[width + 2 + x] = line[2 + mirrored(width + x, width)]
    for x in range(width + 3):  # in two steps, since only whole pairs of pixels vectorise
        line[x] += line[x + 1]
    for x in range(len(out)):
        inner = 3.0 * (line[2 * x + 1] + line[2 * x + 2])
        out[x] = (inner + line[2 * x] + line[2 * x + 3]) / 256.0


def expand_row(coarse: np.ndarray, row: int, line: np.ndarray, out: np.ndarray) -> None:
    """For kernels: a row of `expanded`. `out` must hold twice the coarse row."""
    (rows, width), at = coarse.shape, row // 2
    above, below = mirrored(at - 1, rows), min(at + 1, rows - 1)
    a, b, c = (0.0, 4 / 64, 4 / 64) if row % 2 else (1 / 64, 6 / 64, 1 / 64)
    for x in range(width):
        line[x + 1] = a * coarse[above, x] + b * coarse[at, x] + c * coarse[below, x]
    line[0], line[width + 1] = line[min(2, width)], line[width]
    for x in range(width):
        out[2 * x] = line[x] + 6.0 * line[x + 1] + line[x + 2]
        out[2 * x + 1] = 4.0 * (line[x + 1] + line[x + 2])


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


def halved_box(box: Slices) -> Slices:
    return halved(box[0]), halved(box[1])


def within(box: Slices, outer: Slices) -> Slices:
    """Where a box lies in an array that holds just the `outer` one."""
    rows, columns = (
        slice(part.start - around.start, part.stop - around.start)
        for part, around in zip(box, outer, strict=True)
    )
    return rows, columns


def blocks(shape: tuple[int, ...], size: tuple[int, int]) -> list[Slices]:
    return [
        np.s_[top : min(top + size[0], shape[-2]), left : min(left + size[1], shape[-1])]
        for top in range(0, shape[-2], size[0])
        for left in range(0, shape[-1], size[1])
    ]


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
