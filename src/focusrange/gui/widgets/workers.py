"""Threads that keep devices and processing off the interface's thread."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from threading import Condition, Event, Thread
from typing import Any

from PyQt5.QtCore import QObject, Qt, pyqtSignal

from focusrange.gui.widgets.parts import duration


class Cancelled(Exception):
    """Unwinds a task that is no longer wanted."""


@dataclass(eq=False)
class Task:
    title: str
    work: Callable[["Task"], Any]
    done: Callable[[Any], object] | None
    failed: Callable[[Exception], object] | None
    ended: Callable[[], object] | None
    cancellable: bool
    cancel: Event = field(default_factory=Event)
    _status: tuple[str, int, int] = ("", 0, 0)
    _first_step: tuple[float, int] = (0.0, 0)
    _finish_at: float | None = None

    def report(self, stage: str, done: int, total: int) -> None:
        """A `Progress` for work that watches `cancel` itself."""
        now = time.monotonic()
        # The way to the first step is often the longest, and says little of the others.
        if stage != self._status[0] or done <= 1 or done < self._status[1]:
            self._first_step, self._finish_at = (now, done), None
        elif steps := done - self._first_step[1]:
            self._finish_at = now + (now - self._first_step[0]) / steps * (total - done)
        self._status = stage, done, total

    def progress(self, stage: str, done: int, total: int) -> None:
        """A `Progress` that ends the work once it is cancelled."""
        if self.cancel.is_set():
            raise Cancelled
        self.report(stage, done, total)

    @property
    def share_done(self) -> float | None:
        """None for a stage that does not count its steps."""
        _, done, total = self._status
        return done / total if total > 1 else None

    @property
    def stage(self) -> str:
        stage, done, total = self._status
        if self.cancel.is_set():
            return "Stopping…"
        return f"{stage}, {done} of {total}" if total > 1 else f"{stage or self.title}…"

    @property
    def time_left(self) -> str:
        seconds = self._finish_at - time.monotonic() if self._finish_at else 0
        return f"{duration(seconds)} left" if seconds > 0 else ""


class Worker(QObject):
    """Runs tasks in turn on a thread of its own. Their callbacks run on the interface's thread."""

    failed = pyqtSignal(Exception)
    """For errors that a task does not handle itself."""
    changed = pyqtSignal()
    """A task was added, or has ended."""
    _posted = pyqtSignal(object)

    def __init__(self, name: str, idle: Callable[[], float | None] = lambda: None) -> None:
        """`idle` runs between tasks, and returns the seconds until its next turn, if any."""
        super().__init__()
        self.tasks: list[Task] = []
        self._waiting: deque[Task] = deque()
        self._idle, self._wake = idle, Condition()
        self._woken = self._closed = False
        self._posted.connect(self._call, Qt.QueuedConnection)
        self._thread = Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    def run(
        self,
        title: str,
        work: Callable[[Task], Any],
        done: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
        ended: Callable[[], object] | None = None,
        cancellable: bool = True,
    ) -> Task:
        """`done` gets what the work returned. `ended` is called last, whatever the outcome."""
        task = Task(title, work, done, failed, ended, cancellable)
        self.tasks.append(task)
        self._waiting.append(task)
        self.wake()
        self.changed.emit()
        return task

    def caught_up(self, done: Callable[[], object]) -> Event:
        """Is set once the tasks so far have run. `done` follows their callbacks."""
        event = Event()
        if self._closed:
            event.set()
        else:
            self.run("Waiting", lambda _: event.set(), lambda _: done(), cancellable=False)
        return event

    def post(self, callback: Callable[..., object], *arguments: Any) -> None:
        """From any thread, have the interface's thread make a call."""
        self._posted.emit(partial(callback, *arguments))

    def wake(self) -> None:
        with self._wake:
            self._woken = True
            self._wake.notify()

    def cancel_all(self) -> None:
        for task in self.tasks:
            if task.cancellable:
                task.cancel.set()

    def close(self) -> None:
        """Wait for the tasks that are not cancelled. No callback runs afterwards."""
        self._closed = True
        self.wake()
        self._thread.join()

    def _serve(self) -> None:
        while self._waiting or not self._closed:
            if self._waiting:
                self._perform(self._waiting.popleft())
                continue
            try:
                pause = self._idle()
            except Exception as error:
                pause = None
                self.post(self.failed.emit, error)
            with self._wake:
                self._wake.wait_for(lambda: self._woken, pause)
                self._woken = False

    def _perform(self, task: Task) -> None:
        outcome = None
        try:
            if not task.cancel.is_set():
                value = task.work(task)
                outcome = task.done and partial(task.done, value)
        except Cancelled:
            pass
        except Exception as error:
            outcome = partial(task.failed or self.failed.emit, error)
        self.post(self._finish, task, outcome)

    def _finish(self, task: Task, outcome: Callable[[], object] | None) -> None:
        self.tasks.remove(task)
        for callback in filter(None, (outcome, task.ended, self.changed.emit)):
            callback()

    def _call(self, callback: Callable[[], object]) -> None:
        if not self._closed:
            callback()


class Latest(QObject):
    """Hands values from any thread to the interface's, and drops those that it is too slow for."""

    arrived = pyqtSignal(object)
    _filled = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self._slot: deque[Any] = deque(maxlen=1)
        self._filled.connect(self._take, Qt.QueuedConnection)

    def put(self, value: Any) -> None:
        self._slot.append(value)
        self._filled.emit()

    def _take(self) -> None:
        if self._slot:
            self.arrived.emit(self._slot.pop())
