"""The adaptive sweep: a coarse pass, and then frames where it found surfaces."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from focusrange.rig.capture.detail import detail, sharpest_positions

BLOCKS = 16
COARSE_SHARE = 0.45
FEWEST_COARSE = 5
SPREAD = 0.07
"""How far around a surface frames are wanted, in steps of the coarse pass."""
UNSEEN = 0.01
"""The share of the picture that is assumed to lie anywhere. It draws frames to the widest gaps."""
AREA_POWER = 0.25
"""A surface counts by this power of its area, since a small one needs as many frames."""
STRAY_BLOCKS = 3
"""A depth that fewer blocks share is likely a mistake, and counts for less."""
CANDIDATES_PER_FRAME = 4
"""How finely frames may be placed, against an even sweep of the same count."""
RECONSIDERED = 3
"""How often each new frame is placed again, once the others are known."""


def coarse_count(frames: int) -> int:
    return min(max(round(COARSE_SHARE * frames), FEWEST_COARSE), frames)


def next_count(taken: int, frames: int) -> int:
    """The rest comes in two passes, since the first tells better where the surfaces are."""
    left = frames - taken
    return max(left // 2, 1) if taken == coarse_count(frames) else left


def candidate_positions(start: float, stop: float, frames: int) -> np.ndarray:
    """A fine grid between the frames of the coarse pass."""
    steps = coarse_count(frames) - 1
    between = round(CANDIDATES_PER_FRAME * frames / steps)
    return np.delete(np.linspace(start, stop, steps * between + 1), np.s_[::between])


class SurfaceFinder:
    """Collects the frames so far, to tell where the surfaces are."""

    def __init__(self) -> None:
        self._details: dict[float, np.ndarray] = {}

    def add(self, position: float, image: np.ndarray) -> None:
        self._details[position] = detail(image, BLOCKS)

    def surfaces(self) -> np.ndarray:
        """The position at which each textured block is sharpest."""
        peaks = sharpest_positions(list(self._details), list(self._details.values()))
        return peaks[np.isfinite(peaks)]


def choose_positions(
    taken: Sequence[float], surfaces: np.ndarray, candidates: Sequence[float], frames: int
) -> list[float]:
    """For the next pass of a sweep of so many frames: those that best surround the surfaces."""
    places = np.union1d(taken, candidates)
    reach = SPREAD * np.ptp(places) / (coarse_count(frames) - 1)
    alike = (abs(np.subtract.outer(surfaces, surfaces)) < 3 * reach).sum(axis=1)
    weights = (alike + STRAY_BLOCKS) ** (AREA_POWER - 1)
    # The share of the surfaces that is sharpest below each place.
    below = np.tanh(np.subtract.outer(places, surfaces) / reach) @ (weights / weights.sum()) / 2
    below += UNSEEN * places / np.ptp(places)
    old, each = np.searchsorted(places, taken), np.arange(len(places))

    def error(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """That of a surface grows with the square of its gap."""
        return (below[high] - below[low]) * (places[high] - places[low]) ** 2

    count = min(next_count(len(taken), frames), len(places) - len(taken))
    new: deque[int] = deque()
    for _ in range((1 + RECONSIDERED) * count):
        if len(new) == count:
            new.popleft()
        others = np.sort([*old, *new])
        gap = np.searchsorted(others, each).clip(1, len(others) - 1)
        low, high = others[gap - 1], others[gap]
        new.append(int(np.argmax(error(low, high) - error(low, each) - error(each, high))))
    return np.sort(places[list(new)]).tolist()
