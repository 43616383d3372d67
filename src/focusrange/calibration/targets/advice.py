"""Where the next target should stand."""

import math
from dataclasses import dataclass

import numpy as np

from focusrange.calibration.fitting.curve import continued
from focusrange.calibration.model import Calibration
from focusrange.calibration.point import Sweep

END_ROOM = 0.35
"""In steps. A target any nearer to an end of the sweep is easily placed beyond it."""


@dataclass(frozen=True)
class Advice:
    text: str
    position: float | None = None
    """Where the next target should be sharp. None once there are enough points."""
    distance_mm: float | None = None
    """That place on the tape, once the points so far can tell."""


def advise(calibration: Calibration, sweep: Sweep, wanted: int) -> Advice:
    """Targets go evenly over the sweep, from its middle outwards, where guesses grow safer."""
    points, shift = calibration.points, calibration.zero_at().shift
    good = points
    if calibration.fit:
        good = tuple(p for p, r in zip(points, calibration.fit.residuals, strict=True) if r.used)
    if len(good) >= wanted:
        return Advice(calibration.problem or "These points are enough. Finish, or add more.")

    room = END_ROOM * sweep.step
    free = np.linspace(sweep.first + room, sweep.last - room, wanted).tolist()
    for point in good:
        free.pop(int(np.abs(np.subtract(free, point.position + shift)).argmin()))
    position = min(free, key=lambda place: abs(place - (sweep.first + sweep.last) / 2))
    distance_mm = _guess(calibration, position - shift)
    if distance_mm is not None:
        where = f"about {distance_mm:g} mm away"
    elif points:
        where = "clearly nearer or farther than before, within the working range"
    else:
        where = "near the middle of the working range"
    text = f"Point {len(good) + 1} of {wanted}: place the target {where}, square to the lens."
    return Advice(text, position, distance_mm)


def round_distance(distance_mm: float, step_mm: float) -> float:
    """To a mark that is easy to find, and within a twentieth of a step."""
    return round(distance_mm, 1 - math.floor(math.log10(step_mm)))


def _guess(calibration: Calibration, position: float) -> float | None:
    points = sorted(calibration.points, key=lambda point: point.position)
    if len(points) < 2 or points[-1].position - points[0].position < points[0].sweep.step / 2:
        return None
    places = position + points[0].sweep.step * np.array([0, -0.5, 0.5])
    ends = [points[0].position, points[-1].position]
    known = np.array([points[0].distance_mm, points[-1].distance_mm])
    if calibration.fit:
        distances = calibration.curve.distance_at(places)
    elif known.min() > 0 and calibration.choices.optics != "stage":
        distances = 1 / np.maximum(continued(places, ends, 1 / known), 1e-9)
    else:
        distances = continued(places, ends, known)
    # A sweep that reaches infinity is followed only as far as a tape is likely to go.
    reach_mm = 20 * max(abs(known).min(), np.ptp(known))
    step_mm = min(abs(distances[1:] - distances[0]).min() * 2, reach_mm)
    return (
        round_distance(float(min(distances[0], reach_mm)), step_mm or reach_mm)
        if reach_mm
        else None
    )
