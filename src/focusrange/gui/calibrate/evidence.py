"""The points so far: their table, the curve through them, and how far each misses it."""

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from focusrange.calibration.fitting.fit import FEWEST_POINTS
from focusrange.calibration.model import Calibration
from focusrange.calibration.report.wording import describe_point
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.plot import Plot, pen
from focusrange.io.reports.numbers import rounded

HEADINGS = ("Point", "Distance\nmm", "Sharp at\n", "Residual\nmm", "Target in\nthe picture", "")


class PointTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__(0, len(HEADINGS), alternatingRowColors=True, showGrid=False)
        self.setHorizontalHeaderLabels(HEADINGS)
        self.setEditTriggers(QTableWidget.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectRows)
        self.setSelectionMode(QTableWidget.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(23)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.Stretch)
        header.setDefaultAlignment(Qt.AlignRight | Qt.AlignTop)
        header.setHighlightSections(False)

    @property
    def picked(self) -> int | None:
        return next((index.row() for index in self.selectionModel().selectedRows()), None)

    def display(self, calibration: Calibration | None) -> None:
        self.clearSelection()
        self.setRowCount(len(calibration.points) if calibration else 0)
        if calibration is None:
            return
        self.horizontalHeaderItem(2).setText(f"{HEADINGS[2]}{calibration.equipment.unit}")
        for index, point in enumerate(calibration.points):
            residual = calibration.fit and calibration.fit.residuals[index]
            mistyped = bool(residual and not residual.used)
            fine_mm = float(calibration.curve.plus_minus_mm(point.position)) if residual else 0
            texts = (
                str(index + 1),
                f"{point.distance_mm:g}",
                rounded(point.position + calibration.zero_at().shift, point.error),
                rounded(residual.error_mm, fine_mm) if residual else "–",
                f"{point.coverage:.0%}",
                "Mistyped?" * mistyped,
            )
            for column, text in enumerate(texts):
                cell = QTableWidgetItem(text)
                cell.setTextAlignment(int(Qt.AlignRight | Qt.AlignVCenter))
                cell.setForeground(QColor(theme.WARNING if mistyped else theme.TEXT))
                cell.setToolTip(describe_point(calibration, index))
                self.setItem(index, column, cell)
        self.scrollToBottom()


class Charts:
    def __init__(self) -> None:
        self.curve, self.residuals = (
            Plot("The curve grows here, point by point."),
            Plot(f"Residuals appear from {FEWEST_POINTS} points on."),
        )
        self.residuals.name_axes("Distance (mm)", "Residual (mm), with the 95% band")
        self.line = self.curve.plot(pen=pen(theme.BRIGHT, width=1.5))
        self.points = _markers(self.curve, "o", theme.TEXT)
        self._mistakes = _markers(self.curve, "x", theme.WARNING)
        self._band = [self.residuals.plot(pen=pen(theme.LINE)) for _ in range(2)]
        self.residuals.addItem(pg.FillBetweenItem(*self._band, brush=f"{theme.ACCENT}40"))
        self.misses = _markers(self.residuals, "o", theme.TEXT)

    def display(self, calibration: Calibration | None) -> None:
        unit = f" ({calibration.equipment.unit})" if calibration else ""
        self.curve.name_axes(f"Focus position{unit}", "Distance (mm)")
        points, fit = (calibration.points, calibration.fit) if calibration else ((), None)
        shift = calibration.zero_at().shift if calibration else 0
        places = np.array([(p.position + shift, p.distance_mm) for p in points]).reshape(-1, 2)
        used = np.array([r.used for r in fit.residuals] if fit else [True] * len(points), bool)
        self.points.setData(*places[used].T)
        self._mistakes.setData(*places[~used].T)
        self.curve.set_filled(bool(points))
        self.residuals.set_filled(fit is not None)
        if fit is None:
            self.line.setData([], [])
            return
        positions = np.linspace(*fit.valid_positions, 100)
        distances = fit.curve.distance_at(positions)
        self.line.setData(positions + shift, distances)
        self.misses.setData(places[used, 1], [r.error_mm for r in fit.residuals if r.used])
        for edge, sign in zip(self._band, (1, -1), strict=True):
            edge.setData(distances, sign * fit.curve.plus_minus_mm(positions))


def _markers(plot: Plot, symbol: str, colour: str) -> pg.PlotDataItem:
    size = 7 if symbol == "o" else 12
    return plot.plot(pen=None, symbol=symbol, symbolPen=None, symbolBrush=colour, symbolSize=size)
