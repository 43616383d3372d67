"""Beside the table: the selected mark's profile or defects. Hidden while it has neither."""

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QStackedWidget

from focusrange.gui.explore.editing.edits import revised
from focusrange.gui.explore.editing.workbench import Workbench
from focusrange.gui.explore.units import Units
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.parts import short_unit
from focusrange.gui.widgets.plot import Plot, pen
from focusrange.gui.widgets.table import TextTable
from focusrange.io.reports.numbers import span_notation
from focusrange.processing.inspection.readings import Defect, Reading, Section


class Curves(QStackedWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._reading: Reading | None = None
        self.profile, self.defects = Plot(), TextTable()
        for page in (self.profile, self.defects):
            self.addWidget(page)
        self.hide()

        self._gaps = self.profile.plot(pen=pen(theme.DISABLED, style=Qt.DotLine))
        self.profile_curve = self.profile.plot(pen=pen(theme.BRIGHT, width=1.5), connect="finite")
        self.cursors = pg.LinearRegionItem(brush=f"{theme.ACCENT}22", pen=pen(theme.WARNING, 2))
        self.profile.addItem(self.cursors, ignoreBounds=True)
        self.cursors.sigRegionChangeFinished.connect(self._move_cursors)
        bench.changed.connect(self._refresh)

    def _refresh(self) -> None:
        before, reading = self._reading, self._bench.reading(self._bench.mark)
        self._reading = reading
        if reading is before:
            return
        if reading and reading.section:
            if not (before and before.mark == reading.mark and _is_same(before, reading.section)):
                self._show_section(reading.section)
        elif reading and reading.defects:
            self._list_defects(reading.defects)
        self.setVisible(bool(reading and (reading.section or reading.defects)))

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
        units = Units.of((one.height, one.plus_minus, along) for one in defects)
        rows = [
            [
                "Pit" if one.height < 0 else "Bump",
                units.text(abs(one.height), one.plus_minus, along),
                *(f"{length:.4g}" for length in (one.width, one.x, one.y)),
            ]
            for one in defects
        ]
        self.defects.fill(["", "Height", *(f"{n} ({across})" for n in ("Width", "X", "Y"))], rows)
        self.setCurrentWidget(self.defects)


def _is_same(before: Reading, section: Section) -> bool:
    """A stroke or a correction measures each mark again, and a long profile is slow to draw."""
    return before.section is not None and all(
        np.array_equal(getattr(before.section, name), getattr(section, name), equal_nan=True)
        for name in ("along", "height", "cursors")
    )
