"""The volume and the footprint of a boss or a hole.

Gaps take the height of the nearest measured pixel, and what they might hide goes into the ±.
"""

import math

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.measuring.error import Error, Estimate
from focusrange.processing.measuring.gaps import bridged
from focusrange.processing.measuring.outlines import (
    AREA_SAMPLES,
    EDGE_ERROR,
    contour_outline,
    feature_outline,
    gradient_size,
    rim_plane,
)
from focusrange.processing.measuring.patch import MOST_MISSING, Patch
from focusrange.processing.measuring.plane import Plane, height_error, heights
from focusrange.processing.recipe import Box
from focusrange.processing.result import Result

MOST_IN_WIDE_GAPS = 0.01  # of a box: what lies over one detail from any measured pixel
CLIFF_SLOPE = 1.0
GAP_SLOPE = 0.5  # the standard deviation of the slope that a gap hides


def volume(result: Result, box: Box, plane: Plane | None) -> Estimate:
    """Between the surface and the plane, or without one the plane of the box's rim."""
    patch = Patch.of_box(result, box, AREA_SAMPLES).require_measured(MOST_MISSING)
    plane = plane or rim_plane(result, box)
    height, gap = bridged(patch, heights(patch, plane))
    if np.mean(gap > patch.detail) > MOST_IN_WIDE_GAPS:
        raise InputError(
            f"{patch.missing:.0%} of that box is missing, in gaps that could hide any volume. "
            "Scan with more light, or over a range that takes it in."
        )
    area = _sample_areas(patch) / plane.cosine
    value = float(np.sum(height * area))
    rise = gradient_size(height)
    cliffs = rise > CLIFF_SLOPE * patch.spacing
    misplaced = rise * (cliffs * EDGE_ERROR * patch.detail + gap / 3)
    hidden = [float(np.sum(area * one)) for one in (misplaced, gap * patch.spacing * GAP_SLOPE)]
    error = height_error(patch, plane, area * patch.measured) + Error(np.square(hidden).sum())
    error += patch.scale_error() * (2 * value)
    return Estimate(value, error.plus_minus, patch.missing)


def footprint(result: Result, box: Box, plane: Plane | None, height: float | None) -> Estimate:
    """The area of the box's boss or hole at half its height, or of all beyond a given height."""
    outline = (
        feature_outline(result, box)
        if height is None
        else contour_outline(result, box, plane, height)
    )
    patch = outline.patch
    cell = float(patch.stride * patch.geometry.pixel_size(outline.depth)) ** 2
    cell /= outline.plane.cosine
    value = cell * np.count_nonzero(outline.inside)
    perimeter = float(gradient_size(cv2.blur(outline.inside.astype(np.float32), (3, 3))).sum())
    error = Error(cell**2 * (perimeter * outline.error) ** 2 + cell**2 * perimeter / 12)
    error += patch.scale_error() * (2 * value)
    return Estimate(value, error.plus_minus, patch.missing, (0, math.inf), outline.note)


def _sample_areas(patch: Patch) -> np.ndarray:
    """In X and Y. A lens sees some walls, which cover no ground, and nothing behind others."""
    geometry = patch.geometry
    if not geometry.perspective:
        return np.full(patch.shape, patch.spacing**2)
    side = bridged(patch, patch.stride * geometry.pixel_size(patch.depth))[0]
    start = patch.origin - np.subtract(geometry.shape[::-1], 1) / 2
    across, down = patch.steps @ start / patch.stride**2
    rows, columns = np.ogrid[: patch.shape[0], : patch.shape[1]]
    growth = [cv2.Sobel(side, -1, *order, scale=1 / 8) / side for order in ((1, 0), (0, 1))]
    stretch = 1 + growth[0] * (across + columns) + growth[1] * (down + rows)
    return side**2 * np.where(stretch > 1.5, 1, stretch.clip(0))
