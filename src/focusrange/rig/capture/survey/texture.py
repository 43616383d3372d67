"""How much texture each block of a frame shows, on a scale that the exposure does not change."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from focusrange.processing.imaging.filters import laplacian_energy
from focusrange.processing.imaging.grids import shrink
from focusrange.processing.imaging.pictures import stretch

BLOCK = 16  # pixels
OCTAVES = 5
LEVELS = 0.0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.85  # of white, between which noise is pooled
CLIPPED = 0.98  # of white
SIGNIFICANT = 2.0  # times the noise


@dataclass(frozen=True)
class Octaves:
    """Of a float32 picture whose white is 1, as (octaves, rows, columns) of blocks."""

    amplitude: np.ndarray
    """The median, which takes no notice of an outline or of the rim of its blur."""
    level: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, grey: np.ndarray) -> "Octaves":
        shape, maps = _blocks(grey, BLOCK).shape[:2], []
        peaks = cv2.dilate(grey, np.ones((5, 5), np.uint8))
        for octave in range(OCTAVES):
            side = min(BLOCK // 2 if octave else BLOCK, *grey.shape)
            energy, level = (_medians(_blocks(one, side)) for one in (_band(grey), grey))
            highest = _blocks(peaks, side).max(2)
            maps.append([stretch(one, shape) for one in (np.sqrt(energy), level, highest)])
            grey, peaks = cv2.pyrDown(grey), shrink(cv2.dilate(peaks, None), 2)
        return cls(*np.stack(maps, 1))


class NoiseCurve:
    """The amplitude that noise alone gives each octave, at each level."""

    def __init__(self, pairs: Sequence[tuple[np.ndarray, np.ndarray]], least: float) -> None:
        """Each pair is one view, exposed twice alike. `least` is the noise of rounding."""
        seen = [Octaves.of(first) for first, _ in pairs]
        level = np.stack([octaves.level[0] for octaves in seen])
        fair = np.stack([octaves.highest < CLIPPED for octaves in seen], 1) & (level > 0)
        changes = ((first - second) * np.float32(0.5**0.5) for first, second in pairs)
        noise = np.stack([Octaves.of(change).amplitude for change in changes], 1) + least
        points = [
            (np.median(level[own]), np.median(noise[0][own]))
            for low, high in pairwise(LEVELS)
            if (own := fair[0] & (low < level) & (level <= high)).any()
        ]
        self._levels, self._finest = np.transpose(points or [(1.0, least)])
        shares = zip(noise / noise[0], fair, strict=True)
        self._shares = np.array([np.median(one[own] if own.any() else one) for one, own in shares])
        """Of each octave, against the finest."""

    def at(self, level: np.ndarray) -> np.ndarray:
        """Above the levels that were seen, it is taken to grow as shot noise does."""
        growth = np.sqrt(np.maximum(level / max(self._levels[-1], 0.01), 1))
        return np.interp(level, self._levels, self._finest) * growth * self._shares[:, None, None]


def contrast(exposures: Sequence[Octaves], noise: NoiseCurve) -> np.ndarray:
    """(octaves, rows, columns), as a share of the level. It is 0 where it is lost in the noise.

    Each block is read in the last of the rising `exposures` that does not clip it.
    """
    found = np.zeros(exposures[0].level.shape)
    for index, octaves in enumerate(exposures):
        floor = noise.at(octaves.level)
        signal = np.sqrt(np.maximum(octaves.amplitude**2 - (SIGNIFICANT * floor) ** 2, 0))
        fair = (octaves.highest < CLIPPED) | (index == 0)
        found[fair] = (signal / np.maximum(octaves.level, 0.004))[fair]
    return found


def _band(grey: np.ndarray) -> np.ndarray:
    """Twice the Laplacian, so that the smooth flank of a blur leaves nothing."""
    return laplacian_energy(cv2.Laplacian(grey, -1), 1.1)


def _medians(blocks: np.ndarray) -> np.ndarray:
    """Sorting is four times as fast as `np.median` on rows that are so short."""
    return np.sort(blocks)[..., blocks.shape[-1] // 2]


def _blocks(image: np.ndarray, side: int) -> np.ndarray:
    """(rows, columns, pixels). They are spread to reach both edges of the picture."""
    rows, columns = (
        np.linspace(0, length - side, max(round(length / side), 1)).astype(int)[:, None]
        + np.arange(side)
        for length in image.shape
    )
    blocks = image[rows.ravel()].take(columns, 1).reshape(len(rows), side, len(columns), side)
    return blocks.swapaxes(1, 2).reshape(len(rows), len(columns), -1)
