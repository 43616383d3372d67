"""A video of a focus sweep.

Seeking is inexact in many codecs, so the video is decoded once, into a temporary file.
"""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from threading import Lock
from typing import BinaryIO

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.io.stacks.file_stack import FileStack
from focusrange.io.stacks.limits import MAX_FRAMES, check_size, check_stack

_COUNTED = (".mp4", ".m4v", ".mov")  # other containers only estimate their frame count
VIDEO_SUFFIXES = (*_COUNTED, ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts")


def open_video(path: Path) -> FileStack:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # failures get our own message
    video = _capture(path)
    shape = int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(video.get(cv2.CAP_PROP_FRAME_WIDTH))
    check_size(path, shape)
    stated = int(video.get(cv2.CAP_PROP_FRAME_COUNT)) if path.suffix.lower() in _COUNTED else 0
    packets = stated if stated > MAX_FRAMES else _packets(path)
    if packets < stated or path.stat().st_size < _stated_bytes(path):
        raise _unreadable(path)
    check_stack(path, packets, shape)
    frame_bytes = 3 * shape[0] * shape[1]
    if shutil.disk_usage(tempfile.gettempdir()).free < packets * frame_bytes:
        raise InputError(
            f"Decoding {path} needs {packets * frame_bytes / 1e9:.1f} GB in "
            f"{tempfile.gettempdir()}. Trim the video, or set TMPDIR to a larger disk."
        )
    spool, lock = tempfile.TemporaryFile(), Lock()  # noqa: SIM115

    def read(index: int) -> np.ndarray:
        frame = np.empty((*shape, 3), np.uint8)
        with lock:
            spool.seek(index * frame_bytes)
            spool.readinto(frame.data)
        return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, frame)

    weakref.finalize(read, spool.close)
    frames = _decode_into(spool, video, path, shape)
    check_stack(path, frames)
    names = [f"frame {index}" for index in range(frames)]
    return FileStack(source=str(path), names=names, shape=shape, read=read)


def _capture(path: Path) -> "cv2.VideoCapture":
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    cv2.utils.logging.setLogLevel(level)
    if not video.isOpened():
        raise _unreadable(path)
    return video


def _packets(path: Path) -> int:
    """How many frames the file really holds, counted without decoding."""
    video = _capture(path)
    video.set(cv2.CAP_PROP_FORMAT, -1)
    return sum(1 for _ in iter(video.grab, False))


def _stated_bytes(path: Path) -> int:
    """The length that an AVI or a Matroska file gives in its header, or else 0."""
    with path.open("rb") as file:
        head = file.read(128)
    if head.startswith(b"RIFF"):
        size, unknown = int.from_bytes(head[4:8], "little"), 2**32 - 1
    else:  # the segment's identifier, then a size of seven bytes
        size, unknown = int.from_bytes(head.partition(b"\x18\x53\x80\x67\x01")[2][:7]), 2**56 - 1
    return 0 if size == unknown else size


def _decode_into(
    spool: BinaryIO, video: "cv2.VideoCapture", path: Path, shape: tuple[int, int]
) -> int:
    frames = 0
    while video.grab():
        decoded, frame = video.retrieve()
        if not decoded or frame.shape != (*shape, 3):
            raise _unreadable(path)
        spool.write(frame.data)
        frames += 1
    return frames


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path} is cut short, damaged or in an unknown codec. Copy it again, or export its frames."
    )
