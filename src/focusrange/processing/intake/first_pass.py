"""The work done on each frame as it arrives, from a camera or a disk alike."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock

import cv2
import numpy as np

from focusrange.processing.imaging.grids import pick, shrink
from focusrange.processing.intake.reduction import reduced
from focusrange.processing.intake.registration import Link, Pyramid, pyramid, register

WORKING_PIXELS = 500_000
WORKING_VOXELS = 16_000_000  # and further in a long stack, so that any length fits in memory
PREVIEW_PIXELS = 80_000
GAMMA = 2  # of 8-bit pictures, nearly. Deeper ones are mostly linear


@dataclass(frozen=True)
class Glance:
    """What is kept of a frame."""

    grey: np.ndarray
    """float32, at the working size."""
    tints: np.ndarray
    """Red and blue less green, at half the working size. A grey frame has none."""
    extremes: tuple[float, float]
    gamma: float
    """The power of `grey` that is taken to be linear in light."""
    pyramid: Pyramid

    @cached_property
    def thumbnails(self) -> tuple[np.ndarray, np.ndarray]:
        """The picture and its focus measure, at the preview's size."""
        factor = math.ceil(math.sqrt(self.grey.size / PREVIEW_PIXELS))
        detail = cv2.Laplacian(cv2.GaussianBlur(self.grey, (0, 0), 1), -1)
        return shrink(self.grey, factor), cv2.GaussianBlur(shrink(detail**2, factor), (0, 0), 2)


class FirstPass:
    """Reduces each frame and registers it to its neighbours. Frames may come in any order."""

    def __init__(self, align: bool = True, frames: int = 1) -> None:
        """`frames` is about how many will come."""
        self.align = align
        self.factor = 0
        """Frame pixels to a working pixel, set by the first frame."""
        self.glances: dict[float, Glance] = {}
        self._most_pixels = min(WORKING_PIXELS, WORKING_VOXELS / frames)
        self._links: dict[tuple[float, float], Link] = {}
        self._lock = Lock()

    def add(self, position: float, frame: np.ndarray) -> None:
        self.factor = math.ceil(math.sqrt(frame.shape[0] * frame.shape[1] / self._most_pixels))
        grey, tints = reduced(frame, self.factor)
        gamma = GAMMA if frame.dtype == np.uint8 else 1
        light = grey if gamma == 1 else grey * grey
        glance = Glance(grey, tints, cv2.minMaxLoc(grey)[:2], gamma, pyramid(light))
        with self._lock:
            self.glances[position] = glance
            before = max((other for other in self.glances if other < position), default=None)
            after = min((other for other in self.glances if other > position), default=None)
        if before is not None:
            self.link(before, position)
        if after is not None:
            self.link(position, after)

    def link(self, first: float, second: float) -> Link:
        """How the frames at two positions relate, in working pixels."""
        if (first, second) not in self._links:
            one, other = self.glances[first], self.glances[second]
            # The fit is not quite symmetric, and a reversed stack should give the same result.
            if one.pyramid[0][1].sum() <= other.pyramid[0][1].sum():
                link = register(one.pyramid, other.pyramid, align=self.align)
            else:
                link = register(other.pyramid, one.pyramid, align=self.align).reversed()
            self._links[first, second] = replace(link, gain=link.gain ** (1 / one.gamma))
        return self._links[first, second]

    def preview(self) -> tuple[np.ndarray, np.ndarray]:
        """Small, provisional pictures: the range class so far, and an 8-bit grey fusion."""
        with self._lock:
            glances = [self.glances[position] for position in sorted(self.glances)]
        pictures, measures = map(np.stack, zip(*(g.thumbnails for g in glances), strict=True))
        sharpest = measures.argmax(0)
        picture = cv2.normalize(pick(pictures, sharpest), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        return sharpest.astype(np.float32), picture
