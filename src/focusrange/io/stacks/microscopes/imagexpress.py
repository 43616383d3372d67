"""ImageXpress exports: a folder `ZStep_N` for each plane, perhaps inside `TimePoint_N`."""

import re
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from focusrange.io.stacks.folder import open_frames
from focusrange.io.stacks.name_axes import natural
from focusrange.io.stacks.parts import StackInFile
from focusrange.io.stacks.spacing import spacing_of
from focusrange.processing.stack import Stack

# Plate, well, site and wavelength, then perhaps an identifier. A thumbnail's name does not fit.
_NAME = re.compile(
    r".*_(?P<position>[A-Z]{1,2}\d\d(_s\d+?)?)(_(?P<channel>w\d))?"
    r"([0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12})?\.tiff?",
    re.IGNORECASE,
)
_Files = dict[str, dict[int, Path]]
"""By channel and plane."""


def find_parts(folder: Path, opened: ExitStack) -> list[StackInFile]:
    stacks: dict[tuple[int, str], _Files] = defaultdict(lambda: defaultdict(dict))
    for file in [*folder.glob("ZStep_*/[!.]*"), *folder.glob("TimePoint_*/ZStep_*/[!.]*")]:
        name, plane = _NAME.fullmatch(file.name), _number(file.parent)
        if name and plane:  # ZStep_0 holds projections
            time = 1 if file.parents[1] == folder else _number(file.parents[1])
            stacks[time - 1, name["position"]][name["channel"] or ""][plane] = file
    positions = sorted({position for _, position in stacks}, key=natural)
    return [
        StackInFile(partial(_open, files), time, positions.index(position), position)
        for (time, position), files in stacks.items()
    ]


def _number(folder: Path) -> int:
    digits = folder.name.partition("_")[2]
    return int(digits) if digits.isdecimal() else 0


def _open(files: _Files, source: str) -> Stack:
    planes = max((sorted(of_channel) for of_channel in files.values()), key=len)
    channels = {
        channel: [files[channel][plane] for plane in planes]
        for channel in sorted(files)
        if sorted(files[channel]) == planes  # a wavelength may be taken in one plane only
    }
    spacing = spacing_of([f"ZStep_{plane}" for plane in planes], planes, "the numbering")
    return open_frames(source, channels, spacing, [f for c in files.values() for f in c.values()])
