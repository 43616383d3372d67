"""Whether the votes show one true peak at the depth that a place was given.

A depth is believed where the picture sharpens up to it and softens after, and where that peak is
neither one of two nor a spurious one.
"""

from typing import Annotated, NamedTuple

import cv2
import numpy as np

from focusrange.processing.default.depth.bands import Band
from focusrange.processing.default.depth.chunks import Chunk, Usable
from focusrange.processing.default.depth.classification import (
    BLOCK,
    COST_UNIT,
    block_costs,
    vote_window,
)
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.default.message_passing import ClassMap, Costs
from focusrange.processing.imaging.compiled import Map, Maps, kernel, scratch
from focusrange.processing.imaging.filters import laplacian_at
from focusrange.processing.imaging.grids import (
    blurred,
    enlarge,
    fourth_power,
    running,
    shrink,
    square,
)

F = np.float32
GRID_PX = 0.1  # of blur, between the depths for which classes are looked up


class Peaks(NamedTuple):
    """float32 (rows, columns) of a chunk."""

    prominence: np.ndarray
    """The share of a pixel's vote by which it prefers its depth to those before and after."""
    usable: np.ndarray
    """uint8: 0 where the pixel's own layer is clipped, or did not see it."""
    signal: np.ndarray
    """This and the rest are of blocks: the prominence around, over what noise hardly reaches."""
    second: np.ndarray
    """The height of a second peak, as a share of the first's."""
    reversal: np.ndarray
    """The share of the detail that some layer shows with the opposite sign."""


