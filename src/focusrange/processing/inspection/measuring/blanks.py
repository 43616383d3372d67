"""What a blank beside strong detail does to a measurement.

A blank has the depth of the detail around it. That is right for a stain or a print, and nothing in
the frames says otherwise where a wall runs through the blank, or where it is a small level of its
own. The picture shows where such blanks are.
"""

import math

import cv2
import numpy as np

from focusrange.processing.doubts import Doubt
from focusrange.processing.imaging.grids import square
from focusrange.processing.inspection.measuring.grain import (
    detail_of,
    has_print_along,
    is_printed,
    printed_share,
    probes_of,
)
from focusrange.processing.inspection.measuring.patch import Patch, grown

BLANK = 1 / 3  # of the detail that the strongest tenth of the surround has
ACROSS_BLANK = 0.7  # of the way to the nearest detail
ALONG_PRINT = 0.03  # of the depth's window: an outline in the depth follows those of a print
ACROSS_VEIL = 0.5  # of the way to the far side's clear texture
GRAIN_GAPS = 0.5  # samples: so much of that way is chance, even in an even grain
OUTLINE_REACH = 3  # samples, within which detail may be the outline's own
LOW_STEP = 1.2  # frame steps
LEVEL = 5.0  # standard errors of a pixel, within which a box is level with its surround
LEVEL_SHARE = 0.5  # of that surround


def spill_error(patch: Patch, wall: np.ndarray) -> float:
    """How far a wall may stand from a mask of where depth puts it: a standard error in samples."""
    if not wall.any():
        return 0.0
    detail, near = detail_of(patch), _near(patch, wall)
    to_detail = _to_detail(detail, near)
    # A wall may stand anywhere in a wide gap beside it.
    gaps = cv2.morphologyEx((~patch.measured).view(np.uint8), cv2.MORPH_OPEN, square(2))
    to_seen = cv2.dilate(cv2.distanceTransform(gaps, cv2.DIST_L2, 5), square(4))
    printed = ALONG_PRINT * patch.resolution * (is_printed(patch) or has_print_along(patch, wall))
    ways = (ACROSS_BLANK * way[wall].mean() for way in (to_detail, to_seen))
    return math.hypot(*ways, printed, _veil_error(patch, wall, detail, near))


def _veil_error(patch: Patch, wall: np.ndarray, detail: np.ndarray, near: np.ndarray) -> float:
    """The same for a faint rim, through whose blur the far side's texture shows and wins. That
    texture has half its contrast at the wall, so the wall may stand as far out as it is weaker,
    up to the radius of that blur."""
    geometry = patch.geometry
    middle = np.quantile(patch.depth[near], [0.05, 0.95]).mean()
    levels = np.quantile(patch.classes[near], [0.05, 0.95])
    step = np.ptp(geometry.on_axis(levels) if geometry.metric else levels)
    blur = step * geometry.blur_rate / patch.stride if geometry.blur_rate else math.inf
    far = cv2.erode((patch.depth > middle).view(np.uint8), square(OUTLINE_REACH - 1)).view(bool)
    if not far.any():
        return 0.0
    veiled = ~far | (detail < np.quantile(detail[far], 0.9) / 2)
    to_clear = cv2.distanceTransform(veiled.view(np.uint8), cv2.DIST_L2, 5)[wall]
    veil = float((to_clear - OUTLINE_REACH).clip(0, blur).mean())
    return ACROSS_VEIL * math.sqrt(max(veil**2 - GRAIN_GAPS**2, 0))


def ramp_error(patch: Patch, wall: np.ndarray) -> float:
    """The same for a low step beside print. It blurs too little to be placed, so the depth ramps
    across the whole blank beside it."""
    near = _near(patch, wall)
    if not wall.any() or np.ptp(np.quantile(patch.classes[near], [0.1, 0.9])) > LOW_STEP:
        return 0.0
    if not printed_share(probes_of(patch)):
        return 0.0
    widest = cv2.dilate(_to_detail(detail_of(patch), near), square(round(patch.detail)))
    return ACROSS_BLANK * float(widest[wall].mean())


def borrowed(own: Patch) -> tuple[Doubt, ...]:
    """Whether a place on print may have only the depth of its surround: it is mostly blank, level
    with that, and narrower than the depth's window."""
    if max(own.shape) >= own.resolution or not own.measured.any():
        return ()
    reach = math.ceil(own.resolution / 2)
    wide = grown(own, np.full((2, 2), reach))
    around = np.pad(np.zeros(own.shape, bool), reach, constant_values=True)
    if not (is_printed(wide) and _blank(detail_of(wide), around)[~around].mean() > 0.5):
        return ()
    apart = np.abs(wide.depth[around & wide.measured] - np.median(own.depth[own.measured]))
    if np.count_nonzero(apart <= LEVEL * own.noise) < LEVEL_SHARE * apart.size:
        return ()
    return (Doubt("borrowed", {"width": math.ceil(own.resolution * own.stride)}),)


def _near(patch: Patch, wall: np.ndarray) -> np.ndarray:
    return cv2.dilate(wall.view(np.uint8), square(round(2 * patch.detail))).view(bool)


def _to_detail(detail: np.ndarray, surround: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(_blank(detail, surround).view(np.uint8), cv2.DIST_L2, 5)


def _blank(detail: np.ndarray, surround: np.ndarray) -> np.ndarray:
    return detail < BLANK * np.quantile(detail[surround], 0.9)
