"""From a camera's frame to what the live view shows of it."""

import time
from collections import deque
from dataclasses import dataclass

import numpy as np
from PyQt5.QtCore import pyqtSignal

from focusrange.gui.widgets.picture import Picture
from focusrange.gui.widgets.workers import Latest, Worker
from focusrange.processing.defocus.live import focus_peaking, sharpness
from focusrange.processing.imaging.pictures import painted, sample, to_display
from focusrange.rig.capture.autofocus import Region

BINS = 64
READINGS_PER_S = 12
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
    """Emits a Preview of the newest frame that it was offered. It never holds a queue of them.

    Sharpness and peaking take longer than the picture, so they follow on a thread of their own.
    """

    failed = pyqtSignal(Exception)

    def __init__(self) -> None:
        super().__init__()
        self.peaking = False
        self.region: Region | None = None
        """Where sharpness is read. None is the whole frame."""
        self._sharpness: float | None = None
        self._sharp_edges: np.ndarray | None = None
        self._to_show: deque[tuple[np.ndarray, int]] = deque(maxlen=1)
        self._to_judge: deque[np.ndarray] = deque(maxlen=1)
        self._workers = Worker("preview", self._show), Worker("sharpness", self._judge)
        for worker in self._workers:
            worker.failed.connect(self.failed)

    def offer(self, frame: np.ndarray, bit_depth: int) -> None:
        """From any thread."""
        self._to_show.append((frame, 2**bit_depth - 1))
        self._to_judge.append(frame)
        for worker in self._workers:
            worker.wake()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _show(self) -> None:
        if self._to_show:
            self.put(self._preview_of(*self._to_show.pop()))

    def _judge(self) -> None:
        if self._to_judge:
            frame, began = self._to_judge.pop(), time.monotonic()
            left, top, width, height = self.region or (0, 0, *frame.shape[1::-1])
            self._sharpness = sharpness(frame[top : top + height, left : left + width])
            self._sharp_edges = focus_peaking(frame) if self.peaking else None
            time.sleep(max(began + 1 / READINGS_PER_S - time.monotonic(), 0))

    def _preview_of(self, frame: np.ndarray, white: int) -> Preview:
        shown, edges = to_display(frame, (0, white)), self._sharp_edges
        if edges is not None and edges.shape == shown.shape[:2]:
            shown = painted(shown, edges, PEAKING_COLOUR)
        channels = np.moveaxis(np.atleast_3d(sample(frame, 200)), 2, 0).astype(np.intp, order="C")
        bins = np.minimum(channels * BINS // (white + 1), BINS - 1)
        return Preview(
            picture=Picture(shown),
            histogram=np.array([np.bincount(one.ravel(), minlength=BINS) for one in bins]),
            clipped=float(np.mean((channels >= 0.995 * white).any(0))),
            sharpness=self._sharpness,
        )
