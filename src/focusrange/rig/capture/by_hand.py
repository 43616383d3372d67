"""A sweep that the operator makes: the camera runs, and the frames that add something are kept."""

from collections.abc import Callable, Sequence
from datetime import datetime
from threading import Event

import numpy as np

from focusrange.errors import InputError
from focusrange.progress import Progress
from focusrange.rig.capture.checks import FrameChecks
from focusrange.rig.capture.selection import Selection
from focusrange.rig.capture.sweep import Shot
from focusrange.rig.plan import FEWEST_FRAMES, MOST_FRAMES
from focusrange.rig.rig import Rig
from focusrange.rig.scan import Scan


def record_by_hand(
    rig: Rig,
    scan: Scan,
    most_frames: int | None,
    progress: Progress,
    on_frame: Callable[[Shot], None] | None,
    watchers: Sequence[Callable[[float, np.ndarray], None]],
    done: Event,
    cancel: Event,
) -> bool:
    """Keep frames until `done` is set, and finish the scan. False if it was cancelled."""
    manifest, camera = scan.manifest, rig.camera
    selection, checks = Selection(), FrameChecks(manifest.bit_depth)
    for frame in manifest.frames:
        image = scan.read(frame)
        for watch in selection.remember, checks.add, *watchers:
            watch(frame.position, image)

    def store(shots: list[Shot]) -> None:
        for shot in shots:
            manifest.plan.append(shot.position)
            scan.add(shot.record(scan, len(manifest.frames)), shot.image)
            for watch in checks.add, *watchers:
                watch(shot.position, shot.image)

    while not (done.is_set() or len(manifest.frames) >= (most_frames or MOST_FRAMES)):
        if cancel.is_set():
            return False
        progress("Keeping frames", len(manifest.frames), most_frames or 0)
        exposure = camera.exposure_ms, camera.gain_db, datetime.now().astimezone()
        shot = Shot(rig.grab(manifest.average), 0.0, 0.0, *exposure)
        if on_frame:
            on_frame(shot)
        store(selection.offer(shot))
    store(selection.flush())
    if len(manifest.frames) < FEWEST_FRAMES:
        raise InputError(
            f"The frames hardly differ, and {FEWEST_FRAMES} are needed. "
            "Turn the focus slowly through the whole sample before you finish."
        )
    for rank, frame in enumerate(manifest.frames):
        frame.position = frame.position_asked = manifest.plan[frame.order] = float(rank)
    manifest.warnings = checks.warnings()
    scan.finish()
    return True
