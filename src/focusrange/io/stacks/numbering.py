"""The order of a series of files and its gaps, from the numbers in their names."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from focusrange.errors import InputError
from focusrange.io.lengths import mm_per
from focusrange.io.stacks.header import time_series
from focusrange.io.stacks.spacing import Spacing, spacing_of

_NUMBER = re.compile(r"([-+]?\d+(?:[.,]\d+)?)")
_DATE = re.compile(r"(?<!\d)(\d{4}[-_.]\d\d[-_.]\d\d|\d\d[-_.]\d\d[-_.](19|20)\d\d)(?!\d)")
_CLOCK = re.compile(r"(?<!\d)[0-2]?\d[-_.:h ][0-5]\d[-_.:m ][0-5]\d(\d{3}|[-_.,]\d{3})?(?!\d)")
_PLAIN_CLOCK = re.compile(r"([01]\d|2[0-3])[0-5]\d[0-5]\d")
_TIME_LABEL = re.compile(r"(?<![a-z])time[-_ =]?$")
_TIME_UNIT = re.compile(r"[_ ]?(s|ms|sec|min)(?![a-z])")


class _Slot(NamedTuple):
    """One place in the names, with each name's number there."""

    texts: Sequence[str]
    before: str
    after: str
    """The text around it in the first name, up to the next number."""
    in_clock: bool


def stem_of(file: Path) -> str:
    return unicodedata.normalize("NFKC", file.stem).casefold().replace("−", "-")


def words_of(stem: str) -> tuple[str, ...]:
    """The text around the numbers."""
    return tuple(re.sub(r"[\s_-]+", "_", word).strip("_") for word in _NUMBER.split(stem)[::2])


def in_order(folder: Path, files: Sequence[Path]) -> tuple[list[Path], Spacing]:
    """Of files whose names differ only in their numbers."""
    slots = [slot for slot in _slots(files) if len(set(slot.texts)) > 1]
    if slots and all(_TIME_LABEL.search(slot.before) for slot in slots):
        raise time_series(folder)
    columns = [_values(slot) for slot in slots]
    if len(slots) == 1:
        columns = [past_rollover(columns[0])]
    keys = [tuple(column[index] for column in columns) for index in range(len(files))]
    order = sorted(range(len(files)), key=keys.__getitem__)
    ordered = [files[index] for index in order]
    clocks = [_is_clock(slot) for slot in slots]
    _check_one_series(folder, ordered, sorted(keys), any(clocks))
    for slot, column, is_clock in zip(slots, columns, clocks, strict=True):
        numbers = [column[index] for index in order]
        if not is_clock and all(before < after for before, after in pairwise(numbers)):
            if all(re.fullmatch(r"-?[1-9]\d{6}", text) for text in slot.texts):
                numbers = _without_folder_numbers(numbers)
            return ordered, numbered_spacing(ordered, numbers)
    return ordered, Spacing()


def numbered_spacing(files: Sequence[Path], numbers: Sequence[float]) -> Spacing:
    return spacing_of([file.name for file in files], numbers, "the numbering")


def past_rollover(numbers: Sequence[float]) -> list[float]:
    """A camera's counter goes from 9999 to 0001. Let it count on instead."""
    low = [number for number in numbers if number < 1000]
    high = [number for number in numbers if number >= 1000]
    if not (low and high and 9990 <= max(high) <= 9999 and min(high) - max(low) > 5000):
        return list(numbers)
    turn = 9999 if min(low) else 10000
    return [number + turn * (number < 1000) for number in numbers]


def several_series(folder: Path, one: Path, other: Path) -> InputError:
    return InputError(
        f"{folder} holds more than one series, such as {one.name} and {other.name}. "
        "Give each its own folder."
    )


def _slots(files: Sequence[Path]) -> list[_Slot]:
    stem = stem_of(files[0])
    words = _NUMBER.split(stem)[::2]
    clock = _CLOCK.search(_DATE.sub(lambda date: "x" * len(date[0]), stem))
    columns = zip(*(_NUMBER.findall(stem_of(file)) for file in files), strict=True)
    return [
        _Slot(
            texts,
            words[place],
            words[place + 1],
            in_clock=bool(clock and clock.start() < number.end() and number.start() < clock.end()),
        )
        for place, (number, texts) in enumerate(zip(_NUMBER.finditer(stem), columns, strict=True))
    ]


def _values(slot: _Slot) -> list[float]:
    texts = slot.texts
    if all(text.startswith("-") for text in texts) and not _is_minus(slot):
        texts = [text[1:] for text in texts]
    values = [float(text.replace(",", ".")) for text in texts]
    if not any(mark in text for text in texts for mark in ".,"):
        return [int(text) for text in texts]  # a float would round a long timestamp
    if len(set(values)) < len(set(texts)):  # 1.1 beside 1.10: the point only separates
        halves = (re.split("[.,]", f"{text}.0") for text in texts)
        return [int(half[0]) * 10**9 + int(half[1]) for half in halves]
    return values


def _is_minus(slot: _Slot) -> bool:
    """`frame-2` has a hyphen. In `z_-2` and `z -2um`, something else does the separating."""
    unit = re.match(r"[_ ]?([^\W\d_]*)", slot.after)
    is_length = bool(unit and mm_per(unit[1]))
    return slot.before.endswith(("_", "=", "(")) or (slot.before.endswith(" ") and is_length)


def _is_clock(slot: _Slot) -> bool:
    """A time orders the frames, but says nothing of the distance between them."""
    digits = [re.split("[.,]", text.lstrip("+-"))[0] for text in slot.texts]
    is_timestamp = all(len(text.lstrip("0")) >= 8 for text in digits)
    # 101551 is a time of day, but 000012 is more likely the twelfth frame.
    is_time_of_day = all(map(_PLAIN_CLOCK.fullmatch, digits)) and max(digits) >= "01"
    has_label = _TIME_LABEL.search(slot.before) or _TIME_UNIT.match(slot.after)
    return slot.in_clock or is_timestamp or is_time_of_day or bool(has_label)


def _without_folder_numbers(numbers: Sequence[float]) -> list[float]:
    """P1000999 is picture 999 of the card's folder 100, and P1010001 comes next."""
    counted = [0.0]
    for before, after in pairwise(numbers):
        step = after % 10_000 - before % 10_000
        counted.append(counted[-1] + (step if step > 0 else max(after % 10_000, 1)))
    return counted


def _check_one_series(
    folder: Path, files: list[Path], keys: list[tuple[float, ...]], has_clock: bool
) -> None:
    for (key, next_key), (file, next_file) in zip(pairwise(keys), pairwise(files), strict=True):
        if key == next_key:
            raise InputError(
                f"{file} and {next_file.name} have the same number. Remove or rename one."
            )
    if len(keys[0]) < 2 or has_clock:
        return
    # A counter that starts again under another first number, as in a1_1, a1_2, a2_1, a2_2.
    heads, tails = {key[0] for key in keys}, {key[-1] for key in keys}
    if max(len(heads), len(tails)) <= 0.75 * len(keys):
        raise several_series(folder, files[0], files[-1])
