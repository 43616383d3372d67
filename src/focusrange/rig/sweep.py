"""The sweep: move, settle, expose, and read the frame out while the next move runs."""

from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from threading import Event

import numpy as np

from focusrange.errors import DeviceError, InputError
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, silent
from focusrange.rig.plan import even_positions
from focusrange.rig.rig import Rig


@dataclass(frozen=True)
class Shot:
    image: np.ndarray
    asked: float
    position: float
    """As the drive read it back."""
    exposure_ms: float | None
    gain_db: float | None
    time: datetime


def plan_sweep(
    rig: Rig, start: float | None = None, stop: float | None = None, frames: int | None = None
) -> list[float]:
    """Even positions that the drive can reach. What is not given comes from the rig file."""
    defaults = rig.settings.sweep
    start = defaults.start if start is None else start
    stop = defaults.stop if stop is None else stop
    if start is None or stop is None:
        raise InputError("The sweep has no ends. Set start and stop under [sweep] in the rig file.")
    frames = defaults.frames if frames is None else frames
    ends = rig.reachable(start), rig.reachable(stop)
    positions = [rig.reachable(position) for position in even_positions(*ends, frames)]
    if len(set(positions)) < frames:
        raise InputError(
            f"From {start:g} to {stop:g} the drive has only {len(set(positions))} positions, "
            f"not {frames}. Take fewer frames, or widen the sweep."
        )
    return positions


def sweep(
    rig: Rig, positions: Sequence[float], average: int = 1, cancel: Event | None = None
) -> Generator[Shot, None, None]:
    """A shot at each position. What the caller does with it overlaps the next move.

    Cancelling ends it early. That, an error, and closing the generator all stop the motor.
    """
    targets = [rig.reachable(position) for position in positions]
    camera, was_referenced = rig.camera, rig.referenced
    halt = Event()
    with ThreadPoolExecutor(1, "focus") as mover:
        moves = (mover.submit(rig.move_to, target, halt) for target in targets)
        move = None if cancel and cancel.is_set() else next(moves, None)
        try:
            for target in targets:
                if move is None or not _arrives(move, cancel):
                    return
                position = move.result()
                if was_referenced and not rig.referenced:
                    raise DeviceError("The drive lost its position during the sweep. Home it.")
                exposure = camera.exposure_ms, camera.gain_db, datetime.now().astimezone()
                total = sum(rig.grab().astype(np.uint32) for _ in range(average - 1))
                camera.expose()
                move = next(moves, None)
                image = camera.read_out()
                if average > 1:
                    image = np.rint((total + image) / average).astype(image.dtype)
                yield Shot(image, target, position, *exposure)
        finally:
            if move is not None:
                halt.set()
                # The drive is never used by two threads, and a second Ctrl-C cannot skip this.
                mover.submit(rig.stop)


def sweep_in_memory(
    rig: Rig,
    positions: Sequence[float],
    progress: Progress = silent,
    cancel: Event | None = None,
) -> Stack | None:
    """A sweep that is not stored, after which the focus returns. None if it was cancelled."""
    shots: list[Shot] = []
    average = rig.settings.sweep.average
    with rig.returning(cancel), closing(sweep(rig, sorted(positions), average, cancel)) as taken:
        for shot in taken:
            shots.append(shot)
            progress("Sweeping", len(shots), len(positions))
    if len(shots) < len(positions):
        return None
    return Stack(
        source=rig.camera.identity,
        names=[f"position {shot.position:g}" for shot in shots],
        shape=shots[0].image.shape[:2],
        read=lambda index: shots[index].image,
        positions=[shot.position for shot in shots],
    )


def _arrives(move: Future[float], cancel: Event | None) -> bool:
    """Short waits let Ctrl-C through on Windows. The deadline is the drive's own."""
    while not (cancel and cancel.is_set()):
        if wait([move], timeout=0.02).done:
            return True
    return False
