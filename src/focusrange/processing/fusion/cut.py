"""The cut: each pixel from the one frame that the depth map names."""

from itertools import pairwise

import cv2
import numpy as np

from focusrange.processing.fusion.placing import Box

FAR = 1e30


class Cut:
    """Depth and focus are in pixels of blur. The maps are float32, at the frames' size."""

    def __init__(
        self,
        depth: np.ndarray,
        channels: int,
        focus: dict[int, float],
        widened: np.ndarray | None,
        green: int,
    ) -> None:
        """One channel, `green`, is cut a second time along the depth map `widened`, if given."""
        self.planes = np.zeros((channels, *depth.shape), np.float32)
        self.blur = np.full(depth.shape, -1, np.float32)
        """The radius of each pixel's blur in its frame, or -1 where that frame did not see it."""
        self.widened = np.zeros(depth.shape, np.float32)
        self._depth, self._widened, self._green, self._focus = depth, widened, green, focus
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
        box = np.s_[top:bottom, left:right]
        planes = planes[:, top - rows.start :, left - columns.start :][
            :, : bottom - top, : right - left
        ]
        if cv2.countNonZero(sharp := cv2.inRange(self._depth[box], *self._sharp_between[index])):
            for plane, out in zip(planes, self.planes, strict=True):
                cv2.copyTo(plane, sharp, out[box])
            cv2.copyTo(cv2.absdiff(self._depth[box], self._focus[index]), sharp, self.blur[box])
        if self._widened is not None:
            sharp = cv2.inRange(self._widened[box], *self._sharp_between[index])
            cv2.copyTo(planes[self._green], sharp, self.widened[box])
