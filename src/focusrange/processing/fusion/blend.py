"""The blend: in each band and place, the detail of the frames that have most of it.

A frame's weight is (amplitude + SOFTNESS × noise) ** 16. So frames whose detail differs by noise
alone are averaged, and one that has clearly more takes all. The depth map only breaks ties: a frame
far from it loses a little of that sum. Frames are added one at a time, and none is kept.
"""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import cv2
import numpy as np

from focusrange.processing.fusion.bands import (
    STRIP_PIXELS,
    expanded,
    halved,
    split_each,
    strips,
)
from focusrange.processing.fusion.energy import mixed_energy
from focusrange.processing.fusion.noise import Noise
from focusrange.processing.fusion.placing import Box
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import enlarge, square
from focusrange.processing.imaging.threads import submit, threaded

# Each of these two is for level 0, level 1, and all coarser ones. Noise is worth averaging away
# only in the finest band, and halos lie in the coarse ones.
SOFTNESS = 3.8, 0.2, 0.2  # times the noise
HANDICAP = 0.1, 0.1, 0.25  # the share of its score that a frame far from the depth loses
TOLERANCE_PX = 1.3  # the blur at which it loses half of that, for each pixel of a band's width
HIGHEST_SCORE = 1000  # its sixteenth power must fit in float32
MARGIN = 8  # pixels around a box, that its bands and their energy draw on

Place = Callable[[Box], np.ndarray]
"""Gives a box of a frame, as float32 (channels, rows, columns)."""


