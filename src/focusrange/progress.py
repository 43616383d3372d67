"""How long jobs report to whoever started them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in all. Raising cancels the job."""


def silent(stage: str, done: int, total: int) -> None:
    """The progress of a job that nobody watches."""


class Stopwatch:
    """Announces each stage of a job, and times it."""

    def __init__(self, progress: Progress = silent) -> None:
        self._progress = progress
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._progress(name, 0, 1)
        started = time.perf_counter()
        yield
        self.seconds[name.lower()] = time.perf_counter() - started
