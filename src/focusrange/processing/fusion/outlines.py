"""What happens beside a step in depth, in the frame that has the far surface sharp.

The near surface is blurred there. It veils the far one as far as its blur reaches, and the far
one shows through its rim by as much. So the cut is spoilt on the far side of an outline, and the
blend on the near side.
"""

import math

import cv2
import numpy as np

from focusrange.processing.imaging.grids import blurred, nearest_inside, square
from focusrange.processing.imaging.pictures import stretch

LEAST_STEP_PX = 2.0  # of blur
MOST_PIXELS = 700_000  # of the grid on which the two sides are drawn
BEYOND_PX = 14  # the near surface's frame is looked at this far past an outline
SPREAD_PX = 4  # how far the blend's own bands carry detail across an outline
# Each of these three is where a sign of show-through begins. At twice the figure it is sure.
TRUE_OUTLINE = 0.17  # the outline's amplitude in the near surface's frame, over the blend's
FAINTER = 0.5  # the far surface's amplitude in the open, over that of what shows through
PLAINER = 1.5  # the far surface's amplitude, over the near one's


def without_backdrop(depth: np.ndarray, farthest_focus: float) -> np.ndarray:
    """A blank backdrop lies at the far end. It is clear of halos where its neighbours are sharp,
    so it takes their depth."""
    every = math.ceil(math.sqrt(depth.size / MOST_PIXELS))
    blank = depth >= farthest_focus - 1e-3
    solid = ~cv2.dilate(blank.view(np.uint8), square(every - 1)).view(bool)[::every, ::every]
    if not (blank.any() and solid.any()):
        return depth
    filled = depth[::every, ::every].take(nearest_inside(solid)[0])
    return np.where(blank, stretch(filled, depth.shape), depth)


def find_outlines(depth: np.ndarray) -> "Outlines | None":
    """None where the depth, in pixels of blur, has no step."""
    every = max(2, math.ceil(math.sqrt(depth.size / MOST_PIXELS)))
    coarse = depth[::every, ::every].copy()
    rise = cv2.dilate(coarse, square(1)) - coarse
    steps = rise > LEAST_STEP_PX * every / 2
    return Outlines(depth, coarse, every, rise, steps) if steps.any() else None


class Outlines:
    """The two sides of every step. They are drawn on a coarse grid, and given at full size."""

    def __init__(
        self, depth: np.ndarray, coarse: np.ndarray, every: int, rise: np.ndarray, steps: np.ndarray
    ) -> None:
        self.widened = cv2.erode(depth, square(BEYOND_PX))
        """The depth with each near surface reaching past its outline."""
        self._depth, self._every = depth, every
        self._source, distance = nearest_inside(steps)
        distance *= every
        height, foot = rise.take(self._source), coarse.take(self._source)
        self._halfway = foot + height / 2
        far = coarse > self._halfway
        beside = (distance > SPREAD_PX) & (distance < height + 2 * SPREAD_PX)
        self._sides = far & beside, ~far & beside
        self._veiled = blurred((far & (distance < coarse - foot + every)).astype(np.float32), 0.6)
        self._showing = np.clip((height - distance) / SPREAD_PX + 1, 0, 1)

    def veiled(self, rows: slice) -> np.ndarray:
        """1 on the far side of a step, as far as the near surface's blur reaches."""
        return self._enlarged(self._veiled, rows)

    def showing(self, rows: slice) -> np.ndarray | None:
        """From 0 to 1: where the blend shows a far surface through a near one's rim, as
        `find_show_through` found it. None if that is nowhere in these rows."""
        share = self._enlarged(self._showing, rows)
        if not cv2.countNonZero(share):
            return None
        return share * (self._depth[rows] < self._enlarged(self._halfway, rows))

    def find_show_through(
        self, own: np.ndarray, best: np.ndarray, change: np.ndarray, edges: np.ndarray, noise: float
    ) -> None:
        """From the finest band's amplitudes: in the cut, in the blend, in their difference, and in
        the cut along `widened`.

        A true outline is sharp in the near surface's frame. A mistaken one is not, nor is one of a
        sweep that runs the other way. And what shows through is fainter than it is in the open.
        """
        size, tiny = self._source.shape[::-1], np.float32(1e-3 * noise)
        own, best, change, edges = (
            cv2.resize(blurred(one, 1.2), size) for one in (own, best, change, edges)
        )
        behind, front = (
            (blurred(own * side, 4) / (blurred(side, 4) + 1e-3)).take(self._source)
            for side in (side.astype(np.float32) for side in self._sides)
        )
        edges = np.sqrt(np.maximum(edges**2 - np.float32(noise**2), 0))
        signs = (
            (edges / (best + tiny)).take(self._source) / TRUE_OUTLINE,
            behind / (change + tiny) / FAINTER,
            behind / (front + np.float32(noise)) / PLAINER,
        )
        for sign in signs:
            self._showing *= np.clip(sign - 1, 0, 1)
        self._showing = blurred(self._showing, 1)

    def _enlarged(self, coarse: np.ndarray, rows: slice) -> np.ndarray:
        top = max(rows.start // self._every - 1, 0)
        part = coarse[top : rows.stop // self._every + 2]
        large = cv2.resize(part, None, fx=self._every, fy=self._every)
        start = rows.start - top * self._every
        return large[start : start + rows.stop - rows.start, : self._depth.shape[1]]
