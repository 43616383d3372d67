"""Under the pictures: the selected mark's profile or defects, or else the pointer's focus curve."""

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QStackedWidget

from focusrange.gui.explore.editing.edits import revised
from focusrange.gui.explore.editing.workbench import Workbench
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.parts import short_unit
from focusrange.gui.widgets.plot import Plot, pen
from focusrange.gui.widgets.table import TextTable
from focusrange.io.reports.numbers import quantity, span_notation
from focusrange.processing.inspection import Defect, Reading, Section
from focusrange.processing.measuring.points import Point

MOST_DOTS = 60


class Curves(QStackedWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._reading: Reading | None = None
        self.focus, self.profile = Plot("Point at a picture to see its focus curve."), Plot()
        self.defects = TextTable()
        for page in (self.focus, self.profile, self.defects):
            self.addWidget(page)

        self.focus.name_axes("Frame", "Sharpness")
        self.focus.setYRange(0, 1, padding=0.06)
        style = {"symbolPen": None, "symbolBrush": theme.BRIGHT, "symbolSize": 5}
        self.focus_curve = self.focus.plot(pen=pen(theme.BRIGHT, width=1.5), **style)
        self._peak = pg.InfiniteLine(pen=pen(theme.WARNING, style=Qt.DashLine))
        self.focus.addItem(self._peak)
        self._gaps = self.profile.plot(pen=pen(theme.DISABLED, style=Qt.DotLine))
        self.profile_curve = self.profile.plot(pen=pen(theme.BRIGHT, width=1.5), connect="finite")
        self.cursors = pg.LinearRegionItem(brush=f"{theme.ACCENT}22", pen=pen(theme.WARNING, 2))
        self.profile.addItem(self.cursors, ignoreBounds=True)
        self.cursors.sigRegionChangeFinished.connect(self._move_cursors)
        bench.changed.connect(self._refresh)

    def show_point(self, point: Point | None) -> None:
        """The last curve stays when the pointer leaves the picture."""
        if point and self.currentWidget() is self.focus:
            self.focus.set_filled(True)
            curve = point.focus_curve
            symbol = "o" if len(curve) <= MOST_DOTS else None
            self.focus.setXRange(0, len(curve) - 1, padding=0.02)
            self.focus_curve.setData(curve / (curve.max() or 1), symbol=symbol)
            self._peak.setValue(point.range_class)

    def _refresh(self) -> None:
        before, reading = self._reading, self._bench.reading(self._bench.mark)
        self._reading = reading
        if reading is before:
            return
        if reading and reading.section:
            self._show_section(reading.section)
        elif reading and reading.defects:
            self._list_defects(reading.defects)
        else:
            self.setCurrentWidget(self.focus)

    def _show_section(self, section: Section) -> None:
        geometry, height = self._bench.result.geometry, section.height
        reach = float(np.abs(height[np.isfinite(height)]).max(initial=0))
        up = span_notation(reach, short_unit(geometry))
        self.profile_curve.setData(section.along, up.factor * height)
        seen = np.flatnonzero(np.isfinite(height))
        before_gap = np.append(np.diff(seen) > 1, False)[: len(seen)]
        self._gaps.setData(section.along[seen], up.factor * height[seen], connect=before_gap)
        self.profile.name_axes(f"Along the line ({geometry.lateral_unit})", f"Height ({up.unit})")
        self.cursors.blockSignals(True)
        self.cursors.setBounds((section.along.min(), section.along.max()))
        self.cursors.setRegion(section.cursors)
        self.cursors.blockSignals(False)
        self.setCurrentWidget(self.profile)

    def _move_cursors(self) -> None:
        bench, section = self._bench, self._reading and self._reading.section
        if section and bench.mark and bench.selected is not None:
            along = np.maximum.accumulate(section.along)
            shares = np.interp(self.cursors.getRegion(), along, np.linspace(0, 1, len(along)))
            cursors = tuple(shares.round(4).tolist())
            bench.put_mark(bench.selected, revised(bench.mark, cursors=cursors))

    def _list_defects(self, defects: tuple[Defect, ...]) -> None:
        geometry = self._bench.result.geometry
        across, along = geometry.lateral_unit, geometry.depth_unit
        rows = [
            [
                "Pit" if one.height < 0 else "Bump",
                quantity(abs(one.height), one.plus_minus, along),
                *(f"{length:.4g}" for length in (one.width, one.x, one.y)),
            ]
            for one in defects
        ]
        self.defects.fill(["", "Height", *(f"{n} ({across})" for n in ("Width", "X", "Y"))], rows)
        self.setCurrentWidget(self.defects)
