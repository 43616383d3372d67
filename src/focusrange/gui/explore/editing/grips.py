"""Taking hold of a mark: by its edge to move it, or by a corner or an end to reshape it."""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.gui.explore.editing.edits import revised
from focusrange.gui.explore.editing.workbench import LEVEL, Workbench
from focusrange.processing.inspection.measuring.points import Pixel
from focusrange.processing.inspection.places import box_axes, corners
from focusrange.processing.inspection.recipe import Recipe

REACH_PX = 7
"""On the screen."""


@dataclass(frozen=True)
class Grip:
    index: int
    """Of the mark, or LEVEL."""
    key: str | int
    """The mark's field, or the number of the levelling box."""
    place: tuple[float, ...]
    corner: int | None = None

    @property
    def outline(self) -> np.ndarray:
        """(column, row) of a line's ends or of a box's corners."""
        return np.reshape(self.place, (2, 2)) if self.key == "line" else corners(self.place)

    def inset(self, pixel: Pixel) -> float:
        """How far inside its outline a pixel lies. Negative outside."""
        outline = self.outline.astype("f4")
        return cv2.pointPolygonTest(outline, (float(pixel[1]), float(pixel[0])), True)

    def drag(self, bench: Workbench, start: Pixel, end: Pixel, released: bool) -> None:
        place = self._dragged(np.subtract(end, start)[::-1], bench.result.geometry.shape)
        if isinstance(self.key, int):
            boxes = list(bench.marks.level.boxes)
            boxes[self.key] = place
            bench.set_level(tuple(boxes), final=released)
        else:
            mark = revised(bench.marks.measure[self.index], **{self.key: place})
            bench.put_mark(self.index, mark, final=released)

    def _dragged(self, shift: np.ndarray, shape: tuple[int, int]) -> tuple[float, ...]:
        """It stops at the picture's edge."""
        outline, held = self.outline, np.s_[:] if self.corner is None else [self.corner]
        least, most = (
            -0.5 - outline[held].min(0),
            np.array(shape[::-1]) - 0.5 - outline[held].max(0),
        )
        shift = np.clip(shift, np.ceil(least), np.floor(most))
        if self.key == "line":
            outline = outline.astype(float)
            outline[held] += shift
            long_enough = np.hypot(*(outline[1] - outline[0])) >= 1
            return tuple(outline.ravel().tolist()) if long_enough else self.place
        if self.corner is None:
            return (*(self.place[:2] + shift).tolist(), *self.place[2:])
        moved, opposite = outline[self.corner] + shift, outline[self.corner - 2]
        size = np.maximum(np.abs(box_axes(self.place)[1] @ (moved - opposite)), 1)
        top_left = (moved + opposite) / 2 - (size - 1) / 2
        return (*np.round([*top_left, *size], 2).tolist(), *self.place[4:])


def grips_of(marks: Recipe) -> list[Grip]:
    grips = [Grip(LEVEL, number, box) for number, box in enumerate(marks.level.boxes)]
    for index, mark in enumerate(marks.measure):
        grips += [Grip(index, key, place) for key, place in mark.places.items()]
    return grips


def grip_at(bench: Workbench, pixel: Pixel, pixel_px: float) -> Grip | None:
    """Only the selected mark is held by its inside, so that a large box does not stop panning."""
    grips, reach = grips_of(bench.marks), REACH_PX / pixel_px
    selected = [grip for grip in grips if grip.index == bench.selected]
    for grip in selected:
        distances = np.hypot(*(grip.outline - pixel[::-1]).T)
        if distances.min() <= reach:
            return Grip(grip.index, grip.key, grip.place, int(distances.argmin()))
    on_edge = [grip for grip in [*selected, *grips] if abs(grip.inset(pixel)) <= reach]
    return next(iter(on_edge + [grip for grip in selected if grip.inset(pixel) > 0]), None)


def mark_at(bench: Workbench, pixel: Pixel, pixel_px: float) -> int | None:
    """Of those under a pixel, the one whose edge is nearest."""
    insets = [(grip.inset(pixel), grip.index) for grip in grips_of(bench.marks)]
    near = [(abs(inset), index) for inset, index in insets if inset >= -REACH_PX / pixel_px]
    return min(near)[1] if near else None


def stroke_at(bench: Workbench, pixel: Pixel, pixel_px: float) -> int | None:
    """Of the brush's strokes over a pixel, the one whose path is nearest, or else the later."""
    near = []
    for index, stroke in enumerate(bench.edits.strokes):
        there_and_back = np.array([*stroke.points, *stroke.points[::-1]], "f4")
        place = float(pixel[1]), float(pixel[0])
        distance = abs(cv2.pointPolygonTest(there_and_back, place, True))
        if distance <= max(stroke.radius_px, REACH_PX / pixel_px):
            near.append((distance, -index))
    return -min(near)[1] if near else None