def find_peaks(
    chunk: Chunk, cost: np.ndarray, of_sweep: np.ndarray, depth: np.ndarray, band: Band
) -> Peaks:
    """`cost` holds the votes that chose the classes, and `of_sweep` those over every layer. `band`
    is the coarse one: the wider its σ, the less of its noise a window averages away."""
    vote = 1 / (COST_UNIT * DEPTH.coarse_vote)
    layer, usable = np.empty(chunk.shape, np.uint16), np.empty(chunk.shape, np.uint8)
    prominence, tables = np.empty(chunk.shape, F), _classes_around(chunk.focus)
    _at_depth(cost, chunk.usable, depth, tables, chunk.focus[0], vote, layer, usable, prominence)
    # The outermost pixels are never usable, so they follow their neighbours.
    usable = cv2.copyMakeBorder(usable[1:-1, 1:-1], 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    # The wider a window, the less noise it keeps. Strong places are capped, so that they do not
    # lift a blank beside them.
    least = F(DEPTH.least_prominence * max(band.sigma / 1.2, 1))
    close = blurred(shrink(prominence, BLOCK), 0.7)
    capped = np.minimum(close, 4 * least)
    signal = np.maximum.reduce(
        [close / 4.5, blurred(capped, 2) / 1.8, blurred(capped, 4), 0 * close]
    )
    second, reversal = (
        _second_peak(chunk, of_sweep, least),
        _reversal(chunk, layer, 6 * band.detail_noise),
    )
    return Peaks(prominence, usable, signal / least, second, reversal)


def believed(peaks: Peaks) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, from 0 to 1, whether there is one true peak at all. And uint8: 1 where a
    regular pattern only seems to be in focus."""
    belief, shape = 1 - 1 / (1 + fourth_power(peaks.signal)), peaks.usable.shape
    reversal = peaks.reversal / F(DEPTH.most_reversal)
    # Where much of a pattern is spurious so is its rim, at which it seems less regular.
    reversal = np.maximum(reversal, cv2.dilate(blurred(np.minimum(reversal, 2), 4), square(6)))
    spurious = enlarge(((reversal > 1) & (belief > 0.5)).view(np.uint8), BLOCK, shape)
    second = peaks.second / F(DEPTH.most_second_peak)
    belief /= 1 + fourth_power(second) + fourth_power(np.minimum(reversal, 1e4) ** 2)
    return enlarge(belief, BLOCK, shape, smooth=True) * (F(0.25) + F(0.75) * peaks.usable), spurious


def _classes_around(focus: np.ndarray) -> np.ndarray:
    """(depths, 3): the class at each of a fine grid of depths, and the first that is well out of
    focus on either side."""
    grid = np.arange(focus[0], focus[-1] + GRID_PX, GRID_PX)
    nearest = np.searchsorted((focus[1:] + focus[:-1]) / 2, grid)
    before = np.minimum(np.searchsorted(focus, grid - DEPTH.prominence_reach) - 1, nearest - 1)
    after = np.maximum(np.searchsorted(focus, grid + DEPTH.prominence_reach), nearest + 1)
    return np.stack([nearest, before, after], 1).clip(0, len(focus) - 1).astype(np.uint16)


@kernel
def _at_depth(
    cost: Costs,
    usable: Usable,
    depth: Map,
    classes: ClassMap,
    first: float,
    vote: float,
    layer: ClassMap,
    seen: Annotated[np.ndarray, np.uint8, 2],
    prominence: Map,
) -> None:
    for row in range(len(depth)):
        for x in range(depth.shape[1]):
            at = min(max(int((depth[row, x] - first) / GRID_PX + 0.5), 0), len(classes) - 1)
            own, before, after = classes[at, 0], classes[at, 1], classes[at, 2]
            layer[row, x], seen[row, x] = own, usable[own, row, x]
            rise = cost[row, before, x] + cost[row, after, x] - 2 * cost[row, own, x]
            prominence[row, x] = 0.5 * vote * F(rise)


def _second_peak(chunk: Chunk, cost: np.ndarray, noise: np.floating) -> np.ndarray:
    """For each block, the height of the votes' second peak as a share of the first's."""
    curves = block_costs(cost)
    for plane in curves:
        blurred(plane, 1.5, plane)
    if np.ptp(chunk.focus) > DEPTH.long_sweep:  # the curves drift. Only a narrow peak is a focus
        window = 2 * round(vote_window(chunk) / chunk.gap) + 1
        flat = curves.reshape(len(curves), -1)
        flat -= cv2.morphologyEx(flat, cv2.MORPH_CLOSE, np.ones((window, 1), np.uint8))
    from_near, from_far = running(np.minimum, curves), running(np.minimum, curves[::-1])[::-1]
    second = (curves - np.maximum(from_near, from_far)).max(0)
    return np.maximum(second - noise, 0) / (np.ptp(curves, axis=0) + noise)


def _reversal(chunk: Chunk, layer: np.ndarray, floor: float) -> np.ndarray:
    """For each block, the share of its detail that some layer shows with the opposite sign.

    Past its first blur a regular pattern comes back in reverse, again and again, and each return
    looks like a focus. The true one has no reverse of more than 13% (the disc's transfer function).
    """
    images = chunk.bands[1]
    sums = np.empty((len(images) + 1, *(-(-side // BLOCK) for side in layer.shape)), F)
    _shared_detail(images, chunk.usable, layer, sums)
    # A pattern fills its window. One strong outline must not speak for all that lies around it.
    size = cv2.blur(np.abs(sums).max(0), (3, 3))
    usual = cv2.morphologyEx(cv2.medianBlur(size, 3), cv2.MORPH_OPEN, square(4)) + F(floor)
    sums *= np.minimum(3 * usual / (size + F(1e-9)), 1)
    sums = np.stack([cv2.blur(plane, (7, 7)) for plane in sums])
    return np.maximum(-sums[:-1].min(0), 0) / (sums[-1] + F(floor))


@kernel
def _shared_detail(images: Maps, usable: Usable, layer: ClassMap, sums: Maps) -> None:
    """At one pixel a block, each layer's Laplacian times that of its own, which comes last."""
    layers, width = len(images), layer.shape[1]
    line, own = scratch(width, F), scratch(sums.shape[2], F)
    for i in range(sums.shape[1]):
        row = BLOCK * i
        for k in range(layers):
            for x in range(width):
                line[x] = F(usable[k, row, x]) * laplacian_at(images, k, row, x)
            for j in range(len(own)):
                sums[k, i, j] = line[min(BLOCK * j + (i & BLOCK - 1), width - 1)]
        for j in range(len(own)):
            k = layer[row, min(BLOCK * j + (i & BLOCK - 1), width - 1)]
            own[j] = sums[layers, i, j] = sums[k, i, j]
        for k in range(layers + 1):
            for j in range(len(own)):
                sums[k, i, j] *= own[j]
