"""Two limits on deblurring, for the places where the map is wrong.

Arrays are float32 (rows, columns) over one tile, and pictures are in grey levels.
"""

import cv2
import numpy as np

PEAK_GROWTH = 1.0
"""Only a peak or a trough may leave the range of its neighbours, by this share of its height."""

_WINDOW = np.ones((17, 17), np.uint8)
_NEIGHBOURS = np.ones((7, 7), np.uint8)


def limited(change: np.ndarray, tile: np.ndarray, sigma: np.ndarray, noise: float) -> np.ndarray:
    """The part of a change that is safe to add to the tile. `noise` is a variance."""
    low, high = cv2.erode(tile, _WINDOW), cv2.dilate(tile, _WINDOW)
    sharp = tile + change * _agreement(tile, sigma, high - low, noise)
    trough, peak = cv2.erode(high, _WINDOW) - tile, tile - cv2.dilate(low, _WINDOW)
    low, high = cv2.erode(tile, _NEIGHBOURS), cv2.dilate(tile, _NEIGHBOURS)
    return sharp.clip(low - PEAK_GROWTH * trough, high + PEAK_GROWTH * peak) - tile


def _agreement(
    tile: np.ndarray, sigma: np.ndarray, contrast: np.ndarray, noise: float
) -> np.ndarray:
    """From 1 down to 0 where the picture is sharper than the map says: hairs, and burnt-out lights.

    A blurred picture seldom bends by more than half its contrast over sigma squared.
    """
    across, down = (abs(cv2.Sobel(tile, -1, *order, ksize=1)) for order in ((2, 0), (0, 2)))
    bend = cv2.dilate(cv2.max(across, down), _WINDOW) - np.float32(4 * np.sqrt(6 * noise))
    return cv2.blur(np.clip(2.5 - 2 * bend * sigma**2 / (contrast + 1), 0, 1), (9, 9))
