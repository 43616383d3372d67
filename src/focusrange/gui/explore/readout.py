"""The figures and the focus curve of the point under the pointer."""

import pyqtgraph as pg
from PyQt5.QtCore import Qt

from focusrange.gui.explore.documents import Document
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.parts import Elided, FormSection, set_role
from focusrange.gui.widgets.plot import Plot, pen
from focusrange.io.reports.numbers import rounded, span_notation
from focusrange.processing.inspection.measuring.points import Pixel, Point

MOST_DOTS, PLOT_PX = 40, 96
CLASS_SHOWN = 0.1
"""Without a ±, depths are written finely enough to show this share of a frame step."""


class PointPanel(FormSection):
    def __init__(self) -> None:
        super().__init__("Under the pointer", folded=False)
        self.depth, self.height_above, self.place = Elided(), Elided(), Elided()
        self.state = Elided("muted")
        self.add("Height", self.height_above)
        self.add("Depth", self.depth)
        self.add("X, Y", self.place)
        self.add_whole(self.state)
        self.plot = Plot("Its focus curve shows here")
        self.plot.setFixedHeight(PLOT_PX)
        self.plot.setToolTip("The sharpness in each frame. The line marks the depth")
        self.plot.hideAxis("left")
        self.plot.getPlotItem().layout.setContentsMargins(10, 4, 10, 2)
        self.plot.setYRange(0, 1, padding=0.08)
        style = {"symbolPen": None, "symbolBrush": theme.BRIGHT, "symbolSize": 4}
        self.curve = self.plot.plot(pen=pen(theme.BRIGHT, width=1.5), **style)
        self._peak = pg.InfiniteLine(pen=pen(theme.WARNING, style=Qt.DashLine))
        self.plot.addItem(self._peak)
        self.add_whole(self.plot)
        self.clear()

    def clear(self) -> None:
        """The last curve stays when the pointer leaves the picture."""
        for line in (self.depth, self.place, self.height_above):
            line.setText("–")
        self._say("Point at a picture", "muted")

    def display(self, document: Document, pixel: Pixel, point: Point) -> None:
        result, plane = document.result, document.plane
        geometry, unit = result.geometry, result.geometry.depth_unit
        fine = geometry.uncertainty(point.range_class, CLASS_SHOWN)
        pixel_size = float(geometry.pixel_size(point.depth))
        x, y = (rounded(at, 10 * pixel_size) for at in (point.x, point.y))
        ends = geometry.depth([0, len(result.frame_names) - 1], 0, 0)
        whole = span_notation(float(abs(ends).max()), unit)  # so no unit changes with the pointer
        notation = whole.to_suit(0, fine)
        self.depth.setText(notation.with_unit(notation.number(point.depth)))
        if point.measured and point.in_range and result.uncertainty is not None:
            depth = point.depth, point.plus_minus
            self.depth.setText(whole.with_unit(whole.to_suit(*depth).interval(*depth)))
        self.place.setText(f"{x}, {y} {geometry.lateral_unit}")
        self.height_above.setText("Not levelled")
        if plane:
            height = float(plane.height(point.depth, *pixel))
            self.height_above.setText(notation.with_unit(notation.number(height)))
        self._show_curve(point)
        if not point.in_range:
            self._say("Outside the calibrated range", "warning")
        elif not point.measured:
            self._say("Filled in from its surroundings", "warning")
        elif point.doubts:
            self._say(point.doubts[0].name.capitalize(), "warning")
        else:
            self._say(f"Object {point.segment}, confidence {point.confidence:.2f}", "muted")

    def _show_curve(self, point: Point) -> None:
        curve = point.focus_curve
        self.plot.set_filled(True)
        self.plot.setXRange(0, len(curve) - 1, padding=0.03)
        self.curve.setData(
            curve / (curve.max() or 1), symbol="o" if len(curve) <= MOST_DOTS else None
        )
        self._peak.setValue(point.range_class)

    def _say(self, text: str, role: str) -> None:
        self.state.setText(text)
        set_role(self.state, role)
