"""What is measured from other marks: parallelism, position and concentricity (ISO 1101).

A datum is the plane, circle or line that fits its feature. Two circles or edges give axes. X runs
along the first edge, from the start of its line, or else from the first circle to the second. The
origin is the circle's centre or its foot on a first edge, or where two edges meet.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from focusrange.errors import InputError
from focusrange.processing.budget import COVERAGE
from focusrange.processing.inspection.measuring import texture
from focusrange.processing.inspection.measuring.circles import circle_of
from focusrange.processing.inspection.measuring.edges import straight_course
from focusrange.processing.inspection.measuring.error import OF_DEPTH, OF_PLACE, Error
from focusrange.processing.inspection.measuring.fitting import least_squares
from focusrange.processing.inspection.measuring.instrument import lateral_errors
from focusrange.processing.inspection.measuring.outlines import feature_outline
from focusrange.processing.inspection.measuring.patch import MOST_MISSING, Patch, rim_classes
from focusrange.processing.inspection.measuring.plane import (
    LEAST_ON_FACE,
    Plane,
    fit_plane,
    heights,
)
from focusrange.processing.inspection.places import corners
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import (
    FACES,
    AnyMark,
    ConcentricityMark,
    ParallelismMark,
    PositionMark,
    StraightnessMark,
)
from focusrange.processing.result import Result

LEAST_CROSSING = 0.25  # the sine between two edges that give an origin
LEAST_BASELINE_PX = 10


class Located(NamedTuple):
    """A circle's centre, or two points on an edge."""

    points: np.ndarray
    """(n, 3): X, Y and Z."""
    pixels: np.ndarray
    """(n, 2): their columns and rows."""
    moves: np.ndarray
    """(errors, n, 3): how they move for one standard error of each that is the feature's own."""
    plane: Plane
    path: np.ndarray
    missing: float


def parallelism(result: Result, mark: ParallelismMark, datum: AnyMark) -> Estimate:
    plane, few = plane_of(result, datum), Patch.of_box(result, mark.box)
    own = fit_plane([(few.require_measured(MOST_MISSING), few.measured)], robust=False)
    found = texture.zone(result, mark, lambda patch: heights(patch, plane).astype(np.float32))
    # A fault that tilts both faces alike leaves them parallel.
    errors, (columns, rows) = plane.errors.copy(), corners(mark.box).T
    errors[:, OF_DEPTH] -= own.errors[:, OF_DEPTH]
    depth = np.median(few.depth[few.measured])
    level = plane.height(depth, rows, columns)
    tilts = [
        np.ptp(replace(plane, weights=plane.weights + error).height(depth, rows, columns) - level)
        for error in errors.T
    ]
    rest = Error({term: (size / COVERAGE) ** 2 for term, size in found.budget.items()})
    return replace(found, budget=(rest + Error(shared=np.array(tilts))).budget)


def position(
    result: Result,
    mark: PositionMark | ConcentricityMark,
    datums: Sequence[AnyMark],
    plane: Plane | None,
) -> Estimate:
    """The diameter of the zone around the true position that reaches the feature's centre.

    It lies in the datum face, or else in the levelled plane, or else in the feature's rim.
    """
    features = [located(result, mark)]
    features += [located(result, one) for one in datums if one.kind not in FACES]
    plane = plane_of(result, datums[0]) if datums[0].kind in FACES else plane or features[0].plane
    across = np.cross([0, 1, 0], plane.normal) * -1
    axes = (across + 1j * np.cross(across, plane.normal)) / np.linalg.norm(across)
    target = complex(mark.x_mm, mark.y_mm) if isinstance(mark, PositionMark) else 0j
    points = np.vstack([one.points for one in features])
    pixels = np.vstack([one.pixels for one in features])
    ends = np.cumsum([len(one.points) for one in features])
    size = float(result.geometry.pixel_size(points[0, 2]))

    def offset(moves: np.ndarray | float) -> complex:
        centre, *held = np.split((points + moves) @ axes, ends[:-1])
        origin, along = _axes(held, LEAST_BASELINE_PX * size)
        return (centre[0] - origin) / along - target

    found, changes = offset(0.0), []
    for feature, end in zip(features, ends, strict=True):
        for own in feature.moves:
            changes.append(offset(np.pad(own, [(end - len(own), ends[-1] - end), (0, 0)])) - found)
    rims = [np.median(rim_classes(result, one.path)) for one in features]
    classes = np.repeat(rims, np.diff(ends, prepend=0))
    faults = lateral_errors(result, pixels, classes) @ [[size, 0, 0], [0, -size, 0]]
    # An error counts in full whichever way it points, since the offset may be small beside it.
    error = Error.of("edges", *np.abs(changes))
    error += Error.from_sources(OF_PLACE, np.abs([offset(fault) - found for fault in faults]))
    unit = result.geometry.lateral_unit
    note = f"Off by {found.real:z.2g} {unit} in X and {found.imag:z.2g} {unit} in Y."
    return Estimate(
        2 * abs(found),
        (error * 2).budget,
        max(one.missing for one in features),
        (0, math.inf),
        note,
        fitted=tuple(one.path for one in features),
    )


