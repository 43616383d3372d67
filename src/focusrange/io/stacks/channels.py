"""A microscope's channels: which of them are measured, while all of them are fused."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from focusrange.errors import InputError
from focusrange.io.stacks.header import as_shown, decoding
from focusrange.io.stacks.limits import check_stack
from focusrange.io.stacks.scale import Scale
from focusrange.io.stacks.values import usable
from focusrange.processing.stack import Stack

COLOURS = ("red", "green", "blue")

ChannelReader = Callable[[int], Iterable[np.ndarray]]
"""A frame's channels in order, each grey or colour. A generator decodes only those asked for."""


def stack_of_channels(
    source: str,
    frames: int | Sequence[str],
    shape: tuple[int, int],
    read_channels: ChannelReader,
    channels: Sequence[object],
    scale: Scale,
    *,
    colour: bool = False,
    most_measured: int = 3,
) -> Stack:
    """Up to three grey channels are measured together, as the colours of one frame.

    Args:
        frames: Their names, or their number.
        channels: Their names, with None for one that has no name.
        colour: Whether each channel is itself a colour picture. Then the first is measured.
    """
    check_stack(source, frames if isinstance(frames, int) else len(frames), shape)
    names = [f"frame {index}" for index in range(frames)] if isinstance(frames, int) else frames
    labels = [str(name or index) for index, name in enumerate(channels)]
    measured = 1 if colour else min(len(labels), most_measured)
    channel_warning = None
    if measured < len(labels):
        channel_warning = (
            f"Of the channels {', '.join(labels)}, depth was measured on "
            f"{', '.join(labels[:measured])}. Give a channel to measure another."
        )

    def pictures(index: int, count: int) -> list[np.ndarray]:
        with decoding(name := f"{source}, {names[index]},"):
            return [usable(name, as_shown(one)) for one in islice(read_channels(index), count)]

    def read(index: int, everything: bool = False) -> np.ndarray:
        found = pictures(index, len(labels) if everything else measured)
        if len(found) == 1:
            return found[0]
        if len(found) == 2 and not everything:
            found.append(np.zeros_like(found[0]))
        return np.dstack([np.atleast_3d(picture)[..., :3] for picture in found])

    read_all = partial(read, everything=True)  # it holds `read`, which keeps the files open
    several = len(labels) > 1
    differs = several and not len(labels) == measured == 3
    channel_names = [f"{label} {hue}" for label in labels for hue in COLOURS] if colour else labels
    return Stack(
        source=source,
        names=names,
        shape=shape,
        read=read,
        step_mm=scale.step_mm,
        pixel_size_um=scale.pixel_size_um,
        warnings=scale.warnings + ([channel_warning] if channel_warning else []),
        channel_warning=channel_warning,
        planes=scale.planes,
        spacing_doubt=scale.doubt,
        step_conflict=scale.conflict,
        read_all=read_all if differs else None,
        measured_channels=range(3 if colour else measured) if differs else (),
        channel_names=tuple(channel_names) if several else (),
        stage_mm=scale.stage_mm,
    )


def measuring_channel(stack: Stack, channel: int | str) -> Stack:
    """The stack with one channel measured: its index from 0, its name, or red, green or blue."""
    read_all = stack.read_all or stack.read
    names = list(stack.channel_names or (COLOURS if stack.read(0).ndim == 3 else ["grey"]))
    wanted = str(channel).strip().casefold()
    chosen: int | slice
    # A number is always an index, even where a channel is named after its wavelength.
    if wanted.isdecimal() and int(wanted) < len(names):
        chosen = int(wanted)
    elif (folded := [name.casefold() for name in names]).count(wanted) == 1:
        chosen = folded.index(wanted)
    elif f"{wanted} red" in folded:
        first = folded.index(f"{wanted} red")
        chosen = slice(first, first + 3)
    else:
        listed = ", ".join(f"{index} ({name})" for index, name in enumerate(names))
        raise InputError(f"{stack.source} has no channel {channel}. Give one of {listed}.")
    if len(names) == 1:
        return stack
    return replace(
        stack,
        read=lambda index: np.ascontiguousarray(read_all(index)[..., chosen]),
        read_all=read_all,
        measured_channels=[chosen] if isinstance(chosen, int) else range(len(names))[chosen],
        warnings=[one for one in stack.warnings if one is not stack.channel_warning],
        channel_warning=None,
    )
