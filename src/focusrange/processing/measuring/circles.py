"""Round holes and bosses: their diameter, and the spacing of two.

Depth finds the circle. Where it has a wall that the picture shows, the picture places the edge.
"""

import math

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.measuring.error import Error, Estimate
from focusrange.processing.measuring.fitting import robust_fit, scatter
from focusrange.processing.measuring.outlines import (
    Outline,
    feature_outline,
)
from focusrange.processing.measuring.patch import all_in_mm
from focusrange.processing.measuring.plane import Plane
from focusrange.processing.recipe import Box
from focusrange.processing.result import Result

MOST_OUT_OF_ROUND = 0.06  # the scatter of an outline about its circle, over the radius
RAYS = 180
LEAST_EDGE_ENERGY = 20.0  # times the grain's


def diameter(result: Result, box: Box) -> Estimate:
    outline = feature_outline(result, box)
    _, radius, scatter_error = _circle(outline)
    error = Error((outline.error * outline.patch.spacing) ** 2 + scatter_error**2) * 2
    error += outline.patch.scale_error() * (2 * radius)
    return Estimate(
        2 * radius, error.plus_minus, outline.patch.missing, (0, math.inf), outline.note
    )


def spacing(result: Result, first: Box, second: Box, plane: Plane | None) -> Estimate:
    """Between two circles' centres, within the plane, or without one that of the first's rim."""
    outlines = [feature_outline(result, box) for box in (first, second)]
    circles = [_circle(outline) for outline in outlines]
    offset, normal = circles[1][0] - circles[0][0], (plane or outlines[0].plane).normal
    value = float(np.linalg.norm(offset - normal * (offset @ normal)))
    error = outlines[0].patch.scale_error() * value
    for outline, (*_, scatter_error) in zip(outlines, circles, strict=True):
        error += Error((outline.error * outline.patch.spacing / 2) ** 2 + 2 * scatter_error**2)
    missing = max(outline.patch.missing for outline in outlines)
    return Estimate(value, error.plus_minus, missing, (0, math.inf))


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
    turns = np.linspace(0, 2 * math.pi, 2 * RAYS, endpoint=False)
    rays = np.column_stack([np.cos(turns), np.sin(turns)]) @ axes[:, :2] / [size, -size]
    hub = (middle + centre @ axes)[:2] / [size, -size] + np.subtract(geometry.shape[::-1], 1) / 2
    shift = (
        size * _edge_in_picture(outline, hub, rays * size, radius / size) if outline.cliff else 0
    )
    independent = np.clip(2 * math.pi * radius / (2 * patch.detail * patch.spacing), 1, 12)
    return middle + centre @ axes, radius + shift, scatter(radii - radius) / math.sqrt(independent)


def _edge_in_picture(outline: Outline, hub: np.ndarray, rays: np.ndarray, radius: float) -> float:
    """How many pixels outside the depth's circle the picture shows a wall, or 0 if it shows none.

    A wall shows as a dark line or a change of brightness, which the mean over all directions
    brings out of the grain. The centre of its squared slope is the edge in either case.
    """
    patch = outline.patch
    reach = 0.7 * patch.detail * patch.stride
    offsets = np.arange(-min(3 * reach, 0.8 * radius), 3 * reach, 0.5)
    places = hub + (radius + offsets)[:, None, None] * rays
    last = np.subtract(patch.geometry.shape[::-1], 1)
    columns, rows = np.moveaxis(np.rint(places).clip(0, last).astype(np.intp), -1, 0)
    brightness = to_grey(patch.result.all_in_focus[rows, columns]).mean(1)
    energy = np.gradient(np.convolve(brightness, [0.25, 0.5, 0.25], "valid")) ** 2
    offsets, shift = offsets[1:-1], 0.0
    grain = energy[np.abs(offsets) > reach].mean()
    for _ in range(2):
        weights = np.maximum(energy - grain, 0) * (np.abs(offsets - shift) <= reach)
        if weights.max() <= LEAST_EDGE_ENERGY * grain:
            return 0.0
        shift = float(np.average(offsets, weights=weights))
    allowed = 3 * outline.error * patch.stride
    return shift if abs(shift) < allowed else 0.0
