"""Small inputs whose truth is known by construction."""

import cv2
import numpy as np
from PIL import Image

from focusrange.processing.geometry import Geometry
from focusrange.processing.result import Result, Segment, StagePicture
from focusrange.processing.settings import Settings

SHAPE = (40, 56)


def noise_frames(count=4, channels=(), dtype=np.uint8, top=255):
    values = np.random.default_rng(1).integers(0, top + 1, (count, *SHAPE, *channels))
    return values.astype(dtype)


def two_plane_frames(count=7, shape=(96, 128)):
    """The left half is sharp in frame 2, and the right half in frame 4."""
    rng = np.random.default_rng(2)
    texture = cv2.GaussianBlur(rng.normal(128, 80, shape).astype(np.float32), (0, 0), 0.8)
    frames = []
    for index in range(count):
        left, right = (cv2.GaussianBlur(texture, (0, 0), np.hypot(0.4, index - k)) for k in (2, 4))
        frame = np.hstack([left[:, : shape[1] // 2], right[:, shape[1] // 2 :]])
        frames.append(np.clip(frame + rng.normal(0, 1, shape), 0, 255).astype(np.uint8))
    return np.array(frames)


def save_frames(folder, frames, names=None, **options):
    folder.mkdir(parents=True, exist_ok=True)
    names = names or [f"frame_{index}.png" for index in range(len(frames))]
    for name, frame in zip(names, frames, strict=False):
        Image.fromarray(frame).save(folder / name, **options)
    return folder


def all_frames(stack):
    return np.array([stack.read(index) for index in range(len(stack))])


STAGE = Geometry(shape=SHAPE, classes=(0.0, 4.0), axis=(0.0, 2.0), pixel_size_um=50.0)
BOX = np.s_[8:20, 8:24]
BLANK = np.s_[30:36, 40:50]


def box_result(geometry=STAGE, **changes):
    """A red box, up and to the left, in frame 1; a blue wall in frame 3 with a blank patch."""
    range_class = np.full(SHAPE, 3, np.float32)
    confidence = np.full(SHAPE, 0.9, np.float32)
    segments = np.full(SHAPE, 2, np.uint16)
    picture = np.full((*SHAPE, 3), (20, 40, 220), np.uint8)
    range_class[BOX], segments[BOX], picture[BOX], confidence[BLANK] = 1, 1, (230, 30, 10), 0.2
    fields = {
        "range_class": range_class,
        "confidence": confidence,
        "segments": segments,
        "all_in_focus": picture,
        "objects": [
            Segment(1, 192, 13.5, 15.5, -0.6, 0.3, 0.5, 0.5, 0.5, 0.012, 0.8, 0.6, 0.9, True),
            Segment(2, 2048, 20.1, 28.6, 0.1, 0.0, 1.5, 1.5, 1.5, 0.034, 2.8, 2.0, 0.88, True),
        ],
        "geometry": geometry,
        "settings": Settings(),
        "reference_frame": 2,
        "source": "box",
        "frame_names": [f"frame_{index}.png" for index in range(5)],
        "direction_origin": "given",
        "stages": [
            StagePicture("Range classes", "classes", range_class[::4, ::4]),
            StagePicture("Merged segments", "segments", segments[::4, ::4]),
        ],
        "focus_curves": np.arange(5 * 5 * 7, dtype=np.float32).reshape(5, 5, 7),
        "warps": np.tile(np.eye(2, 3), (5, 1, 1)),
    }
    return Result(**fields | changes)
