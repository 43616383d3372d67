"""A boss or a hole inside a box: its volume, its footprint, its diameter and its centre.

Gaps take the height of the nearest measured pixel, and what they might hide goes into the ±.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.measuring.error import Error, Estimate
from focusrange.processing.measuring.fitting import robust_fit, scatter
from focusrange.processing.measuring.patch import MOST_MISSING, Patch, all_in_mm
from focusrange.processing.measuring.plane import Plane, fit_plane, height_error, heights
from focusrange.processing.recipe import Box
from focusrange.processing.result import Result

AREA_SAMPLES = 120_000
RIM_SHARE = 0.06  # of a box's side
EDGE_ERROR = 0.07  # of the detail: how far a whole cliff may stand from where it is found
MOST_IN_WIDE_GAPS = 0.01  # of a box: what lies over one detail from any measured pixel
GAP_SLOPE = 0.5  # the standard deviation of the slope that a gap hides
CLIFF_SLOPE = 1.0
LEAST_RISE = 5.0  # of a feature, in standard errors of a pixel
MOST_OUT_OF_ROUND = 0.06  # the scatter of an outline about its circle, over the radius
RAYS = 180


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
    note: str = ""


def volume(result: Result, box: Box, plane: Plane | None) -> Estimate:
    """Between the surface and the plane, or without one the plane of the box's rim."""
    patch = Patch.of_box(result, box, AREA_SAMPLES).require_measured(MOST_MISSING)
    plane = plane or _rim_plane(result, box)
    height, gap = patch.filled(heights(patch, plane))
    if np.mean(gap > patch.detail) > MOST_IN_WIDE_GAPS:
        raise InputError(
            f"{patch.missing:.0%} of that box is missing, in gaps that could hide any volume. "
            "Scan with more light, or over a range that takes it in."
        )
    area = _sample_areas(patch) / plane.cosine
    value = float(np.sum(height * area))
    rise = _gradient(height)
    cliffs = rise > CLIFF_SLOPE * patch.spacing
    misplaced = rise * (cliffs * EDGE_ERROR * patch.detail + gap / 3)
    hidden = [float(np.sum(area * one)) for one in (misplaced, gap * patch.spacing * GAP_SLOPE)]
    error = height_error(patch, plane, area * patch.measured) + Error(np.square(hidden).sum())
    error += patch.scale_error() * (2 * value)
    return Estimate(value, error.plus_minus, patch.missing)


def footprint(result: Result, box: Box, plane: Plane | None, height: float | None) -> Estimate:
    """The area of the box's boss or hole at half its height, or of all beyond a given height."""
    outline = _feature(result, box) if height is None else _contour(result, box, plane, height)
    patch = outline.patch
    cell = float(patch.stride * patch.geometry.pixel_size(outline.depth)) ** 2
    cell /= outline.plane.cosine
    value = cell * np.count_nonzero(outline.inside)
    perimeter = float(_gradient(cv2.blur(outline.inside.astype(np.float32), (3, 3))).sum())
    error = Error(cell**2 * (perimeter * outline.error) ** 2 + cell**2 * perimeter / 12)
    error += patch.scale_error() * (2 * value)
    return Estimate(value, error.plus_minus, patch.missing, (0, math.inf), outline.note)


def diameter(result: Result, box: Box) -> Estimate:
    outline = _feature(result, box)
    _, radius, scatter_error = _circle(outline)
    error = Error((outline.error * outline.patch.spacing) ** 2 + scatter_error**2) * 2
    error += outline.patch.scale_error() * (2 * radius)
    return Estimate(
        2 * radius, error.plus_minus, outline.patch.missing, (0, math.inf), outline.note
    )


def spacing(result: Result, first: Box, second: Box, plane: Plane | None) -> Estimate:
    """Between two circles' centres, within the plane, or without one that of the first's rim."""
    outlines = [_feature(result, box) for box in (first, second)]
    circles = [_circle(outline) for outline in outlines]
    offset, normal = circles[1][0] - circles[0][0], (plane or outlines[0].plane).normal
    value = float(np.linalg.norm(offset - normal * (offset @ normal)))
    error = outlines[0].patch.scale_error() * value
    for outline, (*_, scatter_error) in zip(outlines, circles, strict=True):
        error += Error((outline.error * outline.patch.spacing / 2) ** 2 + 2 * scatter_error**2)
    missing = max(outline.patch.missing for outline in outlines)
    return Estimate(value, error.plus_minus, missing, (0, math.inf))


def _rim_plane(result: Result, box: Box) -> Plane:
    patch = Patch.of_box(result, box)
    rim = patch.measured.copy()
    down, across = (max(1, round(RIM_SHARE * side)) for side in patch.shape)
    rim[down:-down, across:-across] = False
    if np.count_nonzero(rim) < max(9, down * patch.shape[1]):
        raise InputError("Too little was measured along the box's rim. Draw it on a flat surface.")
    return fit_plane([(patch, rim)])


def _feature(result: Result, box: Box) -> Outline:
    """The largest boss or hole, at half its height above the rim."""
    patch, plane = Patch.of_box(result, box, AREA_SAMPLES), _rim_plane(result, box)
    height, gap = patch.filled(heights(patch, plane))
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


