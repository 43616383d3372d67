"""The audit: how well each pixel's own evidence bears out the depth that it was given.

A depth is believed where the picture sharpens up to it and softens after, where it has no second
peak and is no spurious one, and where its standard error is small.
"""

from typing import Annotated, NamedTuple

import cv2
import numpy as np

from focusrange.processing.default.bands import Band
from focusrange.processing.default.classification import cost_unit
from focusrange.processing.default.diffusion import around_pixel
from focusrange.processing.default.messages import ClassMap, Costs
from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.relief import Relief
from focusrange.processing.default.tiles import Tile, Usable
from focusrange.processing.imaging.compiled import Map, Maps, Pixel, kernel, pointwise, scratch
from focusrange.processing.imaging.grids import (
    blurred,
    enlarge,
    fourth_power,
    running,
    shrink,
    square,
)

F = np.float32
PROMINENCE_PX = 2.0  # of blur: a peak is compared with the classes this far before and after it
NOISE_SHARE = 0.001  # of a pixel's variance is left in a window of the widest kind
LEAST_ERROR_PX = 0.012
BLOCK = 4  # pixels
GRID_PX = 0.1  # of blur, between the depths for which classes are looked up


class Audit(NamedTuple):
    """float32 (rows, columns) of a tile."""

    prominence: np.ndarray
    """The share of a pixel's vote by which it prefers its depth to those before and after."""
    belief: np.ndarray
    """From 0 to 1: whether there is one true peak here at all."""
    error: np.ndarray
    """The standard error, in pixels of blur."""
    spurious: np.ndarray
    """uint8: 1 where a regular pattern only seems to be in focus."""


def audit(
    tile: Tile, cost: np.ndarray, relief: Relief, gap: float, band: Band, model: Parameters
) -> Audit:
    """`cost` holds the votes for the tile's layers, and `gap` is the blur between two frames.
    `band` is the coarse one: the wider its σ, the less of its noise a window averages away."""
    vote = 1 / (cost_unit(model) * model.coarse_vote)
    layer, seen = np.empty(tile.shape, np.uint16), np.empty(tile.shape, np.uint8)
    prominence, tables = np.empty(tile.shape, F), _classes_around(tile.focus)
    _at_depth(cost, tile.usable, relief.depth, tables, tile.focus[0], vote, layer, seen, prominence)
    blocks = shrink(prominence, BLOCK)
    # The wider a window, the less noise it keeps. Strong places are capped, so that they do not
    # vouch for a blank beside them.
    least, close = F(model.least_prominence * max(band.sigma / 1.2, 1)), blurred(blocks, 0.7)
    capped = np.minimum(close, 4 * least)
    signal = (
        np.maximum.reduce([close / 4.5, blurred(capped, 2) / 1.8, blurred(capped, 4), 0 * close])
        / least
    )
    belief = 1 - 1 / (1 + fourth_power(signal))
    reversal = _reversal(tile, layer, 6 * band.detail_noise) / F(model.most_reversal)
    # Where much of a pattern is spurious so is its rim, at which it seems less regular.
    reversal = np.maximum(reversal, cv2.dilate(blurred(np.minimum(reversal, 2), 4), square(6)))
    spurious = enlarge(((reversal > 1) & (belief > 0.5)).view(np.uint8), BLOCK, layer.shape)
    second = _second_peak(cost, vote, least) / F(model.most_second_peak)
    belief /= 1 + fourth_power(second) + fourth_power(np.minimum(reversal, 1e4) ** 2)
    belief, close = (enlarge(part, BLOCK, layer.shape, smooth=True) for part in (belief, close))
    # A pixel's own layer must be neither clipped nor out of view. The outermost has no say.
    belief *= F(0.25) + F(0.75) * cv2.copyMakeBorder(
        seen[1:-1, 1:-1], 1, 1, 1, 1, cv2.BORDER_REPLICATE
    )
    error = _standard_error(relief, close, gap, tile.focus, model)
    return Audit(prominence, belief, error, spurious)


def _classes_around(focus: np.ndarray) -> np.ndarray:
    """(depths, 3): the class at each of a fine grid of depths, and the first that is well out of
    focus on either side."""
    grid = np.arange(focus[0], focus[-1] + GRID_PX, GRID_PX)
    nearest = np.searchsorted((focus[1:] + focus[:-1]) / 2, grid)
    before = np.minimum(np.searchsorted(focus, grid - PROMINENCE_PX) - 1, nearest - 1)
    after = np.maximum(np.searchsorted(focus, grid + PROMINENCE_PX), nearest + 1)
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


