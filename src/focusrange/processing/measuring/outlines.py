"""The outline of a boss or a hole inside a box, and how far it may lie from its place."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.imaging.grids import magnitude
from focusrange.processing.measuring.error import Error
from focusrange.processing.measuring.gaps import bridged
from focusrange.processing.measuring.patch import MOST_MISSING, Patch
from focusrange.processing.measuring.plane import Plane, fit_plane, height_error, heights
from focusrange.processing.recipe import Box
from focusrange.processing.result import Result

AREA_SAMPLES = 120_000
RIM_SHARE = 0.06  # of a box's side
EDGE_ERROR = 0.07  # of the detail: how far a whole cliff may stand from where it is found
LEAST_RISE = 5.0  # of a feature, in standard errors of a pixel


@dataclass(frozen=True)
class Outline:
    """The line on which a map crosses a level."""

    patch: Patch
    plane: Plane
    excess: np.ndarray
    """float32: the map less the level. Positive inside."""
    inside: np.ndarray
    """uint8"""
    error: float
    """How far the whole line may lie from its place, as a standard error in samples."""
    depth: float
    """Of the surface that the edge belongs to, which sets the scale under a lens."""
    cliff: bool
    """Whether the line is a wall, and not a level on a slope."""
    note: str = ""


def rim_plane(result: Result, box: Box) -> Plane:
    patch = Patch.of_box(result, box)
    rim = patch.measured.copy()
    down, across = (max(1, round(RIM_SHARE * side)) for side in patch.shape)
    rim[down:-down, across:-across] = False
    if np.count_nonzero(rim) < max(9, down * patch.shape[1]):
        raise InputError("Too little was measured along the box's rim. Draw it on a flat surface.")
    return fit_plane([(patch, rim)])


def feature_outline(result: Result, box: Box) -> Outline:
    """The largest boss or hole, at half its height above the rim."""
    patch, plane = Patch.of_box(result, box, AREA_SAMPLES), rim_plane(result, box)
    height, gap = bridged(patch, heights(patch, plane))
    height = cv2.medianBlur(height, 3)
    height = height if np.sum(height**3, dtype=float) > 0 else -height
    peak = float(cv2.blur(height, (3, 3)).max())
    body = _largest(height > peak / 2)
    top = float(np.median(height[body])) if body.any() else 0.0
    top = top if top > 0.85 * peak else peak  # a flat top is known better than its highest point
    body = _largest(height > top / 2)
    void = _largest(~patch.measured)
    clear = top > LEAST_RISE * patch.noise
    if void.sum() > max(clear * np.sum(body & patch.measured), (2 * patch.detail) ** 2):
        return _void(patch, plane, void)
    if not clear:
        raise InputError("There is no boss or hole in that box. Draw it around one.")
    _require_enclosed(body)
    return _outline(patch, plane, height - top / 2, body, gap, Error((patch.noise / 2) ** 2))


def contour_outline(result: Result, box: Box, plane: Plane | None, level: float) -> Outline:
    patch = Patch.of_box(result, box, AREA_SAMPLES).require_measured(MOST_MISSING)
    plane = plane or rim_plane(result, box)
    height, gap = bridged(patch, heights(patch, plane))
    excess = (height - level) * (-1 if level < 0 else 1)
    error = height_error(patch, plane, patch.measured / patch.measured.sum())
    return _outline(patch, plane, excess, excess > 0, gap, error + Error((patch.noise / 4) ** 2))


def _outline(
    patch: Patch, plane: Plane, excess: np.ndarray, body: np.ndarray, gap: np.ndarray, level: Error
) -> Outline:
    inside, kernel = body.view(np.uint8), np.ones((3, 3), np.uint8)
    edge = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, kernel).view(bool)
    error, slope, depth = 0.0, 0.0, patch.depth[patch.measured]
    if edge.any():
        slope = max(float(np.median(gradient_size(excess)[edge])), 1e-12)
        errors = EDGE_ERROR * patch.detail, gap[edge].mean() / 2, level.plus_minus / 2 / slope
        error = math.hypot(*errors)
        beside = cv2.dilate(edge.view(np.uint8), kernel, iterations=2).view(bool) & patch.measured
        depth = patch.depth[beside] if beside.any() else depth
    cliff = slope > np.max(excess) / patch.detail
    return Outline(patch, plane, excess, inside, error, float(np.quantile(depth, 0.2)), bool(cliff))


def _void(patch: Patch, plane: Plane, void: np.ndarray) -> Outline:
    """A hole whose floor lies beyond the sweep, or in the dark."""
    _require_enclosed(void)
    excess = cv2.blur(void.astype(np.float32), (3, 3)) - 0.5
    depth = float(np.median(patch.depth[patch.measured]))
    note = "Its inside was not measured, so its edge is where the measured surface ends."
    return Outline(patch, plane, excess, void.view(np.uint8), patch.detail / 2, depth, True, note)


def _require_enclosed(body: np.ndarray) -> None:
    if body[[0, -1]].any() or body[:, [0, -1]].any():
        raise InputError("The boss or hole reaches the box's edge. Draw the box wider around it.")


def _largest(mask: np.ndarray) -> np.ndarray:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else mask


def gradient_size(values: np.ndarray) -> np.ndarray:
    """Its size, for a step of one sample."""
    across, down = (cv2.Sobel(values, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    return magnitude(across, down)
