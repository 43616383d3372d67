"""The log of what was said to the devices and what they answered."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from threading import Lock
from typing import BinaryIO


class TrafficLog:
    """A `Log`. It keeps its latest lines, so that a scan's file starts with the handshake."""

    def __init__(self) -> None:
        self.recent: deque[str] = deque(maxlen=1000)
        self._file: BinaryIO | None = None
        self._lock = Lock()

    def __call__(self, message: str) -> None:
        line = f"{datetime.now().isoformat(timespec='milliseconds')} {message}\n"
        with self._lock:
            self.recent.append(line)
            self._write(line)

    @contextmanager
    def appended_to(self, path: Path) -> Iterator[None]:
        with path.open("ab", buffering=0) as file:
            with self._lock:
                self._file = file
                self._write("".join(self.recent))
            try:
                yield
            finally:
                with self._lock:
                    self._file = None
                    self.recent.clear()

    def _write(self, text: str) -> None:
        # A full disk must not keep a stop command from the motor.
        with suppress(OSError):
            if self._file:
                self._file.write(text.encode(errors="replace"))
