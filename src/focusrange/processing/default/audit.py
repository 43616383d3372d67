"""The audit: how well each pixel's own evidence bears out the depth that it was given.

A depth is believed where the picture sharpens up to it and softens after, where it has no second
peak and is no spurious one, and where its standard error is small.
"""

from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.default.bands import Band
from focusrange.processing.default.classification import at_class, cost_unit
from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.relief import Relief
from focusrange.processing.default.tiles import Tile
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred, enlarge, pick, shrink, square

F = np.float32
PROMINENCE_PX = 2.0  # of blur: a peak is compared with the classes this far before and after it
NOISE_SHARE = 0.001  # of a pixel's variance is left in a window of the widest kind
LEAST_ERROR_PX = 0.012
BLOCK = 4  # pixels


class Audit(NamedTuple):
    """float32 (rows, columns) of a tile."""

    prominence: np.ndarray
    """The share of a pixel's vote by which it prefers its depth to those before and after."""
    belief: np.ndarray
    """From 0 to 1: whether there is one true peak here at all."""
    error: np.ndarray
    """The standard error, in pixels of blur."""
    spurious: np.ndarray
    """bool: where a regular pattern only seems to be in focus."""


def audit(
    tile: Tile, cost: np.ndarray, relief: Relief, gap: float, band: Band, model: Parameters
) -> Audit:
    """`cost` holds the votes for the tile's layers, and `gap` is the blur between two frames.
    `band` is the coarse one: the wider its σ, the less of its noise a window averages away."""
    layer, before, after = _classes_around(tile.focus, relief.depth)
    vote = F(1 / (cost_unit(model) * model.coarse_vote))
    prominence = (
        (at_class(cost, before) + at_class(cost, after)) * F(0.5) - at_class(cost, layer)
    ) * vote
    blocks = shrink(prominence, BLOCK)
    # The wider a window, the less noise it keeps. Strong places are capped, so that they do not
    # vouch for a blank beside them.
    least, close = F(model.least_prominence * max(band.sigma / 1.2, 1)), blurred(blocks, 0.7)
    capped = np.minimum(close, 4 * least)
    signal = (
        np.maximum.reduce([close / 4.5, blurred(capped, 2) / 1.8, blurred(capped, 4), 0 * close])
        / least
    )
    belief = 1 - 1 / (1 + signal**4)
    reversal = _reversal(tile, layer, 6 * band.detail_noise) / F(model.most_reversal)
    # Where much of a pattern is spurious so is its rim, at which it seems less regular.
    reversal = np.maximum(reversal, cv2.dilate(blurred(np.minimum(reversal, 2), 4), square(6)))
    spurious = enlarge(((reversal > 1) & (belief > 0.5)).view(np.uint8), BLOCK, layer.shape).view(
        bool
    )
    belief /= (
        1 + (_second_peak(cost, float(vote), least) / F(model.most_second_peak)) ** 4 + reversal**8
    )
    belief, close = (enlarge(part, BLOCK, layer.shape, smooth=True) for part in (belief, close))
    belief *= F(0.25) + F(0.75) * _seen(tile, layer)
    return Audit(
        prominence,
        belief,
        _standard_error(relief, close, gap, tile.focus[[0, -1]], model),
        spurious,
    )


def _seen(tile: Tile, layer: np.ndarray) -> np.ndarray:
    """Where a pixel's own layer is neither clipped nor out of view. The outermost has no say."""
    return cv2.copyMakeBorder(
        pick(tile.usable, layer)[1:-1, 1:-1], 1, 1, 1, 1, cv2.BORDER_REPLICATE
    )


def _classes_around(focus: np.ndarray, depth: np.ndarray) -> list[np.ndarray]:
    """The class at each depth, and the first that is well out of focus on either side."""
    grid = np.arange(focus[0], focus[-1] + 0.1, 0.1)
    nearest = np.searchsorted((focus[1:] + focus[:-1]) / 2, grid)
    before = np.minimum(np.searchsorted(focus, grid - PROMINENCE_PX) - 1, nearest - 1)
    after = np.maximum(np.searchsorted(focus, grid + PROMINENCE_PX), nearest + 1)
    place = (10 * (depth - focus[0]) + F(0.5)).astype(np.intp)
    tables = (classes.clip(0, len(focus) - 1) for classes in (nearest, before, after))
    return [classes.take(place, mode="clip") for classes in tables]


