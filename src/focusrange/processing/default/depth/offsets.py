"""How far each pixel's own evidence puts it from a supposed depth."""

from typing import NamedTuple

import numpy as np

from focusrange.processing.default.depth.bands import Band
from focusrange.processing.default.depth.chunks import Chunk
from focusrange.processing.default.depth.diffusion import regression_sums
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.imaging.compiled import Map, Maps, PerPixel, kernel, pointwise
from focusrange.processing.imaging.filters import around_pixel
from focusrange.processing.imaging.grids import blurred

F = np.float32
COARSE_SHARE = DEPTH.coarse_share  # for the kernels
NEIGHBOUR = 0.1065  # a pixel's Laplacian may happen to be 0, so each neighbour has this share


class Offsets(NamedTuple):
    """float32 (rows, columns)."""

    offset: np.ndarray
    """In pixels of blur."""
    precision: np.ndarray
    """One over the offset's variance."""
    detail: np.ndarray
    """The power of the fine detail near that depth, over that of noise."""


def measure_offsets(chunk: Chunk, bands: list[Band], depth: np.ndarray) -> Offsets:
    def evidence(band: int, share: np.ndarray) -> np.ndarray:
        sums = regression_sums(chunk, chunk.bands[band], bands[band], depth, share)
        # A layer's noise enters two pairs with opposite signs, so with many most of it cancels.
        pairs = max(bands[band].reaches[1] / chunk.gap, 1.5)
        found = np.empty((3, *depth.shape), F)
        _weigh_sums(sums, depth, DEPTH.efficiency * pairs**2, bands[band].change_noise, found)
        return found

    weighted_offset, precision, detail = evidence(0, np.ones_like(depth))
    share = _coarse_share(blurred(precision, 2), DEPTH.coarse_fading)
    offset, total = _combined(
        weighted_offset, precision, *evidence(1, share)[:2], share, 0.7 * DEPTH.reach
    )
    return Offsets(offset, total, detail)


@pointwise
def _coarse_share(fine_precision: PerPixel, fading: float) -> float:
    """The coarse band reaches farther sideways, so it counts only where the fine one is weak."""
    return COARSE_SHARE / (1.0 + fading * fine_precision)


@pointwise
def _combined(
    weighted_offset: PerPixel,
    precision: PerPixel,
    other_weighted: PerPixel,
    other: PerPixel,
    share: PerPixel,
    most: float,
) -> tuple[float, float]:
    total = precision + share * other + 1e-9
    return min(max((weighted_offset + share * other_weighted) / total, -most), most), total


@kernel
def _weigh_sums(sums: Maps, depth: Map, efficiency: float, change_noise: float, out: Maps) -> None:
    """`out` takes the offset times its precision, that precision, and the detail.
    The Laplacian has noise of its own, so a faint one counts for less than its size."""
    for row in range(len(depth)):
        for x in range(depth.shape[1]):
            moment, signal = _with_neighbours(sums, 0, row, x), _with_neighbours(sums, 1, row, x)
            noise, misfit = _with_neighbours(sums, 2, row, x), _with_neighbours(sums, 3, row, x)
            real, floor = max(signal, 0.0), noise + 1e-12
            gain = efficiency * real / ((real + floor) * (change_noise + misfit))
            out[0, row, x] = gain * (moment - signal * depth[row, x])
            out[1, row, x], out[2, row, x] = gain * real, real / floor


def _with_neighbours(sums: np.ndarray, n: int, row: int, x: int) -> float:
    own, corners = 1.0 - 2.0 * NEIGHBOUR, sums[n, row, x] + sums[n, row, x + 2]
    corners += sums[n, row + 2, x] + sums[n, row + 2, x + 2]
    around = own * around_pixel(sums, n, row, x) + NEIGHBOUR * corners
    return own * own * sums[n, row + 1, x + 1] + NEIGHBOUR * around
