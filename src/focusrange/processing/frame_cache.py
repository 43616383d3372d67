"""Frames held between the two passes, within a fixed budget."""

from threading import Lock

import numpy as np

from focusrange.processing.stack import Stack

BUDGET_BYTES = 640 * 2**20


class FrameCache:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._held: dict[int, np.ndarray] = {}
        self._lock = Lock()

    def read(self, index: int) -> np.ndarray:
        """Decode a frame, and hold it if there is room."""
        frame = self._stack.read(index)
        with self._lock:
            if (len(self._held) + 1) * frame.nbytes <= BUDGET_BYTES:
                self._held[index] = frame
        return frame

    def take(self, index: int) -> np.ndarray:
        """A frame for its last use."""
        frame = self._held.pop(index, None)
        return self._stack.read(index) if frame is None else frame
