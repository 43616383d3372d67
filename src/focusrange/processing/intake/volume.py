"""The layers' pixels, in 16 bits each. A stack that is too large is held a strip at a time."""

import cv2
import numpy as np

from focusrange.processing.imaging.threads import threaded
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.link import Link
from focusrange.processing.intake.reduction import reduced
from focusrange.processing.intake.resampling import resample

BUDGET_BYTES = 800 * 2**20
CODES = 2**16 - 1
CHROMA_UNITS = 4  # of the grey's, so that a pure colour fits in 16 bits
SAMPLE_ROWS, SAMPLE_PIXELS = 48, 160_000  # in each strip of the sample, and in all


class Volume:
    """Each layer is the mean of a group of frames, registered and reduced by `factor`."""

    def __init__(
        self, frames: FrameCache, groups: list[dict[int, Link]], factor: int, budget: float
    ) -> None:
        self._frames, self._groups, self._factor = frames, groups, factor
        like = frames.read(next(iter(groups[0])))
        self.shape = -(-like.shape[0] // factor), -(-like.shape[1] // factor)
        self.kind, count, width = like.dtype, len(groups), self.shape[1]
        colours = 2 * (like.ndim == 3 and like.shape[2] >= 3)
        fitting = budget / (count * width * (2 + colours / 2))
        self.room = self.shape[0] if fitting >= self.shape[0] else max(2 * int(fitting / 2), 256)
        """The rows that can be held."""
        self.codes = np.empty((count, self.room, width), np.uint16)
        self.chroma = np.empty((count, colours, (self.room + 1) // 2, (width + 1) // 2), np.int16)
        """Red and blue less green, at half the size, in CHROMA_UNITS."""
        self.scales = np.empty((count, 2))
        """For each layer, the value of code 0 and of one step of a code."""
        self.brightest = np.empty(count)
        """The highest value in any of each layer's frames."""
        every = -(-self.shape[0] * width // SAMPLE_PIXELS)
        strips = np.arange(self.shape[0]) // SAMPLE_ROWS
        self._sampled = np.flatnonzero(strips % every == min(every, strips[-1]) // 2)
        self.sample = np.empty((count, len(self._sampled), width), np.uint16)
        """Strips from all over the picture, for whatever is measured once for the stack."""
        self.top = -self.room
        """The first row that is held."""
        self.hold(slice(0, self.room))

    def hold(self, rows: slice) -> None:
        """Make sure of some rows, which start on an even one, by reading the frames if need be."""
        if not self.top <= rows.start <= rows.stop <= self.top + self.room:
            self.top = rows.start
            list(threaded(self._place, range(len(self._groups))))

    def _place(self, layer: int) -> None:
        total: list[np.ndarray] = []
        brightest = -np.inf
        for index, link in self._groups[layer].items():
            grey, differences = reduced(self._frames.read(index), self._factor)
            if self.kind != np.uint8:
                brightest = max(brightest, float(grey.max()))
            planes = [np.empty_like(plane) for plane in (grey, *differences)]
            for n, (plane, out) in enumerate(zip((grey, *differences), planes, strict=True)):
                resample(link, plane, self._factor * (2 if n else 1), out)
            total = [*map(cv2.add, total, planes)] or planes
        low, high = cv2.minMaxLoc(total[0])[:2]
        unit = max(high - low, 1e-3 * abs(high), 1e-20) / CODES
        for grey, out in (
            (total[0][self.top : self.top + self.room], self.codes[layer]),
            (total[0][self._sampled], self.sample[layer]),
        ):
            cv2.addWeighted(grey, 1 / unit, grey, 0, -low / unit, out[: len(grey)], cv2.CV_16U)
        for plane, out in zip(total[1:], self.chroma[layer], strict=True):
            held = plane[self.top // 2 :][: len(out)]
            cv2.addWeighted(
                held, 1 / (CHROMA_UNITS * unit), held, 0, 0, out[: len(held)], cv2.CV_16S
            )
        self.scales[layer] = np.array([low, unit]) / len(self._groups[layer])
        self.brightest[layer] = 255 if self.kind == np.uint8 else brightest

    def release(self) -> None:
        """Free the pixels, once the depth is found."""
        del self.codes, self.chroma, self.sample
