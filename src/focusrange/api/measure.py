"""Measure on a result, or on the folder that holds one.

A pixel is (row, column), and a box is (left, top, width, height), both counted from 0.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from focusrange.api.depth_scale import PathLike
from focusrange.api.process import load_result
from focusrange.processing import measuring
from focusrange.processing.geometry import Geometry
from focusrange.processing.measuring import Box, Distance, Pixel, Plane, Point, Profile, Step
from focusrange.processing.result import Result


def measure_point(result: Result | PathLike, pixel: Pixel) -> Point:
    """X, Y and depth at a pixel, with its confidence, segment and focus curve."""
    return measuring.point(_loaded(result), pixel)


def measure_distance(result: Result | PathLike, start: Pixel, end: Pixel) -> Distance:
    """Between the surface points that two pixels show."""
    return measuring.distance(_loaded(result), start, end)


def measure_profile(
    result: Result | PathLike, start: Pixel, end: Pixel, plane: Plane | None = None
) -> Profile:
    """Depth along a line, and the height above a plane if one is given."""
    return measuring.profile(_loaded(result), start, end, plane)


def level(result: Result | PathLike, boxes: Sequence[Box]) -> Plane:
    """The plane of the flat surface that fills more than half of the boxes."""
    return measuring.level(_loaded(result), boxes)


def measure_step(
    result: Result | PathLike, base: Box, top: Box, plane: Plane | None = None
) -> Step:
    """How far the surface in one box stands above that in another.

    Example:
        >>> floor = (10, 10, 200, 80)
        >>> measure_step(result, floor, (300, 200, 40, 40), level(result, [floor])).height
    """
    return measuring.step_height(_loaded(result), base, top, plane)


def object_heights(result: Result | PathLike, plane: Plane) -> dict[int, float]:
    """The median height of each segment above a plane, by its label."""
    return measuring.object_heights(_loaded(result), plane)


def save_profile(profile: Profile, geometry: Geometry, path: PathLike) -> None:
    """As CSV. Each heading ends in its unit."""
    unit = "mm" if geometry.metric else "frames"
    columns = {
        f"along_{geometry.lateral_unit}": profile.along,
        f"depth_{unit}": profile.depth,
        f"height_{unit}": profile.height,
        "measured": profile.measured,
        "segment": profile.segments,
    }
    known = {name: values for name, values in columns.items() if values is not None}
    table = np.column_stack(list(known.values()))
    np.savetxt(path, table, "%.7g", ",", header=",".join(known), comments="")


def _loaded(result: Result | PathLike) -> Result:
    return result if isinstance(result, Result) else load_result(Path(result))
