"""Progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from focusrange.progress import Progress, silent


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[Progress]:
    """A bar on a terminal, and a line a stage in a log."""
    if quiet:
        yield silent
    elif sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(leave=False, bar_format="{desc:<24}{bar} {n}/{total} [{remaining} left]") as bar:

            def advance(stage: str, done: int, total: int) -> None:
                if stage != bar.desc or total != bar.total:
                    bar.set_description_str(stage, refresh=False)
                    bar.reset(total)
                bar.update(done - bar.n)

            yield advance
    else:
        current = ""

        def announce(stage: str, done: int, total: int) -> None:
            nonlocal current
            if stage != current:
                current = stage
                print(stage, file=sys.stderr)

        yield announce
