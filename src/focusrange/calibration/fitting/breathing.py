"""What the picture's size tells of the lens.

To first order, the magnification's reciprocal is linear in 1/distance for any lens. So it is an
encoder on the lens itself, which no cam or gear in the drive can distort.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from focusrange.calibration.point import Sweep
from focusrange.processing.distortion import magnifications

LEAST_BREATHING = 0.005
"""Over the sweep. Any less is too coarse an encoder."""
WORST_REGISTRATION = 2e-4
"""The magnifications' scatter about a smooth curve."""
CURVATURES = (0.15, 2.0)
"""Over the sweep: what is too little to matter, and too much to believe."""


@dataclass(frozen=True)
class Travel:
    """How the lens moves around a position."""

    position: float
    magnification_slope: float = 0.0
    """How fast the magnification's logarithm grows with position. 0 if it cannot tell."""
    curvature: float = 0.0
    """How fast the logarithm of the drive's gain grows with position."""

    def evened(self, position: ArrayLike) -> np.ndarray:
        """On a scale along which blur grows evenly."""
        away = np.subtract(position, self.position)
        return np.expm1(self.curvature * away) / self.curvature if self.curvature else away


def growth_across(warps: np.ndarray, positions: np.ndarray) -> float:
    """The last frame's magnification over the first's. A few frames may be badly registered."""
    sizes = np.log(magnifications(warps))
    earlier, later = np.triu_indices(len(sizes), 1)
    apart = positions[later] - positions[earlier]
    rate = np.median((sizes[later] - sizes[earlier])[apart > 0] / apart[apart > 0])
    return float(np.exp(rate * np.ptp(positions)))


def travel_around(position: float, warps: np.ndarray, positions: np.ndarray) -> Travel:
    """Only the frames near the sharpest count, since heavy blur biases their registration."""
    sweep = Sweep.of(positions)
    away = (positions - position) / max(1.2 * sweep.step, sweep.span / 6)
    weights = np.exp(-(away**2) / 4) + 1e-6
    sizes = 1 / magnifications(warps)
    smooth = np.polynomial.Polynomial.fit(positions, sizes, 2, w=weights)
    scatter = np.sqrt(np.average((smooth(positions) - sizes) ** 2, weights=weights**2))
    size, slope, second = (float(smooth.deriv(order)(position)) for order in range(3))
    if abs(slope) * sweep.span < LEAST_BREATHING or scatter > WORST_REGISTRATION:
        return Travel(position)
    curvature = second / slope
    notable = CURVATURES[0] < abs(curvature) * sweep.span < CURVATURES[1]
    return Travel(position, -slope / size, curvature if notable else 0)
