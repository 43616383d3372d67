"""One layer of a convolutional network.

OpenCV runs the networks that see one picture. The audit sees every pixel of every scan, and this
takes about half of OpenCV's time for it, and less memory.
"""

from typing import Annotated

import numpy as np

from focusrange.processing.imaging.compiled import Map, Maps, Vector, kernel, scratch

RUN = 1024  # pixels, whose sums stay in the processor's first cache
PLANES, TAPS = 4, 6  # that are worked together, so that each value that is loaded serves several


def convolved(
    planes: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    *,
    rectified: bool = True,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """From float32 (planes, rows, columns) to the same, with zeros beyond the edge.

    `weights` is (planes out, planes in, side, side), with a multiple of PLANES out. A side of 1 or
    3 keeps the size, and one of 2 has a stride of 2.
    """
    count, rows, columns = planes.shape
    side = weights.shape[-1]
    if side == 2:  # each cell's four pixels become four planes
        side, rows, columns = 1, rows // 2, columns // 2
        cells = planes.reshape(count, rows, 2, columns, 2).transpose(0, 2, 4, 1, 3)
        planes = cells.reshape(-1, rows, columns)
    elif side == 3:
        planes = np.pad(planes, ((0, 0), (1, 1), (1, 1)))
    taps = np.ravel_multi_index(np.indices((len(planes), side, side)), planes.shape).ravel()
    weights, spare = weights.reshape(len(weights), -1), -len(taps) % TAPS
    if spare:
        taps, weights = np.pad(taps, (0, spare)), np.pad(weights, ((0, 0), (0, spare)))
    out = np.empty((len(weights), rows, columns), np.float32) if out is None else out
    _convolve(
        planes.ravel(), planes.shape[2], taps, weights, biases, 0 if rectified else -1e30, out
    )
    return out


@kernel
def _convolve(
    pixels: Vector,
    pitch: int,
    taps: Annotated[np.ndarray, np.intp, 1],
    weights: Map,
    biases: Vector,
    least: float,
    out: Maps,
) -> None:
    """The planes lie in one line of `pixels`, with `pitch` to a row. `taps` has the place of each
    weight's pixel for the first of `out`. A run goes on from row to row, through the rim."""
    width, sums = out.shape[2], scratch((PLANES, RUN), np.float32)
    w = scratch((PLANES, TAPS), np.float32)
    length = (out.shape[1] - 1) * pitch + width
    for start in range(0, length, RUN):
        count, top = min(RUN, length - start), int(start / max(pitch, 1))
        for first in range(0, len(out), PLANES):
            for n in range(PLANES):
                sums[n] = biases[first + n]
            for t in range(0, len(taps), TAPS):
                a, b = pixels[start + taps[t] :], pixels[start + taps[t + 1] :]
                c, d = pixels[start + taps[t + 2] :], pixels[start + taps[t + 3] :]
                e, f = pixels[start + taps[t + 4] :], pixels[start + taps[t + 5] :]
                for n in range(PLANES):
                    for j in range(TAPS):
                        w[n, j] = weights[first + n, t + j]
                for x in range(count):
                    given = a[x], b[x], c[x], d[x], e[x], f[x]
                    for n in range(PLANES):
                        total = sums[n, x]
                        for j in range(TAPS):
                            total += w[n, j] * given[j]
                        sums[n, x] = total
            for row in range(top, min(int((start + count) / max(pitch, 1)) + 1, out.shape[1])):
                shift = row * pitch - start
                left, right = max(-shift, 0), min(count - shift, width)
                for n in range(PLANES):
                    line, found = out[first + n, row, left:], sums[n, shift + left :]
                    for x in range(right - left):
                        line[x] = max(found[x], least)
