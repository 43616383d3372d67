"""The blend: in each band and place, the detail of the frames that have most of it.

A frame's weight is (amplitude + SOFTNESS × noise) ** 16. So frames whose detail differs by noise
alone are averaged, and one that has clearly more takes all. The depth map only breaks ties: a frame
far from it loses a fifth of that sum. Frames are added one at a time, and none is kept.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future

import cv2
import numpy as np

from focusrange.processing.fusion.bands import energy, expanded, grey, split, strips
from focusrange.processing.fusion.tune import T
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import square
from focusrange.processing.imaging.threads import aside, threaded

MARGIN = 8  # rows around a strip, that its bands and their energy draw on

Rows = Callable[[slice], np.ndarray]
"""Gives some rows of a frame, as float32 (channels, rows, columns)."""


class Blend:
    def __init__(
        self, depth: np.ndarray, channels: int, shares: tuple[float, ...], noise: Sequence[float]
    ) -> None:
        """`depth` is in pixels of blur. `shares` make grey of the channels, and `noise` has a
        standard deviation for each level."""
        self._shares, self._noise = shares, noise
        self._sums, self._weights, self._spans = [], [], []
        nearest = farthest = depth
        for _ in noise:
            self._sums.append(np.zeros((channels, *nearest.shape), np.float32))
            nearest = cv2.erode(nearest, square(1))[::2, ::2].copy()
            farthest = cv2.dilate(farthest, square(1))[::2, ::2].copy()
            self._spans.append((nearest, farthest))
            self._weights.append(np.zeros_like(nearest))
        self._rest = np.zeros((channels, *nearest.shape), np.float32)
        self._pending: Future[None] | None = None

    def add(self, rows: Rows, focus: float, seen: np.ndarray) -> None:
        """`focus` is on the depth's scale, and `seen` is the frame's valid box."""
        rest = self._add_level(0, rows, focus, seen)

        def add_coarse(rest: np.ndarray) -> None:
            for level in range(1, len(self._sums)):
                rest = self._add_level(level, lambda some, r=rest: r[:, some], focus, seen)

        self._wait()
        self._pending = aside(add_coarse, rest)

    def finish(self) -> np.ndarray:
        """float32 (channels, rows, columns). It takes the place of the sums."""
        self._wait()
        rest = self._rest / self._weights[-1]
        for sums, weights in zip(self._sums[::-1], self._weights[::-1], strict=True):
            weights = cv2.resize(weights, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
            for plane, coarse in zip(sums, rest, strict=True):
                plane /= weights[: plane.shape[0], : plane.shape[1]]
                plane += expanded(coarse, plane.shape)
            rest = sums
        return rest

    def _wait(self) -> None:
        if self._pending:
            self._pending.result()

    def _add_level(self, level: int, rows: Rows, focus: float, seen: np.ndarray) -> np.ndarray:
        """Add a frame's band, and return the rest of it on the next coarser grid."""
        sums, total, (nearest, farthest) = (
            self._sums[level],
            self._weights[level],
            self._spans[level],
        )
        rest = np.empty((len(sums), *total.shape), np.float32)
        scale = 2 << level
        box = np.concatenate(
            [np.where(seen[:2] > 0, seen[:2] // scale + 1, 0), seen[2:] // scale + 1]
        )
        box[2:] -= seen[2:] < np.array(self._sums[0].shape[:0:-1]) - 1

        def add_strip(strip: tuple[slice, slice]) -> None:
            outer, own = strip
            bands, rests = zip(*map(split, rows(outer)), strict=True)
            top, half = outer.start + own.start, slice(own.start // 2, (own.stop + 1) // 2)
            here = slice(top // 2, top // 2 + half.stop - half.start)
            weights = energy(grey(bands, self._shares))[half]
            _weigh(
                weights,
                nearest[here],
                farthest[here],
                np.float32(focus),
                np.float32(T.rho * 2**level),
                np.float32((T.c1 if level else T.c) * self._noise[level]),
                np.float32(T.h),
                box - (0, here.start, 0, here.start),
            )
            total[here] += weights
            large = cv2.resize(weights, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
            large = large[: own.stop - own.start, : sums.shape[2]]
            for channel, band in enumerate(bands):
                cv2.accumulateProduct(band[own], large, sums[channel, top : top + len(large)])
                rest[channel, here] = rests[channel][half]
            if level == len(self._sums) - 1:
                self._rest[:, here] += weights * rest[:, here]

        parts = strips(*sums.shape[1:], MARGIN)
        list((map if level else threaded)(add_strip, parts))
        return rest


@kernel
def _weigh(
    energies: np.ndarray,
    nearest: np.ndarray,
    farthest: np.ndarray,
    focus: float,
    tolerance: float,
    softness: float,
    handicap: float,
    box: np.ndarray,
) -> None:
    """Turn energies into weights, in place. Outside the box, whose ends are exclusive, they are
    next to nothing. Their scale keeps the sixteenth power within float32."""
    one = np.float32(1)
    for row in range(len(energies)):
        values, near, far = energies[row], nearest[row], farthest[row]
        for n in range(len(values)):
            blur = min(abs(near[n] - focus), abs(far[n] - focus)) / tolerance
            score = min(one + np.sqrt(abs(values[n])) / softness, np.float32(400))
            score *= np.float32(0.1) * (one - handicap * blur * blur / (one + blur * blur))
            score *= score
            score *= score
            score *= score
            inside = (box[0] <= n) & (n < box[2]) & (box[1] <= row) & (row < box[3])
            values[n] = score * score if inside else np.float32(1e-26)
