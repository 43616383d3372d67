"""Frames that vibration has smeared. One seems less in focus, and so shifts the depths near it.

A frame differs from the mean of its two neighbours by a multiple of their Laplacian, since defocus
blurs alike in all directions. Astigmatism grows evenly along the sweep, and so cancels in that
difference. What follows the second derivatives of one direction alone is a smear:

    frame − neighbours = variance / 2 × the second derivative along the smear
"""

from itertools import combinations_with_replacement

import cv2
import numpy as np

from focusrange.processing.doubts import Doubt
from focusrange.processing.imaging.grids import blurred, shrink
from focusrange.processing.intake.blur import fine_gap
from focusrange.processing.intake.registration.rough_depth import CELL, RoughDepth

WINDOW, BLOCK = 144, 16  # reduced pixels: what is read of a frame, and what has one depth in that
RIM = 8  # of the window, which its smoothing has mirrored
NEAR_FOCUS = 0.4  # of a place's best detail
LEAST_EXPLAINED = 0.15  # of what defocus leaves unexplained. Steady frames stay under half of it
ONE_WAY = 0.02  # of the detail's power: with less across its lines, a smear looks like defocus
MOST_VARIANCE = 0.4  # pixels² for each pixel of blur in a step: it shifts a depth by 0.08 steps


def smear_doubts(rough: RoughDepth, names: list[str], step_px: float) -> list[Doubt]:
    """`names` are those of the rough depth's frames, and `step_px` is the blur between two."""
    variances = smears(rough)
    if variances.max() <= MOST_VARIANCE * max(step_px, 1):
        return []
    length = float(np.sqrt(12 * variances.max()))
    return [Doubt("smeared", {"frame": names[variances.argmax()], "length": length})]


def smears(rough: RoughDepth) -> np.ndarray:
    """The variance of each frame's smear in frame pixels², or 0 where none is certain."""
    found, best = np.zeros(len(rough.images)), rough.detail.max(0)
    sigma = max(
        1, 0.7 * fine_gap(rough.focus)
    )  # blur is linear only in detail that outlasts a step
    if min(rough.images.shape[1:]) < 2 * (RIM + BLOCK):
        return found
    for k in range(1, len(found) - 1):
        focused = rough.detail[k] * (rough.detail[k] > NEAR_FOCUS * best) * rough.clarity
        if focused.any():
            three = rough.images[k - 1 : k + 2, *_fullest_window(focused, rough.images.shape[1:])]
            found[k] = _variance(three, sigma) * rough.factor**2
    return found


def _fullest_window(cells: np.ndarray, shape: tuple[int, ...]) -> list[slice]:
    sums = cv2.blur(cells.astype(np.float32), (WINDOW // CELL,) * 2, borderType=cv2.BORDER_CONSTANT)
    middle = CELL * np.array(np.unravel_index(sums.argmax(), sums.shape))
    corner = np.minimum(middle - WINDOW // 2, np.subtract(shape, WINDOW)).clip(0)
    return [slice(start, start + WINDOW) for start in corner]


def _variance(three: np.ndarray, sigma: float) -> float:
    """Of the smear that the middle one of three images has more than the others, or less."""
    mean = three.mean(0)
    mean, excess = blurred(mean, sigma), blurred(1.5 * (three[1] - mean), sigma)
    across, down = (cv2.Sobel(mean, -1, n, 2 - n, ksize=1) for n in (2, 0))
    terms = across + down, across - down, cv2.Sobel(mean, -1, 1, 1) / 2, excess
    sums = np.empty((4, 4, *shrink(mean[RIM:-RIM, RIM:-RIM], BLOCK).shape))
    for i, j in combinations_with_replacement(range(4), 2):
        sums[i, j] = sums[j, i] = shrink((terms[i] * terms[j])[RIM:-RIM, RIM:-RIM], BLOCK)
    # Each block has its own defocus, which takes all that follows the Laplacian.
    left = (sums[1:, 1:] - sums[0, 1:] * sums[1:, :1] / (sums[0, 0] + 1e-30)).sum((2, 3))
    ridge = (ONE_WAY * sums[0, 0].sum() + 1e-30) * np.eye(2)
    fit = np.linalg.solve(left[:2, :2] + ridge, left[:2, 2])
    return 4 * float(np.hypot(*fit)) if fit @ left[:2, 2] > LEAST_EXPLAINED * left[2, 2] else 0.0
