"""One scan, from a new folder to its stored result. It runs on the rig's thread."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from focusrange.api.capture import capture
from focusrange.api.process import process
from focusrange.errors import InputError
from focusrange.gui.explore.documents import Document
from focusrange.gui.widgets.workers import Task
from focusrange.processing.settings import Direction
from focusrange.rig.rig import Rig
from focusrange.rig.scan import Scan

LONGEST_NAME = 40


@dataclass
class ScanJob:
    parent: Path
    options: dict[str, Any]
    """For `capture`."""
    calibration: Path | None
    direction: Direction | None
    folder: Path | None = None
    """Set once the scan has begun. Running the job again resumes it."""
    captured: bool = False

    def run(
        self,
        rig: Rig,
        task: Task,
        on_begin: Callable[[], None],
        on_frame: Callable[[np.ndarray, int], None],
        on_preview: Callable[[np.ndarray, np.ndarray], None],
    ) -> Document | None:
        """None if it was stopped."""
        self.folder = self.folder or claim_folder(self.parent, self.options["sample"])
        on_begin()
        try:
            scan = capture(
                rig,
                self.folder,
                **self.options,
                calibration=self.calibration,
                resume=True,
                progress=task.report,
                on_frame=lambda shot: on_frame(shot.image, rig.camera.bit_depth),
                on_preview=on_preview,
                cancel=task.cancel,
            )
        finally:
            with suppress(OSError):  # only an empty folder goes: that of a scan that was refused
                self.folder.rmdir()
                self.folder = None
        if task.cancel.is_set():
            return None
        self.captured = True
        scale, stored = self._scale(rig, scan), scan.folder / "result"
        result = process(scan, stored, **scale, progress=task.progress, first_pass=scan.first_pass)
        return Document.in_folder(result, scan.folder, stored)

    def _scale(self, rig: Rig, scan: Scan) -> dict[str, Any]:
        """A simulator needs no calibration, since it knows where it focused."""
        if self.calibration:
            return {"calibration": self.calibration}
        if rig.simulator is None or not rig.referenced:
            return {"direction": self.direction}
        distances = scan.folder / "distances.txt"
        positions = [frame.position for frame in scan.manifest.frames]
        np.savetxt(distances, list(map(rig.simulator.focus_distance_mm, positions)), "%.6f")
        return {"distances": distances, "pixel_size_um": rig.settings.simulator.stage_pixel_um}


def claim_folder(parent: Path, sample: str) -> Path:
    """A new, empty folder. Making it is the test, so two viewers cannot take the same one."""
    words = re.sub(r"[^\w-]+", "-", sample)[:LONGEST_NAME].strip("-")
    name = f"{datetime.now():%Y-%m-%d_%H%M%S}_{words or 'scan'}"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            folder = parent / (name if number == 1 else f"{name}_{number}")
            with suppress(FileExistsError):
                folder.mkdir()
                break
    except OSError as error:
        raise InputError(f"Cannot save in {parent}: {error.strerror}. Choose another.") from error
    return folder
