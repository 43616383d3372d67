"""The work done on each frame as it arrives, from a camera or a disk alike."""

import math
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import cv2
import numpy as np

from focusrange.processing.imaging.filters import laplacian_energy
from focusrange.processing.imaging.grids import blurred, pick, shrink
from focusrange.processing.intake.frame_cache import all_fit
from focusrange.processing.intake.reduction import as_light, reduced, usual_gamma
from focusrange.processing.intake.registration.axial_colour import colour_detail
from focusrange.processing.intake.registration.pairs import (
    Pyramid,
    RegisteredPair,
    pyramid,
    register,
)

REDUCED_PIXELS = 500_000  # the most that are kept of a frame
REDUCED_VOXELS = 24_000_000  # and of all frames, so that a stack of any length fits in memory
PREVIEW_PIXELS = 80_000


@dataclass(frozen=True)
class ReducedFrame:
    """What is kept of a frame."""

    grey: np.ndarray
    """float32, in the frame's own values."""
    pyramid: Pyramid
    colour_detail: np.ndarray | None

    @cached_property
    def thumbnails(self) -> tuple[np.ndarray, np.ndarray]:
        """The picture and its focus measure, at the preview's size."""
        factor = math.ceil(math.sqrt(self.grey.size / PREVIEW_PIXELS))
        return shrink(self.grey, factor), blurred(shrink(laplacian_energy(self.grey, 1), factor), 2)


class FirstPass:
    """Reduces each frame and registers it to its neighbours. Frames may come in any order."""

    def __init__(self, align: bool = True, frames: int = 1, *, keep: bool = False) -> None:
        """`frames` is about how many will come. With `keep`, they are held whole for the second
        pass, if all of them fit in its budget, and that pass uses them up."""
        self.align = align
        self.frames: dict[float, ReducedFrame] = {}
        self.whole: dict[float, np.ndarray] = {}
        self.shape = (0, 0)
        """That of the frames. The first frame sets this and the next two."""
        self.factor = 1
        """Frame pixels to a reduced pixel."""
        self.gamma = 1.0
        """The power of the stored values that is taken to be linear in light."""
        self._keep, self._count = keep, frames
        self._most_pixels = min(REDUCED_PIXELS, REDUCED_VOXELS / frames)
        self._pairs: dict[tuple[float, float], RegisteredPair] = {}
        self._lock = Lock()

    def add(self, position: float, frame: np.ndarray) -> None:
        self.shape = frame.shape[0], frame.shape[1]
        self.factor = math.ceil(math.sqrt(math.prod(self.shape) / self._most_pixels))
        self.gamma = usual_gamma(frame.dtype)
        grey, chroma = reduced(frame, self.factor)
        levels = pyramid(as_light(grey, self.gamma), self.factor)
        kept = ReducedFrame(grey, levels, colour_detail(grey, chroma))
        with self._lock:
            self.frames[position] = kept
            if self._keep and all_fit(self._count, frame):
                self.whole[position] = frame
            before = max((other for other in self.frames if other < position), default=None)
            after = min((other for other in self.frames if other > position), default=None)
        if before is not None:
            self.pair(before, position)
        if after is not None:
            self.pair(position, after)

    def release(self) -> None:
        """Make room for the second pass. Without `keep`, the frames stay for another one."""
        if self._keep:
            self.frames.clear()

    def pair(self, first: float, second: float) -> RegisteredPair:
        """How the frames at two positions relate."""
        if (first, second) not in self._pairs:
            pyramids = self.frames[first].pyramid, self.frames[second].pyramid
            self._pairs[first, second] = register(*pyramids, self.shape, self.align)
        return self._pairs[first, second]

    def preview(self) -> tuple[np.ndarray, np.ndarray]:
        """Small, provisional pictures: the range class so far, and an 8-bit grey fusion."""
        with self._lock:
            frames = [self.frames[position] for position in sorted(self.frames)]
        pictures, measures = map(np.stack, zip(*(f.thumbnails for f in frames), strict=True))
        sharpest = measures.argmax(0)
        picture = cv2.normalize(pick(pictures, sharpest), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        return sharpest.astype(np.float32), picture
