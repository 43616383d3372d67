"""What the operator has drawn on a result, and what it measures."""

from enum import Enum

import numpy as np
from PyQt5.QtCore import QObject, pyqtSignal

from focusrange.api import measure
from focusrange.errors import InputError
from focusrange.processing.measuring import Box, Distance, Pixel, Plane, Profile, Step
from focusrange.processing.result import Result


class Tool(Enum):
    """Each with its shortcut and its instruction."""

    INSPECT = "I", "Point to read the depth, and click to pick an object"
    PROFILE = "P", "Drag a line"
    DISTANCE = "D", "Click two points"
    LEVEL = "L", "Drag one or more boxes on a flat surface"
    STEP = "S", "Drag a box on the lower surface, then one on the upper"


class Marks(QObject):
    """There is one measurement of each kind, and drawing it again replaces it."""

    changed = pyqtSignal()
    levelled = pyqtSignal()
    refused = pyqtSignal(Exception)

    def __init__(self) -> None:
        super().__init__()
        self.tool = Tool.INSPECT
        self.result: Result | None = None
        self._reset()

    def _reset(self) -> None:
        self.line: tuple[Pixel, Pixel] | None = None
        self.points: list[Pixel] = []
        self.level_boxes: list[Box] = []
        self.step_boxes: list[Box] = []
        self.draft: Box | None = None
        self.profile: Profile | None = None
        self.distance: Distance | None = None
        self.plane: Plane | None = None
        self.step: Step | None = None

    def start_on(self, result: Result | None) -> None:
        self.result = result
        self._reset()
        self.changed.emit()

    def clear(self) -> None:
        was_levelled = self.plane is not None
        self.start_on(self.result)
        if was_levelled:
            self.levelled.emit()

    def click(self, pixel: Pixel) -> None:
        if self.tool is Tool.DISTANCE:
            self._set_points([*self.points, pixel] if len(self.points) == 1 else [pixel])

    def drag(self, start: Pixel, end: Pixel, released: bool) -> None:
        self.draft = None
        try:
            if self.tool is Tool.DISTANCE:
                self._set_points([start, end])
            elif self.tool is Tool.PROFILE and start != end:
                self.line = start, end
            elif self.tool in (Tool.LEVEL, Tool.STEP) and not released:
                self.draft = _box(start, end)
            elif self.tool is Tool.LEVEL:
                self._level([*self.level_boxes, _box(start, end)])
            elif self.tool is Tool.STEP:
                self._add_step_box(_box(start, end))
        except InputError as error:
            self.refused.emit(error)
        self._measure()

    def _set_points(self, points: list[Pixel]) -> None:
        self.points = points
        self._measure()

    def _level(self, boxes: list[Box]) -> None:
        assert self.result
        self.plane, self.level_boxes = measure.level(self.result, boxes), boxes
        self.levelled.emit()

    def _add_step_box(self, box: Box) -> None:
        assert self.result
        measure.measure_step(self.result, box, box)  # refuses a box that holds nothing
        self.step_boxes = [*self.step_boxes, box] if len(self.step_boxes) == 1 else [box]

    def _measure(self) -> None:
        result, points, boxes = self.result, self.points, self.step_boxes
        assert result
        self.profile = self.line and measure.measure_profile(result, *self.line, self.plane)
        self.distance = self.step = None
        if len(points) == 2:
            self.distance = measure.measure_distance(result, points[0], points[1])
        if len(boxes) == 2:
            self.step = measure.measure_step(result, boxes[0], boxes[1], self.plane)
        self.changed.emit()


def _box(corner: Pixel, opposite: Pixel) -> Box:
    top, left = np.minimum(corner, opposite).tolist()
    height, width = (np.abs(np.subtract(corner, opposite)) + 1).tolist()
    return left, top, width, height
