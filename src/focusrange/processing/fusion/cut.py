"""The cut: each pixel from the one frame that the depth map names."""

from itertools import pairwise

import cv2
import numpy as np

from focusrange.processing.fusion.outlines import BEYOND_PX
from focusrange.processing.fusion.placing import Box
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import square

FAR = 1e30
TALL, WIDE = 8, 32  # a block of pixels, which is passed over if its depths rule a frame out


class Cut:
    """Depth and focus are in pixels of blur. The maps are float32, at the frames' size."""

    def __init__(
        self,
        depth: np.ndarray,
        channels: int,
        focus: dict[int, float],
        has_outlines: bool,
        green: int,
    ) -> None:
        """With outlines, the channel `green` is cut a second time, as `widened`, with each near
        surface reaching past its outline."""
        widened = cv2.erode(depth, square(BEYOND_PX)) if has_outlines else None
        self.planes = np.zeros((channels, *depth.shape), np.float32)
        self.blur = np.full(depth.shape, -1, np.float32)
        """The radius of each pixel's blur in its frame, or -1 where that frame did not see it."""
        self.widened = np.zeros(depth.shape, np.float32)
        self._depth, self._widened, self._green, self._focus = depth, widened, green, focus
        self._ranges = [_ranges(one) for one in (depth, widened) if one is not None]
        order = sorted(focus, key=focus.__getitem__)
        halfway = [(focus[near] + focus[far]) / 2 for near, far in pairwise(order)]
        self._sharp_between = dict(zip(order, pairwise([-FAR, *halfway, FAR]), strict=True))

    def add(self, index: int, planes: np.ndarray, box: Box, seen: np.ndarray) -> None:
        """Take what is sharp in a box of a frame. `seen` is its valid box."""
        rows, columns = box
        left, top = max(seen[0], columns.start), max(seen[1], rows.start)
        right, bottom = min(seen[2] + 1, columns.stop), min(seen[3] + 1, rows.stop)
        if top >= bottom or left >= right:
            return
        part = rows.start, columns.start, int(top), int(bottom), int(left), int(right)
        rules = np.array([*self._sharp_between[index], self._focus[index]], np.float32)
        _take(planes, part, self._depth, self._ranges[0], rules, self.planes, self.blur, True)
        if self._widened is not None:
            green = planes[self._green, None]
            _take(
                green,
                part,
                self._widened,
                self._ranges[1],
                rules,
                self.widened[None],
                self.blur,
                False,
            )

    def finish(self) -> None:
        """Free what only `add` needs."""
        self._widened, self._ranges = None, []


def _ranges(depth: np.ndarray) -> np.ndarray:
    """(2, rows, columns): the least and the greatest depth in each block."""
    tops, lefts = range(0, len(depth), TALL), np.arange(0, depth.shape[1], WIDE)
    return np.stack(
        [
            most.reduceat([most.reduce(depth[top : top + TALL]) for top in tops], lefts, 1)
            for most in (np.minimum, np.maximum)
        ]
    )


@kernel
def _take(
    planes: np.ndarray,
    part: tuple[int, int, int, int, int, int],
    depth: np.ndarray,
    ranges: np.ndarray,
    rules: np.ndarray,
    cut: np.ndarray,
    blur: np.ndarray,
    with_blur: bool,
) -> None:
    """Copy the pixels whose depth lies between the first two rules. The third is the focus.
    `part` is the row and column at which the planes start, and the rows and columns to look at."""
    row0, column0, top, bottom, left, right = part
    near, far, focus = rules[0], rules[1], rules[2]
    for row in range(top, bottom):
        for block in range(left // WIDE, (right - 1) // WIDE + 1):
            if ranges[0, row // TALL, block] > far or ranges[1, row // TALL, block] < near:
                continue
            start, stop = max(block * WIDE, left), min((block + 1) * WIDE, right)
            for channel in range(len(cut)):
                for n in range(stop - start):
                    x = np.uint64(start + n)
                    if near <= depth[row, x] <= far:
                        cut[channel, row, x] = planes[channel, row - row0, x - np.uint64(column0)]
            for n in range(stop - start if with_blur else 0):
                x = np.uint64(start + n)
                if near <= depth[row, x] <= far:
                    blur[row, x] = abs(depth[row, x] - focus)
