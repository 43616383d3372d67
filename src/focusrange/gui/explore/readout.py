"""The figures of the point under the pointer."""

from focusrange.gui.explore.documents import Document
from focusrange.gui.widgets.parts import Elided, Section, set_role
from focusrange.io.reports.numbers import Notation, quantity, rounded
from focusrange.processing.measuring.points import Pixel, Point

CLASS_SHOWN = 0.1
"""Without a ±, depths are written finely enough to show this share of a frame step."""


class PointPanel(Section):
    def __init__(self) -> None:
        super().__init__("Under the pointer", folded=False)
        self.depth, self.height_above, self.place = Elided(), Elided(), Elided()
        self.state = Elided("muted")
        self.add("Height", self.height_above)
        self.add("Depth", self.depth)
        self.add("X, Y", self.place)
        self.add_whole(self.state)
        self.clear()

    def clear(self) -> None:
        for line in (self.depth, self.place, self.height_above):
            line.setText("–")
        self._say("Point at a picture", "muted")

    def display(self, document: Document, pixel: Pixel, point: Point) -> None:
        result, plane = document.result, document.plane
        geometry, unit = result.geometry, result.geometry.depth_unit
        fine = geometry.uncertainty(point.range_class, CLASS_SHOWN)
        pixel_size = float(geometry.pixel_size(point.depth))
        x, y = (rounded(at, 10 * pixel_size) for at in (point.x, point.y))
        self.depth.setText(f"{rounded(point.depth, fine)} {unit}")
        if point.measured and point.in_range and result.uncertainty is not None:
            error = geometry.uncertainty(point.range_class, float(result.uncertainty[pixel]))
            self.depth.setText(quantity(point.depth, 1.96 * error, unit))
        self.place.setText(f"{x}, {y} {geometry.lateral_unit}")
        self.height_above.setText("Not levelled")
        if plane:
            height, notation = float(plane.height(point.depth, *pixel)), Notation.of(0, fine, unit)
            self.height_above.setText(notation.with_unit(notation.number(height)))
        if not point.in_range:
            self._say("Outside the calibrated range", "warning")
        elif not point.measured:
            self._say("Filled in from its surroundings", "warning")
        else:
            self._say(f"Object {point.segment}, confidence {point.confidence:.2f}", "muted")

    def _say(self, text: str, role: str) -> None:
        self.state.setText(text)
        set_role(self.state, role)
