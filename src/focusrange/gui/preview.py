"""From a camera's frame to what the live view shows of it."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from focusrange.gui.picture import Picture
from focusrange.gui.workers import Latest, Worker
from focusrange.processing.defocus.live import focus_peaking, sharpness
from focusrange.processing.export.pictures import painted, sample, to_display
from focusrange.rig.autofocus import Region

BINS = 64
PEAKING_COLOUR = (60, 255, 60)


@dataclass(frozen=True)
class Preview:
    picture: Picture
    histogram: np.ndarray
    """Counts from black to white, a row for each channel."""
    clipped: float
    """The share of pixels that have a channel at white."""
    sharpness: float | None


class Previewer(Latest):
    """Emits a Preview of the newest frame that it was offered. It never holds a queue of them."""

    def __init__(self) -> None:
        super().__init__()
        self.peaking = False
        self.region: Region | None = None
        """Where sharpness is read. None is the whole frame."""
        self._offered: deque[tuple[np.ndarray, int]] = deque(maxlen=1)
        self._worker = Worker("preview", self._prepare)
        self.failed = self._worker.failed

    def offer(self, frame: np.ndarray, bit_depth: int) -> None:
        """From any thread."""
        self._offered.append((frame, 2**bit_depth - 1))
        self._worker.wake()

    def close(self) -> None:
        self._worker.close()

    def _prepare(self) -> None:
        if not self._offered:
            return
        try:
            self.put(self._preview_of(*self._offered.pop()))
        except Exception as error:
            self._worker.post(self.failed.emit, error)

    def _preview_of(self, frame: np.ndarray, white: int) -> Preview:
        shown = to_display(frame, (0, white))
        if self.peaking:
            shown = painted(shown, focus_peaking(frame), PEAKING_COLOUR)
        channels = np.moveaxis(np.atleast_3d(sample(frame, 200)), 2, 0).astype(np.intp)
        bins = np.minimum(channels * BINS // (white + 1), BINS - 1)
        left, top, width, height = self.region or (0, 0, *frame.shape[1::-1])
        return Preview(
            picture=Picture(shown),
            histogram=np.array([np.bincount(one.ravel(), minlength=BINS) for one in bins]),
            clipped=float(np.mean((channels >= 0.995 * white).any(0))),
            sharpness=sharpness(frame[top : top + height, left : left + width]),
        )
