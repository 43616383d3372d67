"""Round holes and bosses: their diameter, and the spacing of two.

Depth finds the circle. Where it has a wall that the picture shows, the picture places the edge.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.inspection.measuring import walls
from focusrange.processing.inspection.measuring.error import Error
from focusrange.processing.inspection.measuring.fitting import robust_fit
from focusrange.processing.inspection.measuring.outlines import (
    Outline,
    feature_outline,
)
from focusrange.processing.inspection.measuring.plane import Plane
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import DiameterMark, SpacingMark
from focusrange.processing.result import Result

MOST_OUT_OF_ROUND = 0.06  # the scatter of an outline about its circle, over the radius
RAYS = 360
NO_RING = walls.Ring(walls.Wall(0.0, math.inf), np.zeros(2))


class Circle(NamedTuple):
    centre: np.ndarray
    """X, Y and Z."""
    radius: float
    error: float
    centre_error: float
    """The standard errors of the radius, and of the centre in any one direction."""
    pixels: np.ndarray
    """(n, 2): columns and rows all around it."""


def diameter(result: Result, mark: DiameterMark) -> Estimate:
    outline = feature_outline(result, mark.box, mark.feature)
    circle, patch = _circle(outline), outline.patch
    error = Error.of("edges", circle.error) * 2
    chords = np.stack(np.split(circle.pixels, 2), 1)
    error += patch.scale_error(chords) * (2 * circle.radius)
    found = Estimate(2 * circle.radius, error.budget, patch.missing, (0, math.inf), outline.note)
    return replace(found, fitted=(circle.pixels,))


def spacing(result: Result, mark: SpacingMark, plane: Plane | None) -> Estimate:
    """Between two circles' centres, within the plane, or without one that of the first's rim."""
    outlines = [feature_outline(result, box) for box in (mark.first, mark.second)]
    circles = [_circle(outline) for outline in outlines]
    offset, normal = circles[1].centre - circles[0].centre, (plane or outlines[0].plane).normal
    value = float(np.linalg.norm(offset - normal * (offset @ normal)))
    chord = np.array([[circle.pixels.mean(0) for circle in circles]])
    error = outlines[0].patch.scale_error(chord) * value
    error += Error.of("edges", *(circle.centre_error for circle in circles))
    missing, fitted = (
        max(one.patch.missing for one in outlines),
        tuple(one.pixels for one in circles),
    )
    return Estimate(value, error.budget, missing, (0, math.inf), fitted=fitted)


def _circle(outline: Outline) -> Circle:
    patch, geometry, normal = outline.patch, outline.patch.geometry, outline.plane.normal
    contours = cv2.findContours(outline.inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    border = max(contours, key=len)[:, 0].astype(np.float32)
    border = border[:: 1 + 2 * len(border) // RAYS]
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
    points = np.column_stack([flat, climb - climb.mean() + outline.depth * geometry.all_in_mm])
    across = np.cross([0, 1, 0], normal)
    axes = np.array([across, np.cross(normal, across)]) / np.linalg.norm(across)
    middle = points.mean(0)
    within = (points - middle) @ axes.T
    fit = robust_fit(np.column_stack([2 * within, np.ones(len(within))]), (within**2).sum(1))
    centre = fit.coefficients[:2]
    radii = np.linalg.norm(within - centre, axis=1)
    radius = float(radii[fit.inliers].mean())
    turns = np.linspace(0, 2 * math.pi, RAYS, endpoint=False)
    rays = np.column_stack([np.cos(turns), np.sin(turns)]) @ axes[:, :2] * [1, -1]
    hub = (middle + centre @ axes)[:2] / [size, -size] + np.subtract(geometry.shape[::-1], 1) / 2
    ring = NO_RING
    if outline.cliff:
        ring = walls.circled(patch.result.all_in_focus, hub, rays, radius / size)
    most_spread = MOST_OUT_OF_ROUND * radius + 0.1 * patch.detail * size
    if len(border) < 8 or np.std(radii) > most_spread * (3 if ring.is_round else 1):
        raise InputError("The outline in that box is not round. Draw it around one round feature.")

    independent = np.clip(2 * math.pi * radius / (2 * patch.detail * patch.spacing), 1, 12)
    ragged, rough = np.std(radii) / math.sqrt(independent), outline.error * patch.spacing
    wall = walls.reconciled(ring.wall, math.hypot(rough, ragged) / size)
    radius, centre_error = radius + size * wall.shift, math.hypot(rough / 2, 2**0.5 * ragged)
    if wall.strength and ring.centre_error < math.inf:
        centre, centre_error = centre + size * ring.centre, size * ring.centre_error
        hub = hub + ring.centre @ rays[[0, RAYS // 4]]
    pixels = (hub + radius / size * rays)[::6]
    return Circle(middle + centre @ axes, radius, size * wall.error, centre_error, pixels)
