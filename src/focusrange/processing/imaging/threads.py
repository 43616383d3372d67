"""Work on every core.

Kernels release the GIL and run on plain threads. They compile faster than numba's own parallel
loops, and the viewer or a batch may call them from several threads at once.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from threading import Semaphore
from typing import Any, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """It starts a thread only when none is idle, so work that waits for other work cannot jam.
    Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(max_workers=4096)


def submit(work: Callable[..., Value], *arguments: Any) -> Future[Value]:
    """Start work on another thread, and go on."""
    return _pool(os.getpid()).submit(work, *arguments)


def threaded(
    work: Callable[[Item], Value], items: Iterable[Item], cores: int = CORES
) -> Iterator[Value]:
    """`map` on every core, in order, running only a few items ahead of the caller."""
    pending: deque[Future[Value]] = deque()
    idle = Semaphore(cores)

    def in_turn(item: Item) -> Value:
        with idle:  # an item that waits for a core must not hold its memory meanwhile
            return work(item)

    try:
        for item in items:
            pending.append(submit(in_turn, item))
            if len(pending) > cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait(pending)


def in_parallel(
    work: Callable[[Item], Value], items: Iterable[Item], cores: int = CORES
) -> list[Value]:
    """`threaded` for a caller that wants every value. Each core, the caller's too, takes the next
    item as soon as it is free, so none waits to be woken or for a slow item before its own."""
    waiting = deque(enumerate(items))
    values: list[Any] = [None] * len(waiting)
    errors: dict[int, Exception] = {}

    def take_turns() -> None:
        while not errors:
            try:
                number, item = waiting.popleft()
            except IndexError:
                return
            try:
                values[number] = work(item)
            except Exception as error:
                errors[number] = error

    others = [submit(take_turns) for _ in range(min(cores, len(waiting)) - 1)]
    try:
        take_turns()
    finally:
        waiting.clear()  # after Ctrl-C
        for other in others:
            other.result()
    if errors:
        raise errors[min(errors)]
    return values
