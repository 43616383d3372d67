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

from focusrange.processing.fusion.bands import STRIP_PIXELS, energy, expanded, grey, halved, split
from focusrange.processing.fusion.noise import Noise
from focusrange.processing.fusion.placing import Box
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import square
from focusrange.processing.imaging.threads import aside, threaded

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
        self._pending = aside(add_coarse, rest)

    def finish(self) -> np.ndarray:
        """float32 (channels, rows, columns). No frame can be added after this."""
        self._wait()
        rest = self._rest / self._weights[-1]
        for sums, weights in zip(self._sums[::-1], self._weights[::-1], strict=True):
            weights = cv2.resize(weights, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
            for plane, coarse in zip(sums, rest, strict=True):
                plane /= weights[: plane.shape[0], : plane.shape[1]]
                plane += expanded(coarse, plane.shape)
            rest = sums
        self._sums, self._weights, self._spans = [], [], []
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
            inner = tuple(
                slice(a.start - b.start, a.stop - b.start) for a, b in zip(own, outer, strict=True)
            )
            half, here = tuple(map(halved, inner)), tuple(map(halved, own))
            bands, rests = zip(*map(split, place((outer[0], outer[1]))), strict=True)
            weights = np.ascontiguousarray(energy(grey(bands, self._shares))[half])
            spans = (np.ascontiguousarray(span[here]) for span in (nearest, farthest))
            _weigh(weights, *spans, rules, box - (here[1].start, here[0].start) * 2)
            total[here] += weights
            large = cv2.resize(weights, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
            large = large[: own[0].stop - own[0].start, : own[1].stop - own[1].start]
            for channel, band in enumerate(bands):
                cv2.accumulateProduct(band[inner], large, sums[channel][own])
                rest[channel][here] = rests[channel][half]
            if level == len(self._sums) - 1:
                self._rest[:, *here] += weights * rest[:, *here]

        list((map if level else threaded)(add_box, boxes))
        return rest


def _box_of(planes: np.ndarray, box: Box) -> np.ndarray:
    return planes[:, box[0], box[1]]


@kernel
def _weigh(
    energies: np.ndarray,
    nearest: np.ndarray,
    farthest: np.ndarray,
    rules: np.ndarray,
    box: np.ndarray,
) -> None:
    """Turn energies into weights, in place. Outside the box, whose ends are exclusive, they are
    zero. Their scale keeps the sixteenth power within float32."""
    one = np.float32(1)
    focus, tolerance, softness, handicap = rules[0], rules[1], rules[2], rules[3]
    for row in range(len(energies)):
        values, near, far = energies[row], nearest[row], farthest[row]
        for n in range(len(values)):
            blur = min(abs(near[n] - focus), abs(far[n] - focus)) / tolerance
            score = min(one + np.sqrt(abs(values[n])) / softness, np.float32(HIGHEST_SCORE))
            score *= np.float32(0.03) * (one - handicap * blur * blur / (one + blur * blur))
            score *= score
            score *= score
            score *= score
            inside = (box[0] <= n) & (n < box[2]) & (box[1] <= row) & (row < box[3])
            values[n] = score * score if inside else np.float32(0)
