"""A wall's course: its straightness and roundness, and lines and points that snap to it.

Depth gives the course. Where the picture shows the wall, it places each stretch more closely. A
notch or a burr that is shorter than a stretch still counts, if depth shows it beyond doubt.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.budget import COVERAGE
from focusrange.processing.doubts import Doubt
from focusrange.processing.imaging.grids import square
from focusrange.processing.inspection.measuring import walls
from focusrange.processing.inspection.measuring.circles import Face, border_of, circle_of
from focusrange.processing.inspection.measuring.error import OF_PLACE, Error
from focusrange.processing.inspection.measuring.fitting import least_squares, minimax, robust_fit
from focusrange.processing.inspection.measuring.gaps import Gaps, bridged
from focusrange.processing.inspection.measuring.instrument import lateral_errors
from focusrange.processing.inspection.measuring.outlines import (
    EDGE_ERROR,
    LEAST_RISE,
    feature_outline,
)
from focusrange.processing.inspection.measuring.patch import Patch, rim_classes
from focusrange.processing.inspection.measuring.plane import fit_plane
from focusrange.processing.inspection.measuring.profiles import CLIFF_SHARE, crossing
from focusrange.processing.inspection.places import Line, box_along
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import DistanceMark, RoundnessMark, StraightnessMark
from focusrange.processing.result import Result

SNAP_PX, BESIDE_PX = 12, 5  # how far a wall is looked for, and the width of the level beyond that
STRETCH_PX, FEWEST_STRETCHES = 20, 12  # the second around a circle
SHOWN = 0.6  # of the stretches. A picture that shows fewer shows the grain
RAGGED_PX = 2.5  # depth alone strays so far from a stretch's mean
WALL_GAP_PX = 5.0  # a wider gap on a wall may hide a notch
ROUNDING = 0.3  # of a zone: means over stretches miss the tips of lobes
WORST_OF_SOME = 3.0  # standard errors


@dataclass(frozen=True)
class Course:
    """Places on a wall."""

    face: Face
    pixels: np.ndarray
    """(n, 2) columns and rows."""
    errors: np.ndarray
    """The standard error of each, in pixels."""
    stretch_px: float
    doubts: tuple[Doubt, ...]
    missing: float


def straightness(result: Result, mark: StraightnessMark) -> Estimate:
    course = straight_course(result, mark.line)
    places = course.face.places(course.pixels)
    places = places - places.mean(0)
    along, normal = np.linalg.svd(places, full_matrices=False)[2]
    terms = np.column_stack([places @ along, np.ones(len(places))])
    return _zone(course, terms, places @ normal, np.broadcast_to(normal, places.shape))


def roundness(result: Result, mark: RoundnessMark) -> Estimate:
    """The minimum zone of ISO 12181-1."""
    outline = feature_outline(result, mark.box, mark.feature)
    face, patch = Face.of(outline), outline.patch
    centre = face.places(circle_of(outline).pixels).mean(0)
    border = face.places(border_of(outline, 30_000)) - centre
    border = border[np.argsort(np.arctan2(*border.T[::-1]))]
    radii = np.linalg.norm(border, axis=1)
    rays, radius = border / radii[:, None], float(np.median(radii))
    stations = face.pixels(centre + radius * rays)
    normals = face.pixels(centre + (radius + 1) * rays) - stations
    count = min(max(round(2 * math.pi * radius / STRETCH_PX), FEWEST_STRETCHES), len(radii))
    error = outline.error * patch.stride
    pixels, errors = _placed(result, stations, normals, radii - radius, error, count, radius)
    on_wall = cv2.morphologyEx(outline.inside, cv2.MORPH_GRADIENT, square(1)).view(bool)
    is_void = patch.measured[outline.inside > 0].mean() < 0.5
    doubts = _hiding(patch, on_wall, outline.inside.view(bool) & is_void)
    course = Course(face, pixels, errors, 2 * math.pi * radius / count, doubts, patch.missing)

    places = face.places(pixels) - centre
    rays = places / np.linalg.norm(places, axis=1, keepdims=True)
    terms = np.column_stack([rays, np.ones(len(rays))])
    return _zone(course, terms, np.linalg.norm(places, axis=1) - radius, rays)


def straight_course(result: Result, line: Line) -> Course:
    """Of the wall that runs within SNAP_PX of a line."""
    reach = SNAP_PX + BESIDE_PX
    patch = Patch.of_box(result, box_along(line, 2 * reach + 1), 10**8).require_measured()
    if (length := patch.shape[1]) < 2 * STRETCH_PX:
        raise InputError(f"A line along a wall needs {2 * STRETCH_PX} pixels. Draw a longer one.")
    depth = bridged(patch, patch.depth)[0]
    sides = np.s_[:BESIDE_PX], np.s_[-BESIDE_PX:]
    seen = [patch.measured[side].mean() > 0.5 for side in sides]
    before, behind = (_running_median(np.median(depth[side], 0), STRETCH_PX) for side in sides)
    error, void = EDGE_ERROR * patch.detail, np.zeros(patch.shape, bool)
    if all(seen):
        rise = (behind - before) * np.sign(np.median(behind - before))
        shares = ((depth - behind) / np.where(rise > 0, before - behind, 1)).clip(0, 1)
        on_top, is_wall = int(np.median(behind - before) < 0), rise > LEAST_RISE * patch.noise
        # A slope passes slowly from one level to the other.
        is_wall &= (np.abs(shares - 0.5) < CLIFF_SHARE / 2).sum(0) <= 2 * patch.detail
        firsts = shares > 0.5
    else:  # the part ends, and nothing was measured beside it
        on_top, error = int(seen[1]), patch.detail / 2
        labels = cv2.connectedComponents((~patch.measured).view(np.uint8))[1]
        void = (
            labels == np.bincount(labels[sides[1 - on_top]].ravel(), minlength=2)[1:].argmax() + 1
        )
        firsts = void if on_top else ~void
        is_wall = np.full(length, seen[on_top])
    offsets = firsts.sum(0) - reach - 0.5
    if not np.all(is_wall & (np.abs(offsets) <= SNAP_PX + 1)):
        raise InputError(
            f"No wall runs within {SNAP_PX} pixels of all that line. Draw it along one, clear of "
            "its corners."
        )
    top = np.zeros(patch.shape, bool)
    top[sides[on_top]] = patch.measured[sides[on_top]]
    face = Face(result, fit_plane([(patch, top)]), float(np.median(patch.depth[top])))
    terms = np.column_stack([np.arange(length), np.ones(length)])
    straight = terms @ robust_fit(terms, offsets).coefficients
    stations = patch.place(np.arange(length), reach + straight)
    normals, count = np.broadcast_to(patch.steps[1], stations.shape), round(length / STRETCH_PX)
    pixels, errors = _placed(result, stations, normals, offsets - straight, error, count, reach)
    on_wall = np.abs(np.arange(2 * reach + 1)[:, None] - reach - offsets) <= 1.5
    missing = float(np.mean(~patch.measured & ~void))
    return Course(face, pixels, errors, length / count, _hiding(patch, on_wall, void), missing)


def _running_median(values: np.ndarray, length: int) -> np.ndarray:
    padded = np.pad(values, length // 2, "reflect")
    return np.median(np.lib.stride_tricks.sliding_window_view(padded, length // 2 * 2 + 1), 1)


def _hiding(patch: Patch, on_wall: np.ndarray, void: np.ndarray) -> tuple[Doubt, ...]:
    side = round(WALL_GAP_PX / patch.stride)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)) if side > 1 else square(0)
    wide = cv2.morphologyEx((~patch.measured).view(np.uint8), cv2.MORPH_OPEN, disc).view(bool)
    labels = cv2.connectedComponents(wide.view(np.uint8))[1]
    touched = np.setdiff1d(labels[on_wall], [0, *np.unique(labels[void])])
    return Gaps(patch, labels * np.isin(labels, touched)).hiding()


def _placed(
    result: Result,
    stations: np.ndarray,
    normals: np.ndarray,
    offsets: np.ndarray,
    depth_error: float,
    count: int,
    room: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The columns and rows of `count` stretches and of any notch, and their standard errors.
    Depth puts the wall `offsets` from the stations."""
    stretches = np.array_split(np.arange(len(stations)), count)
    means = np.array([offsets[one].mean() for one in stretches])
    seen = [
        walls.placed(result.all_in_focus, stations[one] + mean * normals[one], normals[one], room)
        for one, mean in zip(stretches, means, strict=True)
    ]
    shifts, errors, strengths = np.array([walls.reconciled(one, depth_error) for one in seen]).T
    if np.mean(strengths > 0) < SHOWN:
        shifts, errors = np.zeros(count), np.full(count, depth_error)
    else:  # depth spills alike all along a wall
        shifts = np.where(strengths > 0, shifts, np.median(shifts[strengths > 0]))
    middles, own = (
        [one[len(one) // 2] for one in stretches],
        np.repeat(range(count), [*map(len, stretches)]),
    )
    smooth = _running_median(offsets, 3)
    notches = np.flatnonzero(np.abs(smooth - means[own]) > RAGGED_PX)
    at = np.r_[middles, notches]
    away = np.r_[means + shifts, smooth[notches] + np.median(shifts)]
    errors = np.r_[errors, np.full(len(notches), math.hypot(depth_error, RAGGED_PX / 2))]
    order = np.argsort(at, kind="stable")
    return (stations[at] + away[:, None] * normals[at])[order], errors[order]


def _zone(course: Course, terms: np.ndarray, offsets: np.ndarray, normals: np.ndarray) -> Estimate:
    """The least range of the offsets about a figure that is linear in `terms`."""
    face, errors = course.face, course.errors
    offsets = least_squares(terms, offsets).residuals
    if np.ptp(offsets) > 1e-6:
        offsets = offsets - terms @ minimax(terms, offsets)
    value = float(np.ptp(offsets))
    most = (offsets + COVERAGE * errors).max() - (offsets - COVERAGE * errors).min()
    least = (offsets - WORST_OF_SOME * errors).max() - (offsets + WORST_OF_SOME * errors).min()
    least = 0 if course.doubts else least  # beside a gap, a rim may spill far
    edges = max(math.hypot(most - value, ROUNDING * value), value - max(least, 0))
    classes = np.full(len(offsets), np.median(rim_classes(face.result, course.pixels)))
    moves = (lateral_errors(face.result, course.pixels, classes) * [1, -1] * normals).sum(2)
    bends = np.array([np.ptp(least_squares(terms, move).residuals) for move in moves])
    error = (Error.of("edges", edges / COVERAGE) + Error.from_sources(OF_PLACE, bends)) * face.size
    unit = face.result.geometry.lateral_unit
    note = f"The wall counts as a mean over {course.stretch_px * face.size:.2g} {unit} of it."
    is_closed = terms.shape[1] == 3
    path = course.pixels if is_closed else np.vstack([course.pixels, course.pixels[::-1]])
    return Estimate(
        value * face.size,
        error.budget,
        course.missing,
        (0, math.inf),
        note,
        course.doubts,
        fitted=(path,),
    )


def snapped_distance(result: Result, mark: DistanceMark) -> Estimate:
    """An end that snaps lies on the rim of the nearest wall that the line crosses."""
    geometry, ends = result.geometry, mark.outlines()["line"].astype(float)
    way = (ends[1] - ends[0]) / np.abs(ends[1] - ends[0]).max()
    room, rims, errors, fitted = math.dist(*ends), [], [], []
    for index, name in enumerate(("start", "end")):
        rim, error = Patch.of_line(result, ends[index], ends[index]), walls.PIXEL_RMS
        if mark.snap in (name, "both"):
            ends[index], error, rim, course = _snapped(result, ends[index], way, room)
            fitted.append(np.vstack([course, course[::-1]]))
        elif not rim.measured.all():
            raise InputError("An end of the line lies where nothing was measured. Move it.")
        rims.append(rim)
        errors.append(error * rim.spacing / rim.stride)
    if (ends[1] - ends[0]) @ way < 2:
        raise InputError("Both ends of the line snap to one wall. Draw it from one to another.")
    classes = [rim.classes[0, 0] for rim in rims]
    offset = np.diff(geometry.xyz(classes, *ends.T[::-1]), axis=0)[0] * [1, 1, geometry.all_in_mm]
    value, across = float(np.linalg.norm(offset)), math.hypot(*offset[:2])
    total = (Error.of("edges", *errors) + rims[0].scale_error(ends[None]) * across) * (
        across / value
    )
    for sign, rim in zip((-1, 1), rims, strict=True):
        total += rim.error(np.full((1, 1), sign * offset[2] / value))
    return Estimate(value, total.budget, bounds=(0, math.inf), fitted=tuple(fitted))


def _snapped(
    result: Result, place: np.ndarray, way: np.ndarray, room: float
) -> tuple[np.ndarray, float, Patch, np.ndarray]:
    """The column and row, its standard error in pixels, a pixel on the rim, and the course."""
    reach = SNAP_PX + BESIDE_PX
    line = Patch.of_line(result, place - reach * way, place + reach * way)
    known = np.flatnonzero(line.measured & line.in_view)
    nothing = InputError(f"No wall crosses the line within {SNAP_PX} pixels of an end. Move that.")
    if len(known) < BESIDE_PX:
        raise nothing
    depth = _running_median(line.depth[0, known], 3)
    rises = np.abs(depth[3:] - depth[:-3])
    middles = (known[3:] + known[:-3]) / 2
    # On a slope, most rises are alike.
    steep = rises > LEAST_RISE * line.noise + 3 * np.median(rises)
    steep &= (rises > rises.max() / 4) & (np.abs(middles - reach) <= SNAP_PX + 1)
    if not steep.any():
        raise nothing
    nearest = int(np.argmin(np.where(steep, np.abs(middles - reach), np.inf)))
    near = np.s_[max(nearest - 2, 0) : nearest + 8 - 2]
    depth, known = depth[near], known[near]
    half = (depth.min() + depth.max()) / 2
    cut = int(np.flatnonzero(np.diff(depth > half))[0])
    run = known[cut + 1] - known[cut]
    at = known[cut] + run * (half - depth[cut]) / (depth[cut + 1] - depth[cut])
    wall, course = crossing(
        line, at, math.hypot(run / 12**0.5, 2**0.5 * EDGE_ERROR * line.detail), room
    )
    found, rim = line.place(np.array([at + wall.shift, known[depth.argmin()]]), np.zeros(2))
    return found, wall.error * line.stride, Patch.of_line(result, rim, rim), course + found
