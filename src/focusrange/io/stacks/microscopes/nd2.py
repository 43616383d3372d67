"""Nikon ND2, through the optional nd2."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from threading import Lock

import numpy as np

from focusrange.io.stacks.channels import stack_of_channels
from focusrange.io.stacks.header import lacks_planes, needing_extra, time_series
from focusrange.io.stacks.parts import StackInFile
from focusrange.io.stacks.scale import MM_PER_UM, Scale
from focusrange.processing.stack import Stack

with needing_extra("Nikon ND2", "nd2"):
    import nd2


def find_parts(path: Path, opened: ExitStack) -> list[StackInFile]:
    file = opened.enter_context(nd2.ND2File(path))
    if "Z" not in file.sizes:
        if "T" in file.sizes:
            raise time_series(path)
        return []
    stacks = defaultdict(list)
    for number, loops in enumerate(file.loop_indices):
        others = tuple(index for axis, index in loops.items() if axis not in "TZ")
        stacks[loops.get("T", 0), others].append(number)
    positions = sorted({position for _, position in stacks})
    focus_um = cache(partial(_focus_um, file))
    return [
        StackInFile(partial(_open, file, focus_um, numbers), time, positions.index(position))
        for (time, position), numbers in stacks.items()
        if numbers[0] < file.attributes.sequenceCount  # a run that was stopped never got this far
    ]


def _focus_um(file: "nd2.ND2File") -> dict[int, float | None]:
    """What the focus drive read at each frame. The library's own Z is the same for all."""
    events = [] if file.is_legacy else file.events()
    return {event["Index"]: event.get("Z Coord [µm]") for event in events if "Index" in event}


def _open(
    file: "nd2.ND2File",
    focus_um: Callable[[], dict[int, float | None]],
    numbers: list[int],
    source: str,
) -> Stack:
    """`numbers` are the places of the stack's frames in the file."""
    if numbers[-1] >= file.attributes.sequenceCount:  # the library would give black frames
        raise lacks_planes(source)
    shape, count = (file.sizes["Y"], file.sizes["X"]), file.sizes.get("C", 1)
    one_at_a_time = Lock()

    def read_channels(index: int) -> np.ndarray:
        with one_at_a_time:
            stored = file.read_frame(numbers[index]).reshape(count, *shape, -1)
        # Colour is stored as blue, green, red. The copy outlives the file's memory map.
        return stored[..., ::-1].copy()

    channels = file.metadata.channels or []
    names = [channel.channel.name for channel in channels]
    scale = Scale()
    if channels:
        volume = channels[0].volume
        sizes = zip(volume.axesCalibration, volume.axesCalibrated, strict=True)
        x, y, z = (size if calibrated else None for size, calibrated in sizes)
        scale = Scale.of_voxel(x, y, z, MM_PER_UM)
    scale.set_positions([focus_um().get(number) for number in numbers], MM_PER_UM)
    if not isinstance(note := file.frame_metadata(numbers[0]), dict):  # a dict in legacy files
        scale.set_stage(*note.channels[0].position.stagePositionUm[:2], MM_PER_UM)
    return stack_of_channels(
        source,
        len(numbers),
        shape,
        read_channels,
        names if len(names) == count else [None] * count,
        scale,
        colour=file.is_rgb,
    )
