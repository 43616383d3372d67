"""Channels, times and positions in the names of a microscope's files, a file a plane."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from focusrange.io.stacks.limits import MIN_FRAMES
from focusrange.io.stacks.numbering import words_of

REMEMBERED_NAMES = 2**16  # since each stack of a folder takes all its names apart again
_DYES = "dapi|hoechst|fitc|tritc|txred|texasred|[cgyr]fp|mcherry|brightfield|bf|dic|phase|trans"
_WORD = "(?<![a-z])"
# Micro-Manager 1.4 writes img_TIME_CHANNEL_Z, with no labels and any name for the channel.
_MICRO_MANAGER = re.compile(r"img_(?P<time>\d{9})_(?P<channel>.*)_(?P<z>\d{3,})")
_PLATE_NAMES = (
    # Harmony, of Opera and Operetta: row, column, field, plane, channel, and then the time.
    re.compile(
        r"(?P<position>r\d+c\d+f\d+)p\d+-(?P<channel>ch\d+)(sk|t)(?P<time>\d+)(fk\d+fl\d+)?"
    ),
    # Yokogawa: plate, well, time, field, timeline, action, plane and channel.
    re.compile(
        r".*_(?P<well>[A-Z]{1,2}\d\d)_T(?P<time>\d+)(?P<position>F\d+L\d+)"
        r"(?P<action>A\d+)Z\d+(?P<channel>C\d+)"
    ),
)
_CHANNEL = re.compile(
    rf"{_WORD}((channel|ch|c|w|cy|af|alexa)_?\d+(?![.,]?\d)|({_DYES})(?![a-z]))", re.IGNORECASE
)
_ROW = re.compile(rf"{_WORD}(r|row)_?\d", re.IGNORECASE)
_Z = re.compile(rf"{_WORD}(z|zstep|slice|plane)[_=]?[-+]?\d+([.,]\d+)?(um|µm|mm)?", re.IGNORECASE)
_TIME = re.compile(rf"{_WORD}(t|tp|time)_?(\d+)", re.IGNORECASE)
_DERIVED = re.compile(rf"{_WORD}(overlay|merged?|composite)(?![a-z])", re.IGNORECASE)

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Name:
    """A file's name, taken apart."""

    file: Path
    channel: str
    plane: str
    """The name without its channel, so the same for all channels of a frame."""


@dataclass(frozen=True)
class Group:
    """The files of one stack."""

    files: list[Path]
    time: int = 0
    position: int = 0
    label: str = ""


def split_stacks(images: list[Path]) -> list[Group]:
    """Several only where a number labelled as Z starts again, for another time or position."""
    places = {
        place: files
        for place, files in _grouped(images, _time_and_position).items()
        if place and not _DERIVED.search(place[1])
        if len({_split_channel(file).plane for file in files}) >= MIN_FRAMES
    }
    longest = max(places, key=lambda place: len(places[place]), default=(0, ""))
    kept = [
        place
        for place, files in places.items()
        if words_of(place[1]) == words_of(longest[1]) or len(files) >= 0.75 * len(places[longest])
    ]
    if len(kept) < 2:
        return [Group(images)]
    times = sorted({time for time, _ in kept})
    positions = sorted({position for _, position in kept}, key=natural)
    return [
        Group(places[time, position], times.index(time), positions.index(position), position)
        for time, position in kept
    ]


def split_channels(images: list[Path]) -> dict[str, list[Name]]:
    """The files of each channel, the fullest first. Under "" if the names tell no channels apart.

    Overlays that the microscope made of its channels are left out.
    """
    names = [_split_channel(image) for image in images]
    channels = _grouped((name for name in names if name.channel), lambda name: name.channel)
    ranked = sorted(channels, key=lambda channel: (-len(channels[channel]), natural(channel)))
    planes = [{name.plane for name in channels[channel]} for channel in ranked]
    others = [name for name in names if not name.channel and not _DERIVED.search(name.plane)]
    if not planes or len(planes[0]) < max(2, 0.75 * len(others)):  # a few strays with such names
        return {"": names}
    if len(planes) < 2 or planes[0].isdisjoint(planes[1]):
        return {"": [name for name in names if name.channel] + others}
    return {channel: channels[channel] for channel in ranked}


def natural(text: str) -> list[tuple[str, int]]:
    """A key that sorts 2 before 10."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d*)", text.lower())]


@lru_cache(REMEMBERED_NAMES)
def _split_channel(file: Path) -> Name:
    stem = file.stem.removesuffix(".ome")
    if match := _MICRO_MANAGER.fullmatch(stem):
        return Name(file, match["channel"], f"img_t{match['time']}_z{match['z']}")
    if match := plate_name(stem):
        # One channel may be taken in several actions, such as a stack and a single plane.
        groups = [group for group in ("channel", "action") if group in match.re.groupindex]
        for group in groups:  # from the right
            stem = stem[: match.start(group)] + stem[match.end(group) :]
        return Name(file, "_".join(match[group] for group in groups), stem)
    # Beside a row, c is a column of tiles.
    found = [m for m in _CHANNEL.finditer(stem) if not (m[2] in ("c", "C") and _ROW.search(stem))]
    rest = stem
    for match in reversed(found):
        rest = rest[: match.start()] + rest[match.end() :]
    return Name(file, "_".join(match[0] for match in found), rest)


@lru_cache(REMEMBERED_NAMES)
def _time_and_position(file: Path) -> tuple[int, str] | None:
    """The position is whatever is left of the name. None for a name without a Z."""
    if match := plate_name(file.stem):
        places = match.groupdict().get("well"), match["position"]
        return int(match["time"]), "_".join(filter(None, places))
    rest, has_z = _Z.subn("", _split_channel(file).plane)
    time = _TIME.search(rest)
    position = re.sub(r"[\W_]+", "_", _TIME.sub("", rest, 1)).strip("_")
    return (int(time[2]) if time else 0, position) if has_z else None


def plate_name(stem: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(stem) for pattern in _PLATE_NAMES)), None)


def _grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
