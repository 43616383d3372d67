"""A sweep into a scan on disk. Storing and looking at each frame overlap the moves that follow."""

import shutil
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from pathlib import Path
from threading import Event
from typing import Self

import msgspec
import numpy as np

from focusrange.errors import FocusrangeError, InputError, PositionLost
from focusrange.progress import Progress, silent
from focusrange.rig.capture.adaptive import (
    SurfaceFinder,
    candidate_positions,
    choose_positions,
    coarse_count,
)
from focusrange.rig.capture.checks import FrameChecks
from focusrange.rig.capture.survey.extension import Extension
from focusrange.rig.capture.sweep import Shot, plan_sweep, sweep
from focusrange.rig.lighting import Lighting
from focusrange.rig.rig import Rig
from focusrange.rig.scan import FrameRecord, Manifest, Scan, create_scan, require_vacant

Watcher = Callable[[float, np.ndarray], None]
"""Takes a frame's position and its image."""

BACKLOG_BYTES = 256 * 2**20
"""How much may wait for the disk before the sweep pauses, and for the watchers before they have
to read it back from there."""
RESULT_BYTES_PER_PIXEL = 40


def begin_scan(
    rig: Rig,
    folder: Path,
    positions: Sequence[float],
    *,
    adaptive: bool = False,
    average: int = 1,
    lightings: Sequence[Lighting] = (),
    extends: bool = False,
    **words: str,
) -> Scan:
    """Refuse what cannot work, and create a scan without frames. Nothing moves.

    `words` are the manifest's sample, notes and operator.
    """
    require_vacant(folder)
    _require_run_up(rig, positions)
    with rig.keeping_lighting():
        for lighting in lightings:  # the camera may refuse an exposure
            rig.illuminate(lighting)
    require_room(folder, rig.grab(), len(positions) * max(len(lightings), 1))
    count = coarse_count(len(positions)) if adaptive else len(positions)
    mm_per_unit, near_first = rig.travel
    settings = msgspec.structs.replace(
        rig.settings, lens=rig.lens, allowances=rig.settings.known_allowances
    )
    tables = msgspec.to_builtins(settings, enc_hook=np.generic.item)
    if rig.stage and rig.stage.referenced:
        tables["stage"]["zero_id"] = rig.stage.zero_id
    manifest = Manifest(
        sample=words.get("sample", ""),
        notes=words.get("notes", ""),
        operator=words.get("operator", ""),
        camera=rig.camera.identity,
        bit_depth=rig.camera.bit_depth,
        region=rig.region,
        unit=rig.drive.unit,
        referenced=rig.referenced,
        zero_id=rig.zero_id,
        mm_per_unit=mm_per_unit,
        near_first=near_first,
        stage_mm=rig.stage.position_mm() if rig.stage else None,
        rig=tables,
        plan=plan_sweep(rig, positions[0], positions[-1], count)
        if count < len(positions)
        else [*positions],
        frames_to_add=len(positions) - count,
        adaptive=adaptive or extends or rig.settings.by_hand,
        average=average,
        lightings=[*lightings],
        extends=extends,
    )
    return create_scan(folder, manifest)


def _require_run_up(rig: Rig, positions: Sequence[float]) -> None:
    """Until the play is taken up the lens stands still, while the positions say that it moves."""
    focus = rig.settings.focus
    lowest = focus.limits[0] + (focus.backlash or 0)
    if positions and positions[1] < lowest:
        raise InputError(
            "The lower limit leaves no room to take up the backlash, so the first frames would "
            f"not be where they say. Start the sweep at {lowest:g} or above."
        )


def require_room(folder: Path, image: np.ndarray, frames: int, scans: int = 1) -> None:
    """For so many frames like this one, and for a result, in each of so many scans."""
    existing = next(path for path in [folder.resolve(), *folder.resolve().parents] if path.exists())
    result_bytes = RESULT_BYTES_PER_PIXEL * image.shape[0] * image.shape[1]
    needed = scans * (frames * image.nbytes + result_bytes)
    free = shutil.disk_usage(existing).free
    if free < needed:
        raise FocusrangeError(
            f"The scan needs {needed / 1e6:,.0f} MB of disk space, and {existing} has "
            f"{free / 1e6:,.0f} MB free. Make room, or choose another disk."
        )


