"""The progress of a worker's task."""

from PyQt5.QtCore import QTimer
from PyQt5.QtWidgets import QWidget

from focusrange.gui.widgets.parts import (
    METER_STEPS,
    STRETCH,
    Elided,
    button,
    column,
    label,
    meter,
    row,
)
from focusrange.gui.widgets.workers import Worker


class Activity(QWidget):
    """It shows only while there is work. It polls, so that no task can flood the interface."""

    def __init__(self, worker: Worker, one_line: bool = False) -> None:
        super().__init__(visible=False)
        self._worker = worker
        self.stage, self.time_left, self.bar = Elided(), label(role="muted"), meter()
        self.stop = button("Stop", "Stop this (Esc)", worker.cancel_all, "flat")
        if one_line:
            self.bar.setFixedWidth(160)
            self.stop.setStyleSheet("padding: 0 8px")
            self.setLayout(row(self.stage, self.bar, self.time_left, self.stop, spacing=10))
        else:
            self.setLayout(column(row(self.stage, STRETCH, self.time_left), self.bar, spacing=6))
        self._timer = QTimer(self, interval=100, timeout=self._refresh)
        worker.changed.connect(self._timer.start)  # so a brief task never shows

    def _refresh(self) -> None:
        self.setVisible(bool(self._worker.tasks))
        if not self._worker.tasks:
            self._timer.stop()
            return
        task = self._worker.tasks[0]
        self.stop.setEnabled(task.cancellable)
        self.stage.setText(task.stage)
        self.time_left.setText(task.time_left)
        share = task.share_done
        self.bar.setMaximum(0 if share is None else METER_STEPS)  # with none, the bar runs on
        self.bar.setValue(round((share or 0) * METER_STEPS))
