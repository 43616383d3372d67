"""Starts, stops, resumes and repeats scans."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import msgspec
import numpy as np
from PyQt5.QtCore import QObject, Qt, QTimer, pyqtSignal

from focusrange.gui.explore.documents import Document, is_capture
from focusrange.gui.live.scanning import ScanJob
from focusrange.gui.live.station import Station
from focusrange.gui.widgets.memory import recall, remember
from focusrange.gui.widgets.parts import duration
from focusrange.gui.widgets.picture import Picture
from focusrange.gui.widgets.workers import Latest, Task
from focusrange.processing.imaging.pictures import colour_map, to_display
from focusrange.processing.result import Result
from focusrange.rig.rig import Rig
from focusrange.rig.scan import Scan

UNFINISHED = "unfinished-scan"


class Scanner(QObject):
    changed = pyqtSignal()
    began = pyqtSignal()
    judged = pyqtSignal(Result, Path)
    """A result, and the folder that its files are about to be written to."""
    finished = pyqtSignal(Document)
    tile_taken = pyqtSignal(tuple, Picture)
    """Where the stage stood, and a provisional picture."""
    broke_off = pyqtSignal(str, object)
    """What was kept, and the error, if it was not the operator who stopped it."""

    def __init__(self, station: Station) -> None:
        super().__init__()
        self.building = Latest()
        """Emits provisional pictures of depth and of the fusion."""
        self.by_hand_done = Event()
        """Ends a sweep that is focused by hand."""
        self.scanning = False
        self.done, self.wanted = 0, 0
        """Scans of this series. With none wanted, it goes on until it is stopped."""
        self.unfinished: ScanJob | None = None
        self._station = station
        self._job: ScanJob | None = None
        self._fusion: Picture | None = None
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

    @property
    def series_text(self) -> str:
        """Empty for a single scan."""
        if not self.active or self.wanted == 1:
            return ""
        number = f"Scan {self.done + 1}" + (f" of {self.wanted}" if self.wanted else "")
        wait_s = self.seconds_to_next
        return number if wait_s is None else f"{number} starts in {duration(wait_s)}"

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
            self._scan(replace(self._job, folder=None))

    def _scan(self, job: ScanJob) -> None:
        self.scanning, self._outcome = True, None
        self.by_hand_done.clear()
        settings, offer = self._station.settings, self._station.previewer.offer
        callbacks: dict[str, Any] = (
            {"done": self.by_hand_done} if settings and settings.by_hand else {}
        )
        callbacks["on_begin"] = partial(_remember_unfinished, self._station.key(UNFINISHED), job)
        callbacks["on_preview"] = partial(self._build, job)

        def work(rig: Rig, task: Task) -> Document | None:
            self._fusion = None
            return job.run(
                rig,
                task,
                on_judged=partial(self._station.worker.post, self.judged.emit),
                on_tile=partial(self._tell_of_tile, rig),
                on_frame=lambda shot: offer(shot.image, rig.camera.bit_depth),
                **callbacks,
            )

        keep = partial(setattr, self, "_outcome")
        self._station.run("Scanning", work, done=keep, failed=keep, ended=partial(self._end, job))
        self.began.emit()
        self.changed.emit()

    def _build(self, job: ScanJob, range_class: np.ndarray, fusion: np.ndarray) -> None:
        options = job.options
        ends = [0, (options.get("frames") or round(range_class.max()) + 1) - 1]
        start, stop = options.get("start"), options.get("stop")
        ends.sort(reverse=start is None or stop is None or start < stop)  # the near end is red
        self._fusion = Picture(to_display(fusion))
        self.building.put((Picture(colour_map(range_class, *ends)), self._fusion))

    def _tell_of_tile(self, rig: Rig, scan: Scan) -> None:
        """One that was taken before the area was resumed shows its middle frame."""
        frames, picture, self._fusion = scan.manifest.frames, self._fusion, None
        picture = picture or Picture(to_display(scan.read(frames[len(frames) // 2])))
        place = tuple(mm / rig.require_stage().mm_per_unit for mm in scan.manifest.stage_mm or ())
        self._station.worker.post(self.tile_taken.emit, place, picture)

    def _end(self, job: ScanJob) -> None:
        self.scanning, outcome, self._outcome = False, self._outcome, None
        captured = isinstance(outcome, Document) or job.captured
        self.done += captured
        if self._job and captured and self.done != self.wanted:  # even if processing failed
            self._due_at = max(self._due_at + self._interval_s, time.monotonic())
            self._timer.start(max(round(1000 * (self._due_at - time.monotonic())), 0))
        else:
            self._job = None
        if isinstance(outcome, Document):
            remember(self._station.key(UNFINISHED), "")
            self.finished.emit(outcome)
        else:
            self._break_off(job, outcome)
        self.changed.emit()

    def _break_off(self, job: ScanJob, error: Exception | None) -> None:
        if kept := job.kept:
            self.unfinished = job
        self.broke_off.emit(kept, error)

    def _adopt_rig(self) -> None:
        self.unfinished = _recall_unfinished(self._station.key(UNFINISHED))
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
    return job if folder and is_capture(folder) and not (folder / "result").exists() else None
