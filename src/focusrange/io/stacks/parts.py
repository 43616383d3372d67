"""The several stacks of one file or folder, one for each time point and stage position.

Each has a path below that of the whole, such as `run.nd2/t002_p001`, so that batches and results
can name it and open it again like any other stack.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from focusrange.processing.stack import Stack

_PART_NAME = re.compile(r"t(?P<time>\d{3,})(_p\d{3,}(_[\w-]+)?)?|p\d{3,}(_[\w-]+)?")


@dataclass(frozen=True)
class StackInFile:
    open: Callable[[str], Stack]
    """Takes the name that the stack goes by in messages and results."""
    time: int = 0
    position: int = 0
    label: str = ""
    """What the microscope calls the position, such as a well."""


def by_name(parts: Sequence[StackInFile]) -> dict[str, StackInFile]:
    """In order of time, then of position. A name holds only what tells the parts apart."""
    times, positions = {part.time for part in parts}, {part.position for part in parts}

    def name(part: StackInFile) -> str:
        words = [f"t{part.time:03}"] if len(times) > 1 else []
        if len(positions) > 1:
            words += [f"p{part.position:03}", re.sub(r"[^\w-]+", "_", part.label)[:60].strip("_")]
        return "_".join(filter(None, words))

    return {name(part): part for part in sorted(parts, key=lambda p: (p.time, p.position))}


def stored_at(path: Path) -> Path:
    """The file or folder on the disk: a part's whole, or else the path itself."""
    is_part = _PART_NAME.fullmatch(path.name) and not path.exists() and path.parent.exists()
    return path.parent if is_part else path


def time_of(path: Path) -> int:
    """A part's time point, from 0. Any other stack is at 0."""
    name = _PART_NAME.fullmatch(path.name) if stored_at(path) != path else None
    return int(name["time"] or 0) if name else 0
