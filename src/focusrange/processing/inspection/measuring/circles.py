"""Round holes and bosses: their diameter, and the spacing of two.

Depth finds the circle. Where it has a wall that the picture shows, the picture places the edge.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.inspection.measuring import walls
from focusrange.processing.inspection.measuring.error import Error
from focusrange.processing.inspection.measuring.fitting import robust_fit
from focusrange.processing.inspection.measuring.grain import is_printed
from focusrange.processing.inspection.measuring.outlines import (
    Outline,
    feature_outline,
)
from focusrange.processing.inspection.measuring.patch import rim_classes
from focusrange.processing.inspection.measuring.plane import Plane
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import DiameterMark, SpacingMark
from focusrange.processing.result import Result

MOST_OUT_OF_ROUND = 0.06  # the scatter of an outline about its circle, over the radius
LEAST_ON_RIM = 1 / 3  # of an outline that spills into its hole
FEWEST_POINTS = 8
TURNS = np.radians(np.arange(360))
AROUND = np.column_stack([np.cos(TURNS), np.sin(TURNS)])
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
    circle, patch = circle_of(outline), outline.patch
    error = Error.of("edges", circle.error) * 2
    chords = np.stack(np.split(circle.pixels, 2), 1)
    error += patch.scale_error(chords) * (2 * circle.radius)
    found = Estimate(2 * circle.radius, error.budget, patch.missing, (0, math.inf), outline.note)
    return replace(found, fitted=(circle.pixels,))


def spacing(result: Result, mark: SpacingMark, plane: Plane | None) -> Estimate:
    """Between two circles' centres, within the plane, or without one that of the first's rim."""
    outlines = [feature_outline(result, box) for box in (mark.first, mark.second)]
    circles = [circle_of(outline) for outline in outlines]
    offset, normal = circles[1].centre - circles[0].centre, (plane or outlines[0].plane).normal
    value = float(np.linalg.norm(offset - normal * (offset @ normal)))
    chord = np.array([[circle.pixels.mean(0) for circle in circles]])
    rims = np.array([np.median(rim_classes(result, circle.pixels)) for circle in circles])
    error = outlines[0].patch.scale_error(chord, rims) * value
    error += Error.of("edges", *(circle.centre_error for circle in circles))
    missing, fitted = (
        max(one.patch.missing for one in outlines),
        tuple(one.pixels for one in circles),
    )
    return Estimate(value, error.budget, missing, (0, math.inf), fitted=fitted)


@dataclass(frozen=True)
class Face:
    """Coordinates in a plane, in pixels that are free of tilt and distortion."""

    result: Result
    plane: Plane
    depth: float

    @classmethod
    def of(cls, outline: Outline) -> "Face":
        return cls(outline.patch.result, outline.plane, outline.depth)

    @cached_property
    def size(self) -> float:
        return float(self.result.geometry.pixel_size(self.depth))

    @cached_property
    def axes(self) -> np.ndarray:
        """(2, 3): unit vectors in X, Y and Z."""
        normal = self.plane.normal
        across = np.cross([0, 1, 0], normal)
        return np.array([across, np.cross(normal, across)]) / np.linalg.norm(across)

    def places(self, pixels: np.ndarray) -> np.ndarray:
        """Of (n, 2) columns and rows."""
        return self._flat(pixels) @ np.linalg.inv(self.axes[:, :2])

    def pixels(self, places: np.ndarray) -> np.ndarray:
        flat, pixels = places @ self.axes[:, :2], np.zeros_like(places)
        for _ in range(8):
            pixels += (flat - self._flat(pixels)) * [1, -1]
        return pixels

    def xyz(self, place: np.ndarray) -> np.ndarray:
        depth = self.depth * self.result.geometry.all_in_mm
        return np.r_[self.size * place @ self.axes[:, :2], depth]

    def ring(self, centre: np.ndarray, radius: float) -> walls.Ring:
        """The wall that the picture shows near a circle."""
        hub, rim = self.pixels(centre[None])[0], self.pixels(centre + radius * AROUND)
        return walls.circled(self.result.all_in_focus, hub, (rim - hub) / radius, radius)

    def _flat(self, pixels: np.ndarray) -> np.ndarray:
        right, down = self.result.geometry.from_centre(self.depth, *pixels.T[::-1])
        return np.column_stack([right, -down])


def circle_of(outline: Outline) -> Circle:
    patch, face = outline.patch, Face.of(outline)
    border = face.places(border_of(outline, len(AROUND) // 2))
    terms = np.column_stack([2 * (border - border.mean(0)), np.ones(len(border))])
    fit = robust_fit(terms, np.square(terms[:, :2] / 2).sum(1))
    centre = border.mean(0) + fit.coefficients[:2]
    radii = np.linalg.norm(border - centre, axis=1)
    radius, detail = float(radii[fit.inliers].mean()), patch.detail * patch.stride
    ring, rival = NO_RING, 0.0
    if outline.cliff and len(border) >= FEWEST_POINTS:
        ring = face.ring(centre, radius)
        whole = _unspilled(face, border) if np.std(radii) > walls.USUAL_SHIFT_PX else None
        if whole and whole[1] > radius:  # a smaller circle is a part of the floor's print
            rival = abs(whole[1] - radius - ring.wall.shift) * ring.is_round
            centre, radius, ring = whole
    most_spread = (MOST_OUT_OF_ROUND * radius + 0.1 * detail) * (3 if ring.is_round else 1)
    if len(border) < FEWEST_POINTS or np.std(radii) > most_spread:
        raise InputError("The outline in that box is not round. Draw it around one round feature.")

    # Print has faint edges everywhere, and some of them lie on a circle.
    is_clear = ring.is_round and ring.wall.strength >= walls.CLEAR_SLOPE
    is_shown = is_clear if (printed := is_printed(patch)) else ring.centre_error < math.inf
    is_faint = not ring.is_round and ring.wall.strength < walls.CLEAR_SLOPE
    if outline.doubts and (is_faint or not is_shown):
        raise InputError(str(outline.doubts[0]))

    independent = np.clip(math.pi * radius / detail, 1, 12)
    ragged, rough = np.std(radii) / math.sqrt(independent), outline.error * patch.stride
    spill = 0.0 if is_shown else outline.spill * patch.stride
    wall = walls.reconciled(ring.wall, math.hypot(rough, ragged))
    # On print, the picture may show two circles, or edges that follow only a part of this one.
    if wall.strength:
        moved = printed * walls.unusual(math.hypot(wall.shift, *ring.centre))
        astray = math.hypot(rival, moved) if ring.is_round else math.hypot(ragged, wall.shift)
        wall = wall._replace(error=math.hypot(wall.error, astray / 2**0.5, spill))
    radius, centre_error = radius + wall.shift, math.hypot(rough / 2, 2**0.5 * ragged, spill)
    if wall.strength and ring.centre_error < math.inf:
        centre, centre_error = centre + ring.centre, math.hypot(ring.centre_error, spill)
    size, pixels = face.size, face.pixels(centre + radius * AROUND[::6])
    return Circle(face.xyz(centre), size * radius, size * wall.error, size * centre_error, pixels)


def border_of(outline: Outline, most: int) -> np.ndarray:
    """Up to `most` columns and rows, where the outline's map crosses its level."""
    contours = cv2.findContours(outline.inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    border = max(contours, key=len)[:, 0].astype(np.float32)
    border = border[:: 1 + len(border) // most]
    outward = border - border.mean(0)
    outward /= np.maximum(np.linalg.norm(outward, axis=1, keepdims=True), 1e-6)
    here, beyond = (
        cv2.remap(outline.excess, at[None], None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
        for at in (border, border + outward)
    )
    share = np.clip(here / np.maximum(here - beyond, 1e-12), 0, 1.5)
    return outline.patch.place(*(border + outward * share[:, None]).T)


def _unspilled(face: Face, border: np.ndarray) -> tuple[np.ndarray, float, walls.Ring] | None:
    """Over a faint floor, a rim may spill far into its hole. The hole is then the circle around
    the outline, if the picture shows a wall all around that, and much of the outline lies on it."""
    middle, radius = cv2.minEnclosingCircle(border.astype(np.float32))
    ring = face.ring(np.array(middle), radius)
    centre, radius = middle + ring.centre, radius + ring.wall.shift
    on_rim = np.abs(np.linalg.norm(border - centre, axis=1) - radius) < walls.AGREEMENT_PX
    if not ring.is_round or on_rim.mean() < LEAST_ON_RIM:
        return None
    return centre, radius, ring._replace(wall=ring.wall._replace(shift=0.0), centre=np.zeros(2))
