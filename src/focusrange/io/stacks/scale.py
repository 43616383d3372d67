"""The spacing of planes and pixels that a file states."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Scale:
    step_mm: float | None = None
    pixel_size_um: float | None = None
    planes: list[float] | None = None
    """Each frame's place in steps, where the steps are uneven."""
    warnings: list[str] = field(default_factory=list)

    def set_pixel_size(self, width_um: float | None, height_um: float | None) -> None:
        if not width_um or not 0 < width_um < np.inf:
            return
        if abs((height_um or width_um) / width_um - 1) > 0.01:
            self.warnings.append(
                f"The pixels are not square ({width_um:.4g} × {height_um:.4g} µm), so X and Y are "
                "in pixels. Resample the stack to square pixels for sizes in mm."
            )
        else:
            self.pixel_size_um = width_um

    def set_positions(self, positions_mm: Sequence[float]) -> None:
        """Follow the stage's own Z positions, unless they only repeat the stated step."""
        steps = np.diff(positions_mm)
        if not (steps.size and ((steps > 0).all() or (steps < 0).all())):
            return
        step = float(steps.mean())
        planes = (np.asarray(positions_mm) - positions_mm[0]) / step
        if abs(planes - np.arange(len(planes))).max() > 0.1:
            self.step_mm, self.planes = abs(step), planes.tolist()
        self.step_mm = self.step_mm or abs(step)
