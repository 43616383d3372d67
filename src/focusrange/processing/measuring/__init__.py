"""Measurements on a result: points, distances, profiles, a levelling plane and step heights.

A pixel is (row, column), and a box is (left, top, width, height). Lengths are in the units of the
result's geometry.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from focusrange.errors import InputError
from focusrange.processing.geometry import FARTHEST_MM, Geometry
from focusrange.processing.result import MEASURED, Result

Pixel = tuple[int, int]
Box = tuple[int, int, int, int]

MOST_SAMPLES = 10_000
FEWEST_SAMPLES = 9
MAD_TO_SIGMA = 1.4826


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


@dataclass(frozen=True)
class Distance:
    across: float
    """In X and Y."""
    along: float
    """In Z. Positive if the second point is farther."""
    length: float | None
    """In mm. None unless X, Y and Z all are."""
    measured: bool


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


@dataclass(frozen=True)
class Step:
    height: float
    """Positive if the second surface is nearer the camera."""
    scatter: float
    """Of single points about their own surface, as a standard deviation."""


@dataclass(frozen=True)
class Plane:
    """On the axis along which blur grows evenly, a flat surface is linear in column and row."""

    geometry: Geometry
    weights: np.ndarray
    """Of the column and the row from the picture's centre, and of 1."""

    def height(self, depth: ArrayLike, row: ArrayLike, column: ArrayLike) -> np.ndarray:
        """Towards the camera: square to the plane if X, Y and Z are in mm, and else along Z."""
        right, down = _from_centre(self.geometry, row, column)
        on_plane = self.weights[0] * right + self.weights[1] * down + self.weights[2]
        if self.geometry.perspective:
            from_lens = np.asarray(depth) - self.geometry.offset_mm
            along_z = (1 - from_lens * on_plane) / self.weights[2]
        else:
            along_z = on_plane - depth
        return along_z * math.cos(math.radians(self.tilt_degrees or 0))

    @property
    def tilt_degrees(self) -> float | None:
        """Against a plane that faces the camera. None unless X, Y and Z are in mm."""
        geometry = self.geometry
        if not _all_in_mm(geometry):
            return None
        slope = math.hypot(*self.weights[:2])
        if geometry.perspective:
            depth = 1 / self.weights[2] + geometry.offset_mm
            return math.degrees(
                math.atan(slope / self.weights[2] ** 2 / geometry.pixel_size(depth))
            )
        return math.degrees(math.atan(slope / geometry.pixel_size(0)))


def point(result: Result, pixel: Pixel) -> Point:
    row, column = _inside(result, pixel)
    geometry, range_class = result.geometry, float(result.range_class[row, column])
    x, y, depth = geometry.xyz(range_class, row, column).tolist()
    _, grid_rows, grid_columns = result.focus_curves.shape
    cell = row * grid_rows // geometry.shape[0], column * grid_columns // geometry.shape[1]
    return Point(
        x=x,
        y=y,
        depth=depth,
        range_class=range_class,
        confidence=float(result.confidence[row, column]),
        measured=bool(_depths(result, row, column)[1]),
        in_range=bool(geometry.in_range(range_class)),
        segment=int(result.segments[row, column]),
        focus_curve=result.focus_curves[:, cell[0], cell[1]],
    )


def distance(result: Result, start: Pixel, end: Pixel) -> Distance:
    first, second = point(result, start), point(result, end)
    across, along = math.hypot(second.x - first.x, second.y - first.y), second.depth - first.depth
    length = math.hypot(across, along) if _all_in_mm(result.geometry) else None
    return Distance(across, along, length, first.measured and second.measured)


def profile(result: Result, start: Pixel, end: Pixel, plane: Plane | None = None) -> Profile:
    ends = np.array([_inside(result, start), _inside(result, end)])
    down, right = ends[1] - ends[0]
    if not (down or right):
        raise InputError("A profile needs two different ends. Draw a longer line.")
    samples = max(abs(down), abs(right)) + 1
    rows, columns = np.linspace(ends[0], ends[1], samples).round().astype(np.intp).T
    depth, measured = _depths(result, rows, columns)
    lateral = result.geometry.xyz(result.range_class[rows, columns], rows, columns)[:, :2]
    along = (lateral - lateral[0]) @ (np.array([right, -down]) / math.hypot(down, right))
    height = plane.height(depth, rows, columns) if plane else None
    return Profile(along, depth, height, measured, result.segments[rows, columns])


