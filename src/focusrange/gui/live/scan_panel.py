"""The settings of a scan, over the button that starts it."""

from pathlib import Path

from PyQt5.QtCore import QTimer
from PyQt5.QtWidgets import QCheckBox, QWidget

from focusrange.errors import InputError
from focusrange.gui.live.presets_panel import PresetsPanel
from focusrange.gui.live.sample_panel import SamplePanel
from focusrange.gui.live.scanner import Scanner
from focusrange.gui.live.scanning import ScanJob
from focusrange.gui.live.stage_panel import AreaPanel
from focusrange.gui.live.station import Station
from focusrange.gui.live.sweep_panel import SweepPanel
from focusrange.gui.widgets.activity import Activity
from focusrange.gui.widgets.choices import Choice
from focusrange.gui.widgets.memory import scans_folder
from focusrange.gui.widgets.number import Number
from focusrange.gui.widgets.parts import (
    FormSection,
    button,
    column,
    label,
    large,
    row,
    say,
    sidebar,
)
from focusrange.gui.widgets.verdict import VerdictLabel


class ScanPanel(QWidget):
    def __init__(self, station: Station, scanner: Scanner) -> None:
        super().__init__()
        self._station, self._scanner = station, scanner
        self.sweep = SweepPanel(station)
        self.presets, self.area = PresetsPanel(station, self.sweep), AreaPanel(station)
        self.details = SamplePanel(station)
        self._sections = [self.presets, self.sweep, self.area, self.details, self._repeat_section()]
        self.verdict = VerdictLabel("The verdict shows here")

        self.series = label(role="muted")
        self.scan = large(button("Scan", "Sweep, save and process (F5)", self.start, "primary"))
        self.resume = button(
            "Resume the last scan", "Take the frames that it lacks", scanner.resume
        )
        self.stop = large(button("Stop", "Stop the motor (Esc)", scanner.stop, "danger"))
        tip = "Focus slowly through the sample by hand, then press this"
        self.finish = large(button("Finish", tip, scanner.by_hand_done.set, "primary"))
        buttons = row(self.scan, self.finish, self.stop)
        for index, share in enumerate((2, 2, 1)):
            buttons.setStretch(index, share)
        foot = column(
            self.series, Activity(station.worker), self.resume, self.verdict, buttons, spacing=8
        )
        self.setLayout(row(sidebar(*self._sections, foot=foot)))

        self._countdown = QTimer(self, interval=250, timeout=self._refresh)
        station.changed.connect(self._refresh)
        scanner.changed.connect(self._refresh)
        for another_part in (scanner.began, station.chosen):
            another_part.connect(lambda: self.verdict.display(None))
        scanner.finished.connect(lambda document: self.verdict.display(document.result.inspection))

    def start(self) -> None:
        for field in self.parentWidget().findChildren(Number):
            if field.isEnabled() and field.isModified():
                field.entered()  # no scan starts beside a field that is mistyped
        if editor := self.window().focusWidget():
            editor.clearFocus()  # so that an exposure which is typed, but not confirmed, counts
        if settings := self._station.settings:
            settings.require_objective()
        job = ScanJob(
            scans_folder(), self.sweep.options() | self.details.options(), self.area.area()
        )
        if self.repeat.isChecked():
            interval_s = self.interval.number() * self.interval_unit.currentData()
            self._scanner.start(job, int(self.count.entered() or 0), interval_s)
        else:
            self._scanner.start(job)

    def resume_in(self, folder: Path) -> None:
        """Any unfinished scan. It goes on by its own plan, under this rig's calibration."""
        if not self.scan.isEnabled():
            raise InputError("The rig is busy, or none is chosen. Resume the scan once it is free.")
        options = self.details.options() | {"objective": None}  # the scan knows its own
        self._scanner.start(ScanJob(folder.parent, options, folder=folder))

    def _repeat_section(self) -> FormSection:
        self.repeat = QCheckBox("Scan at an interval", toolTip="Each scan is saved on its own")
        self.interval = Number("The interval", "From the start of one scan to the next", (0, 500))
        self.interval.set_value(10)
        self.interval_unit = Choice("The interval's unit", {"s": 1, "min": 60, "h": 3600})
        self.interval_unit.setFixedWidth(72)
        self.interval_unit.choose(60)
        self.count = Number(
            "Scans", "How many to take", (1, 100_000), whole=True, blank="Until stopped"
        )
        section = self.repeating = FormSection("Repeat", folded=True)
        section.add_whole(self.repeat)
        lines = (
            section.add("Every", self.interval, self.interval_unit),
            section.add("Scans", self.count),
        )
        for line in lines:
            line.setEnabled(False)
            self.repeat.toggled.connect(line.setEnabled)
        return section

    def _refresh(self) -> None:
        station, scanner = self._station, self._scanner
        running = scanner.active or station.busy
        for section in self._sections:
            section.setEnabled(not scanner.active)
        self.scan.setEnabled(station.settings is not None and not running)
        self.resume.setVisible(bool(scanner.unfinished) and not running)
        self.stop.setEnabled(running)
        by_hand = bool(scanner.scanning and station.settings and station.settings.by_hand)
        self.scan.setHidden(by_hand)
        self.finish.setVisible(by_hand)
        self.verdict.setVisible(station.recipe is not None)
        say(self.series, scanner.series_text)
        if scanner.seconds_to_next is None:
            self._countdown.stop()
        else:
            self._countdown.start()