def _second_peak(cost: np.ndarray, vote: float, noise: np.floating) -> np.ndarray:
    """For each block, the height of the votes' second peak as a share of the first's."""
    rows, count, columns = cost.shape
    curves = np.empty((count, -(-rows // BLOCK), -(-columns // BLOCK)), F)
    _block_means(cost, vote, curves)
    for plane in curves:
        blurred(plane, 1.5, plane)
    from_near, from_far = running(np.minimum, curves), running(np.minimum, curves[::-1])[::-1]
    second = (curves - np.maximum(from_near, from_far)).max(0)
    return np.maximum(second - noise, 0) / (np.ptp(curves, axis=0) + noise)


@kernel
def _block_means(cost: Costs, scale: float, means: Maps) -> None:
    """Blocks that overhang the edge repeat its pixels."""
    rows, count, width = cost.shape
    line = scratch(BLOCK * means.shape[2], np.int16)
    for i in range(means.shape[1]):
        for k in range(count):
            line[:] = 0
            for row in range(BLOCK * i, BLOCK * (i + 1)):
                for x in range(width):
                    line[x] += cost[min(row, rows - 1), k, x]
            line[width:] = line[width - 1]
            for j in range(means.shape[2]):
                total = 0
                for n in range(BLOCK):
                    total += line[BLOCK * j + n]
                means[k, i, j] = scale / F(BLOCK * BLOCK) * F(np.int16(total))


def _reversal(tile: Tile, layer: np.ndarray, floor: float) -> np.ndarray:
    """For each block, the share of its detail that some layer shows with the opposite sign.

    Past its first blur a regular pattern comes back in reverse, again and again, and each return
    looks like a focus. The true one has no reverse of more than 13% (the disc's transfer function).
    """
    images = tile.bands[1]
    sums = np.empty((len(images) + 1, *(-(-side // BLOCK) for side in layer.shape)), F)
    _shared_detail(images, tile.usable, layer, sums)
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
                laplacian = around_pixel(images, k, row, x) - 4.0 * images[k, row + 1, x + 1]
                line[x] = F(usable[k, row, x]) * laplacian
            for j in range(len(own)):
                sums[k, i, j] = line[min(BLOCK * j + (i & BLOCK - 1), width - 1)]
        for j in range(len(own)):
            k = layer[row, min(BLOCK * j + (i & BLOCK - 1), width - 1)]
            own[j] = sums[layers, i, j] = sums[k, i, j]
        for k in range(layers + 1):
            for j in range(len(own)):
                sums[k, i, j] *= own[j]


def _standard_error(
    relief: Relief, prominence: np.ndarray, gap: float, focus: np.ndarray, model: Parameters
) -> np.ndarray:
    """From relief that the window hides, the noise in it, the ends of the sweep, the wrong side of
    a step, an edge's spill, and what is left of the model's error between two frames."""
    depth, texture = relief.depth, relief.texture
    step = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, square(1))
    around = step, cv2.dilate(depth, square(7)), prominence * F(0.2 / model.least_prominence)
    floor = LEAST_ERROR_PX**2 + (model.gap_error * gap**2) ** 2
    shares = model.hidden_share, model.step_risk, model.edge_error**2, floor
    window, sweep = (relief.roughness, relief.precision), (focus[0], focus[-1], gap)
    return _error(depth, *window, *around, texture.spill, texture.even, sweep, shares)


@pointwise
def _error(
    depth: Pixel,
    roughness: Pixel,
    precision: Pixel,
    step: Pixel,
    farthest: Pixel,
    prominence: Pixel,
    spill: Pixel,
    even: Pixel,
    sweep: tuple[float, float, float],
    shares: tuple[float, float, float, float],
) -> float:
    (first, last, gap), (hidden_share, step_risk, edge_variance, variance) = sweep, shares
    hidden = hidden_share * roughness
    variance += hidden / (1.0 + hidden * precision) + NOISE_SHARE / (precision + 1e-4)
    # At an end of the sweep the depth rests on the rate of diffusion, which varies with texture.
    inward, at_end = max(min(depth - first, last - depth), 0.0), 0.03 + 0.035 * gap
    variance += at_end * at_end / (1.0 + fourth_power(inward / (0.3 + 0.5 * gap)))
    # A faint place before a drop may be the surface behind, which the outline has spilt over.
    step, drop, shown = min(step, 3.0), min(farthest - depth, 3.0), max(prominence, 0.0)
    variance += step_risk * (step * step + 0.06 * drop * drop / (1.0 + shown * shown) + 0.3 * spill)
    return np.sqrt(variance + edge_variance * fourth_power(1.0 - even))
