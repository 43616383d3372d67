"""Work on every core.

Kernels release the GIL and run on plain threads. They compile faster than numba's own parallel
loops, and the viewer or a batch may call them from several threads at once.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threaded(work: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
    """`map` on every core, in order, running only a few items ahead of the caller."""
    with ThreadPoolExecutor(CORES) as pool:
        pending: deque[Future[Value]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > CORES + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_bands(kernel: Callable[..., None], rows: int, *arguments: Any) -> None:
    """Call `kernel(top, bottom, *arguments)` on bands that together cover `rows`."""
    edges = [rows * band // CORES for band in range(CORES + 1)]
    list(threaded(lambda band: kernel(*band, *arguments), pairwise(edges)))
