"""NDTiff folders from Micro-Manager and Pycro-Manager, whose index tifffile reads."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from focusrange.io.stacks.channels import stack_of_channels
from focusrange.io.stacks.header import lacks_planes, time_series
from focusrange.io.stacks.parts import StackInFile
from focusrange.io.stacks.scale import MM_PER_UM, Scale
from focusrange.io.stacks.spacing import spacing_of
from focusrange.io.stacks.tiff.plane_notes import add_notes, micro_manager_note
from focusrange.processing.stack import Stack

_GREY_8, _RGB_8 = 0, 2  # the index's other pixel types are all stored in 16 bits


class _Entry(NamedTuple):
    axes: dict[str, Any]
    file: str
    offset: int
    columns: int
    rows: int
    pixel_type: int
    compression: int
    note_offset: int
    note_bytes: int
    note_compression: int


def find_parts(folder: Path, opened: ExitStack) -> list[StackInFile]:
    if not (folder / "NDTiff.index").exists():
        folder /= "Full resolution"  # as in version 2, and in tiled data sets
    entries = [_Entry(*entry) for entry in tifffile.read_ndtiff_index(folder / "NDTiff.index")]
    if len({entry.axes.get("z") for entry in entries}) < 2:
        if len({entry.axes.get("time") for entry in entries}) > 1:
            raise time_series(folder)
        return []
    stacks = defaultdict(list)
    for entry in entries:
        others = sorted(a for a in entry.axes.items() if a[0] not in ("z", "channel", "time"))
        stacks[entry.axes.get("time", 0), tuple(others)].append(entry)
    times = list(dict.fromkeys(time for time, _ in stacks))
    positions = list(dict.fromkeys(position for _, position in stacks))
    return [
        StackInFile(
            partial(_open, folder, its_entries),
            times.index(time),
            positions.index(position),
            "_".join(str(value) for _, value in position if isinstance(value, str)),
        )
        for (time, position), its_entries in stacks.items()
    ]


def _open(folder: Path, entries: list[_Entry], source: str) -> Stack:
    table = {(entry.axes.get("z", 0), entry.axes.get("channel")): entry for entry in entries}
    depths = sorted({z for z, _ in table})
    channels = list(dict.fromkeys(channel for _, channel in table))
    # A channel may be set to be taken in one plane only.
    whole = [channel for channel in channels if all((z, channel) in table for z in depths)]
    if not whole:
        raise lacks_planes(source)
    first, names = table[depths[0], whole[0]], [f"z {z}" for z in depths]
    with (folder / first.file).open("rb") as file:
        summary = tifffile.read_micromanager_metadata(file).get("Summary", {})
    scale = Scale.of_voxel(None, None, summary.get("z-step_um"), MM_PER_UM)
    add_notes(scale, [micro_manager_note(_note(folder, table[z, whole[0]])) for z in depths])
    if not scale.recorded:
        spacing = spacing_of(names, depths, "the numbering")
        scale.planes, scale.warnings = spacing.planes, scale.warnings + spacing.warnings
    for channel in set(channels) - set(whole):
        scale.warnings.append(f"The channel {channel} lacks some planes, and was left out.")

    def read_channels(index: int) -> Iterator[np.ndarray]:
        return (_pixels(folder, table[depths[index], channel]) for channel in whole)

    shape, colour = (first.rows, first.columns), first.pixel_type == _RGB_8
    return stack_of_channels(source, names, shape, read_channels, whole, scale, colour=colour)


def _note(folder: Path, entry: _Entry) -> dict[str, Any]:
    with (folder / entry.file).open("rb") as file:
        file.seek(entry.note_offset)
        return json.loads(file.read(entry.note_bytes).rstrip(b"\0").decode(errors="replace"))


def _pixels(folder: Path, entry: _Entry) -> np.ndarray:
    shape = entry.rows, entry.columns, 3 if entry.pixel_type == _RGB_8 else 1
    stored_type = "u1" if entry.pixel_type in (_GREY_8, _RGB_8) else "<u2"
    pixels = np.fromfile(folder / entry.file, stored_type, np.prod(shape), offset=entry.offset)
    return pixels.reshape(shape)
