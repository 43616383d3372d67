"""Frames held between the two passes, within a fixed budget."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock

import numpy as np

from focusrange.processing.imaging.threads import CORES
from focusrange.processing.stack import Stack

BUDGET_BYTES, FEW_BYTES = 640 * 2**20, 64 * 2**20


def all_fit(count: int, frame: np.ndarray) -> bool:
    """Whether so many frames like this one can be held."""
    return count * frame.nbytes <= BUDGET_BYTES


class FrameCache:
    def __init__(self, stack: Stack, captured: dict[float, np.ndarray] | None = None) -> None:
        """It takes over the frames that were `captured`, by their positions."""
        self.stack, captured = stack, captured or {}
        places = enumerate(stack.positions or ())
        self._held = {index: captured.pop(place) for index, place in places if place in captured}
        self._lock = Lock()

    def read(self, index: int) -> np.ndarray:
        """A frame, which is then held if there is room."""
        if index in self._held:
            return self._held[index]
        frame = self.stack.read(index)
        with self._lock:
            if (len(self._held) + 1) * frame.nbytes <= self._budget(frame):
                self._held[index] = frame
        return frame

    @contextmanager
    def reading_ahead(self) -> Iterator[None]:
        """Decode frames on the other cores while the block runs. A bad one fails when read."""
        pool = ThreadPoolExecutor(max(CORES - 1, 1))
        for index in range(len(self.stack)):
            pool.submit(self.read, index)
        try:
            yield
        finally:
            pool.shutdown(cancel_futures=True)

    def reordered(self, order: list[int]) -> "FrameCache":
        """A cache of the same frames in another order. This one gives up what it holds."""
        stack, read_all = self.stack, self.stack.read_all
        other = FrameCache(
            replace(
                stack,
                names=[stack.names[k] for k in order],
                read=lambda k: stack.read(order[k]),
                read_all=read_all and (lambda k: read_all(order[k])),
                times_s=stack.times_s and [stack.times_s[k] for k in order],
            )
        )
        other._held = {k: self._held.pop(old) for k, old in enumerate(order) if old in self._held}
        return other

    def _budget(self, frame: np.ndarray) -> int:
        """A long stack needs the memory for its layers, and would be mostly read again anyway."""
        return BUDGET_BYTES if len(self.stack) * frame.nbytes <= 1.25 * BUDGET_BYTES else FEW_BYTES

    def take(self, index: int) -> np.ndarray:
        """A frame for its last use."""
        frame = self._held.pop(index, None)
        return self.stack.read(index) if frame is None else frame
