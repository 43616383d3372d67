"""The estimate on the grid on which segments are found: every pixel, or every few of a large one.

Objects have a size in the picture, not in pixels. Their outlines return to pixels at the end.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import cv2
import numpy as np

from focusrange.processing.default.estimate import Estimate
from focusrange.processing.imaging.compiled import Map, kernel
from focusrange.processing.imaging.grids import blurred, square
from focusrange.processing.result import MEASURED

Indices = Annotated[np.ndarray, np.int32, 2]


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
        maps = found.depth, found.error, found.confidence
        thinned = (np.ascontiguousarray(part[:: found.stride, :: found.stride]) for part in maps)
        depth, error, confidence = thinned
        return cls(
            found.stride, depth, error, confidence, found.belief, found.prominence, found.looks
        )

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
        source, scale = np.empty(found.depth.shape, np.int32), 1 / (self.looks[1].std() + 1)
        _likest(found.depth, found.grey, self.stride, segments, scale, source)
        return source


@kernel
def _likest(
    depth: Map,
    grey: Map,
    stride: int,
    segments: Indices,
    scale: float,
    source: Indices,
) -> None:
    rows, columns = segments.shape
    for y in range(len(depth)):
        top, bottom = y // stride, min(y // stride + 1, rows - 1)
        for left in range(columns):
            right, own = min(left + 1, columns - 1), segments[top, left]
            mixed = (own != segments[top, right]) | (own != segments[bottom, left])
            mixed |= own != segments[bottom, right]
            for x in range(stride * left, min(stride * (left + 1), depth.shape[1])):
                source[y, x], least = top * columns + left, 1e30
                for corner in range(4 if mixed else 0):
                    i, j = bottom if corner > 1 else top, right if corner % 2 else left
                    at = stride * i, stride * j
                    unlike = abs(depth[y, x] - depth[at]) + scale * abs(grey[y, x] - grey[at])
                    unlike += 0.1 * (abs(y - at[0]) + abs(x - at[1])) / stride
                    if unlike < least:
                        source[y, x], least = i * columns + j, unlike
