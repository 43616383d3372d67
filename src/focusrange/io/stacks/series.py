"""Which of a folder's images are the frames, and in which order."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from focusrange.errors import InputError
from focusrange.io.stacks.image import IMAGE_SUFFIXES
from focusrange.io.stacks.limits import MIN_FRAMES

_NUMBER = re.compile(r"([-+]?\d+(?:[.,]\d+)?)")
_CLOCK = re.compile(r"\d\d[-_.:h]\d\d[-_.:m]\d\d")
_CHANNEL = re.compile(r"(?<![a-z])(channel|ch|c|w)_?$")
_TIME = re.compile(r"(?<![a-z])time_?$")


@dataclass
class Series:
    files: list[Path]
    warnings: list[str] = field(default_factory=list)
    planes: list[float] | None = None
    """Each file's place in the numbering, where that has gaps."""


def find_series(folder: Path, images: list[Path]) -> Series:
    """The largest group of names that differ only in their numbers."""
    groups = defaultdict(list)
    for image in images:
        groups[_words(image)].append(image)
    first, *others = sorted(map(_one_format, groups.values()), key=len, reverse=True)
    if captioned := _captioned(first, images):
        series = Series([file for _, file in captioned])
        _follow_counter(series, [number for number, _ in captioned])
    elif len(first) == 1:
        files = sorted(_one_format(images), key=_stem)
        note = f"The names have no numbering, so the frames are in this order: {_listed(files)}."
        return Series(files, [note])
    elif others and len(others[0]) >= max(MIN_FRAMES, 0.75 * len(first)):
        raise _several_series(folder, first[0], others[0][0])
    else:
        series = _in_order(folder, first)
    if skipped := sorted(set(images) - set(series.files)):
        series.warnings.insert(0, f"Skipped, as not part of the series: {_listed(skipped)}.")
    return series


def _stem(file: Path) -> str:
    return unicodedata.normalize("NFKC", file.stem).casefold()


def _words(file: Path) -> tuple[str, ...]:
    """The text around the numbers."""
    return tuple(re.sub(r"[\s_-]+", "_", word).strip("_") for word in _parts(file)[::2])


def _parts(file: Path) -> list[str]:
    return _NUMBER.split(_stem(file))


def _one_format(files: list[Path]) -> list[Path]:
    """Of a frame saved twice, as with RAW + JPEG, the file in the commonest or best format."""
    counts = Counter(file.suffix.lower() for file in files)

    def merit(file: Path) -> tuple[int, int]:
        return counts[file.suffix.lower()], -IMAGE_SUFFIXES.index(file.suffix.lower())

    return sorted({_stem(file): file for file in sorted(files, key=merit)}.values())


def _captioned(group: list[Path], images: list[Path]) -> list[tuple[int, Path]]:
    """A wider series, where a counter is followed by free text: 1_coin, 2_edge, 3_table."""
    start = _words(group[0])[0]
    files = [file for file in _one_format(images) if _words(file)[0] == start and _parts(file)[1:]]
    numbered = {int(re.findall(r"\d+", _stem(file))[0]): file for file in files}
    is_wider = len(group) < 0.75 * len(files) and len(numbered) == len(files)
    return sorted(numbered.items()) if is_wider else []


def _in_order(folder: Path, files: list[Path]) -> Series:
    numbers = (_parts(file)[1::2] for file in files)
    slots = zip(_words(files[0]), zip(*numbers, strict=True), strict=False)
    varying = [(word, _values(texts)) for word, texts in slots if len(set(texts)) > 1]
    for word, values in varying:
        if len(varying) > 1 and _CHANNEL.search(word) and len(set(values)) < len(values):
            lowest = min(values)
            kept = [file for file, value in zip(files, values, strict=True) if value == lowest]
            series = _in_order(folder, kept)
            series.warnings.append("Each channel has its own files. Only the first was used.")
            return series
    if varying and all(_TIME.search(word) for word, _ in varying):
        raise InputError(f"{folder} is a time series, not a focal stack. Record a Z series.")
    numbered = sorted(
        (tuple(values[index] for _, values in varying), file) for index, file in enumerate(files)
    )
    _check_one_series(folder, numbered)
    series = Series([file for _, file in numbered])
    if len(varying) == 1 and all(isinstance(key[0], int) for key, _ in numbered):
        _follow_counter(series, [int(key[0]) for key, _ in numbered])
    return series


def _values(texts: Sequence[str]) -> list[float]:
    """The numbers at one place in the names."""
    if all(text.startswith("-") for text in texts):  # a hyphen, as in frame-2
        texts = [text[1:] for text in texts]
    values = [float(text.replace(",", ".")) for text in texts]
    if not any(mark in text for text in texts for mark in ".,"):
        return [int(text) for text in texts]
    if len(set(values)) < len(set(texts)):  # 1.1 beside 1.10: the point only separates
        halves = (re.split("[.,]", f"{text}.0") for text in texts)
        return [int(half[0]) * 10**9 + int(half[1]) for half in halves]
    return values


def _check_one_series(folder: Path, numbered: list[tuple[tuple[float, ...], Path]]) -> None:
    for (key, file), (next_key, next_file) in pairwise(numbered):
        if key == next_key:
            raise InputError(
                f"{file} and {next_file.name} have the same number. Remove or rename one."
            )
    if len(numbered[0][0]) < 2 or _CLOCK.search(numbered[0][1].stem):
        return
    # A counter that starts again under another first number, as in a1_z1, a1_z2, a2_z1, a2_z2.
    heads, tails = {key[0] for key, _ in numbered}, {key[-1] for key, _ in numbered}
    if max(len(heads), len(tails)) <= 0.75 * len(numbered):
        raise _several_series(folder, numbered[0][1], numbered[-1][1])


def _follow_counter(series: Series, numbers: list[int]) -> None:
    """Undo a camera's roll-over from 9999 to 0001, and point out gaps."""
    if numbers[0] < 1000 and 9990 <= numbers[-1] <= 9999:
        cut = next(index for index, number in enumerate(numbers) if number >= 1000)
        if numbers[cut] - numbers[cut - 1] > 5000:
            series.files = series.files[cut:] + series.files[:cut]
            numbers = numbers[cut:] + [n + (9999 if numbers[0] else 10000) for n in numbers[:cut]]
    steps = [after - before for before, after in pairwise(numbers)]
    step = min(steps)
    if max(steps) == step or any(s % step for s in steps) or 2 * steps.count(step) < len(steps):
        return
    gaps = [
        f"between {before.name} and {after.name}"
        for (before, after), size in zip(pairwise(series.files), steps, strict=True)
        if size > step
    ]
    series.warnings.append(f"A gap in the numbering {', and '.join(gaps[:5])}: frames are missing.")
    series.planes = [(number - numbers[0]) / step for number in numbers]


def _several_series(folder: Path, one: Path, other: Path) -> InputError:
    return InputError(
        f"{folder} holds more than one series, such as {one.name} and {other.name}. "
        "Give each its own folder."
    )


def _listed(files: list[Path], most: int = 12) -> str:
    more = f" and {len(files) - most} more" if len(files) > most else ""
    return ", ".join(file.name for file in files[:most]) + more