def _second_peak(cost: np.ndarray, vote: float, noise: np.floating) -> np.ndarray:
    """For each block, the height of the votes' second peak as a share of the first's."""
    curves = np.stack(
        [blurred(shrink(cost[:, k], BLOCK) * vote, 1.5) for k in range(cost.shape[1])]
    )
    from_near, from_far = np.minimum.accumulate(curves), np.minimum.accumulate(curves[::-1])[::-1]
    second = (curves - np.maximum(from_near, from_far)).max(0)
    return np.maximum(second - noise, 0) / (np.ptp(curves, axis=0) + noise)


def _reversal(tile: Tile, layer: np.ndarray, floor: float) -> np.ndarray:
    """For each block, the share of its detail that some layer shows with the opposite sign.

    Past its first blur a regular pattern comes back in reverse, again and again, and each return
    looks like a focus. The true one has no reverse of more than 13% (the disc's transfer function).
    """
    images = tile.bands[1]
    sums = np.zeros((len(images) + 1, *(-(-side // BLOCK) for side in layer.shape)), F)
    _shared_detail(images, tile.usable, layer, sums)
    sums = np.stack([cv2.blur(plane, (7, 7)) for plane in sums])
    return np.maximum(-sums[:-1].min(0), 0) / (sums[-1] + F(floor))


@kernel
def _shared_detail(
    images: np.ndarray, usable: np.ndarray, layer: np.ndarray, sums: np.ndarray
) -> None:
    """At one pixel a block, each layer's Laplacian times that of its own, which comes last."""
    curve = np.empty(len(images), F)
    for i in range(sums.shape[1]):
        for j in range(sums.shape[2]):
            row, x = BLOCK * i, min(BLOCK * j + i % BLOCK, layer.shape[1] - 1)
            for k in range(len(images)):
                around = images[k, row, x + 1] + images[k, row + 2, x + 1]
                around += images[k, row + 1, x] + images[k, row + 1, x + 2]
                curve[k] = usable[k, row, x] * (around - F(4) * images[k, row + 1, x + 1])
            for k in range(len(images)):
                sums[k, i, j] = curve[k] * curve[layer[row, x]]
            sums[-1, i, j] = curve[layer[row, x]] ** 2


def _standard_error(
    relief: Relief, prominence: np.ndarray, gap: float, ends: np.ndarray, model: Parameters
) -> np.ndarray:
    """From relief that the window hides, the noise in it, the ends of the sweep, the wrong side of
    a step, an edge's spill, and what is left of the model's error between two frames."""
    depth, most = relief.depth, F(3)
    step = np.minimum(cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, square(1)), most)
    # A faint place before a drop may be the surface behind, which the outline has spilt over.
    drop = np.minimum(cv2.dilate(depth, square(7)) - depth, most)
    faint = 1 / (1 + (np.maximum(prominence, 0) * F(0.2 / model.least_prominence)) ** 2)
    variance = 1 / (1 / (F(model.hidden_share) * relief.roughness) + relief.precision)
    variance += F(NOISE_SHARE) / (relief.precision + F(1e-4))
    # At an end of the sweep the depth rests on the rate of diffusion, which varies with texture.
    inward = np.maximum(np.minimum(depth - ends[0], ends[1] - depth), 0)
    variance += F((0.03 + 0.035 * gap) ** 2) / (1 + (inward / F(0.3 + gap / 2)) ** 4)
    variance += F(model.step_risk) * (
        step * step + F(0.06) * faint * drop * drop + F(0.3) * relief.texture.spill
    )
    variance += F(model.edge_error**2) * (1 - relief.texture.even) ** 4
    return np.sqrt(variance + F(LEAST_ERROR_PX**2 + (model.gap_error * gap**2) ** 2))
