"""How many frames a sweep needs, from the measured width of a focus curve."""

import math
from contextlib import closing
from threading import Event

import numpy as np

from focusrange.errors import InputError
from focusrange.progress import Progress, silent
from focusrange.rig.capture.detail import PROMINENT, detail
from focusrange.rig.capture.sweep import sweep
from focusrange.rig.plan import MOST_FRAMES
from focusrange.rig.rig import Rig

BLOCKS = 12
PROBES = 13
MOST_ROUNDS = 4
FEWEST_SUGGESTED = 7
FRAMES_PER_WIDTH = 2.5
"""With this many frames across a curve at half its height, three of them fix its peak."""


def suggest_frames(
    rig: Rig, start: float, stop: float, progress: Progress = silent, cancel: Event | None = None
) -> int | None:
    """Probe between two positions, and put the focus back. None if it was cancelled.

    It needs no lens data and no calibration, so it serves a stage as well as a lens.
    """
    origin, (low, high) = rig.position(), sorted((start, stop))
    energies: dict[float, np.ndarray] = {}
    for _ in range(MOST_ROUNDS):
        probes = {rig.reachable(position) for position in np.linspace(low, high, PROBES)}
        new = sorted(probes - set(energies))
        with closing(sweep(rig, new, cancel=cancel)) as shots:
            for done, shot in enumerate(shots, 1):
                energies[shot.asked] = detail(shot.image, BLOCKS)[0]
                progress("Probing", done, len(new))
        if cancel and cancel.is_set():
            return None
        positions = np.array(sorted(energies))
        curves = np.array([energies[position] for position in positions])
        peak, width = _narrow_peak(positions, curves)
        step = (high - low) / (PROBES - 1)
        if not width < 2 * step:
            break
        low, high = max(peak - 2 * step, positions[0]), min(peak + 2 * step, positions[-1])
    rig.return_to(origin, cancel)
    if np.isnan(width):
        raise InputError(
            "Nothing comes into focus between the two ends. Move them apart, or add texture."
        )
    span = abs(stop - start)
    frames = max(math.ceil(FRAMES_PER_WIDTH * span / width) + 1, FEWEST_SUGGESTED)
    return min(frames, MOST_FRAMES, int(span / rig.drive.resolution) + 1)


def _narrow_peak(positions: np.ndarray, curves: np.ndarray) -> tuple[float, float]:
    """The place and the width at half height of a typical narrow curve. NaN if none has a peak."""
    tops, floors = curves.max(0), curves.min(0)
    clear = np.flatnonzero(tops > PROMINENT * floors)
    if not clear.size:
        return math.nan, math.nan
    widths = np.array([_width(positions, curves[:, block]) for block in clear])
    typical = np.argsort(widths)[len(widths) // 10]  # a slope or an edge widens the others
    return float(positions[curves[:, clear[typical]].argmax()]), float(widths[typical])


def _width(positions: np.ndarray, curve: np.ndarray) -> float:
    """Where the sweep ends above half height, the other flank stands for both."""
    top, half = int(curve.argmax()), (curve.max() + curve.min()) / 2
    flanks = []
    for side in (np.s_[top:], np.s_[top::-1]):
        values, reach = curve[side], np.abs(positions[side] - positions[top])
        if (below := int(np.argmax(values < half))) > 0:
            flanks.append(np.interp(half, values[[below, below - 1]], reach[[below, below - 1]]))
    return 2 * float(np.mean(flanks))
