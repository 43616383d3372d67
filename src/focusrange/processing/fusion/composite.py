"""The composite: each pixel from the one frame that the depth map names."""

from collections.abc import Callable
from itertools import pairwise
from typing import Annotated

import cv2
import numpy as np

from focusrange.processing.fusion.parameters import FUSION
from focusrange.processing.imaging.compiled import Map, Maps, kernel, scratch
from focusrange.processing.imaging.grids import square
from focusrange.processing.imaging.labels import Slices, grown

FAR = 1e30
BLUR_STEPS = 254.0
RUN = 64  # pixels along a row, which are passed over if none is sharp

Seen = Annotated[np.ndarray, np.uint8, 2]
Take = Callable[[int, np.ndarray, np.ndarray, Slices, Slices], None]
"""Takes what is sharp in a box of a frame, from the frame's index, its valid box, its planes, the
box that those hold, and that box itself."""


class Composite:
    """Depth and focus are in pixels of blur. The maps are at the frames' size."""

    def __init__(
        self, depth: np.ndarray, channels: int, focus: dict[int, float], green: int | None
    ) -> None:
        """The channel `green` is taken a second time, as `widened`, with each near surface reaching
        past its outline."""
        self.planes = np.zeros((channels, *depth.shape), np.float32)
        self.seen = np.zeros(depth.shape, np.uint8)
        """0 where the pixel's frame did not see it, and else 1 plus its blur's radius there, in
        BLUR_STEPS to a pixel and up to one pixel."""
        self.widened = np.zeros(depth.shape, np.float32)
        self._depth, self._green = depth, green
        order = sorted(focus, key=focus.__getitem__)
        halfway = [(focus[near] + focus[far]) / 2 for near, far in pairwise(order)]
        ranges = zip(order, pairwise([-FAR, *halfway, FAR]), strict=True)
        self._sharp = {index: (near, far, focus[index]) for index, (near, far) in ranges}

    def block(self, block: Slices) -> Take:
        """For the boxes of one block. Each frame may give each pixel once."""
        around = grown(block, FUSION.beyond, self._depth.shape)
        depth = self._depth[around]
        nearest = None if self._green is None else cv2.erode(depth, square(FUSION.beyond))

        def take(
            index: int, seen: np.ndarray, planes: np.ndarray, outer: Slices, box: Slices
        ) -> None:
            (rows, columns), (left, top, right, bottom) = box, seen.tolist()
            down = max(top, rows.start), min(bottom + 1, rows.stop)
            part = *down, max(left, columns.start), min(right + 1, columns.stop)
            given = (outer[0].start, outer[1].start), part, self._sharp[index]
            _take(planes, *given, self._depth, (0, 0), self.planes, self.seen)
            if nearest is not None:
                green, corner = planes[self._green, None], (around[0].start, around[1].start)
                _take(green, *given, nearest, corner, self.widened[None], self.seen[:0])

        return take


@kernel
def _take(
    planes: Maps,
    corner: tuple[int, int],
    part: tuple[int, int, int, int],
    sharp: tuple[float, float, float],
    depth: Map,
    depth_corner: tuple[int, int],
    composite: Maps,
    seen: Seen,
) -> None:
    """Add the pixels of `part` whose depth lies between the first two of `sharp`. The third is the
    focus. The planes and the depth start at their corners, and `seen` may be empty."""
    (top, bottom, left, right), (near, far, focus) = part, sharp
    taken = scratch(RUN, np.float32)
    for row in range(top, bottom):
        for start in range(left, right, RUN):
            count, some = min(RUN, right - start), 0.0
            depths = depth[row - depth_corner[0], start - depth_corner[1] :]
            for n in range(count):
                taken[n] = 1.0 if (near < depths[n]) & (depths[n] <= far) else 0.0
                some = max(some, taken[n])
            if not some:
                continue
            for k in range(len(composite)):
                source = planes[k, row - corner[0], start - corner[1] :]
                out = composite[k, row, start:]
                for n in range(count):
                    out[n] += taken[n] * source[n]
            for n in range(count if len(seen) else 0):
                blur = BLUR_STEPS * min(abs(depths[n] - focus), 1.0)
                seen[row, start + n] |= np.uint8(np.int32(taken[n] * (1.5 + blur)))
