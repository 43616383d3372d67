"""Single points, the distance between two, the profile along a line, and objects' heights."""

import math
from dataclasses import dataclass

import numpy as np

from focusrange.errors import InputError
from focusrange.processing.budget import Budget, combined
from focusrange.processing.doubts import Doubt, touching
from focusrange.processing.inspection.measuring.error import OF_PLACE, Error
from focusrange.processing.inspection.measuring.instrument import DEPTH_SOURCES, lateral_errors
from focusrange.processing.inspection.measuring.outlines import LEAST_RISE
from focusrange.processing.inspection.measuring.patch import Patch
from focusrange.processing.inspection.measuring.plane import Plane, heights
from focusrange.processing.result import Result

Pixel = tuple[int, int]

OBJECT_SAMPLES = 100_000
SNAP = 0.75  # in details: how far from the end of a distance its surface may have been measured


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    depth: float
    range_class: float
    confidence: float
    measured: bool
    """False where the depth was filled in from the surroundings."""
    in_range: bool
    segment: int
    focus_curve: np.ndarray
    """The focus measure around the pixel, in each frame."""
    plus_minus: float = math.nan
    """95%, of `depth`. NaN where unmeasured, or where the result has no uncertainty map."""
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True)
class Distance:
    across: float
    """In X and Y."""
    along: float
    """In Z. Positive if the second point is farther."""
    length: float | None
    """In mm. None unless X, Y and Z all are."""
    measured: bool
    plus_minus: float = math.nan
    """95%, of `length`, or without one of `across`. NaN as for a point."""
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True)
class Profile:
    """One sample for each pixel of the line."""

    along: np.ndarray
    """The offset from the line's start, in X and Y."""
    depth: np.ndarray
    height: np.ndarray | None
    """Above the levelling plane, if there is one."""
    measured: np.ndarray
    segments: np.ndarray


def point(result: Result, pixel: Pixel) -> Point:
    row, column = _inside(result, pixel)
    geometry, patch = result.geometry, line_patch(result, pixel, pixel)
    range_class, measured = float(patch.classes[0, 0]), bool(patch.measured[0, 0])
    x, y, depth = patch.xyz[0, 0].tolist()
    _, grid_rows, grid_columns = result.focus_curves.shape
    cell = row * grid_rows // geometry.shape[0], column * grid_columns // geometry.shape[1]
    budget = patch.error(np.ones((1, 1))).budget
    if geometry.perspective:  # as in the table of objects, no allowance applies to a depth
        budget = {term: size for term, size in budget.items() if term not in DEPTH_SOURCES}
    return Point(
        x=x,
        y=y,
        depth=depth,
        range_class=range_class,
        confidence=float(result.confidence[row, column]),
        measured=measured,
        in_range=bool(geometry.in_range(range_class)),
        segment=int(result.segments[row, column]),
        focus_curve=result.focus_curves[:, cell[0], cell[1]],
        plus_minus=_stated(result, budget, measured),
        doubts=touching(result.doubts, {"sign", "heights", "lengths"}, np.array([[column, row]])),
    )


def distance(result: Result, start: Pixel, end: Pixel) -> Distance:
    return distance_and_error(result, start, end)[0]


