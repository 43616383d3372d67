"""Decoded frames in a temporary file, for sources that are slow to decode or cannot seek."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from threading import Lock

import numpy as np

SHARE_OF_DISK = 0.5
"""Of the free space, that frames may take which could also be decoded again."""


def free_bytes() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free


class Spool:
    """Any thread may use it. The file goes when it does."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), Lock()  # noqa: SIM115
        self._places: dict[int, tuple[int, tuple[int, ...], np.dtype]] = {}
        weakref.finalize(self, _discard, self._file.close)

    def __contains__(self, index: int) -> bool:
        return index in self._places

    def write(self, index: int, frame: np.ndarray) -> None:
        with self._lock:
            start = self._file.seek(0, 2)
            self._file.write(np.ascontiguousarray(frame).data)
            self._file.flush()
            self._places[index] = start, frame.shape, frame.dtype

    def read(self, index: int) -> np.ndarray:
        start, shape, dtype = self._places[index]
        frame = np.empty(shape, dtype)
        with self._lock:
            self._file.seek(start)
            self._file.readinto(frame.data)
        return frame


class DecodedOnce:
    """A stack's `read`, which spools the frames if memory cannot hold them between the passes.

    Without room on the disk, they are decoded each time.
    """

    def __init__(self, decode: Callable[[int], np.ndarray], count: int) -> None:
        self._decode, self._turns = decode, [Lock() for _ in range(count)]
        self._spool: Spool | None = None
        self._deciding, self._decided = Lock(), False

    def __call__(self, index: int) -> np.ndarray:
        with self._turns[index]:  # waiting for another thread's frame is quicker than decoding it
            if (spool := self._spool) and index in spool:
                return spool.read(index)
            frame = self._decode(index)
            try:
                self._keep(index, frame)
            except OSError:  # something else has filled the disk, and needs the room more
                self._spool = None
            return frame

    def _keep(self, index: int, frame: np.ndarray) -> None:
        from focusrange.processing.intake.frame_cache import all_fit

        count = len(self._turns)
        with self._deciding:
            if not (self._decided or all_fit(count, frame)):
                self._decided = True
                if count * frame.nbytes < SHARE_OF_DISK * free_bytes():
                    self._spool = Spool()
        if spool := self._spool:
            spool.write(index, frame)


def _discard(close: Callable[[], None]) -> None:
    with suppress(OSError):  # on a full disk, closing tries once more to write
        close()
