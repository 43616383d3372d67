"""A video of a focus sweep.

Seeking is inexact in many codecs, so the video is decoded once, into a temporary file.
"""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.io.stacks.containers import is_cut_short
from focusrange.io.stacks.limits import MAX_FRAMES, check_size, check_stack
from focusrange.io.stacks.spacing import spacing_of
from focusrange.io.stacks.spool import Spool, free_bytes
from focusrange.processing.stack import Stack

PREDICTED_FRAME_ERROR = 1.0
"""A codec that predicts frames from earlier ones lets detail come and go late: by up to 1.8
frames in MPEG-4 and H.264 at ordinary qualities. This standard error, in frames, covers that."""
_FFMPEG_LOG_LEVEL = "OPENCV_FFMPEG_LOGLEVEL"


def open_video(path: Path, source: str) -> Stack:
    video = _capture(path)
    shape = int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(video.get(cv2.CAP_PROP_FRAME_WIDTH))
    check_size(path, shape)
    if is_cut_short(path):
        raise _unreadable(path)
    packets = _packets(path)
    check_stack(path, packets, shape)
    frame_bytes = 3 * shape[0] * shape[1]
    if free_bytes() < packets * frame_bytes:
        raise InputError(
            f"Decoding {path} needs {packets * frame_bytes / 1e9:.1f} GB in "
            f"{tempfile.gettempdir()}. Trim the video, or set TMPDIR to a larger disk."
        )
    spool = Spool()

    def read(index: int) -> np.ndarray:
        frame = spool.read(index)
        return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, frame)

    times_ms, predicted = _decode_into(spool, video, path, shape)
    check_stack(path, len(times_ms))
    names = [f"frame {index}" for index in range(len(times_ms))]
    spacing = spacing_of(names, times_ms, "the video's timing")
    return Stack(
        source=source,
        names=names,
        shape=shape,
        read=read,
        warnings=spacing.warnings,
        planes=spacing.planes,
        spacing_doubt=spacing.doubt,
        frame_error=PREDICTED_FRAME_ERROR if predicted else 0,
    )


def _capture(path: Path) -> "cv2.VideoCapture":
    """Quietly, since failures get our own message."""
    is_unset = _FFMPEG_LOG_LEVEL not in os.environ
    os.environ.setdefault(_FFMPEG_LOG_LEVEL, "-8")
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    cv2.utils.logging.setLogLevel(level)
    if is_unset:
        os.environ.pop(_FFMPEG_LOG_LEVEL, None)
    if not video.isOpened():
        raise _unreadable(path)
    return video


def _packets(path: Path) -> int:
    """How many frames the file really holds, counted without decoding."""
    video = _capture(path)
    stated = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    video.set(cv2.CAP_PROP_FORMAT, -1)
    for count in range(MAX_FRAMES + 1):
        if not video.grab():
            return count
    return max(stated, MAX_FRAMES + 1)


def _decode_into(
    spool: Spool, video: "cv2.VideoCapture", path: Path, shape: tuple[int, int]
) -> tuple[list[float], bool]:
    """Each frame's time in ms, and whether the codec predicted any frame from others."""
    times_ms: list[float] = []
    predicted = False
    while video.grab():
        decoded, frame = video.retrieve()
        if not decoded or frame.shape != (*shape, 3):
            raise _unreadable(path)
        spool.write(len(times_ms), frame)
        times_ms.append(video.get(cv2.CAP_PROP_POS_MSEC))
        predicted |= video.get(cv2.CAP_PROP_FRAME_TYPE) in (ord("P"), ord("B"))
    return times_ms, predicted


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path} is cut short, damaged or in an unknown codec. Copy it again, or export its frames."
    )
