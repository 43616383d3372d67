"""What the picture's size tells of the lens.

To first order, the magnification's reciprocal is linear in 1/distance for any lens. So it is an
encoder on the lens itself, which no cam or gear in the drive can distort.
"""

import numpy as np
from numpy.polynomial import Polynomial

MAGNIFICATION_ERROR = 1e-4
"""What registration leaves, on a textured target."""
LEAST_BREATHING = 0.005
"""Over the sweep. Any less is too coarse an encoder."""


def magnifications(warps: np.ndarray) -> np.ndarray:
    return np.sqrt(np.abs(np.linalg.det(warps[:, :, :2])))


def growth_across(warps: np.ndarray, positions: np.ndarray) -> float:
    """The last frame's magnification over the first's. A few frames may be badly registered."""
    sizes = np.log(magnifications(warps))
    earlier, later = np.triu_indices(len(sizes), 1)
    apart = positions[later] - positions[earlier]
    rate = np.median((sizes[later] - sizes[earlier])[apart > 0] / apart[apart > 0])
    return float(np.exp(rate * np.ptp(positions)))


def uneven_travel(warps: np.ndarray, positions: np.ndarray) -> Polynomial | None:
    """How far the lens has come at each position, from 0 to 1. None unless it is clearly uneven."""
    sizes = 1 / magnifications(warps)
    if abs(sizes[-1] - sizes[0]) < LEAST_BREATHING:
        return None
    for degree in range(1, min(6, len(sizes) - 1), 2):
        smooth = Polynomial.fit(positions, sizes, degree)
        if np.std(smooth(positions) - sizes) < MAGNIFICATION_ERROR:
            travel = (smooth - sizes[0]) / (sizes[-1] - sizes[0])
            rises = (travel.deriv().linspace()[1] > 0).all()
            return travel if degree > 1 and rises else None
    return None