class Recorder:
    """Takes the frames that a scan still lacks. Whatever ends it, every frame so far is kept.

    Use it in a `with` block. The watchers run on a thread of their own, and see every frame,
    the earlier ones included.
    """

    def __init__(self, rig: Rig, scan: Scan, watchers: Sequence[Watcher] = ()) -> None:
        self._rig, self._scan = rig, scan
        self._checks, self._finder = FrameChecks(scan.manifest.bit_depth), SurfaceFinder()
        self._watchers = [self._checks.add, *watchers]
        self._writer, self._looker = ThreadPoolExecutor(1, "store"), ThreadPoolExecutor(1, "watch")
        self._writes: deque[Future[None]] = deque()
        self._looks: list[Future[None]] = []
        self._taken = len(scan.manifest.frames)

    def take(
        self,
        progress: Progress = silent,
        on_frame: Callable[[Shot], None] | None = None,
        cancel: Event | None = None,
    ) -> bool:
        """False if it was cancelled. After True the rig is free, and `finish` is to be called."""
        scan, manifest = self._scan, self._scan.manifest
        for frame in manifest.frames:
            self._looks.append(self._looker.submit(self._look, frame, None))
            if manifest.frames_to_add:
                self._finder.add(frame.position, scan.read(frame))
        self._take_planned(progress, on_frame, cancel)
        while manifest.frames_to_add and self._taken == len(manifest.plan):
            self._await_writes(0)
            self._extend_plan()
            self._take_planned(progress, on_frame, cancel)
        extension = None
        while manifest.extends and not manifest.finished and self._taken == len(manifest.plan):
            self._await_writes(0)
            extension = extension or Extension(self._rig, scan)
            if not (missing := extension.missing()):
                break
            manifest.plan += missing
            self._take_planned(progress, on_frame, cancel)
        return self._taken == len(manifest.plan)

    def finish(self) -> None:
        """Wait for the disk and the watchers, and mark the scan as whole, with its warnings."""
        self._await_writes(0)
        wait(self._looks)
        manifest = self._scan.manifest
        manifest.warnings = self._drive_warnings() + self._checks.warnings(manifest.lightings)
        self._scan.finish()
        for look in self._looks:
            look.result()  # a watcher's failure is reported, but costs the scan nothing

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._looker.shutdown(wait=False, cancel_futures=True)
        self._writer.shutdown()
        if not self._scan.manifest.finished:
            self._scan.manifest.position_lost |= isinstance(error, PositionLost)
            self._note_stop("Cancelled." if error is None else str(error) or "Interrupted.")
            if error:
                error.add_note(self._scan.state())
        self._looker.shutdown()

    def _take_planned(
        self, progress: Progress, on_frame: Callable[[Shot], None] | None, cancel: Event | None
    ) -> None:
        manifest = self._scan.manifest
        total = self._scan.planned
        progress("Capturing", self._taken, total)
        remaining = manifest.plan[self._taken :]
        taking = sweep(self._rig, remaining, manifest.average, cancel, manifest.lightings)
        with closing(taking) as shots:
            for shot in shots:
                self._store(shot)
                if manifest.frames_to_add:
                    self._finder.add(shot.position, shot.image)
                if on_frame:
                    on_frame(shot)
                progress("Capturing", self._taken, total)

    def _store(self, shot: Shot) -> None:
        frame = shot.record(self._scan, self._taken)
        written = self._writer.submit(self._scan.add, frame, *shot.images)
        self._writes.append(written)
        self._taken += 1
        backlog = max(BACKLOG_BYTES // (shot.image.nbytes * len(shot.images)), 1)
        keeping_up = len(self._looks) <= backlog or self._looks[-backlog - 1].done()
        image = shot.image if keeping_up else None
        self._looks.append(self._looker.submit(self._look, frame, image, written))
        self._await_writes(backlog)

    def _look(
        self, frame: FrameRecord, image: np.ndarray | None, written: Future[None] | None = None
    ) -> None:
        if image is None:
            if written:
                written.result()
            image = self._scan.read(frame)
        for watch in self._watchers:
            watch(frame.position, image)

    def _await_writes(self, backlog: int) -> None:
        while self._writes and (self._writes[0].done() or len(self._writes) > backlog):
            self._writes.popleft().result()

    def _extend_plan(self) -> None:
        manifest, frames = self._scan.manifest, self._scan.planned
        grid = candidate_positions(min(manifest.plan), max(manifest.plan), frames)
        candidates = [self._rig.reachable(place) for place in grid]
        added = choose_positions(manifest.plan, self._finder.surfaces(), candidates, frames)
        manifest.plan += added
        manifest.frames_to_add = frames - len(manifest.plan) if added else 0
        self._scan.save()

    def _note_stop(self, cause: str) -> None:
        manifest = self._scan.manifest
        manifest.stopped_by = cause
        self._rig.log(f"stopped: {cause}")
        # The disk or the drive may be the very thing that failed.
        with suppress(FocusrangeError):
            self._scan.save()
            manifest.left_at = self._rig.position()
            self._scan.save()

    def _drive_warnings(self) -> list[str]:
        manifest, focus = self._scan.manifest, self._rig.settings.focus
        warnings = []
        if not (manifest.referenced or manifest.mm_per_unit):  # travel needs no zero to be depth
            warnings.append(
                "The drive's position was not referenced, so its limits and any calibration "
                "count from an unknown zero. Home it, or set its zero."
            )
        first, second = sorted(manifest.plan)[:2]
        lowest = focus.limits[0] + self._rig.backlash
        if (first if focus.backlash else second) < lowest:  # the default is only a generous guess
            warnings.append(
                "The lower limit left no room to take up the backlash before the first frame. "
                f"Start the sweep at {lowest:g} or above."
            )
        return warnings
