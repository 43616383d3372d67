"""The estimate on the grid on which segments are found: every pixel, or every few of a large one.

Objects have a size in the picture, not in pixels. Their outlines return to pixels at the end.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from focusrange.processing.default.estimate import Estimate
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred, square
from focusrange.processing.result import MEASURED

MOST_SAMPLES = 450_000


@dataclass(frozen=True)
class Samples:
    """float32 (rows, columns), with the meanings of `Estimate`."""

    stride: int
    depth: np.ndarray
    error: np.ndarray
    confidence: np.ndarray
    belief: np.ndarray
    prominence: np.ndarray
    looks: np.ndarray

    @classmethod
    def of(cls, found: Estimate) -> "Samples":
        stride = math.ceil(math.sqrt(found.depth.size / MOST_SAMPLES))
        maps = (
            found.depth,
            found.error,
            found.confidence,
            found.belief,
            found.prominence,
            found.looks,
        )
        return cls(stride, *(part[..., ::stride, ::stride].astype(np.float32) for part in maps))

    @property
    def measured(self) -> np.ndarray:
        return self.confidence >= MEASURED

    @cached_property
    def backing(self) -> np.ndarray:
        """The least prominence around each sample: high only where every pixel has detail."""
        return np.maximum(cv2.erode(blurred(self.prominence, 1.5), square(4)), 0)

    def likest(self, found: Estimate, segments: np.ndarray) -> np.ndarray:
        """For each pixel, the flat index of the one of the four samples around it that it is most
        like, in depth and in grey."""
        if self.stride == 1:
            return np.arange(self.depth.size).reshape(self.depth.shape)
        grey = found.looks[1].astype(np.float32)
        scale = np.float32(1 / (self.looks[1].std() + 1))
        return _likest(found.depth, grey, self.stride, segments, scale)


@kernel
def _likest(
    depth: np.ndarray, grey: np.ndarray, stride: int, segments: np.ndarray, scale: float
) -> np.ndarray:
    rows, columns = segments.shape
    source = np.empty(depth.shape, np.int32)
    for top in range(rows):
        for left in range(columns):
            bottom, right, own = (
                min(top + 1, rows - 1),
                min(left + 1, columns - 1),
                segments[top, left],
            )
            mixed = (
                own != segments[top, right]
                or own != segments[bottom, left]
                or own != segments[bottom, right]
            )
            for y in range(stride * top, min(stride * (top + 1), depth.shape[0])):
                for x in range(stride * left, min(stride * (left + 1), depth.shape[1])):
                    source[y, x], least = top * columns + left, np.inf
                    for corner in range(4 if mixed else 0):
                        i, j = bottom if corner > 1 else top, right if corner % 2 else left
                        at = stride * i, stride * j
                        unlike = abs(depth[y, x] - depth[at]) + scale * abs(grey[y, x] - grey[at])
                        unlike += 0.1 * (abs(y - at[0]) + abs(x - at[1])) / stride
                        if unlike < least:
                            source[y, x], least = i * columns + j, unlike
    return source
