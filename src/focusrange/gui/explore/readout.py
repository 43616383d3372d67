"""The figures beside the pictures: those of the point under the pointer, and of the marks."""

from collections.abc import Callable

import numpy as np
from PyQt5.QtCore import Qt

from focusrange.gui.explore.marks import Marks
from focusrange.gui.widgets.parts import STRETCH, Elided, Section, button, label, row, set_role
from focusrange.io.reports.figures import rounded
from focusrange.processing.geometry import Geometry
from focusrange.processing.measuring import Distance, Pixel, Point

CLASS_SHOWN = 0.1
"""Depths are written finely enough to show this share of a frame step, to two digits."""


class PointPanel(Section):
    def __init__(self, marks: Marks) -> None:
        super().__init__("Under the pointer")
        self._marks = marks
        self.depth, self.state = Elided("figure"), Elided("muted")
        self.place, self.segment, self.height_above = Elided(), Elided(), Elided()
        self.add_whole(self.depth)
        self.add_whole(self.state)
        self.add("X, Y", self.place)
        self.add("Object", self.segment)
        self._height_line = self.add("Height", self.height_above)
        marks.changed.connect(lambda: self._height_line.setVisible(marks.plane is not None))
        self.display(None, None)

    def display(self, pixel: Pixel | None, point: Point | None) -> None:
        result, plane = self._marks.result, self._marks.plane
        if not (pixel and point and result):
            for line in (self.depth, self.place, self.segment, self.height_above):
                line.setText("–")
            self._say("Point at a picture to read its depth", "muted")
            return
        geometry = result.geometry
        fine = geometry.uncertainty(point.range_class, CLASS_SHOWN)
        x, y = (
            rounded(at, 10 * float(geometry.pixel_size(point.depth))) for at in (point.x, point.y)
        )
        self.depth.setText(f"{rounded(point.depth, fine)} {geometry.depth_unit}")
        self.place.setText(f"{x}, {y} {geometry.lateral_unit}")
        self.segment.setText(str(point.segment))
        if plane:
            height = float(plane.height(point.depth, *pixel))
            self.height_above.setText(f"{rounded(height, fine)} {geometry.depth_unit}")
        if not point.in_range:
            self._say("Outside the calibrated range", "warning")
        elif not point.measured:
            self._say("Filled in from its surroundings", "warning")
        else:
            self._say(f"Measured, with confidence {point.confidence:.2f}", "muted")

    def _say(self, text: str, role: str) -> None:
        self.state.setText(text)
        set_role(self.state, role)


class MeasurementsPanel(Section):
    def __init__(self, marks: Marks, save_profile: Callable[[], object]) -> None:
        super().__init__("Measurements")
        self._marks = marks
        self.values = {name: label(wrap=True) for name in ("Profile", "Distance", "Plane", "Step")}
        self._lines = {name: self.add(name, value) for name, value in self.values.items()}
        for name, value in self.values.items():
            value.setTextInteractionFlags(Qt.TextSelectableByMouse)
            self._lines[name].layout().itemAt(0).setAlignment(Qt.AlignTop)
        self.save = button("Save profile…", "Write the profile as CSV", save_profile)
        self.clear = button("Clear", "Remove the marks and the plane (Delete)", marks.clear)
        self.add_whole(row(STRETCH, self.save, self.clear))
        marks.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        marks = self._marks
        texts = _describe(marks, marks.result.geometry) if marks.result else {}
        for name, value in self.values.items():
            value.setText(texts.get(name, ""))
            self._lines[name].setVisible(name in texts)
        self.save.setVisible(marks.profile is not None)
        self.setVisible(bool(texts))


def distance_text(distance: Distance) -> str:
    return f"{_brief(distance.length or 0)} mm"


def _describe(marks: Marks, geometry: Geometry) -> dict[str, str]:
    across, along, texts = geometry.lateral_unit, geometry.depth_unit, {}
    if profile := marks.profile:
        seen = (profile.depth if profile.height is None else profile.height)[profile.measured]
        relief = f"{_brief(np.ptp(seen))} {along} deep" if seen.size else "nothing measured"
        texts["Profile"] = f"{_brief(abs(profile.along[-1]))} {across} long\n{relief}"
    if distance := marks.distance:
        lines = [distance_text(distance)] * (distance.length is not None)
        lines += [f"{_brief(distance.across)} {across} in X and Y"]
        lines += [f"{_brief(abs(distance.along))} {along} in depth"]
        lines += ["An end was not measured"] * (not distance.measured)
        texts["Distance"] = "\n".join(lines)
    if marks.plane:
        tilt = marks.plane.tilt_degrees
        texts["Plane"] = "Levelled" + ("" if tilt is None else f", tilted {tilt:.1f}°")
    if step := marks.step:
        way = "square to the plane" if marks.plane and marks.plane.tilt_degrees else "in depth"
        fine = max(step.scatter, abs(step.height) / 1000)
        height, scatter = (rounded(value, fine) for value in (step.height, step.scatter))
        texts["Step"] = f"{height} {along}\n{way}\nscatter {scatter} {along}"
    return texts


def _brief(length: float) -> str:
    """To four digits."""
    return rounded(length, abs(length) / 100)
