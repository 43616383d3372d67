"""What the audit is shown of a chunk: the depths that each pixel might have, and the evidence.

Every cue is in pixels of blur or in units of noise, so none depends on a stack's brightness, bit
depth or magnification. The audit works on cells of 2 × 2 pixels. A cue that is known for each pixel
takes four planes there.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.default.depth.bands import Band
from focusrange.processing.default.depth.chunks import Chunk
from focusrange.processing.default.depth.classification import Classes
from focusrange.processing.default.depth.peaks import Peaks
from focusrange.processing.default.depth.relief import Relief
from focusrange.processing.default.depth.scatter import departure
from focusrange.processing.default.depth.sharpness import read_sharpness
from focusrange.processing.imaging.compiled import Map, Maps, Vector, kernel, scratch
from focusrange.processing.imaging.filters import around_pixel
from focusrange.processing.imaging.grids import blurred, enlarge, shrink, square

F = np.float32
FOOTPRINT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
PLANES = 4 * 10 + 23  # for the cues of pixels, and those of cells
COARSEST = 8  # cells: the planes' sides are a multiple of the network's coarsest grid


class Candidates(NamedTuple):
    """float32 (rows, columns) of depths."""

    surface: np.ndarray
    unsmoothed: np.ndarray
    """What the pixel and its neighbours measured. It keeps a small pit, and the noise."""
    top: np.ndarray
    foot: np.ndarray
    """The nearest and the farthest of the surface close by: the two sides of a step."""
    rival: np.ndarray
    """Where the finest texture has another peak."""
    rival_rise: np.ndarray
    """No depth: how far that peak rises, in units of noise."""


def gather_cues(
    chunk: Chunk,
    amplitudes: np.ndarray,
    band: Band,
    classes: Classes,
    relief: Relief,
    peaks: Peaks,
    gap: float,
) -> tuple[np.ndarray, Candidates]:
    """float32 (planes, rows, columns) of cells. `band` is the coarse one, and `gap` is the blur
    between two frames."""
    depth, cell_depth = relief.depth, np.ascontiguousarray(relief.depth[::2, ::2])
    sharp = read_sharpness(amplitudes, chunk.focus, cell_depth)
    top, foot = cv2.erode(depth, FOOTPRINT), cv2.dilate(depth, FOOTPRINT)
    (grey, detail, coarse_detail), (near_grey,) = in_focus = [
        np.empty((count, *depth.shape), F) for count in (3, 1)
    ]
    for at, out in zip((depth, top), in_focus, strict=True):
        _in_focus(*chunk.bands, chunk.focus.astype(F), at, out)
    cell_grey = shrink(grey, 2)

    def cells(blocks: np.ndarray) -> np.ndarray:
        return enlarge(blocks, 2, cell_depth.shape, smooth=True)

    def each_cue() -> Iterator[tuple[np.ndarray, float]]:
        """With the size from which it is compressed. Those of pixels come first."""
        yield grey - blurred(grey, 2), 2
        yield near_grey - blurred(near_grey, 1.2), 2  # an outline is sharp in the nearer layer
        yield detail, 2
        yield departure(relief, sharp, gap), 0.1
        yield relief.own_precision, 3
        yield top - depth, 0.2
        yield foot - depth, 0.2
        yield depth - blurred(depth, 1.2), 0.03
        yield peaks.prominence, 0.3
        yield np.maximum(*classes.edges), 1
        yield from ((amplitude, 1.5) for amplitude in sharp[:5])
        yield sharp.rival_rise, 0.7
        yield sharp.rival_depth - cell_depth, 3
        yield cell_grey - cells(blurred(shrink(cell_grey, 2), 3)), 3
        yield shrink(coarse_detail, 2), 2 * (2 * band.detail_noise) ** 0.5
        yield cv2.erode(cell_depth, square(5)) - cell_depth, 0.5
        yield cv2.dilate(cell_depth, square(5)) - cell_depth, 0.5
        yield np.minimum(cell_depth - chunk.focus[0], 4), 0.7
        yield np.minimum(chunk.focus[-1] - cell_depth, 4), 0.7
        yield relief.precision[::2, ::2], 1
        yield relief.roughness[::2, ::2], 0.002
        yield relief.texture.even[::2, ::2], 1
        yield relief.texture.spill[::2, ::2], 1
        yield shrink(peaks.usable.astype(F), 2), 1
        yield cells(peaks.signal), 2
        yield cells(peaks.second), 0.1
        yield cells(peaks.reversal), 0.15
        yield np.full_like(cell_depth, gap), 1
        yield np.full_like(cell_depth, band.sigma), 1

    sides = (side + -side % COARSEST for side in cell_depth.shape)
    planes, first = np.empty((PLANES, *sides), F), 0
    for cue, knee in each_cue():
        count = 4 if cue.shape == depth.shape else 1
        _compress(np.ascontiguousarray(cue, F), 1 / knee, planes[first : first + count])
        first += count
    assert first == PLANES
    rival = (enlarge(part, 2, depth.shape) for part in (sharp.rival_depth, sharp.rival_rise))
    return planes, Candidates(depth, relief.unsmoothed, top, foot, *rival)


@kernel
def _in_focus(fine: Maps, coarse: Maps, focus: Vector, depth: Map, out: Maps) -> None:
    """In the layer nearest to each depth: the grey and, if there is room for them, the size of each
    band's Laplacian."""
    k = 0
    for row in range(len(depth)):
        for x in range(depth.shape[1]):
            twice = 2.0 * depth[row, x]
            while k > 0 and twice < focus[k - 1] + focus[k]:
                k -= 1
            while k + 1 < len(focus) and twice > focus[k] + focus[k + 1]:
                k += 1
            out[0, row, x] = grey = fine[k, row + 1, x + 1]
            if len(out) == 1:
                continue
            out[1, row, x] = abs(around_pixel(fine, k, row, x) - 4.0 * grey)
            out[2, row, x] = abs(around_pixel(coarse, k, row, x) - 4.0 * coarse[k, row + 1, x + 1])


@kernel
def _compress(cue: Map, scale: float, planes: Maps) -> None:
    """Linear up to 1, and a fourth root beyond. Four planes take a cell's four pixels. Past the
    cue's edge the planes repeat it."""
    (rows, width), stride = cue.shape, 2 if len(planes) > 1 else 1
    line = scratch(stride * planes.shape[2], F)
    for row in range(stride * planes.shape[1]):
        source = min(row, rows - 1)
        for x in range(width):
            value = min(max(scale * cue[source, x], -300.0), 300.0)
            root = np.sqrt(1.0 + value * value)
            line[x] = value * np.sqrt(np.sqrt(root)) / root
        line[width:] = line[width - 1]
        if stride == 1:
            for j in range(planes.shape[2]):
                planes[0, row, j] = line[j]
        else:
            left, right = planes[2 * (row % 2), row // 2], planes[2 * (row % 2) + 1, row // 2]
            for j in range(len(left)):
                left[j], right[j] = line[2 * j], line[2 * j + 1]
