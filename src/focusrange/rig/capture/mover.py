"""Moves that run while the caller does something else."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Event
from typing import Self

from focusrange.rig.rig import Rig


class Mover:
    """One move at a time, on a thread of its own. Leaving before it has arrived stops the motor."""

    def __init__(self, rig: Rig, cancel: Event | None = None) -> None:
        self._rig, self._cancel = rig, cancel or Event()
        self._halt = Event()
        self._thread = ThreadPoolExecutor(1, "focus")
        self._move: Future[float | None] | None = None

    def start(self, move: Callable[[float, Event], float | None], position: float) -> None:
        if not self._cancel.is_set():
            self._move = self._thread.submit(move, position, self._halt)

    def arrive(self) -> float | None:
        """What the move returned, or None if it was cancelled. The deadline is the drive's own."""
        while self._move and not self._cancel.is_set():
            if wait([self._move], timeout=0.02).done:  # short waits let Ctrl-C through on Windows
                position = self._move.result()
                self._move = None
                return position
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._move:
            self._halt.set()
            self._thread.submit(self._rig.stop)  # queued, so that a second Ctrl-C cannot skip it
        self._thread.shutdown()


@contextmanager
def returning(rig: Rig, origin: float, cancel: Event | None) -> Iterator[None]:
    """The focus goes back while the block runs. Only Ctrl-C and `cancel` stop it on the way."""
    with Mover(rig, cancel) as mover:
        mover.start(rig.return_to, origin)
        try:
            yield
        except Exception:
            mover.arrive()  # what failed was not the rig
            raise
        mover.arrive()
