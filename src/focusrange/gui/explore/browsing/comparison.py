"""Two results in the same colours, and the one subtracted from the other."""

from dataclasses import replace
from functools import partial

import numpy as np
from PyQt5.QtWidgets import QWidget

from focusrange.api.measure import difference
from focusrange.gui.explore.documents import Document
from focusrange.gui.explore.units import Units
from focusrange.gui.explore.views import quantities
from focusrange.gui.explore.views.layers import SURVEY_SIDE, Window
from focusrange.gui.explore.views.panes import Panes
from focusrange.gui.explore.views.quantities import Quantity
from focusrange.gui.explore.views.result_layers import picture_layer, quantity_layer
from focusrange.gui.widgets.colour_bar import ColourScale
from focusrange.gui.widgets.parts import Elided, button, column, frame, row, short_unit
from focusrange.gui.widgets.table import TextTable
from focusrange.gui.widgets.workers import Worker
from focusrange.io.reports.numbers import quantity, reading_text
from focusrange.processing.inspection.readings import Reading

DIFFERENCE = "B − A"
USUAL_LAYERS = ("A: Height", "B: Height", "A: All in focus", "B: All in focus")
TABLE_PX = 140


class ComparisonPage(QWidget):
    def __init__(self, painter: Worker) -> None:
        super().__init__()
        self.panes, self.table = Panes("comparison", USUAL_LAYERS, painter), TextTable()
        self.table.setFixedHeight(TABLE_PX)
        self.names, self.pointer = Elided(), Elided("muted")
        self.subtract = button("Subtract", "Show how far B stands above A", self._subtract)
        bar = row(self.names, self.pointer, self.subtract, self.panes.controls, margins=(12, 4))
        bar.setSpacing(16)
        bar.setStretch(1, 1)
        self.setLayout(column(frame(bar, "bar"), self.panes, self.table))
        self._pair: tuple[Document, ...] = ()
        self._differences: list[np.ndarray] = []
        """Holds the map once it has been worked out."""
        self.panes.hovered.connect(self._hover)

    def display(self, a: Document, b: Document) -> None:
        self._pair, self._differences = (a, b), []
        self.names.setText(f"A: {a.place.name}      B: {b.place.name}")
        layers = []
        for index, (letter, document) in enumerate(zip("AB", (a, b), strict=True)):
            height = partial(_height_in_common, (a, b), index)
            layers.append(quantity_layer(f"{letter}: Height", document.result, height, True))
            layers.append(picture_layer(f"{letter}: All in focus", document.result))
        subtracted = partial(_difference, a, b, self._differences)
        self.panes.offer([*layers, quantity_layer(DIFFERENCE, b.result, subtracted, False)])
        rows = _readings(a, b)
        self.table.fill(["Measurement", "A", "B", DIFFERENCE], rows)
        self.table.setVisible(bool(rows))

    def _subtract(self) -> None:
        self.panes.bring_up(DIFFERENCE)

    def _hover(self, pixel: tuple[int, int] | None) -> None:
        self.pointer.clear()
        if pixel and self._differences and np.less(pixel, self._differences[0].shape).all():
            unit = self._pair[0].result.geometry.depth_unit
            text = quantity(float(self._differences[0][pixel]), np.nan, unit)
            self.pointer.setText(f"{DIFFERENCE} under the pointer: {text or 'not measured'}")


def _height_in_common(pair: tuple[Document, ...], index: int) -> Quantity:
    """The same colour is the same height in both, if they have the same unit."""
    heights = [quantities.height(document.result, document.plane) for document in pair]
    own = heights[index]
    scales = [one.scale for one in heights if one.scale.unit == own.scale.unit]
    scale = own.scale.with_ends(max(s.top for s in scales), min(s.bottom for s in scales))
    return replace(own, scale=scale).in_handy_unit()


def _difference(a: Document, b: Document, keep: list[np.ndarray]) -> Quantity:
    keep.append(values := difference(b.result, a.result))
    survey = Window.whole(values.shape, SURVEY_SIDE).of_map(values)
    reach = quantities.value_range(np.abs(survey), outliers=0.005)[1]
    scale = ColourScale(short_unit(a.result.geometry), reach, -reach)
    caption = "Red: B is higher. Grey: not measured"
    return Quantity(lambda window: window.of_map(values), scale, caption).in_handy_unit()


def _readings(a: Document, b: Document) -> list[list[str]]:
    """Marks that have the same name in both share a row."""
    first, second = (
        {r.name: r for r in one.result.inspection.readings} if one.result.inspection else {}
        for one in (a, b)
    )
    changes = {
        name: (other.value - one.value, float(np.hypot(one.plus_minus, other.plus_minus)), one.unit)
        for name, one in first.items()
        if (other := second.get(name)) and one.unit == other.unit
    }
    numbers = [(r.value, r.plus_minus, r.unit) for r in (*first.values(), *second.values())]
    units = Units.of([*numbers, *changes.values()])

    def text(reading: Reading | None) -> str:
        return reading_text(units.converted(reading)) if reading else "–"

    return [
        [
            *(name, text(first.get(name)), text(second.get(name))),
            units.text(*changes[name]) if name in changes else "",
        ]
        for name in first | second
    ]
