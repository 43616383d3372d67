"""Autofocus: a coarse sweep over the range, and finer ones around its peak."""

from contextlib import closing
from threading import Event

import numpy as np

from focusrange.errors import InputError
from focusrange.progress import Progress, silent
from focusrange.rig.capture.detail import detail, sharpest_positions
from focusrange.rig.capture.sweep import sweep
from focusrange.rig.rig import Rig

Region = tuple[int, int, int, int]
"""Left, top, width and height, in pixels."""

SMALLEST_SIDE_PX = 16
COARSE_FRAMES = 13
MOST_REFINEMENTS = 6
FLAT_TOP = 0.7
"""Refining ends once a frame on each side of the peak has this share of its energy."""


def find_focus(
    rig: Rig, region: Region | None = None, progress: Progress = silent, cancel: Event | None = None
) -> float | None:
    """Move to where the region, or the middle of the picture, is sharpest. None if cancelled.

    It searches the rig file's sweep first, and then all the way between the limits.
    """
    rig.require_movable()
    window = _window(region, rig.grab().shape[:2])
    origin, limits = rig.position(), rig.limits
    start, stop = rig.settings.sweep.ends(origin)
    details: dict[float, np.ndarray] = {}

    def measure(positions: np.ndarray) -> float:
        """Take those that are new, and give the sharpest position so far."""
        new = sorted({rig.reachable(position) for position in positions} - set(details))
        with closing(sweep(rig, new, cancel=cancel)) as shots:
            for done, shot in enumerate(shots, 1):
                details[shot.asked] = detail(shot.image[window], blocks=1)
                progress("Focusing", done, len(new))
        if len(details) < 3:
            return np.nan
        return float(sharpest_positions(list(details), list(details.values()))[0])

    best = np.nan
    if start is not None and stop is not None:
        best = measure(np.clip(np.linspace(start, stop, COARSE_FRAMES), *limits))
    if np.isnan(best) or best in (min(details), max(details)):
        best = measure(np.linspace(*limits, 2 * COARSE_FRAMES))
    for _ in range(MOST_REFINEMENTS):
        if np.isnan(best):
            break
        around = sorted(sorted(details, key=lambda position: abs(position - best))[:3])
        finest = [details[position][0, 0] for position in around]
        if min(finest) > FLAT_TOP * max(energy[0, 0] for energy in details.values()):
            break
        step = max(abs(position - best) for position in around) / 3
        best = measure(np.clip(best + step * np.array([-1, 0, 1]), *limits))

    if cancel and cancel.is_set():
        return None
    if np.isnan(best):
        rig.return_to(origin, cancel)
        raise InputError(
            "Nothing in the region comes into focus between the limits. "
            "Choose a region with texture, or add light."
        )
    return rig.move_to(best, cancel)


def _window(region: Region | None, shape: tuple[int, int]) -> tuple[slice, slice]:
    rows, columns = shape
    left, top, width, height = region or (columns // 3, rows // 3, columns // 3, rows // 3)
    fits = left >= 0 and top >= 0 and left + width <= columns and top + height <= rows
    if region and not (fits and min(width, height) >= SMALLEST_SIDE_PX):
        raise InputError(
            f"The region must lie within the {columns} × {rows} picture and be at least "
            f"{SMALLEST_SIDE_PX} pixels each way. Give its left, top, width and height."
        )
    return np.s_[top : top + height, left : left + width]
