"""The steps on the left, and on the right the live picture and the growing evidence."""

from PyQt5.QtWidgets import QGridLayout, QSizePolicy, QWidget

from focusrange.calibration.report.beside import report_path
from focusrange.calibration.report.wording import summary
from focusrange.gui.calibrate.evidence import Charts, PointTable
from focusrange.gui.calibrate.guide import Guide
from focusrange.gui.calibrate.measure import MeasureStep
from focusrange.gui.calibrate.prepare import PrepareStep
from focusrange.gui.live.camera_view import CameraView
from focusrange.gui.live.scanner import Scanner
from focusrange.gui.live.station import Station
from focusrange.gui.live.sweep_panel import SweepPanel
from focusrange.gui.widgets.activity import Activity
from focusrange.gui.widgets.banner import Banner
from focusrange.gui.widgets.memory import open_outside, remember
from focusrange.gui.widgets.parts import (
    FormSection,
    button,
    column,
    frame,
    label,
    large,
    row,
    set_role,
    sidebar,
)

PREPARE, MEASURE, DONE = range(3)
STEPS = (("1  Prepare", "Start"), ("2  Measure", "Finish"), ("3  Done", "Close"))
"""Each with the text of the button that leaves it."""


class CalibratePage(QWidget):
    def __init__(
        self, station: Station, scanner: Scanner, sweep: SweepPanel, banner: Banner
    ) -> None:
        super().__init__()
        self._station, self._scanner, self._banner = station, scanner, banner
        self.step, self.guide = PREPARE, Guide(station)
        self.view, self.table, self.charts = CameraView(station), PointTable(), Charts()
        self.prepare = PrepareStep(station, self.guide, sweep, banner)
        self.measure = MeasureStep(station, self.guide, self.table, banner)
        self.summary, done = label(wrap=True), FormSection("This rig's scans are now in mm")
        done.add_whole(self.summary)
        done.add_whole(button("Open report", "In the browser", self._open_report))
        self._steps: list[QWidget] = [self.prepare, self.measure, done]
        self._titles = [label(title) for title, _ in STEPS]
        titles = row(
            self._titles[0], None, self._titles[1], None, self._titles[2], margins=(12, 10)
        )

        self.back = large(button("Back", "Every point so far is saved", self._go_back))
        self.next = large(button("", "Go on to the next step", self._go_on, "primary"))
        self.stop = large(button("Stop", "Stop the motor (Esc)", scanner.stop, "danger"))
        foot = column(Activity(station.worker), row(self.back, self.next, self.stop), spacing=8)
        side = sidebar(frame(titles, "section"), *self._steps, foot=foot)
        self.setLayout(row(side, self._evidence(), spacing=0))

        station.chosen.connect(self.guide.end)
        station.changed.connect(self._refresh)
        scanner.changed.connect(self._refresh)
        self.guide.changed.connect(self._show_points)
        self.guide.finished.connect(self._adopt)

    def _evidence(self) -> QWidget:
        grid = QGridLayout(spacing=1)
        grid.setContentsMargins(0, 0, 0, 0)
        parts: list[QWidget] = [self.view, self.charts.curve, self.table, self.charts.residuals]
        for index, part in enumerate(parts):
            grid.addWidget(part, index // 2, index % 2)
            grid.setColumnStretch(index % 2, 1)
            grid.setRowStretch(index // 2, 1)
            part.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Ignored)
        return frame(grid, "grid")

    def _go_on(self) -> None:
        self._banner.hide()
        (self.prepare.begin, self.guide.finish, self._close)[self.step]()

    def _go_back(self) -> None:
        if self.step == DONE:
            self.step = MEASURE
            self._refresh()
        else:
            self.guide.end()

    def _close(self) -> None:
        self.guide.end()
        self.prepare.suggest_file()

    def _adopt(self) -> None:
        assert self.guide.calibration
        facts = summary(self.guide.calibration)
        self.summary.setText("\n\n".join(f"{name}: {text}." for name, text in facts))
        self.step = DONE
        remember(f"unfinished/{self._station.name}", "")
        self._station.use_calibration(self.guide.path)

    def _open_report(self) -> None:
        open_outside(report_path(self.guide.path))

    def _show_points(self) -> None:
        calibration = self.guide.calibration
        self.step = max(self.step, MEASURE) if calibration else PREPARE
        self.table.display(calibration)
        self.charts.display(calibration)
        self._refresh()

    def _refresh(self) -> None:
        busy, calibration = self._station.busy or self._scanner.active, self.guide.calibration
        was_busy = self.stop.isEnabled()
        for index, (step, title) in enumerate(zip(self._steps, self._titles, strict=True)):
            step.setVisible(index == self.step)
            step.setEnabled(not busy)
            set_role(title, "current" if index == self.step else "muted")
        self.stop.setEnabled(busy)
        self.back.setEnabled(not busy and self.step != PREPARE)
        self.next.setText(STEPS[self.step][1])
        unfitted = calibration is not None and calibration.fit is None
        self.next.setEnabled(self._station.settings is not None and not (unfitted or busy))
        if was_busy and not busy and self.measure.isVisible():
            self.measure.distance.setFocus()
