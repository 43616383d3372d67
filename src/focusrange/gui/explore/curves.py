"""The plot under the pictures: the focus curve under the pointer, or the profile."""

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QStackedWidget

from focusrange.gui.explore.marks import Marks, Tool
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.plot import Plot, pen
from focusrange.processing.geometry import FARTHEST_MM
from focusrange.processing.measuring import Point

MOST_DOTS = 60


class Curves(QStackedWidget):
    def __init__(self, marks: Marks) -> None:
        super().__init__()
        self._marks = marks
        self.focus, self.profile = Plot("Point at a picture to see its focus curve."), Plot()
        self.addWidget(self.focus)
        self.addWidget(self.profile)

        self.focus.name_axes("Frame", "Focus measure")
        self.focus.setYRange(0, 1, padding=0.06)
        style = {"symbolPen": None, "symbolBrush": theme.BRIGHT, "symbolSize": 5}
        self.focus_curve = self.focus.plot(pen=pen(theme.BRIGHT, width=1.5), **style)
        self._peak = pg.InfiniteLine(pen=pen(theme.WARNING, style=Qt.DashLine))
        self.focus.addItem(self._peak)
        self._filled = self.profile.plot(pen=pen(theme.MUTED, style=Qt.DotLine))
        self.profile_curve = self.profile.plot(pen=pen(theme.BRIGHT, width=2))
        marks.changed.connect(self.refresh)

    def show_point(self, point: Point | None) -> None:
        """The last curve stays when the pointer leaves the picture."""
        if point and self.currentWidget() is self.focus:
            self.focus.set_filled(True)
            curve = point.focus_curve
            symbol = "o" if len(curve) <= MOST_DOTS else None
            self.focus_curve.setData(curve / (curve.max() or 1), symbol=symbol)
            self._peak.setValue(point.range_class)

    def refresh(self) -> None:
        marks = self._marks
        profile, result = marks.profile, marks.result
        wants_profile = profile is not None and marks.tool is not Tool.INSPECT
        self.setCurrentWidget(self.profile if wants_profile else self.focus)
        if result:
            self.focus.setXRange(0, len(result.frame_names) - 1, padding=0.02)
        if not (profile and result):
            return
        levelled, geometry = profile.height is not None, result.geometry
        values = profile.depth if profile.height is None else profile.height
        values = np.where(profile.depth < FARTHEST_MM / 2, values, np.nan)
        # The gap between two objects is dotted, like a filled-in part: nothing was seen there.
        joined = np.append(np.diff(profile.segments) == 0, False)
        solid = joined & profile.measured & np.roll(profile.measured, -1)
        self.profile_curve.setData(profile.along, values, connect=solid)
        self._filled.setData(profile.along, values, connect=~solid)
        self.profile.invertY(not levelled)  # near is up either way
        quantity = "Height" if levelled else "Depth"
        along = f"From A to B ({geometry.lateral_unit})"
        self.profile.name_axes(along, f"{quantity} ({geometry.depth_unit})")
