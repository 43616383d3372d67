"""What is drawn over the part's pictures: its marks, their numbers, and a scale bar."""

from dataclasses import dataclass

import numpy as np

from focusrange.io.reports.numbers import scale_bar
from focusrange.processing.imaging.pictures import sample
from focusrange.processing.inspection.places import corners
from focusrange.processing.result import MEASURED, Result

NUMBER_PERCENT = 4  # of the picture's side: the room that a mark's number takes


@dataclass(frozen=True)
class Overlay:
    """In the result's pixels, counted from the picture's very corner."""

    size: tuple[int, int]
    """Width and height."""
    outlines: list[tuple[str, str]]
    """Each with its style: a verdict, `level` or `fitted`."""
    rings: list[tuple[float, float, float]]
    """Around pits and bumps: the centre and the radius."""
    numbers: list[tuple[int, str, float, float]]
    """A mark's number and verdict, and their place from the left and the top, in percent."""
    bar: tuple[float, str]
    """Its length in percent of the width, and its label."""


def overlay_of(result: Result) -> Overlay:
    size, inspection = result.geometry.shape[::-1], result.inspection
    overlay = Overlay(size, [], [], [], _scale_bar(result))
    if inspection is None or inspection.refusal:
        return overlay
    overlay.outlines.extend(
        (_points(corners(box)), "level") for box in inspection.recipe.level.boxes
    )
    taken: set[tuple[int, int]] = set()
    for number, reading in enumerate(inspection.readings, 1):
        for outline in reading.mark.outlines().values():
            overlay.outlines.append((_points(outline), reading.verdict))
            left, top = np.clip(100 * (outline[0] + 0.5) / size, 2, 98).round(1).tolist()
            column, row = round(left / NUMBER_PERCENT), round(top / NUMBER_PERCENT)
            beside = range(column, 100 // NUMBER_PERCENT)  # marks may share a box
            free = next((place for place in beside if (place, row) not in taken), column)
            taken.add((free, row))
            left += NUMBER_PERCENT * (free - column)
            overlay.numbers.append((number, reading.verdict, left, top))
        overlay.outlines.extend((_points(circle), "fitted") for circle in reading.fitted)
        for defect in reading.defects:
            depth = result.geometry.depth(
                result.range_class[round(defect.row), round(defect.column)], 0, 0
            )
            radius = defect.width / float(result.geometry.pixel_size(depth)) / 2 + size[0] / 100
            overlay.rings.append(
                (round(defect.column + 0.5, 1), round(defect.row + 0.5, 1), round(radius, 1))
            )
    return overlay


def _points(outline: np.ndarray) -> str:
    return " ".join(f"{column + 0.5:.1f},{row + 0.5:.1f}" for column, row in outline)


def typical_depth(result: Result) -> float:
    """The median of what was measured."""
    classes, measured = sample(result.range_class, 60), sample(result.confidence, 60) >= MEASURED
    middle = np.median(classes[measured] if measured.any() else classes)
    return float(result.geometry.depth(middle, *np.divide(result.geometry.shape, 2)))


def _scale_bar(result: Result) -> tuple[float, str]:
    geometry, depth = result.geometry, typical_depth(result)
    width = geometry.shape[1] * float(geometry.pixel_size(depth))
    length, label = scale_bar(width, geometry.lateral_unit)
    if geometry.perspective and geometry.lateral_unit == "mm":
        label += f" at a depth of {depth:.0f} mm"
    return round(100 * length / width, 2), label
