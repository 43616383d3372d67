"""Announces each stage of a job, and times it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from focusrange.progress import Progress, silent


class Stopwatch:
    def __init__(self, progress: Progress = silent) -> None:
        self._progress = progress
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._progress(name, 0, 1)
        started = time.perf_counter()
        yield
        self.seconds[name.lower()] = time.perf_counter() - started
