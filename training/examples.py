"""What the audit is shown of a scene, beside the truth."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.io.stacks import open_images
from focusrange.processing.default.depth.bands import measure_bands
from focusrange.processing.default.depth.estimate import examine
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.layers import build_layers
from focusrange.processing.intake.stage import take_in
from focusrange.processing.settings import Settings

SIDE_PX = 320
FAR_PX = 30  # of blur: the depth of a backdrop that is never sharp, behind the sweep
FLAW_PX, MOST_WEIGHT = 700, 8  # a flaw weighs about as much as so many pixels, however small it is


class Example(NamedTuple):
    """float16, with the depths counted from the smoothed surface."""

    cues: np.ndarray
    candidates: np.ndarray
    """The other four."""
    truth: np.ndarray
    weight: np.ndarray


def examples(scene: Path, flaws: np.ndarray | float = 0) -> Iterator[Example]:
    """One for each tile. A stack that is reduced to under a tile gives none."""
    frames = FrameCache(open_images(scene / "frames"))
    layers = build_layers(take_in(frames, None, Settings(direction="near-to-far")))
    if min(layers.shape) < SIDE_PX:
        return
    indices, focus = np.array([*layers.frame_focus.items()]).T
    stored = np.load(scene / "truth.npz")
    classes = stored["range_class"]
    for row, column, width, _ in stored.get("features", ()):
        place = np.hypot(*(np.indices(classes.shape) - np.reshape((row, column), (2, 1, 1))))
        flaws = flaws + (place < width / 2) / width**2
    known = np.isfinite(classes)
    past = classes - classes.clip(indices[0], indices[-1])
    truth = np.interp(classes, indices, focus) + past * layers.step
    truth = np.where(known, truth, focus[-1] + FAR_PX)
    weight = np.minimum(1 + FLAW_PX * flaws, MOST_WEIGHT) * np.ones(truth.shape, np.float32)
    weight = cv2.dilate(weight, np.ones((3, 3), np.uint8))
    # Before a backdrop, a pixel on an outline shows only one surface that has a depth.
    unswept = (~known | (abs(past) > 2)).view(np.uint8)
    weight[unswept > cv2.erode(unswept, np.ones((3, 3), np.uint8))] = 0
    bands = measure_bands(layers)
    starts = [
        2 * np.linspace(0, (side - SIDE_PX) // 2, round(side / SIDE_PX + 0.3)).astype(int)
        for side in layers.shape
    ]
    for top, left in product(*starts):
        box = np.s_[top : top + SIDE_PX, left : left + SIDE_PX]
        *_, cues, (surface, *others, _) = examine(layers, box, bands)
        maps = cues, np.array(others) - surface, truth[box] - surface, weight[box]
        yield Example(*(part.astype(np.float16) for part in maps))
