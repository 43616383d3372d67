"""One scan, from a new folder to its stored result. It runs on the rig's thread."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from focusrange.api.area import capture_area
from focusrange.api.capture import capture
from focusrange.gui.explore.documents import Document
from focusrange.gui.widgets.memory import claim_folder
from focusrange.gui.widgets.workers import Task
from focusrange.processing.result import Result
from focusrange.rig.area import is_area
from focusrange.rig.rig import Rig
from focusrange.rig.scan import Scan, is_scan, open_scan


@dataclass
class ScanJob:
    parent: Path
    options: dict[str, Any]
    """For `capture`, as plain data that can be remembered."""
    area: tuple[float, float, float, float] | None = None
    """Two corners on the XY stage. None scans one view."""
    folder: Path | None = None
    """Set once the scan has begun. Running the job again resumes it."""

    def run(
        self,
        rig: Rig,
        task: Task,
        on_begin: Callable[[], None],
        on_judged: Callable[[Result, Path], None] = lambda *_: None,
        on_tile: Callable[[Scan], None] | None = None,
        **callbacks: Any,
    ) -> Document | None:
        """None if it was stopped."""
        folder = self.folder = self.folder or claim_folder(self.parent, self.options["sample"])
        on_begin()
        options = self.options | callbacks
        options.update(resume=True, process=True, progress=task.report, cancel=task.cancel)
        stored = folder / "result"
        options["on_result"] = lambda result: on_judged(result, stored)
        try:
            if self.area or is_area(folder):
                result = capture_area(rig, folder, self.area, on_tile=on_tile, **options).result
            else:
                result = capture(rig, folder, true_distances=True, **options).result
        finally:
            with suppress(OSError):  # only an empty folder goes: that of a scan that was refused
                folder.rmdir()
                self.folder = None
        return Document.of(result, folder, stored) if result else None

    @property
    def captured(self) -> bool:
        """Whether it has all its frames."""
        return bool(
            self.folder and is_scan(self.folder) and open_scan(self.folder).manifest.finished
        )

    @property
    def kept(self) -> str:
        """What a scan that broke off has left, in a sentence. Empty if that is nothing."""
        if self.folder and is_scan(self.folder):
            scan = open_scan(self.folder)
            planned = f" of {scan.planned}" if scan.planned else ""
            return f"{len(scan.manifest.frames)}{planned} frames are kept in {self.folder}."
        if self.folder and is_area(self.folder):
            return f"The tiles so far are kept in {self.folder}."
        return ""
