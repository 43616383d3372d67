"""The lot so far: a row for each scan, and one measurement's trend between its limits."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QHeaderView, QWidget

from focusrange.gui.explore.units import Units
from focusrange.gui.operate.lot import ScannedPart, lot_tally
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.choices import Choice
from focusrange.gui.widgets.parts import STRETCH, column, frame, label, row
from focusrange.gui.widgets.plot import Plot, pen
from focusrange.gui.widgets.table import TextTable
from focusrange.gui.widgets.verdict import VERDICT_COLOURS
from focusrange.io.reports.chart import padded_range
from focusrange.io.reports.numbers import reading_text, round_ticks
from focusrange.processing.inspection.readings import Reading
from focusrange.processing.inspection.recipe import AnyMark


@dataclass(frozen=True)
class LotListing:
    """A lot in words and in the units shown. A long one takes a while, so a worker makes it."""

    tally: str = ""
    rows: list[list[tuple[str, str]]] = field(default_factory=list)
    """The latest first. A cell is its text, and the verdict whose colour it takes."""
    readings: dict[str, list[Reading | None]] = field(default_factory=dict)
    """Of each mark, in the order of the scans."""

    @classmethod
    def of(cls, parts: list[ScannedPart], marks: list[AnyMark]) -> "LotListing":
        """Only what did not pass is coloured, but for the verdict."""
        stored = {mark.name: [part.reading(mark) for part in parts] for mark in marks}
        units = Units.of_readings(one for of_mark in stored.values() for one in of_mark if one)
        readings = {
            name: [one and units.converted(one) for one in of_mark]
            for name, of_mark in stored.items()
        }
        rows, scans = [], Counter[str]()
        for index, part in enumerate(parts):
            record = part.record
            scans[record.sample] += 1
            again = f"Scan {scans[record.sample]} of this part." * (scans[record.sample] > 1)
            cells = [(record.sample, ""), (str(index + 1), ""), (record.time[11:16], "")]
            cells.append((record.verdict.upper(), record.verdict))
            for one in (of_mark[index] for of_mark in readings.values()):
                cells.append(
                    (reading_text(one), one.verdict.replace("pass", "")) if one else ("–", "")
                )
            rows.append([*cells, (f"{again} {part.remark}".strip(), "unsure")])
        return cls(lot_tally(parts), rows[::-1], readings)


class LotView(QWidget):
    def __init__(self, beside: QWidget) -> None:
        """`beside` shares the upper half with the trend."""
        super().__init__()
        self._listing = LotListing()
        self.tally, self.table = label(role="title"), TextTable()
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.setStyleSheet("QTableView::item, QHeaderView::section { padding: 4px 12px; }")
        self.measurement = Choice("The measurement whose trend is shown")
        self.measurement.setMinimumWidth(200)
        self.measurement.activated.connect(self._draw_trend)
        self.trend = Plot("The trend shows here")
        self.trend.set_filled(False)
        chooser = row(label("Trend of", "muted"), self.measurement, STRETCH, margins=(12, 6))
        upper = row(beside, frame(column(chooser, self.trend)), spacing=0)
        layout = column(upper, row(self.tally, margins=(12, 8)), self.table)
        for box, index in ((upper, 0), (upper, 1), (layout, 0), (layout, 2)):
            box.setStretch(index, 1)
        self.setLayout(layout)

    def display(self, listing: LotListing) -> None:
        self._listing, chosen = listing, self.measurement.currentData()
        self.measurement.offer({name: name for name in listing.readings})
        self.measurement.choose(chosen)
        self.tally.setText(listing.tally)
        self.table.fill(
            ["Serial number", "Scan", "Time", "Verdict", *listing.readings, ""],
            [[text for text, _ in cells] for cells in listing.rows],
            lambda line, place: VERDICT_COLOURS.get(listing.rows[line][place][1]),
        )
        self._draw_trend()

    def _draw_trend(self) -> None:
        self.trend.clear()
        found = self._listing.readings.get(self.measurement.currentData(), [])
        readings = {count: one for count, one in enumerate(found, 1) if one}
        self.trend.set_filled(bool(readings))
        if not readings:
            return
        first, scans = next(iter(readings.values())), np.array([*readings])
        values = np.array([one.value for one in readings.values()])
        spans = np.nan_to_num([one.plus_minus for one in readings.values()])
        limits = [limit for limit in first.mark.limits or () if math.isfinite(limit)]
        for limit in limits:
            self.trend.addItem(pg.InfiniteLine(limit, 0, pen(theme.DANGER, 1, Qt.DashLine)))
        self.trend.addItem(
            pg.ErrorBarItem(x=scans, y=values, height=2 * spans, pen=pen(theme.MUTED))
        )
        self.trend.addItem(
            pg.PlotCurveItem(scans, values, pen=pen(theme.DISABLED), connect="finite")
        )
        colours = np.array(
            [VERDICT_COLOURS.get(r.verdict, theme.BRIGHT) for r in readings.values()]
        )
        # A brush for each dot would be slow. The rare verdicts go on top.
        for colour, _ in Counter(colours.tolist()).most_common():
            own = colours == colour
            dots = pg.ScatterPlotItem(scans[own], values[own], size=10, pen=None, brush=colour)
            self.trend.addItem(dots)
        last = max(len(found), 5)
        ticks = [(at, f"{at:.0f}") for at in round_ticks(1, last, 10) if at % 1 == 0]
        self.trend.getAxis("bottom").setTicks([ticks])
        up = padded_range(np.r_[values - spans, values + spans, limits], 0.1)
        self.trend.setRange(xRange=(0.5, last + 0.5), yRange=up, padding=0)
        self.trend.name_axes("Scan", first.unit)
