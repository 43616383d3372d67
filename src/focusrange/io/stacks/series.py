"""Which of a folder's images are the frames."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from focusrange.io.stacks.image import IMAGE_SUFFIXES
from focusrange.io.stacks.limits import MIN_FRAMES
from focusrange.io.stacks.numbering import (
    in_order,
    numbered_spacing,
    past_rollover,
    several_series,
    stem_of,
    words_of,
)
from focusrange.io.stacks.spacing import Spacing


@dataclass
class Series:
    files: list[Path]
    spacing: Spacing = field(default_factory=Spacing)


def find_series(folder: Path, images: list[Path]) -> Series:
    """The largest group of names that differ only in their numbers, in order."""
    groups = defaultdict(list)
    for image in images:
        groups[words_of(stem_of(image))].append(image)
    first, *others = sorted(map(_one_format, groups.values()), key=len, reverse=True)
    if captioned := _captioned(first, images):
        files = [file for _, file in captioned]
        return Series(files, numbered_spacing(files, [number for number, _ in captioned]))
    if len(first) == 1:
        files = sorted(_one_format(images), key=stem_of)
        note = f"The names have no numbering, so the frames are in this order: {listed(files)}."
        return Series(files, Spacing(warnings=[note]))
    if others and len(others[0]) >= max(MIN_FRAMES, 0.75 * len(first)):
        raise several_series(folder, first[0], others[0][0])
    return Series(*in_order(folder, first))


def listed(files: Collection[Path], most: int = 12) -> str:
    more = f" and {len(files) - most} more" if len(files) > most else ""
    return ", ".join(file.name for file in list(files)[:most]) + more


def _one_format(files: list[Path]) -> list[Path]:
    """Of a frame saved twice, as with RAW + JPEG, the file in the commonest or best format."""
    counts = Counter(file.suffix.lower() for file in files)

    def merit(file: Path) -> tuple[int, int]:
        return counts[file.suffix.lower()], -IMAGE_SUFFIXES.index(file.suffix.lower())

    return sorted({stem_of(file): file for file in sorted(files, key=merit)}.values())


def _captioned(group: list[Path], images: list[Path]) -> list[tuple[float, Path]]:
    """A wider series, where a counter is followed by free text: 1_coin, 2_edge, 3_table."""
    start = words_of(stem_of(group[0]))[0]
    words = {file: words_of(stem_of(file)) for file in _one_format(images)}
    files = [file for file in words if words[file][0] == start and words[file][1:]]
    numbers = past_rollover([int(re.findall(r"\d+", stem_of(file))[0]) for file in files])
    is_wider = len(group) < 0.75 * len(files) and len(set(numbers)) == len(files)
    return sorted(zip(numbers, files, strict=True)) if is_wider else []