def distance_and_error(result: Result, start: Pixel, end: Pixel) -> tuple[Distance, Error]:
    places = np.array([_inside(result, pixel) for pixel in (start, end)])
    ends = [_surface_at(result, row, column) for row, column in places.tolist()]
    classes = [patch.classes[0, 0] for patch in ends]
    offset = np.diff(result.geometry.xyz(classes, *places.T), axis=0)[0]
    across, along = math.hypot(*offset[:2]), float(offset[2])
    length = math.hypot(across, along) if result.geometry.all_in_mm else None
    direction = offset / (length or across or 1) * [1, 1, length is not None]
    measured = all(patch.measured[0, 0] for patch in ends)
    error = Error.of("edges", *(patch.spacing / 12**0.5 for patch in ends))  # a pixel has a width
    for sign, patch in zip((-1, 1), ends, strict=True):
        ray = result.geometry.pixel_size([1.0, 0.0]) @ [1, -1] / patch.spacing * patch.xyz[0, 0]
        error += patch.error(np.full((1, 1), sign * direction @ [*ray[:2], 1]))
    moves = np.diff(lateral_errors(result, places[:, ::-1], np.array(classes)), axis=1)[:, 0]
    error += Error.from_sources(OF_PLACE, moves @ (direction[:2] * [1, -1]) * ends[0].spacing)
    doubts = touching(result.doubts, {"sign", "heights", "lengths"}, places[:, ::-1])
    plus_minus = _stated(result, error.budget, measured)
    return Distance(across, along, length, measured, plus_minus, doubts), error


def _surface_at(result: Result, row: int, column: int) -> Patch:
    """The pixel whose depth stands for a place. An edge is often unmeasured, and belongs to the
    nearer of the surfaces that meet there."""
    own = line_patch(result, (row, column), (row, column))
    reach = round(own.detail * SNAP)
    box = column - reach, row - reach, 2 * reach + 1, 2 * reach + 1
    around = Patch.of_box(result, box, least_in_view=0)
    if own.measured[0, 0] or not (seen := around.measured & around.in_view).any():
        return own
    rows, columns = (axis[seen] for axis in np.broadcast_arrays(*around.pixels))
    depth, away = around.depth[seen], np.hypot(rows - row, columns - column)
    on_top = depth <= (depth.min() + depth.max()) / 2 + LEAST_RISE * around.noise
    nearest = np.where(on_top, away, np.inf).argmin()
    return line_patch(result, *[(int(rows[nearest]), int(columns[nearest]))] * 2)


def profile(result: Result, start: Pixel, end: Pixel, plane: Plane | None = None) -> Profile:
    patch = line_patch(result, start, end)
    if patch.shape[1] < 2:
        raise InputError("A profile needs two different ends. Draw a longer line.")
    height = heights(patch, plane)[0] if plane else None
    segments = patch.sample(result.segments)[0]
    return Profile(offsets(patch, None), patch.depth[0], height, patch.measured[0], segments)


def offsets(line: Patch, plane: Plane | None) -> np.ndarray:
    """Of a line's samples from its start: within the plane, or without one in X and Y."""
    direction = np.array([line.steps[0, 0], -line.steps[0, 1], 0.0])
    if plane:
        direction[2] = plane.normal @ direction / plane.cosine
    return (line.xyz[0] - line.xyz[0, 0]) @ (direction / np.linalg.norm(direction))


def line_patch(result: Result, start: Pixel, end: Pixel) -> Patch:
    first, last = (np.array(_inside(result, pixel)[::-1], float) for pixel in (start, end))
    return Patch.of_line(result, first, last)


def object_heights(result: Result, plane: Plane) -> dict[int, float]:
    """The median height of each segment that has measured points, by its label."""
    patch = Patch.of_box(result, (0, 0, *result.geometry.shape[::-1]), OBJECT_SAMPLES)
    height = heights(patch, plane)[patch.measured]
    labels = patch.sample(result.segments)[patch.measured]
    order = np.lexsort((height, labels))
    found, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    return dict(zip(found.tolist(), height[order[starts + counts // 2]].tolist(), strict=True))


def _stated(result: Result, budget: Budget, measured: bool) -> float:
    return combined(budget) if measured and result.uncertainty is not None else math.nan


def _inside(result: Result, pixel: Pixel) -> Pixel:
    (row, column), (rows, columns) = map(round, pixel), result.geometry.shape
    if not (0 <= row < rows and 0 <= column < columns):
        raise InputError(
            f"Row {row}, column {column} is outside the picture. "
            f"It has {rows} rows and {columns} columns, counted from 0."
        )
    return row, column
