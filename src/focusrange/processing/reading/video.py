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
from focusrange.processing.reading.file_stack import FileStack
from focusrange.processing.reading.limits import MAX_FRAMES, MIN_FRAMES, check_size, check_stack

_COUNTED = (".mp4", ".m4v", ".mov", ".avi")  # other containers only estimate their frame count
VIDEO_SUFFIXES = (*_COUNTED, ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts")


def open_video(path: Path) -> FileStack:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # failures get our own message
    video = _capture(path)
    shape = int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(video.get(cv2.CAP_PROP_FRAME_WIDTH))
    check_size(path, shape)
    stated = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    check_stack(path, max(stated, MIN_FRAMES), shape)
    if _packets(path) < (1 if path.suffix.lower() in _COUNTED else 0.9) * stated:
        raise _unreadable(path)
    frame_bytes = 3 * shape[0] * shape[1]
    if shutil.disk_usage(tempfile.gettempdir()).free < stated * frame_bytes:
        raise InputError(
            f"Decoding {path} needs {stated * frame_bytes / 1e9:.1f} GB in "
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


def _decode_into(
    spool: BinaryIO, video: "cv2.VideoCapture", path: Path, shape: tuple[int, int]
) -> int:
    frames = 0
    while frames <= MAX_FRAMES and video.grab():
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
