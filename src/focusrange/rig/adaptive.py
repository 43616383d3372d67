"""The adaptive sweep: a coarse pass, and then frames where it found surfaces."""

from collections.abc import Sequence

import numpy as np

from focusrange.rig.detail import detail, sharpest_positions

BLOCKS = 16
COARSE_SHARE = 0.45
FEWEST_COARSE = 5
SPREAD = 0.25
"""How far around a surface frames are wanted, in steps of the coarse pass."""
UNSEEN = 0.05
"""The share of the picture that is assumed to lie anywhere. It draws frames to the widest gaps."""
CANDIDATES_PER_FRAME = 3
"""How finely frames may be placed, against an even sweep of the same count."""


def coarse_count(frames: int) -> int:
    return min(max(round(COARSE_SHARE * frames), FEWEST_COARSE), frames)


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
    places = np.union1d(taken, candidates)
    reach = SPREAD * np.ptp(places) / (len(taken) - 1)
    # The share of the picture that is sharpest below each place.
    below = np.tanh(np.subtract.outer(places, surfaces) / reach).sum(axis=1) / 2
    below = below / max(len(surfaces), 1) + UNSEEN * places / np.ptp(places)
    frames = np.searchsorted(places, sorted(taken))
    for _ in range(min(count, len(places) - len(taken))):
        gap = np.clip(np.searchsorted(frames, np.arange(len(places))), 1, len(frames) - 1)
        low, high = frames[gap - 1], frames[gap]
        # A surface's error is taken to be the width of its gap, which a new frame narrows.
        gain = (below - below[low]) * (places[high] - places)
        gain += (below[high] - below) * (places - places[low])
        frames = np.union1d(frames, [np.argmax(gain)])
    return np.setdiff1d(places[frames], taken).tolist()
