"""The turn of a nearly symmetric part, such as a gear with a keyway.

Its teeth fit at many turns, and outweigh the one small feature that tells those apart. But a wrong
turn leaves that feature standing where the model has none. So the samples that miss the model by
the most are turned about the axis of symmetry, all the way round, to find where they fit.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.imaging.grids import square

LEAST_SWING = 0.5  # radians between two poses, from which they fix an axis
WORST_SAMPLES, WALL_SAMPLES = 300, 700
MOST_TURNS, CANDIDATES = 2400, 4
FEWEST_SAMPLES = 9
GAIN, MORE = 0.8, 1.1  # the most that a better turn leaves of the misfit, and of the misses' count


@dataclass(frozen=True)
class Envelope:
    """The highest and the lowest of a model's surface near each cell, so that a wall which stands a
    little to one side is no miss. Points are (..., 3): column, row and height."""

    highest: np.ndarray
    lowest: np.ndarray

    @classmethod
    def of(cls, heights: np.ndarray, reach: int, tolerance: float) -> "Envelope":
        around = square(reach)
        return cls(cv2.dilate(heights, around) + tolerance, cv2.erode(heights, around) - tolerance)

    def bounds(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns, rows = (
            np.rint(points[..., axis]).astype(np.intp).clip(0, side - 1)
            for axis, side in enumerate(self.highest.shape[::-1])
        )
        cells = rows * self.highest.shape[1] + columns
        return self.lowest.take(cells), self.highest.take(cells)

    def misses(self, points: np.ndarray) -> np.ndarray:
        lowest, highest = self.bounds(points)
        return np.maximum(points[..., 2] - highest, lowest - points[..., 2]).clip(0)

    def misfit(self, points: np.ndarray) -> np.ndarray:
        """Over the last axis of points. Fourth powers, so that one feature that is far off
        outweighs a wide face that is a little."""
        return np.square(np.square(self.misses(points), dtype=float)).sum(-1)

    def prefers(self, points: np.ndarray, before: np.ndarray) -> bool:
        """Whether points fit clearly better than before, and no more of them miss. Or else one
        deep pore could drag the part round, until it lay over a pocket."""
        count, earlier = (np.count_nonzero(self.misses(one)) for one in (points, before))
        return bool(count <= MORE * earlier and self.misfit(points) < GAIN * self.misfit(before))


def better_turns(
    model: Envelope, points: np.ndarray, rotation: np.ndarray, shift: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Motions, as a rotation and a shift, after which (n, 3) points may fit the model better.

    `rotation` and `shift` take the points to another pose that fits about as well. That gives the
    axis. Heights must be in the unit of the cells, unless the axis is upright.
    """
    misses, swing = model.misses(points), cv2.Rodrigues(np.asarray(rotation, float))[0].ravel()
    if np.count_nonzero(misses) < FEWEST_SAMPLES or np.linalg.norm(swing) < LEAST_SWING:
        return []
    axis = swing / np.linalg.norm(swing)
    centre = np.linalg.lstsq(np.eye(3) - rotation, shift, rcond=1e-3)[0]
    lowest, highest = model.bounds(points)
    by_walls = np.flatnonzero(highest - lowest > np.quantile((highest - lowest)[::7], 0.5) * 1.5)
    rng, weights = np.random.default_rng(0), misses.astype(float) ** 4
    walls = rng.permutation(by_walls)[:WALL_SAMPLES]
    # Drawn by their share of the misfit. The very worst could all lie where the model has the
    # feature, and those fit at any other tooth.
    worst = rng.choice(len(points), WORST_SAMPLES, p=weights / weights.sum())
    arms = points[np.r_[worst, walls]] - centre
    count = int(min(2 * np.pi * np.hypot(*arms[:, :2].T).max(), MOST_TURNS)) + 3
    turns = np.array([cv2.Rodrigues(axis * 2 * np.pi * n / count)[0] for n in range(count)])
    misfits = model.misfit((arms @ turns.swapaxes(1, 2) + centre).astype(np.float32))
    return [(turns[n], centre - turns[n] @ centre) for n in _dips(misfits, GAIN * misfits[0])]


def _dips(misfits: np.ndarray, most: float) -> list[int]:
    """The lowest few, each at the middle of its floor, which the envelope makes flat."""
    wrapped = np.r_[misfits[-2:], misfits, misfits[:2]]
    smooth, dips = np.convolve(wrapped, [1, 2, 3, 2, 1], "valid") / 9, []
    for _ in range(CANDIDATES):
        if not np.isfinite(smooth[dip := int(smooth.argmin())]) or misfits[dip] >= most:
            break
        dips.append(dip)
        smooth[np.arange(dip - 6, dip + 7) % len(smooth)] = np.inf
    return dips
