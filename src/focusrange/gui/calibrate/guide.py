"""The wizard's link to the calibration session, which runs on the rig's thread."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PyQt5.QtCore import QObject, pyqtSignal

from focusrange.api.calibrate import calibration_session
from focusrange.calibration.model import Calibration
from focusrange.calibration.session import Session
from focusrange.calibration.targets.advice import Advice
from focusrange.gui.live.station import Station
from focusrange.gui.widgets.workers import Task
from focusrange.rig.rig import Rig


class Guide(QObject):
    """Each action opens the session anew from its file, so a reconnection loses nothing."""

    changed = pyqtSignal()
    finished = pyqtSignal()

    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self.end()

    def begin(self, path: Path, options: dict[str, Any]) -> None:
        """The options are those of `calibration_session`."""
        self.path, self._options = path, options
        self._act(lambda session, task: None)

    def end(self) -> None:
        self.calibration: Calibration | None = None
        self.advice = Advice("")
        self.changed.emit()

    def take(self, distance_mm: float, redo: int | None = None) -> None:
        self._act(lambda session, task: session.take(distance_mm, redo, task.report, task.cancel))

    def take_the_rest(self) -> None:
        """For the simulator, which places its own target."""

        def take_all(session: Session, task: Task) -> None:
            for _ in range(session.wanted):
                advice = session.advice()
                if advice.distance_mm is None or task.cancel.is_set():
                    return
                session.take(advice.distance_mm, None, task.report, task.cancel)
                self._publish(session)

        self._act(take_all)

    def retype(self, index: int, distance_mm: float) -> None:
        self._act(lambda session, task: session.retype(index, distance_mm))

    def drop(self, index: int) -> None:
        self._act(lambda session, task: session.drop(index))

    def finish(self) -> None:
        def write_report(session: Session, task: Task) -> None:
            session.finish()
            self._station.worker.post(self.finished.emit)

        self._act(write_report)

    def _act(self, action: Callable[[Session, Task], object]) -> None:
        path, options = self.path, self._options

        def work(rig: Rig, task: Task) -> None:
            with calibration_session(rig, path, **options) as session:
                action(session, task)
                # With the focus there, the target is in place once the live picture is sharp.
                if (position := self._publish(session).position) is not None:
                    rig.move_to(position, task.cancel)

        self._station.run("Calibrating", work)

    def _publish(self, session: Session) -> Advice:
        advice = session.advice()
        self._station.worker.post(self._adopt, session.calibration, advice)
        return advice

    def _adopt(self, calibration: Calibration, advice: Advice) -> None:
        self.calibration, self.advice = calibration, advice
        self.changed.emit()
