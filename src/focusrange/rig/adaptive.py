"""The adaptive sweep: a coarse pass, and then frames where it found surfaces."""

from collections.abc import Sequence

import numpy as np

from focusrange.rig.detail import detail, sharpest_positions

BLOCKS = 16
FEWEST_COARSE = 5
CANDIDATES_PER_FRAME = 3
"""How finely frames may be placed, against an even sweep of the same count."""


def coarse_count(frames: int) -> int:
    return min(max(round(0.45 * frames), FEWEST_COARSE), frames)


class Survey:
    """Collects the coarse pass, and chooses the rest."""

    def __init__(self) -> None:
        self._details: dict[float, np.ndarray] = {}

    def add(self, position: float, image: np.ndarray) -> None:
        self._details[position] = detail(image, BLOCKS)

    def surfaces(self) -> np.ndarray:
        """The position at which each textured block is sharpest."""
        peaks = sharpest_positions(list(self._details), list(self._details.values()))
        return peaks[np.isfinite(peaks)]


def choose_positions(
    taken: Sequence[float], surfaces: np.ndarray, candidates: Sequence[float], count: int
) -> list[float]:
    """The candidates that best surround the surfaces, rising."""
    # A thin spread of imagined surfaces fills the widest gaps once the real ones are served.
    spread = np.linspace(min(taken), max(taken), 101)[1:-1]
    places = np.concatenate([surfaces, spread])
    weights = np.concatenate([np.ones(len(surfaces)), np.full(99, (len(surfaces) + 1) / 2000)])
    free = np.setdiff1d(candidates, taken)
    chosen: list[float] = []
    for _ in range(min(count, len(free))):
        best = np.argmin(_cost_with_each(free, [*taken, *chosen], places) @ weights)
        chosen.append(float(free[best]))
        free = np.delete(free, best)
    return sorted(chosen)


def _cost_with_each(candidates: np.ndarray, frames: list[float], places: np.ndarray) -> np.ndarray:
    """(candidate, place): how far the place's three closest frames would be, squared and summed.

    Three frames fix a peak, and its error grows with their distance from it.
    """
    closest = np.sort(np.subtract.outer(frames, places) ** 2, axis=0)[:3]
    added = np.subtract.outer(candidates, places) ** 2
    return np.sqrt(closest[0] + closest[1] + np.minimum(closest[2], added))
