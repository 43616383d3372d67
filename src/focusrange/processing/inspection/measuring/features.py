"""The volume and the footprint of a boss or a hole.

Gaps take the height of the nearest measured pixel, and what they might hide goes into the ±.
"""

import math

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.inspection.measuring.blanks import spill_error
from focusrange.processing.inspection.measuring.error import Error
from focusrange.processing.inspection.measuring.gaps import Gaps, bridged
from focusrange.processing.inspection.measuring.outlines import (
    AREA_SAMPLES,
    EDGE_ERROR,
    contour_outline,
    feature_outline,
    gradient_size,
    rim_plane,
)
from focusrange.processing.inspection.measuring.patch import MOST_MISSING, Patch
from focusrange.processing.inspection.measuring.plane import Plane, height_error, heights
from focusrange.processing.inspection.places import Box
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import AreaMark
from focusrange.processing.result import Result

WIDEST_GAP = 1.5  # in details
PORE_DEPTH = 1.5  # its standard deviation, over the pore's width
CLIFF_SLOPE = 1.0
GAP_SLOPE = 0.5  # the standard deviation of the slope that a gap hides


def volume(result: Result, box: Box, plane: Plane | None) -> Estimate:
    """Between the surface and the plane, or without one the plane of the box's rim."""
    patch = Patch.of_box(result, box, AREA_SAMPLES).require_measured(MOST_MISSING)
    plane = plane or rim_plane(result, box)
    height, gap = bridged(patch, heights(patch, plane))
    area = _sample_areas(patch) / plane.cosine
    value = float(np.sum(height * area))
    rise = gradient_size(height)
    cliffs = rise > CLIFF_SLOPE * patch.spacing
    if Gaps.of(patch, WIDEST_GAP * patch.detail, cracks=False).count:
        raise InputError(
            f"{patch.missing:.0%} of that box is missing, in gaps that could hide any volume. "
            "Scan with more light, or over a range that takes it in."
        )
    # A gap along a wall hides where the wall stands. Any other may be a pore.
    pores = np.bincount(Gaps.of(patch).without(cliffs).labels.ravel(), area.ravel())[1:]
    hidden = [float(np.sum(area * gap * slope)) for slope in (rise / 3, patch.spacing * GAP_SLOPE)]
    error = Error.of("gaps", *hidden, *(pores * PORE_DEPTH * np.sqrt(pores)))
    moved = math.hypot(EDGE_ERROR * patch.detail, spill_error(patch, cliffs))
    error += Error.of("edges", moved * float(np.sum(area * rise * cliffs)))
    error += height_error(patch, plane, area * patch.measured)
    body = np.abs(height) > np.quantile(np.abs(height), 0.99) / 2
    error += patch.scale_error(patch.chords_over(body)) * (2 * value)
    return Estimate(value, error.budget, patch.missing)


def footprint(result: Result, mark: AreaMark, plane: Plane | None) -> Estimate:
    """The area of the box's boss or hole at half its height, or of all beyond a given height."""
    outline = (
        feature_outline(result, mark.box, mark.feature)
        if mark.height_mm is None
        else contour_outline(result, mark.box, plane, mark.height_mm)
    )
    patch = outline.patch
    stretch = patch.geometry.stretch(outline.depth, *patch.pixels) ** 2
    cell = float(patch.stride * patch.geometry.pixel_size(outline.depth)) ** 2
    if patch.geometry.lateral and outline.inside.any():
        cell *= float(stretch[outline.inside > 0].mean())
    cell /= outline.plane.cosine
    value = cell * np.count_nonzero(outline.inside)
    perimeter = float(gradient_size(cv2.blur(outline.inside.astype(np.float32), (3, 3))).sum())
    error = Error.of("edges", perimeter * outline.error, math.sqrt(perimeter / 12)) * cell
    error += patch.scale_error(patch.chords_over(outline.inside)) * (2 * value)
    return Estimate(value, error.budget, patch.missing, (0, math.inf), outline.note, outline.doubts)


def _sample_areas(patch: Patch) -> np.ndarray:
    """In X and Y. A lens sees some walls, which cover no ground, and nothing behind others."""
    geometry = patch.geometry
    side = patch.stride * geometry.pixel_size(patch.depth)
    undistorting = geometry.stretch(patch.depth, *patch.pixels) ** 2
    if not geometry.perspective:
        return side**2 * undistorting
    side = bridged(patch, side)[0]
    start = patch.origin - np.subtract(geometry.shape[::-1], 1) / 2
    across, down = patch.steps @ start / patch.stride**2
    rows, columns = np.ogrid[: patch.shape[0], : patch.shape[1]]
    growth = [cv2.Sobel(side, -1, *order, scale=1 / 8) / side for order in ((1, 0), (0, 1))]
    stretch = 1 + growth[0] * (across + columns) + growth[1] * (down + rows)
    return side**2 * undistorting * np.where(stretch > 1.5, 1, stretch.clip(0))
