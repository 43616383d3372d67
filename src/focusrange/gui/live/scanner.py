"""Starts, stops, resumes and repeats scans."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from PyQt5.QtCore import QObject, Qt, QTimer, pyqtSignal

from focusrange.errors import FocusrangeError
from focusrange.gui.explore.documents import Document
from focusrange.gui.live.scanning import ScanJob
from focusrange.gui.live.station import Station
from focusrange.gui.widgets.memory import recall, remember
from focusrange.gui.widgets.picture import Picture
from focusrange.gui.widgets.workers import Latest
from focusrange.processing.imaging.pictures import colour_map, to_display
from focusrange.rig.scan import is_scan, open_scan


class Scanner(QObject):
    changed = pyqtSignal()
    began = pyqtSignal()
    finished = pyqtSignal(Document)
    broke_off = pyqtSignal(str, object)
    """What was kept, and the error, if it was not the operator who stopped it."""

    def __init__(self, station: Station) -> None:
        super().__init__()
        self.building = Latest()
        """Emits provisional pictures of depth and of the fusion."""
        self.scanning = False
        self.done, self.wanted = 0, 0
        """Scans of this series. With none wanted, it goes on until it is stopped."""
        self.unfinished: ScanJob | None = None
        self._station = station
        self._job: ScanJob | None = None
        self._interval_s, self._due_at = 0.0, 0.0
        self._outcome: Document | Exception | None = None
        self._timer = QTimer(self, singleShot=True, timerType=Qt.PreciseTimer, timeout=self._next)
        station.chosen.connect(self._adopt_rig)

    @property
    def active(self) -> bool:
        return self._job is not None

    @property
    def seconds_to_next(self) -> float | None:
        return self._timer.remainingTime() / 1000 if self._timer.isActive() else None

    def start(self, job: ScanJob, scans: int = 1, interval_s: float = 0) -> None:
        """The interval runs from start to start. A scan that overruns it delays the next."""
        self._job, self.wanted, self.done, self.unfinished = job, scans, 0, None
        self._interval_s, self._due_at = interval_s, time.monotonic()
        self._scan(job)

    def resume(self) -> None:
        if self.unfinished and not (self.active or self.scanning):
            self.start(self.unfinished)

    def stop(self) -> None:
        self._station.worker.cancel_all()
        self._timer.stop()
        self._job = None
        self.changed.emit()

    def _next(self) -> None:
        if self._job:
            self._scan(replace(self._job, folder=None, captured=False))

    def _scan(self, job: ScanJob) -> None:
        self.scanning, self._outcome = True, None
        on_frame, on_preview = self._station.previewer.offer, partial(self._build, job)
        on_begin = partial(_remember_unfinished, self._station.key("unfinished-scan"), job)
        keep = partial(setattr, self, "_outcome")
        self._station.run(
            "Scanning",
            partial(job.run, on_begin=on_begin, on_frame=on_frame, on_preview=on_preview),
            done=keep,
            failed=keep,
            ended=partial(self._end, job),
        )
        self.began.emit()
        self.changed.emit()

    def _build(self, job: ScanJob, range_class: np.ndarray, fusion: np.ndarray) -> None:
        ends = [0, job.options["frames"] - 1]
        ends.sort(reverse=job.options["start"] < job.options["stop"])  # the near end is red
        self.building.put((Picture(colour_map(range_class, *ends)), Picture(to_display(fusion))))

    def _end(self, job: ScanJob) -> None:
        self.scanning, outcome, self._outcome = False, self._outcome, None
        self.done += job.captured
        if self._job and job.captured and self.done != self.wanted:  # even if processing failed
            self._due_at = max(self._due_at + self._interval_s, time.monotonic())
            self._timer.start(max(round(1000 * (self._due_at - time.monotonic())), 0))
        else:
            self._job = None
        if isinstance(outcome, Document):
            remember(self._station.key("unfinished-scan"), "")
            self.finished.emit(outcome)
        else:
            self._break_off(job, outcome)
        self.changed.emit()

    def _break_off(self, job: ScanJob, error: Exception | None) -> None:
        kept = ""
        if job.folder and is_scan(job.folder):
            scan, self.unfinished = open_scan(job.folder), job
            kept = f"{len(scan.manifest.frames)} of {scan.planned} frames are kept in {job.folder}."
            if isinstance(error, FocusrangeError):  # its own account is for the command line
                error = type(error)(str(error).removesuffix(scan.state()).strip())
        self.broke_off.emit(kept, error)

    def _adopt_rig(self) -> None:
        self.unfinished = _recall_unfinished(self._station.key("unfinished-scan"))
        self.stop()


def _remember_unfinished(key: str, job: ScanJob) -> None:
    """From its first frame on, so that even a power cut leaves a scan that can be resumed."""
    remember(key, msgspec.json.encode(job, enc_hook=str).decode())


def _recall_unfinished(key: str) -> ScanJob | None:
    try:
        job = msgspec.json.decode(recall(key), type=ScanJob, dec_hook=lambda _, path: Path(path))
    except msgspec.DecodeError:
        return None
    folder = job.folder
    return job if folder and is_scan(folder) and not (folder / "result").exists() else None
