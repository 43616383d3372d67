"""A deadline for a library whose calls can block for ever."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from threading import Thread
from time import monotonic
from typing import Any, TypeVar

from focusrange.errors import DeviceError

T = TypeVar("T")


class DeviceThread:
    """It makes one call at a time, and is left behind if a call hangs."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._hung = self._closed = False
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future] | None] = SimpleQueue()
        Thread(target=self._serve, name=name, daemon=True).start()

    def call(self, action: Callable[[], T], timeout_s: float) -> T:
        """What the action returns or raises. After one call has hung, the others fail at once."""
        if self._closed:
            raise DeviceError(f"{self._name} is closed. Open the rig again.")
        outcome: Future[T] = Future()
        self._calls.put((action, outcome))
        deadline = monotonic() + (0 if self._hung else timeout_s)
        while not wait([outcome], timeout=0.02).done:  # short waits let Ctrl-C through on Windows
            if monotonic() > deadline:
                self._hung = True
                outcome.cancel()  # a move must not start long after it was given up
                raise DeviceError(
                    f"{self._name} did not answer within {timeout_s:g} s. "
                    "Check its power and cable, or raise its timeout in the rig file."
                )
        return outcome.result()

    def close(self) -> None:
        self._closed = True
        self._calls.put(None)

    def _serve(self) -> None:
        for action, outcome in iter(self._calls.get, None):
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(action())
                except Exception as error:
                    outcome.set_exception(error)
