"""Measured points as a binary PLY file."""

from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyElement

from focusrange.processing.geometry import FARTHEST_MM
from focusrange.processing.imaging.pictures import display_range, even_indices, sample, to_display
from focusrange.processing.result import MEASURED, Result

MOST_POINTS = 1_000_000
BAND_POINTS = 40_000  # a band's temporaries stay in the cache

POINT = np.dtype(
    [
        *((name, "<f4") for name in "xyz"),
        *((name, "u1") for name in ("red", "green", "blue")),
        ("segment", "<u2"),
    ]
)


def write_cloud(path: Path, result: Result) -> None:
    height, width = result.geometry.shape
    measured = height * width * float(np.mean(sample(result.confidence, 200) >= MEASURED))
    kept = min(1.0, (MOST_POINTS / max(measured, 1)) ** 0.5)
    rows, columns = (even_indices(side, max(1, int(side * kept))) for side in (height, width))
    write_points(path, result, measured_points(result, rows, columns))


def measured_points(result: Result, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The points at those crossings of rows and columns that were measured, short of infinity."""
    points, count = np.empty(len(rows) * len(columns), POINT), 0
    levels = display_range(result.all_in_focus)
    width = result.geometry.shape[1]
    for band in np.array_split(rows, min(len(rows), 1 + len(points) // BAND_POINTS)):
        pixels = (band[:, None] * width + columns).ravel()
        pixels = pixels[result.confidence.take(pixels) >= MEASURED]
        if not len(pixels):
            continue
        row = pixels // width
        xyz = result.geometry.xyz(result.range_class.take(pixels), row, pixels - row * width)
        colours = result.all_in_focus.reshape(-1, *result.all_in_focus.shape[2:]).take(pixels, 0)
        values = (*xyz.T, *to_display(colours[None], levels)[0].T, result.segments.take(pixels))
        for name, value in zip(POINT.names or (), values, strict=True):
            points[name][count : count + len(pixels)] = value
        count += len(pixels)
    finite = points["z"][:count] < FARTHEST_MM / 2
    return points[:count] if finite.all() else points[:count][finite]


def write_points(path: Path, result: Result, points: np.ndarray) -> None:
    geometry = result.geometry
    comments = [
        f"x (right) and y (up) in {geometry.lateral_unit}",
        f"z (away from the camera) in {geometry.depth_unit}",
    ]
    PlyData([PlyElement.describe(points, "vertex")], byte_order="<", comments=comments).write(path)
