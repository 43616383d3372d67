"""Of the frames that stream in while a hand turns the focus, which to keep, and in what order.

With no positions to go by, a frame is known by its detail: the band-pass energy of each block. It
is kept if that differs clearly from every frame so far, or if it is where some blocks peak.

The kept frames form a chain in order of focus. A hand turns back and forth but never jumps, so a
new frame either fills a gap in the chain or lies beyond the end at which the hand was last seen.
Likeness alone could not tell, because a surface blurs alike on both sides of its focus.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from focusrange.rig.capture.checks import reduced
from focusrange.rig.capture.detail import detail
from focusrange.rig.capture.sweep import Shot

BLOCKS = 12
LARGEST_SIDE_PX = 1280
FINE_OCTAVES = 2
"""Only these decide what is kept, since they change only while something is nearly sharp."""
NEW_RATIO = 2.0
NEW_SHARE = 0.03
"""A frame is new if this share of its blocks have that ratio of energy to each kept frame."""
FAINT = 0.05
"""Energy under this share of a block's highest is too blurred to count."""
NOISE_RATIO = 1.15
LEAST_GAIN = 0.01
"""The mean log of the energy that a peak must add to the best so far, beyond noise."""
JUMP_COST = 0.1
"""Of moving one frame along the chain, as a share of the usual difference between neighbours."""
LONGEST_TRAIL = 6


class _Seen(NamedTuple):
    shot: Shot
    energy: np.ndarray
    """(octave, block)"""


class Selection:
    """It gives each frame that it keeps a position, which only orders it among the others."""

    def __init__(self) -> None:
        self._positions: list[float] = []
        self._chain: list[np.ndarray] = []
        self._nearest = 0
        """The kept frame that the hand is at."""
        self._left_by_front = False
        """Which end of the chain it was last at."""
        self._trail: list[_Seen] = []
        """What it has passed since. That looked like going back, but may have been going on."""
        self._peak: _Seen | None = None

    def remember(self, position: float, image: np.ndarray) -> None:
        """A frame that is kept already. They come in order of position."""
        self._positions.append(position)
        self._chain.append(_detail_of(image))

    def offer(self, shot: Shot) -> list[Shot]:
        """What is to be kept now. A peak is known only once a later frame is less sharp."""
        seen = _Seen(shot, _detail_of(shot.image))
        if not self._chain:
            return [self._insert(0, seen)]
        past_peak = self._peak and self._gain(seen) < 0.8 * self._gain(self._peak)
        kept = self.flush() if past_peak else []
        self._follow(seen)
        if self._differs(seen, self._chain):
            self._peak = None
            return kept + self._keep_new(seen)
        if self._gain(seen) > max(LEAST_GAIN, self._gain(self._peak) if self._peak else 0):
            self._peak = seen
        end = self._chain[0 if self._left_by_front else -1]
        passed = [end, *(earlier.energy for earlier in self._trail)]
        if len(self._trail) < LONGEST_TRAIL and self._differs(seen, passed):
            self._trail.append(seen)
        return kept

    def flush(self) -> list[Shot]:
        """The peak that waits, if there is one. It goes beside the frame that the hand is at."""
        peak, self._peak = self._peak, None
        if peak is None:
            return []
        to_peak, gaps = self._distances(peak)
        detours = [to_peak[0], *(to_peak[:-1] + to_peak[1:] - gaps), to_peak[-1]]
        if self._nearest in (0, len(self._chain) - 1):
            return [self._insert(self._nearest and len(self._chain), peak)]
        return [self._insert(min(self._nearest, self._nearest + 1, key=detours.__getitem__), peak)]

    def _follow(self, seen: _Seen) -> None:
        to_seen, gaps = self._distances(seen)
        jumps = abs(np.arange(len(to_seen)) - self._nearest) * JUMP_COST * np.median([*gaps, 0])
        self._arrive(int(np.argmin(to_seen + jumps)))

    def _arrive(self, index: int) -> None:
        self._nearest = index
        if index in (0, len(self._chain) - 1):
            self._left_by_front, self._trail = index < len(self._chain) - 1, []

    def _keep_new(self, seen: _Seen) -> list[Shot]:
        to_seen, gaps = self._distances(seen)
        for gap in self._nearest - 1, self._nearest:
            if 0 <= gap < len(gaps) and to_seen[gap : gap + 2].max() < gaps[gap]:
                return [self._insert(gap + 1, seen)]
        beyond = [*self._trail, seen]
        return [self._insert(0 if self._left_by_front else len(self._chain), one) for one in beyond]

    def _insert(self, place: int, seen: _Seen) -> Shot:
        positions = self._positions
        if not positions:
            position = 0.0
        elif place in (0, len(positions)):
            position = positions[-1] + 1 if place else positions[0] - 1
        else:
            position = (positions[place - 1] + positions[place]) / 2
        positions.insert(place, position)
        self._chain.insert(place, seen.energy)
        self._arrive(place)
        return replace(seen.shot, asked=position, position=position)

    def _distances(self, seen: _Seen) -> tuple[np.ndarray, np.ndarray]:
        """From a frame to each kept one, and between neighbours in the chain."""
        points = np.log(self._chain).reshape(len(self._chain), -1)
        to_seen = np.linalg.norm(points - np.log(seen.energy).ravel(), axis=1)
        return to_seen, np.linalg.norm(np.diff(points, axis=0), axis=1)

    def _gain(self, seen: _Seen) -> float:
        best = np.max(self._chain, axis=0)
        return float(np.log(seen.energy[0] / best[0] / NOISE_RATIO).clip(0).mean())

    def _differs(self, seen: _Seen, others: list[np.ndarray]) -> bool:
        floor = FAINT * np.max(self._chain, axis=0)
        ratios = ((seen.energy + floor) / (np.array(others) + floor))[:, :FINE_OCTAVES]
        changed = (abs(np.log(ratios)) > np.log(NEW_RATIO)).any(axis=1)
        return bool(changed.mean(axis=1).min() > NEW_SHARE)


def _detail_of(image: np.ndarray) -> np.ndarray:
    return detail(reduced(image, LARGEST_SIDE_PX), BLOCKS)
