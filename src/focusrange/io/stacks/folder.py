"""A stack with a file for each frame."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.io.stacks.file_stack import FileStack, check_alike
from focusrange.io.stacks.header import Header
from focusrange.io.stacks.image import decode, is_tiff, read_header
from focusrange.io.stacks.limits import MAX_FRAMES, check_stack
from focusrange.io.stacks.scale import Scale
from focusrange.io.stacks.series import Series


def open_frames(folder: Path, series: Series) -> FileStack:
    files = series.files
    headers = [_frame_header(file) for file in files] if len(files) <= MAX_FRAMES else []
    check_stack(folder, len(files))
    headers = _same_way_up(files, headers)
    check_alike(files, headers)
    check_stack(folder, len(files), headers[0].shape)
    channels = min(header.channels for header in headers)  # alpha counts only if all have it
    scale = Scale()
    if is_tiff(files[0]):
        from focusrange.io.stacks.microscope import scale_of_files

        scale = scale_of_files(files)
    return FileStack(
        source=str(folder),
        names=[file.name for file in files],
        shape=headers[0].shape,
        read=lambda index: decode(files[index], replace(headers[index], channels=channels)),
        step_mm=scale.step_mm,
        pixel_size_um=scale.pixel_size_um,
        warnings=series.warnings + scale.warnings,
        planes=scale.planes or series.planes,
    )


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