def level(result: Result, boxes: Sequence[Box]) -> Plane:
    """The plane through most of what the boxes hold. Anything that stands on it is ignored."""
    if not boxes:
        raise InputError("Levelling needs a box on a flat surface. Give one or more.")
    depth, rows, columns = np.concatenate([_samples(result, box) for box in boxes], axis=1)
    geometry = result.geometry
    axis = 1 / (depth - geometry.offset_mm) if geometry.perspective else depth
    terms = np.column_stack([*_from_centre(geometry, rows, columns), np.ones_like(axis)])
    if np.linalg.matrix_rank(terms) < 3:
        raise InputError("Points on one line do not fix a plane. Draw a wider box.")
    weights = _least_median_fit(terms, axis)
    for _ in range(3):
        errors = np.abs(terms @ weights - axis)
        close = errors <= 3 * MAD_TO_SIGMA * np.median(errors) + 1e-7 * np.abs(axis).max()
        weights = np.linalg.lstsq(terms[close], axis[close])[0]
    return Plane(geometry, weights)


def step_height(result: Result, base: Box, top: Box, plane: Plane | None = None) -> Step:
    """From the median of one box to that of the other. Without a plane it is along Z."""
    samples = [_samples(result, box) for box in (base, top)]
    heights = [plane.height(*one) if plane else -one[0] for one in samples]
    scatter = max(np.median(np.abs(one - np.median(one))) for one in heights)
    return Step(float(np.median(heights[1]) - np.median(heights[0])), MAD_TO_SIGMA * float(scatter))


def object_heights(result: Result, plane: Plane) -> dict[int, float]:
    """The median height of each segment that has measured points, by its label."""
    rows, columns = _grid((0, 0, *result.geometry.shape[::-1]), 10 * MOST_SAMPLES)
    depth, measured = _depths(result, rows, columns)
    heights, labels = plane.height(depth, rows, columns), result.segments[rows, columns]
    order = np.flatnonzero(measured)[np.lexsort((heights[measured], labels[measured]))]
    found, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    return dict(zip(found.tolist(), heights[order[starts + counts // 2]].tolist(), strict=True))


def _least_median_fit(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of the planes through random triples, the one with the smallest median error."""
    rng = np.random.default_rng(0)
    triples, judges = rng.integers(len(values), size=(100, 3)), rng.integers(len(values), size=500)
    candidates = (np.linalg.pinv(terms[triples]) @ values[triples, None])[..., 0]
    errors = np.abs(candidates @ terms[judges].T - values[judges])
    return candidates[np.median(errors, axis=1).argmin()]


def _samples(result: Result, box: Box) -> np.ndarray:
    """The depths, rows and columns of measured points in a box."""
    left, top, width, height = box
    _inside(result, (top, left))
    _inside(result, (top + height - 1, left + width - 1))
    rows, columns = _grid(box, MOST_SAMPLES)
    depth, measured = _depths(result, rows, columns)
    if np.count_nonzero(measured) < FEWEST_SAMPLES:
        raise InputError("Too little was measured in that box. Draw a larger one, on texture.")
    return np.array([depth, rows, columns])[:, measured]


def _grid(box: Box, most: int) -> tuple[np.ndarray, np.ndarray]:
    left, top, width, height = box
    stride = max(1, math.ceil(math.sqrt(abs(width * height) / most)))
    sides = np.arange(top, top + height, stride), np.arange(left, left + width, stride)
    rows, columns = np.meshgrid(*sides, indexing="ij")
    return rows.ravel(), columns.ravel()


def _depths(result: Result, rows: ArrayLike, columns: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """With whether each was measured."""
    place = np.asarray(rows), np.asarray(columns)
    depth = result.geometry.depth(result.range_class[place], rows, columns).astype(np.float64)
    return depth, (result.confidence[place] >= MEASURED) & (depth < FARTHEST_MM / 2)


def _inside(result: Result, pixel: Pixel) -> Pixel:
    (row, column), (rows, columns) = map(round, pixel), result.geometry.shape
    if not (0 <= row < rows and 0 <= column < columns):
        raise InputError(
            f"Row {row}, column {column} is outside the picture. "
            f"It has {rows} rows and {columns} columns, counted from 0."
        )
    return row, column


def _from_centre(geometry: Geometry, row: ArrayLike, column: ArrayLike) -> list[np.ndarray]:
    rows, columns = geometry.shape
    return [np.asarray(column) - (columns - 1) / 2, np.asarray(row) - (rows - 1) / 2]


def _all_in_mm(geometry: Geometry) -> bool:
    return geometry.metric and geometry.lateral_unit == "mm"
