"""Does a calibration still hold? One target tells, and can give the drive its zero back."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
from msgspec.structs import replace

from focusrange.calibration.history import CheckRecord, Zero, now, open_failure
from focusrange.calibration.model import Calibration
from focusrange.calibration.point import TargetPoint
from focusrange.errors import InputError
from focusrange.io.reports.numbers import rounded
from focusrange.rig.rig import Rig

TOLERANCE = 3.5
"""Standard errors."""


@dataclass(frozen=True)
class Check:
    """What one target at a known distance says of a calibration."""

    distance_mm: float
    measured_mm: float
    tolerance_mm: float
    shift: float
    """How much higher than expected the drive's count was."""
    shift_error: float
    restored: bool = False

    @property
    def holds(self) -> bool:
        return abs(self.shift) <= TOLERANCE * self.shift_error

    def __str__(self) -> str:
        measured, allowed = (
            rounded(mm, self.tolerance_mm) for mm in (self.measured_mm, self.tolerance_mm)
        )
        seen = (
            f"The target at {self.distance_mm:g} mm reads {measured} mm, with ±{allowed} allowed."
        )
        if self.restored:
            return f"{seen} The zero is restored, by {rounded(-self.shift, self.shift_error)}."
        return f"{seen} The calibration {'holds' if self.holds else 'no longer holds'}."


def require_calibrated(calibration: Calibration, distance_mm: float) -> None:
    near, far = calibration.range_mm
    if not near <= distance_mm <= far:
        raise InputError(
            f"A target at {distance_mm:g} mm is outside the calibrated range. "
            f"Place it between {near:g} and {far:g} mm."
        )


def compare(calibration: Calibration, point: TargetPoint, zero: Zero) -> Check:
    """`point` is in the drive's count, which is taken to run from `zero`."""
    fit, curve = calibration.fitted, calibration.curve
    expected = curve.position_at(point.distance_mm)
    shift = point.position - zero.shift - expected
    aligned = point.shifted(expected - point.position).sweep
    calibration.check_growth(
        point.growth, aligned.first, aligned.last, point.source or "this sweep"
    )
    slope = abs(float(curve.slope_at(expected)))
    mm_per_position = float(curve.mm_per_position(expected))
    own = max(fit.scatter, 1) * np.hypot(point.error, fit.tape_error_mm / mm_per_position)
    error = math.hypot(own, float(curve.error_at(expected)) / slope, zero.error)
    return Check(
        distance_mm=point.distance_mm,
        measured_mm=float(curve.distance_at(expected + shift)),
        tolerance_mm=TOLERANCE * error * mm_per_position,
        shift=shift,
        shift_error=error,
    )


def recorded(
    calibration: Calibration,
    check: Check,
    zero_id: str | None,
    time: datetime,
    outcome: Literal["held", "restored"] | None = None,
) -> Calibration:
    """With the check in its history."""
    said = outcome or ("held" if check.holds else "failed")
    verdict = CheckRecord(time, said, check.distance_mm, check.measured_mm, zero_id)
    checks = sorted([*calibration.checks, verdict], key=lambda one: one.time)
    return replace(calibration, checks=tuple(checks))


def restore_zero(calibration: Calibration, check: Check, before: Zero, rig: Rig) -> Calibration:
    """Make the calibration hold again, given a check that was compared with the zero `before`.

    A drive that lost its count gets the old one back, so homing it later changes nothing. Any
    other keeps its zero, and the calibration follows.
    """
    slipped = rig.referenced and not check.holds and calibration.zero_for(rig.zero_id, now())
    shift = before.shift
    if rig.referenced:
        shift += check.shift
    else:
        rig.zero(rig.position() - check.shift)
    # The target is compared with the curve itself, so an earlier zero's error does not carry over.
    error = math.sqrt(check.shift_error**2 - before.error**2)
    # Scans since the first failed check were taken after the slip.
    failure = open_failure(calibration.checks, rig.zero_id)
    zero = Zero(failure.time if failure else now(), shift, error, rig.zero_id)
    calibration = replace(calibration, zeros=(*calibration.zeros, zero))
    return recorded(calibration, check, rig.zero_id, now(), "restored" if slipped else "held")
