"""The two numbers from which every scale and threshold follows: a stack's noise and its blur."""

import cv2
import numpy as np

from focusrange.processing.imaging.grids import shrink
from focusrange.processing.imaging.threads import threaded

BLOCK = 16  # pixels
CURVE_FLOOR = 0.003  # of a focus curve's height
CURVE_WIDTH_PX = 3.9  # how far a blur's radius grows across the focus curve of a natural texture


def noise_of(images: np.ndarray) -> float:
    """Where two neighbouring layers are both blurred, all that differs between them is noise."""

    def change(layer: int) -> np.ndarray:
        difference = cv2.Laplacian(images[layer + 1] - images[layer], -1)
        return shrink(cv2.multiply(difference, difference), BLOCK)

    layers = np.unique(np.linspace(0, len(images) - 2, 6).round().astype(int))
    quietest = np.min(list(threaded(change, layers)), 0)
    floor = (1e-4 * float(np.ptp(images[:, ::8, ::8]))) ** 2 + 1e-20
    unclipped = quietest[quietest > floor]
    return float(np.sqrt(np.median(unclipped) / 1.6 if unclipped.size else floor))


def blur_per_step_of(curves: np.ndarray, focus: np.ndarray) -> float:
    """From the width of the clearest focus curves, each an area over a height."""
    peaks = curves - curves.min(0)
    height = peaks.max(0)
    clarity = height / (curves.max(0) + 0.05 * curves.max(0).mean() + 1e-20)
    clear = (clarity >= np.quantile(clarity, 0.7)) & (height > 0)
    if not clear.any():
        return 1.0
    level, gaps = peaks[:, clear] / height[clear], np.diff(focus)
    if gaps.max() > 1.5 * gaps.min():
        # A curve falls exponentially between layers: a straight line would fill a wide gap.
        level = level.astype(float) + CURVE_FLOOR
        fall = np.diff(np.log(level), axis=0) + 1e-12
        width = np.median(gaps @ (level[:-1] * np.expm1(fall) / fall - CURVE_FLOOR))
    else:
        width = np.median(np.gradient(focus) @ level)
    return float(CURVE_WIDTH_PX / width)
