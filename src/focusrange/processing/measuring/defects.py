"""Pits and bumps: where the relief leaves its form by more than a given height.

The count's interval runs from those that surely exceed the height to all that may. A gap that is
wide enough to hide one counts as one that may, since a deep pore is often too dark to measure.
"""

import math

import cv2
import numpy as np

from focusrange.processing.inspection import Defect
from focusrange.processing.measuring.error import Estimate
from focusrange.processing.measuring.forms import relief
from focusrange.processing.measuring.gaps import bridged
from focusrange.processing.measuring.patch import Patch
from focusrange.processing.measuring.texture import resolving_samples
from focusrange.processing.recipe import DefectsMark
from focusrange.processing.result import Result

MOST_LISTED = 200
PEAK_COVERAGE = 3.0  # a peak is the highest of several noisy values, so it errs more than one does
FULL_WIDTH = 2.0  # in details. A narrower defect reads lower than it is


def count_defects(result: Result, mark: DefectsMark) -> Estimate:
    patch, height = relief(result, mark.box, mark.form, resolving_samples(mark.box), True)
    height = cv2.medianBlur(bridged(patch, height)[0], 3)
    found = np.hstack([_spots(height, sign, mark.height_mm / 2) for sign in (1, -1)])
    narrowest = (mark.width_mm or 0) / patch.spacing
    found = found[:, found[3] >= narrowest - patch.detail / 2]
    size, width = np.abs(found[2]), found[3]
    noise = PEAK_COVERAGE * patch.noise
    smoothed_away = size * np.clip(1 - width / (FULL_WIDTH * patch.detail), 0, 1)
    counted = (size > mark.height_mm) & (width >= narrowest)
    sure = np.sum(counted & (size - noise > mark.height_mm))
    doubtful = np.sum(size + np.hypot(noise, smoothed_away) > mark.height_mm) - sure
    gaps = _wide_gaps(patch, height, mark.height_mm, max(narrowest, patch.detail * 0.75))
    count, most = int(counted.sum()), int(sure + doubtful + gaps)

    notes = [f"Within their ± of the height: {doubtful}."] if doubtful else []
    notes += [f"Unmeasured spots that could hide one: {gaps}."] if gaps else []
    listed = np.flatnonzero(counted)[np.argsort(-size[counted])][:MOST_LISTED]
    plus_minus = np.hypot(noise, smoothed_away)
    return Estimate(
        count,
        max(count - sure, most - count),
        patch.missing,
        (int(sure), most),
        " ".join(notes),
        tuple(_described(patch, found[:, n], plus_minus[n]) for n in listed),
    )


def _spots(height: np.ndarray, sign: int, level: float) -> np.ndarray:
    """(4, n): across, down, peak and width at half the peak, of what lies beyond ± `level`."""
    mask = height > level if sign > 0 else height < -level
    places = np.flatnonzero(mask)
    if not places.size:
        return np.empty((4, 0))
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    labels, values = labels.take(places) - 1, sign * height.take(places)
    peaks = np.zeros(count - 1, np.float32)
    np.maximum.at(peaks, labels, values)
    core = values >= peaks[labels] / 2
    labels, areas = labels[core], np.bincount(labels[core])
    down, across = (np.bincount(labels, at) / areas for at in divmod(places[core], mask.shape[1]))
    return np.array([across, down, sign * peaks, 2 * np.sqrt(areas / math.pi)])


def _wide_gaps(patch: Patch, height: np.ndarray, level: float, width: float) -> int:
    """Those that are not part of a defect already. A ring counts with what it encloses."""
    if not patch.missing:
        return 0
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(np.clip(width, 1, 99)) | 1,) * 2)
    gaps = cv2.morphologyEx((~patch.measured).view(np.uint8), cv2.MORPH_CLOSE, disc)
    labels = cv2.connectedComponents(gaps)[1]
    wide, known = labels[cv2.erode(gaps, disc).view(bool)], labels[np.abs(height) > level]
    return len(np.setdiff1d(wide, known))


def _described(patch: Patch, spot: np.ndarray, plus_minus: float) -> Defect:
    across, down, height, width = spot.tolist()
    column, row = patch.place(np.array([across]), np.array([down]))[0].tolist()
    x, y, _ = patch.geometry.xyz(patch.classes[round(down), round(across)], row, column).tolist()
    plus_minus = math.nan if patch.result.uncertainty is None else float(plus_minus)
    return Defect(column, row, x, y, float(width * patch.spacing), float(height), plus_minus)
