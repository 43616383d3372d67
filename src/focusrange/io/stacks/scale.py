"""The spacing of planes and pixels that a file states."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MM_PER_UM = 1e-3
_EVEN_STEPS = 0.05  # how far, in steps, recorded positions may stray and still count as even


@dataclass
class Scale:
    step_mm: float | None = None
    pixel_size_um: float | None = None
    planes: list[float] | None = None
    """Each frame's place in steps, where the steps are uneven."""
    recorded: bool = False
    """Whether the step comes with the stage's own position at each plane."""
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

    def set_positions(self, positions: Sequence[Any], mm_per_unit: float = 1) -> None:
        """Follow the stage's own Z positions, unless they only repeat the stated step.

        They stand still where a piezo did the moving, and are then of no use.
        """
        positions_mm = np.array(positions, float) * mm_per_unit  # None becomes NaN
        steps = np.diff(positions_mm)
        if not (steps.size and ((steps > 0).all() or (steps < 0).all())):
            return
        travel, even = abs(positions_mm - positions_mm[0]), np.arange(len(positions_mm))
        self.recorded = True
        if self.step_mm and abs(travel / self.step_mm - even).max() <= _EVEN_STEPS:
            return
        self.step_mm = _tidy(abs(steps.mean()))
        if abs(travel / self.step_mm - even).max() > _EVEN_STEPS:
            self.planes = (travel / self.step_mm).tolist()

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
