"""The finest texture of every layer, and the best rival to each depth.

The rim of a hole blurs inward, so by the diffusion equation the whole hole comes into focus with
it. But that blur is smooth. Only a surface's own texture holds the finest detail, so its amplitude

    sharpness = √(mean of (∇⁴ layer)²),    in units of noise

peaks at the floor of a hole, and is no more than noise at the rim's depth. It is taken on cells of
2 × 2 pixels.
"""

from functools import cache
from typing import Annotated, NamedTuple

import cv2
import numpy as np

from focusrange.processing.default.depth.bands import layer_noise
from focusrange.processing.default.depth.chunks import Chunk
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.imaging.compiled import Map, Maps, Vector, kernel, scratch
from focusrange.processing.imaging.filters import laplacian_at
from focusrange.processing.imaging.grids import blurred

F = np.float32
RIVAL_PX = DEPTH.least_rival  # for the kernels
FLANK_PX = DEPTH.flank  # for the kernels


class Sharpness(NamedTuple):
    """float32 (rows, columns) of cells."""

    own: np.ndarray
    """At the cell's depth."""
    before: np.ndarray
    after: np.ndarray
    """FLANK_PX nearer and farther."""
    mean: np.ndarray
    """Over the sweep."""
    rival: np.ndarray
    """At the peak that rises highest above the valley between it and the cell's depth."""
    rival_rise: np.ndarray
    rival_depth: np.ndarray
    """A peak in the first or the last layer is put a gap beyond it."""


def finest_amplitudes(chunk: Chunk, sigma_px: float) -> np.ndarray:
    """float32 (layers, rows, columns) of cells. `sigma_px` is the coarse band's."""
    sigma_px = max(sigma_px, DEPTH.finest_sigma)
    powers, scale = np.empty(chunk.usable[:, ::2, ::2].shape, F), 0.25 / _noise_power(sigma_px)
    is_coarse = chunk.sigmas_px == (0, sigma_px)  # then the smoothing has been done already
    for fine, coarse, usable, power in zip(*chunk.bands, chunk.usable, powers, strict=True):
        _cell_powers((coarse if is_coarse else blurred(fine, sigma_px))[None], usable, scale, power)
        blurred(power, DEPTH.finest_pooling, power)
    return np.sqrt(powers, out=powers)


def read_sharpness(amplitudes: np.ndarray, focus: np.ndarray, depth: np.ndarray) -> Sharpness:
    """`depth` is float32 (rows, columns) of cells."""
    found = np.empty((len(Sharpness._fields), *depth.shape), F)
    _read_curves(amplitudes, focus.astype(F), depth, found)
    return Sharpness(*found)


@cache
def _noise_power(sigma_px: float) -> float:
    detail = cv2.Laplacian(cv2.Laplacian(blurred(layer_noise(), sigma_px), -1), -1)
    return float(np.square(detail).sum())


@kernel
def _cell_powers(
    image: Maps, usable: Annotated[np.ndarray, np.uint8, 2], scale: float, power: Map
) -> None:
    """Of ∇⁴ of one plane with a rim. Only the last few rows of its Laplacian are kept. The
    outermost pixels are never usable."""
    rows, width = usable.shape
    line, once = scratch(2 * power.shape[1], F), scratch((4, width), F)
    done = 0
    for i in range(len(power)):
        line[:] = 0.0
        for row in range(max(2 * i, 1), min(2 * i + 2, rows - 1)):
            while done <= row + 1:
                for x in range(width):
                    once[done & 3, x] = laplacian_at(image, 0, done, x)
                done += 1
            above, own, below = once[(row - 1) & 3], once[row & 3], once[(row + 1) & 3]
            for x in range(width - 2):
                twice = above[x + 1] + below[x + 1] + own[x] + own[x + 2] - 4.0 * own[x + 1]
                line[x + 1] += F(usable[row, x + 1]) * twice * twice
        for j in range(power.shape[1]):
            power[i, j] = scale * (line[2 * j] + line[2 * j + 1])


@kernel
def _read_curves(curves: Maps, focus: Vector, depth: Map, out: Maps) -> None:
    layers, rows, width = curves.shape
    valley, best, peak = scratch(width, F), scratch(width, F), scratch(width, F)
    for row in range(rows):
        for x in range(width):
            out[0, row, x] = out[1, row, x] = out[2, row, x] = curves[0, row, x]
            out[3, row, x], best[x], peak[x] = curves[0, row, x] / F(layers), -1.0, 0.0
        for k in range(1, layers):  # linear interpolation, as a sum of ramps
            start, steep = focus[k - 1], 1.0 / (focus[k] - focus[k - 1] + 1e-9)
            for x in range(width):
                rise, z = curves[k, row, x] - curves[k - 1, row, x], depth[row, x] - start
                out[0, row, x] += rise * min(max(z * steep, 0.0), 1.0)
                out[1, row, x] += rise * min(max((z - FLANK_PX) * steep, 0.0), 1.0)
                out[2, row, x] += rise * min(max((z + FLANK_PX) * steep, 0.0), 1.0)
                out[3, row, x] += curves[k, row, x] / F(layers)
        for backward in range(2):
            sign = 1.0 - 2.0 * F(backward)
            for x in range(width):
                valley[x] = out[0, row, x]
            for step in range(layers):
                k = layers - 1 - step if backward else step
                for x in range(width):
                    away, value = sign * (focus[k] - depth[row, x]), curves[k, row, x]
                    valley[x] = low = min(valley[x], value) if away > 0.0 else valley[x]
                    higher = (away > RIVAL_PX) & (value - low > best[x])
                    best[x], peak[x] = (
                        value - low if higher else best[x],
                        F(k) if higher else peak[x],
                    )
        for x in range(width):
            k = int(peak[x])
            earlier, later = max(k - 1, 0), min(k + 1, layers - 1)
            first, top, last = curves[earlier, row, x], curves[k, row, x], curves[later, row, x]
            shift = 0.25 * (last - first) / max(2.0 * top - first - last, abs(last - first) + 1e-6)
            shift = -1.0 if k == 0 else 1.0 if k == layers - 1 else shift
            out[4, row, x], out[5, row, x] = top, max(best[x], 0.0)
            out[6, row, x] = focus[k] + shift * (focus[later] - focus[earlier])