def _axes(datums: list[np.ndarray], least_baseline: float) -> tuple[complex, complex]:
    """The origin and the direction of X, from each datum's one or two places."""
    first, second = datums[0], datums[-1]
    if len(datums) == 1:
        return first[0], 1
    edges = [one[1] - one[0] for one in datums if len(one) == 2]
    along = edges[0] if edges else second[0] - first[0]
    if not edges and abs(along) < least_baseline:
        raise InputError("Its two datums have one centre, and so give no direction. Name another.")
    along /= abs(along)
    if len(first) == 1:
        return first[0], along
    reach = (second[0] - first[0]) / along
    if len(second) == 1:
        return first[0] + along * reach.real, along
    other = edges[1] / abs(edges[1]) / along
    if abs(other.imag) < LEAST_CROSSING:
        raise InputError("Its two datum edges are nearly parallel, and so give no origin.")
    return first[0] + along * (reach.real - reach.imag * other.real / other.imag), along


def plane_of(result: Result, datum: AnyMark) -> Plane:
    patch = Patch.of_box(result, datum.places["box"]).require_measured(MOST_MISSING)
    if (plane := fit_plane([(patch, patch.measured)])).share < LEAST_ON_FACE:
        raise InputError(f"The datum {datum.name!r} lies on more than one face. Draw it on one.")
    return plane


def located(result: Result, mark: AnyMark) -> Located:
    try:
        return _edge(result, mark) if isinstance(mark, StraightnessMark) else _centre(result, mark)
    except InputError as error:
        raise InputError(f"{mark.name!r}: {error}") from None


def _centre(result: Result, mark: AnyMark) -> Located:
    outline = feature_outline(result, mark.places["box"], getattr(mark, "feature", None))
    circle = circle_of(outline)
    moves, pixels = circle.centre_error * np.eye(3)[:2, None], circle.pixels.mean(0)[None]
    missing = outline.patch.missing
    return Located(circle.centre[None], pixels, moves, outline.plane, circle.pixels, missing)


def _edge(result: Result, mark: StraightnessMark) -> Located:
    """The two points lie where the errors of the line that fits are independent."""
    course = straight_course(result, mark.line)
    face, places = course.face, course.face.places(course.pixels)
    middle, along = places.mean(0), places[-1] - places[0]
    along /= np.linalg.norm(along)
    normal, out = along[::-1] * [-1, 1], (places - middle) @ along
    terms = np.column_stack([1 - out / out.std(), 1 + out / out.std()]) / 2
    fit = least_squares(terms / course.errors[:, None], (places - middle) @ normal / course.errors)
    ends = middle + np.outer([-1, 1], along) * out.std() + np.outer(fit.coefficients, normal)
    misfit = max(math.sqrt(np.square(fit.residuals).sum() / max(len(out) - 2, 1)), 1)
    spreads = misfit * np.sqrt(np.square(fit.sensitivity).sum(1))
    # An edge's own error is shared all along it.
    sizes = np.vstack([np.diag(spreads), np.full(2, np.median(course.errors))])
    moves = face.size * sizes[..., None] * (normal @ face.axes)
    points, pixels = np.array([face.xyz(end) for end in ends]), face.pixels(ends)
    if result.geometry.all_in_mm:  # on a tilted part the two lie at different depths
        points[:, 2] += face.size * (ends - middle) @ face.axes[:, 2]
    path = np.vstack([course.pixels, course.pixels[::-1]])
    return Located(points, pixels, moves, face.plane, path, course.missing)
