"""What the rig is doing, with its Stop, for the pages that do not show the rig."""

from PyQt5.QtCore import QTimer
from PyQt5.QtWidgets import QWidget

from focusrange.gui.live.scanner import Scanner
from focusrange.gui.live.station import Station
from focusrange.gui.widgets.activity import Activity
from focusrange.gui.widgets.parts import button, label, row


class ScanBar(QWidget):
    def __init__(self, station: Station, scanner: Scanner) -> None:
        super().__init__(visible=False)
        self._station, self._scanner, self._wanted = station, scanner, False
        self.title, self.activity = label(role="current"), Activity(station.worker, one_line=True)
        self.activity.stop.hide()
        self.stop = button("Stop", "Stop the motor (Shift+Esc)", scanner.stop, "danger")
        self.stop.setStyleSheet("padding: 0 16px")
        self.setLayout(row(self.title, self.activity, self.stop, margins=(8, 0), spacing=10))
        self._countdown = QTimer(self, interval=250, timeout=self._refresh)
        station.changed.connect(self._refresh)
        scanner.changed.connect(self._refresh)

    def set_wanted(self, wanted: bool) -> None:
        self._wanted = wanted
        self._refresh()

    def _refresh(self) -> None:
        scanner = self._scanner
        shown = self._wanted and (scanner.active or self._station.busy)
        self.setVisible(shown)
        self.title.setText(scanner.series_text or "Scanning" * scanner.scanning)
        if shown:
            self._countdown.start()
        else:
            self._countdown.stop()
