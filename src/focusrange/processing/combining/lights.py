"""Frames under several lights, as one without their glare.

A surface's own texture stays where it is, whatever lights it. A glint or a lamp's mirror image
moves with the light, and only ever adds to it. So each place takes the darkest of the lights, once
these are matched in brightness. Of four lights or more, one may be outvoted as a shadow.

The darkest is chosen by a pixel's neighbourhood, and by its own value only at a glint. The least of
several values is quieter than any one of them, but only where the lights agree. The stack's noise
would then be underrated on a shaded flank, where it would pass for texture and give a depth.

A mirror image that several lights share, or its faint rim, may be left. It comes into focus at a
depth where there is no surface, so `glare` tells where a frame's detail is mostly of that kind.
"""

from collections.abc import Sequence
from threading import Lock

import cv2
import numpy as np

from focusrange.processing.combining.samples import CLIPPED
from focusrange.processing.fusion.bands import strips
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.grids import blurred, shrink, square

AROUND_PX = 2.0  # σ of the neighbourhood by which lights are compared
GLINT = 4.5  # times the usual excess over a darker light: noise seldom passes this
CELL = 4  # pixels
MARGIN_PX = 2 * CELL  # of a strip: as far as its filters reach
CLIPPED_DB = 200  # stands for a cell that clips under every light
MOVING = 6.0  # times the energy of the detail that is kept
STANDS_OUT = 9.0  # times the frame's usual energy of what moves
LIKENESS = 0.4  # the correlation from which the kept detail is a trace of what moves
ALIKE = 1.5  # the ratio of brightness within which lights keep their bit depth
IN_FOCUS_DB = 6  # under the sharpest that glare gets within REACH_CELLS
REACH_CELLS = 6
SHADOW = 0.15  # a light that is darker by this share begins to count as a shadow


class LightMixer:
    def __init__(self, samples: Sequence[np.ndarray], whites: Sequence[int]) -> None:
        """`samples` are the same pixels under each light."""
        self._clipped = [CLIPPED * white for white in whites]
        lights = [*zip(samples, self._clipped, strict=True)]
        gains = np.array([_gain(*light, *lights[0]) for light in lights])
        # None is scaled past white, so lights of unlike brightness need all of 16 bits.
        self._type = samples[0].dtype if gains.max() < ALIKE * gains.min() else np.dtype(np.uint16)
        self._white = np.float32(max(whites) if self._type == samples[0].dtype else 2**16 - 1)
        self._gains = (gains * self._white / max(gains * whites)).astype(np.float32)
        self._kept: dict[int, np.ndarray] = {}
        """On each frame's cells, in dB: the detail that moves, where a trace of it was kept."""
        self._sharpest, self._lock = np.zeros(1, np.uint8), Lock()
        """The most detail that moves, in any frame."""

    def mixed(self, index: int, frames: Sequence[np.ndarray]) -> np.ndarray:
        """By strips, since the work on a whole frame would take thirty times its memory."""
        mixed, cells = np.empty(frames[0].shape, self._type), []
        for rows, own in strips(len(mixed), mixed.shape[1], MARGIN_PX):
            steady, moving = self._parted([frame[rows] for frame in frames])
            mixed[rows][own] = np.rint(steady[own])
            cells.append(self._energies(to_grey(steady), to_grey(moving), own))
        self._note_glare(index, *np.hstack(cells))
        return mixed

    def glare(self, index: int) -> np.ndarray:
        """uint8, on cells of a frame: 1 where it kept glare that is about at its sharpest, or that
        clips under every light. All the frames have been read by then."""
        own, sharpest = self._kept[index], cv2.dilate(self._sharpest, square(REACH_CELLS))
        sharp = (own > 0) & (own + IN_FOCUS_DB >= sharpest)
        clipped = cv2.dilate((own == CLIPPED_DB).view(np.uint8), square(2))
        return cv2.dilate(sharp.view(np.uint8) | clipped, square(1))

    def _parted(self, frames: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """float32: the light that stays, and the most that any lamp adds to it."""
        darkest: list[np.ndarray] = []
        brightest, steady = (np.zeros(frames[0].shape, np.float32) for _ in range(2))
        lowest_around = np.full_like(steady, np.inf)
        for frame, gain, clipped in zip(frames, self._gains, self._clipped, strict=True):
            light = frame * gain
            light[frame >= clipped] = self._white  # it is not dark for having been scaled down
            np.maximum(brightest, light, out=brightest)
            around = blurred(light, AROUND_PX)
            cv2.copyTo(light, (around < lowest_around).view(np.uint8), steady)
            np.minimum(lowest_around, around, out=lowest_around)
            for rank, kept in enumerate(darkest):
                darkest[rank], light = np.minimum(kept, light), np.maximum(kept, light)
            darkest = [*darkest, light][:3]
        excess = steady - darkest[0]
        sampled = excess[::CELL, ::CELL]
        glints = excess > GLINT * np.median(sampled[sampled > 0] if sampled.any() else 0)
        cv2.copyTo(darkest[0], glints.view(np.uint8), steady)
        if len(frames) > 3:
            steady += _shadow(*darkest) * (darkest[1] - steady)
        return steady, brightest - steady

    def _energies(self, steady: np.ndarray, moving: np.ndarray, rows: slice) -> np.ndarray:
        """On the cells of some rows: that of each one's detail, their product, and what clips."""
        own, other = (cv2.Laplacian(blurred(one, 1), -1)[rows] for one in (steady, moving))
        clipped = (steady[rows] >= CLIPPED * self._white).astype(np.float32)
        return np.stack([shrink(one, CELL) for one in (own**2, other**2, own * other, clipped)])

    def _note_glare(self, index: int, *energies: np.ndarray) -> None:
        kept, lost, both = (blurred(one, 1) for one in energies[:3])
        prevails = (lost > MOVING * kept) & (lost > STANDS_OUT * np.median(lost))
        energy = (21 + 10 * np.log10(lost + 0.01)).astype(np.uint8)  # from 1 up, as 0 is none
        with self._lock:
            self._sharpest = np.maximum(self._sharpest, energy)
        energy *= prevails & (both**2 > LIKENESS**2 * kept * lost)
        energy[energies[3] > 0.5] = CLIPPED_DB
        self._kept[index] = energy


def _gain(pixels: np.ndarray, clipped: float, first: np.ndarray, first_clipped: float) -> float:
    """What brings most places to the brightness that they have under the first light."""
    fair = (pixels > 0) & (pixels < clipped) & (first > 0) & (first < first_clipped)
    return float(np.median(first[fair] / pixels[fair])) if fair.any() else 1.0


def _shadow(darkest: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far the second darkest agrees with the third, far above the darkest."""
    low, middle, high = (blurred(one, AROUND_PX) for one in (darkest, second, third))
    gap = (middle - low - 2 * (high - middle)) / (middle + 1)
    return np.clip(gap / SHADOW - 1, 0, 1)
