"""Wiener deconvolutions of one tile, under a blur that varies over it.

The tile is deconvolved with each of the few widths of blur that it holds, and each pixel blends
the two that are nearest its own. The cosine transform mirrors the tile, so its border does not
ring. The filter is H / (H² + noise |∇|² / scene), for a blur whose transfer function is H.
"""

from functools import lru_cache

import cv2
import numpy as np

from focusrange.processing.defocus.spectrum import PIXEL_SIGMA_PX, BlurShape, transfer

NARROWEST_PX = 0.5
WIDTH_RATIO = 1.16
"""Between one width that is tried and the next."""
BOLD, CAUTIOUS = 500.0, 30.0
"""The variance that each filter expects of a sharp scene's gradient, in squared grey levels."""


def corrections(tile: np.ndarray, sigma: np.ndarray, shape: BlurShape, noise: float) -> np.ndarray:
    """float32 (4, rows, columns): what four deconvolutions would add to a float32 tile.

    They are a bold one for `sigma`, the same for a width less and for a width more, and a cautious
    one. The tile is in grey levels, and `noise` is its variance.
    """
    added = np.sqrt(np.maximum(sigma * sigma - PIXEL_SIGMA_PX**2, NARROWEST_PX**2))
    place = np.log(added / NARROWEST_PX) / np.float32(np.log(WIDTH_RATIO))
    spectrum, result = cv2.dct(tile), np.zeros((4, *tile.shape), np.float32)
    widths = range(int(place.min()), int(np.ceil(place.max())) + 1)

    def correction(width: int, scene: float) -> np.ndarray:
        kept, power, gradient = _transfer(shape, width, tile.shape)
        return cv2.idct(spectrum * (kept / cv2.scaleAdd(gradient, noise / scene, power) - 1))

    bold = {width: correction(width, BOLD) for width in range(widths[0] - 1, widths[-1] + 2)}
    for width in widths:
        share = np.maximum(1 - abs(place - width), 0)
        tried = (bold[width], bold[width - 1], bold[width + 1], correction(width, CAUTIOUS))
        for total, one in zip(result, tried, strict=True):
            cv2.accumulateProduct(share, one, total)
    return result


@lru_cache(maxsize=64)
def _transfer(shape: BlurShape, width: int, size: tuple[int, int]) -> np.ndarray:
    """(3, rows, columns) over the cosine transform: H, H² and |∇|².

    H and H² are means over the blurs that are nearest this width, which softens a disc's zeros.
    """
    down, across = (np.arange(side) / (2 * side) for side in size)
    frequency = np.hypot(down[:, None], across)
    sigmas = NARROWEST_PX * WIDTH_RATIO ** (width + np.array([-0.35, 0, 0.35]))
    kept = np.array([transfer(shape, sigma, frequency) for sigma in sigmas])
    gradient = 4 * (np.sin(np.pi * down[:, None]) ** 2 + np.sin(np.pi * across) ** 2)
    return np.array([kept.mean(axis=0), np.square(kept).mean(axis=0), gradient], np.float32)
