"""The loop of every batch: a name for each input's output, and a failure that stops no other."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeVar

from focusrange.api.jobs import PathLike
from focusrange.errors import FocusrangeError, InputError
from focusrange.io.output_folder import check_output
from focusrange.progress import Progress

BatchTask = tuple[Path, Path]
"""An input and its output."""
Value = TypeVar("Value")


def batch_tasks(inputs: Iterable[PathLike], output: PathLike) -> list[BatchTask]:
    """Each input once, with a place of its own in the folder `output`."""
    unique = list({os.path.abspath(path): Path(path) for path in inputs}.values())  # noqa: PTH100
    check_output(Path(output))
    return list(zip(unique, (Path(output) / name for name in unique_names(unique)), strict=True))


def counted(values: Iterable[Value], total: int, stage: str, progress: Progress) -> Iterator[Value]:
    """Pass values on, and report each that has arrived."""
    progress(stage, 0, total)
    for done, value in enumerate(values, 1):
        progress(stage, done, total)
        yield value


def failure_of(error: Exception, source: Path) -> tuple[Literal["refused", "failed"], str]:
    """The status and the message. A night's batch must outlast even a fault of ours."""
    if isinstance(error, InputError):
        return "refused", str(error)
    if isinstance(error, FocusrangeError | OSError):
        return "failed", str(error)
    if isinstance(error, MemoryError):
        return "failed", f"{source}: out of memory. Close other programs, or use a larger machine."
    return "failed", f"{source}: {error!r}"


def unique_names(paths: Sequence[PathLike]) -> list[Path]:
    """For each path, as much of its end as tells it from the others, whatever the case.

    A file loses its suffix, unless only that tells it apart.
    """
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - links keep their names
    bare = [
        path.with_name(path.stem.removesuffix(".ome")) if path.is_file() else path for path in whole
    ]
    shared = Counter(str(path).casefold() for path in bare)
    kept = [b if shared[str(b).casefold()] == 1 else w for b, w in zip(bare, whole, strict=True)]
    parts = [[path.drive.strip("\\:"), *path.parts[1:]] for path in kept]
    lengths = [1] * len(parts)
    while True:
        names = [Path(*part[-length:]) for part, length in zip(parts, lengths, strict=True)]
        keys = [str(name).casefold() for name in names]
        counts = Counter(keys)
        longer = [i for i, key in enumerate(keys) if counts[key] > 1 and lengths[i] < len(parts[i])]
        if not longer:
            break
        for index in longer:
            lengths[index] += 1
    # Paths that are the same but for their case end up here.
    return [
        name if counts[key] == 1 else Path(f"{name}-{keys[:index].count(key) + 1}")
        for index, (name, key) in enumerate(zip(names, keys, strict=True))
    ]
