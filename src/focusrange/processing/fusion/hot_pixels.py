"""Hot pixels, which stay still while the scene moves, so that fusion would draw them as trails."""

import cv2
import numpy as np

from focusrange.processing.fusion.parameters import FUSION
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.threads import in_parallel

AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


class HotPixels:
    def __init__(self, first: np.ndarray, last: np.ndarray) -> None:
        """Of two frames far apart in focus, in which no point of the scene stays put and sharp."""
        hot = np.flatnonzero(np.logical_and(*in_parallel(_spikes, (first, last))))
        height, width = first.shape[:2]
        self._rows, self._columns = np.divmod(hot, width)
        down, right = np.argwhere(AROUND).T[..., None] - 1
        self._around = (
            np.clip(self._rows + down, 0, height - 1),
            np.clip(self._columns + right, 0, width - 1),
        )

    def mended(self, frame: np.ndarray) -> np.ndarray:
        if len(self._rows):
            frame = frame.copy()
            frame[self._rows, self._columns] = np.median(frame[self._around], 0)
        return frame


def _spikes(frame: np.ndarray) -> np.ndarray:
    grey = to_grey(frame)
    darkest, brightest, _, _ = cv2.minMaxLoc(grey[::4].copy())
    rise = cv2.subtract(grey, cv2.dilate(grey, AROUND))
    return rise > grey.dtype.type(FUSION.hot_pixel * (brightest - darkest))