class Blend:
    def __init__(
        self, depth: np.ndarray, channels: int, shares: tuple[float, ...], noise: Noise
    ) -> None:
        """`depth` is in pixels of blur, and `shares` make grey of the channels."""
        self._shares, self._noise = shares, noise
        self._sums, self._weights, self._spans = [], [], []
        nearest = farthest = depth
        for _ in noise.bands:
            self._sums.append(np.zeros((channels, *nearest.shape), np.float32))
            nearest = cv2.erode(nearest, square(1))[::2, ::2].copy()
            farthest = cv2.dilate(farthest, square(1))[::2, ::2].copy()
            self._spans.append((nearest, farthest))
            self._weights.append(np.full_like(nearest, 1e-32))
        self._rest = np.zeros((channels, *nearest.shape), np.float32)
        self._pending: Future[None] | None = None

    def add(
        self,
        place: Place,
        boxes: list[Box],
        rest: np.ndarray | None,
        focus: float,
        seen: np.ndarray,
    ) -> None:
        """Add a frame's finest band in some boxes, and all of its other bands.

        `rest` is the frame on the next coarser grid, where the boxes do not cover it. `focus` is
        on the depth's scale, and `seen` is the frame's valid box.
        """
        rest = self._add_level(0, place, boxes, rest, focus, seen)

        def add_coarse(rest: np.ndarray) -> None:
            for level in range(1, len(self._sums)):
                rows, columns = rest.shape[1:]
                step = MARGIN * -(-STRIP_PIXELS // (MARGIN * columns))
                boxes = [
                    np.s_[top : min(top + step, rows), 0:columns] for top in range(0, rows, step)
                ]
                rest = self._add_level(level, partial(_box_of, rest), boxes, None, focus, seen)

        self._wait()
        self._pending = submit(add_coarse, rest)

    def finish(self) -> np.ndarray:
        """float32 (channels, rows, columns). No frame can be added after this."""
        self._wait()
        rest, self._spans = self._rest / self._weights[-1], []
        while self._sums:
            sums = self._sums.pop()
            collapse = partial(_collapse, sums, self._weights.pop(), rest)
            list(threaded(collapse, strips(sums.shape[1], sums.shape[2], MARGIN)))
            rest = sums
        return rest

    def _wait(self) -> None:
        if self._pending:
            self._pending.result()

    def _add_level(
        self,
        level: int,
        place: Place,
        boxes: list[Box],
        rest: np.ndarray | None,
        focus: float,
        seen: np.ndarray,
    ) -> np.ndarray:
        """Add a frame's band, and return the rest of it on the next coarser grid."""
        sums, total, (nearest, farthest) = (
            self._sums[level],
            self._weights[level],
            self._spans[level],
        )
        rest = np.empty((len(sums), *total.shape), np.float32) if rest is None else rest
        scale = 2 << level
        box = np.concatenate(
            [np.where(seen[:2] > 0, seen[:2] // scale + 1, 0), seen[2:] // scale + 1]
        )
        box[2:] -= seen[2:] < np.array(self._sums[0].shape[:0:-1]) - 1

        kind, least = min(level, 2), self._noise.span / (2 * HIGHEST_SCORE)
        softness = max(SOFTNESS[kind] * self._noise.bands[level], least)
        rules = np.array([focus, TOLERANCE_PX * 2**level, softness, HANDICAP[kind]], np.float32)

        def add_box(own: Box) -> None:
            outer = tuple(
                slice(max(part.start - MARGIN, 0), min(part.stop + MARGIN, side))
                for part, side in zip(own, sums.shape[1:], strict=True)
            )
            bands, rests = split_each(place((outer[0], outer[1])))
            energies = mixed_energy(bands, self._shares)
            part = (
                outer[0].start,
                outer[1].start,
                own[0].start,
                own[0].stop,
                own[1].start,
                own[1].stop,
            )
            _add(bands, rests, energies, part, nearest, farthest, rules, box, sums, total, rest)
            if level == len(self._sums) - 1:
                here = tuple(map(halved, own))
                weights = energies[(own[0].start - outer[0].start) // 2 :][: len(total[here])]
                self._rest[:, *here] += weights * rest[:, *here]

        list((map if level else threaded)(add_box, boxes))
        return rest


def _collapse(
    sums: np.ndarray, weights: np.ndarray, rest: np.ndarray, strip: tuple[slice, slice]
) -> None:
    """Turn a strip of a level's sums into the picture on its grid, in place."""
    rows, own = strip
    planes = sums[:, rows]
    large = enlarge(weights[halved(rows)], 2, planes.shape[1:])[own]
    for plane, coarse in zip(planes, rest, strict=True):
        plane[own] /= large
        plane[own] += expanded(coarse[halved(rows)], plane.shape)[own]


def _box_of(planes: np.ndarray, box: Box) -> np.ndarray:
    return planes[:, box[0], box[1]]


@kernel
def _add(
    bands: np.ndarray,
    rests: np.ndarray,
    energies: np.ndarray,
    part: tuple[int, int, int, int, int, int],
    nearest: np.ndarray,
    farthest: np.ndarray,
    rules: np.ndarray,
    box: np.ndarray,
    sums: np.ndarray,
    total: np.ndarray,
    rest: np.ndarray,
) -> None:
    """Turn energies into weights, in place, and add to `sums` and `total`. Copy `rests` to `rest`.

    `part` is the row and column at which the bands start, and the rows and columns to add. Weights
    are zero outside `box`, which is on the coarser grid and whose ends are exclusive. Their scale
    keeps the sixteenth power within float32.
    """
    row0, column0, top, bottom, left, right = part
    one, count = np.float32(1), (right - left + 1) // 2
    focus, tolerance, softness, handicap = rules[0], rules[1], rules[2], rules[3]
    wide, there, here = np.empty(2 * count, np.float32), left // 2, (left - column0) // 2
    for row in range(top // 2, (bottom + 1) // 2):
        own = row - row0 // 2
        first, stop = box[0] - there, box[2] - there if box[1] <= row < box[3] else -count
        for n in range(count):
            x, at = np.uint64(there + n), np.uint64(here + n)
            blur = min(abs(nearest[row, x] - focus), abs(farthest[row, x] - focus)) / tolerance
            score = min(one + np.sqrt(abs(energies[own, at])) / softness, np.float32(HIGHEST_SCORE))
            score *= np.float32(0.03) * (one - handicap * blur * blur / (one + blur * blur))
            score *= score
            score *= score
            score *= score
            energies[own, at] = score * score if (first <= n) & (n < stop) else np.float32(0)
        for n in range(count):
            weight = energies[own, np.uint64(here + n)]
            total[row, np.uint64(there + n)] += weight
            wide[2 * n], wide[2 * n + 1] = weight, weight
        for channel in range(len(sums)):
            for n in range(count):
                rest[channel, row, np.uint64(there + n)] = rests[channel, own, np.uint64(here + n)]
            for y in range(2 * row, min(2 * row + 2, bottom)):
                for n in range(right - left):
                    band = bands[channel, y - row0, np.uint64(left - column0 + n)]
                    sums[channel, y, np.uint64(left + n)] += wide[n] * band
