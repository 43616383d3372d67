"""Sweep a rig into a scan."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from focusrange.api.connection import RigSource, connected, settings_of
from focusrange.api.jobs import PathLike
from focusrange.api.jobs.scan_processing import LivePass, OnPreview, ScanProcessing, true_scale
from focusrange.api.jobs.scan_setup import ScanSetup
from focusrange.api.jobs.warm_up import warm_up
from focusrange.errors import FocusrangeError, InputError
from focusrange.processing.result import OnResult
from focusrange.processing.settings import Direction
from focusrange.progress import Progress, silent
from focusrange.rig.capture.by_hand import record_by_hand
from focusrange.rig.capture.mover import returning
from focusrange.rig.capture.recording import Recorder, begin_scan
from focusrange.rig.capture.resume import prepare_to_resume
from focusrange.rig.capture.survey.choices import survey
from focusrange.rig.capture.sweep import Shot, plan_sweep
from focusrange.rig.plan import frames_to_cover
from focusrange.rig.rig import Rig
from focusrange.rig.scan import (
    MANIFEST,
    Scan,
    claimed,
    is_scan,
    open_scan,
    require_vacant,
    resumable,
)
from focusrange.rig.settings import RigSettings

if TYPE_CHECKING:
    from focusrange.calibration.model import Calibration
    from focusrange.processing.inspection.recipe import Recipe

HAND_PREVIEW_FRAMES = 30


def capture(
    rig: Rig | RigSource,
    folder: PathLike,
    *,
    frames: int | None = None,
    start: float | None = None,
    stop: float | None = None,
    near_mm: float | None = None,
    far_mm: float | None = None,
    calibration: "Calibration | PathLike | None" = None,
    auto: bool = False,
    adaptive: bool = False,
    average: int | None = None,
    lights: Sequence[str] | None = None,
    exposures_ms: Sequence[float] | None = None,
    objective: str | None = None,
    preset: str | None = None,
    sample: str = "",
    notes: str = "",
    operator: str = "",
    resume: bool = False,
    process: bool = False,
    direction: Direction | None = None,
    recipe: "Recipe | PathLike | None" = None,
    true_distances: bool = False,
    progress: Progress = silent,
    on_frame: Callable[[Shot], None] | None = None,
    on_preview: OnPreview | None = None,
    on_result: OnResult | None = None,
    cancel: Event | None = None,
    done: Event | None = None,
) -> Scan:
    """Sweep the focus, store the frames in a new folder, and put the focus back.

    Args:
        frames, start, stop, average: The sweep, in drive positions. What is not given comes from
            the preset, and then from the rig file.
        lights, exposures_ms: The light's patterns and the exposures to take at each position.
        near_mm, far_mm: With a calibration's table, the ends as distances.
        calibration: Checked against the rig before the sweep. By default the objective's own.
        auto: Find the ends and the exposures, as where nothing gives any ends.
        adaptive: Spend the same number of frames where the surfaces are.
        objective, preset: The names of those in the rig file. An open rig keeps them afterwards.
        sample, notes, operator: Stored with the scan, for its report.
        resume: Finish the scan in `folder`, by its own plan.
        process: Also write `folder/result`, and set the scan's `result`.
        direction: For that: the way that the focus runs as the position rises.
        recipe: Measurements to take on the result, or their file. It implies `process`.
        true_distances: For processing, on a simulated rig with no other scale: use the distances at
            which it really focused, and keep them as `folder/distances.txt`.
        on_frame: Gets each shot, on the calling thread.
        on_preview: Gets a small, provisional range class map and all-in-focus picture after each
            frame, on another thread.
        on_result: Gets the result, with its verdict, before its files are written. From then on
            `cancel` stops only the motor. If the files fail, `save_result` can store it elsewhere.
        cancel: Setting it stops the motor or the processing, and returns the scan as it is.
        done: For a rig that is focused by hand, which keeps each frame that adds something until
            this is set, or until it has `frames`.

    Every frame so far is kept after an error too, which then has a note that says how many.
    """
    folder, cancel = Path(folder), cancel or Event()
    process = process or recipe is not None
    with ExitStack() as held:
        held.enter_context(claimed(folder))
        settings = settings_of(rig)
        scan = _scan_to_resume(folder, resume, None if settings.by_hand else frames)
        objective = objective or (scan.lens.objective if scan else None)
        setup = ScanSetup.checked(settings, objective, preset, average, calibration, recipe)
        settings, calibration = setup.settings, setup.calibration
        lightings = setup.lightings(lights, exposures_ms)
        if process:
            setup.require_step()
        if (near_mm, far_mm) != (None, None):
            _check_distances(near_mm, far_mm, bool(calibration), (start, stop) != (None, None))
        if calibration and near_mm and far_mm:
            start, stop, frames = _sweep_between(near_mm, far_mm, frames, calibration, settings)
        if settings.by_hand and not (done or frames):
            raise InputError("This rig is focused by hand. Give a count of frames, or `done`.")
        # A bad sweep is refused before the rig has even homed.
        auto = scan is None and setup.finds_its_ends(auto, start, stop, frames)

        opened = setup.applied_to(held.enter_context(connected(rig)))
        origin = opened.position()
        if scan is None:
            if auto:
                with resumable(folder):
                    positions, lightings = survey(opened, lightings, frames, progress, cancel)
            else:
                positions = [] if settings.by_hand else plan_sweep(opened, start, stop, frames)
            scan = begin_scan(
                opened,
                folder,
                positions,
                adaptive=adaptive and not (settings.by_hand or auto),
                average=average or opened.settings.sweep.average,
                lightings=lightings,
                extends=auto,
                sample=sample,
                notes=notes,
                operator=operator,
            )
            if auto and not positions:
                return scan
        held.enter_context(opened.log.appended_to(folder / "traffic.log"))
        if resume and not scan.manifest.finished:
            prepare_to_resume(opened, scan, cancel)
        if process:
            warm_up()
        first_pass = None
        if settings.by_hand:  # its frames are renumbered at the end, so processing starts afresh
            watchers = [LivePass(HAND_PREVIEW_FRAMES, on_preview).add] if on_preview else []
            opened.illuminate(*scan.manifest.lightings)
            ends = done or Event(), cancel
            if not record_by_hand(opened, scan, frames, progress, on_frame, watchers, *ends):
                return scan
        else:
            reused = process and scan.sweeps == 1  # several sweeps are combined first
            live = LivePass(scan.planned, on_preview, keep=reused) if reused or on_preview else None
            recorder = held.enter_context(Recorder(opened, scan, [live.add] if live else []))
            if not recorder.take(progress, on_frame, cancel):
                return scan
            held.enter_context(returning(opened, origin, cancel))
            recorder.finish()
            first_pass = live.first_pass if live and reused else None
        if process:
            options = {
                "calibration": setup.named_calibration,
                "direction": direction,
                "recipe": setup.recipe,
            }
            if true_distances and not calibration:
                options |= true_scale(opened, scan)
            with _noting_the_frames(scan):
                processing = ScanProcessing(options, progress, [cancel], on_result)
                scan.result = processing.run(scan, first_pass)
    return scan


@contextmanager
def _noting_the_frames(scan: Scan) -> Iterator[None]:
    try:
        yield
    except (FocusrangeError, OSError) as error:
        error.add_note(scan.state())
        raise


def _scan_to_resume(folder: Path, resume: bool, frames: int | None) -> Scan | None:
    """None for a new one. An empty folder is a capture that was killed before it wrote anything."""
    if not resume or (folder.is_dir() and not is_scan(folder)):
        require_vacant(folder)
        return None
    scan = open_scan(folder)
    if scan.manifest.extends and not scan.planned:  # its survey was cancelled, and starts anew
        (folder / MANIFEST).unlink()
        return None
    if frames not in (None, scan.planned) and not scan.manifest.extends:
        raise InputError(f"{folder} was planned with {scan.planned} frames. Give no other count.")
    return scan


def _check_distances(
    near_mm: float | None, far_mm: float | None, calibrated: bool, positions_given: bool
) -> None:
    if near_mm is None or far_mm is None or not calibrated or positions_given:
        raise InputError(
            "Give the near and the far distance together, with a calibration and no start or stop."
        )
    if not (0 < near_mm < far_mm and math.isfinite(near_mm)):
        raise InputError(
            f"Near must be above 0 and less than far, not {near_mm:g} and {far_mm:g} mm."
        )


def _sweep_between(
    near_mm: float, far_mm: float, frames: int | None, calibration: "Calibration", rig: RigSettings
) -> tuple[float, float, int | None]:
    start, stop = calibration.position_at(near_mm), calibration.position_at(far_mm)
    for distance_mm, position in (near_mm, start), (far_mm, stop):
        if not rig.within_limits(position):
            raise InputError(
                f"{distance_mm:g} mm is in focus at position {position:.5g}, which is outside the "
                "focus limits. Bring near and far closer together."
            )
    if frames is None and calibration.curve.perspective:
        lens_mm = calibration.curve.offset_mm
        frames = frames_to_cover(near_mm - lens_mm, far_mm - lens_mm, rig.lens)
    return start, stop, frames
