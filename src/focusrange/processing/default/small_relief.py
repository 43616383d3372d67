"""Relief on the scale of the evidence's own footprint, which a smooth surface cannot follow."""

import cv2
import numpy as np

from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.weighing import Texture
from focusrange.processing.imaging.compiled import Pixel, pointwise
from focusrange.processing.imaging.grids import blurred, enlarge, fourth_power, shrink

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

    weight = precision / (1 + F(model.pixel_error**2) * precision)
    pull, total = blurred(weight * (own - depth), 1), blurred(weight, 1)
    size = np.abs(blurred(pull, 1.2)) / np.sqrt(blurred(total, 1.2))
    # A pit must not raise the scatter by which it is judged.
    scatter = around(np.minimum(size, 2 * around(size, 9)), 9)
    return _deepened(depth, pull, total, size, scatter, around(texture.even, 3), model.pit_doubt)


@pointwise
def _deepened(
    depth: Pixel, pull: Pixel, total: Pixel, size: Pixel, scatter: Pixel, even: Pixel, doubt: float
) -> float:
    chance = fourth_power(min(doubt * scatter / (size + 1e-9), 1.0))
    return depth + pull / total * (1.0 - chance) * min(2.0 * even, 1.0)


def without_ledges(depth: np.ndarray, model: Parameters) -> np.ndarray:
    """Pixels on a cliff see both its top and its foot, and read between. Each takes a side."""
    top, foot, soft = cv2.erode(depth, FOOTPRINT), cv2.dilate(depth, FOOTPRINT), blurred(depth, 1.2)
    around = cv2.dilate(foot, FOOTPRINT) - cv2.erode(top, FOOTPRINT)
    slopes = (cv2.Sobel(soft, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1))
    return _on_a_side(depth, soft, *slopes, top, foot, around, model.least_cliff)


@pointwise
def _on_a_side(
    depth: Pixel,
    soft: Pixel,
    down: Pixel,
    across: Pixel,
    top: Pixel,
    foot: Pixel,
    around: Pixel,
    least_cliff: float,
) -> float:
    height = foot - top
    cliff = height > max(CLIFF_SHARE * around, least_cliff)
    between = abs(2.0 * depth - top - foot) < (1.0 - 2.0 * LEDGE_MARGIN) * height
    # The floor of a small pit may lie between a top and a foot too, but is level.
    steep = np.sqrt(down * down + across * across) > LEDGE_SLOPE * height
    side = top if 2.0 * soft < top + foot else foot
    return side if cliff & between & steep else depth
