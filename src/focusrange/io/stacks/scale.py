"""The spacing of planes and pixels that a file states."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MM_PER_UM = 1e-3
PLACEHOLDER_STEP_MM = 0.001  # several programs state 1 µm where they know no step
_EVEN_STEPS = 0.05  # how far, in steps, recorded positions may stray and still count as even
_SLIGHT, _GRAVE = 0.015, 0.1  # shares by which positions and a step differ: to be told, and refused
_FINEST_STEP_MM = 1e-4  # a light microscope gains nothing from finer ones
_LIKELY_UNITS_MM = (1e-3, 1.0, 1e-6, 1e3)


@dataclass
class Scale:
    step_mm: float | None = None
    pixel_size_um: float | None = None
    planes: list[float] | None = None
    """Each frame's place in steps, where the steps are uneven."""
    recorded: bool = False
    """Whether the step comes with the stage's own position at each plane."""
    stride: float = 1
    """How many stated steps apart the frames' names put them, where planes were left out."""
    conflict: str | None = None
    """How the planes' positions contradict the stated step. Then there is no step."""
    doubt: str | None = None
    """Why one step may not fit the frames, where their places cannot be told."""
    stage_mm: tuple[float, float] | None = None
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of_voxel(cls, x: Any, y: Any, z: Any, mm_per_unit: float | None = 1) -> "Scale":
        """From the size of a voxel, of which any side may be unset."""
        scale = cls(step_mm=stated_size(z, mm_per_unit))
        width, height = stated_size(x, mm_per_unit), stated_size(y, mm_per_unit)
        if width and abs((height or width) / width - 1) > 0.01:
            scale.warnings.append(
                f"The pixels are not square ({width / MM_PER_UM:.4g} × "
                f"{(height or 0) / MM_PER_UM:.4g} µm), so X and Y are in pixels. "
                "Resample the stack to square pixels for sizes in mm."
            )
        elif width:
            scale.pixel_size_um = _tidy(width / MM_PER_UM)
        return scale

    def set_positions(self, positions: Sequence[Any], mm_per_unit: float | None = 1) -> None:
        """Weigh the planes' own Z positions against the stated step. None is an unknown unit.

        Where both tell the same, the positions give any uneven steps. Where they contradict each
        other, neither is taken, unless the positions cannot be those of a sweep.
        """
        values = np.array(positions, float)  # None becomes NaN
        if self.recorded or len(values) < 2 or not 0 < np.ptp(values) < math.inf:
            return
        travel = (values - values[0]) * (-1 if values[-1] < values[0] else 1)
        steps = np.diff(travel)
        if self.step_mm:
            agreeing = (unit for unit in _LIKELY_UNITS_MM if self._has_its_step(steps * unit))
            self._weigh(travel * (mm_per_unit or next(agreeing, MM_PER_UM)), self.step_mm)
        elif mm_per_unit and steps.min() > 0:
            self._follow(travel * mm_per_unit)
        elif steps.min() > 0 and np.ptp(steps) > 0.5 * steps.mean():
            self.doubt = "its planes' positions are uneven, and have no unit"

    def _weigh(self, travel_mm: np.ndarray, step_mm: float) -> None:
        steps, error = np.diff(travel_mm), travel_mm / step_mm - np.arange(len(travel_mm))
        rising, agree = steps.min() > 0, self._has_its_step(steps)
        lowest, highest = (f"{one / MM_PER_UM:.4g}" for one in (steps.min(), steps.max()))
        both = (
            f"The file states a step of {step_mm / MM_PER_UM:.4g} µm, but its planes' Z positions "
            f"lie {lowest if lowest == highest else f'{lowest} to {highest}'} µm apart."
        )
        # A resting drive jitters or creeps while a piezo does the moving.
        rests = np.ptp(travel_mm) < step_mm / 2 and abs(steps.mean()) < _FINEST_STEP_MM
        remark = None
        if abs(error).max() <= _EVEN_STEPS:
            self.recorded = True
        elif rising and agree:
            self._follow(travel_mm)
            if abs(error).max() > max(0.25, _SLIGHT * len(steps)) and self.stride == 1:
                remark = "Depth follows the positions."
        elif rests and not (rising and step_mm == PLACEHOLDER_STEP_MM):
            remark = "That is too little for a sweep, so the step was used." if rising else None
        elif not rising and (agree or np.ptp(error) <= 1 + _EVEN_STEPS):  # coarse or late readings
            remark = "They do not rise or fall throughout, so the step was used."
        else:
            self.step_mm, self.recorded, self.conflict, remark = (
                None,
                True,
                both,
                "Neither was used.",
            )
            if not rising or np.ptp(steps) > 0.5 * steps.mean():
                self.doubt = "its planes' positions are uneven"
        if remark and f"{both} {remark}" not in self.warnings:  # a file may note them twice
            self.warnings.append(f"{both} {remark}")

    def _has_its_step(self, steps_mm: np.ndarray) -> bool:
        """Whether the stated step is their mean or, as when planes are missing, their usual one."""
        stated = (self.step_mm or np.nan) * np.array([[1], [self.stride]])
        found = np.array([steps_mm.mean(), np.median(steps_mm), steps_mm.min()])
        return bool((abs(found / stated - 1) <= _GRAVE).any())

    def _follow(self, travel_mm: np.ndarray) -> None:
        self.recorded, self.step_mm = True, _tidy(travel_mm[-1] / (len(travel_mm) - 1))
        if abs(travel_mm / self.step_mm - np.arange(len(travel_mm))).max() > _EVEN_STEPS:
            self.planes = (travel_mm / self.step_mm).tolist()

    def drop_placeholder(self) -> None:
        """For a writer that is known to state one."""
        if self.step_mm == PLACEHOLDER_STEP_MM:
            self.step_mm = None

    def set_stage(self, x: Any, y: Any, mm_per_unit: float | None = 1) -> None:
        if x is not None and y is not None and mm_per_unit and math.isfinite(float(x) + float(y)):
            self.stage_mm = float(x) * mm_per_unit, float(y) * mm_per_unit


def stated_size(value: Any, mm_per_unit: float | None) -> float | None:
    """In mm. Files write 0, NaN, a vanishing number or nothing for a size that nobody set."""
    size = abs(float(value or 0)) * (mm_per_unit or 0)
    return _tidy(size) if 1e-10 < size < math.inf else None


def _tidy(size: float) -> float:
    """Without the last digits that a change of unit leaves, as in 0.5000000000000001."""
    return float(f"{size:.12g}")
