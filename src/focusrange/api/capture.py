"""Open a rig, focus it, and sweep it into a scan."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from focusrange.api.rehearsal import rehearse
from focusrange.errors import InputError
from focusrange.progress import Progress, silent
from focusrange.rig.capture.autofocus import Region, find_focus
from focusrange.rig.capture.mover import Mover
from focusrange.rig.capture.recording import Recorder, begin_scan
from focusrange.rig.capture.resume import prepare_to_resume
from focusrange.rig.capture.sweep import Shot, plan_sweep
from focusrange.rig.plan import MOST_AVERAGED, frames_to_cover
from focusrange.rig.rig import Rig
from focusrange.rig.rig_file import RigSettings, load_rig_file
from focusrange.rig.scan import Scan, is_scan, open_scan, require_vacant

if TYPE_CHECKING:
    from focusrange.calibration.model import Calibration

RigSource = str | os.PathLike[str] | RigSettings
OnPreview = Callable[[np.ndarray, np.ndarray], None]


def open_rig(rig: RigSource, *, camera: bool = True, home: bool = True) -> Rig:
    """Connect to a rig, given its file, the name of a shipped one, or its settings.

    Close it afterwards, or use it in a `with` block. With `camera=False` the camera opens only on
    first use. `home=False` overrules a rig file that asks for homing on connection.
    """
    settings = _settings_of(rig)
    with ExitStack() as on_failure:
        opened = on_failure.enter_context(Rig(settings))
        if camera:
            opened.log(f"camera: {opened.camera.identity}")
        if home and settings.focus.home_on_connect:
            opened.home()
        on_failure.pop_all()
    return opened


def autofocus(
    rig: Rig | RigSource,
    region: Region | None = None,
    *,
    progress: Progress = silent,
    cancel: Event | None = None,
) -> float | None:
    """Move to where a region is sharpest, and return that position, or None if cancelled.

    The region is left, top, width and height in pixels, and by default the picture's middle.
    """
    with connected(rig) as opened:
        return find_focus(opened, region, progress, cancel)


def capture(
    rig: Rig | RigSource,
    folder: str | os.PathLike[str],
    *,
    frames: int | None = None,
    start: float | None = None,
    stop: float | None = None,
    near_mm: float | None = None,
    far_mm: float | None = None,
    calibration: "Calibration | str | os.PathLike[str] | None" = None,
    adaptive: bool = False,
    average: int | None = None,
    sample: str = "",
    notes: str = "",
    resume: bool = False,
    process: bool = False,
    progress: Progress = silent,
    on_frame: Callable[[Shot], None] | None = None,
    on_preview: OnPreview | None = None,
    cancel: Event | None = None,
) -> Scan:
    """Sweep the focus, store the frames in a new folder, and put the focus back.

    The ends are drive positions (`start`, `stop`) or, with a calibration, distances (`near_mm`,
    `far_mm`). What is not given comes from the rig file. `adaptive` spends the same number of
    frames where the surfaces are. `resume` finishes the scan in `folder` by its own plan.
    `process` also writes `folder/result`, and sets the scan's `result`.

    `on_frame` gets each shot on the calling thread. `on_preview` gets a small, provisional range
    class map and all-in-focus picture after each frame, on another thread. Setting `cancel` stops
    the motor and returns the unfinished scan. Every frame so far is kept after an error too.
    """
    folder = Path(folder)
    # An empty folder is a capture that was killed before it could write anything.
    scan = open_scan(folder) if resume and (is_scan(folder) or not folder.is_dir()) else None
    if scan is None:
        require_vacant(folder)
    elif frames not in (None, scan.planned):
        raise InputError(f"{folder} was planned with {scan.planned} frames. Leave out --frames.")
    if average is not None and not 1 <= average <= MOST_AVERAGED:
        raise InputError(f"Average 1 to {MOST_AVERAGED} exposures, not {average}.")
    if (near_mm, far_mm) != (None, None):
        _check_distances(near_mm, far_mm, calibration is not None, (start, stop) != (None, None))
    if isinstance(calibration, str | os.PathLike):
        from focusrange.api.calibrate import load_calibration

        calibration = load_calibration(calibration)
    settings = _settings_of(rig)
    if calibration and near_mm and far_mm:
        start, stop, frames = _sweep_between(near_mm, far_mm, frames, calibration, settings)
    if scan is None:
        settings.even_sweep(start, stop, frames)  # refused before the rig has even homed

    with connected(rig) as opened, ExitStack() as logging:
        if calibration:
            calibration.check_rig(opened)
        origin = opened.position()
        if scan is None:
            scan = begin_scan(
                opened,
                folder,
                plan_sweep(opened, start, stop, frames),
                adaptive=adaptive,
                average=average or settings.sweep.average,
                sample=sample,
                notes=notes,
            )
        logging.enter_context(opened.log.appended_to(folder / "traffic.log"))
        if resume and not scan.manifest.finished:
            prepare_to_resume(opened, scan, cancel)
        if process:
            rehearse()
        live = _LivePass(scan.planned, on_preview) if process or on_preview else None
        with (
            Recorder(opened, scan, [live.add] if live else []) as recorder,
            Mover(opened, cancel) as mover,
        ):
            if recorder.take(progress, on_frame, cancel):
                mover.start(opened.return_to, origin)
                recorder.finish()
                scan.first_pass = live.first_pass if live and not process else None
                try:
                    if process and live:
                        live.process(scan, calibration, progress)
                except Exception:
                    mover.arrive()  # the rig is sound, so the focus still goes back
                    raise
                mover.arrive()
    return scan


class _LivePass:
    """The first pass of processing, run on frames as they arrive."""

    def __init__(self, frames: int, on_preview: OnPreview | None) -> None:
        from focusrange.processing.intake.first_pass import FirstPass

        self.first_pass, self._on_preview = FirstPass(frames=frames), on_preview

    def add(self, position: float, image: np.ndarray) -> None:
        self.first_pass.add(position, image)
        if self._on_preview:
            self._on_preview(*self.first_pass.preview())

    def process(self, scan: Scan, calibration: "Calibration | None", progress: Progress) -> None:
        from focusrange.api.process import process

        scan.result = process(
            scan,
            scan.folder / "result",
            calibration=calibration,
            first_pass=self.first_pass,
            progress=progress,
        )


def _check_distances(
    near_mm: float | None, far_mm: float | None, calibrated: bool, positions_given: bool
) -> None:
    if near_mm is None or far_mm is None or not calibrated or positions_given:
        raise InputError(
            "Give --near and --far together, with --calibration and without --start or --stop."
        )
    if not (0 < near_mm < far_mm and math.isfinite(near_mm)):
        raise InputError(
            f"--near must be above 0 and less than --far, not {near_mm:g} and {far_mm:g} mm."
        )


def _sweep_between(
    near_mm: float, far_mm: float, frames: int | None, calibration: "Calibration", rig: RigSettings
) -> tuple[float, float, int | None]:
    start, stop = calibration.position_at(near_mm), calibration.position_at(far_mm)
    for distance_mm, position in (near_mm, start), (far_mm, stop):
        if not rig.within_limits(position):
            raise InputError(
                f"{distance_mm:g} mm is in focus at position {position:.5g}, which is outside the "
                "focus limits. Bring --near and --far closer together."
            )
    if frames is None and calibration.curve.perspective:
        lens_mm = calibration.curve.offset_mm
        frames = frames_to_cover(near_mm - lens_mm, far_mm - lens_mm, rig.lens)
    return start, stop, frames


def _settings_of(rig: Rig | RigSource) -> RigSettings:
    if isinstance(rig, Rig):
        return rig.settings
    return rig if isinstance(rig, RigSettings) else load_rig_file(rig)


@contextmanager
def connected(rig: Rig | RigSource) -> Iterator[Rig]:
    """A rig that the caller opened stays open."""
    if isinstance(rig, Rig):
        yield rig
    else:
        with open_rig(rig) as opened:
            yield opened
