"""Pits and bumps: where the relief leaves its form by more than a given height.

The count's interval runs from those that surely exceed the height and the width to all that may. A
gap that is wide enough to hide one counts as one that may. A count holds from the detection limit's
width on, and says so. It is in doubt if the mark asks for a narrower one.
"""

import math

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.budget import COVERAGE
from focusrange.processing.doubts import Doubt
from focusrange.processing.imaging.grids import square
from focusrange.processing.inspection.measuring.detection import least_width, limit_note
from focusrange.processing.inspection.measuring.forms import relief
from focusrange.processing.inspection.measuring.gaps import Gaps, bridged
from focusrange.processing.inspection.measuring.grain import is_printed
from focusrange.processing.inspection.measuring.patch import IN_MM, Patch, require_within_sweep
from focusrange.processing.inspection.measuring.texture import resolving_samples
from focusrange.processing.inspection.readings import Defect, Estimate
from focusrange.processing.inspection.recipe import DefectsMark
from focusrange.processing.result import Result

MOST_LISTED = 200
PEAK_COVERAGE = 3.0  # a peak is the highest of several noisy values, so it errs more than one does
FEWEST_MEASURED = 3
FULL_WIDTH = 2.0  # in details. A narrower defect reads lower than it is
SPILL = 0.3  # in detection limits: by so much a defect may read wider than it is


def count_defects(result: Result, mark: DefectsMark) -> Estimate:
    patch, height = relief(result, mark.box, mark.form, resolving_samples(mark.box), True)
    _require_in_reach(patch, mark)
    least = least_width(patch, mark.height_mm)
    asked, resolved = (mark.width_mm or 0) / patch.spacing, least / patch.spacing
    sampled = bridged(patch, height)[0]
    height = cv2.medianBlur(sampled, 3)
    gaps, raised = Gaps.of(patch, specks=True), np.abs(height) > mark.height_mm / 2
    # A flaw shows less than its width, and one at the detection limit hardly any of it.
    shown = math.sqrt(max(asked**2 - resolved**2, 0))
    suspect = _as_wide_as(raised | ~patch.measured | (gaps.labels > 0), shown)
    gaps = gaps.without(~suspect | (np.abs(height) > mark.height_mm))
    found = np.hstack([_spots(patch, height * suspect, way, mark.height_mm / 2) for way in (1, -1)])

    size, width, error = np.abs(found[2]), found[3], found[4]
    step = size * patch.geometry.allowances.step_percent / 100
    noise = np.hypot(np.maximum(PEAK_COVERAGE * patch.noise, COVERAGE * error), step)
    full_width = max(FULL_WIDTH * patch.detail, resolved)
    plus_minus = np.hypot(noise, size * np.clip(1 - width / full_width, 0, 1))
    counted = (size > mark.height_mm) & (width >= asked)
    # Among print, a narrow spot may be a level beside the box that has spilled over a blank.
    is_wide = width - SPILL * resolved >= max(asked, SPILL * resolved * is_printed(patch))
    sure = int(np.sum(is_wide & (size - noise > mark.height_mm)))
    doubtful = int(np.sum(size + plus_minus > mark.height_mm)) - sure
    if not shown:  # the median takes out what is under three samples wide
        specks = np.abs(sampled) > mark.height_mm + PEAK_COVERAGE * patch.noise
        beside = cv2.dilate(raised.view(np.uint8), square(2))
        doubtful += cv2.connectedComponents((specks > beside).view(np.uint8))[0] - 1
    count, most = int(counted.sum()), sure + doubtful + gaps.count

    notes, doubts = [f"Within their ± of the size: {doubtful}."] * bool(doubtful), gaps.hiding()
    if resolved > (asked or max(patch.shape)) * 1.001:
        doubts += (Doubt("unresolved", {"width": least, "unit": patch.geometry.lateral_unit}),)
    else:
        notes.append(limit_note(patch, mark.width_mm or least))
    listed = np.flatnonzero(counted)[np.argsort(-size[counted])][:MOST_LISTED]
    spread = max(count - sure, most - count)
    return Estimate(
        count,
        {"gaps" if gaps.count > doubtful else "noise": spread} if spread else {},
        patch.missing,
        (sure, most),
        " ".join(notes),
        doubts,
        tuple(_described(patch, found[:4, n], plus_minus[n]) for n in listed),
    )


def _require_in_reach(patch: Patch, mark: DefectsMark) -> None:
    require_within_sweep(patch, mark.height_mm)
    if mark.width_mm and mark.width_mm > max(patch.shape) * patch.spacing:
        raise InputError(f"width_mm is {mark.width_mm:g}, which is wider than the box. {IN_MM}")
    if PEAK_COVERAGE * patch.noise > mark.height_mm:
        raise InputError(
            f"height_mm is {mark.height_mm:g}, which is lost in this stack's noise. Give at least "
            f"{PEAK_COVERAGE * patch.noise:.2g}, or scan at a higher magnification."
        )


def _as_wide_as(traces: np.ndarray, width: float) -> np.ndarray:
    """Those with the area of a disc that wide, and those that may go on beyond the box."""
    if not width:
        return traces
    labels = cv2.connectedComponents(traces.view(np.uint8))[1]
    wide = np.bincount(labels.ravel()) >= math.pi / 4 * width**2
    wide[labels[[0, -1]]] = wide[labels[:, [0, -1]]] = True
    return traces & wide.take(labels)


def _spots(patch: Patch, height: np.ndarray, sign: int, level: float) -> np.ndarray:
    """(5, n) of what lies beyond ± `level`: across, down, peak, width at half the peak, and the
    peak's standard error. Nothing is sure of a peak with too few measured samples."""
    mask = height > level if sign > 0 else height < -level
    places = np.flatnonzero(mask)
    if not places.size:
        return np.empty((5, 0))
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    labels, values = labels.take(places) - 1, sign * height.take(places)
    peaks = np.zeros(count - 1, np.float32)
    np.maximum.at(peaks, labels, values)
    core = values >= peaks[labels] / 2
    labels, areas = labels[core], np.bincount(labels[core])
    down, across = (np.bincount(labels, at) / areas for at in divmod(places[core], mask.shape[1]))
    seen = np.bincount(labels, patch.measured.take(places[core]))
    errors = np.bincount(labels, patch.sigma.take(places[core])) / np.maximum(seen, 1)
    errors = np.where(seen < FEWEST_MEASURED, np.maximum(errors, peaks / COVERAGE), errors)
    return np.array([across, down, sign * peaks, 2 * np.sqrt(areas / math.pi), errors])


def _described(patch: Patch, spot: np.ndarray, plus_minus: float) -> Defect:
    across, down, height, width = spot.tolist()
    column, row = patch.place(np.array([across]), np.array([down]))[0].tolist()
    x, y, _ = patch.geometry.xyz(patch.classes[round(down), round(across)], row, column).tolist()
    plus_minus = math.nan if patch.result.uncertainty is None else float(plus_minus)
    return Defect(column, row, x, y, float(width * patch.spacing), float(height), plus_minus)