def _contour(result: Result, box: Box, plane: Plane | None, level: float) -> Outline:
    patch = Patch.of_box(result, box, AREA_SAMPLES).require_measured(MOST_MISSING)
    plane = plane or _rim_plane(result, box)
    height, gap = patch.filled(heights(patch, plane))
    excess = (height - level) * (-1 if level < 0 else 1)
    error = height_error(patch, plane, patch.measured / patch.measured.sum())
    return _outline(patch, plane, excess, excess > 0, gap, error + Error((patch.noise / 4) ** 2))


def _outline(
    patch: Patch, plane: Plane, excess: np.ndarray, body: np.ndarray, gap: np.ndarray, level: Error
) -> Outline:
    inside, kernel = body.view(np.uint8), np.ones((3, 3), np.uint8)
    edge = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, kernel).view(bool)
    error, depth = 0.0, patch.depth[patch.measured]
    if edge.any():
        slope = max(float(np.median(_gradient(excess)[edge])), 1e-12)
        errors = EDGE_ERROR * patch.detail, gap[edge].mean() / 2, level.plus_minus / 2 / slope
        error = math.hypot(*errors)
        beside = cv2.dilate(edge.view(np.uint8), kernel, iterations=2).view(bool) & patch.measured
        depth = patch.depth[beside] if beside.any() else depth
    return Outline(patch, plane, excess, inside, error, float(np.quantile(depth, 0.2)))


def _void(patch: Patch, plane: Plane, void: np.ndarray) -> Outline:
    """A hole whose floor lies beyond the sweep, or in the dark."""
    _require_enclosed(void)
    excess = cv2.blur(void.astype(np.float32), (3, 3)) - 0.5
    depth = float(np.median(patch.depth[patch.measured]))
    note = "Its inside was not measured, so its edge is where the measured surface ends."
    return Outline(patch, plane, excess, void.view(np.uint8), patch.detail / 2, depth, note)


def _circle(outline: Outline) -> tuple[np.ndarray, float, float]:
    """The centre in X, Y and Z, the radius, and the radius's standard error from the scatter."""
    patch, geometry, normal = outline.patch, outline.patch.geometry, outline.plane.normal
    contours = cv2.findContours(outline.inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    border = max(contours, key=len)[:, 0].astype(np.float32)
    border = border[:: 1 + len(border) // RAYS]
    outward = border - border.mean(0)
    outward /= np.maximum(np.linalg.norm(outward, axis=1, keepdims=True), 1e-6)
    here, beyond = (
        cv2.remap(outline.excess, at[None], None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
        for at in (border, border + outward)
    )
    share = np.clip(here / np.maximum(here - beyond, 1e-12), 0, 1.5)
    places = patch.place(*(border + outward * share[:, None]).T)
    size = float(geometry.pixel_size(outline.depth))
    flat = (places - np.subtract(geometry.shape[::-1], 1) / 2) * [size, -size]
    climb = flat @ normal[:2] / outline.plane.cosine
    points = np.column_stack([flat, climb - climb.mean() + outline.depth * all_in_mm(geometry)])
    across = np.cross([0, 1, 0], normal)
    axes = np.array([across, np.cross(normal, across)]) / np.linalg.norm(across)
    middle = points.mean(0)
    within = (points - middle) @ axes.T
    fit = robust_fit(np.column_stack([2 * within, np.ones(len(within))]), (within**2).sum(1))
    centre = fit.coefficients[:2]
    radii = np.linalg.norm(within - centre, axis=1)
    radius = float(radii[fit.inliers].mean())
    spread = float(np.std(radii))
    if len(border) < 8 or spread > MOST_OUT_OF_ROUND * radius + 0.1 * patch.detail * size:
        raise InputError("The outline in that box is not round. Draw it around one round feature.")
    independent = np.clip(2 * math.pi * radius / (2 * patch.detail * patch.spacing), 1, 12)
    return middle + centre @ axes, radius, scatter(radii - radius) / math.sqrt(independent)


def _require_enclosed(body: np.ndarray) -> None:
    if body[[0, -1]].any() or body[:, [0, -1]].any():
        raise InputError("The boss or hole reaches the box's edge. Draw the box wider around it.")


def _largest(mask: np.ndarray) -> np.ndarray:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else mask


def _gradient(values: np.ndarray) -> np.ndarray:
    """Its size, for a step of one sample."""
    across, down = (cv2.Sobel(values, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    return cv2.magnitude(across, down)


def _sample_areas(patch: Patch) -> np.ndarray:
    """In X and Y. A lens sees some walls, which cover no ground, and nothing behind others."""
    geometry = patch.geometry
    if not geometry.perspective:
        return np.full(patch.shape, patch.spacing**2)
    side = patch.filled(patch.stride * geometry.pixel_size(patch.depth))[0]
    start = patch.origin - np.subtract(geometry.shape[::-1], 1) / 2
    across, down = patch.steps @ start / patch.stride**2
    rows, columns = np.ogrid[: patch.shape[0], : patch.shape[1]]
    growth = [cv2.Sobel(side, -1, *order, scale=1 / 8) / side for order in ((1, 0), (0, 1))]
    stretch = 1 + growth[0] * (across + columns) + growth[1] * (down + rows)
    return side**2 * np.where(stretch > 1.5, 1, stretch.clip(0))
