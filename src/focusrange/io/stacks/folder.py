"""A stack with a file for each frame, or for each channel of each frame."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from focusrange.errors import InputError
from focusrange.io.stacks.camera_data import with_camera_data
from focusrange.io.stacks.channels import stack_of_channels
from focusrange.io.stacks.header import Header, check_alike
from focusrange.io.stacks.image import SLOW_SUFFIXES, decode, is_tiff, read_header
from focusrange.io.stacks.limits import check_stack
from focusrange.io.stacks.name_axes import split_channels, split_stacks
from focusrange.io.stacks.parts import StackInFile
from focusrange.io.stacks.scale import Scale
from focusrange.io.stacks.series import find_series, listed
from focusrange.io.stacks.spacing import Spacing
from focusrange.io.stacks.spool import DecodedOnce
from focusrange.processing.stack import Stack


def find_parts(images: list[Path]) -> list[StackInFile]:
    groups = split_stacks(images)
    strays = list(set(images).difference(*(group.files for group in groups)))
    return [
        StackInFile(
            partial(_open_group, group.files, strays), group.time, group.position, group.label
        )
        for group in groups
    ]


def _open_group(images: list[Path], strays: list[Path], source: str) -> Stack:
    (first, names), *others = split_channels(images).items()
    series = find_series(Path(source), [name.file for name in names])
    plane_of = {name.file: name.plane for name in names}
    channels = {first: series.files}
    for channel, its_names in others:
        file_of = {name.plane: name.file for name in its_names}
        if all(plane_of[file] in file_of for file in series.files):
            channels[channel] = [file_of[plane_of[file]] for file in series.files]
    return open_frames(source, channels, series.spacing, images + strays)


def open_frames(
    source: str, channels: Mapping[str, list[Path]], spacing: Spacing, beside: Sequence[Path] = ()
) -> Stack:
    """`channels` holds each one's files in order of focus. Unused ones of `beside` are named."""
    files = next(iter(channels.values()))
    check_stack(source, len(files))
    headers = {name: _headers(its_files) for name, its_files in channels.items()}
    first = next(iter(headers.values()))
    # A channel of another size or type cannot share the picture.
    kept = [name for name in channels if headers[name][0].description == first[0].description]

    def read_channels(index: int) -> Iterator[np.ndarray]:
        return (decode(channels[name][index], headers[name][index]) for name in kept)

    scale = _scale(files, spacing)
    if skipped := sorted(set(beside).difference(*(channels[name] for name in kept))):
        scale.warnings.insert(0, f"Skipped, as not part of the series: {listed(skipped)}.")
    names = [file.name for file in files]
    stack = stack_of_channels(
        source,
        names,
        first[0].shape,
        read_channels,
        kept,
        scale,
        colour=first[0].channels > 1,
        most_measured=1,
    )
    if files[0].suffix.lower() in SLOW_SUFFIXES:
        stack = replace(stack, read=DecodedOnce(stack.read, len(stack)))
    return with_camera_data(stack, first)


def _scale(files: list[Path], spacing: Spacing) -> Scale:
    """The stage's recorded positions count for more than the numbers in the names."""
    scale = Scale()
    if is_tiff(files[0]):
        from focusrange.io.stacks.tiff.metadata import scale_of_files

        scale = scale_of_files(files, spacing.stride)
    scale.warnings += spacing.warnings
    if not scale.recorded:
        scale.planes, scale.doubt = spacing.planes, spacing.doubt or scale.doubt
        if scale.step_mm and (spacing.doubt or spacing.stride != 1):
            scale.warnings.append(
                f"The files state a step of {scale.step_mm:g} mm, but are not numbered one by one, "
                "so planes may have been left out. Give the step for depth in mm."
            )
            scale.step_mm = None
    return scale


def _headers(files: list[Path]) -> list[Header]:
    headers = _same_way_up(files, [_frame_header(file) for file in files])
    check_alike(files, headers)
    channels = min(header.channels for header in headers)  # alpha counts only if all have it
    return [replace(header, channels=channels) for header in headers]


def _frame_header(file: Path) -> Header:
    header = read_header(file)
    if header.pages > 1:
        raise InputError(
            f"{file} has {header.pages} pages, so it is no single frame. "
            "Name each multi-page TIFF as a stack of its own."
        )
    return header


def _same_way_up(files: list[Path], headers: list[Header]) -> list[Header]:
    """Obey each EXIF orientation, unless it would turn a frame against the others.

    A camera that points straight down writes these tags at random.
    """
    orientations = [header.orientation for header in headers]
    usual = Counter(orientations).most_common(1)[0][0]
    peers = [index for index, orientation in enumerate(orientations) if orientation == usual]

    def thumbnail(index: int, header: Header) -> np.ndarray:
        import cv2

        small = decode(files[index], header).astype(np.float32)
        small = cv2.resize(small, (48, 48), interpolation=cv2.INTER_AREA)
        return small.reshape(48, 48, -1)[..., 0]

    def settled(index: int) -> Header:
        tagged, like_others = headers[index], replace(headers[index], orientation=usual)
        peer = min(peers, key=lambda other: abs(other - index))
        if tagged.shape != like_others.shape:
            return like_others if like_others.shape == headers[peer].shape else tagged
        model = thumbnail(peer, headers[peer])
        return min(like_others, tagged, key=lambda h: float(np.std(thumbnail(index, h) - model)))

    return [h if h.orientation == usual else settled(index) for index, h in enumerate(headers)]
