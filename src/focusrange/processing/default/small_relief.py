"""Relief on the scale of the evidence's own footprint, which a smooth surface cannot follow."""

import cv2
import numpy as np

from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.weighing import Texture
from focusrange.processing.imaging.grids import blurred, enlarge, magnitude, shrink

F = np.float32
FOOTPRINT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
CLIFF_SHARE = 0.8  # of the relief within two footprints lies within one, at a cliff
LEDGE_MARGIN, LEDGE_SLOPE = 0.12, 0.15  # of a cliff's height, and of that for each pixel


def with_pits(
    depth: np.ndarray, own: np.ndarray, precision: np.ndarray, texture: Texture, model: Parameters
) -> np.ndarray:
    """Where a few pixels in even texture agree on another depth, far beyond the scatter around
    them, their evidence wins. All are float32 (rows, columns); `own` is what each measured."""

    def around(values: np.ndarray, side: int) -> np.ndarray:
        small = cv2.blur(cv2.blur(shrink(values, 4), (side, side)), (side, side))
        return enlarge(small, 4, depth.shape, smooth=True)

    weight = 1 / (1 / precision + F(model.pixel_error**2))
    pull, total = blurred(weight * (own - depth), 1), blurred(weight, 1)
    offset, size = pull / total, np.abs(blurred(pull, 1.2)) / np.sqrt(blurred(total, 1.2))
    # A pit must not raise the scatter by which it is judged.
    scatter = around(np.minimum(size, 2 * around(size, 9)), 9)
    chance = np.square(np.minimum(F(model.pit_doubt) * scatter / (size + F(1e-9)), 1))
    return depth + offset * (1 - chance * chance) * np.minimum(2 * around(texture.even, 3), 1)


def without_ledges(depth: np.ndarray, model: Parameters) -> np.ndarray:
    """Pixels on a cliff see both its top and its foot, and read between. Each takes a side."""
    top, foot, soft = cv2.erode(depth, FOOTPRINT), cv2.dilate(depth, FOOTPRINT), blurred(depth, 1.2)
    height, around = foot - top, cv2.dilate(foot, FOOTPRINT) - cv2.erode(top, FOOTPRINT)
    cliff = height > np.maximum(F(CLIFF_SHARE) * around, F(model.least_cliff))
    # The floor of a small pit may lie between a top and a foot too, but is level.
    slope = magnitude(*(cv2.Sobel(soft, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)))
    between = np.abs(2 * depth - top - foot) < F(1 - 2 * LEDGE_MARGIN) * height
    ledge = cliff & between & (slope > F(LEDGE_SLOPE) * height)
    return np.where(ledge, np.where(2 * soft < top + foot, top, foot), depth)
