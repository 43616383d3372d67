"""What is stored with a scan and where, and the button that starts it."""

from pathlib import Path

from PyQt5.QtCore import QTimer
from PyQt5.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QWidget

from focusrange.api.calibrate import load_calibration
from focusrange.gui.live.scanner import Scanner
from focusrange.gui.live.scanning import ScanJob
from focusrange.gui.live.station import Station
from focusrange.gui.live.sweep_panel import SweepPanel
from focusrange.gui.widgets.activity import Activity
from focusrange.gui.widgets.memory import ask_for_folder, ask_to_open, remember, scans_folder
from focusrange.gui.widgets.number import Number
from focusrange.gui.widgets.parts import (
    Choice,
    PathButton,
    Section,
    button,
    column,
    duration,
    label,
    large,
    row,
    say,
    sidebar,
)


class ScanPanel(QWidget):
    def __init__(self, station: Station, scanner: Scanner) -> None:
        super().__init__()
        self._station, self._scanner = station, scanner
        self.sweep = SweepPanel(station)
        self._sections = [self.sweep, self._sample_section(), self._repeat_section()]

        self.series = label(role="muted")
        self.scan = large(button("Scan", "Sweep, save and process (F5)", self.start, "primary"))
        self.resume = button(
            "Resume the last scan", "Take the frames that it lacks", scanner.resume
        )
        self.stop = large(button("Stop", "Stop the motor (Esc)", scanner.stop, "danger"))
        buttons = row(self.scan, self.stop)
        buttons.setStretch(0, 2)
        buttons.setStretch(1, 1)
        foot = column(self.series, Activity(station.worker), self.resume, buttons, spacing=8)
        self.setLayout(row(sidebar(*self._sections, foot=foot)))

        self._countdown = QTimer(self, interval=250, timeout=self._refresh)
        station.changed.connect(self._refresh)
        scanner.changed.connect(self._refresh)

    def start(self) -> None:
        for field in self.parentWidget().findChildren(Number):
            if field.isEnabled() and field.isModified():
                field.entered()  # no scan starts beside a field that is mistyped
        if editor := self.window().focusWidget():
            editor.clearFocus()  # so that an exposure which is typed, but not confirmed, counts
        words = {"sample": self.sample.text().strip(), "notes": self.notes.toPlainText().strip()}
        options = self.sweep.extent() | words | {"adaptive": self.sweep.adaptive.isChecked()}
        job = ScanJob(scans_folder(), options, self._station.calibration, self.sweep.direction)
        if self.repeat.isChecked():
            interval_s = self.interval.number() * self.interval_unit.currentData()
            self._scanner.start(job, int(self.count.entered() or 0), interval_s)
        else:
            self._scanner.start(job)

    def _sample_section(self) -> Section:
        self.sample = QLineEdit(toolTip="Stored with the scan, and part of its folder's name")
        self.notes = QPlainTextEdit(toolTip="Stored with the scan", tabChangesFocus=True)
        self.notes.setFixedHeight(54)
        self.folder = PathButton("Every scan is saved in a new folder here", self._choose_folder)
        self.scale = Choice("What turns the drive's positions into millimetres")
        self.scale.activated.connect(self._choose_scale)
        section = Section("Sample")
        section.add("Name", self.sample)
        section.add("Notes", self.notes)
        section.add("Save in", self.folder)
        section.add("Calibration", self.scale)
        return section

    def _repeat_section(self) -> Section:
        self.repeat = QCheckBox("Scan at an interval", toolTip="Each scan is saved on its own")
        self.interval = Number("The interval", "From the start of one scan to the next", (0, 500))
        self.interval.set_value(10)
        self.interval_unit = Choice("The interval's unit", {"s": 1, "min": 60, "h": 3600})
        self.interval_unit.setFixedWidth(72)
        self.interval_unit.choose(60)
        self.count = Number(
            "Scans", "How many to take", (1, 100_000), whole=True, blank="Until stopped"
        )
        section = self.repeating = Section("Repeat", folded=True)
        section.add_whole(self.repeat)
        lines = (
            section.add("Every", self.interval, self.interval_unit),
            section.add("Scans", self.count),
        )
        for line in lines:
            line.setEnabled(False)
            self.repeat.toggled.connect(line.setEnabled)
        return section

    def _choose_folder(self) -> None:
        if folder := ask_for_folder(self, "Save scans in", scans_folder()):
            remember("folders/scans", str(folder))
            self._refresh()

    def _choose_scale(self) -> None:
        chosen = self.scale.currentData()
        if chosen is None and (path := ask_to_open(self, "Choose a calibration", "*.json")):
            use = self._station.use_calibration
            self._station.worker.run(
                "Reading", lambda _: load_calibration(path), lambda _: use(path)
            )
        elif chosen == "":
            self._station.use_calibration(None)
        self._refresh()

    def _refresh(self) -> None:
        station, scanner = self._station, self._scanner
        running = scanner.active or station.busy
        for section in self._sections:
            section.setEnabled(not scanner.active)
        self.scan.setEnabled(station.settings is not None and not running)
        self.resume.setVisible(bool(scanner.unfinished) and not running)
        self.stop.setEnabled(running)
        self.folder.show_path(scans_folder())
        self._list_scales(station.calibration)
        say(self.series, self._series_text())
        if scanner.seconds_to_next is None:
            self._countdown.stop()
        else:
            self._countdown.start()

    def _list_scales(self, calibration: Path | None) -> None:
        known = self._station.settings and self._station.settings.camera.kind == "simulator"
        scales = {"Simulator's own" if known else "None: frame steps": ""}
        scales |= {calibration.name: str(calibration)} if calibration else {}
        if not self.scale.view().isVisible():
            self.scale.offer(scales | {"Choose a file…": None})
            self.scale.choose(str(calibration or ""))

    def _series_text(self) -> str:
        scanner = self._scanner
        if not scanner.active or scanner.wanted == 1:
            return ""
        number = f"Scan {scanner.done + 1}" + (f" of {scanner.wanted}" if scanner.wanted else "")
        wait_s = scanner.seconds_to_next
        return number if wait_s is None else f"{number} starts in {duration(wait_s)}"
