"""Depths that are no measurement, because the light that gave them was not the surface's own.

That is so where mostly glare is sharp. It is also so on the dark side of a steep outline, whose
blur drowns the faint texture there: the outline's depth is carried some way onto the dark side, and
the dark side's own is carried the rest of the way to meet it. A true step lies on the outline, so a
step within the dark side gives this away, and neither of its levels is to be trusted.
"""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from focusrange.processing.combining.outlines import skirt_px
from focusrange.processing.imaging.grids import square
from focusrange.processing.imaging.pictures import stretch
from focusrange.processing.intake.registration.link import Link
from focusrange.processing.method import Assessment
from focusrange.processing.result import MEASURED

GLARE, DARK_SIDE = 1, 2  # the bits of a frame's mask
STEP_FRAMES = 2.0
CARRIED = 2  # skirts, on either side of a false step


def without_glare(
    assessment: Assessment,
    range_class: np.ndarray,
    links: dict[int, Link],
    glare: Callable[[int], np.ndarray],
) -> Assessment:
    """`range_class` is at the frames' size, and `glare` is that of `Stack`."""
    shape = assessment.confidence.shape
    depth, used = stretch(range_class, shape), np.array(sorted(links))
    nearest = np.searchsorted((used[1:] + used[:-1]) / 2, depth)
    flags = np.zeros(shape, np.uint8)  # of the frame in which each pixel is sharp
    for place in np.flatnonzero(np.bincount(nearest.ravel())).tolist():
        if (own := glare(index := int(used[place]))).any():
            how = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
            mask = cv2.warpAffine(own, links[index].warp[:2], range_class.shape[::-1], flags=how)
            np.copyto(flags, stretch(mask, shape), where=nearest == place)
    measured, dark = assessment.confidence >= MEASURED, (flags & DARK_SIDE) > 0
    false = (flags & GLARE) > 0
    if dark.any():
        skirt = skirt_px(shape)
        steps = _steps(depth, dark, 2) & _steps(depth, dark & measured & ~false, skirt)
        false |= _grown(steps, CARRIED * skirt) & dark
        # A pixel on the outline itself gives the bright side's depth, however little of it that is.
        false |= _grown(dark, 1) & _steps(depth, np.ones_like(dark), 1)
    return replace(assessment, confidence=assessment.confidence * ~false)


def _steps(depth: np.ndarray, among: np.ndarray, radius: int) -> np.ndarray:
    """Where the pixels of `among` within a radius lie at two levels."""
    most = cv2.dilate(np.where(among, depth, -1e6), square(radius))
    return most - cv2.erode(np.where(among, depth, 1e6), square(radius)) > STEP_FRAMES


def _grown(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), square(radius)).view(bool)
